"""Implementations of the room and clock tools, which build their results and summaries."""

from datetime import timedelta
from itertools import islice

from agentkit.domains.rooms.availability import CalendarEntry, format_booking_id, list_entries
from agentkit.domains.rooms.bookings import apply_plan
from agentkit.domains.rooms.diagnostics import describe_conflicts, diagnose_failed_search
from agentkit.domains.rooms.office import Office, format_sample_note
from agentkit.domains.rooms.plans import BookingPlan
from agentkit.domains.rooms.results import (
    AvailableRoom,
    BookingChangeResult,
    BookingListResult,
    BookingRow,
    RoomSearchResult,
    TimeInfo,
)
from agentkit.domains.rooms.search import (
    RoomOption,
    RoomRequirements,
    Schedule,
    find_room_options,
    split_into_windows,
)
from agentkit.text.durations import format_duration
from agentkit.text.formatting import format_count, format_list
from agentkit.text.intervals import DAY_SECONDS, UNBOUNDED_INTERVAL, has_overlap, to_timestamp
from agentkit.text.time_formatting import format_date, format_time_range
from agentkit.text.time_phrases import parse_time_range
from agentkit.text.time_phrases.time_range import TimeRange

MAX_LISTED_ROOMS = 20
MAX_LISTED_BOOKINGS = 1000
MAX_UPCOMING_BOOKINGS = 100


def find_free_rooms(
    office: Office, time_phrase: str, requirements: RoomRequirements
) -> RoomSearchResult:
    schedule = Schedule.from_time_range(office, parse_time_range(time_phrase, now=office.now))
    schedule.validate_not_past(office)
    room_options = list(
        islice(find_room_options(office, requirements, schedule), MAX_LISTED_ROOMS + 1)
    )
    if not room_options:
        diagnosis = diagnose_failed_search(office, requirements, schedule)
        alternatives = [_build_available_room(office, option) for option in diagnosis.alternatives]
        return {"summary": diagnosis.message, "rooms": [], "more": False, "nearest": alternatives}
    best_option, has_more = room_options[0], len(room_options) > MAX_LISTED_ROOMS
    count_text = format_count(min(len(room_options), MAX_LISTED_ROOMS), "room")
    if has_more:
        count_text = f"More than {count_text}"
    duration_text = (
        f" for {format_duration(schedule.duration_seconds)}" if schedule.duration_seconds else ""
    )
    summary = f"{count_text} {'is' if len(room_options) == 1 else 'are'} free{duration_text}"
    summary += f" on {office.format_interval(schedule.bounding_interval)}"
    if attendee_names := [attendee.name for attendee in requirements.attendees]:
        summary += (
            f", when {format_list(attendee_names)} {'is' if len(attendee_names) == 1 else 'are'}"
            " free too"
        )
    summary += (
        f". Best fit: {best_option.room.name}, {format_count(best_option.room.capacity, 'seat')}"
    )
    summary += (
        f", {office.format_interval(best_option.interval)}." if schedule.duration_seconds else "."
    )
    if closed_reason := office.get_working_hours(best_option.room).get_closed_reason(
        best_option.interval
    ):
        summary += f" That is {closed_reason}."
    summary += format_sample_note(option.room for option in room_options[:MAX_LISTED_ROOMS])
    rooms = [_build_available_room(office, option) for option in room_options[:MAX_LISTED_ROOMS]]
    return {"summary": summary, "rooms": rooms, "more": has_more, "nearest": []}


def _build_available_room(office: Office, option: RoomOption) -> AvailableRoom:
    room = option.room
    return {
        "room": room.name,
        "capacity": room.capacity,
        "features": room.features.splitlines(),
        "floor": room.floor,
        "near": room.near.splitlines(),
        "start": office.to_local_datetime(option.interval[0]),
        "end": office.to_local_datetime(option.interval[1]),
        "sample": room.sample,
    }


def execute_plan(office: Office, plan: BookingPlan, verb: str) -> BookingChangeResult:
    booking_number = apply_plan(office, plan)
    room_slots = [
        slot for slot in plan.new_slots or plan.old_slots if slot.calendar == plan.room.id
    ]
    id = plan.args.get("id") or format_booking_id(booking_number)
    summary = f"{verb} {plan.description}."
    if not plan.old_slots:
        summary += f" The booking is {id}."
    return {
        "summary": summary,
        "id": id,
        "room": plan.room.name,
        "start": office.to_local_datetime(room_slots[0].starts),
        "end": office.to_local_datetime(room_slots[0].ends),
        "meetings": len({slot.occurrence for slot in plan.new_slots or plan.old_slots}),
        "sample": plan.room.sample,
    }


