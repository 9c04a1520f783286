"""Named file locks and PostgreSQL advisory locks, both released when the process exits."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import Connection, Engine, text
from sqlalchemy.exc import DBAPIError

# With the default TCP keepalives, a host that loses power keeps its locks for two hours.
_SET_TCP_KEEPALIVES = (
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"
)


@contextmanager
def try_file_lock(path: Path) -> Iterator[bool]:
    """Try to lock `path` without blocking. Yield True if the lock was acquired."""
    lock = FileLock(path, blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        yield False
        return
    try:
        yield True
    finally:
        lock.release()


class AdvisoryLocks:
    """PostgreSQL advisory locks on one shared connection, instead of a connection per turn.

    Advisory locks are reentrant within a connection, so they exclude only other processes.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._connection: Connection | None = None
        self._connection_lock = threading.Lock()

    def acquire(self, name: str) -> bool:
        try:
            return self._call_lock_function("pg_try_advisory_lock", name)
        except DBAPIError:
            # The connection may be stale after a server restart, so retry on a new one.
            return self._call_lock_function("pg_try_advisory_lock", name)

    def release(self, name: str) -> None:
        # The server has already released the locks of a lost connection.
        with suppress(DBAPIError):
            self._call_lock_function("pg_advisory_unlock", name)

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.invalidate()
            connection.close()

    def _call_lock_function(self, sql_function: str, name: str) -> bool:
        with self._connection_lock:
            try:
                if self._connection is None:
                    self._connection = self._engine.connect()
                    self._connection.execution_options(isolation_level="AUTOCOMMIT")
                    self._connection.exec_driver_sql(_SET_TCP_KEEPALIVES)
                query = text(f"SELECT {sql_function}(hashtextextended(:name, 0))")
                return bool(self._connection.scalar(query, {"name": name}))
            except DBAPIError:
                self.close()
                raise
