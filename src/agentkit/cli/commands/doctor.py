"""The `doctor` command: diagnostic checks of the settings, workspace, database, tools and model."""

import sys
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any

import click

from agentkit import __version__
from agentkit.cli import options
from agentkit.cli.session import load_settings
from agentkit.cli.terminal import ExitCode, format_error, print_json, print_stdout
from agentkit.errors import AgentkitError
from agentkit.home import find_customization_files
from agentkit.plugins import load_plugins, resolve_reference
from agentkit.settings import Settings, get_section_models
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.discovery import ToolRegistry
from agentkit.toolkit.mcp_json import MCP_SERVERS_KEY
from agentkit.toolkit.threads import run_sync


@click.command("doctor")
@options.model_option
@options.tools_option
@options.json_option
def run_diagnostics(**option_values: Any) -> None:
    """Check the settings, database, tools and model. Sends one short request to an endpoint."""
    flags = options.Flags(**option_values)
    get_settings = cache(lambda: load_settings(flags))
    get_context = cache(lambda: Context.open(get_settings()))
    checks: dict[str, Callable[[], str]] = {
        "agentkit": lambda: f"{__version__} on Python {sys.version.split()[0]}",
        "settings": lambda: _check_settings(get_settings()),
        "workspace": lambda: _check_workspace(get_settings()),
        "database": lambda: _check_database(get_context()),
        "plugins": _check_plugins,
        "tools": lambda: _check_tools(ToolRegistry(get_settings(), flags.tools)),
        "model": lambda: _check_model(get_context()),
    }
    report: list[dict[str, Any]] = []
    for name, check in checks.items():
        try:
            is_ok, detail = True, check()
        except Exception as error:
            is_ok, detail = False, format_error(error)
        if any(detail == check_result["detail"] for check_result in report):
            continue
        report.append({"check": name, "ok": is_ok, "detail": detail})
        if not flags.as_json:
            print_stdout(f"{'✓' if is_ok else '✗'} {name:<10}{detail}")
    is_healthy = all(check_result["ok"] for check_result in report)
    if flags.as_json:
        print_json({"ok": is_healthy, "checks": report})
    sys.exit(ExitCode.DONE if is_healthy else ExitCode.ERROR)


def _check_plugins() -> str:
    """Import everything that the plugins refer to, and return their names."""
    for plugin_name, plugin in load_plugins().items():
        references = [*plugin.settings.values(), *plugin.tables.values(), *plugin.restore.values()]
        references += [command.target for command in plugin.slash_commands.values()]
        references.append(plugin.snapshot)
        # Only the server collects metrics, and its extra may not be installed.
        if find_spec("prometheus_client"):
            references.append(plugin.metrics)
        for reference in filter(None, references):
            resolve_reference(reference)
        for name, command in plugin.commands.items():
            if not isinstance(resolve_reference(command.target), click.Command):
                raise AgentkitError(f"Plugin {plugin_name}: {name} must refer to a click command.")
        for name in plugin.slash_commands:
            if not name.startswith("/"):
                raise AgentkitError(
                    f"Plugin {plugin_name}: rename slash command {name} to /{name}."
                )
    return ", ".join(load_plugins())


def _check_settings(settings: Settings) -> str:
    for section_name, reference in get_section_models().items():
        # The tools check validates MCP servers, which are expanded and are not merged.
        is_configured = any(section_name in source.values for source in settings.sources)
        if is_configured and section_name != MCP_SERVERS_KEY:
            settings.get_section(section_name, resolve_reference(reference))
    file_names = [source.name for source in settings.sources if source.scope != "process"]
    file_list = ", ".join(file_names) or "no files"
    return f"{file_list}; your own go in {settings.home.config} (time zone {settings.zone})"


def _check_workspace(settings: Settings) -> str:
    if not settings.is_trusted and find_customization_files(settings.workspace):
        return f"{settings.workspace}, whose own files are ignored until `agentkit trust`"
    return str(settings.workspace) + (", trusted" if settings.is_trusted else "")


def _check_database(ctx: Context) -> str:
    ctx.db.verify_integrity()
    return str(ctx.db.name)


def _check_tools(tool_registry: ToolRegistry) -> str:
    if tool_registry.errors:
        raise AgentkitError(" ".join(tool_registry.errors))
    return f"{len(tool_registry.tools)} loaded"


def _check_model(ctx: Context) -> str:
    from agentkit.models import connection
    from agentkit.models.gateway import Gateway
    from agentkit.models.local.cache import DEFAULT_MODELS
    from agentkit.models.local.weights import find_weights
    from agentkit.models.model import LOCAL_PREFIX

    settings = ctx.settings
    connection.validate_model_settings(settings)
    if connection.uses_embedded_model(settings):
        source = settings.model and settings.model.removeprefix(LOCAL_PREFIX)
        if weights := find_weights(source):
            return f"{weights[0]}, embedded, at {weights[1]}"
        return f"{source or ' or '.join(DEFAULT_MODELS)}, embedded, is fetched on first use"
    gateway = Gateway(settings.model_copy(update={"retries": 0, "fallback_model": None}))
    run_sync(gateway.bind_context(ctx).ask(ctx.prompts.render_template("ping")))
    return f"{run_sync(gateway.get_model(ctx)).name} answers"
