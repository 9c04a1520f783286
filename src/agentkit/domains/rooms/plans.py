"""Side-effect-free planning of bookings, moves and cancellations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy import select

from agentkit.domains.rooms.availability import Slot, format_booking_id
from agentkit.domains.rooms.booking_references import resolve_booking_reference
from agentkit.domains.rooms.diagnostics import diagnose_failed_search
from agentkit.domains.rooms.name_matching import extract_feature_terms, make_lookup_key
from agentkit.domains.rooms.office import Calendar, Office
from agentkit.domains.rooms.search import RoomOption, RoomRequirements, Schedule, find_room_options
from agentkit.domains.rooms.series import (
    ResolvedSeries,
    build_occurrence_intervals,
    is_repeating,
    resolve_series,
)
from agentkit.domains.rooms.tables import bookings, slots
from agentkit.errors import AgentkitError
from agentkit.text.formatting import format_count, format_list
from agentkit.text.intervals import Interval, to_timestamp
from agentkit.text.time_formatting import format_date, format_time_range
from agentkit.text.time_phrases import parse_time_range
from agentkit.text.time_phrases.time_range import TimeRange

MAX_TITLE_LENGTH = 200


@dataclass(frozen=True)
class Booking:
    id: int | None
    """Booking number, or None before the row is inserted."""
    title: str
    people_count: int | None
    is_series: bool
    version: int = 0


@dataclass(frozen=True)
class BookingPlan:
    """Atomic replacement of a booking's `old_slots` with `new_slots`."""

    booking: Booking
    old_slots: Sequence[Slot]
    new_slots: Sequence[Slot]
    room: Calendar
    description: str
    """Room and times, as the object of a verb such as "Book" or "Booked"."""
    args: dict[str, Any]
    """Fully resolved tool arguments."""
    is_local: bool
    """Whether the plan modifies only the database, and no CalDAV server."""

    @property
    def state(self) -> dict[str, int | None]:
        booking = self.booking
        return {"booking": booking.id, "version": booking.version, "slots": len(self.old_slots)}


def plan_booking(
    office: Office,
    time_phrase: str,
    requirements: RoomRequirements,
    title: str | None,
    repeat: str | None,
) -> BookingPlan:
    title = " ".join((title or "").replace("\0", "").split())
    if len(title) > MAX_TITLE_LENGTH:
        raise AgentkitError(
            f"title is too long: {len(title)} characters, and the maximum is {MAX_TITLE_LENGTH}."
        )
    time_range = parse_time_range(time_phrase, now=office.now)
    series = None
    if repeat and is_repeating(repeat):
        room, series = _plan_series(office, requirements, time_range, repeat)
        intervals = series.intervals
    else:
        schedule = Schedule.from_time_range(office, time_range)
        option = _select_room_option(office, requirements, schedule)
        room, intervals = option.room, [option.interval]
    calendars = [room, *requirements.attendees]
    new_slots = [
        Slot(occurrence, calendar.id, *interval)
        for occurrence, interval in enumerate(intervals, 1)
        for calendar in calendars
    ]
    attendee_names = [calendar.name for calendar in requirements.attendees]
    description = f"{room.name}, {office.format_interval(intervals[0])}"
    if series:
        description += f", then {series.description}"
    if requirements.people_count:
        description += f", for {requirements.people_count}"
    if attendee_names:
        description += f", with {format_list(attendee_names)}"
    if title:
        description += f': "{title}"'
    args = {
        "when": series.time_phrase if series else _format_iso_interval(office, intervals[0]),
        "room": room.name,
        "people": requirements.people_count,
        "attendees": attendee_names or None,
        "title": title or None,
        "repeat": series.recurrence_phrase if series else None,
    }
    booking = Booking(None, title, requirements.people_count, is_series=bool(series))
    description += _format_warnings(office, room, intervals)
    return BookingPlan(
        booking, [], new_slots, room, description, args, is_local=not office.get_caldav_config(room)
    )


def build_booking_key(
    office: Office,
    time_phrase: str,
    requirements: RoomRequirements,
    title: str | None,
    repeat: str | None,
) -> tuple[object, ...]:
    """Return a value that is equal for booking requests that differ only in their wording."""
    time_range = parse_time_range(time_phrase, now=office.now)
    schedule = (
        Schedule(resolve_series(office, time_range, repeat, requirements.room).intervals)
        if repeat and is_repeating(repeat)
        else Schedule.from_time_range(office, time_range)
    )
    return (
        schedule,
        requirements.room,
        requirements.people_count,
        set(map(extract_feature_terms, requirements.features)),
        set(map(extract_feature_terms, requirements.nearby_locations)),
        set(requirements.attendees),
        make_lookup_key(title or ""),
    )


