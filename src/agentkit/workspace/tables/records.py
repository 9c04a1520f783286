"""Raw records, before header detection, and the reader for delimited files."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Generator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from agentkit.errors import AgentkitError, build_unknown_name_error
from agentkit.workspace.os_errors import translate_os_errors
from agentkit.workspace.tables.cells import is_number_or_date
from agentkit.workspace.text_reader import (
    build_binary_file_error,
    build_decode_error,
    resolve_codec,
)

# An exported cell can contain an entire document, and the default field limit is 128 kB.
csv.field_size_limit(max(csv.field_size_limit(), 2_000_000))


class Record(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class RecordStream:
    rows: Generator[Record]
    delimiter: str = ""
    notes: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()
    merged_indexes: Mapping[int, list[int]] = field(default_factory=dict)
    """By line, the indexes of the cells that repeat a vertically merged cell above them."""


def read_delimited_file(path: Path, encoding: str | None = None) -> RecordStream:
    codec = resolve_codec(encoding)
    leading_lines = list(islice(_read_lines(path, codec), 200))
    if leading_lines and "\0" in leading_lines[0]:
        raise build_binary_file_error(path.name)
    separator_match = (
        re.fullmatch(r'"?sep=(.)"?[\r\n]*', leading_lines[0]) if leading_lines else None
    )
    delimiter = separator_match[1] if separator_match else _choose_delimiter(leading_lines)
    records = _read_delimited_records(path, codec, delimiter, 1 if separator_match else 0)
    if delimiter == "," and _starts_with_title(leading_lines):
        records = _join_first_record(records)
    return RecordStream(records, delimiter)


def normalize_text(text: str) -> str:
    """Normalize `text` to NFC, replace non-breaking spaces and remove BOMs."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\ufeff", "")


def choose_sheet(
    path: Path,
    kind: str,
    names: list[str],
    requested_name: str | None,
    is_usable: Callable[[str], bool],
) -> tuple[str, tuple[str, ...]]:
    """Select `requested_name` from `names`, or else the first name that satisfies `is_usable`.

    Return the name and a note on the alternatives. `kind` is "sheet" or "table", for messages.
    """
    if requested_name:
        matches = [name for name in names if name.casefold() == requested_name.strip().casefold()]
        if not matches:
            raise build_unknown_name_error(kind, requested_name, names)
        return matches[0], ()
    if not names:
        raise AgentkitError(f"{path.name} is empty: it has no {kind}.")
    name = next(filter(is_usable, names), names[0])
    other_names = ", ".join(other_name for other_name in names[:20] if other_name != name)
    notes = (f"Read the {kind} {name}. For {other_names}, give sheet=NAME.",) if other_names else ()
    return name, notes


def _read_lines(path: Path, codec: str) -> Generator[str]:
    with translate_os_errors(f"read {path.name}"), path.open(encoding=codec) as stream:
        try:
            yield from stream
        except UnicodeError as error:
            raise build_decode_error(path.name, codec) from error


def _choose_delimiter(leading_lines: list[str]) -> str:
    delimiter = max("\t;,|", key=lambda candidate: _score_delimiter(leading_lines, candidate))
    if not _score_delimiter(leading_lines, delimiter):
        return ","
    if delimiter != "\t" and _is_single_column(leading_lines, delimiter):
        return "\t" if delimiter == "," or "," in "".join(leading_lines) else ","
    return delimiter


def _is_single_column(leading_lines: list[str], delimiter: str) -> bool:
    """Return whether `delimiter` occurs inside the values of one column, as in a list of tags.

    The alternative is a title above a table, which requires the first split line to be a header.
    """
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows += csv.reader(leading_lines, delimiter=delimiter, skipinitialspace=True)
    index = next((index for index, cells in enumerate(rows) if len(cells) > 1), 0)
    if not index or not all(rows[:index]):
        return False
    labels, later_rows = rows[index], list(filter(None, rows[index + 1 :]))
    if any(is_number_or_date(cell) for cells in rows[index:] for cell in cells[1:]):
        # Only a column of numbers with decimal commas has figures in every row.
        return delimiter == "," and all(
            re.fullmatch(r"\W?\d[\d.]*(?:,\d+)?", ",".join(cells)) for cells in rows[1:] if cells
        )
    return any(
        (len(cells) == 1 and not re.search(r"[:：`]| .* ", cells[0]))
        or (cells != labels and not set(filter(None, labels)).isdisjoint(cells))
        for cells in later_rows
    ) or (index > 1 and not any(" " in cells[0] for cells in rows[:index]))


def _starts_with_title(leading_lines: list[str]) -> bool:
    """Return whether the first line is prose, whose commas precede spaces unlike the table's."""
    lines = [line for line in leading_lines[:8] if line.strip(", \n")]
    if len(lines) < 3 or lines[0].count(", ") != lines[0].rstrip(",\n").count(","):
        return False
    labels, first_row = (line.strip().split(",") for line in lines[1:3])
    has_gap = lines[1] != leading_lines[1]
    return (
        ", " in lines[0]
        and ", " not in lines[1] + lines[2]
        and len(labels) > 1
        and not any(map(is_number_or_date, labels))
        and (has_gap or any(map(is_number_or_date, first_row)))
    )


def _join_first_record(records: Generator[Record]) -> Generator[Record]:
    for line_number, cells in records:
        yield Record(line_number, [", ".join(filter(None, cells))])
        if any(cells):
            break
    yield from records


def _score_delimiter(leading_lines: list[str], delimiter: str) -> float:
    """Score `delimiter` by how many of `leading_lines` it splits into an equal number of cells."""
    width_counts: Counter[int] = Counter()
    with suppress(csv.Error):
        for cells in csv.reader(leading_lines, delimiter=delimiter, skipinitialspace=True):
            width_counts[len(cells)] += 1
    split_row_counts = [row_count for width, row_count in width_counts.items() if width > 1]
    if sum(split_row_counts) < min(2, width_counts.total() - width_counts[0]):
        return 0
    return max(split_row_counts, default=0) + sum(split_row_counts) / 4


def _read_delimited_records(
    path: Path, codec: str, delimiter: str, skip_count: int
) -> Generator[Record]:
    lines = (
        normalize_text(text).replace("\0", "")
        for text in islice(_read_lines(path, codec), skip_count, None)
    )
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line_number = skip_count + 1
    try:
        for cells in reader:
            yield Record(line_number, list(map(str.strip, cells)))
            line_number = skip_count + reader.line_num + 1
    except csv.Error as error:
        raise AgentkitError(
            f"Line {line_number:,} of {path.name} has an unterminated quoted field ({error}). "
            'Close the quote, and escape quotes inside the field as "".'
        ) from error