def list_bookings(office: Office, time_phrase: str | None, room: str | None) -> BookingListResult:
    person = (
        office.find_calendar("person", room)
        if room and not office.find_calendar("room", room)
        else None
    )
    calendar = person or office.resolve_room(room)
    target_calendars = [calendar] if calendar else None
    if time_phrase and time_phrase.strip().lower() not in ("", "all", "upcoming", "coming up"):
        time_range = parse_time_range(time_phrase, now=office.now)
        windows, limit = split_into_windows(time_range), MAX_LISTED_BOOKINGS
        entries = list_entries(
            office, target_calendars, (windows[0][0], windows[-1][1]), limit=limit + 1
        )
        period_text = f"on {format_time_range(time_range.start, time_range.end, office.now)}"
    else:
        now, limit, period_text = to_timestamp(office.now), MAX_UPCOMING_BOOKINGS, "coming up"
        windows = [(now, UNBOUNDED_INTERVAL[1])]
        entries = list_entries(
            office,
            target_calendars,
            windows[0],
            limit=limit + 1,
            external_end=now + 90 * DAY_SECONDS,
        )
    has_more = len(entries) > limit
    entries = [
        entry
        for entry in entries[:limit]
        if any(has_overlap(entry.event.interval, window) for window in windows)
    ]
    unknown_entries = {
        entry.calendar.name: entry for entry in entries if entry.event.unknown_reason
    }
    rows = [
        _build_booking_row(office, entry) for entry in entries if not entry.event.unknown_reason
    ]
    calendar_text = f" for {target_calendars[0].name}" if target_calendars else ""
    if rows:
        prefix = "The first " if has_more else ""
        summary = f"{prefix}{format_count(len(rows), 'booking')}{calendar_text} {period_text}."
    else:
        summary = (
            f"{'No booking is known' if unknown_entries else 'Nothing is booked'}{calendar_text}"
            f" {period_text}."
        )
    notes = [describe_conflicts(office, [entry]) for entry in islice(unknown_entries.values(), 5)]
    return {
        "summary": " ".join([summary, *notes])
        + format_sample_note(entry.calendar for entry in entries),
        "bookings": rows,
        "more": has_more,
        "unknown": list(unknown_entries),
        "sample": any(entry.calendar.sample for entry in entries),
    }


def _build_booking_row(office: Office, entry: CalendarEntry) -> BookingRow:
    return {
        "id": entry.id,
        "room": entry.calendar.name,
        "start": office.to_local_datetime(entry.event.starts),
        "end": office.to_local_datetime(entry.event.ends),
        "title": entry.event.title,
        "owner": entry.owner,
    }


def get_time_info(office: Office, phrase: str | None) -> TimeInfo:
    now = office.now.replace(microsecond=0)
    time_range = parse_time_range(phrase, now=now) if phrase and phrase.strip() else TimeRange(now)
    start, working_hours = time_range.start, office.get_working_hours()
    day = start.date()
    holiday, is_working_day = working_hours.get_holiday_name(day), working_hours.is_working_day(day)
    # Always include the year, because the question may be about it.
    time_text = format_time_range(start, time_range.end, None)
    summary = (
        f"{'It' if start == now and not time_range.end else 'That'} is {time_text}"
        f" ({start.tzinfo})."
    )
    day_count = (
        ((time_range.end - timedelta(seconds=1)).date() - day).days + 1 if time_range.end else 1
    )
    if 1 < day_count <= 366:
        days = (day + timedelta(days=day_offset) for day_offset in range(day_count))
        holiday_labels = [
            f"{format_date(current_day, now)} ({name})"
            for current_day in days
            if (name := working_hours.get_holiday_name(current_day))
        ]
        summary += f" Holidays: {format_list(holiday_labels, 40) or 'none known'}."
    elif holiday or not is_working_day:
        summary += f" {start:%A} is {f'a holiday: {holiday}' if holiday else 'not a working day'}."
    return {
        "summary": summary,
        "start": start,
        "end": time_range.end,
        "weekday": f"{start:%A}",
        "holiday": holiday,
        "working_day": is_working_day,
        "timezone": str(start.tzinfo),
    }
