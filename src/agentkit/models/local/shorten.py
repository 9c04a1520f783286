"""Truncation of a tool result to its relevant lines, to reduce prompt evaluation time."""

import math
import re
from collections import Counter

from agentkit.text.keyword_search import extract_terms

MAX_LINE_CHARACTERS = 600
_TOKEN = re.compile(r"\d{1,3}|[A-Za-z]{1,8}|\S|\n")


def count_tokens(text: str) -> int:
    """Estimate the token count of `text`, more accurately than by bytes for logs and tables."""
    return len(_TOKEN.findall(text))


def shorten_text(text: str, keywords: frozenset[str], max_tokens: int) -> str:
    """Return the lines of `text` that fit in `max_tokens`, with a marker for each omission.

    Always keep the first two lines, which hold the title and column names. Then prefer lines with
    rare `keywords`, the lines after those, and the lines nearest to the start or end.
    """
    if len(text) <= 8 * max_tokens and count_tokens(text) <= max_tokens:
        return text
    lines = [part for line in text.splitlines() for part in _split_long_line(line)]
    line_keywords = [keywords.intersection(extract_terms(line)) for line in lines]
    line_counts = Counter(
        keyword for matched_keywords in line_keywords for keyword in matched_keywords
    )
    scores = [
        sum(math.log(len(lines) / line_counts[keyword]) for keyword in matched_keywords)
        for matched_keywords in line_keywords
    ]

    def compute_priority(index: int) -> tuple[bool, float, int]:
        inherited_score = max(scores[max(index - 2, 0) : index], default=0) / 4
        distance = min(index, 2 * (len(lines) - 1 - index))
        return index > 1, -max(scores[index], inherited_score), distance

    # Where lines match, the ends of a long text are rarely worth their evaluation time.
    reserved_tokens = max_tokens // 2 if any(scores) and len(text) > 8 * max_tokens else 0
    kept_indexes: list[int] = []
    for index in sorted(range(len(lines)), key=compute_priority):
        max_tokens -= count_tokens(lines[index]) + 2
        if max_tokens < (0 if scores[index] else reserved_tokens) and kept_indexes:
            break
        kept_indexes.append(index)
    output, next_index = [], 0
    for index in sorted(kept_indexes):
        output += ["…", lines[index]] if index > next_index else [lines[index]]
        next_index = index + 1
    return "\n".join([*output, f"[{len(lines) - len(kept_indexes)} lines not shown]"])


def _split_long_line(line: str) -> list[str]:
    starts = range(0, len(line) or 1, MAX_LINE_CHARACTERS)
    return [line[start : start + MAX_LINE_CHARACTERS] for start in starts]
