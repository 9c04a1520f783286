"""Search for free rooms that satisfy a request, and for alternatives when there are none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from itertools import islice

from agentkit.domains.rooms.availability import (
    MAX_BOOKING_SECONDS,
    CalendarEntry,
    Slot,
    get_busy_intervals,
    list_entries,
)
from agentkit.domains.rooms.name_matching import has_matching_item, parse_features, split_list
from agentkit.domains.rooms.office import Calendar, Office
from agentkit.errors import AgentkitError
from agentkit.text.intervals import (
    DAY_SECONDS,
    HOUR_SECONDS,
    Interval,
    subtract_intervals,
    to_timestamp,
)
from agentkit.text.time_phrases.time_range import TimeRange

MAX_SEARCH_SECONDS = 93 * DAY_SECONDS
# A booking for "now" must remain valid while it waits for approval.
GRACE_PERIOD_SECONDS = 5 * 60
START_GRANULARITY_SECONDS = 15 * 60


@dataclass(frozen=True)
class RoomRequirements:
    """Constraints on the room and attendees of a meeting."""

    room: Calendar | None = None
    people_count: int | None = None
    features: Sequence[str] = ()
    nearby_locations: Sequence[str] = ()
    attendees: Sequence[Calendar] = ()
    replaced_slots: Sequence[Slot] = ()
    """Slots that do not count as busy, because this request replaces them."""
    timezone: str | None = None
    """Required room time zone, in which the occurrences of a series were computed."""

    @classmethod
    def from_arguments(
        cls,
        office: Office,
        room: str | None = None,
        people: int | None = None,
        features: Sequence[str] | None = None,
        near: str | None = None,
        attendees: Sequence[str] | None = None,
    ) -> RoomRequirements:
        if people is not None and people < 1:
            raise AgentkitError(f"people={people} is invalid. It must be at least 1.")
        attendee_calendars = [
            calendar for text in attendees or () for calendar in _resolve_attendees(office, text)
        ]
        return cls(
            office.resolve_room(room),
            people,
            parse_features(features or ()),
            parse_features([near or ""]),
            list(dict.fromkeys(attendee_calendars)),
        )

    @property
    def required_seats(self) -> int:
        return max(self.people_count or 1, len(self.attendees))

    def list_unmet_requirements(self, room: Calendar) -> list[str]:
        """Return the requirements that `room` fails, as phrases such as "has no projector"."""
        unmet_requirements = (
            [f"seats only {room.capacity}"] if room.capacity < self.required_seats else []
        )
        if self.features:
            room_features = room.features.split("\n")
            unmet_requirements += [
                f"has no {requirement}"
                for requirement in self.features
                if not has_matching_item(room_features, requirement)
            ]
        if self.nearby_locations:
            room_locations = [*room.near.split("\n"), f"floor {room.floor}" if room.floor else ""]
            unmet_requirements += [
                f"is not near {requirement}"
                for requirement in self.nearby_locations
                if not has_matching_item(room_locations, requirement)
            ]
        return unmet_requirements

    def find_matching_rooms(self, office: Office) -> list[Calendar]:
        """Return the rooms that meet the requirements, free or not, sorted by best fit."""
        rooms = [self.room] if self.room else office.rooms
        if self.timezone is not None:
            rooms = [room for room in rooms if room.timezone == self.timezone]
        required_seats, has_constraints = (
            self.required_seats,
            self.features or self.nearby_locations,
        )
        matching_rooms = [
            room
            for room in rooms
            if room.capacity >= required_seats
            and not (has_constraints and self.list_unmet_requirements(room))
        ]
        return sorted(matching_rooms, key=compute_fit_key)


def compute_fit_key(room: Calendar) -> tuple[int, int, str]:
    feature_count = room.features.count("\n") + 1 if room.features else 0
    return room.capacity, feature_count, room.name


def _resolve_attendees(office: Office, text: str) -> list[Calendar]:
    # "Li, Wei" may be one person, so the whole text is tried first.
    names = (
        [text] if office.find_calendar("person", text) else split_list(text.replace(" and ", ","))
    )
    user_calendar = office.find_calendar("person", office.user)
    attendee_calendars = [
        user_calendar if name.lower() in ("me", "i", "myself", "我") else office.get_person(name)
        for name in names
    ]
    return [calendar for calendar in attendee_calendars if calendar]


@dataclass(frozen=True)
class Schedule:
    """Exact intervals of one or more meetings, or search windows for one meeting."""

    intervals: Sequence[Interval]
    duration_seconds: int | None = None
    """Meeting duration to find within a window, or None if the intervals are exact."""

    @classmethod
    def from_time_range(
        cls, office: Office, time_range: TimeRange, default_duration_seconds: int = HOUR_SECONDS
    ) -> Schedule:
        start = to_timestamp(time_range.start)
        end = to_timestamp(time_range.end) if time_range.end else start + default_duration_seconds
        if time_range.is_all_day:
            working_hours, last_day = (
                office.get_working_hours(),
                (office.to_local_datetime(end) - timedelta(days=1)).date(),
            )
            opening_time, closing_time = (
                working_hours.get_opening_interval(time_range.start.date())[0],
                working_hours.get_opening_interval(last_day)[1],
            )
            earliest_start = round_up_timestamp(to_timestamp(office.now))
            return cls(
                [
                    (
                        earliest_start
                        if opening_time < earliest_start < closing_time
                        else opening_time,
                        closing_time,
                    )
                ]
            )
        if not time_range.is_window:
            return cls([(start, end)])
        if end - start > MAX_SEARCH_SECONDS:
            raise AgentkitError(
                f"{office.format_interval((start, end))} is too long to search. Ask for three"
                " months or less."
            )
        duration_seconds = (
            int(time_range.duration.total_seconds())
            if time_range.duration
            else default_duration_seconds
        )
        return cls(
            split_into_windows(time_range),
            duration_seconds if time_range.duration else min(duration_seconds, end - start),
        )

    @property
    def bounding_interval(self) -> Interval:
        return min(interval[0] for interval in self.intervals), max(
            interval[1] for interval in self.intervals
        )

    def validate_not_past(self, office: Office) -> None:
        (start, end), now = self.bounding_interval, to_timestamp(office.now)
        if end <= now or (self.duration_seconds is None and start < now - GRACE_PERIOD_SECONDS):
            verb = "is" if end <= now else "starts"
            interval = self.intervals[0] if self.duration_seconds is None else (start, end)
            raise AgentkitError(
                f"{office.format_interval(interval)}"
                f" {verb} in the past: it is now {office.now:%H:%M} on {office.now:%a}"
                f" {office.now.day} {office.now:%b}. Give a later time."
            )

    def validate_duration(self) -> None:
        if (
            self.duration_seconds or self.intervals[0][1] - self.intervals[0][0]
        ) > MAX_BOOKING_SECONDS:
            raise AgentkitError("A booking lasts at most 14 days. For more, repeat it daily.")

    def get_bookable_intervals(self, office: Office, room: Calendar | None) -> list[Interval]:
        """Return exact intervals unchanged, or windows clipped to `room`'s future working hours."""
        if self.duration_seconds is None:
            return list(self.intervals)
        working_hours, earliest_start = (
            office.get_working_hours(room),
            round_up_timestamp(to_timestamp(office.now)),
        )
        future_intervals = (
            (max(start, earliest_start), end)
            for start, end in self.intervals
            if end > earliest_start
        )
        return [
            working_interval
            for interval in future_intervals
            for working_interval in working_hours.clip_to_working_hours(interval)
        ]


