"""Tests of the scaling tools on the simulator backend."""

from datetime import datetime, timedelta

import pytest

from agentkit.toolkit.approval import ApprovalPolicy

START_TIME = datetime(2027, 3, 10, 9)


@pytest.fixture
def clock_setter(monkeypatch):
    def set_clock(**offset):
        monkeypatch.setenv("AGENTKIT_NOW", (START_TIME + timedelta(**offset)).isoformat())

    return set_clock


def get_service_metrics(harness, service):
    return harness.expect_result("get_metrics", service=service)["services"][0]


def test_default_config_reports_three_simulated_services(harness, database_backend):
    outcome = harness.call_tool("get_metrics")
    replica_counts = {
        metrics["service"]: metrics["replicas"] for metrics in outcome.result["services"]
    }
    assert replica_counts == {"web": 3, "api": 4, "worker": 2}
    assert outcome.result["simulated"]
    assert "Simulated" in outcome.view.text


def test_scale_up_lowers_cpu_and_undo_restores_metrics(harness, database_backend):
    initial_metrics = get_service_metrics(harness, "web")
    assert harness.expect_result("scale_service", service="web", replicas=6)["replicas"] == 6
    assert get_service_metrics(harness, "web")["cpu"] == pytest.approx(
        initial_metrics["cpu"] / 2, abs=0.01
    )
    assert harness.call_tool("get_metrics", service="web").view.text.startswith(
        "web is healthy. It has 6 replicas: CPU"
    )
    harness.undo_changes()
    assert get_service_metrics(harness, "web") == initial_metrics


def test_new_replicas_become_ready_after_startup_delay(harness, clock_setter):
    harness.expect_result("scale_service", service="web", replicas=5)
    clock_setter(seconds=40)
    harness.expect_result("scale_service", service="web", replicas=8)
    ready_counts = []
    for seconds in (50, 70, 110):
        clock_setter(seconds=seconds)
        ready_counts.append(get_service_metrics(harness, "web")["ready"])
    assert ready_counts == [3, 5, 8]


def test_manual_scaling_ignores_max_step_and_cooldown(harness):
    for replicas in (40, 4):
        harness.expect_result("scale_service", service="web", replicas=replicas)
    assert [
        harness.expect_result("scale_service", service="web", by=2)["replicas"] for _ in "abc"
    ] == [6, 8, 10]


def test_preview_resolves_delta_to_absolute_replica_count(harness):
    change = harness.preview_change("scale_service", service="The Web service", by=2)
    assert change.args == {"service": "web", "replicas": 5}
    assert change.preview == "Scale web from 3 to 5 replicas on the simulator"


def test_stale_preview_is_not_applied(harness):
    def scale_then_approve(change):
        harness.tools["scale_service"].invoke({"service": "web", "by": 4})
        return True

    outcome = harness.call_tool(
        "scale_service", ApprovalPolicy(approver=scale_then_approve), service="web", by=1
    )
    assert "changed after the preview" in outcome.message
    assert get_service_metrics(harness, "web")["replicas"] == 7


@pytest.mark.parametrize(
    ("args", "expected_message"),
    [
        ({"service": "web", "replicas": 0}, "choose 1 to 100"),
        ({"service": "web", "by": -5}, "choose 1 to 100"),
        ({"service": "web", "replicas": 5000}, "choose 1 to 100"),
        ({"service": "web"}, "Set replicas (the new total)"),
        ({"service": "web", "replicas": 6, "by": 1}, "not both"),
        ({"service": "billing", "replicas": 2}, "Known: api, web, worker"),
        ({"service": "wbe", "replicas": 2}, "Did you mean web"),
    ],
)
def test_invalid_scaling_arguments_return_error_and_keep_replica_count(
    harness, args, expected_message
):
    assert expected_message in harness.expect_error("scale_service", **args)
    assert get_service_metrics(harness, "web")["replicas"] == 3


@pytest.mark.parametrize(
    "service_name", ["WORKER", "the workers", "our worker pods", "worker 服务"]
)
def test_service_name_variants_resolve_to_configured_name(harness, service_name):
    assert get_service_metrics(harness, service_name)["service"] == "worker"


@pytest.mark.parametrize("service_name", ["", "all", "all services", "the services", "everything"])
def test_wildcard_phrases_select_all_services(harness, service_name):
    assert len(harness.expect_result("get_metrics", service=service_name)["services"]) == 3


def test_undo_is_rejected_after_replica_count_changes(harness):
    harness.expect_result("scale_service", service="web", replicas=6)
    harness.tools["scale_service"].invoke({"service": "web", "replicas": 9})
    assert "replicas=9, expected 6" in harness.undo_changes()[0].message
    assert get_service_metrics(harness, "web")["replicas"] == 9


def advance_clock_until(harness, set_clock, service, predicate):
    for minutes in range(15, 4 * 24 * 60, 30):
        set_clock(minutes=minutes)
        if predicate(metrics := get_service_metrics(harness, service)):
            return metrics
    raise AssertionError(f"predicate was not true for {service} within 4 simulated days")


def test_restart_resets_leaked_memory(harness, clock_setter):
    leak_metrics = advance_clock_until(
        harness, clock_setter, "worker", lambda metrics: metrics["memory"] > 90
    )
    assert leak_metrics["health"] != "healthy"
    assert harness.expect_result("restart_service", service="worker")["replicas"] == 2
    assert get_service_metrics(harness, "worker")["memory"] < 56


def test_failover_lowers_error_rate_during_primary_outage(harness, clock_setter):
    advance_clock_until(
        harness,
        clock_setter,
        "api",
        lambda metrics: metrics["error_rate"] > 20 and metrics["cpu"] < 100,
    )
    assert "api is unhealthy" in harness.call_tool("get_metrics").view.text
    harness.expect_result("switch_to_backup", service="api")
    assert get_service_metrics(harness, "api")["error_rate"] < 10
    assert "already routed to its backup" in harness.expect_error("switch_to_backup", service="api")
    harness.undo_changes()
    assert get_service_metrics(harness, "api")["error_rate"] > 20
