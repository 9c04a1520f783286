"""Tests that a `stat` failure is reported as an error instead of as a missing file."""

import errno
import os

import pytest

from agentkit.home import find_customization_files
from agentkit.settings import Settings
from agentkit.toolkit.discovery import load_tool_directory, resolve_tool_directories
from agentkit.toolkit.mcp_json import find_mcp_json_files

from support.cli import run_cli

LONG_NAME = "x" * 300


@pytest.fixture
def deny_stat(monkeypatch):
    """Make `stat` fail with EACCES for a file name. `chmod` has no such effect on root."""
    denied_names = set()

    def wrap_stat(stat_function):
        def stat_or_raise(path, **options):
            if os.path.basename(str(path)) in denied_names:  # noqa: PTH119
                raise PermissionError(errno.EACCES, "Permission denied", str(path))
            return stat_function(path, **options)

        return stat_or_raise

    monkeypatch.setattr(os, "stat", wrap_stat(os.stat))
    monkeypatch.setattr(os, "lstat", wrap_stat(os.lstat))
    return denied_names.add


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [(LONG_NAME, "too long"), ("b.txt", "denied")],
    ids=["long", "denied"],
)
def test_file_tools_report_stat_error(harness, create_file, deny_stat, name, expected_message):
    source, target = create_file("a.txt", "source"), create_file("b.txt", "target")
    deny_stat("b.txt")
    for tool_name, args in [
        ("read_file", {"path": name}),
        ("list_files", {"directory": name}),
        ("write_file", {"path": name, "text": "new"}),
        ("edit_file", {"path": name, "old": "target", "new": "new"}),
        ("delete_file", {"path": name}),
        ("move_file", {"path": "a.txt", "to": name}),
    ]:
        assert expected_message in harness.expect_error(tool_name, **args), tool_name
    assert (source.read_text(), target.read_text()) == ("source", "target")


def test_a_symlink_to_an_inaccessible_target_can_be_deleted(harness, workspace):
    (workspace / "link").symlink_to(LONG_NAME)
    harness.expect_result("delete_file", path="link")
    assert not (workspace / "link").is_symlink()


def test_undo_preserves_file_when_backup_is_inaccessible(harness, create_file, deny_stat):
    path = create_file("a.txt", "old")
    harness.expect_result("write_file", path="a.txt", text="new")
    deny_stat("before")
    assert "Permission denied" in harness.undo_changes()[0].message
    assert path.read_text() == "new"


@pytest.mark.parametrize("name", [".env", "agentkit.toml", "mcp.json"])
def test_an_inaccessible_config_file_is_not_skipped(name):
    (Settings.load().home.config / name).symlink_to(LONG_NAME)
    with pytest.raises(OSError, match="too long"):
        find_mcp_json_files(Settings.load())


def test_the_trust_prompt_lists_an_inaccessible_config_file(workspace):
    (workspace / ".env").symlink_to(LONG_NAME)
    assert find_customization_files(workspace) == [workspace / ".env"]


def test_an_inaccessible_tool_module_or_directory_is_reported(workspace):
    (workspace / "parking.py").symlink_to(LONG_NAME)
    [problem] = load_tool_directory(workspace).errors
    assert "too long" in problem
    with pytest.raises(OSError, match="too long"):
        resolve_tool_directories([LONG_NAME])


def test_the_cli_reports_an_inaccessible_config_file_without_a_traceback():
    (Settings.load().home.config / "agentkit.toml").symlink_to(LONG_NAME)
    result = run_cli("tools")
    assert result.exit_code == 1
    assert "agentkit.toml: File name too long" in result.stderr
