"""Tests that undo reverts all of a turn or none, and never skips a change implicitly."""

import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from sqlalchemy import update

from agentkit.store.tables.journal import events

from support.cli import run_cli
from support.model_server import make_tool_call


def read_files():
    return {path.as_posix(): path.read_text() for path in Path().rglob("*") if path.is_file()}


def run_turn(endpoint, *calls):
    endpoint.queue_responses(list(calls), "Done.")
    assert run_cli("ask", "Do it", "--yes", "--conversation", "chat").exit_code == 0


def age_changes(harness, day_count):
    """Move all journal entries and backups `day_count` days into the past."""
    with harness.ctx.db.begin_transaction() as connection:
        connection.execute(update(events).values(at=datetime.now(UTC) - timedelta(day_count)))
    for directory in (harness.ctx.settings.home.data / "undo").iterdir():
        os.utime(directory, (0, time.time() - day_count * 86_400))


@pytest.mark.parametrize("step", [1, -1])
def test_conflict_prevents_every_reversal_until_the_user_selects(endpoint, create_file, step):
    create_file("old.md", "notes")
    calls = [
        make_tool_call("delete_file", path="old.md"),
        make_tool_call("book_room", when="tomorrow 2pm"),
        make_tool_call("write_file", path="new.md", text="notes"),
    ]
    run_turn(endpoint, *calls[::step])
    create_file("old.md", "other")
    result = run_cli("undo", "--yes")
    assert (result.exit_code, read_files()) == (1, {"old.md": "other", "new.md": "notes"})
    assert "old.md was created again" in result.stdout and "--only N" in result.stdout
    assert "2. Book" in result.stderr
    assert "exceeds" in run_cli("undo", "--yes", "--only", "4").stderr
    assert run_cli("undo", "--yes", "--only", "2").exit_code == 0
    assert run_cli("call", "list_bookings", "--json").json["result"]["bookings"] == []
    Path("old.md").rename("other.md")
    assert run_cli("undo", "--yes").exit_code == 0
    assert read_files() == {"old.md": "notes", "other.md": "other"}


@pytest.mark.parametrize(
    ("tool_name", "args", "conflicting_args"),
    [
        ("book_room", {"when": "tomorrow 2pm"}, ["move_booking", "id=BK-1001", "room=B202"]),
        (
            "scale_service",
            {"service": "web", "replicas": 6},
            ["scale_service", "service=web", "replicas=8"],
        ),
    ],
)
def test_conflict_outside_the_files_prevents_file_reversals(
    endpoint, tool_name, args, conflicting_args
):
    write_call = make_tool_call("write_file", path="a.txt", text="a")
    run_turn(endpoint, make_tool_call(tool_name, **args), write_call)
    assert run_cli("call", *conflicting_args, "--yes").exit_code == 0
    assert run_cli("undo", "--yes", "--skip", "1").exit_code == 1
    assert read_files() == {"a.txt": "a"}


def test_dependent_file_changes_of_one_turn_are_reverted(endpoint, create_file):
    create_file("a", "one")
    run_turn(
        endpoint,
        make_tool_call("edit_file", path="a", old="one", new="two"),
        make_tool_call("move_file", path="a", to="b"),
        make_tool_call("write_file", path="a/c/d", text="three"),
        make_tool_call("delete_file", path="b"),
        make_tool_call("move_file", path="a/c/d", to="b"),
    )
    assert read_files() == {"b": "three"}
    assert (run_cli("undo", "--yes").exit_code, read_files()) == (0, {"a": "one"})


def test_refused_change_stays_restorable_and_is_skipped_only_on_request(harness, create_file):
    create_file("d.txt", "original")
    harness.expect_result("write_file", path="earlier.txt", text="earlier")
    harness.expect_result("delete_file", path="d.txt")
    create_file("d.txt", "recreated")
    for _ in range(3):
        result = run_cli("undo", "--yes")
        assert result.exit_code == 1 and "--skip 1" in result.stdout
    assert read_files() == {"earlier.txt": "earlier", "d.txt": "recreated"}
    assert "Removed earlier.txt" in run_cli("--yes", stdin="/undo --skip 1").stdout
    Path("d.txt").rename("moved.txt")
    assert run_cli("undo", "--yes").exit_code == 0
    assert read_files() == {"d.txt": "original", "moved.txt": "recreated"}


def test_repl_undo_rejects_an_unknown_option():
    assert "/undo takes" in run_cli(stdin="/undo --all").stderr


def test_expiry_is_fixed_when_the_change_is_made(harness, create_file, workspace, monkeypatch):
    create_file("a.txt", "a")
    harness.expect_result("delete_file", path="a.txt")
    monkeypatch.setenv("AGENTKIT_UNDO_DAYS", "1")
    (other_workspace := workspace.with_name("other")).mkdir()
    monkeypatch.chdir(other_workspace)
    harness.expect_result("write_file", path="b.txt", text="b")
    age_changes(harness, 3)
    assert "Nothing to undo" in run_cli("undo", "--yes").stdout
    assert len(list((harness.ctx.settings.home.data / "undo").iterdir())) == 1
    monkeypatch.chdir(workspace)
    assert (run_cli("undo", "--yes").exit_code, read_files()) == (0, {"a.txt": "a"})


@pytest.mark.parametrize("is_recreated", [False, True])
def test_renamed_workspace_is_named_and_restorable(
    harness, create_file, workspace, monkeypatch, is_recreated
):
    create_file("a.txt", "a")
    harness.expect_result("delete_file", path="a.txt")
    monkeypatch.chdir(workspace.rename(workspace.with_name("renamed")))
    if is_recreated:
        workspace.mkdir()
    assert f"agentkit undo --from {workspace}" in run_cli("undo", "--yes").stdout
    assert run_cli("undo", "--yes", "--from", str(workspace)).exit_code == 0
    assert read_files() == {"a.txt": "a"}


def test_partial_undo_names_the_copy_of_the_reverted_version(endpoint):
    write_call = make_tool_call("write_file", path="a.txt", text="only copy")
    run_turn(endpoint, write_call, make_tool_call("restart_service", service="web"))
    restart_change, write_change = run_cli("undo", "--yes", "--json").json["changes"]
    assert not restart_change["undone"] and "cannot be undone" in restart_change["message"]
    copy_path = Path(write_change["message"].partition(" is in ")[2].removesuffix("."))
    assert (read_files(), copy_path.read_text()) == ({}, "only copy")
