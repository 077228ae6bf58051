from cuewatch_core.v1 import cues_pb2 as _cues_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class DetectRequest(_message.Message):
    __slots__ = ("media", "rules_json")
    MEDIA_FIELD_NUMBER: _ClassVar[int]
    RULES_JSON_FIELD_NUMBER: _ClassVar[int]
    media: bytes
    rules_json: str
    def __init__(self, media: _Optional[bytes] = ..., rules_json: _Optional[str] = ...) -> None: ...

class DetectResponse(_message.Message):
    __slots__ = ("cues",)
    CUES_FIELD_NUMBER: _ClassVar[int]
    cues: _containers.RepeatedCompositeFieldContainer[_cues_pb2.Cue]
    def __init__(self, cues: _Optional[_Iterable[_Union[_cues_pb2.Cue, _Mapping]]] = ...) -> None: ...

class ScoreClipRequest(_message.Message):
    __slots__ = ("media", "rules_json")
    MEDIA_FIELD_NUMBER: _ClassVar[int]
    RULES_JSON_FIELD_NUMBER: _ClassVar[int]
    media: bytes
    rules_json: str
    def __init__(self, media: _Optional[bytes] = ..., rules_json: _Optional[str] = ...) -> None: ...

class ScoreClipResponse(_message.Message):
    __slots__ = ("cues",)
    CUES_FIELD_NUMBER: _ClassVar[int]
    cues: _containers.RepeatedCompositeFieldContainer[_cues_pb2.Cue]
    def __init__(self, cues: _Optional[_Iterable[_Union[_cues_pb2.Cue, _Mapping]]] = ...) -> None: ...

class ScorePersonRequest(_message.Message):
    __slots__ = ("media", "rules_json")
    MEDIA_FIELD_NUMBER: _ClassVar[int]
    RULES_JSON_FIELD_NUMBER: _ClassVar[int]
    media: bytes
    rules_json: str
    def __init__(self, media: _Optional[bytes] = ..., rules_json: _Optional[str] = ...) -> None: ...

class ScorePersonResponse(_message.Message):
    __slots__ = ("cues",)
    CUES_FIELD_NUMBER: _ClassVar[int]
    cues: _containers.RepeatedCompositeFieldContainer[_cues_pb2.Cue]
    def __init__(self, cues: _Optional[_Iterable[_Union[_cues_pb2.Cue, _Mapping]]] = ...) -> None: ...

class ScoreSceneRequest(_message.Message):
    __slots__ = ("media", "rules_json")
    MEDIA_FIELD_NUMBER: _ClassVar[int]
    RULES_JSON_FIELD_NUMBER: _ClassVar[int]
    media: bytes
    rules_json: str
    def __init__(self, media: _Optional[bytes] = ..., rules_json: _Optional[str] = ...) -> None: ...

class ScoreSceneResponse(_message.Message):
    __slots__ = ("cues",)
    CUES_FIELD_NUMBER: _ClassVar[int]
    cues: _containers.RepeatedCompositeFieldContainer[_cues_pb2.Cue]
    def __init__(self, cues: _Optional[_Iterable[_Union[_cues_pb2.Cue, _Mapping]]] = ...) -> None: ...

class ScoreCuesRequest(_message.Message):
    __slots__ = ("cues", "rules_json")
    CUES_FIELD_NUMBER: _ClassVar[int]
    RULES_JSON_FIELD_NUMBER: _ClassVar[int]
    cues: _containers.RepeatedCompositeFieldContainer[_cues_pb2.Cue]
    rules_json: str
    def __init__(self, cues: _Optional[_Iterable[_Union[_cues_pb2.Cue, _Mapping]]] = ..., rules_json: _Optional[str] = ...) -> None: ...

class ScoreCuesResponse(_message.Message):
    __slots__ = ("risk", "baseline", "contributions")
    class ContributionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    RISK_FIELD_NUMBER: _ClassVar[int]
    BASELINE_FIELD_NUMBER: _ClassVar[int]
    CONTRIBUTIONS_FIELD_NUMBER: _ClassVar[int]
    risk: float
    baseline: float
    contributions: _containers.ScalarMap[str, float]
    def __init__(self, risk: _Optional[float] = ..., baseline: _Optional[float] = ..., contributions: _Optional[_Mapping[str, float]] = ...) -> None: ...
