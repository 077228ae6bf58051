from cuewatch_core.v1 import cameras_pb2 as _cameras_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CueState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CUE_STATE_UNSPECIFIED: _ClassVar[CueState]
    CUE_STATE_VALUE: _ClassVar[CueState]
    CUE_STATE_NOTHING: _ClassVar[CueState]
    CUE_STATE_MISSING: _ClassVar[CueState]
CUE_STATE_UNSPECIFIED: CueState
CUE_STATE_VALUE: CueState
CUE_STATE_NOTHING: CueState
CUE_STATE_MISSING: CueState

class Box(_message.Message):
    __slots__ = ("x1", "y1", "x2", "y2")
    X1_FIELD_NUMBER: _ClassVar[int]
    Y1_FIELD_NUMBER: _ClassVar[int]
    X2_FIELD_NUMBER: _ClassVar[int]
    Y2_FIELD_NUMBER: _ClassVar[int]
    x1: float
    y1: float
    x2: float
    y2: float
    def __init__(self, x1: _Optional[float] = ..., y1: _Optional[float] = ..., x2: _Optional[float] = ..., y2: _Optional[float] = ...) -> None: ...

class Sighting(_message.Message):
    __slots__ = ("label", "score", "box", "track_id", "landmarks")
    LABEL_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    BOX_FIELD_NUMBER: _ClassVar[int]
    TRACK_ID_FIELD_NUMBER: _ClassVar[int]
    LANDMARKS_FIELD_NUMBER: _ClassVar[int]
    label: str
    score: float
    box: Box
    track_id: int
    landmarks: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, label: _Optional[str] = ..., score: _Optional[float] = ..., box: _Optional[_Union[Box, _Mapping]] = ..., track_id: _Optional[int] = ..., landmarks: _Optional[_Iterable[float]] = ...) -> None: ...

class Cue(_message.Message):
    __slots__ = ("name", "state", "score", "threshold", "sightings", "detail")
    NAME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    SIGHTINGS_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    name: str
    state: CueState
    score: float
    threshold: float
    sightings: _containers.RepeatedCompositeFieldContainer[Sighting]
    detail: str
    def __init__(self, name: _Optional[str] = ..., state: _Optional[_Union[CueState, str]] = ..., score: _Optional[float] = ..., threshold: _Optional[float] = ..., sightings: _Optional[_Iterable[_Union[Sighting, _Mapping]]] = ..., detail: _Optional[str] = ...) -> None: ...

class CueReport(_message.Message):
    __slots__ = ("camera_id", "service", "time_s", "cues", "status", "last")
    CAMERA_ID_FIELD_NUMBER: _ClassVar[int]
    SERVICE_FIELD_NUMBER: _ClassVar[int]
    TIME_S_FIELD_NUMBER: _ClassVar[int]
    CUES_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    camera_id: str
    service: str
    time_s: float
    cues: _containers.RepeatedCompositeFieldContainer[Cue]
    status: _cameras_pb2.CameraStatus
    last: bool
    def __init__(self, camera_id: _Optional[str] = ..., service: _Optional[str] = ..., time_s: _Optional[float] = ..., cues: _Optional[_Iterable[_Union[Cue, _Mapping]]] = ..., status: _Optional[_Union[_cameras_pb2.CameraStatus, str]] = ..., last: _Optional[bool] = ...) -> None: ...
