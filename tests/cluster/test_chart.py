import json
import time

import pytest
import yaml

from cuewatch_cluster.runner import SERVICES
from tests.cluster.api_server import api_server
from tests.cluster.rendering import CHART, helm_template, render

pytestmark = pytest.mark.slow

TRIAL = {"trial": {"enabled": True}}
PEERS = [{"namespaceSelector": {"matchLabels": {"team": "video"}}}]
EVERYTHING = {
    "settings": {"cameras": [{"id": "yard", "source": "rtsp://viewer:${YARD_PASSWORD}@camera.example/1"}]},
    "existingSecret": "keys",
    "kafka": {
        "brokers": "kafka.example:9093",
        "tls": {"enabled": True, "existingSecret": "tls", "mutual": True},
        "sasl": {"existingSecret": "login"},
    },
    "database": {"existingSecret": "database"},
    "evidence": {"existingClaim": "evidence", "accessMode": "ReadWriteOnce"},
    "models": {"existingClaim": "models", "airGapped": True, "weightsClaim": "weights"},
    "triton": {"autoscaling": {"by": "cpu"}, "gpu": {"enabled": True, "runtimeClassName": "nvidia"}},
    "serviceDefaults": {"autoscaling": {"by": "lag"}},
    "services": {
        "ingest": {"autoscaling": {"by": "cpu"}},
        "gateway": {"envFrom": [{"secretRef": {"name": "cameras"}}]},
    },
    "ingress": {"enabled": True, "host": "cuewatch.example", "className": "nginx", "tlsSecret": "web"},
    "networkPolicy": dict.fromkeys(["gatewayFrom", "grpcFrom", "metricsFrom", "kafkaFrom"], PEERS),
    "monitoring": {"enabled": True, "labels": {"release": "prometheus"}, "apiKeySecret": "viewer", "dashboard": True},
}
S3 = {"bucket": "cameras", "endpoint": "https://s3.example", "existingSecret": "s3", "caSecret": "authority"}
BUCKET = TRIAL | {"evidence": {"s3": S3 | {"serviceAccount": "evidence"}}}
OPERATORS_KINDS = {"ScaledObject", "TriggerAuthentication", "ServiceMonitor", "PrometheusRule"}


@pytest.fixture(scope="module")
def kubernetes(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("kubernetes")) as server:
        labels = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
        server.run("kubectl", "label", "namespace", "default", *labels)
        yield server


def helm(kubernetes, *arguments):
    """Returns the hooks that ran. No pod can start, so this marks their Jobs complete, as a controller would."""
    process, hooks = kubernetes.start("helm", *arguments), set()
    while process.poll() is None:
        for job in kubernetes.get("jobs")["items"]:
            if not job["status"]:
                now = job["metadata"]["creationTimestamp"]
                conditions = [{"type": kind, "status": "True"} for kind in ("SuccessCriteriaMet", "Complete")]
                status = {"status": {"startTime": now, "completionTime": now, "succeeded": 1, "conditions": conditions}}
                patch = ["--subresource=status", "--type=merge", "--patch", json.dumps(status)]
                kubernetes.run("kubectl", "patch", "job", job["metadata"]["name"], *patch)
                hooks.add(job["metadata"]["name"])
        time.sleep(0.5)
    assert (process.returncode, process.communicate()[1]) == (0, "")
    return hooks


def test_install_upgrade_and_uninstall(kubernetes):
    def secrets():
        return [kubernetes.get("secret", name)["data"] for name in ("cuewatch-keys", "cuewatch-postgres")]

    assert helm(kubernetes, "install", "cuewatch", CHART, "--set=trial.enabled=true") == {"cuewatch-topics"}
    names = {one["metadata"]["name"] for one in kubernetes.get("deployments")["items"]}
    assert names == {f"cuewatch-{name}" for name in (*SERVICES, "triton")}
    first = secrets()
    hooks = helm(kubernetes, "upgrade", "cuewatch", CHART, "--reuse-values", "--set=services.detector.replicas=3")
    assert hooks == {"cuewatch-migrate", "cuewatch-topics"} and secrets() == first
    assert kubernetes.get("deployment", "cuewatch-detector")["spec"]["replicas"] == 3
    helm(kubernetes, "uninstall", "cuewatch")
    left = kubernetes.get(
        "all,secrets,configmaps,pvc,pdb,networkpolicies", "--selector=app.kubernetes.io/name=cuewatch"
    )
    assert sorted(one["kind"] for one in left["items"]) == ["PersistentVolumeClaim", "Secret", "Secret"]


