"""Half-open intervals of Unix timestamps, which daylight saving transitions do not affect."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

Interval = tuple[int, int]
"""Inclusive start and exclusive end, in Unix seconds."""

HOUR_SECONDS = 3600
DAY_SECONDS = 24 * HOUR_SECONDS
UNBOUNDED_INTERVAL: Interval = (-(10**10), 10**10)


def to_timestamp(instant: datetime) -> int:
    return int(instant.timestamp())


def has_overlap(left: Interval, right: Interval) -> bool:
    return left[0] < right[1] and right[0] < left[1]


def subtract_intervals(
    intervals: Iterable[Interval], busy_intervals: Iterable[Interval]
) -> Iterator[Interval]:
    """Yield the parts of `intervals`, which are sorted by start, outside `busy_intervals`."""
    sorted_busy_intervals, first_index = sorted(busy_intervals), 0
    for start, end in intervals:
        while (
            first_index < len(sorted_busy_intervals)
            and sorted_busy_intervals[first_index][1] <= start
        ):
            first_index += 1
        for index in range(first_index, len(sorted_busy_intervals)):
            busy_start, busy_end = sorted_busy_intervals[index]
            if busy_start >= end:
                break
            if busy_start > start:
                yield start, busy_start
            start = max(start, busy_end)
        if start < end:
            yield start, end


class Event(NamedTuple):
    starts: int
    ends: int
    title: str = ""
    uid: str | None = None
    unknown_reason: str = ""
    """Reason why availability is unknown in this interval, which then counts as busy."""

    @property
    def interval(self) -> Interval:
        return self.starts, self.ends
