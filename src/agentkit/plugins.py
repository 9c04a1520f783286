"""The `Plugin` record, through which a domain extends the core, and plugin discovery.

`agentkit --help` loads every record, so a record names code as "module:attribute" and this module
imports only light parts of the standard library. The code is imported when it is first used.
"""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, reduce
from importlib import import_module
from types import MappingProxyType
from typing import Any, NamedTuple

from agentkit.errors import AgentkitError

ENTRY_POINT_GROUP = "agentkit.plugins"
_EMPTY: Mapping[str, Any] = MappingProxyType({})


class Command(NamedTuple):
    """A CLI command or a slash command of a plugin."""

    target: str
    """Reference to a `click.Command`, or for a slash command to `handler(ctx, argument)`."""
    summary: str
    """One line for `--help` or /help."""
    usage: str = ""
    """A slash command's arguments as /help shows them, such as "[DAY]"."""


class Plugin(NamedTuple):
    """Extension points that a domain registers. A reference has the form "module:attribute"."""

    settings: Mapping[str, str] = _EMPTY
    """By table name in agentkit.toml, a reference to the pydantic model that validates it."""
    tables: Mapping[str, str] = _EMPTY
    """By table name, a reference to the SQLAlchemy `Table`. A missing table is created."""
    commands: Mapping[str, Command] = _EMPTY
    """Subcommands of `agentkit`, by name."""
    slash_commands: Mapping[str, Command] = _EMPTY
    """REPL commands, by name with the slash. A handler returns text or a rich renderable."""
    script_settings: Mapping[str, Any] = _EMPTY
    """By table name, the keys that a script may set: `{key: None}`, nested for a subtable."""
    snapshot: str = ""
    """Reference to `function(ctx)`, which yields the stored state as `{step: arguments}` items."""
    restore: Mapping[str, str] = _EMPTY
    """By name of a script's setup step, a reference to `function(ctx, arguments)`."""
    metrics: str = ""
    """Reference to `function(connection)`, which yields Prometheus metric families."""
    command_tools: Mapping[str, str] = _EMPTY
    """By name, a reference to a tool that only a command calls. Undo loads it; no model gets it."""


@cache
def load_plugins() -> Mapping[str, Plugin]:
    """Return the installed plugins by entry point name.

    Raises:
        AgentkitError: If an entry point cannot be imported or is not a `Plugin`.
    """
    plugins = {}
    for name, reference in sorted(find_entry_points(ENTRY_POINT_GROUP).items()):
        try:
            plugins[name] = import_reference(reference)
        except Exception as error:
            raise AgentkitError(
                f"Cannot load plugin {name} from {reference}: {type(error).__name__}: {error}. "
                "Fix or uninstall its package."
            ) from error
        if not isinstance(plugins[name], Plugin):
            raise AgentkitError(f"Plugin {name} must be an agentkit.Plugin; {reference} is not.")
    return plugins


def merge_plugin_field(field_name: str) -> dict[str, Any]:
    """Return the union of one mapping field, such as "commands", over all plugins.

    Raises:
        AgentkitError: If two plugins declare the same key.
    """
    entries: dict[str, Any] = {}
    owners: dict[str, str] = {}
    for plugin_name, plugin in load_plugins().items():
        for key, value in getattr(plugin, field_name).items():
            if key in owners:
                raise AgentkitError(
                    f"Plugins {owners[key]} and {plugin_name} both declare {key!r} in "
                    f"{field_name}. Rename it in one of them."
                )
            entries[key], owners[key] = value, plugin_name
    return entries


def resolve_reference(reference: str) -> Any:
    """Return the object that `reference`, a value in a `Plugin` record, names.

    Raises:
        AgentkitError: If the module or the attribute does not exist.
    """
    try:
        return import_reference(reference)
    except (ImportError, AttributeError) as error:
        raise AgentkitError(
            f"Cannot load the plugin reference {reference!r}: {error}. "
            "Fix the Plugin record, or uninstall its package."
        ) from error


def import_reference(reference: str) -> Any:
    """Import and return the object that `reference` names as "module" or "module:attribute"."""
    module_name, _, attribute_path = reference.partition(":")
    return reduce(getattr, filter(None, attribute_path.split(".")), import_module(module_name))


def find_entry_points(group: str) -> dict[str, str]:
    """Return the references of the installed entry points in `group`, by name."""
    # `importlib.metadata` takes about half as long to import and run as all of `--help`.
    references: dict[str, str] = {}
    for text in _read_entry_point_files(tuple(sys.path)):
        section_text = text.partition(f"[{group}]")[2].partition("\n[")[0]
        for line in section_text.splitlines():
            name, separator, value = line.partition("=")
            if separator and not name.startswith(("#", ";")):
                # The format allows spaces around the colon, and a trailing list of extras.
                references.setdefault(name.strip(), value.partition("[")[0].replace(" ", ""))
    return references


@cache
def _read_entry_point_files(import_path: tuple[str, ...]) -> list[str]:
    """Return each distribution's entry_points.txt, from its first copy on `import_path`."""
    directories_by_distribution: dict[str, str] = {}
    for parent in import_path:
        with suppress(OSError), os.scandir(parent or ".") as entries:
            for entry in entries:
                if entry.name.endswith((".dist-info", ".egg-info")):
                    distribution = entry.name.rpartition(".")[0].partition("-")[0].casefold()
                    directories_by_distribution.setdefault(distribution, entry.path)
    texts = []
    for _, directory in sorted(directories_by_distribution.items()):
        path = f"{directory}/entry_points.txt"
        with suppress(OSError), open(path, encoding="utf-8") as file:  # noqa: PTH123
            texts.append(file.read())
    return texts
