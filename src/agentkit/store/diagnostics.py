"""Remedies for database errors, by SQLite result code and PostgreSQL SQLSTATE."""

import sqlite3

from agentkit.store.sqlite import get_primary_error_code

CORRUPTION_REMEDY = (
    "The file is corrupt. Restore a backup, or move it and its -wal and -shm files away to start "
    "with an empty database. The .recover command of sqlite3 can salvage its rows."
)
_DISK_FULL_REMEDY = "Free some space on its disk, then retry."
_SQLITE_REMEDIES = {
    sqlite3.SQLITE_CORRUPT: CORRUPTION_REMEDY,
    sqlite3.SQLITE_NOTADB: CORRUPTION_REMEDY,
    sqlite3.SQLITE_FULL: _DISK_FULL_REMEDY,
    sqlite3.SQLITE_IOERR: "Check its disk for free space, quotas and faults.",
    sqlite3.SQLITE_READONLY: "Make the file, its -wal and -shm files and its directory writable.",
    sqlite3.SQLITE_CANTOPEN: "Check that its directory exists and that you can read and write "
    "there, or change AGENTKIT_DATABASE_URL.",
    sqlite3.SQLITE_BUSY: "Another process holds its write lock. Resume or end that process.",
}
_POSTGRESQL_CORRUPTION_REMEDY = "The database is corrupt. Restore a backup."
_POSTGRESQL_REMEDIES = {
    "25006": "It is read-only. Point AGENTKIT_DATABASE_URL at the primary server.",
    "42501": "Grant the privilege to the role in AGENTKIT_DATABASE_URL.",
    "53100": _DISK_FULL_REMEDY,
    "XX001": _POSTGRESQL_CORRUPTION_REMEDY,
    "XX002": _POSTGRESQL_CORRUPTION_REMEDY,
}


def get_remedy(driver_error: BaseException | None) -> str:
    """Return the sentence that tells the user how to fix `driver_error`."""
    if isinstance(driver_error, sqlite3.Error):
        return _SQLITE_REMEDIES.get(get_primary_error_code(driver_error), "Run `agentkit doctor`.")
    return _POSTGRESQL_REMEDIES.get(
        getattr(driver_error, "sqlstate", ""),
        "Check that the server is running and accepts AGENTKIT_DATABASE_URL.",
    )
