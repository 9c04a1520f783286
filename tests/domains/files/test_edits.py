"""Tests for writing, editing, moving and deleting files, and for undo."""

import os
import shutil
import stat
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentkit.toolkit.approval import ApprovalPolicy
from agentkit.workspace import edits

from support import skip_missing_dependency

ORIGINAL_CONTENT = "\ufeffone\r\ntwo\r\nthree".encode()
MUTATING_CALLS = [
    ("write_file", {"path": "a.txt", "text": "new\n"}),
    ("write_file", {"path": "a.txt", "text": "four", "append": True}),
    ("edit_file", {"path": "a.txt", "old": "two", "new": "2"}),
    ("move_file", {"path": "a.txt", "to": "deep/er/b.txt"}),
    ("delete_file", {"path": "a.txt"}),
]


@pytest.fixture
def sample_file(create_file):
    path = create_file("a.txt", ORIGINAL_CONTENT)
    path.chmod(0o750)
    return path


def snapshot_directory(directory):
    return {
        path: path.is_file() and (path.read_bytes(), path.stat().st_mode, path.stat().st_mtime_ns)
        for path in directory.rglob("*")
    }


def test_edit_preview_shows_diff_without_modifying_file(harness, create_file):
    path = create_file(
        "a.txt", text := "".join(f"line {line_number}\n" for line_number in range(1, 100))
    )
    change = harness.preview_change("edit_file", path="./a.txt", old="line 50", new="fifty")
    assert change.args["path"] == "a.txt"
    assert "@@ -47,7 +47,7 @@\n line 47\n line 48\n line 49\n-line 50\n+fifty\n" in change.diff
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("tool_name", "args", "expected_content"),
    [
        ("write_file", {"text": "a\nb\n"}, "\ufeffa\r\nb\r\n"),
        ("write_file", {"text": "4", "append": True}, "\ufeffone\r\ntwo\r\nthree\r\n4\r\n"),
        ("edit_file", {"old": "one\ntwo", "new": "1\n\\2"}, "\ufeff1\r\n\\2\r\nthree"),
        ("edit_file", {"old": "\nthree", "new": ""}, "\ufeffone\r\ntwo"),
    ],
)
def test_line_endings_bom_and_permissions_are_preserved(
    harness, sample_file, tool_name, args, expected_content
):
    assert harness.expect_result(tool_name, path="a.txt", **args)["path"] == "a.txt"
    assert (sample_file.read_bytes().decode(), stat.S_IMODE(sample_file.stat().st_mode)) == (
        expected_content,
        0o750,
    )


def test_edit_preserves_mixed_line_endings(harness, create_file):
    path = create_file("a.txt", "a\r\nb\nc\r\n")
    harness.expect_result("edit_file", path="a.txt", old="b", new="x\ny")
    assert path.read_bytes() == b"a\r\nx\ny\nc\r\n"


@pytest.mark.parametrize(
    ("codec", "requested_encoding"), [("cp1252", "cp1252"), ("utf-16-be", "utf-16")]
)
def test_edit_preserves_encoding(harness, create_file, codec, requested_encoding):
    bom = "\ufeff" if requested_encoding.startswith("utf") else ""
    path = create_file("a.txt", f"{bom}café 1".encode(codec))
    assert "encoding=" in harness.expect_error("edit_file", path="a.txt", old="1", new="2")
    harness.expect_result("edit_file", path="a.txt", old="1", new="2", encoding=requested_encoding)
    assert path.read_bytes() == f"{bom}café 2".encode(codec)


@pytest.mark.parametrize(
    ("tool_name", "args"), [*MUTATING_CALLS, ("write_file", {"path": "new/dir/b.txt", "text": "b"})]
)
def test_undo_restores_content_mode_and_mtime(harness, sample_file, workspace, tool_name, args):
    initial_snapshot = snapshot_directory(workspace)
    harness.expect_result(tool_name, **args)
    assert snapshot_directory(workspace) != initial_snapshot
    harness.undo_changes()
    assert snapshot_directory(workspace) == initial_snapshot


