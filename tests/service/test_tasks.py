import base64
import hmac
import json
import re
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st
from service.harness import build_booking_prompt, build_call_prompt, reply_with_embedded_calls

from agentkit import AgentkitError
from agentkit.service.deadlines import parse_deadline

from support.cli import run_cli
from support.cluster import wait_until
from support.model_server import ErrorResponse, NoResponse

NOW = datetime(2027, 3, 10, 9, tzinfo=UTC)


def submit_task(*cli_args):
    return run_cli("task", "submit", *cli_args, "--json").json["id"]


def wait_for_task(task_id):
    return run_cli("task", "show", task_id, "--wait", "--json").json


def test_task_waits_for_worker_and_each_approval(database_backend, service_harness, harness):
    cli_result = run_cli("task", "submit", build_booking_prompt(0) + build_booking_prompt(1))
    task_id = cli_result.stdout.strip()
    assert (
        "No worker" in cli_result.stderr and f"{task_id}   queued" in run_cli("task", "list").stdout
    )
    assert "not pending approval" in run_cli("task", "approve", task_id).stderr
    service_harness.start_worker()
    for booking_count, room in enumerate(["A101", "B202"]):
        show_result = run_cli("task", "show", task_id, "--wait")
        assert (
            show_result.exit_code == 3 and f"agentkit task approve {task_id}" in show_result.stdout
        )
        assert len(harness.expect_result("list_bookings")["bookings"]) == booking_count
        assert f"Approved: Book {room}" in run_cli("task", "approve", task_id).stdout
    assert [wait_for_task(task_id)[key] for key in ("status", "output")] == [
        "done",
        "All **done**.",
    ]
    assert "already ended" in run_cli("task", "cancel", task_id).stderr
    assert (
        run_cli("undo", "--yes").exit_code == 0
        and harness.expect_result("list_bookings")["bookings"] == []
    )


def test_tasks_run_by_priority_and_skip_cancelled_or_expired(service_harness, harness, endpoint):
    harness.write_config("[tasks]\nconcurrency = 1")
    expired_id, cancelled_id = submit_task("late", "--deadline", "0.01s"), submit_task("unwanted")
    task_ids = [
        submit_task(f"rank {priority}", f"--priority={priority}") for priority in (-3, 0, 7)
    ]
    assert run_cli("task", "cancel", cancelled_id).exit_code == 0
    assert [
        task["id"] for task in run_cli("task", "list", "--status", "expired", "--json").json
    ] == [expired_id]
    service_harness.start_worker()
    assert [wait_for_task(task_id)["status"] for task_id in (*task_ids, cancelled_id)] == [
        "done"
    ] * 3 + ["cancelled"]
    priority_order = [
        re.search(r"rank (-?\d)", str(request["messages"]))[1] for request in endpoint.requests
    ]
    assert priority_order == ["7", "0", "-3"]


def test_task_runs_in_submission_workspace(service_harness, tmp_path, monkeypatch, endpoint):
    service_harness.start_worker()
    (submission_directory := tmp_path / "elsewhere").mkdir()
    (submission_directory / "a.txt").write_text("from elsewhere")
    (submission_directory / "b.txt").write_text("attached words")
    monkeypatch.chdir(submission_directory)
    task_id = submit_task(
        build_call_prompt("read_file", path="a.txt"), "sk-test-1234567890", "@b.txt"
    )
    assert wait_for_task(task_id)["calls"][0]["result"]["text"].strip() == "from elsewhere"
    assert (
        "attached words" in str(endpoint.requests[0])
        and "sk-test" not in wait_for_task(task_id)["text"]
    )


def test_only_transient_errors_are_retried(service_harness, endpoint, harness, monkeypatch):
    monkeypatch.setenv("AGENTKIT_RETRIES", "0")
    service_harness.start_worker()
    endpoint.queue_responses(reply_with_embedded_calls, ErrorResponse(503), ErrorResponse(429))
    task = wait_for_task(submit_task(build_booking_prompt(), "--yes"))
    assert (
        task["status"],
        task["attempts"],
        len(harness.expect_result("list_bookings")["bookings"]),
    ) == (
        "done",
        3,
        1,
    )
    for http_status, expected_attempts in [(400, 1), (503, 3)]:
        endpoint.default_response = ErrorResponse(http_status)
        task = wait_for_task(submit_task("hi"))
        assert (task["status"], task["attempts"]) == ("failed", expected_attempts)
        assert f"HTTP {http_status}" in task["output"]


def test_running_task_stops_on_cancellation_or_deadline(
    database_backend, service_harness, endpoint, harness, caplog
):
    service_harness.start_worker()
    release_event = threading.Event()
    endpoint.queue_responses(
        lambda request: release_event.wait(10) and reply_with_embedded_calls(request),
        NoResponse(10),
    )
    task_id = submit_task(build_booking_prompt(), "--yes")
    wait_until(lambda: endpoint.requests)
    assert run_cli("task", "cancel", task_id, "--json").json["status"] == "cancelled"
    release_event.set()
    assert wait_for_task(submit_task("hi", "--deadline", "0.8"))["status"] == "expired"
    assert (
        wait_for_task(task_id)["status"],
        harness.expect_result("list_bookings")["bookings"],
    ) == ("cancelled", [])


