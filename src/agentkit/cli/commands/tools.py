"""The `tools` commands: tool listing and scaffolding."""

import os
import re
from collections.abc import Iterable
from keyword import iskeyword
from pathlib import Path

import click

from agentkit.cli import options
from agentkit.cli.clients.protocol import JsonObject
from agentkit.cli.terminal import (
    is_interactive_terminal,
    print_json,
    print_stderr,
    print_stdout,
    print_table,
)
from agentkit.errors import AgentkitError
from agentkit.text.sanitize import format_single_line


@click.group("tools", invoke_without_command=True)
@options.tools_option
@options.json_option
@click.pass_context
def manage_tools(ctx: click.Context, tools: tuple[str, ...], as_json: bool) -> None:
    """List the tools with their effects and descriptions."""
    if ctx.invoked_subcommand:
        return
    from agentkit.cli.session import load_settings
    from agentkit.toolkit.discovery import UNTRUSTED_TOOLS_WARNING, ToolRegistry

    settings = load_settings(options.Flags())
    tool_registry = ToolRegistry(settings, tools)
    fields = ("name", "effect", "description", "source")
    tool_summaries = [
        {key: getattr(tool, key) for key in fields} | {"schema": tool.parameters}
        for tool in tool_registry.tools.values()
    ]
    if as_json:
        print_json(tool_summaries)
    else:
        print_tools(tool_summaries)
    for problem in tool_registry.errors:
        print_stderr(problem)
    workspace_tool_directory = settings.workspace / "tools"
    if workspace_tool_directory not in tool_registry.directories and any(
        workspace_tool_directory.glob("*.py")
    ):
        print_stderr(UNTRUSTED_TOOLS_WARNING)


def print_tools(tool_summaries: Iterable[JsonObject]) -> None:
    rows = (
        (tool["name"], tool["effect"], format_single_line(tool["description"].split(". ")[0], 100))
        for tool in tool_summaries
    )
    print_table(["Tool", "Effect", "What it does"], rows)


_MODULE_TEMPLATE = '''"""The {name} tool."""

from agentkit import tool


@tool(effect="read", examples={{"{request}": {{"text": "one two"}}}})
def {name}(text: str) -> dict[str, int]:
    """Count the words in a text.

    Args:
        text: The text, as the user gave it.
    """
    return {{"words": len(text.split())}}
'''
_SCRIPT_TEMPLATE = """version: 1
turns:
  - user: {request}
    model:
      - {name}: {{text: one two}}
      - say: It has two words.
    expect:
      calls:
        - tool: "{name}"
          result: {{words: 2}}
"""


@manage_tools.command("new")
@click.argument("name")
@options.json_option
def generate_tool(name: str, as_json: bool) -> None:
    """Generate a working tool in tools/NAME.py and its test in tests/NAME.chat.yaml."""
    from agentkit.cli.commands.trust import prompt_for_trust
    from agentkit.cli.session import load_settings
    from agentkit.toolkit.discovery import RESERVED_TOOL_NAMES, ToolRegistry
    from agentkit.workspace.atomic_writer import write_output_file

    name = name.removesuffix(".py").replace("-", "_")
    # `say` and `together` are script keywords. The others would shadow names in the template.
    reserved_names = ("say", "together", "tool", "len", "str", "int", "dict", *RESERVED_TOOL_NAMES)
    if (
        not re.fullmatch(r"[A-Za-z]\w{0,63}", name, re.ASCII)
        or iskeyword(name)
        or name in reserved_names
    ):
        raise AgentkitError(
            f"{name!r} is not a valid tool name. Use an unreserved identifier such as free_spaces."
        )
    settings, example_request = load_settings(options.Flags()), "How many words are in 'one two'?"
    templates = {
        Path("tools", f"{name}.py"): _MODULE_TEMPLATE,
        Path("tests", f"{name}.chat.yaml"): _SCRIPT_TEMPLATE,
    }
    for path in filter(os.path.lexists, templates):
        raise AgentkitError(f"{path} exists. Edit it, or choose another name.")
    if existing_tool := ToolRegistry(settings, include_mcp=False).tools.get(name):
        raise AgentkitError(f"{name} is defined in {existing_tool.source}. Choose another name.")
    for path in templates:
        path.parent.mkdir(exist_ok=True)
    for path, template in templates.items():
        write_output_file(path, template.format(name=name, request=example_request).encode())
    module_path, script_path = templates
    if not as_json:
        print_stdout(f"Wrote {module_path} and {script_path}.")
    if is_interactive_terminal(as_json):
        prompt_for_trust()
    is_trusted = settings.home.is_trusted(settings.workspace)
    if as_json:
        paths = {"module": str(module_path), "script": str(script_path)}
        print_json({"status": "done", "name": name, "trusted": is_trusted} | paths)
        return
    if not is_trusted:
        print_stdout("This folder's tools load once you run: agentkit trust")
    print_stdout(
        f'Try it:  agentkit call {name} text="one two"\nTest it: agentkit replay {script_path}'
    )
