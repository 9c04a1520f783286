"""Tests for `summarize_text`, with a fake model that echoes the markers in its prompt."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentkit.domains.files.summarizer import split_into_chunks
from agentkit.store.events import EphemeralEvent
from agentkit.toolkit.approval import ApprovalPolicy
from agentkit.toolkit.direct_call import call_tool
from agentkit.toolkit.threads import run_sync


def install_fake_model(harness, build_reply):
    async def ask_model(prompt):
        return build_reply(prompt)

    async def get_context_window():
        return 2048

    harness.overrides |= {"ask": ask_model, "get_context_window": get_context_window}


@pytest.fixture
def recorded_prompts(harness):
    prompt_log = []

    def echo_markers(prompt):
        prompt_log.append(prompt)
        return " ".join(re.findall(r"FACT\d+", prompt)) + " filler" * 30

    install_fake_model(harness, echo_markers)
    return prompt_log


def test_short_text_uses_one_model_request(harness, recorded_prompts):
    assert harness.expect_result("summarize_text", text="It is FACT1.")["summary"].startswith(
        "FACT1"
    )
    assert len(recorded_prompts) == 1


def test_long_file_is_summarized_in_order_within_context_window(
    harness, create_file, recorded_prompts
):
    create_file("long.md", "".join(f"FACT{index} {'word ' * 300}\n" for index in range(60)))
    events = []
    args = {"path": "long.md"}
    call = call_tool(
        harness.ctx, harness.tools, "summarize_text", args, ApprovalPolicy(), None, events.append
    )
    result = run_sync(call).result
    assert re.findall(r"FACT(\d+)", result["summary"]) == [str(index) for index in range(60)]
    assert max(map(len, recorded_prompts)) < 2048 * 1.5
    progress_updates = [
        (event.done, event.total) for event in events if isinstance(event, EphemeralEvent)
    ]
    assert (result["parts"], result["parts"]) in progress_updates


def test_api_key_is_redacted_from_prompt(harness, create_file, recorded_prompts, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key-123456")
    create_file("a.md", "The key is made-up-key-123456.")
    harness.expect_result("summarize_text", path="a.md")
    assert "made-up-key" not in recorded_prompts[0]


def test_invalid_input_is_rejected_before_model_request(harness, create_file, recorded_prompts):
    create_file("big.txt", "x" * 5_000_001)
    create_file("empty.txt", "\n")
    assert "5 MB" in harness.expect_error("summarize_text", path="big.txt")
    assert "no text" in harness.expect_error("summarize_text", path="empty.txt")
    assert "either" in harness.expect_error("summarize_text")
    assert not recorded_prompts


@pytest.mark.parametrize(
    ("build_reply", "expected_message"), [(str, "as long as"), (lambda _: "", "empty")]
)
def test_empty_or_oversized_summary_returns_error(harness, build_reply, expected_message):
    install_fake_model(harness, build_reply)
    assert expected_message in harness.expect_error("summarize_text", text="word " * 3000)


@given(st.text("ab 中。\n😀", max_size=300), st.integers(4, 50))
def test_chunks_are_lossless_and_within_size_limit(text, max_bytes):
    text_chunks = split_into_chunks(text, max_bytes)
    assert "".join(text_chunks) == text
    assert all(len(chunk.encode()) <= max_bytes for chunk in text_chunks)
