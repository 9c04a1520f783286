"""Tests of the model server and prompt cache, with llama.cpp and a tiny model."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from agentkit import AgentkitError
from agentkit.home import HomeDirectories
from agentkit.models.local.embedded import connect_embedded_model
from agentkit.models.local.llama_server import read_chat_template
from agentkit.models.local.server_control import list_server_files
from agentkit.settings import Settings
from agentkit.toolkit.threads import run_sync

from support.cli import run_cli
from support.tiny_model import fetch_tiny_weights

MAIN_PREFIX = [SystemMessage("Book rooms. " * 20), HumanMessage("Hi"), AIMessage("Hello.")]
CLASSIFIER_PREFIX = [SystemMessage("Classify this. " * 10), HumanMessage("Go"), AIMessage("order")]
QUESTION = HumanMessage("Is the large room on the second floor free tomorrow, or is it booked?")


@pytest.fixture(autouse=True)
def weights_path(tmp_path, monkeypatch):
    path = fetch_tiny_weights()
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("AGENTKIT_MODEL", f"local:{path}")
    monkeypatch.setenv("AGENTKIT_TOOL_CALLING", "native")
    monkeypatch.setenv("AGENTKIT_CONTEXT_WINDOW", "1024")
    return path


def connect_model(signals=None, **flags):
    """Connect to the model with no in-memory state, as a new process does."""
    settings = Settings.load(**flags)
    notify = (signals if signals is not None else []).append
    return connect_embedded_model(settings.model.removeprefix("local:"), settings, notify)


def send_request(model, messages, reply="yes"):
    """Return the counts of cached and of evaluated prompt tokens."""
    body = {"grammar": f'root ::= "{reply}"'}
    message = run_sync(model.chat_model.ainvoke(messages, extra_body=body))
    assert message.text == reply
    cached_count = message.usage_metadata["input_token_details"]["cache_read"]
    return cached_count, message.usage_metadata["input_tokens"] - cached_count


def get_server_files():
    (files,) = list_server_files(HomeDirectories.from_environment())
    return files


def list_server_pids():
    return [server["pid"] for server in run_cli("model", "status", "--json").json]


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_evaluated_prefix(signals):
    return any("first run only" in emitted_signal.text for emitted_signal in signals)


def test_concurrent_commands_share_one_persistent_server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    program = """
import sys
from agentkit.models.local.embedded import connect_embedded_model
from agentkit.settings import Settings
settings = Settings.load()
connect_embedded_model(settings.model[6:], settings, lambda signal: print(signal.text))
assert not {"huggingface_hub", "gguf", "numpy", "xllamacpp"} & set(sys.modules)
"""
    # `check_output` would block if the server inherited the pipe.
    command = [sys.executable, "-c", program]
    with ThreadPoolExecutor() as pool:
        outputs = pool.map(lambda _: subprocess.check_output(command, timeout=120), range(2))
    assert sorted(b"Loading" in output for output in outputs) == [False, True]

    files = get_server_files()
    state = files.read_state()
    assert list_server_pids() == [state.pid]
    assert files.state_path.stat().st_mode & 0o077 == 0
    assert state.url.startswith("http://127.0.0.1:")
    response = httpx2.post(f"{state.url}/v1/chat/completions", json={}, trust_env=False)
    assert response.status_code == 401
    if (process_directory := Path(f"/proc/{state.pid}")).exists():
        assert b"sk-secret" not in (process_directory / "environ").read_bytes()
        assert (process_directory / "cwd").readlink() == Path("/")

    assert run_cli("model", "stop").stdout.startswith("Stopped ")
    assert not files.is_running()
    assert run_cli("model", "stop").stdout == "No model server is running.\n"


def test_alternating_prefixes_and_summaries_keep_the_conversation_cached(tmp_path):
    model = connect_model()
    for prefix in (MAIN_PREFIX, CLASSIFIER_PREFIX):
        model.prime_cache(prefix)
    conversation = [*MAIN_PREFIX, QUESTION]
    main_counts = send_request(model, conversation)
    classifier_counts = send_request(model, [*CLASSIFIER_PREFIX, QUESTION])
    assert max(main_counts[1], classifier_counts[1]) < 30
    send_request(model, [HumanMessage("Summarise this text. " * 10)])

    signals = []
    model = connect_model(signals)
    for prefix in (CLASSIFIER_PREFIX, MAIN_PREFIX):
        model.prime_cache(prefix)
    assert signals == []
    assert send_request(model, [*CLASSIFIER_PREFIX, HumanMessage("Stop")])[1] < 10
    conversation += [AIMessage("yes"), HumanMessage("Thanks")]
    assert send_request(model, conversation)[0] >= sum(main_counts)

    # A third prefix evicts the least recently used one, which is then restored from disk.
    model.prime_cache([SystemMessage("Translate.")])
    assert send_request(model, conversation)[1] == 1
    signals.clear()
    assert send_request(model, [*CLASSIFIER_PREFIX, QUESTION]) == classifier_counts
    assert signals == []
    assert len(list(tmp_path.glob("hub/**/prompts/*.bin"))) == 3


@pytest.mark.parametrize("cause", ["stop", "crash"])
def test_the_next_request_restarts_the_server_and_restores_only_the_prefix(cause):
    signals = []
    model = connect_model(signals)
    model.prime_cache(MAIN_PREFIX)
    assert has_evaluated_prefix(signals)
    expected_counts = send_request(model, [*MAIN_PREFIX, QUESTION])
    if cause == "stop":
        run_cli("model", "stop")
    else:
        os.kill(*list_server_pids(), signal.SIGKILL)
        wait_until(lambda: list_server_pids() == [])
    signals.clear()
    assert send_request(model, [*MAIN_PREFIX, QUESTION]) == expected_counts
    assert not has_evaluated_prefix(signals)


def test_the_idle_timeout_does_not_interrupt_a_request():
    model = connect_model()
    pids = list_server_pids()
    model = connect_model(model_idle_timeout=1)
    body = {"ignore_eos": True, "max_tokens": 900, "max_completion_tokens": 900}

    async def stream_for_three_seconds():
        deadline = time.monotonic() + 3
        async for _ in model.chat_model.astream("Count to a million.", extra_body=body):
            if time.monotonic() > deadline:
                break
        assert list_server_pids() == pids

    run_sync(stream_for_three_seconds())
    wait_until(lambda: list_server_pids() == [])
    send_request(model, [QUESTION])


def test_server_restarts_when_context_window_changes():
    with pytest.raises(AgentkitError, match="exceeds the context window"):
        send_request(connect_model(), [HumanMessage("word " * 1100)])
    (old_pid,) = list_server_pids()
    connect_model(context_window=2048)
    state = get_server_files().read_state()
    assert list_server_pids() == [state.pid] != [old_pid]
    assert state.config.window == 2048


def test_a_template_gets_a_constant_date_and_its_tools_are_cached(weights_path, tmp_path):
    original_template = read_chat_template(weights_path).encode()
    template = (
        b'Date: {{ strftime_now("%d %B %Y") }}{% if tools %}{{ tools | tojson }}{% endif %}'
        b"{% for m in messages %}<|im_start|>{{ m.role }} {{ m.content }}<|im_end|>{% endfor %}"
    )
    dated_path = tmp_path / "dated.gguf"
    dated_path.write_bytes(
        weights_path.read_bytes().replace(
            original_template, template.ljust(len(original_template)), 1
        )
    )
    model = connect_model(model=f"local:{dated_path}")
    function = {"name": "get_time", "description": "Get the time.", "parameters": {}}
    tools = [{"type": "function", "function": function}]
    model.prime_cache(MAIN_PREFIX, tools)
    (prompt_path,) = tmp_path.glob("hub/**/prompts/*.txt")
    assert prompt_path.read_text().startswith("Date: given with each message")
    assert "get_time" in prompt_path.read_text()
    messages = [*MAIN_PREFIX, HumanMessage("Hi")]
    request = model.chat_model.ainvoke(
        messages, tools=tools, extra_body={"max_completion_tokens": 1}
    )
    usage = run_sync(request).usage_metadata
    assert usage["input_tokens"] - usage["input_token_details"]["cache_read"] < 10
