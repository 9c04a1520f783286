"""Tests of the autopilot on the simulator backend."""

import json
import signal
import subprocess
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pexpect
import pyte
import pytest

from agentkit.domains.scaling import decisions
from agentkit.domains.scaling.autopilot.loop import Notice, RunConfig
from agentkit.domains.scaling.backends import open_backend
from agentkit.domains.scaling.simulator import SimulatorBackend
from agentkit.errors import AgentkitError, OutcomeUnknownError

from support.cli import CLI_EXECUTABLE, run_cli
from support.model_server import ErrorResponse

START_TIME = datetime(2027, 3, 10, 9, tzinfo=UTC)


@pytest.fixture
def trace_writer(harness, workspace):
    """Return a function that sets the demand of `web` per minute, repeating the last value."""

    def write_trace(*loads, config=""):
        loads = [*loads, *[loads[-1]] * 60]
        # The simulator normalizes a trace to a mean of 1.35 replicas, so pad it to that mean.
        padding_count = 2000 - len(loads)
        loads += [(1.35 * 2000 - sum(loads)) / padding_count] * padding_count
        rows = (
            f"{START_TIME + timedelta(minutes=index - 1)},{load}\n"
            for index, load in enumerate(loads)
        )
        (workspace / "web.csv").write_text("timestamp,requests\n" + "".join(rows))
        harness.write_config(f'[scaling.simulator]\ntraces.web = "web.csv"\n[autopilot]\n{config}')

    return write_trace


def get_replica_count(harness, service="web"):
    return harness.expect_result("get_metrics", service=service)["services"][0]["replicas"]


@pytest.mark.parametrize("policy", ["predictive", "learned", "hpa", "rules"])
def test_policy_scales_up_on_traffic_surge(trace_writer, autopilot_runner, policy):
    trace_writer(1.4, 1.4, 1.4, 5)
    run = autopilot_runner(32, policy=policy)
    first_action = next(
        decision
        for decision in run.completed_actions
        if decision.replicas > decision.observation["replicas"]
    )
    assert first_action.at == START_TIME + timedelta(minutes=2)
    assert first_action.worked
    assert run.evaluations[-1].observation.cpu < 90
    # Errors caused by overload must not trigger a failover.
    assert max(evaluation.observation.error_rate for evaluation in run.evaluations) > 10
    assert {decision.action for decision in run.completed_actions} == {"scale_service"}


def test_explain_scaling_reports_action_reason_and_effect(
    harness, trace_writer, autopilot_runner, database_backend
):
    assert "no decision about web" in harness.call_tool("explain_scaling", service="web").view.text
    trace_writer(2.8)
    autopilot_runner(6, policy="rules")
    assert harness.call_tool("explain_scaling", service="the web service").view.text == (
        "On Wed 10 Mar at 09:00, the autopilot (rules policy, on the simulator) scaled web from 3 "
        "to 5 replicas: CPU is at 93.3%, above 85%. It worked: 5 of 5 are ready, and CPU went from "
        "93% to 56%."
    )
    assert (
        harness.expect_result("explain_scaling")["decisions"][0]["observation"]["request_rate"]
        == 280
    )
    assert decisions.count_decisions(harness.ctx.db) == {("web", "scale_service", "done"): 1}
    harness.undo_changes()
    assert get_replica_count(harness) == 3


def test_scale_down_respects_max_step_cooldown_and_min_replicas(
    harness, trace_writer, autopilot_runner
):
    harness.expect_result("scale_service", service="web", replicas=8)
    trace_writer(0.1, config="max_step = 3\ndown_cooldown = '45s'")
    run = autopilot_runner(40, policy="hpa")
    assert [decision.replicas for decision in run.completed_actions] == [5, 2, 1]
    assert {
        (next_action.at - previous_action.at).seconds
        for previous_action, next_action in pairwise(run.completed_actions)
    } == {45}


def test_overload_at_max_replicas_raises_one_alert(
    harness, trace_writer, autopilot_runner, workspace
):
    harness.expect_result("scale_service", service="web", replicas=100)
    trace_writer(1)
    rows = (f"{START_TIME + timedelta(minutes=index)},{int(index < 5)}\n" for index in range(1000))
    (workspace / "web.csv").write_text("timestamp,requests\n" + "".join(rows))
    [alert] = autopilot_runner(4, policy="rules").decisions
    assert alert.alert
    assert "overloaded at max_replicas=100" in alert.reason


