"""Tests of the call parser, the grammar and result truncation."""

from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from agentkit import Context, load_tools, tool
from agentkit.models.local.grammar import build_grammar
from agentkit.models.local.grounding import find_ungrounded_number
from agentkit.models.local.notation import (
    ASK,
    CANNOT,
    DONE,
    SAY,
    SHOW,
    format_call,
    format_full_signature,
    parse_call,
)
from agentkit.models.local.prefix import build_main_prefix
from agentkit.models.local.shorten import count_tokens, shorten_text

from support.gbnf import is_accepted_by_grammar

JSON_VALUES = st.recursive(
    st.booleans() | st.integers() | st.text(),
    lambda values: st.lists(values) | st.dictionaries(st.text(), values),
    max_leaves=5,
)


class Line(BaseModel):
    item: str
    count: int = 1


@tool
def place_order(lines: list[Line], speed: Literal["fast", "slow"] = "slow", tip: float = 0):
    """Order items.

    Args:
        tip: In euros.
    """


@settings(derandomize=True)
@given(st.dictionaries(st.from_regex(r"[a-z_]{1,8}", fullmatch=True), JSON_VALUES, max_size=4))
def test_a_call_parses_back_and_no_prefix_of_it_parses(args):
    text = format_call("run", args)
    assert parse_call(text).args == args
    assert all(parse_call(text[:length]) is None for length in range(len(text)))


@pytest.mark.parametrize(
    ("reply", "is_allowed"),
    [
        ('place_order(tip=1.5, lines=[{"item": "tea"}], speed="fast")', True),
        ('place_order(speed="warp")', False),
        ('place_order(tip="much")', False),
        ('place_order(lines=["tea"])', False),
        ("place_order(colour=1)", False),
        ("ask: How many?", True),
        ("ask: I have ordered it.", False),
        ("done", False),
    ],
)
def test_the_grammar_follows_the_schema(reply, is_allowed):
    assert is_accepted_by_grammar(build_grammar([place_order], [ASK]), reply) == is_allowed


def test_signature_expands_nested_types():
    assert format_full_signature(place_order) == (
        'place_order(lines: [{item: str, count?: int}], speed?: "fast"|"slow", tip?: float) '
        "Order items.\n  tip: In euros."
    )


def test_the_examples_call_the_built_in_tools_correctly():
    tools = load_tools()
    grammar = build_grammar(tools, [ASK, CANNOT, DONE, SAY, SHOW])
    prefix = build_main_prefix(Context.open().prompts, tools)
    replies = [message.text.splitlines()[-1] for message in prefix if message.type == "ai"]
    rejected_names = {
        reply.partition("(")[0] for reply in replies if not is_accepted_by_grammar(grammar, reply)
    }
    assert len(replies) > 30
    assert rejected_names.isdisjoint(tool.name for tool in tools)


def test_examples_of_unloaded_tools_are_omitted():
    prefix = build_main_prefix(Context.open().prompts, [place_order])
    assert not any("_file(" in message.text for message in prefix)


@settings(derandomize=True, max_examples=30)
@given(st.integers(0, 400), st.integers(0, 400))
def test_a_long_result_keeps_the_line_that_the_request_names(before_count, after_count):
    lines = ["job 1 done"] * before_count + ["the printer jammed"] + ["job 2 done"] * after_count
    shortened_text = shorten_text("\n".join(lines), frozenset({"printer", "job"}), 100)
    assert "the printer jammed" in shortened_text
    assert count_tokens(shortened_text) <= 120


@pytest.mark.parametrize(
    ("answer", "source", "expected"),
    [
        ("It is 1,234.50.", "1234.5", None),
        ("About 33.3", "33.3333", None),
        ("At 11pm", "23:00", None),
        ("There are 3.", "a b c", None),
        ("It is 1,235.50.", "1234.5", "1,235.50"),
        ("It is 2.5.", "2 and 5", "2.5"),
    ],
)
def test_a_figure_may_be_reformatted_but_not_changed(answer, source, expected):
    assert find_ungrounded_number(answer, source) == expected
