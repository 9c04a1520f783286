"""Merging of spelling variants, such as "north" and "North", in categorical columns."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from agentkit.domains.data.columns import (
    Column,
    build_membership_test,
    build_regex_test,
    quote_literal,
)

MAX_CATEGORIES = 200
"""Maximum distinct values in a categorical column. Columns with more are not merged."""
# A word has exactly one spelling within each of these case styles.
_CASE_STYLES = (
    "[A-Z][a-z]*(?:[ -][A-Z][a-z]*)*",
    "[A-Z][a-z -]*",
    "[a-z -]+",
    "[A-Z -]+",
    "[一-鿿]+",
)
# Cells that `map_variant_spellings` never merges.
_UNMERGEABLE_PATTERN = r"(?s:.{1,2}|.{43,}|.*[0-9_/@].*)"


def map_variant_spellings(spelling_counts: Iterable[tuple[str, int]]) -> dict[str, str]:
    """Map each spelling variant to the most frequent spelling, excluding case-sensitive codes."""
    groups = defaultdict(list)
    for text, count in spelling_counts:
        word = _normalize_word(text)
        has_regular_case = word in (word.lower(), word.upper(), word.title(), word.capitalize())
        if has_regular_case and re.fullmatch(r"[^\W\d_][^\d_/@]{2,40}", word):
            groups[word.casefold()].append((count, text == word, word.istitle(), text))
    return {
        text: max(group)[-1]
        for group in groups.values()
        for *_, text in group
        if text != max(group)[-1]
    }


def merge_spellings(column: Column, canonical_spellings: Mapping[str, str]) -> Column:
    when_clauses = " ".join(
        f"WHEN {quote_literal(variant)} THEN {quote_literal(spelling)}"
        for variant, spelling in canonical_spellings.items()
    )
    examples = ", ".join(
        f"“{variant}” as “{spelling}”"
        for variant, spelling in sorted(canonical_spellings.items())[:5]
    )
    return replace(
        column,
        value_sql=f"CASE {column.value_sql} {when_clauses} ELSE {column.value_sql} END",
        note=f"{column.note} In {column.name}, counted {examples}.".strip(),
    )


def build_spelling_guard(
    raw_sql: str, cell_sql: str, sample: Collection[str], abort_sql: str
) -> str:
    """Return SQL that selects a cell, or evaluates `abort_sql` if it may be a spelling variant.

    Counting spellings needs a separate scan, which this guard avoids for a consistent file. A cell
    passes if it is the only spelling of a word in `sample`, or a new word in the main case style.
    """
    word_counts = Counter(_normalize_word(text).casefold() for text in sample)
    unique_spellings = [
        text for text in sample if word_counts[_normalize_word(text).casefold()] == 1
    ]
    style = max(
        _CASE_STYLES,
        key=lambda style_pattern: sum(bool(re.fullmatch(style_pattern, text)) for text in sample),
    )
    is_new_word_sql = (
        f"{build_regex_test(cell_sql, style)} AND NOT"
        f" {build_membership_test(f'lower({cell_sql})', word_counts)}"
    )
    is_safe_sql = (
        f"{cell_sql} IS NULL OR {build_membership_test(cell_sql, unique_spellings)} OR"
        f" {build_regex_test(cell_sql, _UNMERGEABLE_PATTERN)} OR {is_new_word_sql}"
    )
    # Most cells match the first branch, which also skips trimming.
    return (
        f"CASE WHEN {build_membership_test(raw_sql, unique_spellings)} THEN {raw_sql} WHEN"
        f" {is_safe_sql} THEN {cell_sql} ELSE {abort_sql} END"
    )


def _normalize_word(text: str) -> str:
    return unicodedata.normalize("NFKC", text).removesuffix(".")
