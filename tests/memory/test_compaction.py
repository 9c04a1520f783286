import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentkit import AgentkitError
from agentkit.memory.buffer import MAX_BUFFERED_TURNS
from agentkit.memory.compaction import truncate_middle
from agentkit.store.events import EphemeralEvent
from agentkit.text.sanitize import estimate_tokens
from agentkit.toolkit.approval import ApprovalPolicy
from agentkit.toolkit.threads import run_sync

from support.model_server import ErrorResponse, make_tool_call

LONG_TEXT = "这是一段很长的话。" * 40


@pytest.fixture
def small_context_window(endpoint, monkeypatch):
    monkeypatch.setenv("AGENTKIT_CONTEXT_WINDOW", "8000")
    monkeypatch.setenv("AGENTKIT_RETRIES", "0")


def book_room(session, time_range="tomorrow 2-3pm"):
    return (
        session(f"Book {time_range}", make_tool_call("book_room", when=time_range), "Booked.")
        .calls[0]
        .result["id"]
    )


def send_filler_turns(session, turn_count=12):
    for turn_index in range(turn_count):
        assert session(f"filler {turn_index} {LONG_TEXT}").status == "done"


def test_compaction_summarizes_old_turns_and_pins_ids(open_session, small_context_window, endpoint):
    session = open_session("long")
    session("This is about ticket OPS-4411.")
    active_id, cancelled_id = book_room(session), book_room(session, "Friday 2-3pm")
    session("Drop the second", make_tool_call("cancel_booking", id=cancelled_id), "Dropped.")
    send_filler_turns(session, 20)
    assert "filler 0 " in session.summary_requests[0]["messages"][0]["content"]
    assert "Goal: keep going." in session.summary_requests[-1]["messages"][0]["content"]
    for request in endpoint.requests:
        assert estimate_tokens(json.dumps(request, ensure_ascii=False)) < 8400
    for checked_session in (session, open_session("long")):
        checked_session("And now?")
        assert "Goal: keep going." in checked_session.last_request_text
        assert active_id in checked_session.last_request_text
        assert "OPS-4411" in checked_session.last_request_text
        assert cancelled_id not in checked_session.last_request_text
        assert "filler 19 " in checked_session.last_request_text
        assert "filler 0 " not in checked_session.last_request_text
    assert len(session.executor.memory.messages) > 50


def test_pinned_id_trimming_retains_oldest_and_newest(open_session, small_context_window):
    session = open_session()
    for id_prefix in range(10, 20):
        session(
            " and then ticket ".join(f"OPS-{id_prefix}{last_digit}" for last_digit in range(10))
        )
    run_sync(session.executor.compact_conversation())
    session("Which?")
    assert [
        f"- OPS-{ticket_number}:" in session.last_request_text for ticket_number in (100, 150, 199)
    ] == [True, False, True]


def test_request_prefix_changes_only_on_compaction(open_session, endpoint):
    session = open_session()
    for turn_index in range(MAX_BUFFERED_TURNS + 6):
        session(f"turn {turn_index}")
    histories = [request["messages"] for request in endpoint.requests if "tools" in request]
    prefix_changes = [
        next_history[: len(previous_history)] != previous_history
        for previous_history, next_history in pairwise(histories)
    ]
    assert sum(prefix_changes) == len(session.summary_requests) == 1


def test_failed_compaction_preserves_turns_for_retry(open_session, small_context_window):
    session = open_session("long")
    session.summary_reply = ErrorResponse(500, "down")
    booking_id = book_room(session)
    session("The code word is heron.")
    send_filler_turns(session)
    assert booking_id in session.last_request_text
    assert len(session.summary_requests) == 1
    assert any(
        "not yet summarised" in event.text
        for event in session.events
        if isinstance(event, EphemeralEvent)
    )
    reopened_session = open_session("long")
    reopened_session("Go on")
    assert "heron" in reopened_session.summary_requests[0]["messages"][0]["content"]


def test_compaction_succeeds_when_the_context_window_is_overstated(open_session, endpoint):
    def enforce_request_limit(step):
        def handle_request(request):
            byte_count = len(json.dumps(request["messages"], ensure_ascii=False).encode())
            return (
                step
                if byte_count < 6000
                else ErrorResponse(400, "Too long.", "context_length_exceeded")
            )

        return handle_request

    session = open_session()
    session.summary_reply = enforce_request_limit("Goal: fit.")
    for turn_index in range(16):
        assert (
            session(
                f"filler {turn_index} {LONG_TEXT}", *[enforce_request_limit("Fine.")] * 4
            ).status
            == "done"
        )
    assert "Goal: fit." in session.last_request_text


def test_summary_model_setting_selects_the_compaction_model(
    open_session, small_context_window, monkeypatch, endpoint
):
    monkeypatch.setenv("AGENTKIT_SUMMARY_MODEL", "cheap")
    session = open_session()
    send_filler_turns(session)
    assert {request["model"] for request in session.summary_requests} == {"cheap"}
    assert endpoint.requests[-1]["model"] == "test-model"


def test_constrained_calling_compacts_without_a_model_request(open_session, monkeypatch):
    monkeypatch.setenv("AGENTKIT_TOOL_CALLING", "constrained")
    session = open_session()
    for turn_index in range(3):
        session(f"hello {turn_index}", "remark", "say: Hello.")
    assert run_sync(session.executor.compact_conversation()) == 3
    assert "> hello 0" in run_sync(session.executor.measure_context_usage()).summary
    assert session("hello again", "remark", "say: Hello.").output == "Hello."
    assert session.summary_requests == []


def test_recall_searches_compacted_turns(open_session):
    session = open_session()
    session("The code word is heron.")
    session("Nice weather.")
    assert run_sync(session.executor.compact_conversation()) == 2
    recall_result = session(
        "What was it?", make_tool_call("recall", query="code word"), "Heron."
    ).calls[0]
    assert recall_result.result["earlier"] == [
        "Turn 1\nUser: The code word is heron.\nAssistant: Fine."
    ]


def test_undo_of_a_compacted_turn_is_reported_to_the_model(open_session, harness):
    session = open_session()
    book_room(session)
    run_sync(session.executor.compact_conversation())
    harness.undo_changes()
    session("Is it booked?")
    assert "since undone" in session.last_request_text


def test_manual_compaction_skips_pending_turn_and_raises_on_failure(
    open_session, small_context_window, endpoint
):
    session = open_session()
    assert run_sync(session.executor.compact_conversation()) == 0
    session("Hello")
    session(
        "Scale web",
        make_tool_call("scale_service", service="web", by=1),
        "Done.",
        approvals=ApprovalPolicy(),
    )
    session.summary_reply = ErrorResponse(500, "down")
    with pytest.raises(AgentkitError, match="down"):
        run_sync(session.executor.compact_conversation())
    session.summary_reply = "Goal: scale."
    assert run_sync(session.executor.compact_conversation()) == 1
    result = run_sync(session.executor.resume_turn())
    assert (result.output, result.calls[0].status) == ("Done.", "ok")
    assert "Goal: scale." in session.last_request_text


def test_open_checklist_is_retained_after_compaction(open_session):
    session = open_session()
    session(
        "Plan",
        make_tool_call("checklist", steps=["book", "write the agenda"], done=[1]),
        "Half done.",
    )
    run_sync(session.executor.compact_conversation())
    session("Go on")
    assert "still open: write the agenda" in session.last_request_text


@given(st.text(), st.integers(0, 50))
def test_truncated_text_fits_the_token_limit(text, max_tokens):
    assert estimate_tokens(truncate_middle(text, max_tokens)) <= max_tokens + 4
