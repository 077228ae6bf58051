"""Checks what settings that are well formed can still get wrong."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from sqlalchemy.exc import SQLAlchemyError

from cuewatch.doctor.finding import Finding
from cuewatch_core.errors import CuewatchError, SettingsError
from cuewatch_core.settings import Settings
from cuewatch_gateway.alerts.channels import open_channel
from cuewatch_gateway.alerts.mistakes import Places, added_places, route_mistakes, target_mistakes
from cuewatch_gateway.store.database import Database, database_address


def check_settings(settings: Settings, config: Path | None) -> Iterator[Finding]:
    yield Finding("settings", str(config or "the defaults, with any CUEWATCH_* variables"))
    media_dir = settings.gateway.media_dir
    if media_dir and not media_dir.is_dir():
        yield Finding.failed("settings", f"gateway.media_dir: {media_dir} is not a folder", "Create or mount it.")
    for name in settings.alerts.targets:
        try:
            channel = open_channel(settings.alerts, name)
        except SettingsError as error:
            yield Finding.failed("settings", str(error), "Write it as Apprise's documentation does for that service.")
        else:
            for mistake in target_mistakes(settings, name, channel):
                yield Finding.failed("settings", f"alerts.targets.{name} cannot do all that it is set to", mistake)
    routes = settings.alerts.routes_in_force
    routed = {name for route in routes for name in route.to}
    routed |= {name for route in routes for step in route.escalate for name in step.to}
    for name in sorted(settings.alerts.targets.keys() - routed):
        yield Finding.warning("settings", f"no alert reaches the target '{name}'", "Name it in a route's `to`.")


def _added_places(settings: Settings, data_dir: Path) -> Places:
    with closing(Database(database_address(settings.gateway, data_dir))) as database:
        if database.is_new():
            return Places()
        with database.read() as session:
            return added_places(session)


def check_routes(settings: Settings, data_dir: Path) -> Iterator[Finding]:
    try:
        added = _added_places(settings, data_dir) if settings.alerts.routes else Places()
    except (CuewatchError, SQLAlchemyError):
        # The database's own check says why.
        return
    for index, mistakes in enumerate(route_mistakes(settings, added)):
        for mistake in mistakes:
            remedy = "Until the route is corrected, or what it names is added, it misses alerts."
            yield Finding.failed("settings", f"alerts.routes.{index}: {mistake}", remedy)