def test_cooldown_persists_across_runs(harness, trace_writer, autopilot_runner, monkeypatch):
    trace_writer(0.1)
    assert autopilot_runner(1, policy="rules").completed_actions
    monkeypatch.setenv("AGENTKIT_NOW", "2027-03-10T09:00:30")
    assert "the cool-down is 60 s" in autopilot_runner(1, policy="rules").decisions[-1].reason
    assert get_replica_count(harness) == 2


def test_manual_scale_up_defers_scale_down_for_manual_hold(harness, trace_writer, autopilot_runner):
    trace_writer(1.4, config="manual_hold = '3m'")

    def scale_up_manually(step_number):
        if step_number == 1:
            harness.expect_result("scale_service", service="web", replicas=12)

    assert autopilot_runner(14, scale_up_manually, policy="rules").completed_actions[
        0
    ].at == START_TIME + timedelta(seconds=195)


def test_reverted_action_raises_alert(harness, trace_writer, autopilot_runner):
    trace_writer(2.8)
    first_action = autopilot_runner(
        2, lambda _: harness.undo_changes(), policy="rules"
    ).completed_actions[0]
    assert (first_action.worked, first_action.alert) == (False, True)
    assert "back at 3" in first_action.effect


def test_scale_down_followed_by_overload_raises_alert(trace_writer, autopilot_runner):
    trace_writer(0.1, 0.1, 2.5)
    first_action = autopilot_runner(5, policy="rules").completed_actions[0]
    assert (first_action.replicas, first_action.worked, first_action.alert) == (2, False, True)


def test_memory_leak_triggers_scale_up_then_restart(autopilot_runner, monkeypatch):
    monkeypatch.setenv("AGENTKIT_NOW", "2027-03-10T11:50")
    run = autopilot_runner(16, services=["worker"])
    assert [decision.action for decision in run.completed_actions[:2]] == [
        "scale_service",
        "restart_service",
    ]
    assert run.completed_actions[1].worked
    assert run.evaluations[-1].observation.memory < 60


def test_primary_outage_triggers_failover(harness, autopilot_runner, monkeypatch):
    settings = harness.ctx.settings

    def is_primary_failing(timestamp):
        backend = open_backend(settings.model_copy(update={"now": timestamp}), harness.ctx.db, "me")
        return backend.get_load("api").error_rate > 20 and backend.get_load("api").cpu < 80

    outage_time = next(
        filter(
            is_primary_failing, (START_TIME + timedelta(minutes=20 * index) for index in range(300))
        )
    )
    monkeypatch.setenv("AGENTKIT_NOW", outage_time.isoformat())
    run = autopilot_runner(3, services=["api"])
    assert (run.completed_actions[0].action, run.completed_actions[0].worked) == (
        "switch_to_backup",
        True,
    )
    assert run.evaluations[-1].observation.error_rate < 10


def test_ineffective_failover_is_not_retried(trace_writer, autopilot_runner, monkeypatch):
    monkeypatch.setattr(SimulatorBackend, "route_traffic", lambda *_, **__: None)
    trace_writer(1.4, config="rules.errors_above = 0.1\nrepair_cooldown = '5m'")
    run = autopilot_runner(30, policy="rules")
    assert [decision.worked for decision in run.completed_actions] == [False]
    assert "previous attempt had no effect" in run.alerts[-1].reason


@pytest.mark.parametrize("error_class", [AgentkitError, OutcomeUnknownError])
def test_failed_action_raises_alert_and_delays_retry(
    trace_writer, autopilot_runner, monkeypatch, error_class
):
    def raise_quota_error(*_):
        raise error_class("The quota is used up.")

    monkeypatch.setattr(SimulatorBackend, "set_replicas", raise_quota_error)
    trace_writer(2.8)
    [alert] = autopilot_runner(4, policy="rules").alerts
    assert alert.action_summary == "failed to scale web from 3 to 5 replicas"
    assert "quota" in alert.reason


def test_only_lease_holder_scales_simulated_service(
    harness, trace_writer, autopilot_runner, database_backend
):
    trace_writer(2.8)
    backend = open_backend(harness.ctx.settings, harness.ctx.db, "me")
    backend.acquire_lease("web", "first", 60)
    assert "the lease is held by first" in autopilot_runner(2, policy="rules").alerts[0].reason
    backend.acquire_lease("web", "first", 0)
    assert autopilot_runner(1, policy="rules").completed_actions
    assert backend.acquire_lease("web", "next", 60) == "next"


