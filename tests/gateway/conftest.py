import pytest

from tests.gateway.databases import database_url, postgres_server  # noqa: F401
from tests.gateway.harness import camera, running


@pytest.fixture
def served(tmp_path, database_url):  # noqa: F811
    """On each database, with the cameras `yard` (site `default`) and `dock` (site `north`)."""
    with running(tmp_path, gateway={"database_url": database_url}) as served:
        batch = {
            "sites": [{"id": "north", "timezone": "Europe/Paris"}],
            "cameras": [camera("yard"), camera("dock", site="north")],
        }
        served.client.put("/v1/cameras", json=batch).raise_for_status()
        yield served
