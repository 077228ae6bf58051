"""Runs the outbox. Each target has one delivery under way at most, on its own thread, so a dead one delays no other."""

import time
import uuid
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import structlog
from sqlalchemy.orm import Session

from cuewatch_core.evidence_store import EvidenceStore, StorageError
from cuewatch_core.settings import Settings
from cuewatch_gateway.alerts import incidents, outages, outbox
from cuewatch_gateway.alerts.channels import DeliveryError, Parcel, open_channel
from cuewatch_gateway.alerts.wording import Alert, trial_alert
from cuewatch_gateway.store.database import Database
from cuewatch_gateway.store.evidence import evidence_file
from cuewatch_gateway.store.tables import IncidentRow, OutboxRow
from cuewatch_gateway.worker import Worker

log = structlog.get_logger()


class Alerts:
    def __init__(self, settings: Settings, database: Database, evidence: EvidenceStore) -> None:
        self._settings = settings
        self._database = database
        self._evidence = evidence
        self.channels = {name: open_channel(settings.alerts, name) for name in settings.alerts.targets}
        self._senders = ThreadPoolExecutor(len(self.channels) or 1, "alert-sender")
        self._sending: dict[str, Future[None]] = {}
        self._dispatcher = Worker("alerts", lambda: self.dispatch(time.time()), 0.25)
        self._workers = (
            self._dispatcher,
            Worker("outages", lambda: self.check_cameras(time.time()), 2),
            Worker("outbox-retention", lambda: self.tidy(time.time()), 60),
        )

    def on_incident(self, session: Session, incident: IncidentRow, new_dangers: list[str]) -> None:
        """Call it in the transaction that stores the revision."""
        if new_dangers:
            incidents.queue(session, self._settings, incident, new_dangers, time.time())

    def start(self) -> None:
        self._database.after_write.append(self._dispatcher.wake)
        for worker in self._workers:
            worker.start()

    def close(self) -> None:
        """Finishes the deliveries under way. The rest stay in the outbox."""
        for worker in self._workers:
            worker.close()
        self._senders.shutdown()

    def send_test(self, target: str) -> None:
        """At once, past routes and outbox. Raises `DeliveryError`."""
        self.channels[target].send(Parcel(str(uuid.uuid4()), trial_alert(self._settings.alerts, target, time.time())))

    def check_cameras(self, now_s: float) -> None:
        with self._database.read() as session:
            news = self.channels and outages.find_news(session, self._settings, now_s)
        if news:
            with self._database.write() as session:
                outages.report(session, self._settings, now_s)

    def tidy(self, now_s: float) -> None:
        with self._database.write() as session:
            outbox.tidy(session, self._settings.alerts, now_s)
            outages.forget_removed(session)

    def dispatch(self, now_s: float) -> list[Future[None]]:
        """Release what is due and start its deliveries. Every write wakes us, so we write only when there is work."""
        idle = {name for name in self.channels if name not in self._sending or self._sending[name].done()}
        with self._database.read() as session:
            has_work = session.scalar(incidents.ripe(now_s).limit(1)) or any(
                outbox.next_for(session, self._settings.alerts, target, now_s)
                for target in outbox.sendable_targets(session, now_s) & idle
            )
        if not has_work:
            return []
        with self._database.write() as session:
            incidents.release(session, self._settings, now_s)
            rows = outbox.claim(session, self._settings.alerts, outbox.sendable_targets(session, now_s) & idle, now_s)
        for row in rows:
            self._sending[row.target] = self._senders.submit(self._deliver, row)
            self._sending[row.target].add_done_callback(self._after_delivery)
        return [self._sending[row.target] for row in rows]

    def _after_delivery(self, delivery: Future[None]) -> None:
        if error := delivery.exception():
            log.error("delivery broke off; it will be tried again", exc_info=error)
        self._dispatcher.wake()

    def _picture(self, row: OutboxRow) -> bytes | None:
        if row.incident_id and self._settings.alerts.targets[row.target].wants_picture:
            # No alert fails for its picture, which retention may be deleting.
            with suppress(StorageError):
                file = evidence_file(self._database, self._evidence, row.incident_id, "picture")
                return self._evidence.read(file.key) if file else None
        return None

    def _deliver(self, row: OutboxRow) -> None:
        failure = None
        try:
            alert = Alert.model_validate(row.content)
            self.channels[row.target].send(Parcel(row.key, alert, self._picture(row), row.refused.split()))
        except DeliveryError as error:
            failure = error
        with self._database.write() as session:
            outbox.settle(session, row, failure, time.time())