def test_config_reload_applies_valid_and_ignores_invalid_config(trace_writer, autopilot_runner):
    trace_writer(2.4, config="policy = 'rules'")
    configs_by_step = {1: "policy = 'rulez'", 3: "policy = 'rules'\nrules.cpu_above = 75"}
    run = autopilot_runner(
        4,
        lambda step_number: (
            step_number in configs_by_step
            and trace_writer(2.4, config=configs_by_step[step_number])
        ),
    )
    [notice] = [event for event in run.events if isinstance(event, Notice)]
    assert "previous settings" in notice.text
    assert len([event for event in run.events if isinstance(event, RunConfig)]) == 2
    assert [decision.at for decision in run.completed_actions] == [
        START_TIME + timedelta(seconds=45)
    ]


def run_llm_policy(step_count=1):
    options = f"autopilot --policy llm --service web --steps {step_count} --speed 1e9 --json"
    result = run_cli(*options.split(), "--goal", "Never drop a request")
    assert result.exit_code == 0, result.stderr
    return result.json["decisions"]


def format_model_reply(action, replicas=None):
    reply = {"action": action, "replicas": replicas, "reason": "a launch is on"}
    return f"```json\n{json.dumps(reply)}\n```"


def test_llm_policy_sends_no_request_within_thresholds(endpoint, trace_writer):
    trace_writer(1.5)
    assert run_llm_policy(step_count=5) == []
    assert endpoint.requests == []


def test_llm_action_is_limited_by_guards_and_usage_is_recorded(endpoint, trace_writer):
    trace_writer(2.8)
    endpoint.queue_responses(format_model_reply("scale_service", 50))
    [decision] = run_llm_policy()
    assert (decision["status"], decision["replicas"]) == ("done", 7)
    assert "a launch is on" in decision["reason"]
    assert "Never drop a request" in json.dumps(endpoint.requests[0])
    assert "test-model" in run_cli("usage").stdout


def test_llm_hold_is_recorded_and_requests_are_rate_limited(harness, endpoint, trace_writer):
    trace_writer(2.8)
    endpoint.queue_responses(format_model_reply("hold"))
    assert [decision["action"] for decision in run_llm_policy(step_count=4)] == ["hold"]
    assert (len(endpoint.requests), get_replica_count(harness)) == (1, 3)


@pytest.mark.parametrize(
    "reply",
    [
        "Sure!",
        format_model_reply("delete_service"),
        format_model_reply("scale_service"),
        format_model_reply("scale_service", 3),
        ErrorResponse(401),
    ],
)
def test_llm_policy_falls_back_to_rules_on_model_error(endpoint, trace_writer, reply):
    trace_writer(2.8)
    endpoint.queue_responses(reply)
    [decision] = run_llm_policy()
    assert (decision["status"], decision["replicas"]) == ("done", 5)
    assert "by the rules" in decision["reason"]


@pytest.mark.parametrize(
    ("arguments", "expected_code", "expected_message"),
    [
        ("--service billing", 1, "no service named 'billing'"),
        ("--allow write_file", 2, "write_file is not an autopilot action"),
        ("--interval soon", 2, "not a duration"),
        ("--interval 0", 2, "more than 0"),
        ("--utilization nan", 2, "not a finite number"),
        ("--capacity 5", 2, "--capacity requires --trace"),
    ],
)
def test_invalid_option_reports_error_and_exit_code(arguments, expected_code, expected_message):
    result = run_cli("autopilot", *arguments.split())
    assert result.exit_code == expected_code
    assert expected_message in result.stderr


def test_sigterm_exits_and_releases_lease(harness):
    with subprocess.Popen(
        [CLI_EXECUTABLE, "autopilot"], stdout=subprocess.PIPE, text=True
    ) as process:
        assert "on the simulator" in process.stdout.readline()
        assert "watching web" in process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert process.wait(10) == 0
    assert (
        open_backend(harness.ctx.settings, harness.ctx.db, "me").acquire_lease("web", "next", 9)
        == "next"
    )


def test_dashboard_renders_in_tty(trace_writer, monkeypatch):
    trace_writer(1.4, 1.4, 5)
    monkeypatch.setenv("TERM", "xterm-256color")
    arguments = ["autopilot", "--steps", "12", "--speed", "1e9"]
    child = pexpect.spawn(
        CLI_EXECUTABLE, arguments, dimensions=(24, 80), encoding="utf-8", timeout=60
    )
    screen = pyte.Screen(80, 25)
    pyte.Stream(screen).feed(child.read())
    child.close()
    screen_text = "\n".join(screen.display)
    assert child.exitstatus == 0
    for expected_text in (
        "simulator",
        "demand",
        "forecast",
        "capacity",
        "errors",
        "█",
        "scaled web",
    ):
        assert expected_text in screen_text
