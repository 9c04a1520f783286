"""Tests for `run_command`: allow-list, environment, output limits and timeout."""

import shlex
import signal
import subprocess
import sys
import time

import pytest
from filelock import FileLock

from agentkit.toolkit.approval import ApprovalPolicy

from support.cli import CLI_EXECUTABLE


@pytest.fixture
def call_run_command(harness):
    def configure_and_call(command, config=""):
        harness.write_config(
            f"[commands]\nallow = ['{sys.executable}', 'echo hi', 'env', 'absent']\n{config}"
        )
        return harness.call_tool(
            "run_command", ApprovalPolicy(allowed_tools=["run_command"]), command=command
        )

    return configure_and_call


def build_python_command(code):
    return shlex.join([sys.executable, "-c", code])


def test_allow_list_is_empty_by_default(harness):
    assert "[commands] allow" in harness.expect_error("run_command", command="echo hi")


def test_command_requires_explicit_approval_and_is_not_undoable(harness):
    harness.write_config("[commands]\nallow = ['echo']")
    assert harness.call_tool("run_command", command="echo hi").status == "needs_approval"
    assert not harness.preview_change("run_command", command="echo hi").undoable


def test_result_contains_exit_code_stdout_and_stderr(call_run_command, workspace):
    outcome = call_run_command(
        build_python_command("import os; print(os.getcwd(), flush=True); raise SystemExit('bad')")
    )
    assert (outcome.result["exit_code"], outcome.result["output"]) == (1, f"{workspace}\nbad\n")
    assert "failed with exit code 1" in outcome.view.text


def test_arguments_are_not_shell_expanded(call_run_command):
    assert call_run_command("echo hi $HOME * 'a | b'").result["output"] == "hi $HOME * a | b\n"


@pytest.mark.parametrize(
    ("command", "expected_message"),
    [
        ("echo bye", "not on the allow-list"),
        ("./env", "not on the allow-list"),
        ("echo hi > out.txt", "without a shell"),
        ("echo hi $(id)", "without a shell"),
        ("echo hi 'open", "quotes"),
        ("absent", "was not found"),
        (" ", "command is empty"),
    ],
)
def test_invalid_or_disallowed_command_is_rejected(call_run_command, command, expected_message):
    assert expected_message in call_run_command(command).message


def test_workspace_file_cannot_shadow_allowed_program(call_run_command, create_file, monkeypatch):
    create_file("echo", "#!/bin/sh\necho impostor").chmod(0o755)
    monkeypatch.setenv("PATH", ".", prepend=":")
    assert call_run_command("echo hi").result["output"] == "hi\n"


def test_only_allowed_environment_variables_are_inherited(call_run_command, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "x")
    monkeypatch.setenv("PGPASS", "x")
    monkeypatch.setenv("COLOUR", "blue")
    variable_names = {
        line.split("=")[0]
        for line in call_run_command("env", "env = ['COLOUR']").result["output"].split()
    }
    assert variable_names & {"OPENAI_API_KEY", "PGPASS", "COLOUR", "PATH"} == {"COLOUR", "PATH"}


def test_long_output_is_truncated_to_head_and_tail(call_run_command):
    output = call_run_command(
        build_python_command("print('first', 'x' * 5_000_000, 'last')")
    ).result["output"]
    assert (output[:5], output[-5:], len(output) < 61_000) == ("first", "last\n", True)
    assert "bytes left out" in output


def test_timeout_kills_child_processes(call_run_command, workspace):
    start_time = time.monotonic()
    code = (
        "import fcntl, os, time; lock = open('held', 'w'); fcntl.flock(lock, fcntl.LOCK_EX); "
        "os.fork() or print('forked', flush=True); time.sleep(60)"
    )
    message = call_run_command(build_python_command(code), "timeout = 1.5").message
    assert "timed out" in message
    assert message.endswith("forked\n")
    with FileLock(workspace / "held", timeout=5):
        assert time.monotonic() - start_time < 30


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_child_processes_end_with_agentkit(harness, workspace, signal_number):
    harness.write_config(f"[commands]\nallow = ['{sys.executable}']")
    code = (
        "import fcntl, os, time; lock = open('held', 'w'); fcntl.flock(lock, fcntl.LOCK_EX); "
        "os.fork() or open('started', 'w'); time.sleep(60)"
    )
    arguments = ["call", "run_command", f"command={build_python_command(code)}"]
    with subprocess.Popen([CLI_EXECUTABLE, *arguments, "--allow", "run_command"]) as process:
        while not (workspace / "started").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal_number)
        with FileLock(workspace / "held", timeout=8) as lock:
            assert lock.is_locked