def test_task_preapproval_excludes_manually_sent_message(service_harness, harness):
    task_id = submit_task("hello", "--yes")
    assert (
        run_cli("ask", "--conversation", f"task-{task_id}", build_booking_prompt()).exit_code == 3
    )
    service_harness.start_worker()
    assert (
        wait_for_task(task_id)["status"],
        harness.expect_result("list_bookings")["bookings"],
    ) == ("failed", [])


def test_continue_flag_ignores_task_conversations(service_harness):
    run_cli("ask", "hi", "--conversation", "mine")
    service_harness.start_worker()
    assert wait_for_task(submit_task("meanwhile"))["status"] == "done"
    assert run_cli("ask", "-c", "and then", "--json").json["conversation"] == "mine"


def test_stale_approval_and_unfinished_task_limit_return_409(service_harness, harness):
    harness.write_config("[tasks]\nmax_unfinished = 1")
    alice = service_harness.create_user("alice")
    service_harness.start_worker()
    task_id = alice.wait_for_task(
        alice.request_json("/tasks", text=build_booking_prompt())["id"], "needs_approval"
    )["id"]
    assert alice.get_error_status(f"/tasks/{task_id}/approve", calls=["an earlier one"]) == 409
    assert alice.get_error_status("/tasks", text="one more") == 409


def test_webhook_is_signed_and_retried(service_harness, harness, monkeypatch):
    response_statuses, received_requests, request_paths = [503, 204, 404], [], set()

    class WebhookHandler(BaseHTTPRequestHandler):
        def do_POST(self):
            request_paths.add(self.path)
            received_requests.append(
                (self.headers, self.rfile.read(int(self.headers["Content-Length"])))
            )
            self.send_response_only(response_statuses.pop(0))
            self.end_headers()

    server = service_harness.enter_context(HTTPServer(("127.0.0.1", 0), WebhookHandler))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    service_harness.callback(server.shutdown)
    monkeypatch.setenv("AGENTKIT_WEBHOOK_SECRET", "shared")
    harness.write_config(
        f'[tasks]\nretry_delay = 0.01\nwebhook = "http://127.0.0.1:{server.server_port}/hook/"'
    )
    service_harness.start_worker()
    task_id = submit_task("hi")
    wait_until(lambda: len(received_requests) == 2, 10)
    headers, body = received_requests[1]
    signed_payload = f"{task_id}.{headers['webhook-timestamp']}.".encode() + body
    assert base64.b64decode(headers["webhook-signature"][3:]) == hmac.digest(
        b"shared", signed_payload, "sha256"
    )
    assert [json.loads(body)[key] for key in ("id", "status")] == [task_id, "done"]
    submit_task("again")
    wait_until(lambda: len(received_requests) == 3, 10)
    time.sleep(0.2)
    assert (len(received_requests), request_paths) == (3, {"/hook/"})


@pytest.mark.parametrize(
    ("text", "expected_seconds"),
    [
        ("90", 90),
        ("1h30m", 5400),
        ("in 2 Hours", 7200),
        ("1.5d", 129_600),
        ("5pm", 8 * 3600),
        ("tomorrow", 39 * 3600),
        ("2027-03-10T12:00:00+02:00", 3600),
    ],
)
def test_deadline_parses_durations_phrases_and_iso_times(text, expected_seconds):
    assert (parse_deadline(text, NOW) - datetime.now(UTC)).total_seconds() == pytest.approx(
        expected_seconds, abs=2
    )


@given(st.text("0123456789.smhd -:T", max_size=30) | st.sampled_from(["9" * 400, "yesterday", "0"]))
def test_deadline_is_within_one_year_or_rejected(text):
    start_time = datetime.now(UTC)
    try:
        assert 0 <= (parse_deadline(text, NOW) - start_time).days <= 366
    except AgentkitError as error:
        assert "deadline" in str(error)


def test_submit_rejects_unknown_tool_in_allow(service_harness, alice, monkeypatch):
    arguments = ("task", "submit", "Scale web", "--allow")
    result = run_cli(*arguments, "scal_service")
    assert (result.exit_code, "Did you mean scale_service" in result.stderr) == (1, True)
    assert run_cli("task", "list", "--json").json == []
    assert run_cli(*arguments, "scale_service").exit_code == 0
    monkeypatch.setenv("AGENTKIT_TOKEN", alice.token)
    result = run_cli(*arguments, "bok_room", "--server", service_harness.url)
    assert (result.exit_code, "Did you mean book_room" in result.stderr) == (1, True)


def test_task_fails_when_its_workflow_exceeds_the_recovery_limit(service_harness, harness):
    task_id = submit_task("hi")
    with harness.ctx.db.begin_transaction() as connection:
        connection.exec_driver_sql("UPDATE tasks SET status = 'running'")
        connection.exec_driver_sql("UPDATE workflow_status SET recovery_attempts = 1000")
    service_harness.start_worker()
    wait_until(lambda: run_cli("task", "list", "--status", "failed", "--json").json, 20)
    assert "died too many times" in wait_for_task(task_id)["output"]
