"""The `TimeRange` result, and construction of local datetimes across clock changes."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from agentkit.text.time_phrases.lexer import TimeParseError


@dataclass(frozen=True)
class TimeRange:
    """An instant, an exact interval or a search window."""

    start: datetime
    end: datetime | None = None
    """Exclusive end, or None for an instant."""
    is_window: bool = False
    """Whether this is a search window ("Thursday afternoon") instead of an exact interval."""
    duration: timedelta | None = None
    """Duration to find within the window, if the phrase specifies one."""
    is_all_day: bool = False
    daily_window: tuple[timedelta, timedelta] | None = None
    """Start and end on each day, as offsets from midnight: "next week in the morning"."""
    named_zone: tzinfo | None = None
    """Time zone that the phrase names, such as "Asia/Tokyo" or "UTC+8"."""
    iso_offset: tzinfo | None = None
    """UTC offset of the start, if the phrase is an ISO 8601 timestamp that has one."""


def build_local_datetime(day: date, time_of_day: timedelta, zone: tzinfo | None) -> datetime:
    """Return the datetime in `zone` at wall-clock offset `time_of_day` from midnight on `day`.

    Raises:
        TimeParseError: If a daylight saving transition skips or repeats that time.
    """
    local_datetime = datetime.combine(day, time(), zone) + time_of_day
    first_offset, second_offset = (
        local_datetime.utcoffset(),
        local_datetime.replace(fold=1).utcoffset(),
    )
    if first_offset == second_offset:
        return local_datetime
    time_text = f"{local_datetime:%H:%M} on {local_datetime.day} {local_datetime:%B}"
    if local_datetime.astimezone(UTC).astimezone(zone).time() != local_datetime.time():
        raise TimeParseError(f"a daylight saving transition skips {time_text}. Which time instead?")
    first_occurrence, second_occurrence = (
        local_datetime.replace(fold=fold).isoformat() for fold in (0, 1)
    )
    raise TimeParseError(
        f"a daylight saving transition repeats {time_text}. {first_occurrence} or"
        f" {second_occurrence}?"
    )


def replace_date(instant: datetime, day: date) -> datetime:
    """Return the wall-clock time of `instant` on `day`. Raises as `build_local_datetime` does."""
    if day == instant.date():
        return instant
    time_of_day = instant - instant.replace(hour=0, minute=0, second=0)
    return build_local_datetime(day, time_of_day, instant.tzinfo)
