"""Tests of the `ask`, `call`, `resume` and `undo` commands without a terminal."""

import json

import pytest

from support import find_free_port
from support.cli import run_cli, run_cli_subprocess
from support.model_server import ErrorResponse, make_tool_call


def get_replica_count():
    metrics = run_cli("call", "get_metrics", "service=web", "--json").json["result"]
    return metrics["services"][0]["replicas"]


def test_answer_goes_to_stdout_and_tool_log_to_stderr(endpoint):
    endpoint.queue_responses(make_tool_call("get_metrics"), "All **fine**.")
    result = run_cli_subprocess("ask", "How are things?")
    assert (result.exit_code, result.stdout) == (0, "All **fine**.\n")
    assert "✓ get_metrics" in result.stderr


def test_json_output_is_one_value_with_calls_and_usage(endpoint):
    endpoint.queue_responses(
        make_tool_call("book_room", when="tomorrow 2-3pm", people=12), "Booked."
    )
    result = run_cli("ask", "Book a room", "--yes", "--json", "-v")
    assert (result.exit_code, result.json["status"], result.json["output"]) == (
        0,
        "done",
        "Booked.",
    )
    assert result.json["calls"][0]["result"]["start"] == "2027-03-11T14:00:00+00:00"
    assert result.json["usage"] == {"model_calls": 2, "input_tokens": 200, "output_tokens": 20}
    assert "calls book_room" in result.stderr


def test_resume_applies_previewed_change_once(endpoint, monkeypatch):
    endpoint.queue_responses(make_tool_call("book_room", when="tomorrow 2-3pm", people=12))
    pending_result = run_cli("ask", "Book a room", "--conversation", "plans")
    assert pending_result.exit_code == 3
    assert "B202, Thu 11 Mar 14:00-15:00" in pending_result.stdout
    assert "agentkit resume plans --yes" in pending_result.stderr
    assert run_cli("resume", "plans").exit_code == 3
    monkeypatch.setenv("AGENTKIT_NOW", "2027-03-11T08:00")
    endpoint.queue_responses("Booked.")
    for _ in range(2):
        resumed_result = run_cli("resume", "plans", "--yes", "--json").json
        assert resumed_result["calls"][0]["result"]["start"] == "2027-03-11T14:00:00+00:00"
    assert len(endpoint.requests) == 2
    assert len(run_cli("call", "list_bookings", "--json").json["result"]["bookings"]) == 1


def test_new_message_denies_pending_changes(endpoint):
    endpoint.queue_responses(
        [
            make_tool_call("scale_service", service="web", by=2),
            make_tool_call("restart_service", service="api"),
        ]
    )
    pending_result = run_cli("ask", "Scale web", "--json").json
    assert [tool_call["status"] for tool_call in pending_result["calls"]] == ["needs_approval"] * 2
    endpoint.queue_responses("Hello.")
    assert run_cli("ask", "-c", "--yes", "Never mind").exit_code == 0
    assert json.loads(endpoint.requests[-1]["messages"][3]["content"])["status"] == "denied"
    assert (run_cli("resume", "--yes").exit_code, get_replica_count()) == (0, 3)


def test_resume_requires_original_workspace(workspace, monkeypatch):
    run_cli("call", "scale_service", "service=web", "by=1", "--conversation", "x")
    monkeypatch.chdir(workspace.parent)
    result = run_cli("resume", "x", "--yes")
    assert (result.exit_code, str(workspace) in result.stderr) == (1, True)


def test_pending_direct_call_resumes_without_model():
    pending_result = run_cli("call", "scale_service", "service=web", "by=2", "--json")
    assert (pending_result.exit_code, pending_result.json["status"], get_replica_count()) == (
        3,
        "needs_approval",
        3,
    )
    assert run_cli("resume", pending_result.json["conversation"], "--yes").exit_code == 0
    assert get_replica_count() == 5


def test_resume_defaults_to_latest_pending_turn(endpoint, workspace):
    (workspace / "keep.txt").touch()
    endpoint.queue_responses(make_tool_call("delete_file", path="keep.txt"))
    assert "--yes --model other" in run_cli("ask", "Delete it", "--model", "other").stderr
    run_cli("call", "get_time_info")
    run_cli("call", "scale_service", "service=web", "by=1")
    assert run_cli("resume", "--yes").exit_code == 0
    assert ((workspace / "keep.txt").exists(), get_replica_count()) == (True, 4)


