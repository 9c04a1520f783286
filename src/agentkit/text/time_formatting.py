"""Formatting of dates and time ranges for display."""

from datetime import date, datetime, time, timedelta


def format_date(day: date, now: datetime | None) -> str:
    """Format `day` as "Thu 11 Mar", with the year unless it is the year of `now`."""
    text = f"{day:%a} {day.day} {day:%b}"
    return text if now and day.year == now.year else f"{text} {day.year}"


def format_time_range(start: datetime, end: datetime | None, now: datetime | None) -> str:
    """Format a range as "Thu 11 Mar 14:00-15:00", "Thu 11 Mar" or "Mon 15 Mar to Sun 21 Mar"."""
    start_date_text = format_date(start, now)
    if end is None:
        return f"{start_date_text} {start:%H:%M}"
    last_day = (end - timedelta(seconds=1)).date()
    if start.time() == end.time() == time():
        return (
            start_date_text
            if last_day == start.date()
            else f"{start_date_text} to {format_date(last_day, now)}"
        )
    if last_day == start.date():
        return f"{start_date_text} {start:%H:%M}-{end:%H:%M}".replace("-00:00", "-24:00")
    return f"{start_date_text} {start:%H:%M} to {format_date(end, now)} {end:%H:%M}"
