"""Tests of corrupt, full, read-only, locked and restored databases."""

import os
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import create_engine

from agentkit import AgentkitError, Context

from support.cli import run_cli


@pytest.fixture
def database_path():
    db = Context.open().db
    db.close()
    return Path(db.name)


def test_file_that_is_not_a_database_is_reported_as_corrupt(database_path):
    database_path.write_bytes(b"not a database" * 100)
    result = run_cli("history")
    assert (result.exit_code, "corrupt. Restore a backup" in result.stderr) == (1, True)
    assert "AGENTKIT_DATABASE_URL" not in result.stderr


def test_doctor_finds_a_corrupt_page(database_path, endpoint):
    with closing(sqlite3.connect(database_path)) as connection:
        query = "SELECT rootpage FROM sqlite_schema WHERE name = 'memories'"
        (page_number,) = connection.execute(query).fetchone()
    with database_path.open("r+b") as stream:
        stream.seek((page_number - 1) * 4096)
        stream.write(b"\xff" * 4096)
    endpoint.default_response = "Hello."
    checks = {check["check"]: check for check in run_cli("doctor", "--json").json["checks"]}
    assert "Restore a backup" in checks["database"]["detail"]


def test_full_database_error_says_to_free_space():
    db = Context.open().db
    with (
        pytest.raises(AgentkitError, match=r"is full\. Free some space"),
        db.begin_transaction() as connection,
    ):
        connection.exec_driver_sql("PRAGMA max_page_count=1")
        connection.exec_driver_sql("CREATE TABLE padding AS SELECT zeroblob(1000000)")
    db.close()


def test_read_only_database_is_readable_and_its_error_says_to_make_it_writable(
    database_path, tmp_path, monkeypatch
):
    with closing(sqlite3.connect(database_path)) as connection:
        connection.execute("VACUUM INTO ?", [str(tmp_path / "copy.db")])
    monkeypatch.setenv("AGENTKIT_DATABASE_URL", f"sqlite:///file:{tmp_path}/copy.db?mode=ro&uri=1")
    assert run_cli("history").exit_code == 0
    assert "readonly database. Make the file" in run_cli("call", "get_time_info").stderr


def test_pool_timeout_is_a_database_error(database_path):
    db = Context.open().db
    db.close()
    db.engine = create_engine(db.engine.url, pool_size=1, max_overflow=0, pool_timeout=0.01)
    with (
        db.engine.connect(),
        pytest.raises(AgentkitError, match="every connection of this process is in use"),
        db.open_connection(),
    ):
        pass
    db.close()


def test_database_restored_from_vacuum_into_uses_wal(database_path, tmp_path):
    with closing(sqlite3.connect(database_path)) as connection:
        connection.execute("VACUUM INTO ?", [str(tmp_path / "backup.db")])
    (tmp_path / "backup.db").replace(database_path)
    assert run_cli("history").exit_code == 0
    with closing(sqlite3.connect(database_path)) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_writer_waits_for_the_lock_until_the_timeout(database_path, monkeypatch):
    with closing(sqlite3.connect(database_path, check_same_thread=False)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        with monkeypatch.context() as patch:
            patch.setattr("agentkit.store.sqlite.LOCK_TIMEOUT_SECONDS", 0)
            assert "holds its write lock" in run_cli("call", "get_time_info").stderr
        threading.Timer(0.4, connection.rollback).start()
        assert run_cli("call", "get_time_info").exit_code == 0


INTERRUPTED_WRITER = """
from agentkit import Context
db = Context.open().db
print(flush=True)
with db.begin_transaction():
    pass
"""


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_interrupts_the_wait_for_a_lock(database_path):
    with closing(sqlite3.connect(database_path)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        with subprocess.Popen(
            [sys.executable, "-c", INTERRUPTED_WRITER],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # A background job inherits an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            process.stdout.readline()
            threading.Timer(0.3, process.send_signal, [signal.SIGINT]).start()
            assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]
