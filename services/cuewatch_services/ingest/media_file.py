"""Reads a file from start to end, dropping nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice

import av

from cuewatch_core.messages import Frame
from cuewatch_core.settings.analysis import IngestSettings
from cuewatch_services.ingest.decoding import Decoder, Picture
from cuewatch_services.ingest.opening import named_error, open_video
from cuewatch_services.ingest.packet_buffer import PacketBuffer
from cuewatch_services.ingest.sampler import Sampler
from cuewatch_services.ingest.video import MAX_PIXELS, UnreadableError, Video


class MediaFile:
    def __init__(self, source: str, video: Video) -> None:
        self._source = source
        self._video = video
        self.warnings: list[str] = []
        self.recorded_at = video.recorded_at
        self.stated_duration_s = video.stated_duration_s

    def frames(
        self,
        camera_id: str,
        settings: IngestSettings,
        *,
        start_s: float = 0.0,
        buffer: PacketBuffer | None = None,
        rotate: int = 0,
    ) -> Iterator[Frame]:
        """Ends with a frame marked `last`, whose time is the end of the last picture. Raises only InputError."""
        decoder = Decoder(self._video, start_s, live=False, rotate=rotate)
        try:
            yield from self._frames(decoder, Sampler(camera_id, settings), start_s, buffer)
        except Exception as error:
            raise named_error(self._source, error) from error

    def _frames(
        self, decoder: Decoder, sampler: Sampler, start_s: float, buffer: PacketBuffer | None
    ) -> Iterator[Frame]:
        pictures = _until_unreadable(decoder, buffer, sampler)
        opening = list(islice(pictures, 2))
        if not opening:
            raise UnreadableError(f"it is damaged, or its pictures are over {MAX_PIXELS:,} pixels")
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


def _until_unreadable(decoder: Decoder, buffer: PacketBuffer | None, sampler: Sampler) -> Iterator[Picture]:
    try:
        yield from decoder.pictures(buffer, sampler.is_idle, sampler)
    except av.FFmpegError:
        decoder.damaged_packets += 1


@contextmanager
def open_media_file(source: str) -> Iterator[MediaFile]:
    with open_video(source) as video:
        yield MediaFile(source, video)