def test_call_failure_on_resume_exits_1(workspace):
    run_cli("call", "write_file", "path=a.txt", "text=new")
    (workspace / "a.txt").write_text("mine")
    assert (run_cli("resume", "--yes").exit_code, (workspace / "a.txt").read_text()) == (1, "mine")


def test_resume_after_crash_requires_tool_and_reports_unknown_status(endpoint, workspace):
    (workspace / "pay.py").write_text(
        'import os\nfrom agentkit import tool\n@tool\ndef pay():\n  "Pay."\n  os._exit(9)\n'
    )
    assert run_cli_subprocess("call", "pay", "--yes", "--tools", ".").exit_code == 9
    assert "--tools" in run_cli("resume").stderr
    assert run_cli("resume", "--tools", ".", "--json").json["calls"][0]["status"] == "unknown"


def test_fork_does_not_resume_unfinished_turn(endpoint):
    endpoint.queue_responses(
        make_tool_call("scale_service", service="web", by=1), ErrorResponse(400)
    )
    run_cli("ask", "Scale", "--yes", "--conversation", "a")
    run_cli("history", "a", "--fork", "b")
    assert "unfinished in a" in run_cli("resume", "b", "--yes").stdout


def test_failed_undo_can_be_retried(workspace):
    for name in ("a", "b"):
        run_cli("call", "write_file", f"path={name}", "text=x", "--yes")
    original_bytes = (workspace / "b").read_bytes()
    (workspace / "b").write_text("edited")
    assert run_cli("undo", "--yes").exit_code == 1
    (workspace / "b").write_bytes(original_bytes)
    assert run_cli("undo", "--yes").exit_code == 0
    assert [path.name for path in workspace.iterdir()] == ["a"]


def test_undo_requires_original_consent_level(workspace):
    run_cli("call", "write_file", "path=tools/x.py", "text=x")
    run_cli("resume", "--yes")
    assert (run_cli("undo", "--yes").exit_code, (workspace / "tools/x.py").exists()) == (3, True)


def test_undo_in_piped_repl_requires_original_consent_level(endpoint, workspace):
    run_cli("call", "write_file", "path=tools/x.py", "text=x", "--conversation", "c")
    run_cli("resume", "--yes")
    run_cli("call", "write_file", "path=a.txt", "text=x", "--yes", "--conversation", "c")
    run_cli("--allow", "write_file", "--conversation", "c", stdin="/undo")
    assert not (workspace / "a.txt").exists()
    assert "Nothing was undone" in run_cli("--yes", "--conversation", "c", stdin="/undo").stdout
    assert (workspace / "tools/x.py").exists()


def test_iteration_limit_exits_4(endpoint):
    endpoint.queue_responses(make_tool_call("get_metrics"))
    assert run_cli("ask", "Look", "--max-iterations", "1").exit_code == 4


def test_piped_input_and_mentioned_files_are_attached(endpoint, workspace):
    (workspace / "plan.md").write_text("Launch in May")
    endpoint.default_response = "Read."
    run_cli("ask", "Compare with @plan.md, for @ada", stdin="piped 世界")
    message_content = endpoint.requests[0]["messages"][-1]["content"]
    assert ("piped 世界" in message_content, "Launch in May" in message_content) == (True, True)
    run_cli("ask", stdin="the whole question")
    assert endpoint.requests[1]["messages"][-1]["content"].startswith("the whole question")


def test_long_attachment_is_paginated(endpoint):
    endpoint.queue_responses(make_tool_call("read_result", id="stdin", offset=30_000), "Read.")
    run_cli("ask", "Read it", stdin="a" * 30_000 + "the end")
    assert json.loads(endpoint.get_tool_results()[0]) == {"text": "the end", "next_offset": None}


@pytest.mark.parametrize(
    ("stdin", "expected_message"),
    [(b"\xff\xfe", "UTF-8"), (b"a" * 10_000_001, "10 MB")],
    ids=["bytes", "size"],
)
def test_invalid_piped_input_is_rejected(endpoint, stdin, expected_message):
    result = run_cli("ask", "Read it", stdin=stdin)
    assert (result.exit_code, expected_message in result.stderr, endpoint.requests) == (1, True, [])


