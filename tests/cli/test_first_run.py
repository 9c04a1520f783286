"""Tests of the REPL's first-run model setup, in a pseudo-terminal with loopback endpoints."""

import pytest
from dotenv import dotenv_values

from agentkit.home import HomeDirectories
from agentkit.models.local.cache import LEGACY_MODEL, get_cache_directory

from support import find_free_port
from support.cli import run_cli_subprocess
from support.model_server import ErrorResponse, FakeModelServer
from support.terminal import PseudoTerminal

MODEL_PROMPT = "Model (local, openai, server):"


@pytest.fixture
def server():
    server = FakeModelServer()
    yield server
    server.close()


@pytest.fixture
def open_repl(hub, server, tmp_path):
    """Start a REPL in which OpenAI's URL is `server`, and any HTTPS request fails."""
    (tmp_path / "sitecustomize.py").write_text(
        "from agentkit.models.remote import openai_compatible\nopenai_compatible.OPENAI_URL ="
        f" {server.url!r}"
    )
    proxy_url = f"http://127.0.0.1:{find_free_port()}"
    variables = {"PYTHONPATH": str(tmp_path), "https_proxy": proxy_url, "HTTPS_PROXY": proxy_url}
    terminals = []

    def open_terminal(**overrides):
        terminals.append(PseudoTerminal(columns=200, **variables | overrides))
        return terminals[-1]

    yield open_terminal
    for terminal in terminals:
        terminal.child.close(force=True)


def answer_prompt(repl, prompt, text):
    repl.wait_until(lambda: repl.text.split("\n")[repl.screen.cursor.y].startswith(prompt))
    row = repl.screen.cursor.y
    repl.send_line(text)
    repl.wait_until(lambda: repl.screen.cursor.y > row)


def test_openai_key_is_masked_validated_and_saved(open_repl, server, hub):
    path = HomeDirectories.from_environment().config / ".env"
    path.write_text("# My keys\nOPENAI_API_KEY=\nOTHER=1")
    path.chmod(0o644)
    server.queue_responses(ErrorResponse(401), "OK", "Hello there.")
    repl = open_repl()
    for api_key in ("sk-wrong", "sk-valid"):
        answer_prompt(repl, MODEL_PROMPT, "openai")
        answer_prompt(repl, "OpenAI API key", api_key)
    repl.submit_prompt("Hi", "Hello there.")
    assert "rejected the API key (HTTP 401)" in repl.text
    assert "sk-" not in repl.raw_output
    assert server.api_keys == ["sk-wrong", "sk-valid", "sk-valid"]
    assert path.read_text() == "# My keys\nOPENAI_API_KEY='sk-valid'\nOTHER=1"
    assert path.stat().st_mode & 0o777 == 0o600

    repl = open_repl()
    repl.wait_for_prompt()
    assert MODEL_PROMPT not in repl.text
    assert hub.requested_paths == []


def test_server_url_and_model_are_saved_after_successful_test_request(open_repl, server):
    server.queue_responses(ErrorResponse(400, "first does not support tools"), "OK", "Hello there.")
    address = server.url.removeprefix("http://").removesuffix("/v1")
    repl = open_repl()
    answer_prompt(repl, MODEL_PROMPT, "server")
    answer_prompt(repl, "Server URL", "ftp://localhost")
    for url, model_number in (
        (f"127.0.0.1:{find_free_port()}", None),
        (address, "1"),
        (address, "2"),
    ):
        answer_prompt(repl, MODEL_PROMPT, "server")
        answer_prompt(repl, "Server URL", url)
        answer_prompt(repl, "Its API key", "")
        if model_number:
            answer_prompt(repl, "Model number", model_number)
    repl.submit_prompt("Hi", "Hello there.")
    for cause in ("is not an HTTP URL", "Cannot reach", "does not support tools"):
        assert cause in repl.text
    saved_variables = dotenv_values(HomeDirectories.from_environment().config / ".env")
    assert saved_variables == {"OPENAI_BASE_URL": server.url, "AGENTKIT_MODEL": "second"}


def test_typeahead_does_not_start_model_download(open_repl, hub):
    repl = open_repl()
    repl.send_line("local")
    for text in ("", "book a room for 1"):
        answer_prompt(repl, MODEL_PROMPT, text)
    repl.wait_for_text("is not one of")
    assert "2.5 GB" in repl.text
    assert hub.requested_paths == []
    answer_prompt(repl, MODEL_PROMPT, "local")
    repl.wait_for_text("Cannot download")


def test_piped_stdin_skips_model_setup(hub):
    result = run_cli_subprocess(stdin="Hello\n")
    assert "Choose a model" not in result.stdout + result.stderr
    assert hub.requested_paths


def test_legacy_model_upgrade_hint_precedes_slow_imports(open_repl):
    (directory := get_cache_directory(LEGACY_MODEL)).mkdir(parents=True)
    (directory / "0123456789ab-q8_0.gguf").write_text("not a model")
    repl = open_repl(PYTHONPATH="", PYTHONPROFILEIMPORTTIME="1")
    repl.wait_until(lambda: "Type /help" in repl.raw_output)
    startup_output = repl.raw_output.partition("Type /help")[0]
    assert startup_output.count("agentkit model download") == 1
    for text in (MODEL_PROMPT, "pydantic", "huggingface_hub", "filelock"):
        assert text not in startup_output
