"""Conversion of a small model's inexact edits into exact replacements."""

import operator
import re
from itertools import islice, takewhile

MAX_ALIGNED_CHARACTERS = 2000


def align_edit(text: str, old_text: str, new_text: str) -> tuple[str, str] | None:
    """Return the span of `text` that matches `old_text`, and its replacement.

    The replacement is `new_text` with the whitespace of `text` in its unchanged prefix and suffix.
    Return None if `old_text` equals `new_text` or, ignoring whitespace, has no unique match.
    """
    if old_text == new_text or not old_text.strip():
        return None
    if old_text in text or len(old_text) > MAX_ALIGNED_CHARACTERS:
        return (old_text, new_text) if text.count(old_text) == 1 else None
    pattern = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", old_text)))
    matches = list(islice(re.finditer(pattern, text), 2))
    if len(matches) != 1:
        return None
    span, old_text, new_text = matches[0][0], old_text.strip(), new_text.strip()
    prefix = _find_common_prefix(old_text, new_text)
    suffix = _find_common_prefix(old_text[len(prefix) :][::-1], new_text[len(prefix) :][::-1])
    replacement = new_text[len(prefix) : len(new_text) - len(suffix)]
    start = _find_offset(span, prefix)
    end = len(span) - _find_offset(span[::-1], suffix)
    return span, span[:start] + replacement + span[max(start, end) :]


def compute_edit(text: str, new_text: str) -> tuple[str, str]:
    """Return the shortest unique line range of `text`, and its replacement from `new_text`."""
    old_lines, new_lines = text.split("\n"), new_text.split("\n")
    start = len(_find_common_prefix(old_lines, new_lines))
    suffix_line_count = len(_find_common_prefix(old_lines[start:][::-1], new_lines[start:][::-1]))
    while True:
        old_fragment, new_fragment = (
            "\n".join(lines[start : len(lines) - suffix_line_count])
            for lines in (old_lines, new_lines)
        )
        has_lines = start + suffix_line_count < min(len(old_lines), len(new_lines))
        is_unique = old_fragment and text.find(old_fragment) == text.rfind(old_fragment)
        if (has_lines and is_unique) or start == suffix_line_count == 0:
            return old_fragment, new_fragment
        start, suffix_line_count = max(start - 1, 0), max(suffix_line_count - 1, 0)


def _find_common_prefix[Items: (str, list[str])](left_items: Items, right_items: Items) -> Items:
    return left_items[
        : sum(takewhile(bool, map(operator.eq, left_items, right_items, strict=False)))
    ]


def _find_offset(span: str, prefix: str) -> int:
    """Return the end offset of `prefix` in `span`, ignoring whitespace."""
    character_count = len("".join(prefix.split()))
    trailing_space = r"\s*" if prefix[-1:].isspace() else ""
    match = re.match(rf"(?:\s*\S){{{character_count}}}{trailing_space}", span)
    return match.end() if match else 0
