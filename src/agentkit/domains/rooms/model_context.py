"""Context for a small model (relevant rooms and bookings), and repair of its time phrases."""

import re
from contextlib import suppress
from datetime import datetime

from agentkit.domains.rooms.availability import list_booking_entries
from agentkit.domains.rooms.office import Office
from agentkit.errors import AgentkitError
from agentkit.text.intervals import UNBOUNDED_INTERVAL, to_timestamp
from agentkit.text.keyword_search import extract_terms
from agentkit.text.time_phrases import parse_time_range

MAX_PHRASE_WORDS = 14
MAX_ROOMS = 3
MAX_BOOKINGS = 5
MAX_SCANNED_BOOKINGS = 200


def describe_rooms(office: Office, keywords: frozenset[str]) -> list[str]:
    """Return paragraphs on the rooms that `keywords` name, and on the user's coming bookings."""
    named_rooms = [
        room for room in office.rooms if keywords.issuperset(extract_terms(room.name)[-1:])
    ]
    paragraphs = [
        f"Meeting room {room.name} seats {room.capacity}." for room in named_rooms[:MAX_ROOMS]
    ]
    future_interval = to_timestamp(office.now), UNBOUNDED_INTERVAL[1]
    lines = [
        f"{entry.id} {entry.calendar.name} {office.format_interval(entry.event.interval)}"
        f" {entry.event.title}"
        for entry in list_booking_entries(
            office, None, future_interval, MAX_SCANNED_BOOKINGS, office.user
        )
    ]
    if lines:
        ranked_lines = sorted(
            lines, key=lambda line: -len(keywords.intersection(extract_terms(line)))
        )
        heading = "The user's room bookings:"
        if len(lines) > MAX_BOOKINGS:
            heading = "Some of the user's room bookings:"
        paragraphs.append("\n".join([heading, *ranked_lines[:MAX_BOOKINGS]]))
    return paragraphs


def complete_time_phrase(phrase: str, message: str, now: datetime) -> str:
    """Return the longest time phrase of `message` that has all the words of `phrase`, or `phrase`.

    A small model shortens "monday at 11 for half an hour" to "monday 11".
    """
    required_terms, words = set(extract_terms(phrase)), message.split()[:200]
    start_indexes = [
        index
        for index, word in enumerate(words)
        if extract_terms(word)[:1] == extract_terms(phrase)[:1]
    ]
    for start in start_indexes:
        for end in range(min(len(words), start + MAX_PHRASE_WORDS), start, -1):
            candidate = " ".join(words[start:end]).strip(",.!?")
            # A phrase that ends in a bare number may include the attendee count.
            ends_in_count = re.search(r"\b(for|,) \d+$", candidate)
            if required_terms <= set(extract_terms(candidate)) and not ends_in_count:
                with suppress(AgentkitError):
                    parse_time_range(candidate, now=now)
                    return candidate
    return phrase
