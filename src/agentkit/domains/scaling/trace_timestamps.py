"""Parser for the timestamp column of a trace: formatted dates, Unix times and elapsed times."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from agentkit.errors import AgentkitError

_DATE_FORMATS = [
    *(
        separator.join(directives)
        for separator in "/.-"
        for directives in (["%Y", "%m", "%d"], ["%d", "%b", "%Y"])
    ),
    *(
        separator.join([*directives, year])
        for separator, year in product("/.-", ("%Y", "%y"))
        for directives in (("%m", "%d"), ("%d", "%m"))
    ),
    *(separator.join(["%y", "%m", "%d"]) for separator in "/.-"),
    *("%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y年%m月%d日"),
]
_TIME_FORMATS = ("%H:%M:%S", "%H:%M:%S.%f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
_COMPACT_TIME_PATTERN = re.compile(r"(199\d|20\d\d)(\d\d)(\d\d)(\d\d)?(\d\d)?(\d\d)?")
SECONDS_BY_UNIT = {
    **dict.fromkeys(("ms", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1),
    **dict.fromkeys(("min", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hour", "hours"), 3600),
    **dict.fromkeys(("day", "days"), 86_400),
}
# Smaller numbers are elapsed times. As Unix times they would precede March 1973.
_MIN_UNIX_TIME = 1e8
_MAX_UNIX_TIME = 1e11
# Spreadsheet serial dates count days from 1900. These are the years 1970 and 2119.
_SERIAL_UNIX_EPOCH, _MAX_SERIAL_DATE = 25_569, 80_000
_ISO_HINT = "Use ISO 8601: 2027-03-10T09:00:00"


@dataclass(frozen=True)
class TraceColumn:
    file_name: str
    name: str
    line_numbers: Sequence[int]
    cells: Sequence[str]

    def build_error(self, row_index: int, problem: str) -> AgentkitError:
        cell = self.cells[row_index][:40]
        return AgentkitError(
            f"Line {self.line_numbers[row_index]:,} of {self.file_name}: “{cell}” {problem}."
        )


def parse_timestamps(column: TraceColumn, notes: list[str]) -> NDArray[np.float64]:
    """Parse `column` into Unix timestamps, and append each assumption to `notes`."""
    with suppress(ValueError):
        return np.array([_parse_compact_time(cell).timestamp() for cell in column.cells])
    numbers = []
    with suppress(ValueError):
        for cell in column.cells:
            numbers.append(float(cell))
    if not numbers:
        return _parse_formatted_times(column, notes)
    if len(numbers) < len(column.cells):
        raise column.build_error(len(numbers), f"is not a timestamp like the others. {_ISO_HINT}")
    timestamps = _convert_numeric_times(column, np.array(numbers), notes)
    if not (is_in_range := (timestamps >= 0) & (timestamps < _MAX_UNIX_TIME)).all():
        raise column.build_error(int(is_in_range.argmin()), f"is not a timestamp. {_ISO_HINT}")
    return timestamps


def _parse_compact_time(cell: str) -> datetime:
    """Parse YYYYMMDD, optionally followed by hours, minutes and seconds."""
    if not (match := _COMPACT_TIME_PATTERN.fullmatch(cell)):
        raise ValueError(cell)
    year, month, day, hour, minute, second = map(int, match.groups("0"))
    return datetime(year, month, day, hour, minute, second, tzinfo=UTC)


def _convert_numeric_times(
    column: TraceColumn, numbers: NDArray[np.float64], notes: list[str]
) -> NDArray[np.float64]:
    if not np.isfinite(numbers).all():
        return numbers
    if (median_number := np.median(numbers)) >= _MIN_UNIX_TIME:
        # The magnitude distinguishes seconds, milliseconds, microseconds and nanoseconds.
        thousands_exponent = min(int(np.log10(median_number / _MIN_UNIX_TIME) // 3), 3)
        return numbers / 1000.0**thousands_exponent
    is_serial_range = numbers.min() > _SERIAL_UNIX_EPOCH and numbers.max() < _MAX_SERIAL_DATE
    unit_seconds = SECONDS_BY_UNIT.get(column.name.rpartition("_")[2])
    is_daily_or_finer = np.median(np.diff(np.sort(numbers))) <= 1
    if is_serial_range and is_daily_or_finer and unit_seconds in (None, 86_400):
        if (numbers % 1 == 0).all():
            notes.append(f"Read {column.name} as spreadsheet dates, which count days.")
        return np.round((numbers - _SERIAL_UNIX_EPOCH) * 86_400)
    if unit_seconds is None:
        notes.append(
            f"Read {column.name} as elapsed seconds. For another unit, rename the column to "
            "ms, minutes, hours or days."
        )
    return numbers * (unit_seconds or 1)


def _parse_formatted_times(column: TraceColumn, notes: list[str]) -> NDArray[np.float64]:
    """Parse `column` with the format that matches every cell and gives the smallest time span.

    Swapping day and month would spread consecutive rows over months.
    """
    candidates, max_parsed_rows = [], 0
    for parse_time in _iter_time_parsers():
        timestamps: list[float] = []
        naive_index, has_offset = None, False
        with suppress(ValueError, OverflowError):
            for row_index, cell in enumerate(column.cells):
                parsed_time = parse_time(cell)
                timestamps.append(parsed_time.replace(tzinfo=parsed_time.tzinfo or UTC).timestamp())
                has_offset = has_offset or bool(parsed_time.utcoffset())
                if parsed_time.tzinfo is None and naive_index is None:
                    naive_index = row_index
            if has_offset and naive_index is not None:
                raise column.build_error(naive_index, "has no UTC offset, unlike other rows")
            candidates.append(np.array(timestamps))
        max_parsed_rows = max(max_parsed_rows, len(timestamps))
    if not candidates:
        raise column.build_error(
            max_parsed_rows, f"is not a timestamp in the column's format. {_ISO_HINT}"
        )
    best_candidate: NDArray[np.float64] = min(candidates, key=np.ptp)
    if any(candidate[0] != best_candidate[0] for candidate in candidates):
        first_date = datetime.fromtimestamp(best_candidate[0], UTC)
        notes.append(f"Read the ambiguous date “{column.cells[0]}” as {first_date:%d %B %Y}.")
    return best_candidate


def _iter_time_parsers() -> Iterator[Callable[[str], datetime]]:
    def parse_formatted_time(date_format: str, time_format: str, cell: str) -> datetime:
        # Spreadsheets omit the time component at midnight.
        full_format = f"{date_format} {time_format}" if ":" in cell else date_format
        return datetime.strptime(cell.replace(",", "").replace("\u202f", " "), full_format)  # noqa: DTZ007

    yield lambda cell: datetime.fromisoformat(cell.removesuffix(" UTC"))
    yield from (
        partial(parse_formatted_time, *formats) for formats in product(_DATE_FORMATS, _TIME_FORMATS)
    )
