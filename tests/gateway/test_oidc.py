import json
import threading
import time
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from tests.gateway.harness import running
from tests.support.rtsp import free_port

SIGNING_KEY, OTHER_KEY = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("provider")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        public = jwt.algorithms.ECAlgorithm.to_jwk(SIGNING_KEY.public_key(), as_dict=True)
        (folder / "keys").write_text(json.dumps({"keys": [public | {"kid": "1"}]}))
        (folder / ".well-known").mkdir()
        (folder / ".well-known/openid-configuration").write_text(json.dumps({"jwks_uri": f"{url}/keys"}))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield url
        server.shutdown()


@pytest.fixture(scope="module")
def served(issuer, tmp_path_factory):
    oidc = {"issuer": issuer, "audience": "cuewatch", "roles_claim": "realm.roles", "sites_claim": "sites"}
    with running(tmp_path_factory.mktemp("data"), gateway={"oidc": oidc}) as served:
        yield served


def token(issuer, key=SIGNING_KEY, algorithm="ES256", **changes):
    claims = {"iss": issuer, "aud": "cuewatch", "sub": "u1", "exp": time.time() + 600, "sites": ["north"]}
    claims |= {"email": "guard@example.com", "realm": {"roles": ["viewer", "operator", "gardener"]}} | changes
    return jwt.encode(
        {name: value for name, value in claims.items() if value is not None}, key, algorithm, {"kid": "1"}
    )


@pytest.mark.parametrize(("claim", "sites"), [(["north"], ["north"]), ("*", None), (None, [])])
def test_a_token_gives_its_highest_role_and_its_sites(served, issuer, claim, sites):
    me = served.client_with(token(issuer, sites=claim)).get("/v1/session").json()
    assert (me["name"], me["role"], me["sites"]) == ("guard@example.com", "operator", sites)


@pytest.mark.parametrize(
    "fault",
    [
        {"exp": 1000},
        {"exp": None},
        {"aud": "other"},
        {"iss": "https://other.example"},
        {"realm": {"roles": ["gardener"]}},
        {"key": OTHER_KEY},
        {"key": None, "algorithm": "none"},
        {"key": "k" * 32, "algorithm": "HS256"},
    ],
)
def test_a_faulty_token_is_refused(served, issuer, fault):
    assert served.client_with(token(issuer, **fault)).get("/v1/session").status_code == 401


def test_a_login_does_not_outlive_its_token(served, issuer):
    browser = served.client_with()
    # Past its time, but within the allowance for clocks that differ.
    browser.post("/v1/session", json={"key": token(issuer, exp=time.time() - 1)}).raise_for_status()
    assert browser.get("/v1/session").status_code == 401


def test_keys_work_while_the_provider_is_down(tmp_path):
    issuer = f"http://127.0.0.1:{free_port()}"
    with running(tmp_path, gateway={"oidc": {"issuer": issuer, "audience": "cuewatch"}}) as served:
        assert served.client_with(token(issuer)).get("/v1/session").status_code == 503
        assert served.client.get("/v1/session").status_code == 200
