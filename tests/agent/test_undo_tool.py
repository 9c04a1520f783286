from pathlib import Path

import pytest

from agentkit import Preview, load_tools, tool
from agentkit.agent.roles import Role
from agentkit.toolkit.approval import ApprovalPolicy

from support.cli import run_cli
from support.model_server import make_tool_call


def write_files(session, *paths):
    session(*(make_tool_call("write_file", path=path, text="text") for path in paths), "Written.")


def request_undo(session):
    return session(make_tool_call("undo_changes"), "Finished.").to_dict()["calls"][0]


def list_files():
    return sorted(path.name for path in Path().iterdir())


def test_successive_undos_revert_turns_in_reverse_order(session, harness):
    for paths in (["a.txt"], ["b.txt"], ["c.txt", "d.txt"]):
        write_files(session, *paths)
    assert len(request_undo(session)["result"]["undone"]) == 2
    assert list_files() == ["a.txt", "b.txt"]
    request_undo(session)
    assert list_files() == ["a.txt"]
    assert run_cli("undo", "--yes").exit_code == 0
    assert list_files() == []
    result = request_undo(session)
    assert result["status"] == "error" and "Nothing to undo" in result["message"]


def test_history_marks_reversed_calls(session, endpoint):
    session(make_tool_call("book_room", when="tomorrow 2pm"), "Booked.")
    request_undo(session)
    session("Yes.")
    results = [
        message["content"]
        for message in endpoint.requests[-1]["messages"]
        if message["role"] == "tool"
    ]
    assert ["since undone" in content for content in results] == [True, False]


def test_new_conversation_undoes_workspace_changes(session, harness):
    for path in ("a.txt", "b.txt", "c.txt"):
        harness.expect_result("write_file", path=path, text="text")
    request_undo(session)
    request_undo(session)
    assert list_files() == ["a.txt"]
    session("Hello.")
    assert "Nothing to undo in this conversation" in request_undo(session)["message"]


def test_turn_with_its_own_changes_cannot_undo(session):
    write_files(session, "a.txt")
    result = session(
        make_tool_call("write_file", path="b.txt", text="text"),
        make_tool_call("undo_changes"),
        "Finished.",
    )
    assert "this turn has made changes" in result.to_dict()["calls"][1]["message"]
    assert list_files() == ["a.txt", "b.txt"]


def test_change_after_undo_in_the_same_turn_is_the_next_target(session):
    write_files(session, "a.txt")
    session(
        make_tool_call("undo_changes"),
        make_tool_call("write_file", path="b.txt", text="text"),
        "Finished.",
    )
    assert list_files() == ["b.txt"]
    assert request_undo(session)["status"] == "ok"
    assert list_files() == []


def test_conflict_is_an_error_and_reverts_nothing(session):
    write_files(session, "a.txt", "b.txt")
    Path("a.txt").write_text("edited")
    result = request_undo(session)
    assert result["status"] == "error" and "a.txt was modified" in result["message"]
    assert list_files() == ["a.txt", "b.txt"]


def test_interrupted_external_change_is_never_skipped(session):
    @tool(undo=lambda _: None)
    def send_order() -> str:
        """Send an order."""
        raise TimeoutError

    session.tools = [send_order]
    write_files(session, "a.txt")
    session(make_tool_call("send_order"), "Finished.")
    for _ in range(2):
        assert "unknown whether it happened" in request_undo(session)["message"]
    assert list_files() == ["a.txt"]


def test_exception_in_an_undo_function_leaves_the_files_unchanged(session):
    @tool(undo=lambda _: 1 / 0)
    def set_flag() -> str:
        """Set a flag."""
        return "Set."

    session.tools = [set_flag]
    session(
        make_tool_call("set_flag"),
        make_tool_call("write_file", path="a.txt", text="text"),
        "Finished.",
    )
    assert "ZeroDivisionError" in request_undo(session)["message"]
    assert list_files() == ["a.txt"]


def test_irreversible_turn_is_reported_once_and_then_skipped(harness):
    harness.expect_result("write_file", path="a.txt", text="text")
    harness.expect_result("restart_service", service="web")
    assert "(cannot be undone)" in harness.preview_change("undo_changes").preview
    assert "It cannot be undone" in harness.expect_error("undo_changes")
    harness.expect_result("undo_changes")
    assert list_files() == []


def test_approval_covers_only_the_previewed_changes(harness, endpoint):
    harness.expect_result("write_file", path="a.txt", text="text")
    endpoint.queue_responses(make_tool_call("undo_changes"), "Finished.")
    pending_result = run_cli("ask", "Undo that", "--json").json
    assert "a.txt" in pending_result["calls"][0]["message"]
    harness.expect_result("write_file", path="b.txt", text="text")
    resumed_result = run_cli("resume", pending_result["conversation"], "--yes", "--json").json
    assert "changed after the preview" in resumed_result["calls"][0]["message"]
    assert list_files() == ["a.txt", "b.txt"]


def test_conversation_with_a_running_turn_is_not_undone(harness):
    harness.expect_result("write_file", path="a.txt", text="text")
    (conversation,) = harness.ctx.journal.list_conversations(1, include_direct=True)
    with harness.ctx.journal.lock_conversation(conversation.id):
        assert "Another turn is running" in harness.expect_error("undo_changes")
    assert list_files() == ["a.txt"]


@pytest.mark.parametrize(
    ("consent", "approvals", "expected_status"),
    [
        ("yes", ApprovalPolicy(), "needs_approval"),
        ("yes", ApprovalPolicy(allowed_tools=["undo_changes"]), "ok"),
        ("allow", ApprovalPolicy(auto_approve=True), "needs_approval"),
        (
            "allow",
            ApprovalPolicy(auto_approve=True, allowed_tools=["undo_changes"]),
            "needs_approval",
        ),
        ("allow", ApprovalPolicy(allowed_tools=["undo_changes", "set_flag"]), "ok"),
        (
            "ask",
            ApprovalPolicy(auto_approve=True, allowed_tools=["undo_changes", "set_flag"]),
            "needs_approval",
        ),
        ("ask", ApprovalPolicy(approver=lambda _: True), "ok"),
    ],
)
def test_undo_needs_the_strictest_consent(session, harness, consent, approvals, expected_status):
    @tool(preview=lambda: Preview("Set the flag", consent=consent), undo=lambda _: None)
    def set_flag() -> str:
        """Set a flag."""
        return "Set."

    session.tools = [set_flag]
    harness.tools = {**harness.tools, "set_flag": set_flag}
    session(
        make_tool_call("set_flag"),
        make_tool_call("write_file", path="a.txt", text="text"),
        "Finished.",
    )
    assert harness.call_tool("undo_changes", approvals).status == expected_status


def test_undo_tool_is_excluded_from_subagents():
    names = {
        selected_tool.name
        for selected_tool in Role("all", "", ("*",), "").select_tools(load_tools())
    }
    assert "book_room" in names and "undo_changes" not in names
