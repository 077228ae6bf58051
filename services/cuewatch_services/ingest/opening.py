"""Opens a file, stream or webcam with FFmpeg, and lets it open nothing else."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from cuewatch_core.errors import InputError
from cuewatch_core.sources import WEBCAM_PREFIX, is_stream, is_webcam, redacted, with_quoted_login

MAX_PIXELS = 8192 * 8192
# Opening covers the handshake and the wait for a first key frame, which can be 10 s away.
_OPEN_TIMEOUT_S = 15.0
_ANSWER_TIMEOUT_S = 5.0
# A stall takes twice this to be reported: at the first timeout FFmpeg hands over the picture that it was holding.
_SILENCE_TIMEOUT_S = 4.0
# Playlists and concat lists are left out: they name other files and hosts. Sound formats are in, to be told apart.
_FILE_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,mxf,dhav,nut,ivf,yuv4mpegpipe,h264,hevc,m4v,mjpeg,mpjpeg,gif,"
    "apng,jpeg_pipe,png_pipe,webp_pipe,bmp_pipe,tiff_pipe,ppm_pipe,pgm_pipe,gif_pipe,wav,mp3,flac,aac"
)
_STREAM_OPTIONS = {
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    "protocol_whitelist": "rtsp,rtsps,rtmp,rtmps,rtp,tcp,tls,crypto",
    "analyzeduration": "500000",
    "max_pixels": str(MAX_PIXELS),
}
# PyAV 18, the last for Python 3.11, fails on a tag that is not UTF-8 unless told otherwise. PyAV 19 has no such option.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
_NO_ANSWER = "the camera did not answer in time; check that it is on, and the network between"
_STREAM_CAUSES: dict[type[Exception], str] = {
    av.error.HTTPUnauthorizedError: "the camera refused the user name or password; check both",
    av.error.HTTPForbiddenError: "the camera does not let this user see the stream; give the user live view",
    av.error.HTTPNotFoundError: "the camera has no stream at this path; its manual gives the right one",
    av.error.ConnectionRefusedError: "the connection was refused; check the address and port",
    av.error.ExitError: _NO_ANSWER,
    av.error.TimeoutError: _NO_ANSWER,
    av.error.InvalidDataError: "the answer was not a video stream; check the port, which for RTSP is usually 554",
}


def cause_of(error: av.FFmpegError) -> str:
    """Never `str(error)`, which repeats the URL with its password."""
    return _STREAM_CAUSES.get(type(error), error.strerror or "it cannot be read")


def _open_stream(url: str) -> InputContainer:
    scheme, _, rest = with_quoted_login(url).partition("://")
    options = dict(_STREAM_OPTIONS)
    if scheme.lower().startswith("rtsp"):
        # To RTMP the same option means "listen for a publisher".
        options["timeout"] = str(int(_ANSWER_TIMEOUT_S * 1e6))
    timeout, started_s = (_OPEN_TIMEOUT_S, _SILENCE_TIMEOUT_S), time.monotonic()
    try:
        return av.open(f"{scheme.lower()}://{rest}", options=options, timeout=timeout, **_ANY_TAGS)
    except av.error.InvalidDataError:
        # RTSP reports no answer as a bad answer.
        if time.monotonic() - started_s >= _ANSWER_TIMEOUT_S:
            raise InputError(f"{redacted(url)}: {_NO_ANSWER}") from None
        raise


def _open_webcam(source: str) -> InputContainer:
    device = source.removeprefix(WEBCAM_PREFIX)
    if sys.platform == "darwin":
        return av.open(device, format="avfoundation", options={"framerate": "30"})
    if sys.platform == "win32":
        return av.open(f"video={device}", format="dshow")
    return av.open(f"/dev/video{device}" if device.isdigit() else device, format="v4l2")


def _open_file(source: str, stack: ExitStack) -> InputContainer:
    if "://" in source:
        raise InputError(f"{redacted(source)}: only rtsp://, rtsps://, rtmp:// and rtmps:// addresses can be watched")
    try:
        named = stack.enter_context(Path(source).open("rb"))  # noqa: SIM115
        if not named.peek(1):
            raise InputError(f"{source}: the file is empty")
    except OSError as error:
        hint = "" if redacted(source) == source else "; a camera's address starts with rtsp://"
        raise InputError(f"{redacted(source)}: {error.strerror}{hint}") from None
    # Without a name FFmpeg goes by content, and finds no protocol or numbered sequence in what the user typed.
    nameless = stack.enter_context(open(named.fileno(), "rb", closefd=False))  # noqa: SIM115
    options = {"format_whitelist": _FILE_FORMATS, "protocol_whitelist": "none", "max_pixels": str(MAX_PIXELS)}
    try:
        nameless.seek(0)
        return av.open(nameless, mode="r", options=options, **_ANY_TAGS)
    except (av.FFmpegError, OSError):
        cause = "not a video or picture, or cut off before its index was written"
        raise InputError(f"{source}: {cause} (playlists are not followed)") from None


@contextmanager
def open_video(source: str) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    name = redacted(source)
    with ExitStack() as stack:
        try:
            if is_stream(source):
                container = _open_stream(source)
            else:
                container = _open_webcam(source) if is_webcam(source) else _open_file(source, stack)
        except av.FFmpegError as error:
            raise InputError(f"{name}: {cause_of(error)}") from None
        stack.enter_context(container)
        streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
        if not streams:
            raise InputError(f"{name}: it holds no video")
        stream = streams[0]
        if stream.codec_context is None:
            raise InputError(f"{name}: its video codec is not supported")
        width, height = stream.codec_context.width, stream.codec_context.height
        if width * height > MAX_PIXELS:
            raise InputError(f"{name}: {width}x{height} is over the limit of {MAX_PIXELS:,} pixels")
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        yield container, stream
