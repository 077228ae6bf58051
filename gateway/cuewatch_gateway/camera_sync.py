"""Keeps the cameras that are watched equal to those in the database, whichever replica changed them."""

import structlog
from sqlalchemy import select

from cuewatch_core.errors import CuewatchError
from cuewatch_core.settings import CueRule, Rules, Settings
from cuewatch_gateway.ports import CameraControl
from cuewatch_gateway.store.cameras import camera_rules
from cuewatch_gateway.store.database import Database
from cuewatch_gateway.store.tables import CameraRow, SiteRow
from cuewatch_gateway.vault import Vault

log = structlog.get_logger()


class CameraSync:
    def __init__(self, settings: Settings, database: Database, vault: Vault, control: CameraControl) -> None:
        self._settings = settings
        self._database = database
        self._vault = vault
        self._control = control
        self._disarmed = Rules(cues=dict.fromkeys(settings.gateway.disarmed_cues, CueRule(enabled=False)))
        self._told: dict[str, tuple[object, ...]] = {}

    def run(self) -> None:
        with self._database.read() as session:
            wanted = session.execute(select(CameraRow, SiteRow).join(SiteRow, SiteRow.id == CameraRow.site)).all()
        for camera_id in self._told.keys() - {camera.id for camera, _ in wanted}:
            self._control.remove(camera_id)
            del self._told[camera_id]
        for camera, site in wanted:
            setup = (camera.sealed_source, camera.sealed_analysis_source, camera.rules, site.id, site.rules, site.armed)
            if self._told.get(camera.id) == setup:
                continue
            try:
                self._watch(camera, site)
                self._told[camera.id] = setup
            except Exception as error:
                # A library's error could quote the source.
                cause = str(error) if isinstance(error, CuewatchError) else type(error).__name__
                log.error("cannot start a camera; it will be tried again", camera=camera.id, cause=cause)

    def _watch(self, camera: CameraRow, site: SiteRow) -> None:
        source = self._vault.unseal(camera.sealed_source)
        if source is None:
            log.error("this camera's source was stored under another secret key: set it again", camera=camera.id)
            return
        rules = camera_rules(self._settings, site, camera)
        rules = rules if site.armed else rules.overridden_by(self._disarmed)
        self._control.watch(camera.id, source, rules, site.id, self._vault.unseal(camera.sealed_analysis_source))
