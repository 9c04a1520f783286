"""Tests of the CLI commands and the REPL with `--server`."""

import os
import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from service.harness import build_booking_prompt, build_call_prompt, reply_with_embedded_calls

from support import find_free_port
from support.cli import run_cli, run_cli_subprocess
from support.model_server import ErrorResponse, NoResponse
from support.terminal import PseudoTerminal
from support.workspace_files import write_file

SLOW_IMPORT_PATTERN = re.compile(r"\| +(langchain|langgraph|sqlalchemy|pydantic|httpx)")


@pytest.fixture
def server_args(service_harness, alice, monkeypatch):
    monkeypatch.setenv("AGENTKIT_TOKEN", alice.token)
    return "--server", service_harness.url


def normalize_output(cli_result):
    text = f"{cli_result.exit_code}|{cli_result.stdout}|{cli_result.stderr}"
    return re.sub(r" --server \S+|\d+ ms|\d+\.\d+ ?s|turn \w+-\d+|preview \w+|call_\d+", "", text)


@pytest.mark.parametrize(
    "cli_args",
    [
        [build_call_prompt("get_time_info")],
        [build_call_prompt("get_time_info"), "--json"],
        [build_call_prompt("get_time_info"), "-v"],
        [build_call_prompt("get_time_info"), "--max-iterations", "1"],
        [build_booking_prompt()],
        [build_booking_prompt(), "--json"],
    ],
)
def test_remote_ask_matches_local_output_and_exit_code(server_args, cli_args):
    cli_args = ["ask", *cli_args, "--conversation", "c"]
    assert normalize_output(run_cli(*cli_args, *server_args)) == normalize_output(
        run_cli(*cli_args)
    )


def test_remote_ask_resume_and_undo(server_args, harness, endpoint):
    assert "no conversation" in run_cli("ask", "-c", "hi", *server_args).stderr
    assert run_cli("ask", build_booking_prompt(), *server_args).exit_code == 3
    assert run_cli("resume", "--yes", "--json", *server_args).json["calls"][0]["status"] == "ok"
    assert run_cli("undo", *server_args).exit_code == 3
    assert "Undid" in run_cli("undo", "--yes", *server_args).stdout
    assert harness.expect_result("list_bookings")["bookings"] == []
    endpoint.queue_responses(ErrorResponse(400, "bad day"))
    cli_result = run_cli("ask", "hi", *server_args)
    assert (cli_result.exit_code, cli_result.stdout) == (1, "") and "bad day" in cli_result.stderr


def test_remote_undo_skips_a_turn_and_selects_a_change(server_args, harness):
    for prompt in (build_booking_prompt(0) + build_booking_prompt(1), build_booking_prompt(2)):
        assert run_cli("ask", prompt, "--yes", "--conversation", "c", *server_args).exit_code == 0
    assert run_cli("undo", "--yes", "--skip", "1", "--only", "2", *server_args).exit_code == 0
    bookings = harness.expect_result("list_bookings")["bookings"]
    assert [booking["id"] for booking in bookings] == ["BK-1002", "BK-1003"]
    assert "cannot be used with" in run_cli("undo", "--from", "old", *server_args).stderr


def test_client_redacts_secrets_in_attachments(server_args, endpoint, workspace, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "only-on-the-client-1")
    (workspace / "a.txt").write_text("key: only-on-the-client-1, and a plan")
    assert run_cli("ask", "see @a.txt", *server_args, stdin="piped words").exit_code == 0
    request_text = str(endpoint.requests[0]["messages"])
    assert "key: [secret], and a plan" in request_text and "piped words" in request_text


def test_client_redacts_secrets_from_config_files(server_args, endpoint, tmp_path, monkeypatch):
    # The server has already loaded its settings, so this AGENTKIT_HOME affects only the client.
    home = tmp_path / "client"
    monkeypatch.setenv("AGENTKIT_HOME", str(home))
    write_file(home / "mcp.json", '{"mcpServers": {"a": {"env": {"A_TOKEN": "from-the-json-1"}}}}')
    write_file(home / "agentkit.toml", '[mcpServers.b]\nheaders = {X-Api-Key = "from-the-toml-2"}')
    assert run_cli("ask", "from-the-json-1 and from-the-toml-2", *server_args).exit_code == 0
    assert endpoint.requests[0]["messages"][-1]["content"].startswith("[secret] and [secret]")


