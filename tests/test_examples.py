"""Tests that run the scripts and programs in examples/ and in the documentation."""

import re
import runpy
from pathlib import Path

import pytest

from support.cli import run_cli
from support.model_server import make_tool_call
from support.workspace_files import write_file

REPOSITORY_ROOT = Path(__file__).parents[1]
EXAMPLES_DIRECTORY = REPOSITORY_ROOT / "examples"
pytest_plugins = ["pytester"]


def list_example_files(pattern):
    """Return the matching files outside the example plugin, which test_plugins.py covers."""
    paths = sorted(EXAMPLES_DIRECTORY.rglob(pattern))
    return [path for path in paths if "custom-tool" not in path.parts]


@pytest.mark.parametrize("path", list_example_files("*.chat.yaml"), ids=lambda path: path.name)
def test_example_script_replays(path):
    result = run_cli("replay", str(path))
    assert result.exit_code == 0, result.stdout + result.stderr


def test_library_example_calls_tool_and_declines_change(endpoint, capsys):
    endpoint.queue_responses(
        make_tool_call("count_chairs", tables=2),
        lambda _: f"{endpoint.get_tool_results()[0]} chairs.",
    )
    endpoint.queue_responses(
        make_tool_call("book_room", when="tomorrow 2-3pm", people=12), "Not booked."
    )
    runpy.run_path(str(EXAMPLES_DIRECTORY / "library" / "chat.py"))
    chairs_line, declined_line, _ = capsys.readouterr().out.splitlines()
    assert (chairs_line, "Book B202" in declined_line) == ("12 chairs.", True)


def test_every_example_program_is_covered():
    program_paths = {
        path.relative_to(EXAMPLES_DIRECTORY).as_posix() for path in list_example_files("*.py")
    }
    assert program_paths == {
        "community/tools/shop.py",
        "library/chat.py",
    }


def extract_code_blocks(page, language):
    return re.findall(
        rf"(?s)```{language}\n(.*?)```", (REPOSITORY_ROOT / "docs" / page).read_text()
    )


def test_documented_pytest_example_passes(scripted_agent):
    (block,) = extract_code_blocks("scripts.md", "python")
    runpy.run_path(str(write_file("documented.py", block)))["test_booking_requires_approval"](
        scripted_agent
    )


def test_documented_tools_run_and_undo():
    for index, block in enumerate(extract_code_blocks("tools.md", "python")):
        write_file(f"docs/page_{index}.py", block)
    result = run_cli("call", "calculate_tip", "bill=80", "--tools", "docs")
    assert (result.stdout, result.stderr) == ("Leave 12.00.\n", "")
    result = run_cli("call", "quote_desk", "when=Friday", "--tools", "docs")
    assert (result.stdout, result.stderr) == ("Fri 12 Mar: 25.00\n", "")
    result = run_cli("call", "set_status", "text=Away", "--tools", "docs", "--yes")
    assert (result.exit_code, Path("status.txt").read_text()) == (0, "Away")
    assert run_cli("undo", "--tools", "docs", "--yes").exit_code == 0
    assert Path("status.txt").read_text() == ""


def test_documented_scripts_replay():
    blocks = extract_code_blocks("scripts.md", "yaml")
    write_file("docs.chat.yaml", "---\n".join(blocks))
    assert f"\n{len(blocks)} passed in" in run_cli("replay", "docs.chat.yaml").stdout