def _select_room_option(
    office: Office, requirements: RoomRequirements, schedule: Schedule, *, has_started: bool = False
) -> RoomOption:
    if not has_started:
        schedule.validate_not_past(office)
    schedule.validate_duration()
    if best_option := next(find_room_options(office, requirements, schedule), None):
        return best_option
    raise AgentkitError(diagnose_failed_search(office, requirements, schedule).message)


def _plan_series(
    office: Office, requirements: RoomRequirements, time_range: TimeRange, repeat: str
) -> tuple[Calendar, ResolvedSeries]:
    """Return a room that is free for every occurrence, and the series in that room."""
    rooms_by_zone = {room.timezone: room for room in requirements.find_matching_rooms(office)}
    errors = []
    for room in rooms_by_zone.values() or [None]:
        series = resolve_series(office, time_range, repeat, room)
        zone_requirements = replace(requirements, timezone=room.timezone) if room else requirements
        try:
            option = _select_room_option(office, zone_requirements, Schedule(series.intervals))
        except AgentkitError as error:
            errors.append(error)
        else:
            return option.room, series
    raise errors[0]


def _format_warnings(office: Office, room: Calendar, intervals: Sequence[Interval]) -> str:
    working_hours = office.get_working_hours(room)
    notes = ["sample room"] if room.sample else []
    start, end = (
        datetime.fromtimestamp(timestamp, working_hours.zone) for timestamp in intervals[0]
    )
    if start.utcoffset() != office.to_local_datetime(intervals[0][0]).utcoffset():
        notes.append(f"{format_time_range(start, end, office.now)} in {working_hours.zone.key}")
    if closed_reason := working_hours.get_closed_reason(intervals[0]):
        notes.append(closed_reason)
    days = (working_hours.to_local_date(interval[0]) for interval in intervals[1:])
    if holidays := [
        format_date(day, office.now) for day in days if working_hours.get_holiday_name(day)
    ]:
        notes.append(f"on a holiday on {format_list(holidays)}")
    return f" ({'; '.join(notes)})" if notes else ""


def _format_iso_interval(office: Office, interval: Interval) -> str:
    return "/".join(office.to_local_datetime(timestamp).isoformat() for timestamp in interval)


@dataclass(frozen=True)
class _ActiveBooking:
    """The slots that a booking id refers to and that have not ended."""

    id: str
    booking: Booking
    slots: list[Slot]
    calendars: dict[int, Calendar]

    @property
    def room_slots(self) -> list[Slot]:
        return [slot for slot in self.slots if self.calendars[slot.calendar].kind == "room"]

    @property
    def room(self) -> Calendar:
        return self.calendars[self.room_slots[0].calendar]

    def format_description(self, office: Office) -> str:
        first_slot, *later_slots = self.room_slots
        title = f' "{self.booking.title}"' if self.booking.title else ""
        later_meetings_text = (
            f" and {format_count(len(later_slots), 'later meeting')}" if later_slots else ""
        )
        return (
            f"{self.id}{title}, {self.room.name},"
            f" {office.format_interval(first_slot.interval)}{later_meetings_text}"
        )


def _load_active_booking(office: Office, id: str) -> _ActiveBooking:
    booking_number, occurrence = resolve_booking_reference(office, id)
    canonical_id = format_booking_id(booking_number, occurrence)
    columns = (slots.c[field] for field in Slot._fields)
    query = select(*columns).where(slots.c.booking == booking_number, slots.c.removed.is_(None))
    with office.db.open_connection() as connection:
        row = connection.execute(select(bookings).where(bookings.c.id == booking_number)).first()
        active_slots = [
            Slot(*slot_row) for slot_row in connection.execute(query.order_by(slots.c.starts))
        ]
    if row is None:
        raise AgentkitError(
            f"There is no booking {canonical_id}. Use list_bookings to find the id."
        )
    if row.owner != office.user:
        raise AgentkitError(f"{canonical_id} belongs to {row.owner}, and only they can change it.")
    selected_slots = [slot for slot in active_slots if occurrence in (None, slot.occurrence)]
    if not selected_slots:
        raise AgentkitError(f"{canonical_id} is not booked: it may have been cancelled already.")
    upcoming_slots = [slot for slot in selected_slots if slot.ends > to_timestamp(office.now)]
    if not upcoming_slots:
        raise AgentkitError(f"{canonical_id} has ended, so it cannot be changed.")
    booking = Booking(booking_number, row.title, row.people, row.series, row.version)
    return _ActiveBooking(
        canonical_id,
        booking,
        upcoming_slots,
        office.get_calendars_by_id({slot.calendar for slot in upcoming_slots}),
    )


