import json
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from service.harness import build_booking_prompt, build_call_prompt

from support.cluster import wait_until
from support.model_server import ErrorResponse, NoResponse, StreamResponse

SSE_HEADERS = {"Accept": "text/event-stream"}


def parse_sse_events(response):
    frames = [
        frame.split("\n") for frame in response.text.split("\n\n") if frame.startswith("event")
    ]
    return [(name[7:], json.loads(data[6:])) for name, data in frames]


def test_conversation_history_persists_and_is_retrievable(database_backend, alice, endpoint):
    alice.request_json("/turns", text="I am Alice", conversation="a/b c?")
    result = alice.request_json(
        "/turns", text=build_call_prompt("get_time_info"), conversation="a/b c?"
    )
    assert (result["output"], result["calls"][0]["result"]["weekday"]) == (
        "All **done**.",
        "Wednesday",
    )
    assert "I am Alice" in str(endpoint.requests[-1]["messages"])
    assert [
        (conversation["name"], conversation["title"])
        for conversation in alice.request_json("/conversations")
    ] == [("a/b c?", "I am Alice")]
    entries = alice.request_json("/conversations/a%2Fb%20c%3F")["entries"]
    assert [entry["event"]["status"] for entry in entries if entry["kind"] == "Ended"] == [
        "done",
        "done",
    ]


def test_turn_streams_server_sent_events(alice):
    sse_events = parse_sse_events(
        alice.post(
            "/v1/turns", json={"text": build_call_prompt("get_time_info")}, headers=SSE_HEADERS
        )
    )
    text_chunks = [
        data["text"] for name, data in sse_events if name == "signal" and data["kind"] == "text"
    ]
    assert len(text_chunks) > 1 and "".join(text_chunks) == "All **done**."
    assert "Outcome" in [data["kind"] for name, data in sse_events if name == "entry"]
    assert (sse_events[0][0], sse_events[-1][0], sse_events[-1][1]["status"]) == (
        "start",
        "result",
        "done",
    )


def test_idle_stream_sends_keep_alive_comments(alice, endpoint, monkeypatch):
    monkeypatch.setattr("agentkit.service.api.sse.KEEP_ALIVE_SECONDS", 0.01)
    endpoint.queue_responses(StreamResponse("Hello", chunk_delay=0.05))
    assert (
        "\n: still working\n"
        in alice.post("/v1/turns", json={"text": "hi"}, headers=SSE_HEADERS).text
    )


def test_client_disconnect_interrupts_turn_and_allows_resume(alice, endpoint):
    endpoint.queue_responses(NoResponse(30))
    with alice.stream(
        "POST", "/v1/turns", json={"text": "hi", "conversation": "c"}, headers=SSE_HEADERS
    ):
        wait_until(lambda: endpoint.requests)
    wait_until(lambda: alice.request_json("/conversations/c")["entries"][-1]["kind"] == "Ended", 5)
    assert alice.request_json("/conversations/c")["entries"][-1]["event"]["status"] == "interrupted"
    assert alice.request_json("/resume", conversation="c")["status"] == "done"


@pytest.mark.parametrize("headers", [{}, SSE_HEADERS])
def test_concurrent_message_to_same_conversation_returns_409(alice, endpoint, headers):
    release_event = threading.Event()
    endpoint.queue_responses(lambda _: release_event.wait(10) and "First.")
    with ThreadPoolExecutor() as pool:
        first_future = pool.submit(alice.request_json, "/turns", text="one", conversation="c")
        wait_until(lambda: endpoint.requests)
        second_response = alice.post(
            "/v1/turns", json={"text": "rival", "conversation": "c"}, headers=headers
        )
        release_event.set()
    assert (second_response.status_code, first_future.result()["output"]) == (409, "First.")
    assert "rival" not in str(alice.request_json("/conversations/c"))


def test_concurrent_turns_request_model_concurrently(alice, endpoint):
    barrier = threading.Barrier(25, timeout=20)

    def reply_after_barrier(_):
        barrier.wait()
        return "Here."

    endpoint.default_response = reply_after_barrier
    with ThreadPoolExecutor(25) as pool:
        results = list(pool.map(lambda _: alice.request_json("/turns", text="hi"), range(25)))
    assert [result["output"] for result in results] == ["Here."] * 25


