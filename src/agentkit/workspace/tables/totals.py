"""Streaming removal of total rows, in time that is linear in the number of cells.

A row is a total only if its label is empty or names an aggregate, and its figures equal that
aggregate of preceding rows. `domains.data.row_guard` mirrors the first condition in SQL.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from agentkit.workspace.tables.aggregates import DECIMAL_MARKS, Block, parse_figure
from agentkit.workspace.tables.cells import UncomputedCell, count_nonempty_cells, is_number
from agentkit.workspace.tables.layout import Layout
from agentkit.workspace.tables.records import Record
from agentkit.workspace.tables.total_labels import (
    Function,
    TotalLabel,
    may_contain_total_label,
    parse_total_label,
)

BLANK_LABELS = ("", "-", "–", "—")
BATCH_ROWS = 2000
"""Number of rows that are summarized at once."""
MAX_PENDING_ROWS = 10_000
"""Number of rows within which a later total must confirm the subtotal of a single row."""
_MAX_NESTING_DEPTH = 8
_MAX_GROUP_ROWS = 1000
_MAX_CATEGORY_VALUES = 30


class _Candidate(NamedTuple):
    cells: list[str]
    label_index: int | None
    label: TotalLabel | None
    is_sparse: bool
    """True if the row has fewer values than the preceding data row."""

    @property
    def is_exact(self) -> bool:
        return bool(self.label and self.label.is_exact)

    @property
    def function(self) -> Function:
        return self.label.function if self.label else "sum"

    @property
    def label_text(self) -> str:
        return "" if self.label_index is None else self.cells[self.label_index]


class TotalFilter:
    """Filter over rows of equal width. `report` receives a description and a line number."""

    def __init__(self, layout: Layout, report: Callable[[str, int], None]) -> None:
        self._layout, self._report = layout, report
        self.total_lines: list[int] = []
        """Lines of the totals that were left out so far."""
        self._batch: list[Record] = []
        """Latest data rows, which are not yet in `_levels`."""
        self._levels = [Block(layout)]
        """At index n, the rows that n nested totals cover."""
        self._last_covered = Block(layout)
        """Rows that the latest total covers."""
        self._category_blocks: dict[int, dict[str, Block]] = {
            index: {} for index in layout.categories
        }
        """By column index and value, all rows so far that have the value."""
        self._unconfirmed: list[Record] = []
        """Rows that equal the one row before them, so may be its subtotal or a coincidence."""
        self._confirmed_lines: set[int] = set()
        self._proper_names: set[str] = set()
        self._previous_cells: list[str] = []

    def filter_records(self, records: Iterable[Record]) -> Iterator[Record]:
        pending_records: list[Record] = []
        for record in records:
            candidate = self._find_candidate(record.cells)
            if not candidate or not self._consume_total(record, candidate):
                self._previous_cells = record.cells
                self._batch.append(record)
                if len(self._batch) >= 2 * BATCH_ROWS:
                    self._summarize_batch(BATCH_ROWS)
                if not self._unconfirmed and not pending_records:
                    yield record
                    continue
                pending_records.append(record)
            elif self._unconfirmed and self._unconfirmed[-1] is record:
                pending_records.append(record)
            if len(pending_records) > MAX_PENDING_ROWS:
                self._reject_unconfirmed()
            if not self._unconfirmed:
                yield from (row for row in pending_records if row.line not in self._confirmed_lines)
                pending_records, self._confirmed_lines = [], set()
        yield from pending_records

    def _find_candidate(self, cells: list[str]) -> _Candidate | None:
        label_index, label, previous_cells = None, None, self._previous_cells
        is_sparse = False
        if may_contain_total_label(cells):
            is_sparse = count_nonempty_cells(cells) < count_nonempty_cells(previous_cells)
            # A sparse row may have its label in a column of figures.
            for index in range(len(cells)) if is_sparse else self._layout.label_candidates:
                cell_label = self._parse_label(cells[index], index, is_sparse=is_sparse)
                if cell_label and (not label or cell_label.is_exact > label.is_exact):
                    label_index, label = index, cell_label
        if not label:
            for index in self._layout.required_labels if previous_cells else ():
                if cells[index] in BLANK_LABELS:
                    break
            else:
                return None
        return _Candidate(cells, label_index, label, is_sparse)

    def _parse_label(self, cell: str, index: int, *, is_sparse: bool) -> TotalLabel | None:
        """Return the aggregate that `cell` names, unless the context shows it to be a name."""
        label = None if cell in self._proper_names else parse_total_label(cell)
        follows_total = len(self._levels) > 1 and not self._batch and not self._levels[0].row_count
        if not label or follows_total or (label.is_exact and not label.is_weak):
            return label
        if not is_sparse and (
            (
                label.is_weak
                and (cell.lower() == "max" or not label.is_exact)
                and label.function != "sum"
            )
            or (self._previous_cells and parse_total_label(self._previous_cells[index]))
        ):
            return None
        return label._replace(is_exact=False)

    def _consume_total(self, record: Record, candidate: _Candidate) -> bool:
        """Return whether `record` is a total, or an unconfirmed one, and update the state if so."""
        if not candidate.is_exact and not self._repeats_keys(candidate, self._previous_cells):
            return False
        recent_records = self._batch[-_MAX_GROUP_ROWS:]
        self._summarize_batch(len(self._batch))
        is_first_total = len(self._levels) == 1 or bool(self._unconfirmed)
        if (
            is_first_total
            and self._levels[0].row_count == 1
            and not (candidate.is_exact or self._names_previous_row(candidate))
            and self._matches_block(candidate, self._levels[0])
        ):
            self._unconfirmed.append(record)
            self._close_levels(0)
            return True
        is_total = self._match_levels(candidate)
        if is_total:
            for line, _ in self._unconfirmed:
                self._confirmed_lines.add(line)
                self.total_lines.append(line)
                self._report("Left out the row of totals", line)
            self._unconfirmed = []
        elif self._unconfirmed:
            self._reject_unconfirmed()
            is_total = self._match_levels(candidate)
        elif group := self._match_recent_group(candidate, recent_records):
            self._close_levels(0)
            self._last_covered, is_total = group, True
        is_total = is_total or self._matches_category(candidate)
        text = candidate.label_text[:40]
        if is_total:
            description = f"“{text}” row" if candidate.is_exact else "row of totals"
            self._report(f"Left out the {description}", record.line)
            self.total_lines.append(record.line)
        elif candidate.label and (candidate.is_exact or candidate.is_sparse):
            if candidate.function == "sum" and any(map(is_number, record.cells)):
                self._report(
                    f"Kept “{text}” as data: it is not the sum of the rows above", record.line
                )
            if not candidate.is_sparse and not candidate.label.is_subtotal:
                self._proper_names.add(candidate.label_text)
        return is_total

    def _repeats_keys(self, candidate: _Candidate, keys: Sequence[str | None]) -> bool:
        """Return whether each other label of `candidate` is empty or equals its entry of `keys`."""
        return bool(keys) and all(
            index == candidate.label_index or candidate.cells[index] in (*BLANK_LABELS, keys[index])
            for index in self._layout.labels
        )

    def _names_previous_row(self, candidate: _Candidate) -> bool:
        """Return whether the label is like "North Total", below a row of "North", or is sparse."""
        if candidate.label_index is None:
            return False
        previous_label = self._previous_cells[candidate.label_index]
        return candidate.is_sparse or (
            previous_label not in ("", candidate.label_text)
            and previous_label in candidate.label_text
        )

    def _match_levels(self, candidate: _Candidate) -> bool:
        """Match `candidate` against the rows since the last total, then against wider scopes."""
        follows_total = not self._levels[0].row_count
        # A further statistic, such as an average below a total, covers the same rows.
        is_restatement = (
            follows_total
            and bool(candidate.label)
            and self._matches_block(candidate, self._last_covered)
        )
        if is_restatement and candidate.function != "sum":
            return True
        for depth in range(len(self._levels)):
            block = self._merge_blocks(self._levels[: depth + 1], candidate.function)
            if self._matches_block(candidate, block):
                self._close_levels(depth)
                return True
        return is_restatement

    def _match_recent_group(self, candidate: _Candidate, records: list[Record]) -> Block | None:
        """Return the group of latest rows that `candidate` covers, if earlier rows had no total."""
        has_keys = any(
            index != candidate.label_index and candidate.cells[index] not in BLANK_LABELS
            for index in self._layout.labels
        )
        if not candidate.label or (has_keys and not candidate.is_exact):
            return None
        group = Block(self._layout)
        is_named_group = candidate.label.is_subtotal or candidate.is_sparse
        for index in range(len(records) - 1, -1, -1):
            line, cells = records[index]
            group.add_rows([cells])
            above = records[index - 1]
            starts_group = (
                is_named_group
                or (candidate.is_exact and not index)
                or above.line < line - 1
                or (index and count_nonempty_cells(above.cells) == 1)
                or (has_keys and not self._repeats_keys(candidate, above.cells))
                or (
                    not candidate.is_exact
                    and any(cell and cell in candidate.label_text for cell in cells)
                )
            )
            if starts_group and self._matches_block(candidate, group):
                return group
            if has_keys and not self._repeats_keys(candidate, cells):
                break
        return None

    def _matches_category(self, candidate: _Candidate) -> bool:
        """Return whether `candidate` covers the scattered rows of one value, such as EUR."""
        blocks = (
            blocks_by_value.get(candidate.cells[index])
            for index, blocks_by_value in self._category_blocks.items()
            if candidate.is_exact and index != candidate.label_index
        )
        return any(block and self._matches_block(candidate, block) for block in blocks)

    def _matches_block(self, candidate: _Candidate, block: Block) -> bool:
        if not block.row_count:
            return False
        if not candidate.is_exact and (
            not self._repeats_keys(candidate, block.constants)
            or (
                candidate.label_index is not None
                and block.constants[candidate.label_index] == candidate.label_text
            )
        ):
            return False
        match_count = mismatch_count = zero_count = 0
        for index in self._layout.figures:
            cell = candidate.cells[index]
            if isinstance(cell, UncomputedCell):
                match_count += candidate.is_exact
                continue
            readings = [
                (figure, block.summaries[index, mark])
                for mark in DECIMAL_MARKS
                if cell and (figure := parse_figure(cell, mark))
            ]
            if not readings:
                continue
            if any(
                summary.matches_figure(figure, candidate.function) for figure, summary in readings
            ):
                zero_count += not readings[0][0].value
                match_count += bool(readings[0][0].value)
            elif not any(
                # A total row shows a rate or a unit price as an average, which lies in this range.
                not summary.count or summary.minimum <= figure.value <= summary.maximum
                for figure, summary in readings
            ):
                mismatch_count += 1
        if not candidate.is_exact:
            return not mismatch_count and bool(match_count or (zero_count and candidate.label))
        return match_count > (0 if candidate.is_sparse else mismatch_count) or bool(
            zero_count and not mismatch_count
        )

    def _merge_blocks(self, blocks: list[Block], function: Function = "median") -> Block:
        merged_block = Block(self._layout)
        for block in blocks:
            merged_block.add_block(block, retains_values=function in ("median", "deviation"))
        return merged_block

    def _close_levels(self, depth: int) -> None:
        """Record that a total covers the levels up to `depth`."""
        self._last_covered = self._merge_blocks(self._levels[: depth + 1])
        self._levels[: depth + 1] = [Block(self._layout) for _ in range(depth + 1)]
        parent_depth = min(depth + 1, _MAX_NESTING_DEPTH)
        if parent_depth == len(self._levels):
            self._levels.append(Block(self._layout))
        self._levels[parent_depth].add_block(self._last_covered)

    def _reject_unconfirmed(self) -> None:
        """Treat the unconfirmed subtotals as data. No total precedes them, so one level remains."""
        self._levels = [self._merge_blocks(self._levels)]
        self._levels[0].add_rows([cells for _, cells in self._unconfirmed])
        self._unconfirmed = []

    def _summarize_batch(self, row_count: int) -> None:
        rows = [cells for _, cells in self._batch[:row_count]]
        self._levels[0].add_rows(rows)
        for index, blocks in list(self._category_blocks.items()):
            rows_by_value = defaultdict(list)
            for cells in rows:
                rows_by_value[cells[index]].append(cells)
            if len(blocks.keys() | rows_by_value.keys()) > _MAX_CATEGORY_VALUES:
                del self._category_blocks[index]
                continue
            for value, value_rows in rows_by_value.items():
                blocks.setdefault(value, Block(self._layout)).add_rows(value_rows)
        del self._batch[:row_count]
