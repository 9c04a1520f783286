"""Parser for `timestamp,requests` trace files, which aligns rows to a regular time grid."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from agentkit.domains.scaling.trace_timestamps import (
    SECONDS_BY_UNIT,
    TraceColumn,
    parse_timestamps,
)
from agentkit.errors import AgentkitError
from agentkit.text.formatting import format_count
from agentkit.workspace.tables.headers import MISSING_VALUE_MARKERS
from agentkit.workspace.tables.sheets import SheetReader

MAX_ROWS = 2_000_000
_TIME_COLUMN_PATTERN = re.compile("time|date|^(ts|when)$")
_COUNT_COLUMN_PATTERN = re.compile(
    r"((total|http|num|number_of)_)*requests?(_(count|total|rate|per_\w+))?"
)
# Fraction of a step by which an interval may differ from a whole number of steps without a note.
_MAX_JITTER = 0.25
_MIN_COUNTER_ROWS = 20
# Keyed by decimal mark. One pattern must match the whole column, which disambiguates "1,234".
_NUMBER_PATTERNS = {
    ".": re.compile(r"\+?(?:[1-9]\d{0,2}(?:[, '’]\d{3})+|\d*)(?:\.\d*)?(?:[eE][-+]?\d+)?"),
    ",": re.compile(r"\+?(?:[1-9]\d{0,2}(?:[. '’]\d{3})+|\d*)(?:,\d*)?(?:[eE][-+]?\d+)?"),
}


@dataclass(frozen=True)
class Trace:
    start_time: datetime
    step_seconds: float
    requests: NDArray[np.float64]
    """Request count per step. Missing steps are forward-filled."""
    raw_timestamps: Sequence[str]
    """Unparsed timestamp cells, in file order."""
    row_indexes: NDArray[np.int64]
    """Index into `requests` for each entry of `raw_timestamps`."""
    notes: Sequence[str]


def read_trace(path: Path) -> Trace:
    """Parse the CSV file or workbook at `path` into a `Trace`.

    Raises:
        AgentkitError: If the columns, row count, timestamps or request counts are invalid.
    """
    sheet = SheetReader(path)
    time_columns, count_column = _choose_columns(path, sheet.columns)
    rows = [
        (line_number, " ".join(cells[index] for index in time_columns), cells[count_column])
        for line_number, cells in islice(sheet, MAX_ROWS + 1)
    ]
    is_too_long = len(rows) > MAX_ROWS
    # A row with neither value, such as a row of dashes under the header, carries no data.
    rows = [row for row in rows if row[1].strip() or row[2].lower() not in MISSING_VALUE_MARKERS]
    if is_too_long or len(rows) < 2:
        raise AgentkitError(
            f"A trace needs 2 to {MAX_ROWS:,} rows. Extend or truncate {path.name}."
        )
    line_numbers, raw_timestamps, raw_counts = zip(*rows, strict=True)
    time_name = " and ".join(sheet.columns[index] for index in time_columns)
    times = TraceColumn(path.name, time_name, line_numbers, raw_timestamps)
    counts = TraceColumn(path.name, sheet.columns[count_column], line_numbers, raw_counts)
    notes = list(sheet.notes)
    if (times.name, counts.name) != ("timestamp", "requests"):
        notes.append(f"Read {times.name} as the timestamp and {counts.name} as the count.")
    timestamps = parse_timestamps(times, notes)
    values = _parse_request_counts(counts, sheet.delimiter, notes)
    step_seconds, row_indexes = _align_to_grid(times, timestamps, notes)

    requests = np.full(row_indexes.max() + 1, np.nan)
    requests[row_indexes] = values
    has_value = ~np.isnan(requests)
    if not has_value.any():
        raise AgentkitError(f"{path.name} has no request counts. Export it again.")
    _check_for_counter(counts, requests[has_value], notes)
    if missing_count := int((~has_value).sum()):
        notes.append(f"{format_count(missing_count, 'missing row')} took the last known count.")
    # Forward-fill, because interpolation would leak future values to the policy.
    fill_indexes = np.maximum.accumulate(
        np.where(has_value, np.arange(len(has_value)), has_value.argmax())
    )
    start = datetime.fromtimestamp(timestamps.min(), UTC)
    return Trace(start, step_seconds, requests[fill_indexes], raw_timestamps, row_indexes, notes)


def _choose_columns(path: Path, columns: Sequence[str]) -> tuple[list[int], int]:
    """Return the indexes of the timestamp's columns, and the index of the count's column."""
    if {"timestamp", "requests"} <= set(columns):
        return [columns.index("timestamp")], columns.index("requests")
    count_columns = [
        index for index, name in enumerate(columns) if _COUNT_COLUMN_PATTERN.fullmatch(name)
    ]
    time_columns = [
        index
        for index, name in enumerate(columns)
        if _TIME_COLUMN_PATTERN.search(name) or name in SECONDS_BY_UNIT
    ]
    if len(count_columns) == 1 and {"date", "time"} <= set(columns):
        return [columns.index("date"), columns.index("time")], count_columns[0]
    if len(time_columns) == len(count_columns) == 1:
        return time_columns, count_columns[0]
    if len(columns) == 2:
        return ([1], 0) if time_columns == [1] or count_columns == [0] else ([0], 1)
    raise AgentkitError(
        f"{path.name} has the columns {', '.join(columns[:10])}. "
        "Rename two of them to timestamp and requests."
    )


def _check_for_counter(
    column: TraceColumn, requests: NDArray[np.float64], notes: list[str]
) -> None:
    """Reject a cumulative counter, or append a note if only the values suggest one."""
    changes = np.diff(requests)
    # A counter decreases only when its process restarts.
    if len(requests) < _MIN_COUNTER_ROWS or (changes < 0).mean() > 0.02 or np.median(changes) <= 0:
        return
    message = f"{column.name} rises throughout {column.file_name}, like a cumulative counter."
    if re.search("total|cumulative", column.name):
        raise AgentkitError(f"{message} Export its increase per step.")
    notes.append(f"{message} It was read as the count per step.")


def _parse_request_counts(
    column: TraceColumn, delimiter: str, notes: list[str]
) -> NDArray[np.float64]:
    candidates, max_parsed_rows = {}, 0
    for decimal_mark, pattern in _NUMBER_PATTERNS.items():
        translation_table = str.maketrans(dict.fromkeys(",. '’") | {decimal_mark: "."})
        values: list[float] = []
        with suppress(ValueError):
            for cell in column.cells:
                if cell.lower() in MISSING_VALUE_MARKERS:
                    values.append(math.nan)
                elif (
                    pattern.fullmatch(cell)
                    and (value := float(cell.translate(translation_table))) < 1e18
                ):
                    values.append(value)
                else:
                    raise ValueError(cell)
            candidates[decimal_mark] = np.array(values)
        max_parsed_rows = max(max_parsed_rows, len(values))
    if not candidates:
        raise column.build_error(
            max_parsed_rows, "is not a valid request count. Use a finite number >= 0"
        )
    counts = next(iter(candidates.values()))
    if len(candidates) == 2 and (is_ambiguous := abs(counts - candidates[","]) > 0).any():
        row_index = int(is_ambiguous.argmax())
        if delimiter not in (",", ""):
            raise column.build_error(
                row_index,
                "has an ambiguous decimal mark. Export the file without thousands separators",
            )
        # With a comma delimiter or no delimiter, the decimal mark is a point.
        notes.append(f"Read “{column.cells[row_index]}” as {counts[row_index]:.15g}.")
    return counts


def _align_to_grid(
    column: TraceColumn, timestamps: NDArray[np.float64], notes: list[str]
) -> tuple[float, NDArray[np.int64]]:
    """Return the step in seconds and each row's grid index. Tolerate unsorted rows and jitter."""
    sort_order = np.argsort(timestamps, kind="stable")
    intervals = np.diff(timestamps[sort_order])
    step_seconds = float(np.quantile(intervals, 0.5, method="lower"))
    if step_seconds >= 1:
        regular_intervals = intervals[np.abs(intervals - step_seconds) < step_seconds / 2]
        mean_interval = float(regular_intervals.mean())
        is_whole = math.isclose(mean_interval, round(mean_interval), rel_tol=0.02)
        step_seconds = round(mean_interval, 0 if is_whole else 3)
    strides = np.rint(intervals / step_seconds) if step_seconds >= 1 else intervals >= 1
    if not strides.all():
        raise column.build_error(
            sort_order[strides.argmin() + 1],
            "duplicates another timestamp or is too close to it. Use one row per step of at least "
            "1 s, and UTC if the trace spans a daylight saving transition",
        )
    if strides.sum() >= min(MAX_ROWS, 10 * len(timestamps)):
        raise column.build_error(
            sort_order[strides.argmax() + 1],
            "is too far after the previous timestamp. Check the value",
        )
    if off_grid_count := int((abs(intervals / step_seconds - strides) > _MAX_JITTER).sum()):
        notes.append(
            f"Moved {format_count(off_grid_count, 'row')} to the nearest {step_seconds:g} s step."
        )
    row_indexes = np.zeros(len(timestamps), np.int64)
    row_indexes[sort_order[1:]] = strides.cumsum()
    return step_seconds, row_indexes
