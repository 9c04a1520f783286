"""Parser for English and Chinese time phrases. A phrase with an unrecognized word is rejected."""

import re
from dataclasses import replace
from datetime import date, datetime, timedelta, tzinfo
from itertools import pairwise
from typing import Any

from agentkit.text.time_phrases import date_tokens, time_tokens
from agentkit.text.time_phrases.date_tokens import (
    DateRange,
)
from agentkit.text.time_phrases.iso_format import parse_iso_range
from agentkit.text.time_phrases.lexer import Lexicon, ParseContext, TimeParseError, normalize_phrase
from agentkit.text.time_phrases.resolver import (
    _REVERSED_RANGE_MESSAGE,
    RangeResolver,
    pop_token,
    remove_keyword,
)
from agentkit.text.time_phrases.time_range import TimeRange
from agentkit.text.time_phrases.time_tokens import (
    Keyword,
    RelativeDirection,
    add_elapsed_time,
)

_LEXICON = Lexicon(date_tokens.lexicon, time_tokens.lexicon)


def parse_time_range(
    phrase: str, *, now: datetime, prefer_past: bool = False, default_date: date | None = None
) -> TimeRange:
    """Parse a time phrase or an ISO 8601 `start/end` interval.

    Args:
        now: Reference time for relative phrases. The result is in its time zone.
        prefer_past: Resolve "Friday" or "3 March" to the latest occurrence instead of the next.
        default_date: Date for a phrase that has only a time of day. Default: the date of `now`.

    Raises:
        TimeParseError: If `phrase` is invalid or ambiguous.
    """
    try:
        time_range = parse_iso_range(phrase.strip(), now) or _parse_phrase(
            phrase, ParseContext(now, prefer_past), default_date
        )
        if time_range.end and time_range.end.timestamp() <= time_range.start.timestamp():
            raise TimeParseError(_REVERSED_RANGE_MESSAGE)
        if not 1900 <= time_range.start.year <= (time_range.end or time_range.start).year < 2200:
            raise OverflowError
        end = time_range.end and time_range.end.astimezone(now.tzinfo)
        return replace(time_range, start=time_range.start.astimezone(now.tzinfo), end=end)
    except TimeParseError as error:
        reason = str(error)
    except ValueError, OverflowError:
        reason = "there is no such date between 1900 and 2199"
    hint = ". Use a phrase such as 'tomorrow 2-3pm' or '12 March 14:00'."
    if reason.endswith("?"):
        hint = ""
    raise TimeParseError(f"Cannot use {phrase[:80]!r} as a time: {reason}{hint}")


def _parse_phrase(phrase: str, context: ParseContext, default_date: date | None) -> TimeRange:
    text = re.sub(r"(?<=\d{4}-\d\d-\d\d)/(?=\d{4}-)", " to ", normalize_phrase(phrase))
    tokens = list(_LEXICON.tokenize_text(text, context))
    now = context.now.replace(microsecond=0)
    if zone := pop_token(tokens, tzinfo):  # type: ignore[type-abstract]
        now = now.astimezone(zone)
    is_flexible, is_all_day = (
        remove_keyword(tokens, Keyword.SOMETIME),
        remove_keyword(tokens, Keyword.ALL_DAY),
    )
    if remove_keyword(tokens, Keyword.BETWEEN):
        tokens = [Keyword.TO if token is Keyword.AND else token for token in tokens]
    _apply_relative_direction(tokens, now)
    for token, next_token in pairwise(tokens):
        boundary_keywords = {token, next_token} & {Keyword.AFTER, Keyword.BEFORE}
        if (
            boundary_keywords
            and timedelta in (type(token), type(next_token))
            and "for " not in text
        ):
            raise TimeParseError("is the amount a duration, or an offset from that time?")
    duration = pop_token(tokens, timedelta)
    default_dates = DateRange(
        default_date or now.date(), default_date or now.date(), is_explicit=False
    )
    if is_all_day and not tokens:
        tokens = [default_dates]
    time_range = RangeResolver(now, context.prefer_past, default_dates).resolve_tokens(tokens)
    time_range = replace(time_range, named_zone=zone)
    if is_all_day and (duration or not time_range.is_window):
        raise TimeParseError("it specifies both a time and 'all day'")
    if time_range.end is None:
        return replace(
            time_range, end=add_elapsed_time(time_range.start, duration) if duration else None
        )
    if (
        duration
        and add_elapsed_time(time_range.start, duration).timestamp()
        > time_range.end.timestamp()
        > time_range.start.timestamp()
    ):
        raise TimeParseError("the duration exceeds the interval from start to end")
    exceeds_duration = (
        duration is not None
        and add_elapsed_time(time_range.start, duration).timestamp() < time_range.end.timestamp()
    )
    return replace(
        time_range,
        is_window=time_range.is_window or is_flexible or exceeds_duration,
        duration=duration,
        is_all_day=is_all_day,
    )


def _apply_relative_direction(tokens: list[Any], now: datetime) -> None:
    """Replace "in" + "an hour" in `tokens` with an instant, "last" + "hour" with an interval."""
    direction_index = next(
        (
            token_index
            for token_index, token in enumerate(tokens)
            if isinstance(token, RelativeDirection)
        ),
        None,
    )
    if direction_index is None:
        return
    duration_indexes = [
        token_index
        for token_index in (direction_index + 1, direction_index - 1)
        if 0 <= token_index < len(tokens) and type(tokens[token_index]) is timedelta
    ]
    if len(duration_indexes) != 1:
        raise TimeParseError("the offset from now is missing or ambiguous")
    is_backward = tokens[direction_index] in (RelativeDirection.AGO, RelativeDirection.LAST)
    instant = add_elapsed_time(
        now, -tokens[duration_indexes[0]] if is_backward else tokens[duration_indexes[0]]
    )
    range_tokens = {
        RelativeDirection.NEXT: [now, Keyword.TO, instant],
        RelativeDirection.LAST: [instant, Keyword.TO, now],
    }
    first_index = min(direction_index, duration_indexes[0])
    tokens[first_index : first_index + 2] = range_tokens.get(tokens[direction_index], [instant])
