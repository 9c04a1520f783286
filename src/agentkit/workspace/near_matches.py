"""Diagnosis of an edit whose `old` text almost matches the file."""

import os
import unicodedata
from contextlib import suppress

MAX_QUOTED_CHARACTERS = 200
MAX_FUZZY_CHARACTERS = 1_000_000
_CHUNK_SIZE = 4096


class _FoldingTable(dict[int, str]):
    """`str.translate` table that drops differences in whitespace, case, accents and punctuation."""

    def __missing__(self, code_point: int) -> str:
        folded_text = ""
        for character in unicodedata.normalize("NFKD", chr(code_point)).casefold():
            category = unicodedata.category(character)
            if character in "\"'`„‚" or category in ("Pi", "Pf"):
                folded_text += "'"
            elif character == "−" or category == "Pd":
                folded_text += "-"
            elif not (character.isspace() or category in ("Mn", "Cf")):
                folded_text += character
        self[code_point] = folded_text
        return folded_text


def describe_near_match(content: str, old_text: str) -> str | None:
    """Return the line of the closest match for `old_text` and its first difference, if any."""
    content, old_text = content.replace("\r\n", "\n"), old_text.replace("\r\n", "\n").strip()
    if not (span := _find_folded_span(content, old_text) or _find_fuzzy_span(content, old_text)):
        return None
    start, end = span
    matched_text = content[start:end]
    offset = len(os.path.commonprefix([matched_text, old_text]))  # noqa: RUF071 - not paths
    line_number = content.count("\n", 0, start + offset) + 1
    if matched_text == old_text:
        return f"Line {line_number} matches, except for the whitespace at the start or end of old."
    quotation = f" {matched_text!r}" if len(matched_text) <= MAX_QUOTED_CHARACTERS else ""
    return (
        f"The nearest match{quotation} differs on line {line_number}: the file has "
        f"{_describe_character(content[start + offset : start + offset + 1])} where old has "
        f"{_describe_character(old_text[offset : offset + 1])}."
    )


def _find_folded_span(content: str, old_text: str) -> tuple[int, int] | None:
    table = _FoldingTable()
    folded_old_text = old_text.translate(table)
    if not folded_old_text or (index := content.translate(table).find(folded_old_text)) < 0:
        return None
    last_index = index + len(folded_old_text) - 1
    return _unfold_index(content, index, table), _unfold_index(content, last_index, table) + 1


def _unfold_index(content: str, folded_index: int, table: _FoldingTable) -> int:
    """Return the index of the character in `content` that folds to `folded_index`."""
    index = 0
    for step in (_CHUNK_SIZE, 1):
        while (length := len(content[index : index + step].translate(table))) <= folded_index:
            folded_index -= length
            index += step
    return index


def _find_fuzzy_span(content: str, old_text: str) -> tuple[int, int] | None:
    """Return the span of `content` that is within two character edits of `old_text`."""
    import regex

    if not 8 <= len(old_text) <= 2000 or len(content) > MAX_FUZZY_CHARACTERS:
        return None
    with suppress(TimeoutError):
        for max_edits in (1, 2):
            pattern = f"(?:{regex.escape(old_text)}){{e<={max_edits}}}"
            if match := regex.search(pattern, content, timeout=1):
                return match.span()
    return None


def _describe_character(character: str) -> str:
    if not character:
        return "nothing"
    name = {"\t": "TAB", "\n": "LINE FEED", "\r": "CARRIAGE RETURN"}.get(character)
    return f"U+{ord(character):04X} {name or unicodedata.name(character, '')}".rstrip()
