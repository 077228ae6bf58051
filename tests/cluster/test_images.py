import runpy
import subprocess
import sys

import yaml

from cuewatch_cluster.runner import SERVICES
from tests.cluster.support import ROOT

IMPORT_ALL = """
import importlib, pkgutil, sys
WITH_TRAINING = ("cuewatch.calibration.", "cuewatch.explaining.")
sys.modules.update(dict.fromkeys(sys.argv[1:]))
for name in ("cuewatch", "cuewatch_cluster", "cuewatch_gateway", "cuewatch_services", "cuewatch_core"):
    for module in pkgutil.walk_packages(importlib.import_module(name).__path__, f"{name}."):
        if not module.name.endswith("__main__") and not module.name.startswith(WITH_TRAINING):
            importlib.import_module(module.name)
"""


def test_the_services_need_nothing_that_their_image_leaves_out():
    left_out = runpy.run_path(ROOT / "docker/service_requirements.py")["LEFT_OUT"]
    subprocess.run([sys.executable, "-c", IMPORT_ALL, *left_out.values()], check=True)


def test_compose_runs_every_service():
    services = yaml.safe_load((ROOT / "docker/compose.yaml").read_text(encoding="utf-8"))["services"]
    assert all(services[name]["command"].startswith(f"run {name} ") for name in SERVICES)
