from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuewatch_core.sources import redacted, with_quoted_login


@given(st.text("Z@:/#? %é", min_size=1))
def test_any_password_reaches_the_camera_and_is_never_shown(password):
    url = f"rtsp://viewer:{password}@camera.example:554/live?channel=1"
    parts = urlsplit(with_quoted_login(url))
    assert (unquote(parts.password), parts.hostname, parts.path) == (password, "camera.example", "/live")
    assert redacted(url) == "rtsp://***@camera.example:554/live?channel=1"


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("me@home.mp4", "me@home.mp4"),
        ("viewer:hunter2@camera.example/live", "***@camera.example/live"),
        ("rtsp:/viewer:hunter2@camera.example", "***@camera.example"),
        (" rtsp://site/viewer:hunter2@camera.example", " rtsp://***@camera.example"),
        ("rtsp://camera.example:554/live", "rtsp://camera.example:554/live"),
        (
            "rtmp://camera.example/a?user=admin&password=hunter2&x=1",
            "rtmp://camera.example/a?user=admin&password=***&x=1",
        ),
    ],
)
def test_only_secrets_are_hidden(source, shown):
    assert redacted(source) == shown
