"""First-run setup prompt for the embedded model, OpenAI or an OpenAI-compatible server."""

from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import click
from dotenv import set_key
from pydantic import TypeAdapter

from agentkit.cli.repl.typeahead import discard_typeahead
from agentkit.cli.terminal import format_error, print_stderr, print_stdout
from agentkit.errors import AgentkitError
from agentkit.models.local.cache import DEFAULT_MODELS
from agentkit.settings import Settings
from agentkit.text.sanitize import format_single_line
from agentkit.urls import BaseUrl

if TYPE_CHECKING:
    from agentkit.models.remote.openai_compatible import Endpoint

OLLAMA_URL = "http://localhost:11434/v1"
# Sent with the test request, because some servers reject tools for some of their models.
_TEST_TOOL = {
    "type": "function",
    "function": {"name": "get_time", "parameters": {"type": "object", "properties": {}}},
}


def run_model_setup() -> None:
    """Prompt until the user accepts the download, or an endpoint passes a test and is saved."""
    settings = Settings.load()
    if settings.model or settings.base_url or settings.get_variable("OPENAI_API_KEY"):
        return
    while (choice := _prompt_for_choice()) != "local":
        try:
            variables = (_configure_openai if choice == "openai" else _configure_server)(settings)
            _save_variables(path := settings.home.config / ".env", variables)
        except (AgentkitError, OSError) as error:
            print_stderr(f"{format_error(error)} Nothing was saved.\n")
        else:
            print_stdout(f"The model answered. Saved in {path}.\n")
            return


def _prompt_for_choice() -> str:
    sizes = list(DEFAULT_MODELS.values())
    print_stdout(
        "Choose a model for agentkit:\n"
        f"  local   Download one that runs on this machine: {sizes[0]} GB, once "
        f"({max(sizes)} GB from the fallback source)\n"
        "  openai  Use OpenAI, with your API key\n"
        "  server  Use an OpenAI-compatible server, such as Ollama"
    )
    # Require a full word with no default, so that Enter or typeahead cannot select a choice.
    discard_typeahead()
    choices = click.Choice(["local", "openai", "server"], case_sensitive=False)
    return str(click.prompt("Model", type=choices))


def _configure_openai(settings: Settings) -> dict[str, str]:
    api_key = _prompt_for_key("OpenAI API key (hidden)")
    if not api_key:
        raise AgentkitError("No API key was entered.")
    from agentkit.models.connection import DEFAULT_OPENAI_MODEL
    from agentkit.models.remote.openai_compatible import OPENAI_URL, Endpoint

    endpoint = Endpoint(OPENAI_URL, api_key, settings.request_timeout, "the key")
    _send_test_request(endpoint, DEFAULT_OPENAI_MODEL, settings)
    return {"OPENAI_API_KEY": api_key}


def _configure_server(settings: Settings) -> dict[str, str]:
    url = _normalize_url(click.prompt("Server URL", default=OLLAMA_URL))
    api_key = _prompt_for_key("Its API key (hidden; Enter for none)")
    from agentkit.models.connection import list_models
    from agentkit.models.remote.openai_compatible import Endpoint
    from agentkit.toolkit.threads import run_sync

    endpoint = Endpoint(url, api_key, settings.request_timeout, "the key")
    names = [str(model["id"]) for model in run_sync(list_models(endpoint))]
    if not names:
        raise AgentkitError(f"{endpoint.display_url} lists no models. Install one there first.")
    for number, name in enumerate(names, 1):
        print_stdout(f"  {number}  {format_single_line(name)}")
    discard_typeahead()
    name = names[click.prompt("Model number", type=click.IntRange(1, len(names)), default=1) - 1]
    _send_test_request(endpoint, name, settings)
    variables = {"OPENAI_BASE_URL": url, "AGENTKIT_MODEL": name}
    return variables | ({"OPENAI_API_KEY": api_key} if api_key else {})


def _prompt_for_key(label: str) -> str:
    return str(click.prompt(label, default="", show_default=False, hide_input=True)).strip()


def _normalize_url(text: str) -> str:
    """Return `text` as a base URL. The scheme defaults to http, and the path to /v1."""
    text = text.strip()
    try:
        url: str = TypeAdapter(BaseUrl).validate_python(text if "://" in text else f"http://{text}")
    except ValueError as error:
        raise AgentkitError(f"{text!r} is not an HTTP URL, such as {OLLAMA_URL}.") from error
    return url if urlsplit(url).path else f"{url}/v1"


def _send_test_request(endpoint: Endpoint, model_name: str, settings: Settings) -> None:
    from agentkit.models.tracing import configure_tracing
    from agentkit.toolkit.prompts import PromptLibrary
    from agentkit.toolkit.threads import run_sync

    async def send_request() -> None:
        with configure_tracing(settings):
            prompt = PromptLibrary.load(settings).render_template("ping")
            await endpoint.build_chat_model(model_name).ainvoke(prompt, tools=[_TEST_TOOL])

    print_stdout(f"Sending a test request to {format_single_line(model_name)}…")
    run_sync(send_request())


def _save_variables(path: Path, variables: dict[str, str]) -> None:
    path = path.resolve()
    path.touch(mode=0o600)
    path.chmod(0o600)
    for name, value in variables.items():
        set_key(path, name, value)
