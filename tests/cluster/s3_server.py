"""A real S3 server (SeaweedFS) on the loopback address, which lets in only those who have its keys."""

import json
import secrets
import signal
from contextlib import contextmanager, suppress

import s3fs

from cuewatch_cluster.local.program import HOST, Program, free_port
from cuewatch_cluster.local.servers import running
from cuewatch_core.settings.cluster import S3Settings
from tests.cluster.support import TOOLS, wait_until

BUCKET, SECRET_KEY = "cameras", secrets.token_hex(16)
KEYS = {"writer": ["Admin", "Read", "Write", "List"], "reader": ["Read", "List"]}


class S3Server:
    def __init__(self, folder):
        identities = [
            {"name": name, "credentials": [{"accessKey": name, "secretKey": SECRET_KEY}], "actions": actions}
            for name, actions in KEYS.items()
        ]
        folder.mkdir()
        (folder / "keys.json").write_text(json.dumps({"identities": identities}), encoding="utf-8")
        parts = ("master", "volume", "filer", "s3")
        ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
        options = ports | {
            "ip": HOST,
            "dir": folder,
            "s3": "true",
            "s3.config": folder / "keys.json",
            "s3.port.iceberg": 0,
            "s3.localSocket": folder / "s3.sock",
            "filer.localSocket": folder / "filer.sock",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 32,
        }
        command = [TOOLS / "s3/bin/weed", "-logtostderr", "server", *(f"-{k}={v}" for k, v in options.items())]
        # It takes many seconds to stop politely, and nothing in it is worth keeping.
        self.program = Program(command, folder / "s3.log", "Start Seaweed S3 API", stop_signal=signal.SIGKILL)
        self.endpoint = f"http://{HOST}:{ports['s3.port']}"
        self.files = s3fs.S3FileSystem(
            key="writer", secret=SECRET_KEY, endpoint_url=self.endpoint, use_listings_cache=False
        )

    def settings(self, **changes):
        """With a prefix of its own."""
        keys = {"access_key": "writer", "secret_key": SECRET_KEY}
        return S3Settings(
            **{"bucket": BUCKET, "prefix": secrets.token_hex(4), "endpoint": self.endpoint} | keys | changes
        )

    def takes_writes(self):
        with suppress(Exception):
            self.files.makedirs(BUCKET, exist_ok=True)
            self.files.pipe_file(f"{BUCKET}/probe", bytes(1 << 20))
            return True
        return False


@contextmanager
def s3_server(folder):
    server = S3Server(folder / "s3")
    with running(server.program):
        wait_until(server.takes_writes, "S3 to take writes")
        yield server
