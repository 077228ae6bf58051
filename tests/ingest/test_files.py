"""Files as cameras and phones really write them, from decoding to the evidence clip."""

import av
import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

from cuewatch_core.errors import InputError
from cuewatch_core.pictures import to_jpeg
from cuewatch_core.settings.analysis import IngestSettings
from cuewatch_services.ingest.clips import write_clip
from cuewatch_services.ingest.media_file import open_media_file
from cuewatch_services.ingest.packet_buffer import PacketBuffer
from tests.support.video import read_pictures, scenery, with_block, write_video

PICTURES = [with_block(scenery(), 10 + 8 * step) for step in range(30)]


def read(path, buffer=None, rotate=0):
    with open_media_file(str(path)) as recording:
        return list(recording.frames("camera", IngestSettings(), buffer=buffer, rotate=rotate)), recording.warnings


def difference(rgb, expected):
    greys = (
        cv2.cvtColor(cv2.resize(picture, (80, 60), interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2GRAY)
        for picture in (rgb, expected)
    )
    return cv2.absdiff(*greys).max()


@pytest.mark.parametrize(
    ("name", "change", "options"),
    [
        ("plain.mp4", None, {}),
        ("h265.mkv", None, {"codec": "libx265"}),
        ("ten-bit.mp4", None, {"pixel_format": "yuv420p10le"}),
        ("mjpeg.avi", None, {"codec": "mjpeg", "pixel_format": "yuvj420p"}),
        ("grey.mkv", None, {"codec": "ffv1", "pixel_format": "gray"}),
        ("transport.ts", None, {}),
        ("odd.mp4", lambda rgb: cv2.resize(rgb, (321, 241)), {"pixel_format": "yuv444p"}),
        ("large.mp4", lambda rgb: cv2.resize(rgb, (1920, 1440)), {}),
        ("phone.mp4", lambda rgb: np.rot90(rgb, 1), {"rotation": -90}),
        ("sparse-keys.mp4", None, {"key_every": 100}),
        ("100%d: vidéo [1].mp4", None, {}),
    ],
)
def test_every_encoding_gives_the_same_pictures_and_a_clip_for_browsers(tmp_path, name, change, options):
    buffer = PacketBuffer()
    frames, warnings = read(write_video(tmp_path / name, map(change or np.copy, PICTURES), **options), buffer)
    assert (len(frames), frames[-1].time_s, warnings) == (31, pytest.approx(3.0), [])
    assert difference(frames[15].rgb, PICTURES[15]) < 30

    assert write_clip(
        buffer.between(1.45, 2.45), 1.45, 2.45, buffer.quarter_turns, tmp_path / "clip.mp4"
    ) == pytest.approx(1.5)
    with av.open(tmp_path / "clip.mp4") as clip:
        context = clip.streams.video[0].codec_context
        assert (context.name, context.pix_fmt) == ("h264", "yuv420p")
        assert context.extradata[3] <= 40, "the H.264 level"
    replayed, _ = read(tmp_path / "clip.mp4")
    assert len(replayed) == 11
    assert difference(replayed[0].rgb, PICTURES[15]) < 30


def test_a_tag_that_is_not_utf_8_is_no_obstacle(tmp_path):
    path = write_video(tmp_path / "tags.avi", PICTURES, codec="mpeg4", metadata={"title": "cafe au lait"})
    path.write_bytes(path.read_bytes().replace(b"cafe au lait", "café au lait".encode("latin-1")))
    assert len(read(path)[0]) == 31


def test_times_come_from_timestamps_not_from_the_header(tmp_path):
    times_s = np.cumsum([0] + [0.2] * 14 + [0.5] * 15)
    frames, _ = read(write_video(tmp_path / "varying.mkv", PICTURES, fps=60, times_s=times_s))
    assert [frame.time_s for frame in frames[:-1]] == pytest.approx(times_s)


def test_a_change_of_size_with_timestamps_that_start_again_is_read_through(tmp_path):
    small = write_video(tmp_path / "a.ts", PICTURES)
    large = write_video(tmp_path / "b.ts", (cv2.resize(picture, (640, 480)) for picture in PICTURES))
    (tmp_path / "both.ts").write_bytes(small.read_bytes() + large.read_bytes())
    frames, _ = read(tmp_path / "both.ts")
    assert (frames[0].source_wh, frames[-1].source_wh) == ((320, 240), (640, 480))
    assert frames[-1].time_s == pytest.approx(6.0, abs=0.11)


@pytest.mark.parametrize(
    ("name", "options"), [("a.avi", {}), ("a.mkv", {}), ("a.mp4", {"options": {"movflags": "faststart"}})]
)
def test_a_cut_file_is_read_as_far_as_it_goes_and_says_so(tmp_path, name, options):
    path = write_video(tmp_path / name, PICTURES, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames, warnings = read(path)
    assert 0.5 < frames[-1].time_s < 2.5
    assert "cut short" in warnings[0]


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "bmp", "tiff", "avif"])
def test_a_picture_is_one_still_frame(tmp_path, suffix):
    Image.fromarray(PICTURES[0]).save(tmp_path / f"photo.{suffix}")
    (frame,), warnings = read(tmp_path / f"photo.{suffix}")
    assert (frame.still, frame.last, frame.closes_step, warnings) == (True, True, True, [])
    assert difference(frame.rgb, PICTURES[0]) < 30


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_upright_by_its_exif_tag(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(PICTURES[0]).save(tmp_path / "photo.jpg", exif=exif)
    (frame,), _ = read(tmp_path / "photo.jpg")
    with Image.open(tmp_path / "photo.jpg") as photo:
        assert difference(frame.rgb, np.asarray(ImageOps.exif_transpose(photo))) < 30


@pytest.mark.parametrize("matrix", ["YCgCo", "bt2020c", "ictcp"])
def test_a_header_that_names_an_odd_colour_matrix_is_read(tmp_path, matrix):
    buffer, encoder = PacketBuffer(), {"x264-params": f"colormatrix={matrix}"}
    frames, _ = read(write_video(tmp_path / "odd.h264", PICTURES[:3], encoder=encoder), buffer)
    assert difference(frames[0].rgb, PICTURES[0]) < 30
    assert write_clip(buffer.between(0, 1), 0, 1, 0, tmp_path / "clip.mp4") == 0


@pytest.mark.parametrize(("rotate", "tag"), [(90, 0), (180, 0), (270, 0), (90, -90)])
def test_rotate_turns_pictures_and_clips_clockwise_on_top_of_the_files_own_tag(tmp_path, rotate, tag):
    turned, buffer = [np.rot90(picture, (rotate - tag) // 90) for picture in PICTURES[:3]], PacketBuffer()
    frames, _ = read(write_video(tmp_path / "turned.mp4", turned, rotation=tag), buffer, rotate)
    write_clip(buffer.between(0, 1), 0, 1, buffer.quarter_turns, tmp_path / "clip.mp4")
    for frame in (frames[0], read(tmp_path / "clip.mp4")[0][0]):
        assert (frame.source_wh, difference(frame.rgb, PICTURES[0]) < 30) == ((320, 240), True)


def with_appended(path, photo, appendix):
    photo.save(path, "jpeg")
    path.write_bytes(path.read_bytes() + appendix)


def tiled_and_turned(path, photo):
    exif = Image.Exif()
    exif[0x0112] = 6
    heif = pillow_heif.from_pillow(photo.transpose(Image.Transpose.ROTATE_90))
    heif.save(path, exif=exif.tobytes(), tile_size=128, quality=80, enc_params={"preset": "ultrafast"})


@pytest.mark.parametrize(
    "save",
    [
        lambda path, photo: photo.save(path, "mpo", save_all=True, append_images=[photo.resize((80, 60))]),
        lambda path, photo: photo.save(path, "mpo", save_all=True, append_images=[photo.rotate(180)]),
        lambda path, photo: with_appended(path, photo, to_jpeg(PICTURES[9][:60, :80])),
        lambda path, photo: with_appended(path, photo, write_video(path.with_suffix(".mp4"), PICTURES).read_bytes()),
        tiled_and_turned,
    ],
    ids=["preview", "stereo", "unlisted preview", "motion photo", "tiled HEIC"],
)
def test_a_photo_is_its_main_picture_whatever_else_the_file_holds(tmp_path, save):
    save(tmp_path / "photo", Image.fromarray(PICTURES[0]))
    (frame,), warnings = read(tmp_path / "photo")
    assert (frame.still, frame.source_wh, warnings) == (True, (320, 240), [])
    assert difference(frame.rgb, PICTURES[0]) < 30


def test_jpegs_in_a_row_are_a_video(tmp_path):
    (tmp_path / "camera.mjpeg").write_bytes(b"".join(map(to_jpeg, PICTURES)))
    assert read(tmp_path / "camera.mjpeg")[0][-1].number == 30


def sound_only(path):
    with av.open(path, "w") as container:
        stream = container.add_stream("aac", rate=8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), format="fltp", layout="mono")
        silence.rate = 8000
        container.mux([*stream.encode(silence), *stream.encode()])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.write_text("minutes of the meeting\n" * 99), "not a video"),
        (sound_only, "no video"),
        (lambda path: path.write_bytes(b"\0\0\0\x10ftypheic" + bytes(99)), "HEIC or AVIF picture is damaged"),
        (lambda path: path.write_bytes(write_video(path, PICTURES).read_bytes()[:9000]), "cut off"),
        (lambda path: path.write_text("ffconcat version 1.0\nfile other.ts\n"), "playlists are not followed"),
        (
            lambda path: path.write_text("#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nother.ts\n#EXT-X-ENDLIST\n"),
            "playlists are not followed",
        ),
        (
            lambda path: Image.new("1", (9000, 9000)).save(path, "png"),
            "9000x9000 is over the limit of 67,108,864 pixels",
        ),
    ],
)
def test_an_unreadable_file_is_named_with_the_cause(tmp_path, make, cause):
    assert read_pictures(write_video(tmp_path / "other.ts", PICTURES[:3]))
    make(tmp_path / "input.mp4")
    with pytest.raises(InputError, match=f"input.mp4: .*{cause}"):
        read(tmp_path / "input.mp4")
