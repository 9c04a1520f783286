"""The `trust` command, which enables a workspace's settings, tools and prompts."""

import os
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from agentkit.cli import options
from agentkit.cli.terminal import (
    ExitCode,
    is_interactive_terminal,
    print_json,
    print_stderr,
    print_stdout,
)
from agentkit.destinations import Destination, iter_destinations
from agentkit.errors import AgentkitError
from agentkit.home import MCP_FILE_NAMES, HomeDirectories, find_customization_files
from agentkit.text.sanitize import format_single_line

MAX_LISTED_FILES = 20
_TRUST_QUESTION = "Trust this folder?"


@click.command("trust")
@click.option("-y", "--yes", is_flag=True, help="Trust the workspace without a prompt.")
@click.option("--no", is_flag=True, help="Deny or revoke trust in the workspace.")
@options.json_option
def set_workspace_trust(yes: bool, no: bool, as_json: bool) -> None:
    """Enable this workspace's .env, agentkit.toml, tools/ and prompts/, including later edits.

    Also approves the hosts that its settings name now to receive your keys.
    """
    if yes and no:
        raise click.UsageError("Pass --yes or --no, not both.")
    home, workspace = HomeDirectories.from_environment(), Path.cwd().resolve()
    destinations = find_workspace_destinations(workspace)
    if not no:
        print_trust_warning(workspace, destinations)
    if yes or no:
        home.set_trust(workspace, yes, destinations)
    elif is_interactive_terminal(as_json):
        home.set_trust(workspace, click.confirm(_TRUST_QUESTION, err=True), destinations)
    approved_destinations = home.get_approved_destinations(workspace)
    is_trusted = home.is_trusted(workspace)
    is_complete = no or (is_trusted and approved_destinations.issuperset(destinations))
    if as_json:
        files = [str(path) for path in find_customization_files(workspace)]
        hosts = [
            destination._asdict() | {"approved": destination in approved_destinations}
            for destination in destinations
        ]
        print_json(
            {"workspace": str(workspace), "trusted": is_trusted, "files": files, "hosts": hosts}
        )
    elif is_trusted and not is_complete:
        print_stdout(f"{workspace} is trusted, but has new hosts. To approve them, add --yes.")
    else:
        hint = "" if is_complete or is_interactive_terminal() else " To trust it, add --yes."
        print_stdout(f"{workspace} is {'' if is_trusted else 'not '}trusted.{hint}")
    sys.exit(ExitCode.DONE if is_complete else ExitCode.NOT_APPROVED)


def find_workspace_destinations(workspace: Path) -> list[Destination]:
    """Return the hosts that the settings and MCP servers of `workspace` name, trusted or not."""
    from agentkit.settings_sources import read_directory_sources
    from agentkit.toolkit.mcp_json import MCP_SERVERS_KEY, expand_variables, read_server_definitions

    sources = read_directory_sources(workspace, "workspace", skip_invalid=True)
    destinations = {
        destination
        for source in sources
        for destination in source.list_destinations()
        if not destination.setting.startswith(f"{MCP_SERVERS_KEY}.")
    }
    server_tables = [source.values.get(MCP_SERVERS_KEY) for source in sources]
    for path in (workspace / name for name in MCP_FILE_NAMES):
        with suppress(AgentkitError, OSError):
            if path.is_file():
                server_tables.append(read_server_definitions(path))
    variables: dict[str, str] = defaultdict(str)
    for source in sources:
        variables.update(source.variables)
    variables.update((name, value.strip()) for name, value in os.environ.items() if value.strip())
    for table in server_tables:
        for name, definition in table.items() if isinstance(table, dict) else ():
            if isinstance(definition, dict):
                url = expand_variables(definition.get("url"), variables)
                destinations.update(iter_destinations(f"{MCP_SERVERS_KEY}.{name}.url", url))
    return sorted(destinations)


def print_trust_warning(workspace: Path, destinations: Sequence[Destination]) -> None:
    files = find_customization_files(workspace)
    print_stderr(
        f"{workspace} has:" if files else f"{workspace} has no settings, tools or prompts yet."
    )
    for path in files[:MAX_LISTED_FILES]:
        print_stderr(f"  {path.relative_to(workspace)}")
    if len(files) > MAX_LISTED_FILES:
        print_stderr(f"  and {len(files) - MAX_LISTED_FILES} more")
    print_stderr(
        "A trusted workspace's tools run as you, and its settings choose where your messages go."
    )
    if destinations:
        print_stderr("Each of these hosts will receive your key for that setting:")
    for setting, origin in destinations:
        print_stderr(f"  {format_single_line(origin)} ({format_single_line(setting)})")


def prompt_for_trust() -> None:
    """Prompt for trust if the workspace has customisations and no recorded trust decision."""
    home, workspace = HomeDirectories.from_environment(), Path.cwd().resolve()
    if (
        not home.is_trusted(workspace)
        and home.get_trust_decision(workspace) is None
        and find_customization_files(workspace)
    ):
        destinations = find_workspace_destinations(workspace)
        print_trust_warning(workspace, destinations)
        home.set_trust(workspace, click.confirm(_TRUST_QUESTION, err=True), destinations)
