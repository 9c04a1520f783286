"""Tests of closed, full and idle standard streams."""

import os
import subprocess
import threading
from pathlib import Path

import pytest

from agentkit.cli.attachments import read_piped_input

from support.cli import CLI_EXECUTABLE


def run_with_redirection(arguments):
    command = ["/bin/sh", "-c", f'"$0" {arguments}', CLI_EXECUTABLE]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_closed_stdout_is_reported_in_one_line():
    process = run_with_redirection("history >&-")
    assert (process.returncode, process.stderr.count("\n")) == (1, 1)
    assert "stdout is closed" in process.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", ["--help", "trust --no", "trust --no --json"])
def test_full_stdout_is_reported_in_one_line(arguments):
    process = run_with_redirection(f"{arguments} >/dev/full")
    assert (process.returncode, process.stderr) == (1, "OS error: No space left on device.\n")


def test_closed_stdin_and_stderr_are_ignored():
    process = run_with_redirection("trust --yes --json <&- 2>&-")
    assert (process.returncode, process.stdout[:1]) == (0, "{")


def test_ask_says_that_it_waits_for_stdin_and_then_reads_all_of_it(endpoint):
    endpoint.default_response = "Hello."
    read_descriptor, write_descriptor = os.pipe()
    with subprocess.Popen(
        [CLI_EXECUTABLE, "ask", "hello"],
        stdin=read_descriptor,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        os.close(read_descriptor)
        with os.fdopen(write_descriptor, "w") as stdin:
            assert b"Waiting for stdin" in process.stderr.readline()
            stdin.write("late input")
        assert process.communicate(timeout=60)[0] == b"Hello.\n"
    assert "late input" in str(endpoint.requests[0])


def test_non_blocking_stdin_is_read_to_its_end(monkeypatch):
    read_descriptor, write_descriptor = os.pipe()
    os.set_blocking(read_descriptor, False)
    with os.fdopen(read_descriptor) as stdin, os.fdopen(write_descriptor, "w") as writer:
        monkeypatch.setattr("sys.stdin", stdin)
        print("first", file=writer, flush=True)
        writer.write("second")
        threading.Timer(0.1, writer.close).start()
        assert read_piped_input() == {"stdin": "first\nsecond"}
