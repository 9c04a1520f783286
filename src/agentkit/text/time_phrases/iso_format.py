"""Parsing of ISO 8601 instants and ranges."""

import re
from datetime import date, datetime, time, timedelta, tzinfo

from agentkit.text.time_phrases import time_tokens
from agentkit.text.time_phrases.date_tokens import (
    DAY,
)
from agentkit.text.time_phrases.lexer import ParseContext, TimeParseError
from agentkit.text.time_phrases.time_range import TimeRange, build_local_datetime
from agentkit.text.time_phrases.time_tokens import (
    HOUR,
)

_ISO_DATETIME_PATTERN = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?"
_ISO_RANGE_PATTERN = (
    rf"({_ISO_DATETIME_PATTERN})(?: ?(?:/|to| - ) ?({_ISO_DATETIME_PATTERN}))?"
    r"(?:\[(?P<zone>[^]]+)\])?"
)
_ISO_TIME_PAIR_PATTERN = (
    r"(\d{4}-\d\d-\d\d)(?P<separator>[T ])(\d\d:\d\d(?::\d\d)?)(?P<sign>[-/])"
    r"(\d\d:?\d\d(?::\d\d)?)"
)


def parse_iso_range(text: str, now: datetime) -> TimeRange | None:
    def parse_datetime(iso_text: str) -> datetime:
        parsed_datetime = datetime.fromisoformat(iso_text)
        time_of_day = parsed_datetime - parsed_datetime.replace(
            hour=0, minute=0, second=0, microsecond=0
        )
        return (
            parsed_datetime
            if parsed_datetime.tzinfo
            else build_local_datetime(parsed_datetime.date(), time_of_day, now.tzinfo)
        )

    if (match := re.fullmatch(_ISO_TIME_PAIR_PATTERN, text)) and _is_end_time(match, now):
        if match["sign"] == "-" and match[5] < match[3]:
            return None  # The phrase parser resolves a range that ends after midnight.
        start, end = (parse_datetime(f"{match[1]}T{match[group]}") for group in (3, 5))
        return TimeRange(start, end)
    if not (match := re.fullmatch(_ISO_RANGE_PATTERN, text)):
        return None
    named_zone = None
    if zone_name := match["zone"]:
        tokens = list(time_tokens.lexicon.tokenize_text(zone_name.lower(), ParseContext(now)))
        if len(tokens) != 1 or not isinstance(named_zone := tokens[0], tzinfo):
            raise TimeParseError(f"there is no time zone named {zone_name}")
        now = now.astimezone(named_zone)
    return TimeRange(
        parse_datetime(match[1]),
        parse_datetime(match[2]) if match[2] else None,
        named_zone=named_zone,
        iso_offset=datetime.fromisoformat(match[1]).tzinfo,
    )


def _is_end_time(match: re.Match[str], now: datetime) -> bool:
    """Return whether the suffix of "2027-03-11T10:00-11:00" is an end time, not a UTC offset.

    Raises:
        TimeParseError: If both readings are plausible.
    """
    if match["sign"] == "/" or int(match[5][:2]) > 12 or match[5].count(":") == 2:
        return True
    if match[3].count(":") == 2:
        return False  # An RFC 3339 timestamp.
    if match["separator"] == " ":
        return True
    start_time, suffix_time = (time.fromisoformat(match[group]) for group in (3, 5))
    start = datetime.combine(date.fromisoformat(match[1]), start_time, now.tzinfo)
    suffix = timedelta(hours=suffix_time.hour, minutes=suffix_time.minute)
    is_later = suffix_time > start_time
    overnight_duration = DAY + suffix - timedelta(hours=start.hour, minutes=start.minute)
    is_ambiguous = start.utcoffset() == -suffix if is_later else overnight_duration <= HOUR * 4
    if is_ambiguous:
        raise TimeParseError(
            f"is -{match[5]} the end time, as in '{match[1]} {match[3]} to {suffix_time:%H:%M}', or"
            f" a UTC offset, as in '{match[1]}T{match[3]}:00-{suffix_time:%H:%M}'?"
        )
    return is_later
