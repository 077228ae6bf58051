"""The real `cuewatch serve`, in a process of its own."""

import json
import subprocess
import sys
from pathlib import Path

import httpx

from tests.gateway.harness import PATIENCE_S

REPOSITORY = Path(__file__).parents[2]


class Serve:
    """Enter it again to restart it on the same data. It keeps the admin key that the first start printed."""

    def __init__(self, folder, settings, module="cuewatch"):
        (folder / "settings.yaml").write_text(json.dumps(settings))
        self.data_dir, self.log, self.key = folder / "data", folder / "log", None
        options = ["--config", folder / "settings.yaml", "--data-dir", self.data_dir, "--port", "0"]
        self.command = [sys.executable, "-m", module, "serve", *options]

    def __enter__(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, cwd=REPOSITORY, stdout=subprocess.PIPE, stderr=log, encoding="utf-8"
            )
        self.greeting = self.process.stdout.readline() + self.process.stdout.readline()
        assert self.greeting, self.log.read_text()
        words = self.greeting.split()
        self.url, self.key = words[1], self.key or words[4]
        headers = {"Authorization": f"Bearer {self.key}"}
        self.client = httpx.Client(base_url=self.url, headers=headers, timeout=5 * PATIENCE_S, trust_env=False)
        return self

    def __exit__(self, *_):
        self.client.close()
        self.process.terminate()
        self.process.communicate()

    def items(self, path, **params):
        """Every page of a list."""
        items, cursor = [], ""
        while cursor is not None:
            page = self.client.get(path, params=params | {"limit": 500, "cursor": cursor}).raise_for_status().json()
            items, cursor = items + page["items"], page["next_cursor"]
        return items
