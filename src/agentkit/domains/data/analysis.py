"""Report statistics: totals, trend, breakdowns and outliers."""
# ruff: noqa: S608 - every name and value is escaped by `quote_identifier` or `quote_literal`

from dataclasses import replace
from datetime import datetime, time, timedelta
from typing import Any

from agentkit.domains.data import report_columns
from agentkit.domains.data.columns import has_name_token, quote_identifier, quote_literal
from agentkit.domains.data.queries import fetch_rows
from agentkit.domains.data.report_columns import ROW_COUNT, Measure
from agentkit.domains.data.results import Analysis, GroupTotal
from agentkit.domains.data.typed_table import TypedTable, run_with_retry
from agentkit.errors import AgentkitError

Period = tuple[datetime, datetime]
"""Half-open interval of naive local times."""
MAX_GROUPS = 10
_ONE_MICROSECOND = timedelta(microseconds=1)
_MAX_CURRENCIES = 200
# Maximum period length, in days, for each trend granularity.
_MAX_DAYS_BY_GRAIN = {"day": 62, "week": 200, "month": 5 * 366, "year": 10**7}


def analyze_table(
    table: TypedTable,
    period: Period | None,
    value_column: str | None,
    group_column: str | None,
    date_column: str | None,
) -> Analysis:
    """Compute the report statistics of `table`.

    Args:
        period: Interval to report on, or None for all rows.
        value_column: Column to sum, or None to infer it.
        group_column: Column to group by, or None to infer up to three.
        date_column: Column that dates each row, or None to infer it.
    """

    def run_analysis() -> Analysis:
        table.verify_columns(list(table.columns))
        date_name, date_note = report_columns.choose_date_column(table, date_column)
        measure = report_columns.choose_measure(table, value_column)
        # Materialize, so that every cell is type-checked. A contradiction restarts this function.
        # Reading an ambiguous column either resolves its format or raises an error.
        usable_names = [
            name
            for name, column in table.columns.items()
            if name == date_name or not column.is_ambiguous
        ]
        table.db.execute(f"CREATE OR REPLACE TABLE clean AS {table.build_query(usable_names)}")
        if period and not date_name:
            raise AgentkitError(f"{table.source.name} has no date column. Omit the when argument.")

        def analyze_rows(measure: Measure, condition: str = "true") -> Analysis:
            return _compute_analysis(table, measure, condition, date_name, period, group_column)

        currency_name = report_columns.find_currency_column(table, measure)
        conditions = _build_currency_conditions(table, currency_name, measure, date_name, period)
        parts = [
            analyze_rows(replace(measure, unit=currency), condition)
            for currency, condition in conditions.items()
        ]
        analysis = parts.pop() if len(parts) == 1 else analyze_rows(ROW_COUNT if parts else measure)
        notes = [*table.get_notes(table.columns), *filter(None, [date_note]), *analysis.notes]
        notes += (f"{part.unit}: {note}" for part in parts for note in part.notes)
        return replace(analysis, notes=notes, currencies=parts)

    return run_with_retry([table], run_analysis)


def _build_currency_conditions(
    table: TypedTable,
    currency_column: str | None,
    measure: Measure,
    date_column: str | None,
    period: Period | None,
) -> dict[str, str]:
    """Return the SQL condition for each currency in `period`, or {} if the table has only one."""
    if not currency_column:
        return {}
    currency_sql = f"coalesce(upper({quote_identifier(currency_column)}), '(no currency)')"
    timestamp_sql = f"{quote_identifier(date_column) if date_column else 'NULL'}::TIMESTAMP"
    _, rows = fetch_rows(
        table.db,
        f"SELECT {currency_sql}, bool_or({_build_period_filter(period)}) FROM (SELECT *,"
        f' {timestamp_sql} AS " t" FROM clean) WHERE {measure.sql} IS NOT NULL GROUP BY 1'
        " ORDER BY count(*) DESC, 1",
        _MAX_CURRENCIES + 1,
    )
    if len(rows) > _MAX_CURRENCIES:
        raise AgentkitError(f"{currency_column} has over {_MAX_CURRENCIES} currencies.")
    return {
        currency: f"{currency_sql} = {quote_literal(currency)}"
        for currency, is_in_period in rows
        if is_in_period and len(rows) > 1
    }


