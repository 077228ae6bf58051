"""Checks the database, and reads from it the cameras that were added through the API."""

from contextlib import closing
from pathlib import Path

from sqlalchemy import select

from cuewatch.doctor.cameras import Source
from cuewatch.doctor.finding import Finding
from cuewatch_core.errors import CuewatchError
from cuewatch_core.settings.serving import GatewaySettings
from cuewatch_gateway.store.database import Database, database_address
from cuewatch_gateway.store.tables import CameraRow
from cuewatch_gateway.vault import existing_vault

_REMEDIES = {
    "sqlite": "Check its path and permissions. If it is damaged, restore a backup, or move it away to start anew.",
    "postgresql": "Start Postgres, or correct `gateway.database_url`. The database must exist, but may be empty.",
}


def check_database(settings: GatewaySettings, data_dir: Path) -> tuple[list[Finding], list[Source]]:
    remedy = "Correct it, or unset it to use SQLite in the data folder."
    try:
        with closing(Database(database_address(settings, data_dir))) as database:
            url = database.engine.url
            remedy = _REMEDIES[url.get_backend_name()]
            # Connecting would create the file.
            if url.get_backend_name() == "sqlite" and not Path(url.database or "").exists():
                return [], []
            if not database.is_migrated():
                detail = f"{url.database} answers, but its tables are not this version's"
                return [Finding.warning("database", detail, "The gateway makes them when it starts.")], []
            with database.read() as session:
                cameras = session.scalars(select(CameraRow).filter_by(from_file=False).order_by(CameraRow.id)).all()
        vault = existing_vault(settings, data_dir)
    except CuewatchError as error:
        return [Finding.failed("database", str(error), remedy)], []
    findings, sources = [Finding("database", f"{url.database} answers, and its tables are up to date")], []
    for camera in cameras:
        sealed = camera.sealed_source, camera.sealed_analysis_source
        if addresses := vault and list(filter(None, map(vault.unseal, sealed))):
            sources += [Source(camera.id, address, "in the console") for address in addresses]
        else:
            remedy = "Restore `secret.key` or `gateway.secret_key`, or set the camera's source again."
            findings.append(Finding.failed(f"camera {camera.id}", "its source is sealed by another secret key", remedy))
    return findings, sources
