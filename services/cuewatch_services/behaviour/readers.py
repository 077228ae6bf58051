"""Every cue that the behaviour service reads."""

from cuewatch_core.cue_service import ReaderKind

READERS: tuple[ReaderKind, ...] = ()
