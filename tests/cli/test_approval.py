"""Tests that an approval covers only the preview that was shown."""

import shlex

import pytest

from agentkit.toolkit.approval import ApprovalPolicy, Decision
from agentkit.toolkit.direct_call import call_tool, revoke_tool_permission
from agentkit.toolkit.threads import run_sync

from support.cli import run_cli
from support.model_server import make_tool_call


def get_approval_arguments(result):
    return shlex.split(result.stderr.rpartition("To approve it: agentkit ")[2])


def test_pending_change_prints_diff_without_terminal(endpoint, create_file):
    create_file("app.ini", "port=1\n")
    endpoint.queue_responses(make_tool_call("edit_file", path="app.ini", old="1", new="2"))
    for arguments in (
        ["ask", "Edit it", "--conversation", "c"],
        ["resume", "c"],
        ["call", "edit_file", "path=app.ini", "old=1", "new=2"],
    ):
        result = run_cli(*arguments)
        assert result.exit_code == 3
        assert "-port=1\n+port=2\n" in result.stderr
    assert "+port=2" in run_cli("resume", "c", "--json").json["waiting"][0]["diff"]


def test_piped_repl_prints_diff_of_pending_change(endpoint):
    endpoint.queue_responses(make_tool_call("write_file", path="a.txt", text="x" * 300 + "end"))
    assert "xend" in run_cli(stdin="Write it\n").stdout


def test_diff_shows_edit_inside_long_line(harness, create_file):
    create_file("a.js", "a" * 50_000 + "admin=false" + "b" * 50_000 + "\n")
    diff = harness.preview_change("edit_file", path="a.js", old="false", new="true").diff
    removed_line, added_line = diff.splitlines()[3:]
    assert "aadmin=falseb" in removed_line
    assert "aadmin=trueb" in added_line
    assert len(diff) < 2000


@pytest.mark.parametrize(
    ("old_text", "new_text"),
    [
        ("", "x" * 5000 + "MARKER"),
        ("", "x\n" * 3000 + "MARKER\n"),
        (f"1\n{'x' * 3000}old\n2\n", f"3\n{'x' * 3000}MARKER\n4\n"),
    ],
    ids=["long-line", "many-lines", "middle-line"],
)
def test_diff_shows_all_new_text(harness, create_file, old_text, new_text):
    create_file("a.txt", old_text)
    assert "MARKER" in harness.preview_change("write_file", path="a.txt", text=new_text).diff


@pytest.mark.parametrize(
    ("granted_arguments", "next_arguments", "expected_status"),
    [
        ("get pods", "get services -n web", "ok"),
        ("get pods", "rollout undo", "needs_approval"),
        ("rollout status deploy/web", "rollout status deploy/api", "ok"),
        ("rollout status deploy/web", "rollout undo deploy/web", "needs_approval"),
        ("rollout -n web status", "rollout -n web undo", "needs_approval"),
        ("-n web get pods", "-n web delete pods", "needs_approval"),
        ("-c 1+1", "-c 1+1", "ok"),
        ("-c 1+1", "-c 2+2", "needs_approval"),
    ],
)
def test_always_covers_program_and_subcommand(
    harness, granted_arguments, next_arguments, expected_status
):
    harness.write_config('[commands]\nallow = ["echo", "true"]')
    ctx = harness.ctx
    conversation = ctx.journal.open_conversation("c", ctx.workspace)

    def run_command(command, approver=None):
        args, approvals = {"command": command}, ApprovalPolicy(approver)
        return run_sync(
            call_tool(ctx, harness.tools, "run_command", args, approvals, conversation)
        ).status

    assert run_command(f"echo {granted_arguments}", lambda _: Decision(True, always=True)) == "ok"
    assert run_command(f"echo {next_arguments}") == expected_status
    assert run_command(f"true {granted_arguments}") == "needs_approval"
    revoke_tool_permission(ctx, conversation, "run_command")
    assert run_command(f"echo {granted_arguments}") == "needs_approval"


def request_write():
    return run_cli("call", "write_file", "path=new.txt", "text=x", "--conversation", "c")


@pytest.mark.parametrize("uses_digest", [False, True])
def test_resume_does_not_approve_change_that_displaced_preview(create_file, uses_digest):
    path = create_file("keep.txt", "x")
    write_arguments = get_approval_arguments(request_write())
    run_cli("call", "delete_file", "path=keep.txt", "--conversation", "c")
    result = run_cli(*(write_arguments if uses_digest else ["resume", "c", "--yes"]))
    assert (result.exit_code, path.exists()) == (3, True)
    assert "Nothing was approved" in result.stderr
    assert "Delete keep.txt" in result.stdout
    assert (run_cli(*get_approval_arguments(result)).exit_code, path.exists()) == (0, False)


def test_digest_does_not_approve_change_after_approved_preview(create_file):
    path = create_file("keep.txt", "x")
    write_arguments = get_approval_arguments(request_write())
    assert run_cli("resume", "c", "--yes").exit_code == 0
    run_cli("call", "delete_file", "path=keep.txt", "--conversation", "c")
    assert (run_cli(*write_arguments).exit_code, path.exists()) == (3, True)
    assert (run_cli("resume", "c", "--yes").exit_code, path.exists()) == (0, False)


def test_resume_without_name_does_not_choose_between_pending_changes(create_file):
    path = create_file("keep.txt", "x")
    request_write()
    run_cli("call", "delete_file", "path=keep.txt", "--conversation", "d")
    result = run_cli("resume", "--yes")
    assert (result.exit_code, path.exists()) == (1, True)
    assert "d and c" in result.stderr


def test_yes_flag_does_not_approve_code_in_tools_option_directory(create_file):
    create_file("extra/notes.md")
    options = ["text=x", "--yes", "--tools", "extra"]
    assert run_cli("call", "write_file", "path=extra/a.py", *options).exit_code == 3
    assert run_cli("call", "write_file", "path=extra/a.md", *options).exit_code == 0
