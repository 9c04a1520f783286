"""SQL test for the rows that `RowCleaner` might leave out.

`RowCleaner` makes every decision. This test only proves that it would change nothing, which lets
DuckDB read a file directly. A false positive costs time, and never changes a result.
"""
# ruff: noqa: S608 - every name and value is escaped by `quote_identifier` or `quote_literal`

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from agentkit.domains.data.columns import (
    build_membership_test,
    build_missing_test,
    build_regex_test,
    quote_identifier,
    quote_literal,
)
from agentkit.domains.data.raw_table import build_trim_sql
from agentkit.workspace.tables.sheets import RowCleaner
from agentkit.workspace.tables.total_labels import (
    EXACT_LABEL_PATTERN,
    PARTIAL_LABEL_PATTERN,
    may_start_exact_label,
    parse_total_label,
)
from agentkit.workspace.tables.totals import BLANK_LABELS

_BLANK_PATTERN = rf"[\s\x{{a0}}\x{{3000}}]*(?:{'|'.join(BLANK_LABELS)})[\s\x{{a0}}]*"
TAIL_ROWS = 50
_MAX_KNOWN_VALUES = 200
_MAX_CONJUNCTION_LENGTH = 100


def may_end_table(cleaner: RowCleaner, last_rows: list[list[str]]) -> bool:
    """Return whether `last_rows` may end in a footer, or in statistics such as a maximum."""
    labels = map(parse_total_label, last_rows[-1])
    return cleaner.footer_filter.may_end_in_footer(last_rows) or any(
        label and label.is_exact for label in labels
    )


def build_sparse_row_test(
    cleaner: RowCleaner, sample_rows: Sequence[list[str]], typed_names: Collection[str] = ()
) -> str:
    """Return SQL that is true for every label-only row, and reads at most three columns."""
    if not cleaner.heading_indexes:
        return "false"
    empty_counts = {
        name: sum(not row[index] for row in sample_rows)
        for index, name in enumerate(cleaner.columns)
    }
    names = sorted(empty_counts, key=empty_counts.__getitem__)[:3]
    # A cell that starts with a visible ASCII character is not empty, and needs no trimming.
    fast_tests = (
        f"{quote_identifier(name)} IS NOT NULL"
        if name in typed_names
        else f"{quote_identifier(name)} BETWEEN '!' AND '~'"
        for name in names[:2]
    )
    return (
        f"CASE WHEN {' AND '.join(fast_tests)} THEN false"
        f" ELSE {_build_value_count(names, typed_names)} < 2 END"
    )


def build_label_only_test(cleaner: RowCleaner, typed_names: Collection[str] = ()) -> str:
    """Return the SQL equivalent of `sections.is_label_only`."""
    heading_names = [cleaner.columns[index] for index in cleaner.heading_indexes]
    return (
        f"{_build_value_count(cleaner.columns, typed_names)} = 1"
        f" AND {_build_value_count(heading_names, typed_names)} = 1"
    )


def _build_value_count(names: Sequence[str], typed_names: Collection[str]) -> str:
    """Return SQL for the number of non-empty cells in the columns `names`."""
    tests = (
        f"{quote_identifier(name) if name in typed_names else build_trim_sql(name)} IS NOT NULL"
        for name in names
    )
    return f"list_sum([{', '.join(f'({test})::INT' for test in tests) or 0}])"


def build_cleanup_query(
    cleaner: RowCleaner, relation: str, cleanup_test: str, typed_names: Collection[str] = ()
) -> str:
    """Return a query that has no row if every match of `cleanup_test` merely lacks a label.

    The first unlabelled total of a table equals the sum of all rows before it, which is rare in
    data. This check is slower than `cleanup_test`, because a running sum uses one thread.
    """
    layout, names = cleaner.layout, cleaner.columns
    cell_sqls = [f"{quote_identifier(name)}::VARCHAR" for name in names]
    blank_sql = " AND ".join(
        f"coalesce(trim({cell_sql}), '') = ''" for cell_sql in cell_sqls[: layout.main_width][:20]
    )
    is_certain_sql = (
        f"regexp_matches(concat_ws(' ', {', '.join(cell_sqls)}),"
        f" {quote_literal(PARTIAL_LABEL_PATTERN)})"
        f" OR {blank_sql} OR {cell_sqls[0]} = {quote_literal(cleaner.labels[0])}"
    )
    projections = [
        f"CASE WHEN {cleanup_test} THEN coalesce({is_certain_sql}, false) END AS verdict"
    ]
    running_sums, conditions = ["*"], ["verdict"]
    for index in layout.figures:
        cell_sql, number = quote_identifier(names[index]), f"number_{index}"
        projections.append(f"try_cast({cell_sqls[index]} AS DOUBLE) AS {number}")
        running_sums.append(f"sum({number}) OVER (ROWS UNBOUNDED PRECEDING) AS sum_{index}")
        conditions.append(
            f"(verdict IS NOT NULL AND {number} <> 0 AND (NOT isfinite(sum_{index})"
            f" OR abs(sum_{index} - 2 * {number}) <= abs({number}) / 500))"
        )
        if names[index] not in typed_names:
            # The running sum is unreliable for formatted numbers, such as 1.200 or $5.
            projections.append(
                f"CASE WHEN try_cast({cell_sql} AS DOUBLE) IS NULL THEN NOT"
                f" {build_missing_test(cell_sql)} ELSE {cleaner.delimiter == ';'} AND"
                f" {cell_sql} LIKE '%.___' END AS is_formatted_{index}"
            )
            conditions.append(f"is_formatted_{index}")
    return (
        f"SELECT 1 FROM (SELECT {', '.join(running_sums)} FROM (SELECT {', '.join(projections)}"
        f" FROM {relation})) WHERE greatest({', '.join(conditions)}) LIMIT 1"
    )


