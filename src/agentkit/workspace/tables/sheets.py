"""Table reader that accounts for every row: it is data, or a note says why it was left out."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from agentkit.errors import AgentkitError
from agentkit.workspace.tables import sections
from agentkit.workspace.tables.cells import (
    MEASURE_NAME_PATTERN,
    UncomputedCell,
    count_nonempty_cells,
    is_number,
)
from agentkit.workspace.tables.footers import FooterFilter
from agentkit.workspace.tables.formats import WORKBOOK_SUFFIXES
from agentkit.workspace.tables.headers import find_header, normalize_column_names
from agentkit.workspace.tables.layout import LAYOUT_SAMPLE_ROWS, infer_layout
from agentkit.workspace.tables.records import Record, RecordStream, read_delimited_file
from agentkit.workspace.tables.totals import TotalFilter

_HEADER_SEARCH_ROWS = 100
MAX_LISTED_LINES = 5


@dataclass(frozen=True)
class Row:
    line: int
    """1-based line number in the file, or row number in the sheet."""
    cells: dict[str, str]
    """Trimmed text by column name. Every column is present, with "" for an empty cell."""


@dataclass(frozen=True)
class ParsedTable:
    columns: list[str]
    """Column names in snake_case: "Room Name " becomes room_name."""
    rows: list[Row]
    notes: list[str]
    """One message for each cleanup that was applied."""


def read_rows(path: Path, encoding: str | None = None, sheet: str | None = None) -> ParsedTable:
    reader = SheetReader(path, encoding, sheet)
    rows = list(reader)
    used_columns = reader.get_used_columns()
    return ParsedTable(
        list(used_columns.values()),
        [
            Row(line_number, {name: cells[index] for index, name in used_columns.items()})
            for line_number, cells in rows
        ],
        reader.notes,
    )


def describe_label_only_rows(first_lines: Sequence[int], row_count: int) -> list[str]:
    """Return the note on `row_count` label-only rows, or [] if there are none."""
    if not row_count:
        return []
    return [
        "Counted as data the rows that have only a label, which may be section headings"
        f" ({_format_lines(first_lines, row_count)})."
    ]


def _format_lines(first_lines: Sequence[int], line_count: int) -> str:
    line_list = ", ".join(map(str, first_lines))
    if line_count > len(first_lines):
        line_list += f" and {line_count - len(first_lines):,} more"
    return f"{'line' if line_count == 1 else 'lines'} {line_list}"


class RowCleaner:
    """Single-pass iterator over the data rows among `records`, for every format and size.

    `notes` is complete once the iterator is exhausted.
    """

    def __init__(
        self,
        file_name: str,
        labels: Sequence[str],
        records: Iterable[Record],
        notes: Iterable[str] = (),
        delimiter: str = "",
    ) -> None:
        self.file_name, self.labels, self.delimiter = file_name, list(labels), delimiter
        self.columns = normalize_column_names(labels)
        records = iter(records)
        leading_records = list(islice(records, LAYOUT_SAMPLE_ROWS))
        self.layout = infer_layout(labels, self.columns, [cells for _, cells in leading_records])
        self.footer_filter = FooterFilter(self.layout, self._report_line)
        self.heading_indexes = sections.get_heading_indexes(labels, self.layout)
        self.label_only_count = 0
        self.label_only_lines: list[int] = []
        """Lines of the first rows that have only a label and were kept as data."""
        self._records = chain(leading_records, records)
        self._initial_notes = list(notes)
        self._line_counts: Counter[str] = Counter()
        self._listed_lines: dict[str, list[int]] = defaultdict(list)

    @property
    def notes(self) -> list[str]:
        return self._initial_notes + [
            f"{description} ({_format_lines(self._listed_lines[description], line_count)})."
            for description, line_count in self._line_counts.items()
        ]

    @property
    def aggregation_notes(self) -> list[str]:
        """`notes`, and a note on the label-only rows, which affect counts."""
        return self.notes + describe_label_only_rows(self.label_only_lines, self.label_only_count)

    @property
    def has_cleaned_rows(self) -> bool:
        return bool(self._line_counts)

    def __iter__(self) -> Iterator[Record]:
        records = self._normalize_rows(self.footer_filter.filter_records(self._records))
        total_filter = TotalFilter(self.layout, self._report_line)
        records = total_filter.filter_records(records)
        for record in self._filter_headings(records, total_filter.total_lines):
            if "" in record.cells and sections.is_label_only(record.cells, self.heading_indexes):
                self.label_only_count += 1
                if self.label_only_count <= MAX_LISTED_LINES:
                    self.label_only_lines.append(record.line)
            yield record

    def _filter_headings(
        self, records: Iterator[Record], total_lines: list[int]
    ) -> Iterator[Record]:
        """Skip proven section headings. `total_lines` grows as `records` is consumed."""
        buffer = list(islice(records, 1))
        heading_lines: list[int] = []
        if buffer and sections.is_label_only(buffer[0].cells, self.heading_indexes):
            buffer += islice(records, sections.MAX_SECTIONED_ROWS)
            if len(buffer) <= sections.MAX_SECTIONED_ROWS:
                heading_lines = sections.find_heading_lines(
                    buffer, total_lines, self.heading_indexes
                )
        for line_number in heading_lines:
            self._report_line("Left out the section headings", line_number)
        skipped_lines = set(heading_lines)
        return chain((record for record in buffer if record.line not in skipped_lines), records)

    def _report_line(self, description: str, line_number: int) -> None:
        self._line_counts[description] += 1
        if self._line_counts[description] <= MAX_LISTED_LINES:
            self._listed_lines[description].append(line_number)

    def _normalize_rows(self, records: Iterable[Record]) -> Iterator[Record]:
        """Yield each record resized to the header width, skipping repeated headers."""
        labels, width = self.labels, len(self.labels)
        for record in records:
            cells = record.cells
            if len(cells) != width:
                if any(extra_cells := cells[width:]):
                    if extra_cells[0] or any(map(is_number, extra_cells)):
                        raise AgentkitError(
                            f"Line {record.line:,} of {self.file_name} has {len(cells)} cells, but "
                            f"the header has {width}. Quote any value that contains "
                            f"{self.delimiter!r}, or add the extra columns to the header."
                        )
                    self._report_line("Left out the notes beside the table", record.line)
                if count_nonempty_cells(cells) > 1 and len(cells) < count_nonempty_cells(labels):
                    self._report_line("Read the missing last cells of a row as empty", record.line)
                cells[:] = cells[:width] + [""] * (width - len(cells))
            if cells == labels and width > 1:
                self._report_line("Left out a repeat of the header", record.line)
            else:
                yield record


class SheetReader(RowCleaner):
    """`RowCleaner` for a delimited file or a workbook, whose header has to be detected.

    Args:
        for_aggregation: If True, a merged figure appears only in its first row, and a formula with
            no saved value is recorded in `column_errors` instead of raising `AgentkitError`.
    """

    def __init__(
        self,
        path: Path,
        encoding: str | None = None,
        sheet: str | None = None,
        *,
        for_aggregation: bool = False,
    ) -> None:
        stream = _open_record_stream(path, encoding, sheet)
        records = (record for record in stream.rows if any(record.cells))
        leading_records = list(islice(records, _HEADER_SEARCH_ROWS))
        if not leading_records:
            raise AgentkitError(f"{path.name} is empty. Export it again.")
        header = find_header(leading_records)
        super().__init__(
            path.name,
            header.labels,
            chain(leading_records[header.data_start_index :], records),
            [*stream.notes, *header.notes],
            stream.delimiter,
        )
        self.path, self.sheets = path, stream.sheets
        self.column_errors: dict[str, str] = {}
        """By column name, the reason why the column cannot be used."""
        self._for_aggregation, self._merged_indexes = for_aggregation, stream.merged_indexes
        self._unused_indexes = {index for index, label in enumerate(self.labels) if not label}

    def get_used_columns(self) -> dict[int, str]:
        """Return column names by index, omitting columns with no label and no values so far."""
        return {
            index: name
            for index, name in enumerate(self.columns)
            if index not in self._unused_indexes
        }

    def __iter__(self) -> Iterator[Record]:
        for record in super().__iter__():
            cells = record.cells
            if self._unused_indexes:
                self._unused_indexes -= {index for index in self._unused_indexes if cells[index]}
            if self.sheets and UncomputedCell in map(type, cells):
                self._report_uncomputed_cells(cells)
            yield record

    def _normalize_rows(self, records: Iterable[Record]) -> Iterator[Record]:
        # A merged number in the first column labels a group, unless the header names a measure.
        figure_indexes = {
            index
            for index in (self.layout.figures if self._for_aggregation else ())
            if index or re.search(MEASURE_NAME_PATTERN, self.columns[0])
        }
        for record in super()._normalize_rows(records):
            for index in self._merged_indexes.get(record.line, ()):
                if index in figure_indexes and is_number(record.cells[index]):
                    record.cells[index] = ""
                    self._report_line(
                        f"Counted a merged {self.columns[index]} only in its first row", record.line
                    )
            yield record

    def _report_uncomputed_cells(self, cells: list[str]) -> None:
        for name, cell in zip(self.columns, cells, strict=True):
            if isinstance(cell, UncomputedCell) and name not in self.column_errors:
                self.column_errors[name] = (
                    f"Cell {cell} of {self.file_name} is a formula with no saved value. Open the"
                    " workbook in a spreadsheet program and save it, which computes its formulas."
                )
                if not self._for_aggregation:
                    raise AgentkitError(self.column_errors[name])


def _open_record_stream(path: Path, encoding: str | None, sheet: str | None) -> RecordStream:
    if path.suffix.lower() not in WORKBOOK_SUFFIXES:
        return read_delimited_file(path, encoding)
    from agentkit.workspace.tables.workbooks import read_workbook

    return read_workbook(path, sheet)
