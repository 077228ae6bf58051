"""A real Kubernetes API server. It has no kubelet and no controllers, so no pod starts."""

import json
import os
import secrets
import signal
import subprocess
from contextlib import contextmanager

from cuewatch_cluster.local.program import Program, free_port
from cuewatch_cluster.local.servers import running
from tests.cluster.certificates import write_certificate
from tests.cluster.rendering import KUBERNETES
from tests.cluster.support import wait_until


class ApiServer:
    def __init__(self, config):
        # Helm and kubectl keep caches in the home folder.
        self._environment = os.environ | {"KUBECONFIG": str(config), "HOME": str(config.parent)}

    def start(self, tool, *arguments):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen([KUBERNETES / tool, *arguments], env=self._environment, encoding="utf-8", **pipes)

    def run(self, tool, *arguments, given=""):
        """Fails on any warning."""
        process = self.start(tool, *arguments)
        output, errors = process.communicate(given, timeout=120)
        assert (process.returncode, errors) == (0, "")
        return output

    def get(self, *what):
        return json.loads(self.run("kubectl", "get", *what, "--output=json"))

    def is_ready(self):
        process = self.start("kubectl", "get", "namespace", "default")
        process.communicate()
        return process.returncode == 0


@contextmanager
def api_server(folder):
    store, peers, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    certificate, key = write_certificate(folder)
    token = secrets.token_hex(16)
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n", encoding="utf-8")
    etcd = [
        KUBERNETES / "etcd",
        *(f"--data-dir={folder / 'etcd'}", "--unsafe-no-fsync", f"--listen-peer-urls={peers}"),
        *(f"--listen-client-urls={store}", f"--advertise-client-urls={store}"),
    ]
    server = [
        KUBERNETES / "kube-apiserver",
        *(f"--etcd-servers={store}", "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"),
        *(f"--secure-port={port}", f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}"),
        *(f"--token-auth-file={folder / 'tokens.csv'}", "--authorization-mode=RBAC", "--endpoint-reconciler-type=none"),
        *("--service-cluster-ip-range=10.96.0.0/24", "--disable-admission-plugins=ServiceAccount"),
        *(f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"),
        f"--service-account-issuer=https://127.0.0.1:{port}",
    ]
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(certificate)}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    }
    (folder / "kubeconfig").touch(0o600)
    (folder / "kubeconfig").write_text(json.dumps(config), encoding="utf-8")
    with (
        running(Program(etcd, folder / "etcd.log", "ready to serve client requests")),
        running(Program(server, folder / "api-server.log", "Serving securely", stop_signal=signal.SIGKILL)),
    ):
        client = ApiServer(folder / "kubeconfig")
        wait_until(client.is_ready, "the API server")
        yield client
