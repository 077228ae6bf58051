"""Every cue that the scene service reads."""

from cuewatch_core.cue_service import ReaderKind

READERS: tuple[ReaderKind, ...] = ()
