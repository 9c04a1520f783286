"""Streaming removal of the notes below and beside a table."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from agentkit.workspace.tables.cells import count_nonempty_cells, is_date, is_number
from agentkit.workspace.tables.layout import Layout
from agentkit.workspace.tables.records import Record
from agentkit.workspace.tables.total_labels import parse_total_label

MAX_FOOTER_ROWS = 1000
_KEYWORD = re.compile(
    r"(?i)(?:(?:data )?sources?|(?:foot)?notes?(?: \d+)?|n\.?b\.?|quellen?|hinweise?"
    r"|anmerkung(?:en)?"
    r"|fuentes?|fonte|notas?|bron|источник|примечание|(?:数据|资料)?来源|备?注|出典) ?[:：]"
)
_FOOTNOTE_MARK = re.compile(r"[*†‡©※¹²³]|```|# |\[\w+\] |\(?\w\) |[^:：]+(?:: |：).")
_PROSE = re.compile(r"[:：]|\S+ \S+ \S|[^\x00-\u2fff]{8}")
_SENTENCE = re.compile(r"(?:\S+ ){2,}[a-z]\S*(?: \S+)*\.|.+。")


class FooterFilter:
    """Filter over rows of any width. `report` receives a description and a line number."""

    def __init__(self, layout: Layout, report: Callable[[str, int], None]) -> None:
        self._layout, self._report = layout, report
        # The first column is excluded, because a note starts there.
        self._typed_columns = [
            *((index, is_number) for index in reversed(layout.numbers) if index),
            *((index, is_date) for index in layout.dates if index),
        ]

    def filter_records(self, records: Iterable[Record]) -> Iterator[Record]:
        trailing_rows: deque[tuple[Record, bool]] = deque()
        previous_record, main_width = None, self._layout.main_width
        for record in records:
            cells = record.cells
            if not any(cells[:main_width]) and any(cells) and not any(map(is_number, cells)):
                self._report("Left out the notes beside the table", record.line)
                continue
            has_gap = previous_record is not None and record.line > previous_record.line + 1
            if not previous_record or self._is_data_row(cells, has_gap or bool(trailing_rows)):
                while trailing_rows:
                    yield trailing_rows.popleft()[0]
                yield record
            else:
                labels = map(parse_total_label, previous_record.cells)
                follows_total = any(label and label.is_exact for label in labels)
                trailing_rows.append((record, has_gap or follows_total))
                if len(trailing_rows) > MAX_FOOTER_ROWS:
                    yield trailing_rows.popleft()[0]
            previous_record = record
        footer_index = self._find_footer_index(list(trailing_rows))
        for index, (record, _) in enumerate(trailing_rows):
            if index < footer_index:
                yield record
            else:
                self._report("Left out the remarks under the table", record.line)

    def may_end_in_footer(self, last_rows: list[list[str]]) -> bool:
        """Return whether a table that ends in `last_rows` may have a footer."""
        for cells in reversed(last_rows):
            if self._is_data_row(cells, is_separated=True):
                return False
            if self._is_note(cells, is_separated=True):
                return True
        return True

    def _is_data_row(self, cells: list[str], is_separated: bool) -> bool:
        """Return whether `cells` cannot be part of a footer."""
        first_cell = cells[0]
        if (":" in first_cell or "：" in first_cell) and (
            _KEYWORD.match(first_cell) or (is_separated and first_cell.endswith((":", "：")))
        ):
            return False
        for index, has_type in self._typed_columns:
            if index < len(cells) and (cells[index].isdigit() or has_type(cells[index])):
                return True
        if self._typed_columns:
            return False
        if self._layout.width == 1:
            return first_cell != "```" and not (is_separated and self._is_out_of_type(first_cell))
        return count_nonempty_cells(cells) > 1

    def _find_footer_index(self, trailing_rows: list[tuple[Record, bool]]) -> int:
        """Return the index of the first footer row. Earlier rows are data with missing figures."""
        heading_index = None
        for index, ((_, cells), is_separated) in enumerate(trailing_rows):
            if is_separated and heading_index is None:
                heading_index = index
            if self._is_note(cells, is_separated=heading_index is not None):
                return index if heading_index is None else heading_index
            if count_nonempty_cells(cells) > 1:
                heading_index = None
        return len(trailing_rows)

    def _is_note(self, cells: list[str], *, is_separated: bool) -> bool:
        first_text, *other_texts = list(filter(None, cells)) or [""]
        if _KEYWORD.match(first_text):
            return True
        if other_texts:
            # A footnote's number and text, or a sentence that was split at its commas.
            return is_separated and (
                first_text.endswith((":", "："))
                or bool(_FOOTNOTE_MARK.match(first_text))
                or len(cells) > self._layout.width
                or any(
                    " " in cells[index] for index, _ in self._typed_columns if index < len(cells)
                )
                or (
                    len(other_texts) + 2 < self._layout.width
                    and bool(_PROSE.search(other_texts[0]))
                )
            )
        is_short = len(cells) < self._layout.width
        return bool(
            _FOOTNOTE_MARK.match(first_text)
            or _SENTENCE.fullmatch(first_text)
            or self._is_out_of_type(cells[0])
            or (is_separated and is_short and " " in first_text)
            or (
                (is_separated or is_short) and _PROSE.search(first_text) and not is_date(first_text)
            )
        )

    def _is_out_of_type(self, first_cell: str) -> bool:
        """Return whether `first_cell` is a phrase in a column of numbers or dates."""
        is_typed = 0 in self._layout.numbers or 0 in self._layout.dates
        return is_typed and " " in first_cell and not (is_number(first_cell) or is_date(first_cell))
