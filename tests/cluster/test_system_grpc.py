import json

import grpc
import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from cuewatch_cluster.grpc_api import MAX_REQUEST_BYTES
from cuewatch_core.pictures import to_jpeg
from cuewatch_core.settings import Rules
from cuewatch_services.pipeline.wiring import REPORTING_SERVICES, SERVICE_NAMES, readers_of

pytestmark = pytest.mark.slow


def call(deployment, service, timeout=120, **fields):
    """Knowing only the port, as grpcurl does."""
    with grpc.insecure_channel(f"127.0.0.1:{deployment.port(service, 'GRPC')}") as channel:
        database = ProtoReflectionDescriptorDatabase(channel)
        (name,) = (name for name in database.get_services() if name.startswith("cuewatch."))
        (method,) = DescriptorPool(database).FindServiceByName(name).methods
        request = GetMessageClass(method.input_type)(**fields).SerializeToString()
        return GetMessageClass(method.output_type).FromString(
            channel.unary_unary(f"/{name}/{method.name}")(request, timeout)
        )


@pytest.mark.parametrize("service", ["ingest", *SERVICE_NAMES])
def test_health(deployment, service):
    with grpc.insecure_channel(f"127.0.0.1:{deployment.port(service, 'GRPC')}") as channel:
        assert HealthStub(channel).Check(HealthCheckRequest(), timeout=60).status == HealthCheckResponse.SERVING


def test_the_detector_finds_people_and_the_discriminator_explains_them(deployment, walkers):
    found = call(deployment, "detector", media=to_jpeg(walkers[0])).cues
    assert len(next(cue for cue in found if cue.name == "person").sightings) >= 2
    cues = [{"name": cue.name, "score": cue.score, "threshold": cue.threshold} for cue in found]
    judged = call(deployment, "discriminator", cues=cues)
    assert judged.risk >= 7 and max(judged.contributions, key=judged.contributions.get) == "intrusion"
    assert judged.baseline + sum(judged.contributions.values()) == pytest.approx(judged.risk)
    without_zones = call(deployment, "detector", media=to_jpeg(walkers[0]), rules_json=json.dumps({"zones": []}))
    assert "intrusion" not in [cue.name for cue in without_zones.cues]


@pytest.mark.parametrize("service", REPORTING_SERVICES[1:])
def test_each_service_gives_its_own_cues(deployment, footage, service):
    own = {name for kind in readers_of(service) if kind.is_wanted(Rules()) for name in kind.cue_names}
    given = {cue.name for cue in call(deployment, service, media=footage.walk.read_bytes()).cues}
    assert given <= own and bool(given) == bool(own)


@pytest.mark.parametrize(
    ("service", "fields", "code", "words"),
    [
        ("detector", {}, "INVALID_ARGUMENT", "media"),
        ("detector", {"media": b"not a picture"}, "INVALID_ARGUMENT", "media"),
        ("detector", {"rules_json": '{"zone": []}'}, "INVALID_ARGUMENT", "zone: unknown key"),
        ("detector", {"media": bytes(MAX_REQUEST_BYTES + 1)}, "RESOURCE_EXHAUSTED", "larger than max"),
        ("discriminator", {"cues": [{"name": "ghost"}]}, "INVALID_ARGUMENT", "weapon"),
        ("discriminator", {"cues": [{"name": "fire", "score": 2}]}, "INVALID_ARGUMENT", "between 0 and 1"),
    ],
)
def test_bad_requests_get_a_status_that_says_why(deployment, service, fields, code, words):
    with pytest.raises(grpc.RpcError) as refusal:
        call(deployment, service, **fields)
    assert refusal.value.code().name == code and words in refusal.value.details()


def test_a_deadline_ends_the_call(deployment, footage):
    with pytest.raises(grpc.RpcError) as refusal:
        call(deployment, "detector", timeout=0.05, media=footage.busy.read_bytes())
    assert refusal.value.code() == grpc.StatusCode.DEADLINE_EXCEEDED
