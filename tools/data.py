"""Querying tables, and reporting on them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from agentkit import AgentkitError, Preview, View, context, tool
from agentkit.text.formatting import format_count
from agentkit.toolkit.file_changes import create_verifying_writer, undo_file_change
from agentkit.toolkit.guidance import (
    ConversationEvidence,
    ProposedCall,
    ReplyRejection,
    ToolGuidance,
)
from agentkit.toolkit.redaction import Redactor
from agentkit.workspace.atomic_writer import compute_fingerprint
from agentkit.workspace.edits import resolve_writable_path
from agentkit.workspace.path_policy import Workspace

if TYPE_CHECKING:
    from agentkit.domains.data.jobs import ResourceLimits, TableSource
    from agentkit.domains.data.results import Analysis, QueryResult

# Not in the prompt prefix, where the model would pick query_table for every numeric question.
QUERY_HINT = (
    'To query it: query_table(path="{path}", sql="SELECT ... FROM data"). '
    "For how many of a thing, sum its quantity column if there is one."
)
DESCRIBE_TIMEOUT_SECONDS = 3
MAX_QUOTED_TABLE_CHARACTERS = 300
MAX_DESCRIBED_COLUMNS = 30
DateOrder = Literal["dmy", "mdy"]
DecimalMark = Literal["point", "comma"]


def resolve_table_source(
    path: str, decimal: DecimalMark | None, **options: Any
) -> tuple[TableSource, ResourceLimits]:
    from agentkit.domains.data.config import DataConfig
    from agentkit.domains.data.jobs import ResourceLimits, TableSource
    from agentkit.workspace.tables.formats import find_table

    settings = context().settings
    workspace, config = Workspace.from_settings(settings), settings.get_section("data", DataConfig)
    file_path = find_table(workspace, path)
    decimal_mark = {"point": ".", "comma": ","}[decimal] if decimal else None
    source = TableSource(
        file_path,
        workspace.format_path(file_path),
        context().now.date(),
        decimal=decimal_mark,
        **options,
    )
    return source, ResourceLimits(config.timeout, config.memory_mb, str(settings.zone))


def render_query_result(result: QueryResult) -> View:
    from agentkit.domains.data.results import format_cell

    row_count_text = (
        f"more than {len(result.rows):,} rows"
        if result.truncated
        else format_count(len(result.rows), "row")
    )
    text, columns, rows = (
        f"The query on {result.path} gave {row_count_text}.",
        result.columns,
        result.rows,
    )
    if result.row_count is not None:
        size_text = (
            f"{format_count(result.row_count, 'row')} and {format_count(len(columns), 'column')}"
        )
        text, columns = (
            f"{result.path} has {size_text}.",
            ["Column", "Type", "Missing", "Min", "Max"],
        )
        rows = [
            [profile.name, profile.type, profile.missing, profile.min, profile.max]
            for profile in result.schema
        ]
    return View(
        " ".join([text, *result.notes]), columns, [list(map(format_cell, row)) for row in rows]
    )


def describe_tables(keywords: frozenset[str]) -> list[str]:
    """Return the columns and sample rows of the tables that best match `keywords`."""
    from agentkit.domains.data.jobs import run_in_subprocess
    from agentkit.workspace import excerpts
    from agentkit.workspace.tables.formats import is_table

    workspace = Workspace.from_settings(context().settings)
    ranked_files = excerpts.rank_files(workspace, excerpts.list_visible_paths(workspace), keywords)
    paragraphs = []
    for file in (file for file in excerpts.select_best_files(ranked_files) if is_table(file.path)):
        source, limits = resolve_table_source(file.path, None)
        description = run_in_subprocess(
            "query", source, replace(limits, timeout_seconds=DESCRIBE_TIMEOUT_SECONDS), sql=None
        )
        columns = ", ".join(description.columns[:MAX_DESCRIBED_COLUMNS])
        lines = [f"Table {file.path}, {description.row_count} rows:", columns]
        if 0 < len(file.text) <= MAX_QUOTED_TABLE_CHARACTERS:
            lines += file.text.splitlines()[1:]
        elif rows := excerpts.find_best_rows(file):
            label = "Matching row" if len(rows) == 1 else "One of several matching rows"
            lines.append(f"{label}: {rows[0][: excerpts.MAX_LINE_CHARACTERS]}")
        elif description.rows:
            sample_row = ",".join(map(str, description.rows[0]))
            lines.append(f"First row: {sample_row[: excerpts.MAX_LINE_CHARACTERS]}")
        paragraphs.append("\n".join([*lines, QUERY_HINT.format(path=file.path)]))
    return paragraphs


def review_query(
    args: Mapping[str, Any], evidence: ConversationEvidence
) -> ProposedCall | ReplyRejection | None:
    """Redirect a non-table to `read_file`, and describe a table before its first SQL query."""
    from agentkit.workspace.tables.formats import find_table, is_short_text_table, is_table

    workspace = Workspace.from_settings(context().settings)
    try:
        file_path = find_table(workspace, args["path"])
    except AgentkitError:
        file_path = None
    path = workspace.format_path(file_path) if file_path else args["path"]
    if not (file_path and is_table(path)):
        if (
            f"From {path}" in evidence.context_text
            and f"From {path} (" not in evidence.context_text
        ):
            advice = "Use its text above, and evaluate_expression for sums."
            return ReplyRejection(f"{path} is not a table. {advice}", ["query_table"])
        return ProposedCall("read_file", {"path": path}) if file_path else None
    is_described = f"\nTable {path}," in evidence.context_text or any(
        outcome.args.get("path") == path for outcome in evidence.tool_results
    )
    if (sql := args.get("sql", "")) in evidence.user_text:
        return None
    if not is_described:
        tool_name = "read_file" if is_short_text_table(file_path) else "query_table"
        return ProposedCall(tool_name, {"path": path})
    # Without quotes, SQL reads a date as a subtraction.
    sql = re.sub(r"(?<=[=<> ])(\d{4}-\d\d-\d\d)(?![^']*'(?:[^']*'[^']*')*[^']*$)", r"'\1'", sql)
    return ProposedCall("query_table", {**args, "sql": sql})


@tool(
    effect="read",
    show=render_query_result,
    guidance=ToolGuidance(describe_tables, review_query, is_in_prefix=False, items_key="rows"),
    timeout=3610,
    examples={
        "What columns does stock.xlsx have?": {"path": "stock.xlsx"},
        "Run SELECT count(*) FROM data on orders.csv": {
            "path": "orders.csv",
            "sql": "SELECT count(*) FROM data",
        },
    },
)
def query_table(
    path: str,
    sql: str | None = None,
    sheet: str | None = None,
    dates: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
) -> Any:
    """Query a CSV, XLSX, JSONL, Parquet or SQLite file. Without sql, describe it.

    Args:
        sql: One DuckDB SELECT. The table is `data`; columns are in snake_case.
    """
    from agentkit.domains.data.jobs import run_in_subprocess

    source, limits = resolve_table_source(
        path, decimal, sheet=sheet, dates=dates, encoding=encoding
    )
    return run_in_subprocess("query", source, limits, sql=sql, redact=Redactor(context().settings))


@lru_cache(maxsize=4)
def analyze_table_cached(
    source: TableSource,
    limits: ResourceLimits,
    source_fingerprint: str | None,
    **analysis_arguments: Any,
) -> Analysis:
    """Analyze `source` in a subprocess, with `source_fingerprint` as part of the cache key.

    The preview, its revalidation and the tool call all need the same result.
    """
    from agentkit.domains.data.jobs import run_in_subprocess

    analysis: Analysis = run_in_subprocess("analyse", source, limits, **analysis_arguments)
    return analysis


def parse_period(period_text: str) -> tuple[datetime, datetime]:
    from agentkit.text.time_phrases import parse_time_range

    time_range = parse_time_range(period_text, now=context().now, prefer_past=True)
    if time_range.end is None:
        raise AgentkitError(
            f"when={period_text!r} is a point in time. Pass a period such as 'last week'."
        )
    return time_range.start, time_range.end


def plan_report(
    path: str,
    output: str | None,
    when: str | None,
    value: str | None,
    by: str | None,
    date_column: str | None = None,
    **read_options: Any,
) -> tuple[Analysis, Path, Preview]:
    workspace = Workspace.from_settings(context().settings)
    source, limits = resolve_table_source(path, **read_options)
    target = resolve_writable_path(
        workspace, output or f"{Path(source.name).with_suffix('')}-report.html"
    )
    if target.suffix.lower() not in (".html", ".htm"):
        raise AgentkitError(f"output must be an HTML file, such as {target.stem}.html.")
    period = parse_period(when) if when else None
    local_period = tuple(boundary.replace(tzinfo=None) for boundary in period) if period else None
    source_fingerprint = compute_fingerprint(source.path)
    analysis = analyze_table_cached(
        source,
        limits,
        source_fingerprint,
        period=local_period,
        value_column=value,
        group_column=by,
        date_column=date_column,
    )
    name, target_fingerprint = workspace.format_path(target), compute_fingerprint(target)
    iso_interval = "/".join(boundary.isoformat() for boundary in period) if period else None
    description_parts = [
        f"{analysis.measure} in {source.name}",
        analysis.period,
        format_count(analysis.rows, "row"),
    ]
    preview = Preview(
        f"{'Replace' if target_fingerprint else 'Create'} {name}: a report on"
        f" {', '.join(filter(None, description_parts))}",
        {"path": source.name, "output": name, "when": iso_interval, "value": value, "by": by}
        | read_options
        | ({"date_column": date_column} if date_column else {}),
        state=[source_fingerprint, target_fingerprint],
        consent=workspace.get_required_consent(target),
    )
    return analysis, target, preview


def render_report(report: dict[str, Any]) -> View:
    from agentkit.domains.data.rendering import render_terminal_chart

    text = " ".join([f"Wrote {report['path']}.", report["summary"], *report["figures"].notes])
    return View(text, body=render_terminal_chart(report["figures"]))


@tool(
    preview=lambda **args: plan_report(**args)[2],
    undo=undo_file_change,
    show=render_report,
    timeout=3610,
    examples={
        "Analyse last month's orders and make a report": {"path": "orders", "when": "last month"},
        "Make a report of costs.xlsx by team": {"path": "costs.xlsx", "by": "team"},
    },
)
def make_report(
    path: str,
    output: str | None = None,
    when: str | None = None,
    value: str | None = None,
    by: str | None = None,
    sheet: str | None = None,
    dates: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
    date_column: str | None = None,
) -> dict[str, Any]:
    """Analyse a table and write an HTML report: totals, trend, breakdown, outliers.

    Args:
        path: The file, or a word in its name.
        when: The period, in the user's words.
        value: The column to sum.
    """
    from agentkit.domains.data.rendering import render_html_report

    read_options = {"sheet": sheet, "dates": dates, "decimal": decimal, "encoding": encoding}
    analysis, target, _ = plan_report(path, output, when, value, by, date_column, **read_options)
    writer = create_verifying_writer()
    writer.write_file(target, render_html_report(analysis).encode())
    summary = " ".join(analysis.findings)
    return {"path": writer.workspace.format_path(target), "summary": summary, "figures": analysis}
