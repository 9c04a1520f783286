"""Validation that call arguments and numbers in answers occur in the conversation."""

import re
from collections import Counter
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from agentkit.memory.keywords import extract_keywords
from agentkit.text.numbers import DECIMAL_PATTERN, extract_numbers, find_quantity_words
from agentkit.toolkit.guidance import ConversationEvidence
from agentkit.toolkit.tools import Tool

MAX_UNVALIDATED_INTEGER = 10
"""Largest integer that is not validated, because it may be a count of items in a result."""


def find_ungrounded_number(text: str, source: str) -> str | None:
    """Return the first number in `text` absent from `source`, allowing rounding and am/pm."""
    source_numbers = {*extract_numbers(source), *map(float, re.findall(r"\d+", source))}
    source_numbers |= {number - 12 for number in source_numbers if 12 < number <= 24}
    source_numbers |= {
        number + 12
        for number in source_numbers
        if 0 < number <= MAX_UNVALIDATED_INTEGER and "pm" in source
    }
    for figure in re.findall(DECIMAL_PATTERN, text):
        value = float(figure.replace(",", ""))
        tolerance = 0.5001 * 10 ** -len(figure.partition(".")[2])
        is_count = value <= MAX_UNVALIDATED_INTEGER and "." not in figure
        # A decimal comma reads as two integers.
        has_decimal_comma = re.search(rf"\d,{figure}|{figure},\d", text)
        is_known = any(abs(value - number) <= tolerance for number in source_numbers)
        if not (is_count or has_decimal_comma or is_known):
            return str(figure)
    return None


def drop_ungrounded_arguments(
    tool: Tool, args: Mapping[str, Any], evidence: ConversationEvidence
) -> dict[str, Any]:
    """Return `args` without the optional ones that nothing in `evidence` supports."""
    required_names = tool.parameters.get("required", ())
    has_spare_number = _has_spare_number(args, evidence)

    def is_supported(name: str, value: Any) -> bool:
        if isinstance(value, bool) or "enum" in tool.parameters["properties"].get(name, {}):
            return True
        if isinstance(value, int | float):
            # "Add a replica" states 1 without a number.
            if tool.effect == "change" and abs(value) == 1:
                return True
            return has_spare_number or abs(value) in extract_numbers(evidence.result_text)
        if value in ("", [], {}):
            return False
        return _shares_word(value, _select_source(tool, name, evidence))

    return {
        argument_name: argument_value
        for argument_name, argument_value in args.items()
        if argument_name in required_names or is_supported(argument_name, argument_value)
    }


def find_ungrounded_argument(
    tool: Tool, args: Mapping[str, Any], evidence: ConversationEvidence
) -> str | None:
    """Return the name of the first of `args` whose value `evidence` does not support."""
    for name, value in args.items():
        if isinstance(value, bool) or "enum" in tool.parameters["properties"].get(name, {}):
            continue
        source = _select_source(tool, name, evidence)
        if isinstance(value, int | float):
            is_stated = abs(value) in (0, 1, *extract_numbers(source))
            if not (is_stated or _has_spare_number(args, evidence)):
                return name
            continue
        has_new_words = not _shares_word(value, source)
        if has_new_words or find_ungrounded_number(_join_strings(value), source):
            return name
    return None


def is_unrelated_call(tool: Tool, args: Mapping[str, Any], evidence: ConversationEvidence) -> bool:
    """Return whether neither `tool` nor `args` has a word in common with the user's messages."""
    tool_words = [tool.name, tool.description, *tool.examples]
    return not _shares_word([*tool_words, *args.values()], evidence.user_text)


def _select_source(tool: Tool, name: str, evidence: ConversationEvidence) -> str:
    if name in tool.guidance.verbatim_parameters:
        return f"{evidence.user_text}\n{evidence.result_text}"
    return evidence.text


def _has_spare_number(args: Mapping[str, Any], evidence: ConversationEvidence) -> bool:
    """Return whether a number in the user's text occurs in no string argument, such as "2-3pm"."""
    argument_text = _join_strings(list(args.values()))
    user_numbers, used_numbers = (
        Counter([*extract_numbers(text), *find_quantity_words(text)])
        for text in (evidence.user_text, argument_text)
    )
    return bool(user_numbers - used_numbers)


def _shares_word(value: Any, source: str) -> bool:
    """Return whether a word of `value` is in `source`, allowing for a prefix or a typo."""
    words, source_words = extract_keywords(_join_strings(value)), extract_keywords(source)
    if not words or not words.isdisjoint(source_words):
        return True
    long_words = [word for word in source_words if len(word) >= 3]
    return any(
        word.startswith(tuple(long_words))
        or any(source_word.startswith(word) for source_word in long_words)
        or get_close_matches(word, long_words, 1, 0.8)
        for word in words
        if len(word) >= 3
    )


def _join_strings(value: Any) -> str:
    """Concatenate the strings in the JSON `value`, recursively."""
    if isinstance(value, list | dict):
        return " ".join(map(_join_strings, value.values() if isinstance(value, dict) else value))
    return value if isinstance(value, str) else ""
