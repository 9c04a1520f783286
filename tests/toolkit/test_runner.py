"""Tests of approval, atomicity, undo, timeouts and retries in the tool runner."""

import threading
import time

import pytest
from sqlalchemy import text

from agentkit import AgentkitError, Decision, Preview, context, tool
from agentkit.errors import TransientError
from agentkit.toolkit.approval import ApprovalPolicy


@pytest.fixture
def counter(harness):
    """Register an atomic `set_counter` tool with preview and undo, and return its getter."""
    with harness.ctx.db.begin_transaction() as connection:
        connection.execute(text("CREATE TABLE counter AS SELECT 0 AS n"))

    def read_counter():
        with harness.ctx.db.open_connection() as connection:
            return connection.execute(text("SELECT n FROM counter")).scalar()

    def write_counter(new_value):
        with context().db.begin_transaction() as connection:
            connection.execute(text("UPDATE counter SET n = :n"), {"n": new_value})

    def preview_change(to, by):
        target = read_counter() + by if to is None else to
        return Preview(
            f"{read_counter()} → {target}", {"to": target}, state=read_counter(), atomic=True
        )

    def undo_change(done):
        if read_counter() != done.args["to"]:
            raise AgentkitError("The counter was modified after this call.")
        write_counter(done.state)

    @tool(preview=preview_change, undo=undo_change)
    def set_counter(to: int | None = None, by: int | None = None):
        """Set the counter."""
        write_counter(to)
        if to == 13:
            raise ValueError("unlucky")
        return {"n": to}

    harness.tools["set_counter"] = set_counter
    return read_counter


def test_change_needs_approval_without_an_approver(harness, counter):
    call_result = harness.call_tool("set_counter", ApprovalPolicy(), by=2)
    assert (call_result.status, call_result.args, call_result.message) == (
        "needs_approval",
        {"to": 2},
        "0 → 2",
    )
    assert counter() == 0


def test_failed_database_change_is_rolled_back(harness, counter, database_backend):
    assert "unlucky" in harness.expect_error("set_counter", to=13)
    assert counter() == 0


def test_change_is_rejected_if_state_differs_from_the_preview(harness, counter):
    def approve_after_concurrent_write(change):
        harness.expect_result("set_counter", to=7)
        return True

    call_result = harness.call_tool(
        "set_counter", ApprovalPolicy(approver=approve_after_concurrent_write), by=2
    )
    assert (call_result.status, counter()) == ("error", 7)
    assert "after the preview" in call_result.message


def test_edited_arguments_are_previewed_before_execution(harness, counter):
    previews = []

    def edit_then_approve(change):
        previews.append(change.preview)
        return Decision(False, args={"by": 5}) if len(previews) == 1 else True

    harness.call_tool("set_counter", ApprovalPolicy(approver=edit_then_approve), by=2)
    assert (previews, counter()) == (["0 → 2", "0 → 5"], 5)


def test_truthy_non_boolean_does_not_approve(harness, counter):
    assert (
        harness.call_tool("set_counter", ApprovalPolicy(approver=lambda _: "no"), to=1).status
        == "denied"
    )


def test_undo_reverts_one_turn_per_call(harness, counter, database_backend):
    harness.expect_result("set_counter", to=1)
    harness.expect_result("set_counter", to=2)
    assert [undo_event.undone for undo_event in harness.undo_changes()] == [True]
    assert counter() == 1
    harness.undo_changes()
    assert counter() == 0


@pytest.mark.parametrize(
    ("consent", "approvals", "expected_status"),
    [
        ("yes", ApprovalPolicy(auto_approve=True), "ok"),
        ("allow", ApprovalPolicy(auto_approve=True), "needs_approval"),
        ("allow", ApprovalPolicy(allowed_tools=["set_flag"]), "ok"),
        ("allow", ApprovalPolicy(allowed_tools=["other"]), "needs_approval"),
        ("ask", ApprovalPolicy(auto_approve=True, allowed_tools=["set_flag"]), "needs_approval"),
        ("ask", ApprovalPolicy(approver=lambda _: True), "ok"),
    ],
)
def test_required_approval_depends_on_consent_level(harness, consent, approvals, expected_status):
    @tool(preview=lambda: Preview("Set the flag", consent=consent))
    def set_flag():
        """Set a flag."""

    harness.tools["set_flag"] = set_flag
    assert harness.call_tool("set_flag", approvals).status == expected_status


def test_timed_out_change_has_unknown_status_until_it_completes(harness):
    release_event = threading.Event()

    @tool(timeout=0.2, undo=lambda done: None)
    def send_message():
        """Send a message."""
        release_event.wait(5)

    harness.tools["send_message"] = send_message
    assert harness.call_tool("send_message").status == "unknown"
    release_event.set()
    for thread in threading.enumerate():
        if thread.name == "agentkit-change":
            thread.join()
    assert [undo_event.undone for undo_event in harness.undo_changes()] == [True]


def test_reads_are_retried_and_changes_are_not(harness):
    attempt_times = []

    def fail_first_attempt():
        """Raise a transient error on the first attempt."""
        attempt_times.append(time.monotonic())
        if len(attempt_times) == 1:
            raise TransientError("busy")
        return "fine"

    harness.tools["fail_first_attempt"] = tool(effect="read")(fail_first_attempt)
    assert harness.expect_result("fail_first_attempt") == "fine"
    attempt_times.clear()
    harness.tools["fail_first_attempt"] = tool(effect="change")(fail_first_attempt)
    assert (harness.expect_error("fail_first_attempt"), len(attempt_times)) == ("busy", 1)
