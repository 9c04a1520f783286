"""Parsing and formatting of durations such as "1h30m".

Durations inside time phrases ("an hour and a half") belong to the `time_phrases` grammar.
"""

import re

from agentkit.text.formatting import format_count

_SECONDS_BY_UNIT_INITIAL = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_NUMBER_PATTERN = r"\d+(?:\.\d+)?"
# The lookahead keeps "ms" from being read as the plural of "m".
_UNIT_PATTERN = "second|sec|s|minute|min|m(?!s)|hour|hr|h|day|d|week|w"
_PART_PATTERN = rf"({_NUMBER_PATTERN}) *({_UNIT_PATTERN})s? *"


def parse_duration(text: str) -> float:
    """Parse `text`, such as "90", "3m" or "1 hour 30 min", into seconds.

    Raises:
        ValueError: If `text` is neither a number of seconds nor a sequence of numbers with units.
    """
    normalized_text = text.strip().lower()
    if re.fullmatch(_NUMBER_PATTERN, normalized_text):
        return float(normalized_text)
    if not re.fullmatch(f"(?:{_PART_PATTERN})+", normalized_text):
        raise ValueError(f"{text!r} is not a duration such as 90s, 3m or 1h30m")
    return sum(
        float(number) * _SECONDS_BY_UNIT_INITIAL[unit[0]]
        for number, unit in re.findall(_PART_PATTERN, normalized_text)
    )


def format_duration(seconds: int) -> str:
    """Format `seconds` as whole hours ("2 hours") if exact, or else as minutes ("90 minutes")."""
    minutes = seconds // 60
    return format_count(minutes, "minute") if minutes % 60 else format_count(minutes // 60, "hour")


def format_elapsed_time(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"