def plan_cancellation(office: Office, id: str) -> BookingPlan:
    active_booking = _load_active_booking(office, id)
    is_local = not any(slot.uid for slot in active_booking.slots)
    description = active_booking.format_description(office)
    if active_booking.room.sample:
        description += " (sample room)"
    return BookingPlan(
        active_booking.booking,
        active_booking.slots,
        [],
        active_booking.room,
        description,
        {"id": active_booking.id},
        is_local,
    )


def plan_move(office: Office, id: str, time_phrase: str | None, room: str | None) -> BookingPlan:
    active_booking = _load_active_booking(office, id)
    if not (time_phrase or room):
        raise AgentkitError(f"Moving {active_booking.id} requires when, room or both.")
    if not room and len({slot.calendar for slot in active_booking.room_slots}) > 1:
        raise AgentkitError(
            f"{active_booking.id} meets in several rooms. Name the room to move them all to."
        )
    target_room = office.get_room(room) if room else active_booking.room
    attendees = [
        calendar for calendar in active_booking.calendars.values() if calendar.kind == "person"
    ]
    requirements = RoomRequirements(
        target_room,
        active_booking.booking.people_count,
        attendees=attendees,
        replaced_slots=active_booking.slots,
    )
    old_intervals = [slot.interval for slot in active_booking.room_slots]
    schedule = (
        _resolve_new_schedule(office, time_phrase, old_intervals, target_room)
        if time_phrase
        else Schedule(old_intervals)
    )
    # A meeting in progress can still be extended or moved to another room.
    has_started = (
        schedule.duration_seconds is None and schedule.intervals[0][0] == old_intervals[0][0]
    )
    option = _select_room_option(office, requirements, schedule, has_started=has_started)
    intervals = [option.interval] if schedule.duration_seconds else schedule.intervals
    new_slots = [
        Slot(room_slot.occurrence, calendar.id, *interval)
        for room_slot, interval in zip(active_booking.room_slots, intervals, strict=True)
        for calendar in (target_room, *attendees)
    ]
    if set(new_slots) == {slot._replace(uid=None) for slot in active_booking.slots}:
        raise AgentkitError(
            f"Nothing to move: it is already {active_booking.format_description(office)}."
        )
    description = (
        f"{active_booking.format_description(office)}, to {target_room.name},"
        f" {office.format_interval(intervals[0])}"
    )
    description += _format_warnings(office, target_room, intervals)
    args = {
        "id": active_booking.id,
        "when": _format_iso_interval(office, intervals[0]) if time_phrase else None,
        "room": target_room.name,
    }
    is_local = not office.get_caldav_config(target_room) and not any(
        slot.uid for slot in active_booking.slots
    )
    return BookingPlan(
        active_booking.booking,
        active_booking.slots,
        new_slots,
        target_room,
        description,
        args,
        is_local,
    )


def _resolve_new_schedule(
    office: Office, phrase: str, old_intervals: list[Interval], room: Calendar
) -> Schedule:
    """Resolve `phrase` against the first of `old_intervals`, and apply it to all of them."""
    from agentkit.text.time_phrases.rescheduling import resolve_move

    working_hours, duration_seconds = (
        office.get_working_hours(room),
        old_intervals[0][1] - old_intervals[0][0],
    )
    start, end = map(office.to_local_datetime, old_intervals[0])
    # A series keeps its wall-clock time in the room's zone.
    zone = working_hours.zone if len(old_intervals) > 1 else start.tzinfo
    target = resolve_move(phrase, start, end, now=office.now, zone=zone)
    schedule = Schedule.from_time_range(office, target.time_range, duration_seconds)
    if len(old_intervals) == 1:
        return schedule
    if schedule.duration_seconds:
        raise AgentkitError("To move a series, give an exact time for its next meeting.")
    if target.is_month_shift:
        raise AgentkitError("Months differ in length. Shift a series by days or weeks instead.")
    time_duration_pairs = {
        (datetime.fromtimestamp(old_start, working_hours.zone).time(), old_end - old_start)
        for old_start, old_end in old_intervals
    }
    if target.is_relative and len(time_duration_pairs) > 1:
        # The resolved `when` is one interval, which would overwrite the differences.
        raise AgentkitError(
            f"The meetings of this series differ in time or length, so {phrase!r} cannot apply to "
            "all of them. Move one meeting by its id, or give one start and end for all."
        )
    first_start = datetime.fromtimestamp(schedule.intervals[0][0], working_hours.zone)
    date_offset = first_start.date() - working_hours.to_local_date(old_intervals[0][0])
    days = [working_hours.to_local_date(interval[0]) + date_offset for interval in old_intervals]
    return Schedule(build_occurrence_intervals(days, first_start, schedule.intervals[0]))