def _compute_analysis(
    table: TypedTable,
    measure: Measure,
    condition: str,
    date_column: str | None,
    period: Period | None,
    group_column: str | None,
) -> Analysis:
    """Compute the statistics of the rows that satisfy the SQL `condition`."""

    def fetch_row(sql: str) -> list[Any]:
        return fetch_rows(table.db, sql, 1)[1][0]

    timestamp_sql = f"{quote_identifier(date_column) if date_column else 'NULL'}::TIMESTAMP"
    # " v" is a row's value and " t" its time. No column of the file can start with a space.
    table.db.execute(
        f'CREATE OR REPLACE VIEW whole AS SELECT *, {measure.sql} AS " v", {timestamp_sql} AS " t"'
        f" FROM clean WHERE {condition}; CREATE OR REPLACE VIEW chosen AS FROM whole WHERE"
        f" {_build_period_filter(period)}"
    )
    undated_count, min_timestamp, max_timestamp = fetch_row(
        'SELECT count(*) - count(" t"), min(" t"), max(" t") FROM whole'
    )
    data_period: Any = None
    if min_timestamp:
        data_period = (
            datetime.fromisoformat(min_timestamp),
            datetime.fromisoformat(max_timestamp) + _ONE_MICROSECOND,
        )
    row_count, value_count, total, mean, quartiles = fetch_row(
        'SELECT count(*), count(" v"), sum(" v"), avg(" v"), '
        'quantile_cont(" v"::DOUBLE, [0.25, 0.5, 0.75]) FROM chosen'
    )
    if not value_count:
        period_hint = (
            f" in {_format_period(period)}. Its dates are {_format_period(data_period)}"
            if period and min_timestamp
            else ""
        )
        raise AgentkitError(f"{table.source.name} has no {measure.name} to report{period_hint}.")
    notes = []
    if row_count > value_count:
        notes.append(
            f"Rows with no {measure.name} add nothing to the totals: {row_count - value_count:,}."
        )
    if date_column and undated_count:
        notes.append(f"Rows with no {date_column} are in no period: {undated_count:,}.")
    previous_total = None
    if period:
        previous_period = _compute_previous_period(period)
        (previous_total,) = fetch_row(
            f'SELECT sum(" v") FROM whole WHERE {_build_period_filter(previous_period)}'
        )
        if previous_total is not None and data_period[0].date() > previous_period[0].date():
            notes.append(
                f"The table starts on {_format_date(data_period[0])}, within the period before."
            )
        if data_period[1].date() < (period[1] - _ONE_MICROSECOND).date():
            notes.append(
                f"The table ends on {_format_date(data_period[1])}, before the period does."
            )
    report_period = period or data_period
    grain, trend = _compute_trend(table, report_period) if report_period else ("", [])
    lower_quartile, median, upper_quartile = quartiles
    # Tukey's outer fences. If the interquartile range is 0, the median sets the scale.
    fence_distance = 3 * ((upper_quartile - lower_quartile) or abs(median) / 2)
    outlier_clause = (
        f'FROM chosen WHERE " v" NOT BETWEEN {lower_quartile - fence_distance} AND'
        f" {upper_quartile + fence_distance} AND {value_count >= 5}"
    )
    outlier_query = (
        f'SELECT * EXCLUDE (" v", " t") {outlier_clause} ORDER BY abs(" v" - ({median})) DESC'
    )
    columns, outliers = fetch_rows(table.db, outlier_query, MAX_GROUPS)
    return Analysis(
        source=table.source.name,
        measure=measure.name,
        unit=measure.unit,
        period=_format_period(report_period) if report_period else "",
        rows=row_count,
        total=_to_number(total),
        mean=mean,
        median=median,
        previous=previous_total and _to_number(previous_total),
        grain=grain,
        trend=trend,
        breakdowns={
            name: _compute_group_totals(table, name)
            for name in _choose_category_columns(table, group_column, row_count)
        },
        columns=columns,
        outliers=outliers,
        outlier_count=fetch_row(f"SELECT count(*) {outlier_clause}")[0],
        notes=notes,
    )