def test_multiple_changes_to_one_file_are_undone_in_reverse_order(harness, sample_file):
    for tool_name, args in MUTATING_CALLS[2::-1]:
        harness.expect_result(tool_name, **args)
    for _ in range(3):
        harness.undo_changes()
    assert sample_file.read_bytes() == ORIGINAL_CONTENT


@pytest.mark.parametrize(("tool_name", "args"), MUTATING_CALLS)
def test_undo_skips_file_modified_after_the_change(
    harness, sample_file, workspace, tool_name, args
):
    harness.expect_result(tool_name, **args)
    sample_file.write_text("mine")
    initial_snapshot = snapshot_directory(workspace)
    assert "Left alone" in harness.undo_changes()[0].message
    assert snapshot_directory(workspace) == initial_snapshot


def test_undo_rejects_parent_directory_replaced_by_symlink(
    harness, create_file, workspace, tmp_path
):
    create_file("notes/a.txt", "a")
    harness.expect_result("delete_file", path="notes/a.txt")
    (workspace / "notes").rmdir()
    (workspace / "notes").symlink_to(tmp_path)
    assert "Left alone" in harness.undo_changes()[0].message
    assert not (tmp_path / "a.txt").exists()


def test_undo_reports_missing_backup(harness, sample_file, tmp_path):
    harness.expect_result("delete_file", path="a.txt")
    shutil.rmtree(tmp_path / "home/undo")
    assert "expired" in harness.undo_changes()[0].message


@pytest.mark.parametrize(("tool_name", "args"), MUTATING_CALLS)
def test_change_is_rejected_if_file_is_modified_after_preview(
    harness, sample_file, tool_name, args
):
    def edit_then_approve(change):
        sample_file.write_text("one two mine")
        return True

    assert (
        "after the preview"
        in harness.call_tool(tool_name, ApprovalPolicy(approver=edit_then_approve), **args).message
    )
    assert sample_file.read_text() == "one two mine"


def test_failed_write_preserves_original_and_removes_temporary_file(
    harness, sample_file, workspace, monkeypatch
):
    initial_snapshot, original_copy = snapshot_directory(workspace), shutil.copyfileobj

    def copy_with_enospc(source, destination):
        if str(destination.name).startswith(str(workspace)):
            raise OSError(28, "No space left on device")
        original_copy(source, destination)

    monkeypatch.setattr(shutil, "copyfileobj", copy_with_enospc)
    for path in ("a.txt", "new/b.txt"):
        assert "No space left" in harness.expect_error("write_file", path=path, text="new")
    assert snapshot_directory(workspace) == initial_snapshot


@pytest.mark.parametrize(
    ("tool_name", "args", "expected_message"),
    [
        ("edit_file", {"path": "b.txt", "old": "x", "new": "y"}, "lines 1 and 2"),
        ("edit_file", {"path": "b.txt", "old": "aa", "new": "y"}, "more than once"),
        ("edit_file", {"path": "b.txt", "old": "z", "new": "y"}, "was not found"),
        ("edit_file", {"path": "b.txt", "old": "", "new": "y"}, "text to replace"),
        ("edit_file", {"path": "c.txt", "old": "x", "new": "y"}, "Did you mean dir/c.txt"),
        ("edit_file", {"path": "b.txt", "old": "aaa", "new": "中", "encoding": "ascii"}, "encode"),
        ("move_file", {"path": "a.txt", "to": "b.txt"}, "never overwrites"),
        ("move_file", {"path": "a.txt", "to": "../a.txt"}, "outside"),
        ("move_file", {"path": ".env", "to": "env.txt"}, "is protected"),
        ("delete_file", {"path": "dir"}, "is a directory"),
        ("delete_file", {"path": "*.txt"}, "is a glob"),
        ("write_file", {"path": "dir", "text": ""}, "not a regular file"),
        ("write_file", {"path": "a.txt/b", "text": ""}, "not a directory"),
        ("write_file", {"path": "a.docx", "text": ""}, "valid .docx"),
        ("write_file", {"path": ".env", "text": ""}, "is protected"),
        ("write_file", {"path": "dangling", "text": ""}, "outside"),
    ],
)
def test_rejected_call_does_not_modify_workspace(
    harness, sample_file, create_file, workspace, tool_name, args, expected_message
):
    create_file("b.txt", "x aaa\nx\n")
    create_file("dir/c.txt")
    create_file(".env", "A=1")
    (workspace / "dangling").symlink_to("../elsewhere.txt")
    initial_snapshot = snapshot_directory(workspace)
    assert expected_message in harness.expect_error(tool_name, **args)
    assert snapshot_directory(workspace) == initial_snapshot


