"""Reads a file from start to end, dropping nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain, islice

import av
from av.container import InputContainer

from cuewatch_core.errors import InputError
from cuewatch_core.messages import Frame
from cuewatch_core.settings.analysis import IngestSettings
from cuewatch_services.ingest.decoding import Decoder, Picture
from cuewatch_services.ingest.opening import MAX_PIXELS, open_video
from cuewatch_services.ingest.sampler import Sampler
from cuewatch_services.ingest.tape import Tape


class Recording:
    def __init__(self, source: str, container: InputContainer, stream: av.VideoStream) -> None:
        self._source = source
        self._container = container
        self._stream = stream
        self.warnings: list[str] = []
        self.recorded_at = _creation_time(container)
        self.stated_duration_s = _stated_duration_s(container, stream)

    def frames(
        self, camera_id: str, settings: IngestSettings, *, start_s: float = 0.0, tape: Tape | None = None
    ) -> Iterator[Frame]:
        """Ends with a frame marked `last`, whose time is the end of the last picture."""
        sampler = Sampler(camera_id, settings)
        decoder = Decoder(self._container, self._stream, start_s, live=False)
        pictures = _until_unreadable(decoder, tape, sampler)
        opening = list(islice(pictures, 2))
        if not opening:
            raise InputError(f"{self._source}: it is damaged, or its pictures are over {MAX_PIXELS:,} pixels")
        if len(opening) == 1 and (frame := sampler.sample(opening[0])):
            self._check_whole(decoder, opening[0].interval_s)
            yield replace(frame, still=True, last=True)
            return
        for picture in chain(opening, pictures):
            if frame := sampler.sample(picture):
                yield frame
        end_s = picture.time_s + picture.interval_s
        self._check_whole(decoder, end_s - start_s)
        yield sampler.end(end_s)

    def _check_whole(self, decoder: Decoder, duration_s: float) -> None:
        if self.stated_duration_s and duration_s < 0.98 * self.stated_duration_s - 0.5:
            stated = f"{duration_s:.1f} s of the {self.stated_duration_s:.1f} s that its header states"
            self.warnings.append(f"The file is cut short, or its timestamps jump: analysed {stated}.")
        elif decoder.damaged_packets:
            self.warnings.append("The file is damaged or cut short: what could not be decoded was skipped.")


def _until_unreadable(decoder: Decoder, tape: Tape | None, sampler: Sampler) -> Iterator[Picture]:
    try:
        yield from decoder.pictures(tape, sampler)
    except av.FFmpegError:
        decoder.damaged_packets += 1


def _creation_time(container: InputContainer) -> datetime | None:
    try:
        moment = datetime.fromisoformat(container.metadata["creation_time"])
    except (KeyError, ValueError):
        return None
    # Recorders whose clock was never set write their epoch.
    return moment.replace(tzinfo=moment.tzinfo or UTC) if moment.year > 2000 else None


def _stated_duration_s(container: InputContainer, stream: av.VideoStream) -> float | None:
    if container.format.name == "avi" and stream.frames and stream.average_rate:
        # FFmpeg shortens a cut AVI's duration to fit, but not its frame count.
        return float(stream.frames / stream.average_rate)
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return container.duration / av.time_base if container.duration else None


@contextmanager
def open_recording(source: str) -> Iterator[Recording]:
    with open_video(source) as (container, stream):
        yield Recording(source, container, stream)
