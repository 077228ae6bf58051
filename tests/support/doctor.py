import json
import re

from typer.testing import CliRunner

from cuewatch.cli import build_app


def run_doctor(folder, **settings):
    """With an empty model store, unless `models` is given."""
    settings = {"models": {"cache_dir": str(folder / "models")}} | settings
    (folder / "settings.yaml").write_text(json.dumps(settings), encoding="utf-8")
    arguments = ["doctor", "--config", str(folder / "settings.yaml"), "--data-dir", str(folder / "data")]
    return CliRunner().invoke(build_app(), arguments, catch_exceptions=False)


def line_about(subject, result, state=r"\w+"):
    """The first finding on the subject, with its remedy."""
    found = re.search(rf"^{state} +{subject}: .*(\n +.*)?", result.stdout, re.M)
    assert found, result.stdout
    return found[0]
