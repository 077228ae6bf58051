"""Photos as phones and cameras store them: in tiles, or with further pictures after the first."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BytesIO
from itertools import islice
from typing import BinaryIO

import av
from PIL import ExifTags, Image, ImageOps
from PIL.AvifImagePlugin import AvifImageFile
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.PpmImagePlugin import PpmImageFile
from PIL.TiffImagePlugin import TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile
from pillow_heif import HeifImageFile

from cuewatch_services.ingest.packet_buffer import Codec
from cuewatch_services.ingest.video import UnreadableError, Video, check_size

# Sequences have other brands, and FFmpeg reads them as videos.
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"mif1", b"mif2", b"avif")
_READERS: dict[bytes, Callable[[BinaryIO], Image.Image]] = {
    b"\xff\xd8": JpegImageFile,
    b"\x89PNG": PngImageFile,
    b"BM": BmpImageFile,
    b"GIF8": GifImageFile,
    b"RIFF": WebPImageFile,
    b"II": TiffImageFile,
    b"MM": TiffImageFile,
    b"P": PpmImageFile,
}


def is_heif(head: bytes) -> bool:
    return head[4:8] == b"ftyp" and head[8:12] in _HEIF_BRANDS


def read_heif(file: BinaryIO, head: bytes) -> Video:
    """HEIC or AVIF. FFmpeg would give each tile as a stream of its own."""
    try:
        image = (AvifImageFile if b"avif" in head[: int.from_bytes(head[:4])] else HeifImageFile)(file)
        return upright_photo(image)
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError):
        raise UnreadableError("this HEIC or AVIF picture is damaged, or of a kind that is not supported") from None


def is_mirrored(image: Image.Image) -> bool:
    """As front cameras save photos. Of such a tag FFmpeg gives only an angle, which leaves some upside down."""
    return isinstance(image, JpegImageFile) and image.getexif().get(ExifTags.Base.Orientation) in (2, 4, 5, 7)


def upright_photo(image: Image.Image) -> Video:
    check_size(*image.size)
    upright = ImageOps.exif_transpose(image).convert("RGB")
    codec = Codec("rawvideo", None, upright.size, "rgb24", None, 0.0, timed_by_dts=False)
    packet = av.Packet(upright.tobytes())
    packet.is_keyframe = True
    return Video(codec, codec.new_decoder(), iter([packet]))


def header_of(file: BinaryIO) -> Image.Image | None:
    """A picture's size and tags, however large it is: `Image.open` would refuse it without giving its sides."""
    head = file.read(12)
    file.seek(0)
    for magic, reader in _READERS.items():
        if head.startswith(magic) and (magic != b"RIFF" or head.endswith(b"WEBP")):
            # What Pillow cannot parse is left for FFmpeg to judge.
            with suppress(Exception):
                return reader(file)
    return None


def without_previews(packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
    """JPEGs in a row are a video, unless the first is a photo with a preview, a depth map or a clip appended."""
    opening = list(islice(packets, 2))
    headers = [header_of(BytesIO(bytes(packet))) for packet in opening]
    yield from opening[:1]
    if len(opening) == 2:
        first, second = headers
        is_photo = first is not None and ("mp" in first.info or (second is not None and second.size != first.size))
        if not is_photo:
            yield opening[1]
            yield from packets