def test_move_into_directory_preserves_name_without_hard_link_support(
    harness, sample_file, monkeypatch
):
    def raise_permission_error(*args, **options):
        raise PermissionError

    monkeypatch.setattr(os, "link", raise_permission_error)
    assert harness.expect_result("move_file", path="a.txt", to="old/")["path"] == "old/a.txt"
    assert (sample_file.parent / "old/a.txt").read_bytes() == ORIGINAL_CONTENT


def test_edit_follows_symlink_and_delete_does_not(harness, sample_file, workspace):
    (link := workspace / "link").symlink_to("a.txt")
    harness.expect_result("edit_file", path="link", old="two", new="2")
    harness.expect_result("delete_file", path="link")
    assert (b"2" in sample_file.read_bytes(), link.is_symlink()) == (True, False)
    harness.undo_changes()
    assert link.readlink().name == "a.txt"


@pytest.mark.parametrize(
    "path",
    ["tools/x.py", "Tools/x.py", "prompts/a/b.md", "agentkit.toml", "sub/.git/hooks/x", "lib/x.md"],
)
def test_write_to_sensitive_path_requires_interactive_approval(
    harness, sample_file, workspace, path
):
    (workspace / "lib").mkdir()
    (workspace / "prompts").symlink_to("lib")
    automatic_approvals = ApprovalPolicy(
        auto_approve=True, allowed_tools=["write_file", "move_file"]
    )
    assert (
        harness.call_tool("write_file", automatic_approvals, path=path, text="").status
        == "needs_approval"
    )
    assert (
        harness.call_tool("move_file", automatic_approvals, path="a.txt", to=path).status
        == "needs_approval"
    )
    assert (
        harness.call_tool(
            "write_file", ApprovalPolicy(approver=lambda _: True), path=path, text=""
        ).status
        == "ok"
    )


def test_nested_tools_directory_is_not_sensitive(harness):
    assert harness.expect_result("write_file", path="garden/tools/list.md", text="")


def test_redaction_mask_cannot_overwrite_api_key(harness, create_file, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key-123456")
    create_file("app.ini", "key=made-up-key-123456\nport=1\n")
    text = harness.expect_result("read_file", path="app.ini")["text"].replace("=1", "=2")
    assert "would overwrite" in harness.expect_error("write_file", path="app.ini", text=text)
    assert (
        "made-up"
        not in harness.preview_change("edit_file", path="app.ini", old="t=1", new="t=2").diff
    )


def test_preview_reports_binary_content_and_truncated_diff(harness, create_file):
    create_file("a.bin", b"\0\1")
    assert "cannot be shown" in harness.preview_change("write_file", path="a.bin", text="x").preview
    create_file("b.txt", "x\n" * 3000)
    assert "not shown" in harness.preview_change("write_file", path="b.txt", text="y\n").diff


TEXTS = st.lists(st.sampled_from(["a\n", "b\n", "a\n" * 9, "c"]), max_size=9).map("".join)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(TEXTS, TEXTS)
def test_diff_is_accepted_by_git_apply(create_file, old_content, new_content):
    if not shutil.which("git"):
        skip_missing_dependency("git")
    path = create_file("a.txt", old_content)
    if patch := edits.format_diff("a.txt", old_content, new_content):
        subprocess.run(["git", "apply"], input=patch.encode(), check=True)
    assert path.read_text() == new_content
