"""Opens a file, stream or webcam, and lets FFmpeg open nothing else."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from cuewatch_core.errors import InputError
from cuewatch_core.settings.rules import Tls
from cuewatch_core.sources import STREAM_SCHEMES, WEBCAM_PREFIX, is_http, is_stream, is_webcam, redacted
from cuewatch_services.ingest.http_camera import open_http
from cuewatch_services.ingest.packet_buffer import Codec
from cuewatch_services.ingest.photos import header_of, is_heif, is_mirrored, read_heif, upright_photo, without_previews
from cuewatch_services.ingest.streams import open_stream
from cuewatch_services.ingest.video import (
    ANY_TAGS,
    FORBIDDEN,
    MAX_PIXELS,
    NO_ANSWER,
    NOT_FOUND,
    REFUSED,
    WRONG_LOGIN,
    UnreadableError,
    Video,
    check_size,
)

# Playlists and concat lists are left out: they name other files and hosts. Sound formats are in, to be told apart.
_FILE_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,mxf,dhav,nut,ivf,yuv4mpegpipe,h264,hevc,m4v,mjpeg,mpjpeg,gif,"
    "apng,jpeg_pipe,png_pipe,webp_pipe,bmp_pipe,tiff_pipe,ppm_pipe,pgm_pipe,gif_pipe,wav,mp3,flac,aac"
)
_STREAM_CAUSES: dict[type[Exception], str] = {
    av.error.HTTPUnauthorizedError: WRONG_LOGIN,
    av.error.HTTPForbiddenError: FORBIDDEN,
    av.error.HTTPNotFoundError: NOT_FOUND,
    av.error.ConnectionRefusedError: REFUSED,
    av.error.ExitError: NO_ANSWER,
    av.error.TimeoutError: NO_ANSWER,
    av.error.InvalidDataError: "the answer was not a video stream; check the port, which for RTSP is usually 554",
}
_SYSTEM_TRUST = Tls()


def named_error(source: str, error: Exception) -> InputError:
    """Whatever went wrong with an input, in words fit to show. An error's own text can repeat a camera's password."""
    if isinstance(error, UnreadableError):
        cause = str(error)
    elif isinstance(error, InputError):
        return error
    elif isinstance(error, av.FFmpegError):
        known = _STREAM_CAUSES.get(type(error)) if is_stream(source) else None
        cause = known or f"it cannot be read ({error.strerror})"
    else:
        detail = f": {error}" if redacted(source) == source and not is_stream(source) else ""
        cause = f"it could not be analysed ({type(error).__name__}{detail})"
    return InputError(f"{redacted(source)}: {cause}")


@contextmanager
def open_video(source: str, tls: Tls = _SYSTEM_TRUST) -> Iterator[Video]:
    """Raises InputError, into which it also turns the errors of reading within the block."""
    with ExitStack() as stack:
        try:
            video = _open(source, tls, stack)
        except Exception as error:
            raise named_error(source, error) from None
        video.decoder.options = {"max_pixels": str(MAX_PIXELS)}
        # Cameras are decoded side by side. FFmpeg would start a thread for each of the host's cores, for each of them.
        video.decoder.thread_count = 1
        try:
            yield video
        except (UnreadableError, av.FFmpegError) as error:
            raise named_error(source, error) from None


def _open(source: str, tls: Tls, stack: ExitStack) -> Video:
    if is_http(source):
        return stack.enter_context(open_http(source, tls))
    if is_stream(source):
        container = stack.enter_context(open_stream(source, tls, stack))
        return replace(_video_in(container), is_over_tcp=container.options.get("rtsp_transport") != "udp")
    if is_webcam(source):
        return _video_in(stack.enter_context(_open_webcam(source)))
    return _open_file(source, stack)


def _open_webcam(source: str) -> InputContainer:
    device = source.removeprefix(WEBCAM_PREFIX)
    if sys.platform == "darwin":
        return av.open(device, format="avfoundation", options={"framerate": "30"})
    if sys.platform == "win32":
        return av.open(f"video={device}", format="dshow")
    return av.open(f"/dev/video{device}" if device.isdigit() else device, format="v4l2")


def _open_file(source: str, stack: ExitStack) -> Video:
    if "://" in source:
        raise UnreadableError(f"only {', '.join(f'{scheme}://' for scheme in STREAM_SCHEMES)} addresses can be watched")
    try:
        named = stack.enter_context(Path(source).open("rb"))  # noqa: SIM115
        head = named.peek(1)
    except OSError as error:
        hint = "" if redacted(source) == source else "; a camera's address starts with rtsp://"
        raise UnreadableError(f"{error.strerror}{hint}") from None
    if not head:
        raise UnreadableError("the file is empty")
    if is_heif(head):
        return read_heif(named, head)
    is_jpeg = head.startswith(b"\xff\xd8")
    # Without a name FFmpeg goes by content, and finds no protocol or numbered sequence in what the user typed.
    nameless = stack.enter_context(open(named.fileno(), "rb", closefd=False))  # noqa: SIM115
    options = {"format_whitelist": _FILE_FORMATS, "protocol_whitelist": "none", "max_pixels": str(MAX_PIXELS)}
    try:
        nameless.seek(0)
        # FFmpeg refuses a picture that is too large without telling its size.
        if (header := header_of(nameless)) is not None:
            check_size(*header.size)
            if is_mirrored(header):
                return upright_photo(header)
        nameless.seek(0)
        # PyAV 19 would choose another reader for a JPEG that lists further pictures.
        reader = "jpeg_pipe" if is_jpeg else None
        container = stack.enter_context(av.open(nameless, mode="r", format=reader, options=options, **ANY_TAGS))
    except (av.FFmpegError, OSError):
        cause = "not a video or picture, or cut off before its index was written (playlists are not followed)"
        raise UnreadableError(cause) from None
    video = _video_in(container)
    return replace(video, packets=without_previews(video.packets)) if is_jpeg else video


def _video_in(container: InputContainer) -> Video:
    streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not streams:
        raise UnreadableError("it holds no video")
    stream = streams[0]
    if stream.codec_context is None:
        raise UnreadableError("its video codec is not supported")
    codec = Codec.of(stream)
    check_size(*codec.size_wh)
    packets = (packet for packet in container.demux(stream) if packet.size)
    return Video(codec, stream.codec_context, packets, _creation_time(container), _stated_duration_s(container, stream))


def _creation_time(container: InputContainer) -> datetime | None:
    try:
        moment = datetime.fromisoformat(container.metadata["creation_time"])
    except (KeyError, ValueError):
        return None
    # Recorders whose clock was never set write their epoch, or the largest time that there is.
    return moment.replace(tzinfo=moment.tzinfo or UTC) if 2000 < moment.year < 2200 else None


def _stated_duration_s(container: InputContainer, stream: av.VideoStream) -> float | None:
    if container.format.name == "avi" and stream.frames and stream.average_rate:
        # FFmpeg shortens a cut AVI's duration to fit, but not its frame count.
        return stream.frames / float(stream.average_rate)
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return container.duration / av.time_base if container.duration else None
