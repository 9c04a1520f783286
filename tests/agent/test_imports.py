"""Tests of the side effects and dependencies of importing agentkit."""

import subprocess
import sys

import pytest

from support.cli import run_cli_subprocess


@pytest.mark.parametrize("setup_code", ["pass", "gc.disable()", "gc.freeze()"])
def test_import_preserves_garbage_collector_state(setup_code):
    print_state_code = "print(gc.isenabled(), gc.get_freeze_count() > 1000)"
    program = (
        f"import gc; {setup_code}; {print_state_code}; from agentkit import tool;"
        f" {print_state_code}"
    )
    state_before, state_after = subprocess.check_output(
        [sys.executable, "-c", program], text=True
    ).splitlines()
    assert state_after == state_before


def test_history_search_does_not_import_langchain(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    result = run_cli_subprocess("history", "--search", "rooms")
    assert result.exit_code == 0
    assert "langchain" not in result.stderr
