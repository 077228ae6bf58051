"""Checks what settings that are well formed can still get wrong."""

from collections.abc import Iterator
from pathlib import Path

from cuewatch.doctor.finding import Finding
from cuewatch_core.errors import SettingsError
from cuewatch_core.settings import Settings
from cuewatch_gateway.alerts.channels import open_channel


def check_settings(settings: Settings, config: Path | None) -> Iterator[Finding]:
    yield Finding("settings", str(config or "the defaults, with any CUEWATCH_* variables"))
    media_dir = settings.gateway.media_dir
    if media_dir and not media_dir.is_dir():
        yield Finding.failed("settings", f"gateway.media_dir: {media_dir} is not a folder", "Create or mount it.")
    for name in settings.alerts.targets:
        try:
            open_channel(settings.alerts, name)
        except SettingsError as error:
            yield Finding.failed("settings", str(error), "Write it as Apprise's documentation does for that service.")
    routes = settings.alerts.routes_in_force
    routed = {name for route in routes for name in route.to}
    routed |= {name for route in routes for step in route.escalate for name in step.to}
    for name in sorted(settings.alerts.targets.keys() - routed):
        yield Finding.warning("settings", f"no alert reaches the target '{name}'", "Name it in a route's `to`.")
