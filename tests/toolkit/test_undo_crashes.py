"""Tests that concurrent processes, kills, outside edits and undos lose no file content."""

import itertools
import os
import random
import re
import signal
from pathlib import Path

import pytest

from agentkit.toolkit.undo import find_last_changes

from support.fork_server import start_fork_server

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="Requires fork.")
FILE_NAMES = ("a.txt", "b.txt", "notes/c.txt")


@pytest.fixture(scope="module")
def run_jobs():
    with start_fork_server() as run_jobs:
        yield run_jobs


def build_call_arguments(tool_name, args):
    return ["call", tool_name, *(f"{name}={value}" for name, value in args.items()), "--yes"]


def read_files(directory=Path()):
    return {path.as_posix(): path.read_text() for path in directory.rglob("*") if path.is_file()}


def find_tokens(files, prefix):
    return set(re.findall(rf"{prefix}\d+;", "".join(files.values())))


@pytest.mark.parametrize("has_edits", [False, True])
def test_every_concurrent_change_reported_ok_is_in_the_file(
    harness, create_file, run_jobs, has_edits
):
    path = create_file("a.txt", "end\n")
    (create_file("sub/other.txt").parent / "link.txt").hardlink_to(path)
    calls = [
        ("edit_file", {"path": name, "old": "end", "new": f"line{index};end"})
        if has_edits and index % 3
        else ("write_file", {"path": name, "text": f"line{index};", "append": "true"})
        for index, name in enumerate(["a.txt", "sub/link.txt"] * 3)
    ]
    exit_codes = run_jobs(*((build_call_arguments(*call), None) for call in calls))
    applied_tokens = {f"line{index};" for index, code in enumerate(exit_codes) if code == 0}
    assert find_tokens({"a.txt": path.read_text()}, "line") == applied_tokens
    # An edit invalidates the previews of concurrent changes, and an append only those of edits.
    assert len(applied_tokens) >= (1 if has_edits else len(calls))


def test_delete_killed_at_any_point_is_undone_before_the_previous_turn(
    harness, create_file, run_jobs
):
    create_file("a.txt", "a")
    harness.expect_result("write_file", path="earlier.txt", text="earlier")
    messages = set()
    for kill_index in itertools.count(0, 2):
        (exit_code,) = run_jobs((["call", "delete_file", "path=a.txt", "--yes"], kill_index))
        if exit_code != -signal.SIGKILL:
            break
        (undo_event,) = harness.undo_changes()
        messages.add(undo_event.message)
        assert read_files() == {"a.txt": "a", "earlier.txt": "earlier"}
    assert messages == {
        "Delete a.txt (1 B) was interrupted before it changed anything.",
        "a.txt is already as it was.",
        "Restored a.txt.",
    }


def generate_call(generator, token):
    existing_names = sorted(read_files().keys() & FILE_NAMES)
    name, other_name = generator.choice(existing_names or FILE_NAMES), generator.choice(FILE_NAMES)
    return generator.choice(
        [
            ("write_file", {"path": other_name, "text": f"head {token}"}),
            ("write_file", {"path": name, "text": token, "append": "true"}),
            ("edit_file", {"path": name, "old": "head", "new": f"head {token}"}),
            ("move_file", {"path": name, "to": other_name}),
            ("delete_file", {"path": name}),
        ]
    )


@pytest.mark.parametrize("has_outside_edits", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_random_changes_kills_and_undos_lose_no_content(
    harness, create_file, run_jobs, seed, has_outside_edits
):
    generator, backup_root = random.Random(seed), harness.ctx.settings.home.data / "undo"
    create_file("a.txt", "head user0;\n")
    initial_files, written_tokens = read_files(), {"user0;"}
    for step in range(1, 25):
        action = generator.choice(["change"] * 3 + ["undo"] + ["outside"] * has_outside_edits)
        kill_index = generator.randrange(5, 22) if generator.random() < 0.25 else None
        user_tokens = find_tokens(read_files(), "user")
        if action == "outside":
            (path := Path(generator.choice(FILE_NAMES))).parent.mkdir(exist_ok=True)
            with path.open("a") as stream:
                stream.write(f"user{step};\n")
            written_tokens.add(f"user{step};")
        elif action == "undo":
            if kill_index:
                run_jobs((["undo", "--yes"], kill_index // 2))
            elif find_last_changes(harness.ctx):
                harness.undo_changes()
            assert find_tokens(read_files(), "user") >= user_tokens
        else:
            tool_name, args = generate_call(generator, token := f"tool{step};")
            if kill_index:
                is_ok = run_jobs((build_call_arguments(tool_name, args), kill_index)) == [0]
            else:
                is_ok = harness.call_tool(tool_name, **args).status == "ok"
            if is_ok and token in str(args):
                assert token in find_tokens(read_files(), "tool")
                written_tokens.add(token)
        assert find_tokens(read_files() | read_files(backup_root), "[a-z]+") >= written_tokens
    if not has_outside_edits:
        while find_last_changes(harness.ctx):
            assert all(event.undone for event in harness.undo_changes())
        assert read_files() == initial_files