def test_token_is_loaded_from_user_env_file(server_args, harness, monkeypatch):
    token = os.environ.pop("AGENTKIT_TOKEN")
    assert "Set AGENTKIT_TOKEN" in run_cli("ask", "hi", *server_args).stderr
    (harness.ctx.settings.home.config / ".env").write_text(f"AGENTKIT_TOKEN={token}\n")
    assert run_cli("ask", "hi", *server_args).exit_code == 0


def test_client_errors_report_cause(server_args, endpoint, monkeypatch):
    def get_error_output(*cli_args):
        cli_result = run_cli("ask", "hi", *cli_args)
        return f"{cli_result.exit_code} {cli_result.stderr}"

    assert get_error_output("--server", f"http://127.0.0.1:{find_free_port()}").startswith(
        "1 Cannot reach"
    )
    assert re.match(
        r"2 .*must be an HTTP URL", get_error_output("--server", "127.0.0.1:1"), re.DOTALL
    )
    assert re.match(
        r"2 .*cannot be used with --server",
        get_error_output(*server_args, "--model", "m"),
        re.DOTALL,
    )
    assert "an agentkit server" in run_cli("task", "list", "--server", endpoint.url).stderr
    monkeypatch.setenv("AGENTKIT_TOKEN", "wrong")
    assert get_error_output(*server_args).startswith("1 The token is")


def test_oversized_message_reports_body_limit(harness, service_harness, monkeypatch):
    harness.write_config("[server]\nmax_body_bytes = 2000")
    monkeypatch.setenv("AGENTKIT_TOKEN", service_harness.create_user("alice").token)
    assert (
        "2,000 bytes"
        in run_cli("ask", "hi", "--server", service_harness.url, stdin="x" * 9_000_000).stderr
    )


def test_remote_task_submit_cancel_approve_and_list(server_args, service_harness):
    first_id, second_id = (
        run_cli("task", "submit", build_booking_prompt(booking_index), *server_args).stdout.strip()
        for booking_index in (0, 1)
    )
    assert run_cli("task", "cancel", second_id, *server_args).exit_code == 0
    service_harness.start_worker()
    assert run_cli("task", "show", first_id, "--wait", *server_args).exit_code == 3
    assert run_cli("task", "approve", first_id, *server_args).exit_code == 0
    assert run_cli("task", "show", first_id, "--wait", *server_args).exit_code == 0
    assert [task["status"] for task in run_cli("task", "list", "--json", *server_args).json] == [
        "cancelled",
        "done",
    ]
    assert run_cli("task", "list", "--json").json == []


def test_task_timestamps_use_client_timezone(server_args, monkeypatch):
    monkeypatch.setenv("AGENTKIT_TIMEZONE", "Asia/Kathmandu")
    for target_args in (server_args, ()):
        task = run_cli("task", "submit", "hi", "--deadline", "2h", "--json", *target_args).json
        created_text, deadline_text = (
            f"{datetime.fromisoformat(task[key]).astimezone(ZoneInfo('Asia/Kathmandu')):%F %R}"
            for key in ("created", "deadline")
        )
        assert created_text in run_cli("task", "list", *target_args).stdout
        assert (
            f"Deadline: {deadline_text}" in run_cli("task", "show", task["id"], *target_args).stdout
        )


