"""SQLite connections whose wait for a lock can be interrupted."""

import sqlite3
import time
from typing import Any, Self

LOCK_TIMEOUT_SECONDS = 60
# SQLite's busy handler sleeps in C, where Python handles no signal, so it runs only this long.
_BUSY_HANDLER_SECONDS = 0.1


class _RetryingCursor(sqlite3.Cursor):
    def execute(self, sql: str, parameters: Any = (), /) -> Self:
        deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
        while True:
            try:
                return super().execute(sql, parameters)
            except sqlite3.OperationalError as error:
                # A transaction with a stale snapshot cannot succeed, however long it waits.
                is_retryable = (
                    get_primary_error_code(error) == sqlite3.SQLITE_BUSY
                    and error.sqlite_errorcode != sqlite3.SQLITE_BUSY_SNAPSHOT
                )
                if not is_retryable or time.monotonic() >= deadline:
                    raise
            # SQLite skips the busy handler where waiting could deadlock.
            time.sleep(0.001)


class _Connection(sqlite3.Connection):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        try:
            self._configure_pragmas()
        except BaseException:
            self.close()
            raise

    def cursor(self, factory: Any = _RetryingCursor) -> Any:
        return super().cursor(factory)

    def _configure_pragmas(self) -> None:
        cursor = self.cursor()
        cursor.execute("PRAGMA foreign_keys=ON")
        # Deleted rows must not remain readable in the file's free pages.
        cursor.execute("PRAGMA secure_delete=ON")
        try:
            # The mode is stored in the file, but `VACUUM INTO` and `.dump` do not preserve it.
            cursor.execute("PRAGMA journal_mode=WAL").fetchall()
        except sqlite3.OperationalError as error:
            # A read-only copy can still be queried.
            if get_primary_error_code(error) != sqlite3.SQLITE_READONLY:
                raise


CONNECT_ARGS = {"factory": _Connection, "timeout": _BUSY_HANDLER_SECONDS, "isolation_level": None}


def get_primary_error_code(error: BaseException | None) -> int:
    """Return the SQLite result code of `error` without its extension, or 0 if it has none."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF
