"""Tests of the plugin interface, through the example plugin and the built-in domains."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing
from importlib import metadata
from pathlib import Path

import pytest

from agentkit.plugins import find_entry_points

from support.cli import run_cli, run_cli_subprocess
from support.model_server import make_tool_call
from support.terminal import PseudoTerminal
from support.workspace_files import write_file

REPOSITORY_ROOT = Path(__file__).parents[1]
EXAMPLE_DIRECTORY = REPOSITORY_ROOT / "examples" / "custom-tool"
SECTION_TOOL_SOURCE = '''
from pydantic import BaseModel

from agentkit import context, parse_time_range, tool


class GymConfig(BaseModel):
    hourly_price: int = 1


@tool(effect="read")
def get_price(when: str) -> dict:
    """Price a session."""
    config = context().settings.get_section("gym", GymConfig)
    time_range = parse_time_range(when, now=context().now)
    hours = (time_range.end - time_range.start).seconds // 3600
    return {"price": hours * config.hourly_price, "start": time_range.start}
'''


def read_entry_points(project_directory):
    project = tomllib.loads((project_directory / "pyproject.toml").read_text())["project"]
    return project["entry-points"]


@pytest.fixture
def site_directory(tmp_path, monkeypatch):
    """Put a directory on the import path of subprocesses, ahead of the installed packages."""
    directory = tmp_path / "site"
    directory.mkdir()
    monkeypatch.setenv("PYTHONPATH", str(directory))
    return directory


def register_distribution(site_directory, name, entry_points):
    lines = []
    for group, references in entry_points.items():
        lines += [f"[{group}]", *(f"{key} = {value}" for key, value in references.items())]
    write_file(site_directory / f"{name}-1.dist-info" / "entry_points.txt", "\n".join(lines))
    write_file(site_directory / f"{name}-1.dist-info" / "METADATA", f"Name: {name}\nVersion: 1\n")


@pytest.fixture
def parking_plugin(site_directory):
    shutil.copytree(EXAMPLE_DIRECTORY / "src", site_directory, dirs_exist_ok=True)
    register_distribution(site_directory, "parking", read_entry_points(EXAMPLE_DIRECTORY))


def run_checked(*arguments):
    result = run_cli_subprocess(*arguments)
    assert result.exit_code == 0, result.stdout + result.stderr
    return result


@pytest.mark.usefixtures("parking_plugin", "database_backend")
def test_plugin_adds_settings_table_command_and_tools():
    write_file(Path(os.environ["AGENTKIT_HOME"], "agentkit.toml"), "[parking]\nspaces = ['A', 'B']")
    assert "Assign a parking space." in run_checked("--help").stdout
    assert run_checked("parking", "A", "XY-999").stdout == "Assigned A to XY-999.\n"
    reservation = run_checked("call", "reserve_space", "plate=AB-123", "--yes", "--json").json
    assert reservation["result"] == {"plate": "AB-123", "space": "B"}
    assert run_cli_subprocess("parking", "B", "CD-456").stderr == "No space is free.\n"
    run_checked("undo", "--yes")
    assert run_checked("call", "free_spaces").stdout == "Free: B.\n"


@pytest.mark.usefixtures("parking_plugin", "endpoint")
def test_plugin_slash_command_is_listed_and_runs():
    terminal = PseudoTerminal()
    terminal.submit_prompt("/parking", "P3: free")
    terminal.submit_prompt("/help", "List parking spaces.")
    terminal.wait_for_prompt()
    terminal.send_line("quit")
    assert terminal.wait_for_exit() == 0


@pytest.mark.usefixtures("parking_plugin")
def test_recorded_script_restores_plugin_state(endpoint):
    run_checked("parking", "P1", "XY-999")
    run_checked("call", "reserve_space", "plate=AB-123", "--yes")
    endpoint.queue_responses(make_tool_call("free_spaces"), "P3 is free.")
    run_checked("ask", "Is there parking?", "--conversation", "visit")
    run_checked("record", "visit", "visit.chat.yaml")
    script_text = Path("visit.chat.yaml").read_text()
    assert "- assign_space: {space: P1, plate: XY-999}" in script_text
    assert "- reserve_space: {plate: AB-123, space: P2}" in script_text
    assert "1 passed" in run_checked("replay", "visit.chat.yaml").stdout


@pytest.mark.usefixtures("parking_plugin")
def test_example_plugin_tests_pass(workspace):
    shutil.copytree(EXAMPLE_DIRECTORY, workspace, dirs_exist_ok=True)
    process = subprocess.run([sys.executable, "-m", "pytest"], capture_output=True, text=True)
    assert "3 passed" in process.stdout, process.stdout


def test_everything_else_runs_without_the_rooms_domain(site_directory, endpoint):
    package_directory = site_directory / "agentkit"
    ignore_rooms = shutil.ignore_patterns("rooms", "rooms.py", "invitations.py", "clock.py")
    shutil.copytree(REPOSITORY_ROOT / "src" / "agentkit", package_directory, ignore=ignore_rooms)
    for name in ("tools", "prompts"):
        builtin_directory = package_directory / "builtin" / name
        shutil.copytree(REPOSITORY_ROOT / name, builtin_directory, ignore=ignore_rooms)
    entry_points = read_entry_points(REPOSITORY_ROOT)
    del entry_points["agentkit.plugins"]["rooms"]
    register_distribution(site_directory, "agentkit", entry_points)

    assert run_cli_subprocess("rooms").exit_code == 2
    endpoint.queue_responses("Pong.", make_tool_call("scale_service", service="web", replicas=6))
    endpoint.queue_responses("Scaled.")
    assert "apidocs, arithmetic, data, files, scaling, weather" in run_checked("doctor").stdout
    turn = run_checked("ask", "Scale web to 6", "--yes", "--json", "--conversation", "ops").json
    assert [call["status"] for call in turn["calls"]] == ["ok"]
    run_checked("record", "ops", "ops.chat.yaml")
    assert "1 passed" in run_checked("replay", "ops.chat.yaml").stdout
    run_checked("undo", "--yes")
    assert "book_room" not in run_checked("token", "create", "ana", "--json").json["tools"]


@pytest.mark.parametrize(
    ("source", "expected_message"),
    [
        ("raise ImportError('no driver')", "Cannot load plugin extra from extra:PLUGIN"),
        ("PLUGIN = {}", "Plugin extra must be an agentkit.Plugin"),
        (
            "from agentkit import Plugin\nPLUGIN = Plugin(tables={'slots': 'extra:slots'})",
            "Plugins extra and rooms both declare 'slots' in tables",
        ),
        (
            "from agentkit import Plugin\nPLUGIN = Plugin(tables={'tasks': 'extra:tasks'})",
            "The plugin table 'tasks' (extra:tasks) has the name of a core table",
        ),
        (
            "from agentkit import Plugin\nPLUGIN = Plugin(tables={'loans': 'extra:loan'})",
            "Cannot load the plugin reference 'extra:loan'",
        ),
        (
            "from agentkit import Plugin\n"
            "PLUGIN = Plugin(tables={'loans': 'agentkit.domains.rooms.tables:slots'})",
            "must refer to a Table named 'loans'",
        ),
    ],
)
def test_invalid_plugin_is_reported_by_name(site_directory, source, expected_message):
    write_file(site_directory / "extra.py", source)
    register_distribution(site_directory, "extra", {"agentkit.plugins": {"extra": "extra:PLUGIN"}})
    result = run_cli_subprocess("history")
    assert (result.exit_code, expected_message in result.stderr) == (1, True), result.stderr


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ("snapshot='extra:missing'", "Cannot load the plugin reference 'extra:missing'"),
        ("commands={'lend': Command('os:getcwd', '')}", "lend must refer to a click command"),
        ("slash_commands={'lend': Command('os:getcwd', '')}", "rename slash command lend to /lend"),
    ],
)
def test_doctor_reports_invalid_plugin_field(site_directory, fields, expected_message):
    source = f"from agentkit import Command, Plugin\nPLUGIN = Plugin({fields})"
    write_file(site_directory / "extra.py", source)
    register_distribution(site_directory, "extra", {"agentkit.plugins": {"extra": "extra:PLUGIN"}})
    assert expected_message in run_cli_subprocess("doctor").stdout


def test_plugin_table_is_added_to_an_existing_database(request):
    run_checked("history")
    request.getfixturevalue("parking_plugin")
    run_checked("history")
    with closing(sqlite3.connect(Path(os.environ["AGENTKIT_HOME"], "agentkit.db"))) as connection:
        assert connection.execute("SELECT count(*) FROM parking_reservations").fetchone() == (0,)


@pytest.mark.parametrize("group", ["agentkit.plugins", "pytest11", "console_scripts"])
def test_entry_points_match_importlib_metadata(group):
    expected_references = {
        entry_point.name: ":".join(filter(None, (entry_point.module, entry_point.attr)))
        for entry_point in metadata.entry_points(group=group)
    }
    assert expected_references
    assert find_entry_points(group) == expected_references


def test_user_tool_reads_its_own_section_and_parses_a_time_range():
    write_file("tools/gym.py", SECTION_TOOL_SOURCE)
    write_file("agentkit.toml", "[gym]\nhourly_price = 7")
    run_cli("trust", "--yes")
    result = run_cli("call", "get_price", "when=tomorrow 2-4pm", "--json").json["result"]
    assert result == {"price": 14, "start": "2027-03-11T14:00:00+00:00"}
    write_file("agentkit.toml", "[gym]\nhourly_price = 'high'")
    assert "Fix gym.hourly_price in" in run_cli("call", "get_price", "when=today 2-4pm").stderr
    write_file("agentkit.toml", "[gym]\nhourly_prise = 7")
    assert "Fix gym.hourly_prise in" in run_cli("call", "get_price", "when=today 2-4pm").stderr


@pytest.mark.parametrize("table_name", ["room", "Rooms", "autopilo", "mcp_servers"])
def test_misspelt_table_is_an_error(table_name):
    write_file(Path(os.environ["AGENTKIT_HOME"], "agentkit.toml"), f"[{table_name}]\nkey = 1")
    assert "Did you mean" in run_cli("history").stderr
