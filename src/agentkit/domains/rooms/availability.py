"""Busy intervals of rooms and people, from bookings, imported calendars and CalDAV servers."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sqlalchemy import Row, bindparam, func, select

from agentkit.domains.rooms.external_events import list_external_events
from agentkit.domains.rooms.office import Calendar, Office
from agentkit.domains.rooms.tables import bookings, calendars, slots
from agentkit.text.intervals import DAY_SECONDS, UNBOUNDED_INTERVAL, Event, Interval

MAX_BOOKING_SECONDS = 14 * DAY_SECONDS
BOOKING_ID_OFFSET = 1000


class Slot(NamedTuple):
    """Reservation of one calendar for one occurrence of a booking."""

    occurrence: int
    calendar: int
    starts: int
    ends: int
    uid: str | None = None

    @property
    def interval(self) -> Interval:
        return self.starts, self.ends


@dataclass(frozen=True)
class CalendarEntry:
    calendar: Calendar
    event: Event
    id: str | None = None
    """Booking id, or None for an external event."""
    owner: str | None = None


def format_booking_id(booking_number: int, occurrence: int | None = None) -> str:
    """Return the id of a booking (BK-1042) or of one occurrence of a series (BK-1042.3)."""
    return f"BK-{BOOKING_ID_OFFSET + booking_number}" + (f".{occurrence}" if occurrence else "")


_start_param, _end_param = (
    bindparam("start", type_=slots.c.starts.type),
    bindparam("end", type_=slots.c.ends.type),
)
_ids_param = bindparam("ids", expanding=True)  # type: ignore[var-annotated]
_is_active = slots.c.removed.is_(None)
_other_slots = slots.alias()
# Active slots never overlap, so none that ends after this one can start within the interval.
_last_end = (
    select(_other_slots.c.ends)
    .where(
        _other_slots.c.calendar == calendars.c.id,
        _other_slots.c.removed.is_(None),
        _other_slots.c.ends >= _end_param,
    )
    .order_by(_other_slots.c.ends)
    .limit(1)
    .correlate(calendars)
    .scalar_subquery()
)
_BUSY_INTERVALS_QUERY = select(slots.c.calendar, slots.c.starts, slots.c.ends).where(
    calendars.c.id.in_(_ids_param),
    slots.c.calendar == calendars.c.id,
    _is_active,
    slots.c.ends > _start_param,
    slots.c.ends <= func.coalesce(_last_end, UNBOUNDED_INTERVAL[1]),
    slots.c.starts < _end_param,
)
_DETAIL_COLUMNS = (slots, bookings.c.title, bookings.c.owner, bookings.c.series)
_CALENDAR_BOOKINGS_QUERY = _BUSY_INTERVALS_QUERY.with_only_columns(*_DETAIL_COLUMNS).where(
    bookings.c.id == slots.c.booking
)
_ROOM_BOOKINGS_QUERY = (
    select(*_DETAIL_COLUMNS)
    .join_from(slots, bookings)
    .where(
        _is_active,
        slots.c.starts > _start_param - MAX_BOOKING_SECONDS,
        slots.c.starts < _end_param,
        slots.c.ends > _start_param,
        select(calendars.c.kind).where(calendars.c.id == slots.c.calendar).scalar_subquery()
        == "room",
    )
)


def get_busy_intervals(
    office: Office,
    target_calendars: Sequence[Calendar],
    interval: Interval,
    ignored_slots: Collection[Slot] = (),
) -> dict[int, list[Interval]]:
    """Return the busy or unknown intervals by calendar id. Faster than `list_entries`."""
    busy_intervals: dict[int, list[Interval]] = defaultdict(list)
    local_calendars = [
        calendar for calendar in target_calendars if not office.get_caldav_config(calendar)
    ]
    if local_calendars:
        query_params = {
            "ids": [calendar.id for calendar in local_calendars],
            "start": interval[0],
            "end": interval[1],
        }
        with office.db.open_connection() as connection:
            for calendar_id, start, end in connection.execute(
                _BUSY_INTERVALS_QUERY, query_params
            ).all():
                busy_intervals[calendar_id].append((start, end))
        for slot in ignored_slots:
            if slot.interval in busy_intervals.get(slot.calendar, ()):
                busy_intervals[slot.calendar].remove(slot.interval)
        for calendar, event in list_external_events(office, local_calendars, interval):
            busy_intervals[calendar.id].append(event.interval)
    if caldav_calendars := [
        calendar for calendar in target_calendars if office.get_caldav_config(calendar)
    ]:
        for entry in list_entries(office, caldav_calendars, interval, ignored_slots):
            busy_intervals[entry.calendar.id].append(entry.event.interval)
    return busy_intervals


def list_booking_entries(
    office: Office,
    target_calendars: Sequence[Calendar] | None,
    interval: Interval,
    limit: int | None = None,
    owner: str | None = None,
) -> list[CalendarEntry]:
    """Return the stored bookings on `target_calendars` (None: all rooms), sorted by start."""
    calendars_by_id = {
        calendar.id: calendar
        for calendar in (office.rooms if target_calendars is None else target_calendars)
    }
    query = (
        (_ROOM_BOOKINGS_QUERY if target_calendars is None else _CALENDAR_BOOKINGS_QUERY)
        .order_by(slots.c.starts)
        .limit(limit)
    )
    if owner is not None:
        query = query.where(bookings.c.owner == owner)
    with office.db.open_connection() as connection:
        rows = connection.execute(
            query, {"ids": list(calendars_by_id), "start": interval[0], "end": interval[1]}
        )
        return [
            _build_entry(calendars_by_id[row.calendar], row)
            for row in rows
            if row.calendar in calendars_by_id
        ]


def list_entries(
    office: Office,
    target_calendars: Sequence[Calendar] | None,
    interval: Interval,
    ignored_slots: Collection[Slot] = (),
    *,
    limit: int | None = None,
    external_end: int | None = None,
) -> list[CalendarEntry]:
    """Return bookings and external events on `target_calendars` (None: all rooms), by start.

    Args:
        ignored_slots: Slots to exclude because they are being moved.
        external_end: Earlier end timestamp for external events, which may recur indefinitely.
    """
    booking_entries, external_interval = (
        list_booking_entries(office, target_calendars, interval, limit),
        (interval[0], external_end or interval[1]),
    )
    # For a CalDAV room the server's copy is authoritative, because other clients can modify it.
    published_entries = {
        entry.event.uid: entry
        for entry in booking_entries
        if entry.event.uid
        and office.get_caldav_config(entry.calendar)
        and entry.event.starts < external_interval[1]
    }
    entries = [entry for entry in booking_entries if entry.event.uid not in published_entries]
    selected_calendars = office.rooms if target_calendars is None else target_calendars
    for calendar, event in list_external_events(
        office, selected_calendars, external_interval, limit
    ):
        entries.append(
            replace(
                published_entries.get(event.uid or "") or CalendarEntry(calendar, event),
                event=event,
            )
        )
        if event.unknown_reason:
            entries += [entry for entry in published_entries.values() if entry.calendar == calendar]
    remaining_entries = _exclude_slots(
        dict.fromkeys(entries) if published_entries else entries, ignored_slots
    )
    return sorted(remaining_entries, key=lambda entry: (entry.event.starts, entry.calendar.name))[
        :limit
    ]


def _build_entry(calendar: Calendar, row: Row[Any]) -> CalendarEntry:
    id = format_booking_id(row.booking, row.occurrence if row.series else None)
    return CalendarEntry(calendar, Event(row.starts, row.ends, row.title, row.uid), id, row.owner)


def _exclude_slots(
    entries: Iterable[CalendarEntry], ignored_slots: Collection[Slot]
) -> Iterable[CalendarEntry]:
    slot_keys = {(slot.calendar, slot.interval) for slot in ignored_slots}
    uids = {slot.uid for slot in ignored_slots if slot.uid}
    for entry in entries:
        is_ignored_booking = entry.id and (entry.calendar.id, entry.event.interval) in slot_keys
        if not is_ignored_booking and entry.event.uid not in uids:
            yield entry
