"""Puts reviews on the incident topic. A review stays marked in the database until Kafka has it."""

from sqlalchemy import select, update

from cuewatch_core.cluster.publisher import Publisher
from cuewatch_core.cluster.topics import INCIDENTS
from cuewatch_core.v1.incidents_pb2 import Incident, Review
from cuewatch_gateway.store.database import Database
from cuewatch_gateway.store.tables import IncidentRow

_BATCH = 500


def publish_reviews(database: Database, publisher: Publisher) -> None:
    """The note and the reviewer's name stay in the database, behind its access rules."""
    with database.read() as session:
        rows = session.scalars(select(IncidentRow).filter_by(review_unsent=True).limit(_BATCH)).all()
    if not rows:
        return
    for row in rows:
        incident = Incident.FromString(row.message)
        incident.review.CopyFrom(Review(verdict=row.verdict, reviewed_s=row.reviewed_s))
        publisher.send(INCIDENTS, row.camera_id, incident)
    publisher.settle()
    with database.write() as session:
        for row in rows:
            # One that was reviewed again meanwhile stays marked.
            session.execute(
                update(IncidentRow).filter_by(id=row.id, reviewed_s=row.reviewed_s).values(review_unsent=False)
            )
