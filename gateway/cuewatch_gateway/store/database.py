"""Opens and migrates the database, and hands out transactions."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import URL, Engine, create_engine, event, func, make_url, select, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DatabaseError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from sqlalchemy.orm import Session, sessionmaker

from cuewatch_core.errors import CuewatchError, SettingsError
from cuewatch_core.settings.serving import GatewaySettings
from cuewatch_core.sources import with_quoted_login
from cuewatch_gateway.store.tables import Base

UNAVAILABLE = (OperationalError, InterfaceError, PoolTimeoutError)
"""The errors after which the same work is worth trying again."""
_WRITE_LOCK_ID = int.from_bytes(b"cuewatch")
_MIGRATIONS = Path(__file__).parent / "migrations"


def database_address(settings: GatewaySettings, data_dir: Path) -> str | Path:
    return settings.database_url.get_secret_value() if settings.database_url else data_dir / "cuewatch.db"


def _open_engine(address: str | Path) -> Engine:
    try:
        # SQLAlchemy would take what follows an "@" in the password for the host, and show it in errors.
        is_file = isinstance(address, Path)
        url = URL.create("sqlite", database=str(address)) if is_file else make_url(with_quoted_login(str(address)))
    except (ArgumentError, ValueError):
        url = None
    if url is not None and url.get_backend_name() in ("postgresql", "postgres"):
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            pool_size=10,
            pool_pre_ping=True,
            hide_parameters=True,
            # A prepared statement's generic plan cannot tell a rare filter value from a common one.
            connect_args={"connect_timeout": 5, "prepare_threshold": None},
        )
    if url is None or url.drivername != "sqlite" or not url.database:
        raise SettingsError("gateway.database_url: expected postgresql://user:password@host/name or sqlite:///FILE")
    engine = create_engine(url, max_overflow=-1, hide_parameters=True, connect_args={"timeout": 30})

    @event.listens_for(engine, "connect")
    def read_while_writing(connection: Any, _: Any) -> None:
        connection.execute("PRAGMA journal_mode=WAL")

    return engine


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        raise CuewatchError(f"cannot open the database: {str(error.orig).splitlines()[0]}") from None
    except CommandError as error:
        raise CuewatchError(f"the database was written by a newer Cuewatch: {error}") from None


class Database:
    def __init__(self, address: str | Path) -> None:
        """`address` is a URL, or an SQLite file."""
        self.engine = _open_engine(address)
        self._is_sqlite = self.engine.dialect.name == "sqlite"
        self._sessions = sessionmaker(self.engine, expire_on_commit=False)
        # SQLite's own waiting is by sleeps, which would delay an incident.
        self._turn = threading.Lock() if self._is_sqlite else nullcontext()
        self.after_write: list[Callable[[], None]] = []
        """Called after each of this process's commits, so that a poller need not wait for its next round."""

    def read(self) -> Session:
        return self._sessions()

    @contextmanager
    def write(self, *, in_turn: bool = True) -> Iterator[Session]:
        """A transaction. Writers take turns, across replicas too, so check-then-write is safe. Never nest two.

        `in_turn=False` is for bulk work that adds no event: on Postgres it runs beside the others.
        """
        with self._turn, self._sessions.begin() as session:
            if self._is_sqlite:
                session.execute(text("BEGIN IMMEDIATE"))
            elif in_turn:
                session.execute(select(func.pg_advisory_xact_lock(_WRITE_LOCK_ID)))
            yield session
        for callback in self.after_write:
            callback()

    def insert(self, table: type[Base]) -> postgresql.Insert | sqlite.Insert:
        """An insert that has `on_conflict_do_update` and `on_conflict_do_nothing`."""
        return (sqlite if self._is_sqlite else postgresql).insert(table)

    def migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
        with _explained(), self.write() as session:
            config.attributes["connection"] = session.connection()
            command.upgrade(config, "head")

    def is_migrated(self) -> bool:
        with _explained(), self.engine.connect() as connection:
            revision = MigrationContext.configure(connection).get_current_revision()
            return revision is not None and ScriptDirectory(_MIGRATIONS).get_revision(revision).is_head

    def close(self) -> None:
        self.engine.dispose()