def _to_number(value: float | str) -> float:
    """Convert a result value, which is text for a decimal with more digits than a float."""
    return float(value) if isinstance(value, str) else value


def _build_period_filter(period: Period | None) -> str:
    return (
        f'" t" >= {quote_literal(period[0])} AND " t" < {quote_literal(period[1])}'
        if period
        else "true"
    )


def _compute_previous_period(period: Period) -> Period:
    """Return the period of equal length before `period`, in calendar months if month-aligned."""
    start, end = period
    if not all(boundary.day == 1 and boundary.time() == time() for boundary in period):
        return start - (end - start), start
    year, month = divmod(2 * (start.year * 12 + start.month) - end.year * 12 - end.month - 1, 12)
    return start.replace(year=year, month=month + 1), start


def _format_date(timestamp: datetime) -> str:
    return f"{timestamp.day} {timestamp:%b %Y}"


def _format_period(period: Period) -> str:
    first_date, last_date = _format_date(period[0]), _format_date(period[1] - _ONE_MICROSECOND)
    return first_date if first_date == last_date else f"{first_date} to {last_date}"


def _compute_trend(table: TypedTable, period: Period) -> tuple[str, list[GroupTotal]]:
    grain = next(
        name
        for name, max_days in _MAX_DAYS_BY_GRAIN.items()
        if (period[1] - period[0]).days <= max_days
    )
    label_format = {"day": "%a %-d %b", "week": "%-d %b", "month": "%b %Y", "year": "%Y"}[grain]
    buckets_sql = (
        f"range(date_trunc('{grain}', TIMESTAMP {quote_literal(period[0])}), "
        f"TIMESTAMP {quote_literal(period[1])}, INTERVAL 1 {grain}) AS steps(step)"
    )
    sums_sql = f"""SELECT date_trunc('{grain}', " t") AS step, sum(" v") AS v, count(*) AS n"""
    _, rows = fetch_rows(
        table.db,
        f"SELECT strftime(step, '{label_format}'), coalesce(v, 0), coalesce(n, 0) FROM"
        f" {buckets_sql} LEFT JOIN ({sums_sql} FROM chosen GROUP BY 1) USING (step) ORDER BY step",
        10_000,
    )
    return grain, [
        GroupTotal(label, _to_number(total), row_count) for label, total, row_count in rows
    ]


def _choose_category_columns(
    table: TypedTable, group_column: str | None, row_count: int
) -> list[str]:
    """Return `group_column`, or up to three categorical columns, low-cardinality ones first."""
    if group_column:
        return [report_columns.resolve_column(table, group_column).name]
    names = [name for name, column in table.columns.items() if column.kind == "text"]
    count_expressions = ["1", *(f"count(DISTINCT {quote_identifier(name)})" for name in names)]
    _, [[_, *counts_row]] = fetch_rows(
        table.db, f"SELECT {', '.join(count_expressions)} FROM chosen", 1
    )
    distinct_counts = dict(zip(names, counts_row, strict=True))
    category_names = [
        name
        for name, distinct_count in distinct_counts.items()
        if 1 < distinct_count <= max(MAX_GROUPS, row_count / 2)
        and not (distinct_count == row_count and has_name_token(name, "id"))
    ]
    return sorted(category_names, key=lambda name: distinct_counts[name] > MAX_GROUPS)[:3]


def _compute_group_totals(table: TypedTable, name: str) -> list[GroupTotal]:
    _, rows = fetch_rows(
        table.db,
        f"""WITH sums AS (
            SELECT coalesce({quote_identifier(name)}::VARCHAR, '(blank)') AS label,
                coalesce(sum(" v"), 0) AS v, count(*) AS n FROM chosen GROUP BY 1),
        ranked AS (SELECT *, row_number() OVER (ORDER BY v DESC, label) AS place FROM sums)
        SELECT if(count(*) = 1, min(label), count(*) || ' others'), sum(v), sum(n)
        FROM ranked GROUP BY least(place, {MAX_GROUPS + 1}) ORDER BY min(place)""",
        MAX_GROUPS + 1,
    )
    return [GroupTotal(label, _to_number(total), row_count) for label, total, row_count in rows]
