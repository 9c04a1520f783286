"""Tests of the `history`, `trace`, `usage` and `doctor` commands, and of `--help`."""

import json
import os
from pathlib import Path

import pytest

from support.cli import run_cli, run_cli_subprocess
from support.model_server import make_tool_call


@pytest.fixture
def two_turn_conversation(endpoint):
    endpoint.queue_responses(
        [make_tool_call("get_metrics"), make_tool_call("list_files")], "Fine.", "Bye."
    )
    run_cli("ask", "How are things?", "--conversation", "ops")
    run_cli("ask", "Thanks", "-c")


def write_user_config(text):
    Path(os.environ["AGENTKIT_HOME"], "agentkit.toml").write_text(text)


def test_history_lists_conversations_and_prints_transcript(two_turn_conversation):
    assert "How are things?" in run_cli("history").stdout
    assert [record["name"] for record in run_cli("history", "--json").json] == ["ops"]
    transcript = run_cli("history", "ops").stdout
    assert (
        transcript.index("✓ get_metrics") < transcript.index("Fine.") < transcript.index("> Thanks")
    )


def test_trace_shows_one_turn(two_turn_conversation):
    assert "get_metrics" not in run_cli("trace").stdout
    assert "│ │ get_metrics ok in" in run_cli("trace", "ops", "--turn", "1").stdout
    assert run_cli("trace", "--turn", "3").exit_code == 1


def test_log_records_include_trace_id_and_prompt_version(endpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTKIT_LOG_FILE", str(tmp_path / "log"))
    endpoint.queue_responses(make_tool_call("get_metrics"), "Fine.")
    run_cli("ask", "How are things?")
    trace = run_cli("trace", "--json").json
    lines = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert {(record["trace_id"], record["prompts"]) for record in lines} == {
        (trace["trace_id"], trace["events"][0]["prompts"])
    }
    assert "get_metrics" in [record.get("tool") for record in lines]


def test_usage_aggregates_by_day_model_and_tool(two_turn_conversation):
    assert run_cli("usage", "--json").json["cost"] is None
    write_user_config("[prices.test-model]\ninput = 10\noutput = 100")
    report = run_cli("usage", "--json").json
    assert (report["input_tokens"], report["cost"]) == (300, pytest.approx(0.006))
    tokens_by_tool = {record["tool"]: record["input_tokens"] for record in report["by_tool"]}
    assert tokens_by_tool == {"get_metrics": 50, "list_files": 50, "(answers)": 200}
    assert "$0.0060" in run_cli("usage").stdout


def test_usage_falls_back_to_list_price(endpoint):
    endpoint.queue_responses("Hello.")
    run_cli("ask", "Hello", "--model", "gpt-4o-mini")
    assert run_cli("usage", "--json").json["cost"] == pytest.approx((100 * 0.15 + 10 * 0.6) / 1e6)


def test_monthly_cost_limit_includes_all_conversations(two_turn_conversation, endpoint):
    write_user_config("month_cost_limit = 0.007")
    assert "has no price" in run_cli("ask", "Hello").stderr
    write_user_config("month_cost_limit = 0.007\n[prices.test-model]\ninput = 10\noutput = 100")
    endpoint.default_response = "Hello."
    warning_result, limit_result = run_cli("ask", "Hello"), run_cli("ask", "Hello")
    assert (warning_result.exit_code, limit_result.exit_code) == (0, 4)
    assert "$0.006 of its $0.007" in warning_result.stderr


def test_doctor_sends_test_request_to_model(endpoint):
    endpoint.queue_responses("ready")
    assert "✓ model     test-model answers" in run_cli("doctor").stdout
    failed_result = run_cli("doctor", "--json")
    assert (failed_result.exit_code, failed_result.json["checks"][-1]["ok"]) == (1, False)


def test_doctor_reports_user_config_directory_with_workspace_config(endpoint, workspace):
    (workspace / "agentkit.toml").write_text("retries = 0")
    run_cli("trust", "--yes")
    assert f"your own go in {os.environ['AGENTKIT_HOME']}" in run_cli("doctor").stdout


def test_help_and_version_skip_slow_imports(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    for flag in ("--help", "--version"):
        result = run_cli_subprocess(flag)
        assert "agentkit" in result.stdout
        assert not any(name in result.stderr for name in ("langchain", "sqlalchemy", "rich"))


def test_every_command_has_help():
    from agentkit.cli.main import COMMANDS

    assert [name for name in COMMANDS if run_cli(name, "--help").exit_code] == []
