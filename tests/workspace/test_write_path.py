"""Tests that writes keep links, attributes and other writers' data, and confirm replacements."""

import os
import resource
import stat
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from agentkit.errors import AgentkitError
from agentkit.toolkit.approval import ApprovalPolicy
from agentkit.workspace import file_locks
from agentkit.workspace.atomic_writer import write_output_file
from agentkit.workspace.backups import Backup

from support.cli import run_cli

CONTENT_CHANGES = [
    ("write_file", {"text": "b\n", "append": True}, "alpha\nb\n"),
    ("write_file", {"text": "b\n"}, "b\n"),
    ("edit_file", {"old": "alpha", "new": "alphabet"}, "alphabet\n"),
]


@contextmanager
def limit_file_size(max_bytes):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def run_backtest(*arguments):
    rows = (f"2027-03-01T00:{minute:02}:00,{100 + minute}\n" for minute in range(30))
    Path("in.csv").write_text("timestamp,requests\n" + "".join(rows))
    return run_cli("autopilot", "--trace", "in.csv", "--capacity", "50", *arguments)


@pytest.mark.parametrize(("tool_name", "args", "expected_text"), CONTENT_CHANGES)
def test_later_output_of_an_open_writer_is_kept(
    harness, create_file, tool_name, args, expected_text
):
    path = create_file("live.log", "alpha\n")
    with path.open("a") as stream:
        harness.expect_result(tool_name, path="live.log", **args)
        stream.write("later\n")
    assert path.read_text() == f"{expected_text}later\n"
    assert not harness.undo_changes()[0].undone


@pytest.mark.parametrize("has_hard_link", [False, True])
@pytest.mark.parametrize(("tool_name", "args", "expected_text"), CONTENT_CHANGES)
def test_change_and_undo_keep_hard_links_and_attributes(
    harness, create_file, has_hard_link, tool_name, args, expected_text
):
    path = link_path = create_file("a.txt", "alpha\n")
    try:
        os.setxattr(path, "user.tag", b"red")
    except AttributeError, OSError:
        pytest.skip("The file system has no extended attributes.")
    if has_hard_link:
        (link_path := path.with_name("b.txt")).hardlink_to(path)
    harness.expect_result(tool_name, path="a.txt", **args)
    assert (link_path.read_text(), os.getxattr(path, "user.tag")) == (expected_text, b"red")
    path.chmod(0o600)
    os.setxattr(path, "user.tag", b"blue")
    assert harness.undo_changes()[0].undone
    assert (link_path.read_text(), os.getxattr(path, "user.tag")) == ("alpha\n", b"blue")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_append_is_applied_if_the_file_grew_after_the_preview(harness, create_file):
    path = create_file("live.log", "one\n")

    def append_then_approve(_):
        path.write_text("one\ntwo\n")
        return True

    approvals = ApprovalPolicy(approver=append_then_approve)
    harness.call_tool("write_file", approvals, path="live.log", text="three", append=True)
    assert path.read_text() == "one\ntwo\nthree\n"


@pytest.mark.parametrize(
    ("tool_name", "args"),
    [("write_file", {"text": "b"}), ("edit_file", {"old": "a", "new": "b"}), ("delete_file", {})],
)
def test_outside_write_during_the_backup_is_not_overwritten(
    harness, create_file, monkeypatch, tool_name, args
):
    path, save_record = create_file("a.txt", "a"), Backup.save_record
    monkeypatch.setattr(
        Backup, "save_record", lambda *args: (save_record(*args), path.write_text("a mine"))
    )
    assert "modified after the preview" in harness.expect_error(tool_name, path="a.txt", **args)
    assert path.read_text() == "a mine"


@pytest.mark.parametrize("supports_flock", [True, False])
def test_write_times_out_while_another_thread_holds_the_lock(
    workspace, monkeypatch, supports_flock
):
    def raise_not_implemented(*_):
        raise NotImplementedError

    def write_and_collect_error():
        with pytest.raises(AgentkitError) as error_info:
            write_output_file(workspace / "b.txt", b"b")
        messages.append(str(error_info.value))

    messages = []
    monkeypatch.setattr(file_locks, "LOCK_TIMEOUT_SECONDS", 0.05)
    if not supports_flock:
        monkeypatch.setattr(file_locks, "_acquire_flock", raise_not_implemented)
    with file_locks.lock_paths(workspace / "a.txt"):
        write_output_file(workspace / "a.txt", b"a")
        (thread := threading.Thread(target=write_and_collect_error)).start()
        thread.join()
    assert "Timed out" in messages[0]
    assert [path.name for path in workspace.iterdir()] == ["a.txt"]


@pytest.mark.parametrize("has_hard_link", [False, True])
def test_output_file_is_intact_after_a_write_to_a_full_disk(create_file, has_hard_link):
    path = create_file("out.csv", "good")
    if has_hard_link:
        path.with_name("link.csv").hardlink_to(path)
    with pytest.raises(AgentkitError, match="Cannot write"), limit_file_size(100):
        write_output_file(path, b"x" * 1000, overwrite=True)
    assert {child.read_text() for child in path.parent.iterdir()} == {"good"}


