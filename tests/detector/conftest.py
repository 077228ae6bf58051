import pytest

from tests.detector.staging import Stage


@pytest.fixture(scope="session")
def stage(data):
    return Stage.of(data)
