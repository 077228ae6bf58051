"""Every cue that the pose-fusion service reads."""

from cuewatch_core.cue_service import ReaderKind

READERS: tuple[ReaderKind, ...] = ()
