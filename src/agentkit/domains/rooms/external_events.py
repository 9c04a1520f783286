"""External events, from imported calendar files and CalDAV servers."""

from collections.abc import Iterator, Sequence

from sqlalchemy import bindparam, select

from agentkit.domains.rooms.office import Calendar, Office
from agentkit.domains.rooms.tables import busy_times, imports
from agentkit.errors import AgentkitError
from agentkit.text.intervals import Event, Interval, has_overlap

MAX_PARALLEL_REQUESTS = 8

_IMPORTS_QUERY = select(*(column for column in imports.c if column.name not in ("ics", "imported")))
_ICS_TEXT_QUERY = select(imports.c.ics).where(imports.c.calendar == bindparam("id"))
_BUSY_TIMES_QUERY = (
    select(busy_times)
    .where(
        imports.c.calendar.in_(bindparam("ids", expanding=True)),
        busy_times.c.calendar == imports.c.calendar,
        busy_times.c.ends > bindparam("start"),
        busy_times.c.ends < imports.c.longest + bindparam("end"),
        busy_times.c.starts < bindparam("end"),
    )
    .order_by(busy_times.c.starts)
)
_IMPORTS_BY_CALENDAR_QUERY = _IMPORTS_QUERY.where(
    imports.c.calendar.in_(bindparam("ids", expanding=True))
)


def list_external_events(
    office: Office,
    target_calendars: Sequence[Calendar],
    interval: Interval,
    limit: int | None = None,
) -> list[tuple[Calendar, Event]]:
    """Return the external events that overlap `interval`: all, or at least the first `limit`."""
    calendar_events = [
        *_read_imported_events(office, target_calendars, interval, limit),
        *_fetch_caldav_events(office, target_calendars, interval),
    ]
    return [
        (calendar, event)
        for calendar, event in calendar_events
        if has_overlap(event.interval, interval)
    ]


def _read_imported_events(
    office: Office, target_calendars: Sequence[Calendar], interval: Interval, limit: int | None
) -> Iterator[tuple[Calendar, Event]]:
    calendars_by_id, precomputed_ids = (
        {target_calendar.id: target_calendar for target_calendar in target_calendars},
        [],
    )
    people_without_source = {
        target_calendar
        for target_calendar in target_calendars
        if target_calendar.kind == "person" and not office.get_caldav_config(target_calendar)
    }
    with office.db.open_connection() as connection:
        for row in connection.execute(
            _IMPORTS_BY_CALENDAR_QUERY, {"ids": list(calendars_by_id)}
        ).all():
            calendar = calendars_by_id[row.calendar]
            people_without_source.discard(calendar)
            zone = office.get_zone(calendar)
            if row.starts <= interval[0] and interval[1] <= row.ends and row.timezone == zone.key:
                precomputed_ids.append(row.calendar)
                events = [
                    Event(start, end, unknown_reason=reason)
                    for start, end, reason in row.unreadable
                ]
            else:
                from agentkit.domains.rooms.ics import read_events

                text = connection.execute(_ICS_TEXT_QUERY, {"id": row.calendar}).scalar_one()
                try:
                    events = read_events(text, zone, interval)
                except AgentkitError as error:
                    events = [
                        Event(*interval, unknown_reason=f"its calendar cannot be read, as {error}")
                    ]
            yield from ((calendar, event._replace(uid=None)) for event in events)
        if precomputed_ids:
            query_params = {"ids": precomputed_ids, "start": interval[0], "end": interval[1]}
            for calendar_id, start, end, title in connection.execute(
                _BUSY_TIMES_QUERY.limit(limit), query_params
            ).all():
                yield calendars_by_id[calendar_id], Event(start, end, title)
    for person in people_without_source:
        yield (
            person,
            Event(*interval, unknown_reason="their calendar is neither imported nor in [rooms]"),
        )


def _fetch_caldav_events(
    office: Office, target_calendars: Sequence[Calendar], interval: Interval
) -> Iterator[tuple[Calendar, Event]]:
    caldav_calendars = [
        target_calendar
        for target_calendar in target_calendars
        if office.get_caldav_config(target_calendar)
    ]
    if not caldav_calendars:
        return
    from concurrent.futures import ThreadPoolExecutor

    from agentkit.domains.rooms.caldav_client import CalDavError, open_caldav_client

    def fetch_events(calendar: Calendar) -> list[Event]:
        try:
            with open_caldav_client(office, calendar) as client:
                return client.fetch_events(interval)
        except CalDavError as error:
            return [Event(*interval, unknown_reason=str(error).rstrip("."))]

    with ThreadPoolExecutor(MAX_PARALLEL_REQUESTS) as pool:
        for calendar, events in zip(
            caldav_calendars, pool.map(fetch_events, caldav_calendars), strict=True
        ):
            yield from ((calendar, event) for event in events)
