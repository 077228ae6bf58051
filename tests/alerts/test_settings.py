import re
from pathlib import Path

import pytest

from cuewatch_core.errors import SettingsError
from cuewatch_core.settings import load_settings

SMTP = "smtp: {host: mail.example, sender: cuewatch@example.org"
CHAT = "targets: {a: {apprise: 'slack://hunter2'}}"


@pytest.mark.parametrize(
    ("alerts", "problem"),
    [
        ("targets: {a: {}}", "give one of"),
        ("targets: {a: {email: a@example.org, apprise: 'slack://hunter2'}}", "give one of"),
        ("targets: {a: {email: a@example.org}}", "needs `smtp`"),
        (f"{SMTP}}}, targets: {{a: {{email: 'a@example.org, b@example.org'}}}}", "one plain address"),
        (f"{SMTP}, security: none, username: me, password: hunter2}}", "in the clear"),
        ("targets: {a: {webhook: 'https://hooks.example/hunter2'}}", "go together"),
        ("targets: {a: {webhook: 'https://hooks.example', secret: hunter2}}", "at least 16"),
        ("targets: {a: {webhook: 'ftp://hunter2', secret: a-long-enough-secret}}", "'http' or 'https'"),
        (f"{CHAT}, routes: [{{to: b}}]", "routes.0 names 'b'"),
        (f"{CHAT}, routes: [{{to: a, escalate: [{{after_s: 60, to: b}}]}}]", "routes.0 names 'b'"),
        (f"{CHAT}, routes: [{{to: a, kinds: fight}}]", "routes.0.kinds.0"),
        (f"{CHAT}, routes: [{{to: a, kinds: [person, face]}}]", "'person' never opens an incident"),
        (f"{CHAT}, routes: [{{to: a, active: nights}}]", "not a period"),
    ],
)
def test_a_mistake_is_named_without_repeating_a_secret(tmp_path, alerts, problem):
    path = tmp_path / "settings.yaml"
    path.write_text(f"alerts: {{{alerts}}}")
    with pytest.raises(SettingsError, match=problem) as failure:
        load_settings(path)
    assert "hunter2" not in str(failure.value)


def test_the_manuals_example_loads(tmp_path, monkeypatch):
    example = re.search(r"```yaml\n(.*?)```", (Path(__file__).parents[2] / "docs/alerts.md").read_text(), re.S)[1]
    for variable in re.findall(r"\$\{(\w+)\}", example):
        monkeypatch.setenv(variable, "a-long-enough-secret")
    (tmp_path / "settings.yaml").write_text(example)
    settings = load_settings(tmp_path / "settings.yaml")
    assert len(settings.alerts.routes) == 3
    assert "a-long-enough-secret" not in repr(settings)
