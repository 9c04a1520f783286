"""Tests of killed and suspended worker processes, and of machines that share a database."""

import signal
import threading
import time

import pytest
from service.chaos import run_chaos_scenario
from service.harness import (
    ServiceProcess,
    UserClient,
    build_booking_prompt,
    build_call_prompt,
    reply_with_embedded_calls,
)

from agentkit import Context
from agentkit.store.journal import ConversationLockError

from support.cli import run_cli
from support.cluster import wait_until
from support.postgres import PostgresServer

PAUSING_TOOL_SOURCE = '''
import os, pathlib, signal
from agentkit import Preview, context, tool
from agentkit.domains.scaling.tables import simulated_services as services

@tool(preview=lambda: Preview("Add one", atomic=True))
def add_one() -> None:
    """The first process to run this pauses inside its transaction."""
    with context().db.begin_transaction() as connection:
        connection.execute(services.update().values(replicas=services.c.replicas + 1))
    if not pathlib.Path("paused").exists():
        pathlib.Path("paused").touch()
        os.kill(os.getpid(), signal.SIGSTOP)
'''


def test_bookings_apply_exactly_once_despite_worker_kills_and_database_restart(
    endpoint, tmp_path, monkeypatch
):
    endpoint.default_response = lambda request: (
        time.sleep(0.15) or reply_with_embedded_calls(request)
    )
    (home := tmp_path / "home").mkdir()
    (home / "agentkit.toml").write_text(
        "[tasks]\nheartbeat = 0.4\nconcurrency = 3\nretry_delay = 0.2"
    )
    # Use a dedicated PostgreSQL instance, because the restart would break concurrent tests.
    postgres = PostgresServer()
    try:
        monkeypatch.setenv("AGENTKIT_DATABASE_URL", postgres.create_database())
        scenario_report = run_chaos_scenario(postgres, tmp_path, task_count=36, kill_count=2)
    finally:
        postgres.stop()
    assert (scenario_report["statuses"], scenario_report["calls"]) == ({"done": 36}, {"ok": 36})
    assert (
        scenario_report["bookings"] == scenario_report["booked once"] == 36
        and scenario_report["begun again"] > 0
    )


def test_paused_worker_is_fenced_after_task_recovery(service_harness, endpoint, harness, tmp_path):
    paused_event = threading.Event()
    with ServiceProcess(tmp_path / "log", "worker") as first_worker:

        def pause_worker(_):
            first_worker.child.send_signal(signal.SIGSTOP)
            paused_event.set()
            return reply_with_embedded_calls(
                {"messages": [{"role": "user", "content": build_booking_prompt(2)}]}
            )

        # The suspended worker holds the conversation's file lock. On resume, it reads a model
        # reply that books C303.
        endpoint.queue_responses(reply_with_embedded_calls, pause_worker)
        task_id = run_cli(
            "task", "submit", build_booking_prompt(0) + build_booking_prompt(1), "--yes"
        ).stdout.strip()
        assert paused_event.wait(60)
        service_harness.start_worker()
        assert run_cli("task", "show", task_id, "--wait").exit_code == 0
        history = run_cli("history", f"task-{task_id}", "--json").json
        first_worker.child.send_signal(signal.SIGCONT)
        first_worker.wait_for_log("taken over")
        assert run_cli("history", f"task-{task_id}", "--json").json == history
        assert [
            booking_entry["room"]
            for booking_entry in harness.expect_result("list_bookings")["bookings"]
        ] == ["A101", "B202"]
        first_worker.child.terminate()
        assert first_worker.child.wait(20) == 0 and "Traceback" not in first_worker.log_text


@pytest.mark.parametrize("database_backend", ["postgresql"], indirect=True)
def test_transaction_of_paused_worker_is_rolled_back(
    database_backend, service_harness, harness, tmp_path, workspace
):
    from agentkit.toolkit.discovery import ToolRegistry

    (tools_directory := tmp_path / "tools").mkdir()
    (tools_directory / "stuck.py").write_text(PAUSING_TOOL_SOURCE)
    harness.tools = ToolRegistry(harness.ctx.settings, [tools_directory]).tools
    with ServiceProcess(tmp_path / "log", "worker", "--tools", tools_directory) as first_worker:
        task_id = run_cli("task", "submit", build_call_prompt("add_one"), "--yes").stdout.strip()
        wait_until((workspace / "paused").exists)
        service_harness.start_worker()
        assert run_cli("task", "show", task_id, "--wait").exit_code == 0
        first_worker.child.send_signal(signal.SIGCONT)
        first_worker.wait_for_log("taken over")
    assert harness.expect_result("get_metrics", service="web")["services"][0]["replicas"] == 4


@pytest.mark.parametrize("database_backend", ["postgresql"], indirect=True)
def test_conversation_lock_is_exclusive_across_machines(
    database_backend, harness, tmp_path, monkeypatch
):
    local_journal = harness.ctx.journal
    monkeypatch.setenv("AGENTKIT_HOME", str(tmp_path / "other machine"))
    remote_journal, conversation_id = (
        Context.open().journal,
        local_journal.open_conversation("shared", tmp_path).id,
    )
    with (
        local_journal.lock_conversation(conversation_id) as epoch,
        pytest.raises(ConversationLockError),
        remote_journal.lock_conversation(conversation_id),
    ):
        pass
    with remote_journal.lock_conversation(conversation_id) as next_epoch:
        assert next_epoch == epoch + 1
    remote_journal.db.close()


def test_serve_runs_tasks_on_loopback_and_stops_cleanly(service_harness, tmp_path):
    with ServiceProcess(tmp_path / "log", "serve", "--port", "0") as server:
        url = server.wait_for_log(r"http://127\.0\.0\.1:\d+")
        with UserClient(url, run_cli("token", "create", "alice").stdout.strip()) as alice:
            alice.wait_for_task(alice.request_json("/tasks", text="hi")["id"], "done")
            assert [alice.request_json("/me")[key] for key in ("model", "workers")] == [
                "test-model",
                1,
            ]
        assert "Choose another --port" in run_cli("serve", "--port", url.rpartition(":")[2]).stderr
        server.child.terminate()
        assert server.child.wait(20) == 0 and "Traceback" not in server.log_text