@pytest.mark.parametrize(
    ("variables", "expected_hint"),
    [
        ({"OPENAI_API_KEY": "sk-“curly”"}, "non-ASCII or non-printable"),
        ({"OPENAI_BASE_URL": "localhost:8000"}, "OPENAI_BASE_URL"),
        ({"OPENAI_BASE_URL": f"http://127.0.0.1:{find_free_port()}/v1"}, "Cannot reach"),
        ({"AGENTKIT_TIMEZONE": "Mars/Olympus"}, "AGENTKIT_TIMEZONE"),
        ({"AGENTKIT_NOW": "soon"}, "AGENTKIT_NOW"),
        ({"AGENTKIT_MODEL": "local:missing.gguf"}, "AGENTKIT_MODEL"),
        ({"AGENTKIT_LOG_FILE": "/no/such/folder/log"}, "AGENTKIT_LOG_FILE"),
        ({}, "OPENAI_API_KEY"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_setting_prints_one_line_error_with_fix(
    endpoint, monkeypatch, variables, expected_hint
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    endpoint.default_response = ErrorResponse(401)
    result = run_cli("ask", "Hello")
    assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)
    assert expected_hint in result.stderr
    assert run_cli("ask", "Hello", "--json").json["status"] == "error"


@pytest.mark.parametrize(
    ("arguments", "expected_code"),
    [
        (["call", "find_rooms", "when=tomorrow 2pm", "features=projector,", "people=3"], 0),
        (["call", "find_rooms", "--args", '{"when": "tomorrow 2pm"}'], 0),
        (["call", "scale_service", "service=web", "by=-1", "--allow", "scale_service"], 0),
        (["call", "scale_service", "service=web", "by=1", "--allow", "book_room"], 3),
        (["call", "scale_service", "--allow", "nothing"], 1),
        (["call", "find_rooms"], 1),
        (["call", "nothing"], 1),
        (["call", "find_rooms", "tomorrow"], 2),
        (["call", "find_rooms", "when=a", "when=b"], 2),
        (["call", "find_rooms", "when=a", "--args", '{"when": "b"}'], 2),
        (["call", "find_rooms", "--args", "{"], 2),
        (["call", "find_rooms", "--args", "[]"], 2),
        (["ask"], 2),
        (["ask", "-c", "Hello"], 1),
        (["--yes", "ask", "Hello"], 2),
        (["resume", "nothing"], 1),
        (["nothing"], 2),
    ],
)
def test_command_returns_expected_exit_code(arguments, expected_code):
    assert run_cli(*arguments).exit_code == expected_code


def test_undo_previews_then_reverts_all_changes_of_turn(endpoint, workspace):
    (workspace / "a.txt").write_bytes(b"old\r\n")
    endpoint.queue_responses(
        [
            make_tool_call("write_file", path="a.txt", text="new"),
            make_tool_call("book_room", when="tomorrow 2pm"),
            make_tool_call("scale_service", service="web", replicas=6),
            make_tool_call("scale_service", service="web", replicas=8),
        ],
        "Done.",
    )
    run_cli("ask", "Do it all", "--yes")
    preview_result = run_cli("undo")
    assert (preview_result.exit_code, get_replica_count()) == (3, 8)
    assert preview_result.stderr.index("to 8") < preview_result.stderr.index("a.txt")
    assert run_cli_subprocess("undo", "--yes").exit_code == 0
    assert ((workspace / "a.txt").read_bytes(), get_replica_count()) == (b"old\r\n", 3)
    assert run_cli("call", "list_bookings", "--json").json["result"]["bookings"] == []
    assert "Nothing to undo" in run_cli("undo", "--yes").stdout
    endpoint.queue_responses("Hello.")
    run_cli("ask", "-c", "Hello")
    assert "undone" in endpoint.requests[-1]["messages"][3]["content"]


def test_undo_skips_resource_modified_after_change():
    run_cli("call", "scale_service", "service=web", "replicas=6", "--yes", "--conversation", "a")
    run_cli("call", "scale_service", "service=web", "replicas=8", "--yes")
    result = run_cli("undo", "--conversation", "a", "--yes", "--json")
    assert (result.exit_code, result.json["changes"][0]["undone"], get_replica_count()) == (
        1,
        False,
        8,
    )


def test_undo_is_scoped_to_workspace(workspace, monkeypatch):
    run_cli("call", "scale_service", "service=web", "replicas=6", "--yes")
    monkeypatch.chdir(workspace.parent)
    assert "Nothing to undo" in run_cli("undo", "--yes").stdout


def test_undo_reports_irreversible_changes():
    run_cli("call", "restart_service", "service=web", "--yes")
    assert "cannot be undone" in run_cli("undo", "--yes").stdout
