"""What is served to whom. These need no browser."""

import re


def test_a_stranger_gets_the_login_page_and_only_what_it_needs(serve):
    stranger = serve().client_with()
    assert stranger.get("/").headers["Location"] == "login"
    needed = re.findall(r'"(console/[^"]+)"', stranger.get("/login").text)
    assert {stranger.get(path).status_code for path in needed} == {200}
    assert {stranger.get(f"/console/{name}").status_code for name in ("main.js", "index.html", "absent.js")} == {401}


def test_only_the_consoles_files_are_served_and_under_a_strict_policy(serve):
    client = serve().client
    policy = client.get("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert client.get("/console/main.js").headers["Content-Type"].startswith("text/javascript")
    assert {client.get(f"/console/{name}").status_code for name in ("absent.js", "%2e%2e/__init__.py")} == {404}
