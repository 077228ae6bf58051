"""Checks the database, and reads from it the cameras that were added through the API."""

from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import select

from cuewatch.doctor.cameras import Source
from cuewatch.doctor.finding import Finding
from cuewatch_core.errors import CuewatchError, RemediableError
from cuewatch_core.evidence_store import EvidenceBucket, EvidenceFolder, StorageError
from cuewatch_core.settings import Settings
from cuewatch_gateway.store.cameras import camera_rules
from cuewatch_gateway.store.database import Database, database_address
from cuewatch_gateway.store.first_start import check_not_lost
from cuewatch_gateway.store.tables import CameraRow, SiteRow
from cuewatch_gateway.vault import Vault, existing_vault

_REMEDIES = {
    "sqlite": "Check its path and permissions.",
    "postgresql": "Start Postgres, or correct `gateway.database_url`. The database must exist, but may be empty.",
}


def check_database(settings: Settings, data_dir: Path) -> tuple[list[Finding], list[Source]]:
    try:
        vault = existing_vault(settings.gateway, data_dir)
    except CuewatchError as error:
        findings, _ = _check_database(settings, data_dir, None)
        key = _failed("secret key", error, "The gateway must be able to read it.")
        return [key, *(finding for finding in findings if finding.subject == "database")], []
    return _check_database(settings, data_dir, vault)


def _failed(subject: str, error: CuewatchError, remedy: str) -> Finding:
    if isinstance(error, RemediableError):
        return Finding.failed(subject, error.problem, error.remedy)
    return Finding.failed(subject, str(error), remedy)


def _check_database(settings: Settings, data_dir: Path, vault: Vault | None) -> tuple[list[Finding], list[Source]]:
    remedy = "Correct it, or unset it to use SQLite in the data folder."
    s3 = settings.cluster.s3
    try:
        with closing(Database(database_address(settings.gateway, data_dir))) as database, database.explained():
            url = database.engine.url
            remedy = _REMEDIES[url.get_backend_name()]
            # The checks of the bucket and the disk report that.
            with suppress(StorageError):
                check_not_lost(database, EvidenceBucket(s3) if s3 else EvidenceFolder(data_dir / "evidence"))
            # Connecting would create the file, or write to an empty one.
            if database.file and database.is_new():
                return [], []
            database.check_intact()
            if not database.is_migrated():
                detail = f"{url.database} answers, but its tables are not this version's"
                return [Finding.warning("database", detail, "The gateway makes them when it starts.")], []
            with database.read() as session:
                added = select(CameraRow, SiteRow).join(SiteRow, SiteRow.id == CameraRow.site)
                cameras = session.execute(added.where(~CameraRow.from_file).order_by(CameraRow.id)).all()
    except CuewatchError as error:
        return [_failed("database", error, remedy)], []
    findings, sources = [Finding("database", f"{url.database} answers, and its tables are up to date")], []
    for camera, site in cameras:
        sealed = camera.sealed_source, camera.sealed_analysis_source
        if addresses := vault and list(filter(None, map(vault.unseal, sealed))):
            rules = camera_rules(settings, site, camera)
            sources += [Source(camera.id, address, "in the console", rules) for address in addresses]
        else:
            remedy = "Restore `secret.key` or `gateway.secret_key`, or set the camera's source again."
            findings.append(Finding.failed(f"camera {camera.id}", "its source is sealed by another secret key", remedy))
    return findings, sources
