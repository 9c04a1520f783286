"""Export of bookings as iCalendar or CSV."""

import csv
import io
import uuid
from collections.abc import Sequence

from agentkit.domains.rooms.availability import CalendarEntry, list_booking_entries
from agentkit.domains.rooms.office import Office
from agentkit.domains.rooms.search import split_into_windows
from agentkit.text.intervals import UNBOUNDED_INTERVAL, has_overlap
from agentkit.text.sanitize import escape_control_characters
from agentkit.text.time_phrases import parse_time_range


def select_bookings(
    office: Office,
    time_phrase: str | None,
    room: str | None,
    *,
    own_only: bool,
    id: str | None = None,
) -> list[CalendarEntry]:
    """Return the stored meetings in `time_phrase` and `room`, or all if those are None.

    Args:
        own_only: Return only the bookings of `office.user`.
        id: Return only this booking or occurrence.
    """
    windows = (
        split_into_windows(parse_time_range(time_phrase, now=office.now))
        if time_phrase
        else [UNBOUNDED_INTERVAL]
    )
    interval = (windows[0][0], windows[-1][1])
    entries = list_booking_entries(office, [office.get_room(room)] if room else None, interval)
    return [
        entry
        for entry in entries
        if entry.owner == office.user or not own_only
        if any(has_overlap(entry.event.interval, window) for window in windows)
        if id is None or f"{entry.id}.".startswith(f"{id}.")
    ]


def serialize_as_ics(office: Office, entries: Sequence[CalendarEntry]) -> bytes:
    """Serialize `entries` as iCalendar, with UIDs that are stable across exports."""
    from agentkit.domains.rooms.ics import serialize_events

    def make_uid(entry_id: str | None) -> str:
        return str(uuid.uuid5(uuid.NAMESPACE_URL, f"agentkit:{office.db.name}:{entry_id}"))

    events = (
        (entry.calendar.name, entry.event._replace(uid=make_uid(entry.id))) for entry in entries
    )
    return serialize_events(events, office.now)


def serialize_as_csv(office: Office, entries: Sequence[CalendarEntry]) -> bytes:
    """Serialize `entries` as CSV in UTF-8, with times in the user's time zone."""
    writer = csv.writer(buffer := io.StringIO())
    writer.writerow(["id", "room", "start", "end", "title", "owner"])
    for entry in entries:
        times = (office.to_local_datetime(bound).isoformat() for bound in entry.event.interval)
        cells = (entry.id, entry.calendar.name, *times, entry.event.title, entry.owner)
        writer.writerow(_escape_cell(cell or "") for cell in cells)
    return buffer.getvalue().encode()


def _escape_cell(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    text = escape_control_characters(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
