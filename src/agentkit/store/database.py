"""Connections, transactions and locks with the same semantics on SQLite and PostgreSQL."""

import os
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection, Engine, create_engine, inspect, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from sqlalchemy.schema import sort_tables

from agentkit.errors import AgentkitError, TransientError, require_extra
from agentkit.plugins import merge_plugin_field, resolve_reference
from agentkit.settings import Settings
from agentkit.store.diagnostics import CORRUPTION_REMEDY, get_remedy
from agentkit.store.locks import AdvisoryLocks, try_file_lock
from agentkit.store.sqlite import CONNECT_ARGS, LOCK_TIMEOUT_SECONDS

# Listed here, because importing every table definition would slow each start. A test checks it.
CORE_TABLE_NAMES = {
    "conversations",
    "episodes",
    "events",
    "memories",
    "retained_usage",
    "tasks",
    "tokens",
    "workers",
}
MIGRATIONS_DIRECTORY = Path(__file__).parent / "migrations"


class DatabaseDisconnectedError(TransientError):
    """Lost database connection. Only the journal shows whether the last commit succeeded."""


class Database:
    """Connection pool for the configured database. Construction applies pending migrations."""

    def __init__(self, settings: Settings) -> None:
        self.lock_directory = settings.home.data / "locks"
        self.lock_directory.mkdir(exist_ok=True)
        self._thread_state = threading.local()
        try:
            url = make_url(settings.database_url or "sqlite://")
        except ArgumentError, ValueError:
            url = make_url("unreadable://")
        self.is_sqlite = url.get_backend_name() == "sqlite"
        if self.is_sqlite:
            url = (
                url
                if settings.database_url
                else url.set(database=str(settings.home.data / "agentkit.db"))
            )
            if url.database in (None, "", ":memory:"):
                raise AgentkitError(
                    "Fix AGENTKIT_DATABASE_URL: a SQLite URL needs a file path, as in "
                    "sqlite:///a.db."
                )
            self.engine = create_engine(url, connect_args=CONNECT_ARGS, max_overflow=-1)
        elif url.get_backend_name() in ("postgresql", "postgres"):
            settings.require_approved_host("PGPASSWORD", url_setting="database_url")
            with require_extra("server"):
                self.engine = create_engine(
                    url.set(drivername="postgresql+psycopg"),
                    connect_args={"connect_timeout": 10},
                    pool_pre_ping=True,
                    pool_size=10,
                )
        else:
            raise AgentkitError(
                "Fix AGENTKIT_DATABASE_URL: it must start with postgresql:// or sqlite:///."
            )
        self.name = url.database if self.is_sqlite else url.set(query={}).render_as_string()
        self._advisory_locks = AdvisoryLocks(self.engine)
        # An engine is a reference cycle, so only a full collection would close its connections.
        finalizer = weakref.finalize(
            self, _close_connections, self._advisory_locks, self.engine, os.getpid()
        )
        # At exit, a daemon thread may still be recording a change.
        finalizer.atexit = False
        with self.open_connection() as connection:
            table_names = set(inspect(connection).get_table_names())
        self._apply_migrations(is_new="alembic_version" not in table_names)
        self._create_plugin_tables(table_names)

    @contextmanager
    def open_connection(self) -> Iterator[Connection]:
        """Yield a connection for queries, reusing this thread's transaction if one is open."""
        if active_connection := getattr(self._thread_state, "connection", None):
            yield active_connection
            return
        with self._translate_errors(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def begin_transaction(self, *, durable: bool = True) -> Iterator[Connection]:
        """Yield a connection in a transaction, or in a savepoint if this thread already has one.

        Nesting lets a change and its journal entry commit atomically. SQLite serializes writers.

        Args:
            durable: Sync the SQLite commit to disk. If False, the commit survives a process
                crash but may be lost on power failure.
        """
        if active_connection := getattr(self._thread_state, "connection", None):
            with active_connection.begin_nested():
                yield active_connection
            return
        with self._translate_errors(), self.engine.begin() as connection:
            if self.is_sqlite:
                if connection.info.get("durable") is not durable:
                    synchronous_level = "FULL" if durable else "NORMAL"
                    connection.exec_driver_sql(f"PRAGMA synchronous={synchronous_level}")
                    connection.info["durable"] = durable
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            self._thread_state.connection = connection
            try:
                yield connection
            finally:
                self._thread_state.connection = None

    @contextmanager
    def try_lock(self, name: str) -> Iterator[bool]:
        """Try to take the database-wide lock `name` without blocking. Yield True if acquired."""
        with try_file_lock(self.lock_directory / name) as is_acquired:
            if self.is_sqlite or not is_acquired:
                yield is_acquired
                return
            with self._translate_errors():
                is_acquired = self._advisory_locks.acquire(name)
            try:
                yield is_acquired
            finally:
                if is_acquired:
                    self._advisory_locks.release(name)

    def verify_integrity(self) -> None:
        """Raise `AgentkitError` if the database is not writable, or is a corrupt SQLite file."""
        if self.is_sqlite:
            with self.open_connection() as connection:
                verdict = str(connection.exec_driver_sql("PRAGMA quick_check(1)").scalar())
            if verdict != "ok":
                raise AgentkitError(self._format_error(verdict.splitlines()[-1], CORRUPTION_REMEDY))
        with self.begin_transaction() as connection:
            connection.exec_driver_sql("UPDATE alembic_version SET version_num = version_num")

    def truncate_write_ahead_log(self) -> None:
        """Empty SQLite's write-ahead log, which contains deleted rows, once its readers finish."""
        if not self.is_sqlite:
            return
        deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
        with self.open_connection() as connection:
            # The first column is 1 if another connection blocked the checkpoint.
            while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                if time.monotonic() >= deadline:
                    return
                time.sleep(0.01)

    def close(self) -> None:
        _close_connections(self._advisory_locks, self.engine, os.getpid())

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError:
            raise
        except DBAPIError as error:
            cause = str(error.orig).strip().splitlines()[0]
            is_disconnected = error.connection_invalidated or (
                isinstance(error, OperationalError) and not self.is_sqlite
            )
            error_type = DatabaseDisconnectedError if is_disconnected else TransientError
            raise error_type(self._format_error(cause, get_remedy(error.orig))) from error
        except PoolTimeoutError as error:
            raise TransientError(
                self._format_error(
                    "every connection of this process is in use",
                    "Retry, or lower tasks.concurrency. If it persists, look for a blocked query.",
                )
            ) from error

    def _format_error(self, cause: str, remedy: str) -> str:
        return f"Cannot use the database {self.name}: {cause}. {remedy}"

    def _apply_migrations(self, *, is_new: bool) -> None:
        # The file names give the revisions, which avoids importing Alembic at every startup.
        revisions = sorted(
            path.name[:4] for path in (MIGRATIONS_DIRECTORY / "versions").glob("0*.py")
        )
        current_revision = None
        if not is_new:
            with self.open_connection() as connection:
                version_rows = connection.exec_driver_sql("SELECT * FROM alembic_version")
                current_revision = version_rows.scalar()
        if current_revision == revisions[-1]:
            return
        if current_revision and current_revision not in revisions:
            raise AgentkitError(f"{self.name} was written by a newer agentkit. Upgrade agentkit.")
        from alembic import command, config

        with self._lock_schema() as connection:
            alembic_config = config.Config(attributes={"connection": connection})
            alembic_config.set_main_option(
                "script_location", str(MIGRATIONS_DIRECTORY).replace("%", "%%")
            )
            command.upgrade(alembic_config, "head")

    def _create_plugin_tables(self, existing_names: set[str]) -> None:
        """Create the plugins' missing tables. Import no plugin whose tables all exist."""
        references = merge_plugin_field("tables")
        if reserved_names := references.keys() & CORE_TABLE_NAMES:
            name = min(reserved_names)
            raise AgentkitError(
                f"The plugin table {name!r} ({references[name]}) has the name of a core table. "
                "Prefix it with the plugin's name."
            )
        if references.keys() <= existing_names:
            return
        with self._lock_schema() as connection:
            # A migration or another process may have created some since `existing_names` was read.
            missing_names = references.keys() - set(inspect(connection).get_table_names())
            missing_tables = {name: resolve_reference(references[name]) for name in missing_names}
            for name, table in missing_tables.items():
                if name != getattr(table, "name", None):
                    raise AgentkitError(
                        f"Plugin.tables[{name!r}] must refer to a Table named {name!r}, but "
                        f"{references[name]} is {table}."
                    )
            for table in sort_tables(missing_tables.values()):
                table.create(connection)

    @contextmanager
    def _lock_schema(self) -> Iterator[Connection]:
        """Yield a transaction in which no other process changes the schema."""
        with FileLock(self.lock_directory / "migration"), self.begin_transaction() as connection:
            if not self.is_sqlite:
                connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('migrate'))")
            yield connection


def _close_connections(advisory_locks: AdvisoryLocks, engine: Engine, owner_pid: int) -> None:
    # A forked child shares its parent's sockets, and must not end their sessions.
    if os.getpid() == owner_pid:
        advisory_locks.close()
        engine.dispose()
