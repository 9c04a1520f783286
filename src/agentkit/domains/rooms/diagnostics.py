"""Explanations of which constraint a room request failed, with alternatives."""

from dataclasses import dataclass, replace

from agentkit.domains.rooms.availability import CalendarEntry
from agentkit.domains.rooms.office import Calendar, Office, format_sample_note
from agentkit.domains.rooms.search import (
    RoomOption,
    RoomRequirements,
    Schedule,
    find_alternative_rooms,
    find_alternative_times,
    find_conflicts,
    find_room_options,
)
from agentkit.text.durations import format_duration
from agentkit.text.formatting import format_count, format_list


@dataclass(frozen=True)
class SearchDiagnosis:
    alternatives: list[RoomOption]
    message: str
    """The failed constraint, followed by the alternatives."""


def diagnose_failed_search(
    office: Office, requirements: RoomRequirements, schedule: Schedule
) -> SearchDiagnosis:
    matching_rooms = requirements.find_matching_rooms(office)
    message = (
        _explain_unavailability(office, requirements, schedule, matching_rooms)
        if matching_rooms
        else _explain_unmet_requirements(office, requirements)
    )
    alternative_rooms = find_alternative_rooms(office, requirements, schedule)
    is_single_meeting = schedule.duration_seconds is not None or len(schedule.intervals) == 1
    alternative_times = (
        find_alternative_times(office, requirements, schedule)
        if matching_rooms and is_single_meeting
        else []
    )
    if alternative_rooms:
        labels = [
            _format_alternative_room(option.room, requirements) for option in alternative_rooms
        ]
        message += f" Free then: {format_list(labels)}."
    if alternative_times:
        labels = [
            f"{option.room.name} on {office.format_interval(option.interval)}"
            for option in alternative_times
        ]
        message += f" Nearest free: {format_list(labels, conjunction='or')}."
    message += format_sample_note(
        [*matching_rooms[:1], *(option.room for option in (*alternative_rooms, *alternative_times))]
    )
    return SearchDiagnosis([*alternative_rooms, *alternative_times], message)


def _format_alternative_room(room: Calendar, requirements: RoomRequirements) -> str:
    unmet_requirements = requirements.list_unmet_requirements(room)
    return f"{room.name} ({format_list(unmet_requirements)})" if unmet_requirements else room.name


def _explain_unmet_requirements(office: Office, requirements: RoomRequirements) -> str:
    if requirements.room:
        seats_text = (
            f", not {requirements.required_seats}"
            if requirements.room.capacity < requirements.required_seats
            else ""
        )
        first_reason, *other_reasons = requirements.list_unmet_requirements(requirements.room)
        return (
            f"{requirements.room.name} {format_list([first_reason + seats_text, *other_reasons])}."
        )
    rooms = office.rooms
    if not rooms:
        return "There are no rooms. Add some with: agentkit rooms import FILE"
    largest_room = max(rooms, key=lambda room: room.capacity)
    if largest_room.capacity < requirements.required_seats:
        return (
            f"No room seats {requirements.required_seats}: the largest, {largest_room.name}, seats"
            f" {largest_room.capacity}."
        )
    # Features are added one at a time, to report the first that eliminates every room.
    partial_requirements, subject = (
        RoomRequirements(people_count=requirements.required_seats),
        f"room for {requirements.required_seats}" if requirements.people_count else "room",
    )
    for feature in requirements.features:
        if not RoomRequirements(features=[feature]).find_matching_rooms(office):
            return (
                "No room has"
                f" {feature}.{_format_known_values('features', [room.features for room in rooms])}"
            )
        partial_requirements = replace(
            partial_requirements, features=[*partial_requirements.features, feature]
        )
        if not partial_requirements.find_matching_rooms(office):
            return f"No {subject} has {format_list(partial_requirements.features)}."
    if not RoomRequirements(nearby_locations=requirements.nearby_locations).find_matching_rooms(
        office
    ):
        return (
            f"No room is near {format_list(requirements.nearby_locations)}."
            f"{_format_known_values('places', [room.near for room in rooms])}"
        )
    features_text = f" with {format_list(requirements.features)}" if requirements.features else ""
    return f"No {subject}{features_text} is near {format_list(requirements.nearby_locations)}."


def _format_known_values(label: str, cells: list[str]) -> str:
    names = sorted({item for cell in cells for item in cell.splitlines()})
    return f" Known {label}: {format_list(names, 20)}." if names else ""


def _explain_unavailability(
    office: Office,
    requirements: RoomRequirements,
    schedule: Schedule,
    matching_rooms: list[Calendar],
) -> str:
    time_text = office.format_interval(
        schedule.bounding_interval if schedule.duration_seconds else schedule.intervals[0]
    )
    if schedule.duration_seconds:
        zone_rooms = {room.timezone: room for room in matching_rooms}.values()
        bookable_intervals = [
            interval
            for room in zone_rooms
            for interval in schedule.get_bookable_intervals(office, room)
        ]
        if not any(end - start >= schedule.duration_seconds for start, end in bookable_intervals):
            working_hours = office.get_working_hours(matching_rooms[0])
            is_closed = not working_hours.is_working_day(
                working_hours.to_local_date(schedule.bounding_interval[0])
            )
            reason = (
                f"does not have {format_duration(schedule.duration_seconds)} left within working"
                f" hours ({working_hours})"
            )
            if is_closed and not bookable_intervals:
                reason = f"is {working_hours.get_closed_reason(schedule.bounding_interval)}"
            return f"{time_text} {reason}. Give an exact time to book it anyway."
    room_only_requirements = replace(requirements, attendees=())
    if requirements.attendees and any(
        find_room_options(office, room_only_requirements, schedule, matching_rooms)
    ):
        conflicts = find_conflicts(
            office, requirements.attendees, schedule, requirements.replaced_slots
        )
    elif len(matching_rooms) <= 3:
        conflicts = find_conflicts(office, matching_rooms, schedule, requirements.replaced_slots)
    else:
        dates_text = (
            "on every date"
            if len(schedule.intervals) > 1 and not schedule.duration_seconds
            else f"on {time_text}"
        )
        duration_text = (
            f" for {format_duration(schedule.duration_seconds)}"
            if schedule.duration_seconds
            else ""
        )
        room_count_text = format_count(len(matching_rooms), "room")
        return f"None of the {room_count_text} that fit is free{duration_text} {dates_text}."
    calendars = dict.fromkeys(entry.calendar for entry in conflicts)
    messages = [
        describe_conflicts(office, [entry for entry in conflicts if entry.calendar == calendar])
        for calendar in calendars
    ]
    return " ".join(messages) or f"Nothing is free on {time_text}."


def describe_conflicts(office: Office, entries: list[CalendarEntry]) -> str:
    """Return a sentence that describes the conflicting `entries`, all of one calendar."""
    calendar = entries[0].calendar
    if unknown_reason := next(
        (entry.event.unknown_reason for entry in entries if entry.event.unknown_reason), None
    ):
        return f"It is unknown whether {calendar.name} is free: {unknown_reason}."
    time_labels = []
    for entry in entries:
        time_text, label = (
            office.format_interval(entry.event.interval),
            entry.event.title or entry.id,
        )
        time_labels.append(f"{time_text} ({label})" if label else time_text)
    state = "taken" if calendar.kind == "room" else "busy"
    return f"{calendar.name} is {state} on {format_list(time_labels, 12)}."