@pytest.mark.parametrize("values", [TRIAL, EVERYTHING, BUCKET], ids=["trial", "everything", "bucket"])
def test_all_is_valid_and_every_pod_is_restricted(kubernetes, values):
    built_in = [one for (kind, _), one in render(values).items() if kind not in OPERATORS_KINDS]
    checked = ["create", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename=-"]
    for one in built_in:
        one["metadata"]["name"] += "-dry"
    assert len(kubernetes.run("kubectl", *checked, given=yaml.safe_dump_all(built_in)).splitlines()) == len(built_in)


def test_no_password_is_a_default():
    first, second = (render(TRIAL) for _ in range(2))
    for key in [("Secret", "cuewatch-keys"), ("Secret", "cuewatch-postgres")]:
        assert not set(first[key]["data"].values()) & set(second[key]["data"].values())


def test_only_the_gateway_and_ingest_can_read_camera_addresses():
    manifests = render(EVERYTHING)
    holders = {name for name in SERVICES if "SECRET_KEY" in json.dumps(manifests["Deployment", f"cuewatch-{name}"])}
    assert holders == {"gateway", "ingest"}
    assert "yard" not in manifests["ConfigMap", "cuewatch-settings"]["data"]["shared.yaml"]


def test_with_a_bucket_no_volume_ties_pods_to_a_node_and_only_two_services_hold_its_keys():
    manifests = render(BUCKET)
    pods = {name: json.dumps(manifests["Deployment", f"cuewatch-{name}"]) for name in SERVICES}
    assert {name for name, pod in pods.items() if "S3__SECRET_KEY" in pod} == {"gateway", "ingest"}
    assert ("PersistentVolumeClaim", "cuewatch-evidence") not in manifests
    assert not any("persistentVolumeClaim" in pod or "podAffinity" in pod for pod in pods.values())


def test_the_gpu_profile_gives_nvidias_image_a_gpu_and_models_that_it_reads():
    pod = render(EVERYTHING)["Deployment", "cuewatch-triton"]["spec"]["template"]["spec"]
    (writer,), (server,) = pod["initContainers"], pod["containers"]
    assert "--gpu" in writer["command"] and server["image"].startswith("nvcr.io/nvidia/tritonserver:")
    assert server["resources"]["limits"] == {"memory": "6Gi", "nvidia.com/gpu": 1}


def test_triton_has_more_shared_memory_than_a_pod_gets():
    pod = render(TRIAL)["Deployment", "cuewatch-triton"]["spec"]["template"]["spec"]
    (name,) = (mount["name"] for mount in pod["containers"][0]["volumeMounts"] if mount["mountPath"] == "/dev/shm")
    assert {"name": name, "emptyDir": {"medium": "Memory", "sizeLimit": "1Gi"}} in pod["volumes"]


def test_lag_is_measured_where_each_service_reads():
    scaled = {name: one["spec"] for (kind, name), one in render(EVERYTHING).items() if kind == "ScaledObject"}
    trigger = scaled["cuewatch-pose-fusion"]["triggers"][0]["metadata"]
    assert (trigger["consumerGroup"], trigger["topic"]) == ("cuewatch.pose-fusion", "cuewatch.regions.v1")
    assert len(scaled) == len(SERVICES) - 1


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({}, "trial.enabled=true"),
        (TRIAL | {"services": {"detecter": {}}}, "detecter"),
        (TRIAL | {"evidence": {"s3": {"bucket": "cameras"}}}, "existingSecret"),
        (TRIAL | {"evidence": {"s3": S3 | {"prefix": ""}}}, "prefix"),
        (TRIAL | {"kafka": {"partitions": 0}}, "partitions"),
        (TRIAL | {"models": {"airGapped": True}}, "models.existingClaim"),
        (TRIAL | {"serviceDefaults": {"autoscaling": {"by": "lag"}}}, "ingest"),
    ],
)
def test_bad_values_are_refused(values, words):
    result = helm_template(values)
    assert result.returncode and words in result.stderr