def build_cleanup_test(
    cleaner: RowCleaner,
    sample_rows: Sequence[list[str]],
    typed_names: Collection[str] = (),
    unused_names: Collection[str] = (),
    *,
    matches_sparse_rows: bool = False,
) -> str:
    """Return SQL that is true for each row that may be blank, a repeated header or a total.

    Args:
        sample_rows: Leading rows, in which `cleaner` changed nothing.
        typed_names: Columns that are not VARCHAR.
        unused_names: Columns that must be empty.
        matches_sparse_rows: If True, the SQL is also true for every label-only row.
    """
    layout = cleaner.layout
    columns = [
        _GuardedColumn(
            quote_identifier(name),
            {row[index] for row in sample_rows},
            is_text=name not in typed_names,
            has_digits=index in layout.numbers or index in layout.dates,
        )
        for index, name in enumerate(cleaner.columns)
    ]
    candidates = [columns[index] for index in layout.label_candidates if columns[index].is_text]
    # A total without an exact label repeats its group's labels, so every varying label is empty.
    varying_columns = [columns[index] for index in layout.varying_labels[:20]]
    groups = [varying_columns]
    if not varying_columns:
        indexes = sorted({0, *layout.labels, *layout.required_labels})
        groups = [[columns[index]] for index in indexes]
    tests = [f"{quote_identifier(name)} IS NOT NULL" for name in unused_names]
    # Most rows pass this conjunction of comparisons, and then need no regex.
    ordinary_columns = [group[0] for group in groups]
    ordinary_tests = [
        *(column.build_ordinary_label_test() for column in ordinary_columns),
        *(
            column.build_no_exact_label_test()
            for column in candidates
            if column not in ordinary_columns
        ),
        *(f"NOT ({test})" for test in tests),
    ]
    if columns[0].is_text and (label := cleaner.labels[0]):
        tests.append(f"{columns[0].sql} = {quote_literal(label)}")
        if not (columns[0].has_digits and label[0].isalpha()):
            ordinary_tests.append(f"NOT ({tests[-1]})")
    tests += (
        f"CASE WHEN {column.build_no_exact_label_test()} THEN false"
        f" ELSE {column.exact_label_sql} END"
        for column in candidates
    )
    for group in groups:
        # CASE evaluates in order, whereas DuckDB may reorder the operands of AND.
        when_clauses = (
            f"WHEN {column.build_ordinary_label_test()} THEN false"
            f" WHEN NOT ({column.build_unlabelled_test()}) THEN false"
            for column in group
        )
        tests.append(f"CASE {' '.join(when_clauses)} ELSE true END")
    if matches_sparse_rows:
        tests.append(build_sparse_row_test(cleaner, sample_rows, typed_names))
        # The ordinary tests fail for an empty cell, so two tested columns exclude a label-only row.
        if len({column.sql for column in (*ordinary_columns, *candidates)}) < 2:
            ordinary_tests.append(f"NOT ({tests[-1]})")
    if len(ordinary_tests) > _MAX_CONJUNCTION_LENGTH:
        ordinary_tests = ["false"]
    return (
        f"CASE WHEN {' AND '.join(ordinary_tests)} THEN false"
        f" {' '.join(f'WHEN {test} THEN true' for test in tests)} ELSE false END"
    )


@dataclass(frozen=True)
class _GuardedColumn:
    sql: str
    sample_values: set[str]
    is_text: bool
    has_digits: bool

    @property
    def exact_label_sql(self) -> str:
        return build_regex_test(self.sql, EXACT_LABEL_PATTERN)

    def build_no_exact_label_test(self) -> str:
        """Return a cheap test that is true for most cells, and never for a label like "Total"."""
        if self.has_digits:
            return f"{self.sql} BETWEEN '-0' AND ':'"
        prefixes = sorted({value[:4] for value in self.sample_values} - {""})
        if len(prefixes) == 1 and not may_start_exact_label(prefixes[0]):
            return f"starts_with({self.sql}, {quote_literal(prefixes[0])})"
        return self._build_known_value_test()

    def build_ordinary_label_test(self) -> str:
        """Return a cheap test that is true for most cells, and never for an unlabelled one."""
        if not self.is_text:
            return f"{self.sql} IS NOT NULL"
        if self.has_digits:
            return f"{self.sql} BETWEEN '0' AND ':' AND NOT contains({self.sql}, ' ')"
        return self._build_known_value_test()

    def build_unlabelled_test(self) -> str:
        """Return a test for an empty cell, or one like "North Total"."""
        if not self.is_text:
            return f"{self.sql} IS NULL"
        pattern = f"^{_BLANK_PATTERN}$|{PARTIAL_LABEL_PATTERN}"
        return f"coalesce(regexp_matches({self.sql}, {quote_literal(pattern)}), true)"

    def _build_known_value_test(self) -> str:
        values = self.sample_values.difference(BLANK_LABELS)
        if len(values) > _MAX_KNOWN_VALUES:
            return "false"
        return build_membership_test(
            self.sql, sorted(value for value in values if not parse_total_label(value))
        )
