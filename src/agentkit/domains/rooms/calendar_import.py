"""Import of the busy times of a room or person from an iCalendar file, and its undo."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, exists, select

from agentkit.domains.rooms.availability import list_entries
from agentkit.domains.rooms.ics import extract_availability_lines, read_events
from agentkit.domains.rooms.office import Calendar, Office, format_sample_note
from agentkit.domains.rooms.results import ImportResult
from agentkit.domains.rooms.tables import busy_times, calendars, imports, slots
from agentkit.errors import AgentkitError
from agentkit.text.formatting import format_count, format_list
from agentkit.text.intervals import (
    DAY_SECONDS,
    UNBOUNDED_INTERVAL,
    Event,
    Interval,
    subtract_intervals,
    to_timestamp,
)

MAX_FILE_MEGABYTES = 100
PRECOMPUTED_PAST_DAYS, PRECOMPUTED_FUTURE_DAYS = 45, 400


@dataclass(frozen=True)
class CalendarFile:
    """Parsed calendar of a room or, if `room` is None, of `person`."""

    room: Calendar | None
    person: str
    text: str
    interval: Interval
    """Interval in which `events` are complete."""
    events: list[Event]


def read_calendar_file(
    office: Office, path: Path, room: str | None, person: str | None
) -> CalendarFile:
    """Parse the calendar in `path`. Only a room's titles are kept."""
    if path.stat().st_size > MAX_FILE_MEGABYTES * 2**20:
        raise AgentkitError(
            f"{path.name} exceeds {MAX_FILE_MEGABYTES} MB. Export a shorter date range."
        )
    room_calendar, now = office.get_room(room) if room else None, to_timestamp(office.now)
    interval = (
        now - PRECOMPUTED_PAST_DAYS * DAY_SECONDS,
        now + PRECOMPUTED_FUTURE_DAYS * DAY_SECONDS,
    )
    try:
        text = extract_availability_lines(path.read_bytes(), include_titles=bool(room))
        events = read_events(text, office.get_zone(room_calendar), interval)
    except AgentkitError as error:
        raise AgentkitError(f"Cannot import {path.name}: {error}. Export it again.") from error
    return CalendarFile(room_calendar, person or "", text, interval, events)


def apply_calendar_file(office: Office, file: CalendarFile) -> tuple[ImportResult, dict[str, Any]]:
    """Replace the imported busy times of the room or person of `file`.

    Returns:
        The result, and the argument for `undo_calendar_file`, as JSON values.
    """
    busy_events = [event for event in file.events if not event.unknown_reason]
    unknown_events = [event for event in file.events if event.unknown_reason]
    import_row = {
        "owner": office.user,
        "imported": office.now,
        "ics": file.text,
        "timezone": office.get_zone(file.room).key,
        "starts": file.interval[0],
        "ends": file.interval[1],
        "longest": max((event.ends - event.starts for event in busy_events), default=0),
        "unreadable": [
            [event.starts, event.ends, event.unknown_reason] for event in unknown_events
        ],
    }
    busy_rows = [
        {"starts": event.starts, "ends": event.ends, "title": event.title} for event in busy_events
    ]
    with office.db.begin_transaction() as connection:
        calendar = file.room or office.add_person(file.person)
        old_row, old_busy_rows = _load_import(connection, calendar.id)
        _replace_import(connection, calendar.id, import_row, busy_rows)
    now = to_timestamp(office.now)
    notes = [
        f"Availability is unknown {_format_unknown_period(office, event.interval)}:"
        f" {event.unknown_reason}."
        for event in unknown_events[:10]
    ]
    if len(unknown_events) > 10:
        notes.append(f"{len(unknown_events) - 10:,} more events cannot be read.")
    if old_row:
        old_count_text = format_count(sum(row["ends"] > now for row in old_busy_rows), "busy time")
        notes.append(f"Replaced the previous import, which had {old_count_text}.")
        old_row["imported"] = old_row["imported"].isoformat()
    notes += _describe_conflicting_bookings(office, calendar, (now, file.interval[1]))
    count_text = format_count(sum(event.ends > now for event in busy_events), "busy time")
    summary = (
        f"Imported the calendar of {calendar.name}: {count_text} in the next"
        f" {PRECOMPUTED_FUTURE_DAYS} days.{format_sample_note([calendar])}"
    )
    state = {
        "calendar": calendar.id,
        "digest": _hash_text(file.text),
        "import_row": old_row,
        "busy_rows": old_busy_rows,
    }
    return {"summary": summary, "count": len(busy_events), "notes": notes}, state


def undo_calendar_file(office: Office, state: Mapping[str, Any]) -> list[str]:
    """Restore the import that `apply_calendar_file` replaced, and return notes on conflicts.

    Raises:
        AgentkitError: If a later import replaced it.
    """
    calendar_id, old_row = state["calendar"], state["import_row"]
    with office.db.begin_transaction() as connection:
        text = connection.scalar(select(imports.c.ics).where(imports.c.calendar == calendar_id))
        if text is None or _hash_text(text) != state["digest"]:
            raise AgentkitError("A later import replaced this calendar.")
        if old_row:
            old_row = old_row | {"imported": datetime.fromisoformat(old_row["imported"])}
        _replace_import(connection, calendar_id, old_row, state["busy_rows"])
        if not old_row:
            has_slots = exists().where(slots.c.calendar == calendar_id)
            is_person = (calendars.c.id == calendar_id) & (calendars.c.kind == "person")
            connection.execute(calendars.delete().where(is_person, ~has_slots))
            return []
    calendar = office.get_calendars_by_id({calendar_id})[calendar_id]
    interval = (to_timestamp(office.now), old_row["ends"])
    return _describe_conflicting_bookings(office, calendar, interval)


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _load_import(
    connection: Connection, calendar_id: int
) -> tuple[dict[str, Any] | None, list[dict[str, Any]]]:
    """Return the rows of `imports` and `busy_times` for `calendar_id`."""
    import_row = connection.execute(
        select(imports).where(imports.c.calendar == calendar_id)
    ).first()
    busy_rows = connection.execute(select(busy_times).where(busy_times.c.calendar == calendar_id))
    return import_row._asdict() if import_row else None, [row._asdict() for row in busy_rows]


def _replace_import(
    connection: Connection,
    calendar_id: int,
    import_row: dict[str, Any] | None,
    busy_rows: Sequence[dict[str, Any]],
) -> None:
    connection.execute(imports.delete().where(imports.c.calendar == calendar_id))
    if import_row:
        connection.execute(imports.insert(), import_row | {"calendar": calendar_id})
    if busy_rows:
        connection.execute(busy_times.insert().values(calendar=calendar_id), busy_rows)


def _format_unknown_period(office: Office, interval: Interval) -> str:
    if interval[0] == UNBOUNDED_INTERVAL[0]:
        return "at all times"
    if interval[1] == UNBOUNDED_INTERVAL[1]:
        return f"from {office.to_local_datetime(interval[0]):%d %b %Y} on"
    return f"for {office.format_interval(interval)}"


def _describe_conflicting_bookings(
    office: Office, calendar: Calendar, interval: Interval
) -> list[str]:
    entries = list_entries(office, [calendar], interval)
    ids_by_interval = {entry.event.interval: entry.id for entry in entries if entry.id}
    external_intervals = (
        entry.event.interval for entry in entries if not (entry.id or entry.event.unknown_reason)
    )
    free_intervals = set(subtract_intervals(ids_by_interval, external_intervals))
    ids = [id for booked, id in ids_by_interval.items() if booked not in free_intervals]
    return [f"These bookings now overlap its busy times: {format_list(ids)}."] if ids else []
