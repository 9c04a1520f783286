from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from agentkit import BufferMemory
from agentkit.toolkit.approval import ApprovalPolicy

from support.cli import run_cli
from support.model_server import make_tool_call
from support.terminal import PseudoTerminal


def search_history(query):
    return [
        (match["name"], match["turn"])
        for match in run_cli("history", "--search", query, "--json").json
    ]


def test_history_search_matches_messages_replies_and_tool_results(database_backend, open_session):
    first_session, second_session = open_session("one"), open_session("two")
    first_session("Hello")
    first_session('Is the ÉCOLE "100%" ready?', "预算已经批准。")
    second_session("Book it", make_tool_call("book_room", when="tomorrow 2pm"), "Done.")
    second_session("hello")
    assert search_history("HELLO") == [("two", 2), ("one", 1)]
    assert (
        search_history("ready école")
        == search_history('"100%"')
        == search_history("预算")
        == [("one", 2)]
    )
    assert search_history("bk-1001") == [("two", 1)]
    assert search_history("workspace") == search_history("h_llo") == []
    assert "ÉCOLE" in run_cli("history", "--search", "ready").stdout
    assert "No conversation" in run_cli("history", "--search", "absent").stdout


def test_markdown_export_escapes_untrusted_text(open_session, workspace):
    session = open_session("<b>notes")
    (workspace / "a.txt").write_text("```\n<script>alert(1)</script>")
    session("# Read <i>it</i>", make_tool_call("read_file", path="a.txt"), "It is **short**.")
    session("More", "![x](http://127.0.0.1/x.png)")
    session("Code", "```python\nunfinished")
    session("End")
    assert run_cli("history", "<b>notes", "--export", "out.md").exit_code == 0
    text = (workspace / "out.md").read_text()
    html = MarkdownIt().render(text)
    assert "<strong>short</strong>" in html
    assert html.count("<h2>") == 4
    assert not any(tag in html for tag in ("<script", "<img", "<i>", "<b>"))
    assert run_cli("history", "<b>notes", "--export", "-").stdout.strip() == text.strip()
    assert "exists" in run_cli("history", "<b>notes", "--export", "a.txt").stderr


def test_fork_copies_turns_without_duplicating_changes_or_usage(
    database_backend, open_session, harness
):
    session = open_session("main")
    session("Scale web", make_tool_call("scale_service", service="web", by=1), "Scaled.")
    session("A later thought")
    session(
        "Again", make_tool_call("scale_service", service="web", by=1), approvals=ApprovalPolicy()
    )
    usage_before = run_cli("usage", "--json").json
    assert run_cli("history", "main", "--fork", "early", "--turn", "1").exit_code == 0
    assert run_cli("history", "main", "--fork", "whole").exit_code == 0
    assert run_cli("usage", "--json").json == usage_before
    forked_session = open_session("early")
    forked_session("What now?")
    assert "Scaled." in forked_session.last_request_text
    assert "later thought" not in forked_session.last_request_text
    session.endpoint.queue_responses("Not done.")
    run_cli("resume", "whole", "--yes")
    assert harness.expect_result("get_metrics", service="web")["services"][0]["replicas"] == 4
    assert len(harness.undo_changes()) == 1
    assert run_cli("undo", "--yes", "--json").json["output"].startswith(("Nothing", "There is"))
    assert "What now?" not in str(BufferMemory("main").messages)
    assert "exists" in run_cli("history", "main", "--fork", "early").stderr
    assert "has 3" in run_cli("history", "main", "--fork", "x", "--turn", "4").stderr


def test_delete_removes_conversation_content_from_the_data_directory(
    open_session, harness, workspace
):
    (workspace / "old.txt").write_text("zebra-quartz")
    open_session("other")("Keep me")
    session = open_session("private")
    session("delete old.txt zebra-quartz", make_tool_call("delete_file", path="old.txt"), "Gone.")

    def find_files_with_marker():
        files = (path for path in Path(harness.ctx.settings.home.data).rglob("*") if path.is_file())
        return [path for path in files if b"zebra" in path.read_bytes()]

    assert run_cli("history", "private", "--delete").exit_code == 3
    assert len(find_files_with_marker()) >= 2
    assert run_cli("history", "private", "--delete", "--yes", "--json").json["status"] == "done"
    assert find_files_with_marker() == []
    assert [conversation["name"] for conversation in run_cli("history", "--json").json] == ["other"]


@pytest.mark.parametrize(
    "arguments", ["--delete", "a --delete --fork b", "a --turn 2", "a --search b", "--export x"]
)
def test_incompatible_history_options_are_rejected(arguments):
    assert run_cli("history", *arguments.split()).exit_code == 2


def run_repl(*lines):
    result = run_cli("--conversation", "talk", stdin="\n".join(lines))
    return result.stdout + result.stderr


def test_memory_slash_command_lists_and_edits_facts(endpoint, harness):
    assert "Nothing is remembered" in run_repl("/memory")
    output = run_repl(
        "/memory add I like jazz",
        "/memory add --here Reports go in out/",
        "/memory add I like tea",
        "/memory edit m2 Reports go in build/",
        "/memory forget tea",
        "/memory edit M9 x",
    )
    assert "No memory matches 'M9'" in output
    table_rows = run_repl("/memory").splitlines()[2:4]
    assert [line.split() for line in table_rows] == [
        ["M4", "Reports", "go", "in", "build/", "this", "folder"],
        ["M1", "I", "like", "jazz", "everywhere"],
    ]
    assert "Reports" not in run_repl("/memory jazz")
    harness.undo_changes()
    assert "I like tea" in run_repl("/memory")


def test_slash_commands_compact_export_search_and_fork(endpoint, workspace):
    assert "has no messages" in run_repl("/export")
    endpoint.queue_responses("One.", "Two.", "Goal: count.", "Three.")
    output = run_repl(
        "first", "second", "/context", "/compact", "/context", "/export", "/search second"
    )
    for expected_text in (
        "Turns kept whole (2)",
        "Folded 2 turns",
        "Turns kept whole (0)",
        "Goal: count.",
    ):
        assert expected_text in output
    assert "Two." in (workspace / "conversation-talk.md").read_text()
    assert "You are now in branch" in run_repl("/fork 1 branch", "third", "/delete talk")
    assert "second" not in str(endpoint.requests[-1]["messages"])
    assert search_history("first") == [("branch", 1), ("talk", 1)]


def test_terminal_renders_checklist_and_subagents_and_confirms_deletion(endpoint):
    endpoint.queue_responses(
        make_tool_call("checklist", steps=["grow web", "report"]),
        make_tool_call("delegate", tasks=[{"agent": "ops", "task": "grow web"}]),
        make_tool_call("scale_service", service="web", by=1),
        "It has 4.",
        "Finished.",
    )
    terminal = PseudoTerminal("--conversation", "talk")
    try:
        terminal.submit_prompt("go", "3 to 4")
        terminal.send_line("y", "Finished.")
        for line in ("main → ops: grow web", "✓ ops: scale_service", "ops → main: It has 4."):
            assert line in terminal.text
        terminal.wait_for_text("[ ] report")
        terminal.submit_prompt("/delete", "for good?")
        terminal.send_line("y", "Deleted talk.")
    finally:
        terminal.child.close(force=True)
    assert run_cli("history", "--json").json == []