def round_up_timestamp(timestamp: int) -> int:
    return -(-timestamp // START_GRANULARITY_SECONDS) * START_GRANULARITY_SECONDS


def split_into_windows(time_range: TimeRange) -> list[Interval]:
    """Return `time_range` as one interval, or as one per day if it has a `daily_window`."""
    end = time_range.end or time_range.start + timedelta(seconds=1)
    if not time_range.daily_window:
        return [(to_timestamp(time_range.start), to_timestamp(end))]
    first_ordinal = time_range.start.date().toordinal()
    ordinals = range(first_ordinal, (end - timedelta(seconds=1)).toordinal() + 1)
    day_starts = (
        datetime.combine(date.fromordinal(ordinal), time(), end.tzinfo) for ordinal in ordinals
    )
    return [
        (
            to_timestamp(day_start + time_range.daily_window[0]),
            to_timestamp(day_start + time_range.daily_window[1]),
        )
        for day_start in day_starts
    ]


@dataclass(frozen=True)
class RoomOption:
    room: Calendar
    interval: Interval
    """Interval of the meeting, or of the first occurrence of a series."""


def find_free_intervals(
    office: Office, rooms: Sequence[Calendar], requirements: RoomRequirements, schedule: Schedule
) -> Iterator[tuple[Calendar, Iterator[Interval]]]:
    """Yield each of `rooms` with the intervals in which it and all attendees are free.

    Rooms are queried in batches of increasing size, because callers usually need only the first.
    """
    bounding_interval = schedule.bounding_interval
    busy_by_calendar = get_busy_intervals(
        office, requirements.attendees, bounding_interval, requirements.replaced_slots
    )
    attendee_busy_intervals = [
        interval for intervals in busy_by_calendar.values() for interval in intervals
    ]
    bookable_by_timezone: dict[str, list[Interval]] = {}
    batch_start, batch_size = 0, 24
    while batch := rooms[batch_start : batch_start + batch_size]:
        for room in batch:
            if room.timezone not in bookable_by_timezone:
                bookable_by_timezone[room.timezone] = list(
                    subtract_intervals(
                        schedule.get_bookable_intervals(office, room), attendee_busy_intervals
                    )
                )
        candidate_rooms = [room for room in batch if bookable_by_timezone[room.timezone]]
        busy_by_calendar = get_busy_intervals(
            office, candidate_rooms, bounding_interval, requirements.replaced_slots
        )
        for room in candidate_rooms:
            yield (
                room,
                subtract_intervals(
                    bookable_by_timezone[room.timezone], busy_by_calendar.get(room.id, ())
                ),
            )
        batch_start, batch_size = batch_start + batch_size, batch_size * 4


def find_room_options(
    office: Office,
    requirements: RoomRequirements,
    schedule: Schedule,
    rooms: Sequence[Calendar] | None = None,
) -> Iterator[RoomOption]:
    """Yield each matching free room with its earliest interval, best fit first."""
    rooms = requirements.find_matching_rooms(office) if rooms is None else rooms
    for room, free_intervals in find_free_intervals(office, rooms, requirements, schedule):
        if schedule.duration_seconds is None:
            if all(next(free_intervals, None) == interval for interval in schedule.intervals):
                yield RoomOption(room, schedule.intervals[0])
        elif (
            start := next(
                (
                    free_start
                    for free_start, free_end in free_intervals
                    if free_end - free_start >= schedule.duration_seconds
                ),
                None,
            )
        ) is not None:
            yield RoomOption(room, (start, start + schedule.duration_seconds))


def find_alternative_times(
    office: Office, requirements: RoomRequirements, schedule: Schedule
) -> list[RoomOption]:
    """Return the nearest earlier and later free intervals among the 24 best-fitting rooms."""
    start, end = schedule.intervals[0]
    duration_seconds = schedule.duration_seconds or end - start
    rooms = requirements.find_matching_rooms(office)[:24]
    for lookahead_seconds in (DAY_SECONDS, 21 * DAY_SECONDS):
        search_schedule = Schedule(
            [(start - 12 * HOUR_SECONDS, schedule.bounding_interval[1] + lookahead_seconds)],
            duration_seconds,
        )
        candidates = []
        for room, free_intervals in find_free_intervals(
            office, rooms, requirements, search_schedule
        ):
            for free_start, free_end in free_intervals:
                if free_end - free_start >= duration_seconds:
                    nearest_start = min(max(start, free_start), free_end - duration_seconds)
                    candidates.append(
                        RoomOption(room, (nearest_start, nearest_start + duration_seconds))
                    )
        later_option = min(
            (candidate for candidate in candidates if candidate.interval[0] >= start),
            key=lambda candidate: candidate.interval,
            default=None,
        )
        earlier_option = max(
            (candidate for candidate in candidates if candidate.interval[0] < start),
            key=lambda candidate: candidate.interval,
            default=None,
        )
        if later_option:
            break
    return [option for option in (earlier_option, later_option) if option]


def find_alternative_rooms(
    office: Office, requirements: RoomRequirements, schedule: Schedule
) -> list[RoomOption]:
    """Return other rooms that are free at the requested time, closest to `requirements` first."""

    def compute_mismatch_key(room: Calendar) -> tuple[int, int, tuple[int, int, str]]:
        return (
            max(requirements.required_seats - room.capacity, 0),
            len(requirements.list_unmet_requirements(room)),
            compute_fit_key(room),
        )

    any_room_requirements = replace(requirements, room=None)
    matching_rooms = any_room_requirements.find_matching_rooms(office) if requirements.room else []
    if room_options := list(
        islice(find_room_options(office, any_room_requirements, schedule, matching_rooms), 3)
    ):
        return room_options
    partial_matches = sorted(
        (room for room in office.rooms if requirements.list_unmet_requirements(room)),
        key=compute_mismatch_key,
    )
    return list(
        islice(find_room_options(office, any_room_requirements, schedule, partial_matches[:24]), 2)
    )


def find_conflicts(
    office: Office,
    target_calendars: Sequence[Calendar],
    schedule: Schedule,
    ignored_slots: Sequence[Slot] = (),
) -> list[CalendarEntry]:
    """Return the entries on `target_calendars` that overlap `schedule`."""
    entries = list_entries(office, target_calendars, schedule.bounding_interval, ignored_slots)
    intervals = sorted(schedule.intervals)
    return [
        entry
        for entry in entries
        if list(subtract_intervals([entry.event.interval], intervals)) != [entry.event.interval]
    ]