def test_output_file_follows_a_symlink_and_writes_to_a_descriptor(create_file, workspace):
    target_path = create_file("target.csv", "old")
    (link_path := workspace / "link.csv").symlink_to(target_path)
    write_output_file(link_path, b"new", confirm=lambda path: path == link_path)
    assert (link_path.is_symlink(), target_path.read_text()) == (True, "new")
    with target_path.open("ab") as stream:
        write_output_file(Path(f"/dev/fd/{stream.fileno()}"), b" more")
    assert target_path.read_text() == "new more"


@pytest.mark.parametrize("existing_name", ["mine.csv", "logo.svg"])
def test_autopilot_replaces_only_its_own_unmodified_output(create_file, workspace, existing_name):
    arguments = ("--decisions", "mine.csv", "--plot", "logo.svg")
    path = create_file(existing_name, "mine")
    result = run_backtest(*arguments)
    assert (result.exit_code, path.read_text()) == (1, "mine")
    assert f"{existing_name} exists" in result.stderr
    assert {child.name for child in workspace.iterdir()} == {existing_name, "in.csv"}
    assert run_backtest(*arguments, "--yes").exit_code == 0
    assert run_backtest(*arguments).exit_code == 0
    path.write_text(annotated_text := path.read_text() + "my note")
    assert (run_backtest(*arguments).exit_code, path.read_text()) == (1, annotated_text)


def test_autopilot_rejects_one_path_for_both_outputs():
    assert "Use two paths" in run_backtest("--decisions", "a.svg", "--plot", "./a.svg").stderr


@pytest.mark.parametrize(
    ("content", "old_text", "new_text", "expected_content"),
    [
        ("a\r\nb\nc\r\nd\r\n", "a\nb\nc", "A\nb\nC", "A\r\nb\nC\r\nd\r\n"),
        ("a\nb\r\nc\nd\n", "a\nb\nc\n", "new\na\nb\nc\n", "new\na\nb\r\nc\nd\n"),
        ("a\r\n\nb\r\n\r\nc\n", "a\n\nb\n\nc", "b\n\nc", "b\r\n\r\nc\n"),
        ("a\r\nb\nc\r\n", "a\nb\nc", "a\nB\nc", "a\r\nB\nc\r\n"),
        ("a\r\nb\nc\r\n", "a\nb\nc\n", "b\na\nc\n", "b\na\r\nc\r\n"),
        ("a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"),
    ],
)
def test_edit_keeps_the_ending_of_each_line(
    harness, create_file, content, old_text, new_text, expected_content
):
    path = create_file("a.txt", content)
    harness.expect_result("edit_file", path="a.txt", old=old_text, new=new_text)
    assert path.read_bytes().decode() == expected_content


@pytest.mark.parametrize("line_count", [3, 2500])
def test_replacement_keeps_the_endings_of_unchanged_lines(harness, create_file, line_count):
    body = "".join(f"{index}\r\n" if index % 3 else f"{index}\n" for index in range(line_count))
    path = create_file("a.txt", f"first\n{body}last")
    harness.expect_result("write_file", path="a.txt", text=body.replace("\r", "") + "end")
    assert path.read_bytes().decode() == f"{body}end"


@pytest.mark.parametrize(
    ("line", "old_text", "expected_text"),
    [
        ("my task\xa0list", "task list", "U+00A0 NO-BREAK SPACE where old has U+0020 SPACE"),
        ("it’s “done”", 'it\'s "done"', "U+2019 RIGHT SINGLE QUOTATION MARK"),
        ("9–5", "9-5", "U+2013 EN DASH"),
        ("cafe\u0301", "café", "U+00E9"),
        ("to\u200bdo", "todo", "U+200B ZERO WIDTH SPACE"),
        ("a \r\nb", "a\nb", "U+0020 SPACE where old has U+000A LINE FEED"),
        ("\tindented", "    indented", "whitespace at the start or end"),
        ("Task List", "task list", "'Task List'"),
        ("receive the parcel", "recieve the parcel", "the parcel"),
    ],
)
def test_near_match_is_reported_with_its_line_and_difference(
    harness, create_file, line, old_text, expected_text
):
    path = create_file("a.txt", content := "ﬁ x\n" * 1500 + f"{line}\n")
    message = harness.expect_error("edit_file", path="a.txt", old=old_text, new="new")
    assert "line 1501" in message.lower() and expected_text in message
    assert path.read_bytes().decode() == content


def test_edit_is_rejected_if_the_codec_does_not_round_trip(harness, create_file):
    # cp932 decodes both 87 90 and 81 E0 to U+2252, which it encodes as 81 E0.
    path = create_file("a.txt", b"\x87\x90 1")
    message = harness.expect_error("edit_file", path="a.txt", old="1", new="2", encoding="cp932")
    assert "outside the edit" in message and path.read_bytes() == b"\x87\x90 1"
