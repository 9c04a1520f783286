"""Preservation of a file's LF and CRLF line endings in replacement text."""

import re
from difflib import SequenceMatcher

MAX_ALIGNED_LINES = 2000
_LINE_ENDING_PATTERN = re.compile(r"(\r?\n)")


def detect_line_ending(text: str) -> str:
    """Return the most frequent line ending of `text`, or LF for a tie."""
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"


def copy_line_endings(old_text: str, new_text: str, default_ending: str) -> str:
    """Return `new_text` with the line endings of the corresponding lines in `old_text`.

    An unchanged line keeps its ending, and a modified line takes that of the line it replaces.
    Any other line gets `default_ending`.
    """
    if old_text.count(default_ending) == old_text.count("\n") and (
        default_ending == "\r\n" or "\r\n" not in old_text
    ):
        return _LINE_ENDING_PATTERN.sub(default_ending, new_text)
    old_parts = _LINE_ENDING_PATTERN.split(old_text)
    old_lines, old_endings = old_parts[:-1:2], old_parts[1::2]
    *new_lines, unterminated_line = _LINE_ENDING_PATTERN.split(new_text)[::2]
    endings_by_line = dict(zip(old_lines, old_endings, strict=True))
    new_endings = [endings_by_line.get(line, default_ending) for line in new_lines]
    for old_indexes, new_indexes in _align_lines(old_lines, new_lines):
        for old_index, new_index in zip(old_indexes, new_indexes, strict=False):
            line = new_lines[new_index]
            if line == old_lines[old_index] or line not in endings_by_line:
                new_endings[new_index] = old_endings[old_index]
    return "".join(map(str.__add__, new_lines, new_endings, strict=True)) + unterminated_line


def _align_lines(old_lines: list[str], new_lines: list[str]) -> list[tuple[range, range]]:
    """Return pairs of corresponding index ranges in `old_lines` and `new_lines`."""
    old_end, new_end, start = len(old_lines), len(new_lines), 0
    while start < min(old_end, new_end) and old_lines[start] == new_lines[start]:
        start += 1
    while start < min(old_end, new_end) and old_lines[old_end - 1] == new_lines[new_end - 1]:
        old_end, new_end = old_end - 1, new_end - 1
    old_indexes, new_indexes = range(start, old_end), range(start, new_end)
    pairs = [
        (range(start), range(start)),
        (range(old_end, len(old_lines)), range(new_end, len(new_lines))),
    ]
    # difflib is quadratic, so a longer range is aligned by index.
    if max(len(old_indexes), len(new_indexes)) > MAX_ALIGNED_LINES:
        return [*pairs, (old_indexes, new_indexes)]
    matcher = SequenceMatcher(None, old_lines[start:old_end], new_lines[start:new_end])
    return pairs + [
        (old_indexes[old_start:old_stop], new_indexes[new_start:new_stop])
        for _, old_start, old_stop, new_start, new_stop in matcher.get_opcodes()
    ]
