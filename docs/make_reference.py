"""Generator of reference.md from the source code. A test fails if the page is out of date."""

import json
import tempfile
from pathlib import Path
from typing import get_args

import click
from pydantic import BaseModel, RootModel

from agentkit import load_tools
from agentkit.cli.main import cli
from agentkit.cli.repl import memory_commands, slash_commands  # noqa: F401 - registers slash commands
from agentkit.plugins import resolve_reference
from agentkit.settings import Settings, TopLevelOptions, get_section_models
from agentkit.settings_sources import get_variable_name

REFERENCE_PATH = Path(__file__).with_name("reference.md")


def format_table(columns, rows):
    cells = ([" ".join(str(cell).split()).replace("|", "\\|") for cell in row] for row in rows)
    lines = [" | ".join(columns), "|".join("---" for _ in columns), *map(" | ".join, cells)]
    return "\n".join(f"| {line} |" for line in lines)


def walk_commands(command, parent=None, name="agentkit"):
    ctx = click.Context(command, parent, name)
    arguments = [
        parameter.make_metavar(ctx)
        for parameter in command.params
        if isinstance(parameter, click.Argument)
    ]
    options = [
        parameter
        for parameter in command.params
        if isinstance(parameter, click.Option) and not parameter.hidden
    ]
    yield (
        " ".join([ctx.command_path, *arguments]),
        command,
        [parameter.get_help_record(ctx) for parameter in options],
    )
    for subcommand_name in command.list_commands(ctx) if isinstance(command, click.Group) else ():
        yield from walk_commands(command.get_command(ctx, subcommand_name), ctx, subcommand_name)


def format_command_tables():
    command_records = list(walk_commands(cli))
    rows = [
        (
            f"`{usage}`",
            command.help.split("\n\n")[0],
            " ".join(f"`{option_name.split(', ')[-1].split()[0]}`" for option_name, _ in options),
        )
        for usage, command, options in command_records
    ]
    commands_by_option = {}
    for usage, _, options in command_records:
        for option in options:
            commands_by_option.setdefault(option, []).append(
                " ".join(word for word in usage.split()[1:] if word.islower()) or "agentkit"
            )
    option_names = [name for name, _ in commands_by_option]
    option_rows = []
    for name, help_text in sorted(commands_by_option, key=lambda option: option[0].split("--")[-1]):
        command_names = commands_by_option[name, help_text]
        label = f"`{name}`"
        if option_names.count(name) > 1 and len(command_names) < 4:
            label += f" ({', '.join(command_names)})"
        option_rows.append((label, help_text))
    return [
        format_table(["Command", "Does", "Options"], rows),
        format_table(["Option", "Meaning"], option_rows),
    ]


def format_tool_table():
    with tempfile.TemporaryDirectory() as directory:
        tools = load_tools(settings=Settings.load(Path(directory), {"AGENTKIT_HOME": directory}))
    rows = []
    for tool in (tool for tool in tools if tool.builtin):
        required_names = tool.parameters.get("required", ())
        parameter_list = ", ".join(
            name if name in required_names else f"{name}?" for name in tool.parameters["properties"]
        )
        effect = f"{tool.effect}, undoable" if tool.undo else tool.effect
        rows.append((f"`{tool.name}({parameter_list})`", effect, tool.description))
    return format_table(["Tool", "Effect", "Does"], rows)


def find_nested_model(annotation):
    """Return the pydantic model nested in `annotation`, and whether it is the value of a dict."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation, False
    for argument in get_args(annotation):
        model, is_dict_value = find_nested_model(argument)
        if model:
            return model, is_dict_value or getattr(annotation, "__origin__", None) is dict
    return None, False


def walk_setting_keys(model, prefix=""):
    for name, field in model.model_fields.items():
        path = prefix + ("" if issubclass(model, RootModel) else f".{field.alias or name}")
        nested_model, is_dict_value = find_nested_model(field.annotation)
        if nested_model:
            yield from walk_setting_keys(nested_model, f"{path}.NAME" if is_dict_value else path)
            continue
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        default_text = (
            "" if default in (None, (), [], {}, "") else f"`{json.dumps(default, default=str)}`"
        )
        yield (
            path.lstrip("."),
            "required" if field.is_required() else default_text,
            field.description or "",
        )


def render_reference():
    option_rows = [
        (f"`{key}`", f"`{get_variable_name(key)}`", *other_cells)
        for key, *other_cells in walk_setting_keys(TopLevelOptions)
    ]
    section_rows = []
    for name, reference in sorted(get_section_models().items()):
        section_rows += walk_setting_keys(resolve_reference(reference), name)
    slash_command_rows = [
        (f"`{usage}`", summary) for usage, summary in slash_commands.list_commands().values()
    ]
    sections = [
        "# Reference",
        "`docs/make_reference.py` writes this page from the program.",
        "## Commands",
        *format_command_tables(),
        "## REPL",
        format_table(["Command", "Does"], sorted(slash_command_rows)),
        "## Tools",
        "`?` marks an optional argument. `agentkit tools --json` gives the full schemas.",
        format_tool_table(),
        "## Settings",
        "The top level of `agentkit.toml`, or variables:",
        format_table(["Key", "Variable", "Default", "Meaning"], option_rows),
        "Its tables:",
        format_table(
            ["Key", "Default", "Meaning"],
            [(f"`{key}`", *other_cells) for key, *other_cells in section_rows],
        ),
    ]
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    REFERENCE_PATH.write_text(render_reference(), encoding="utf-8")
