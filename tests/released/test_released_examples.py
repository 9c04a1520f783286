"""The released version's scripts, examples and documentation snippets on the current code."""

import json
import runpy
import shutil
from pathlib import Path

import pytest
from released.harness import FIXTURES

from support.cli import run_cli

DOCS = FIXTURES / "docs"
EXAMPLES = FIXTURES / "examples"
pytest_plugins = ["pytester"]


def run_with_documented_tools(*arguments):
    """Run a command with the documented tool modules loaded, and return its stdout."""
    Path("documented").mkdir(exist_ok=True)
    for name in ("readme_1.py", "tools_1.py", "tools_2.py"):
        shutil.copy(DOCS / name, "documented")
    result = run_cli(*arguments, "--tools", "documented", "--yes")
    assert result.exit_code == 0, result.stdout + result.stderr
    return result.stdout


def reply_with_tool_results(model_server, calls_by_request):
    """Make `model_server` call a tool for each user message, then answer with the tool's result."""

    def select_reply(request):
        message = request["messages"][-1]
        if message["role"] == "tool":
            return message["content"]
        return next(call for text, call in calls_by_request.items() if text in message["content"])

    model_server.select_reply = select_reply


@pytest.mark.parametrize(
    ("path", "script_count"),
    [("examples/conversations", 6), ("examples/community", 1), ("docs", 3)],
)
def test_scripts_replay(path, script_count, workspace):
    shutil.copytree(FIXTURES / path, workspace, dirs_exist_ok=True)
    result = run_cli("replay", ".")
    assert result.exit_code == 0, result.stdout + result.stderr
    assert f"\n{script_count} passed in" in result.stdout


def test_custom_tool_project_and_documented_test_pass_under_pytest(pytester):
    shutil.copytree(EXAMPLES / "custom-tool", pytester.path, dirs_exist_ok=True)
    shutil.copy(DOCS / "scripts_1.py", pytester.path / "tests/test_documented.py")
    pytester.runpytest_inprocess().assert_outcomes(passed=4)


def test_library_example_runs(model_server, capsys):
    calls = {
        "chairs for 2": ("count_chairs", {"tables": 2}),
        "room for 12": ("book_room", {"when": "tomorrow 2-3pm", "people": 12}),
    }
    reply_with_tool_results(model_server, calls)
    runpy.run_path(str(EXAMPLES / "library/chat.py"))
    chair_count, declined_preview, *_ = capsys.readouterr().out.splitlines()
    assert chair_count == "12"
    assert "Book B202" in declined_preview


def test_documented_executor_runs(model_server, capsys):
    reply_with_tool_results(model_server, {"rooms": ("find_rooms", {"when": "tomorrow 2-3pm"})})
    runpy.run_path(str(DOCS / "tour_1.py"))
    assert "B202" in capsys.readouterr().out


def test_documented_read_tools_run():
    assert run_with_documented_tools("call", "tip", "bill=80") == "Leave 12.00.\n"
    output = run_with_documented_tools("call", "count_words", "text=a b c", "--json")
    assert json.loads(output)["result"] == 3


def test_documented_change_tool_applies_and_undoes():
    run_with_documented_tools("call", "set_status", "text=Away")
    assert Path("status.txt").read_text() == "Away"
    run_with_documented_tools("undo")
    assert Path("status.txt").read_text() == ""


def test_documented_room_list_imports():
    assert run_cli("rooms", "import", str(DOCS / "rooms_1.yaml")).exit_code == 0
    assert "Summit" in run_cli("call", "find_rooms", "when=tomorrow 2pm", "people=16").stdout
