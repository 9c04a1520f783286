"""The `model` commands: status, shutdown and download of the embedded model."""

from contextlib import nullcontext
from typing import Any

import click

from agentkit.cli import options
from agentkit.cli.terminal import print_json, print_stdout
from agentkit.home import HomeDirectories
from agentkit.models.local.cache import DEFAULT_MODELS, LEGACY_MODEL, find_default_weights
from agentkit.models.local.server_control import list_server_files, stop_server
from agentkit.models.local.server_state import ServerState
from agentkit.models.local.weights import ensure_gguf, fetch_weights


@click.group("model")
def manage_model() -> None:
    """Show, stop or download the embedded model. Its server starts on first use."""


@manage_model.command("status")
@options.json_option
def show_status(as_json: bool) -> None:
    """List the running model servers."""
    running_files = [
        files
        for files in list_server_files(HomeDirectories.from_environment())
        if files.is_running()
    ]
    states = [state for files in running_files if (state := files.read_state())]
    line_format = "{model}: {status}, pid {pid}, {window:,} tokens, {weights_path}"
    _print_servers(states, line_format, as_json)


@manage_model.command("stop")
@options.json_option
def stop_servers(as_json: bool) -> None:
    """Stop the running model servers, to free their memory."""
    states = [
        state
        for files in list_server_files(HomeDirectories.from_environment())
        if (state := stop_server(files))
    ]
    _print_servers(states, "Stopped {model}.", as_json, status="stopped")


@manage_model.command("download")
@click.argument("repository", required=False)
@options.json_option
def download_model(repository: str | None, as_json: bool) -> None:
    """Download a Hugging Face repository's model, or the best default model that is available."""
    from agentkit.cli.line_renderer import LineRenderer
    from agentkit.cli.live_renderer import LiveRenderer
    from agentkit.cli.terminal import create_console, is_interactive_terminal
    from agentkit.models.local.download import download_first_available

    renderer = (
        LiveRenderer(create_console(stderr=True)) if is_interactive_terminal(as_json) else None
    )
    listener = renderer or LineRenderer(verbose=False, quiet=True)
    with renderer.show_live_region() if renderer else nullcontext():
        cached_weights = find_default_weights()
        if not repository and cached_weights and cached_weights[0] == LEGACY_MODEL:
            name, path = download_first_available(list(DEFAULT_MODELS), listener)
            path = ensure_gguf(name, path, listener)
        else:
            name, path = fetch_weights(repository, listener)
    if as_json:
        print_json({"model": name, "weights_path": str(path)})
    else:
        print_stdout(f"{name} is at {path}.")


def _print_servers(
    states: list[ServerState], line_format: str, as_json: bool, status: str | None = None
) -> None:
    servers: list[dict[str, Any]] = [
        {
            "model": state.config.model_name,
            "status": status or ("running" if state.url else "loading"),
            "pid": state.pid,
            "window": state.config.window,
            "weights_path": state.config.weights_path,
        }
        for state in states
    ]
    if as_json:
        print_json(servers)
    else:
        print_stdout(
            "\n".join(map(line_format.format_map, servers)) or "No model server is running."
        )
