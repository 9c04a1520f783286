"""The current CLI on a home that the released version wrote."""

import json
import re
from pathlib import Path

import pytest
from released.harness import SUMMARY_TEXT, find_differences, load_fixture, read_released_events

from support.cli import run_cli

pytestmark = pytest.mark.usefixtures("released_root")


def run_successfully(command):
    """Run `command`, assert that it exits with 0, and return its stdout."""
    result = run_cli(*command.split())
    assert result.exit_code == 0, result.stdout + result.stderr
    return result.stdout


def run_json_command(command):
    return json.loads(run_successfully(f"{command} --json"))


def list_booking_titles():
    return [
        booking["title"] for booking in run_json_command("call list_bookings")["result"]["bookings"]
    ]


def read_workspace_files():
    return {
        path.as_posix(): path.read_text("utf-8") for path in Path().rglob("*") if path.is_file()
    }


@pytest.mark.parametrize("command", load_fixture("cli_outputs.json"))
def test_read_command_matches_released_output(command, released_root):
    expected = load_fixture("cli_outputs.json", released_root)[command]
    if command.startswith("call "):
        # Each `call` creates a conversation with a random name.
        del expected["conversation"]
    assert find_differences(expected, run_json_command(command)) == []


def test_history_returns_every_stored_event(released_root):
    events_by_conversation = read_released_events("alice", released_root)
    assert len(events_by_conversation) > 10
    for name, events in events_by_conversation.items():
        expected = [event["event"] | {"kind": event["kind"].lower()} for event in events]
        assert find_differences(expected, run_json_command(f"history {name}")) == []


@pytest.mark.parametrize(
    ("command", "expected_text"),
    [
        ("history chat", "The launch is on Monday."),
        ("history chat --export -", "Who is my manager?"),
        ("history error", "scripted failure"),
        ("trace delegation", "get_metrics"),
        ("trace limit", "checklist"),
        ("trace undone", "write_file"),
        ("trace crash", "send_invoice"),
    ],
)
def test_stored_conversation_renders_as_text(command, expected_text):
    assert expected_text in run_successfully(command)


@pytest.mark.parametrize(
    ("conversation", "expected_text"),
    [("chat", SUMMARY_TEXT), ("delegation", "web has been checked.")],
)
def test_continued_conversation_sends_stored_history(conversation, expected_text, model_server):
    assert run_json_command(f"ask Thanks --conversation {conversation}")["output"] == "OK."
    assert expected_text in json.dumps(model_server.received_requests[-1]["messages"])


def test_new_conversation_retrieves_stored_memories(model_server):
    run_successfully("ask Who is my manager?")
    assert "My manager is Helen" in json.dumps(model_server.received_requests[-1]["messages"])


def test_pending_edit_is_applied_on_resume():
    assert run_json_command("resume waiting-edit --yes")["output"] == "The port is 9090."
    assert Path("app.ini").read_text() == "port = 9090\n"


def test_pending_booking_is_applied_on_resume():
    assert "Interview" not in list_booking_titles()
    assert run_json_command("resume waiting-booking --yes")["output"] == "Booked."
    assert list_booking_titles().count("Interview") == 1


def test_change_interrupted_by_crash_is_not_repeated(monkeypatch):
    # The stored tool calls os._exit, which would end pytest if the change were repeated.
    monkeypatch.setattr("os._exit", lambda _: None)
    result = json.loads(run_cli("resume", "crash", "--yes", "--json").stdout)
    assert [(call["tool"], call["status"]) for call in result["calls"]] == [
        ("send_invoice", "unknown")
    ]
    assert Path("outbox.txt").read_text() == "Acme\n"


@pytest.mark.parametrize(
    ("conversation", "restored_files", "removed_paths"),
    [
        ("edit", {"plan.md": "The launch is on Monday.\n"}, []),
        ("delete", {"draft.md": "First draft: 草稿\n"}, []),
        ("move", {"report.md": "Quarterly report\n"}, ["archive/2027/report.md"]),
    ],
)
def test_undo_restores_files(conversation, restored_files, removed_paths):
    initial_files = read_workspace_files()
    expected_files = initial_files | restored_files
    for path in removed_paths:
        del expected_files[path]
    run_successfully(f"undo --conversation {conversation} --yes")
    assert read_workspace_files() == expected_files != initial_files
    assert Path("archive").exists() == (conversation != "move")


def test_undo_cancels_recurring_booking():
    run_successfully("undo --conversation booking --yes")
    assert list_booking_titles() == ["Review"]


def test_undo_deletes_memory():
    run_successfully("undo --conversation memory --yes")
    memories = run_json_command("call recall")["result"]["memories"]
    assert [memory["text"] for memory in memories] == ["My manager is Helen"]


def test_undo_restores_replica_count():
    run_successfully("undo --conversation scale --yes")
    (service,) = run_json_command("call get_metrics service=worker")["result"]["services"]
    assert service["replicas"] == 2


def test_stored_conversation_records_as_passing_script():
    run_successfully("record booking booking.chat.yaml")
    assert re.search(r"(?m)^1 passed", run_successfully("replay booking.chat.yaml"))