def test_change_is_edited_approved_once_and_undone(database_backend, alice, harness):
    [change] = alice.request_json("/turns", text=build_booking_prompt(), conversation="c")[
        "waiting"
    ]
    approval_body = {"conversation": "c", "call": change["id"], "approved": True}
    [edited_change] = alice.request_json(
        "/approvals", **approval_body, args=change["args"] | {"room": "B202"}
    )["waiting"]
    assert (
        "B202" in edited_change["preview"]
        and harness.expect_result("list_bookings")["bookings"] == []
    )
    assert alice.request_json("/approvals", **approval_body)["calls"][0]["result"]["room"] == "B202"
    assert alice.get_error_status("/approvals", **approval_body) == 409
    undo_preview = alice.request_json("/undo")
    assert (
        alice.get_error_status(
            "/undo", conversation_id=undo_preview["conversation_id"], calls=["other"]
        )
        == 409
    )
    [undo_result] = alice.request_json(
        "/undo", conversation_id=undo_preview["conversation_id"], calls=[change["id"]]
    )
    assert undo_result["undone"] and harness.expect_result("list_bookings")["bookings"] == []


def test_denial_reason_is_sent_to_model(alice, endpoint):
    [change] = alice.request_json("/turns", text=build_booking_prompt(), conversation="c")[
        "waiting"
    ]
    result = alice.request_json(
        "/approvals", conversation="c", call=change["id"], approved=False, reason="small"
    )
    assert result["calls"][0]["status"] == "denied" and "small" in endpoint.get_tool_results()[0]


def test_request_cannot_exceed_server_max_iterations(service_harness, monkeypatch):
    monkeypatch.setenv("AGENTKIT_MAX_ITERATIONS", "2")
    text = "".join(build_call_prompt("get_time_info", when=f"{hour}pm") for hour in range(1, 5))
    result = service_harness.create_user("alice").request_json(
        "/turns", text=text, max_iterations=50
    )
    assert (result["status"], len(result["calls"])) == ("limit", 2)


def test_model_error_returns_error_status_in_successful_response(alice, endpoint):
    endpoint.queue_responses(ErrorResponse(401))
    assert alice.request_json("/turns", text="hi")["status"] == "error"


def test_body_size_and_rate_limits_are_enforced(service_harness, harness):
    harness.write_config("[server]\nmax_body_bytes = 2000\nrequests_per_minute = 4")
    alice, body = service_harness.create_user("alice"), json.dumps({"text": "x" * 3000}).encode()
    for content in (body, iter([body])):
        response = alice.post("/v1/turns", content=content)
        assert response.status_code == 413 and "2,000 bytes" in response.json()["message"]
    responses = [service_harness.create_user("alice").get("/v1/me") for _ in range(3)]
    assert [limited_response.status_code for limited_response in responses] == [200, 200, 429]
    assert 0 < int(responses[-1].headers["retry-after"]) <= 15
    assert service_harness.create_user("bob").get("/v1/me").status_code == 200


@pytest.mark.parametrize("malformed_text", ["a\0b", "\ud83d", " ", "x" * 300])
def test_malformed_text_causes_no_server_error(database_backend, alice, malformed_text):
    for path, body in [
        ("turns", {"text": malformed_text, "attachments": {malformed_text: malformed_text}}),
        ("turns", {"text": "hi", "attachments": {malformed_text: malformed_text}}),
        ("turns", {"text": "hi", "conversation": malformed_text}),
        ("tasks", {"text": malformed_text}),
        ("tasks", {"text": "hi", "attachments": {malformed_text: malformed_text}}),
        ("tasks", {"text": "hi", "deadline": malformed_text}),
        ("tasks", {"text": "hi", "allow": [malformed_text]}),
        ("undo", {"conversation_id": malformed_text, "calls": [malformed_text]}),
    ]:
        headers = {"Content-Type": "application/json"}
        response = alice.post(f"/v1/{path}", content=json.dumps(body), headers=headers)
        assert response.status_code < 500 and response.json(), (path, body)
    assert isinstance(alice.request_json("/tasks"), list) and alice.request_json("/conversations")


@pytest.mark.parametrize("database_backend", ["postgresql"], indirect=True)
def test_database_outage_returns_503_and_server_recovers(
    database_backend, alice, harness, endpoint
):
    server_url, _, database_name = harness.ctx.settings.database_url.rpartition("/")
    with psycopg.connect(f"{server_url}/postgres", autocommit=True) as admin_connection:

        def disconnect_database(_):
            admin_connection.execute(f"ALTER DATABASE {database_name} ALLOW_CONNECTIONS false")
            admin_connection.execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s",
                [database_name],
            )
            return "Lost."

        endpoint.queue_responses(disconnect_database)
        sse_events = parse_sse_events(
            alice.post("/v1/turns", json={"text": "hi", "conversation": "c"}, headers=SSE_HEADERS)
        )
        assert sse_events[-1][0] == "error" and "database" in sse_events[-1][1]["message"]
        assert [alice.get(path).status_code for path in ("/health", "/v1/me")] == [503, 503]
        admin_connection.execute(f"ALTER DATABASE {database_name} ALLOW_CONNECTIONS true")
    assert alice.request_json("/resume", conversation="c")["status"] == "done"
