"""Parser for task deadlines."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from agentkit.errors import AgentkitError
from agentkit.text.durations import parse_duration

MAX_DEADLINE_OFFSET = timedelta(days=366)


def parse_deadline(text: str | None, now: datetime) -> datetime | None:
    """Convert a deadline to a UTC time on the system clock. Return None if `text` is None.

    Args:
        text: Seconds (`90`), a duration (`1h30m`), a phrase (`tomorrow 9am`) or an ISO time.
        now: The user's current time, which the `now` setting may have fixed.

    Raises:
        AgentkitError: If `text` is invalid, in the past, or beyond `MAX_DEADLINE_OFFSET`.
    """
    if text is None:
        return None
    offset_seconds = _parse_offset_seconds(text.strip(), now)
    if offset_seconds > MAX_DEADLINE_OFFSET.total_seconds():
        raise AgentkitError(
            f"deadline={text!r} exceeds the maximum of {MAX_DEADLINE_OFFSET.days} days. "
            "Set an earlier deadline, or omit it."
        )
    if offset_seconds <= 0:
        raise AgentkitError(f"deadline={text!r} is in the past. Set a future one, such as 30m.")
    return datetime.now(UTC) + timedelta(seconds=offset_seconds)


def _parse_offset_seconds(text: str, now: datetime) -> float:
    with suppress(ValueError):
        # "in" may precede only a duration with a unit: "in 30m", but not "in 30".
        return parse_duration(re.sub(r"^in (?=\d.*[a-z])", "", text.lower()))
    from agentkit.text.time_phrases import parse_time_range

    try:
        time_range = parse_time_range(text, now=now)
    except AgentkitError as error:
        raise AgentkitError(
            f"Cannot parse deadline={text!r}. Use a value such as 30m, 2h or tomorrow 9am."
        ) from error
    # Use the end of a range, so that the deadline "Friday" includes all of Friday.
    return (time_range.end or time_range.start).timestamp() - now.timestamp()
