"""Resolution of a time phrase and a recurrence phrase to the intervals of a series."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, tzinfo

from agentkit.domains.rooms.office import Calendar, Office
from agentkit.domains.rooms.search import Schedule
from agentkit.errors import AgentkitError
from agentkit.text.formatting import format_list
from agentkit.text.intervals import Interval, has_overlap, to_timestamp
from agentkit.text.time_formatting import format_date
from agentkit.text.time_phrases.time_range import TimeRange, replace_date


@dataclass(frozen=True)
class ResolvedSeries:
    intervals: Sequence[Interval]
    time_phrase: str
    """First occurrence in ISO 8601. With `recurrence_phrase`, it resolves to `intervals`."""
    recurrence_phrase: str
    description: str


def is_repeating(repeat: str) -> bool:
    return repeat.strip().lower() not in ("", "no", "none", "never", "once")


def resolve_series(
    office: Office, time_range: TimeRange, repeat: str, room: Calendar | None
) -> ResolvedSeries:
    """Return the series that repeats `time_range` in `room`.

    The days of `repeat` are those of the zone in which the time was given. The occurrences keep
    their wall-clock time in the zone that the time phrase names, or else in the zone of `room`.
    """
    from agentkit.text.time_phrases.recurrence import parse_recurrence

    schedule = Schedule.from_time_range(office, time_range)
    if schedule.duration_seconds:
        raise AgentkitError("A repeating booking needs a time of day, such as 'Monday at 10'.")
    interval, room_zone = schedule.intervals[0], office.get_zone(room)
    day_zone = _get_day_zone(time_range, room_zone)
    requested_start = datetime.fromtimestamp(interval[0], day_zone)
    series = parse_recurrence(repeat, first_day=requested_start.date(), now=office.now)
    first_start = replace_date(requested_start, series.dates[0])
    clock_start = first_start.astimezone(time_range.named_zone or room_zone)
    date_offset = clock_start.date() - first_start.date()
    intervals = build_occurrence_intervals(
        [day + date_offset for day in series.dates], clock_start, interval
    )
    time_phrase = "/".join(
        datetime.fromtimestamp(timestamp, day_zone).isoformat() for timestamp in intervals[0]
    )
    if time_range.named_zone:
        time_phrase += f"[{time_range.named_zone}]"
    description = (
        f"{series.canonical_phrase} in all, until {format_date(series.dates[-1], office.now)}"
    )
    if time_range.named_zone or day_zone != office.now.tzinfo:
        description += f" (days in {day_zone})"
    if month_names := [f"{day:%B}" for day in series.clamped_dates]:
        description += f" (on the last day of {format_list(list(dict.fromkeys(month_names)))})"
    return ResolvedSeries(intervals, time_phrase, series.canonical_phrase, description)


def _get_day_zone(time_range: TimeRange, room_zone: tzinfo) -> tzinfo | None:
    """Return the zone in which `time_range` was given."""
    start = time_range.start
    if time_range.named_zone or not time_range.iso_offset:
        return time_range.named_zone or start.tzinfo
    # An offset has no daylight saving rules, so prefer a known zone that has it at `start`.
    matching_zones = (
        zone
        for zone in (start.tzinfo, room_zone)
        if start.astimezone(zone).utcoffset() == time_range.iso_offset.utcoffset(None)
    )
    return next(matching_zones, time_range.iso_offset)


def build_occurrence_intervals(
    days: Sequence[date], start: datetime, interval: Interval
) -> list[Interval]:
    """Return an interval as long as `interval` on each of `days`, at the time of day of `start`."""
    start_timestamps = sorted(to_timestamp(replace_date(start, day)) for day in days)
    intervals = [
        (timestamp, timestamp + interval[1] - interval[0]) for timestamp in start_timestamps
    ]
    if any(map(has_overlap, intervals, intervals[1:], strict=False)):
        raise AgentkitError("These meetings would overlap each other. Make them shorter.")
    return intervals