@pytest.mark.parametrize("command", [["ask", "see @a.txt"], []])
def test_remote_client_avoids_slow_imports(server_args, workspace, command):
    (workspace / "a.txt").write_text("a")
    repl_input = "hi\n/tools\n/history\n/undo\n/permissions\n/background\n/model\n/help\n/verbose\n"
    cli_result = run_cli_subprocess(
        *command, *server_args, stdin=repl_input, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert (
        cli_result.exit_code == 0
        and "done" in cli_result.stdout
        and "import time" in cli_result.stderr
    )
    assert SLOW_IMPORT_PATTERN.findall(cli_result.stderr) == []
    assert [
        line for line in cli_result.stderr.splitlines() if not line.startswith("import time")
    ] == []


def test_remote_repl_handles_slash_commands(server_args):
    lines = ["/resume", "/new a", "hi", "/new a", "/new", "/resume a", "/model x", "/rooms", "/nwe"]
    cli_result = run_cli(
        *server_args, stdin="\n".join([*lines, "/permissions revoke x", "/background hi"])
    )
    for expected_error in (
        "has no messages",
        "a exists",
        "configures the model",
        "does not work",
        "/new?",
        "no permission",
    ):
        assert expected_error in cli_result.stderr
    assert (
        "Continuing a." in cli_result.stdout
        and "No worker" in cli_result.stdout
        and "--conversation a" in cli_result.stdout
    )


def test_remote_slash_commands_match_local_output(server_args):
    lines = ["/resume", "/new a", "hi", "/new a", "/permissions", "/permissions revoke x", "/undo"]
    repl_input = "\n".join([*lines, "/new", "/resume aa", "/resume a", "/background", "/history"])
    remote_output, local_output = (
        re.sub(r"\d+:\d+", "", normalize_output(run_cli(*target_args, stdin=repl_input)))
        for target_args in (server_args, ())
    )
    assert remote_output.replace("Model: test-model\n", "") == local_output.replace(
        "Model: test-model\n", ""
    )


def test_undo_in_empty_conversation_reports_no_changes(server_args):
    for target_args in (server_args, ()):
        assert "Nothing to undo in this" in run_cli(*target_args, stdin="/new a\n/undo").stdout


def test_remote_repl_approves_interrupts_and_undoes_in_terminal(server_args, endpoint, harness):
    terminal = PseudoTerminal(*server_args)
    terminal.submit_prompt(build_booking_prompt(0) + build_booking_prompt(1), "Approve?")
    terminal.send_line("a", "All done.")
    assert terminal.text.count("✓ book_room") == 2 and "Waiting" not in terminal.text
    terminal.submit_prompt("/permissions revoke book_room", "will ask again")
    terminal.submit_prompt("/undo", "Undo?")
    terminal.send_line("y", "Undid: Book A101")
    endpoint.queue_responses(NoResponse(30))
    terminal.submit_prompt("take your time", "take your time")
    terminal.wait_until(lambda: not endpoint.responses)
    terminal.child.sendintr()
    terminal.wait_for_text("Stopped.")
    terminal.submit_prompt(build_booking_prompt(2), "Book C303")
    terminal.wait_until(lambda: terminal.text.count("Approve?") == 2)
    terminal.send_line("no, too small", "Reason: too small")
    terminal.wait_for_prompt()
    terminal.child.sendeof()
    assert (
        terminal.wait_for_exit() == 0 and harness.expect_result("list_bookings")["bookings"] == []
    )


def test_background_task_runs_in_process_and_persists_after_repl_exit(
    service_harness, harness, endpoint
):
    terminal = PseudoTerminal("--yes")
    terminal.submit_prompt(f"/background {build_booking_prompt()}", "You will be told")
    terminal.wait_for_text(": done")
    terminal.submit_prompt("/model other", "other: ")
    endpoint.queue_responses(reply_with_embedded_calls, NoResponse(30))
    terminal.submit_prompt(f"/background {build_booking_prompt(1)}", "Meeting 1")
    terminal.wait_until(lambda: not endpoint.responses)
    assert endpoint.requests[-1]["model"] == "other"
    terminal.submit_prompt("/background", "running")
    terminal.wait_for_prompt()
    terminal.child.sendeof()
    assert terminal.wait_for_exit() == 0 and "have not ended" in terminal.text
    assert "Traceback" not in terminal.text
    service_harness.start_worker()
    task_id = run_cli("task", "list", "--json").json[0]["id"]
    assert run_cli("task", "show", task_id, "--wait").exit_code == 0
    assert len(harness.expect_result("list_bookings")["bookings"]) == 2
