"""Resolution of booking ids and of descriptions such as "my 2pm tomorrow" or "the retro"."""

import re
from datetime import date
from functools import cache

from agentkit.domains.rooms.availability import (
    BOOKING_ID_OFFSET,
    CalendarEntry,
    list_booking_entries,
)
from agentkit.domains.rooms.name_matching import make_lookup_key
from agentkit.domains.rooms.office import Office
from agentkit.domains.rooms.search import split_into_windows
from agentkit.errors import AgentkitError
from agentkit.text.formatting import format_count, format_list
from agentkit.text.intervals import UNBOUNDED_INTERVAL, Interval, to_timestamp
from agentkit.text.time_phrases import parse_time_range

MAX_REFERENCE_LENGTH, MAX_SCANNED_MEETINGS = 200, 2000
_BOOKING_ID_PATTERN = re.compile(r"(?i)(?:booking)?\W*(?:bk)?\W*(\d{1,9})(?:[./#-](\d{1,3}))?\W*")
_STOP_WORD_PATTERN = re.compile(
    r"(?i)\b(?:my|our|the|at|on|in|for|booking|reservation|meeting|room|slot)\b|['’]s\b"
    r"|我们?|的|会议室?|预[订定约]"
)


def parse_booking_id(id: str) -> tuple[int, int | None]:
    """Parse `id` into a booking number and an optional occurrence number."""
    if not (match := _BOOKING_ID_PATTERN.fullmatch(id[:60])):
        raise AgentkitError(
            f"{id[:60]!r} is not a booking id such as BK-1042. Use list_bookings to find the id."
        )
    return int(match[1]) - BOOKING_ID_OFFSET, int(match[2]) if match[2] else None


def resolve_booking_reference(office: Office, reference: str) -> tuple[int, int | None]:
    """Resolve `reference` to a booking number and an optional occurrence number.

    Args:
        reference: A booking id, or a description of exactly one of the user's upcoming meetings.
    """
    if (
        _BOOKING_ID_PATTERN.fullmatch(reference[:60])
        or len(reference) > MAX_REFERENCE_LENGTH
        or not re.search(r"\w", reference)
    ):
        return parse_booking_id(reference)
    future_interval = to_timestamp(office.now), UNBOUNDED_INTERVAL[1]
    user_entries = list_booking_entries(
        office, None, future_interval, MAX_SCANNED_MEETINGS + 1, owner=office.user
    )
    if len(user_entries) > MAX_SCANNED_MEETINGS:
        raise AgentkitError(
            f"You have over {MAX_SCANNED_MEETINGS:,} meetings, so give the booking's id."
        )
    matching_entries = _filter_by_description(
        office, _STOP_WORD_PATTERN.sub(" ", reference).split(), user_entries
    )
    if len(matching_entries) == 1:
        return parse_booking_id(matching_entries[0].id or "")
    choices_text = format_list(
        [_format_entry(office, entry) for entry in matching_entries or user_entries], 5
    )
    if matching_entries:
        raise AgentkitError(
            f"{reference!r} matches {format_count(len(matching_entries), 'meeting')}:"
            f" {choices_text}. Which?"
        )
    raise AgentkitError(
        f"None of your bookings matches {reference!r}. You have"
        f" {choices_text or 'no upcoming bookings'}."
    )


def _filter_by_description(
    office: Office, words: list[str], entries: list[CalendarEntry]
) -> list[CalendarEntry]:
    """Return the `entries` for which every word matches the title, room name or start time."""

    @cache
    def parse_start_intervals(phrase: str, day: date) -> list[Interval]:
        try:
            time_range = parse_time_range(phrase, now=office.now, default_date=day)
        except AgentkitError:
            return []
        exact_interval = to_timestamp(time_range.start), to_timestamp(time_range.start) + 1
        return split_into_windows(time_range) if time_range.is_window else [exact_interval]

    def matches_description(entry: CalendarEntry) -> bool:
        name_keys = set(map(make_lookup_key, f"{entry.event.title} {entry.calendar.name}".split()))
        unmatched_words, start = (
            [word for word in words if make_lookup_key(word) not in name_keys],
            entry.event.starts,
        )
        # The "2" of "2 pm" is part of the time, even for a meeting in Room 2.
        phrases = (" ".join(unmatched_words), " ".join(words))
        intervals = (
            interval
            for phrase in phrases
            for interval in parse_start_intervals(phrase, office.to_local_datetime(start).date())
        )
        return not unmatched_words or any(
            interval_start <= start < interval_end for interval_start, interval_end in intervals
        )

    return [*filter(matches_description, entries)]


def _format_entry(office: Office, entry: CalendarEntry) -> str:
    title = f' "{entry.event.title}"' if entry.event.title else ""
    return (
        f"{entry.id}{title} ({entry.calendar.name}, {office.format_interval(entry.event.interval)})"
    )
