"""Conversion of a tool's return value or exception to a `ToolResultEvent` with JSON and a view."""

import json
from dataclasses import fields, is_dataclass
from datetime import date, time
from time import perf_counter
from typing import Any

from pydantic_core import to_jsonable_python

from agentkit.errors import AgentkitError, ApprovalPendingError
from agentkit.store.events import CallStatus, ToolCall, ToolResultEvent, View
from agentkit.toolkit.tools import Tool

MAX_VIEW_ROWS = 200
MAX_VIEW_CHARACTERS = 100_000


def build_success_result(
    tool: Tool, call: ToolCall, return_value: Any, start_time: float
) -> ToolResultEvent:
    try:
        result = to_json(return_value)
    except TypeError, ValueError, RecursionError:
        result = str(return_value)
    view = _build_view(tool, return_value, result)
    return ToolResultEvent(
        call.id,
        call.tool,
        call.args,
        "ok",
        result,
        view=view,
        seconds=_measure_elapsed_seconds(start_time),
    )


def build_error_result(call: ToolCall, error: BaseException, start_time: float) -> ToolResultEvent:
    if isinstance(error, AgentkitError):
        message = str(error)
    elif isinstance(error, TimeoutError):
        message = f"{call.tool} timed out after {_measure_elapsed_seconds(start_time):.3g} s."
    else:
        message = f"{call.tool} failed: {type(error).__name__}: {error}"
    status: CallStatus = "needs_approval" if isinstance(error, ApprovalPendingError) else "error"
    return ToolResultEvent(
        call.id,
        call.tool,
        call.args,
        status,
        message=message[:4000],
        seconds=_measure_elapsed_seconds(start_time),
    )


def _measure_elapsed_seconds(start_time: float) -> float:
    return round(perf_counter() - start_time, 4)


def to_json(value: Any) -> Any:
    """Convert `value` to JSON-compatible values. Datetimes keep their offset; NaN becomes None."""
    return json.loads(
        json.dumps(value, default=_encode_non_json_value), parse_constant=lambda _: None
    )


def _encode_non_json_value(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, date | time):
        return value.isoformat()
    return to_jsonable_python(value, fallback=str, bytes_mode="base64")


def _build_view(tool: Tool, return_value: Any, result: Any) -> View:
    try:
        raw_view = tool.show(return_value) if tool.show else _build_default_view(result)
    except Exception:
        # The call succeeded, so an exception in `show` must not mark it as failed.
        raw_view = _build_default_view(result)
    view = View(raw_view) if isinstance(raw_view, str) else raw_view
    rows = [[_format_cell(cell)[:500] for cell in row] for row in view.rows[:MAX_VIEW_ROWS]]
    text = _truncate_text(view.text)
    if len(view.rows) > MAX_VIEW_ROWS:
        text += f" (the first {MAX_VIEW_ROWS} of {len(view.rows):,} rows)"
    return View(text, list(view.columns), rows, _truncate_text(view.body))


def _build_default_view(result: Any) -> View:
    if isinstance(result, dict):
        table_key = next((key for key, value in result.items() if _is_table(value)), None)
        text = ", ".join(
            f"{key}: {_format_cell(value)}" for key, value in result.items() if key != table_key
        )
        return _build_table_view(text, result[table_key]) if table_key else View(text or "Done.")
    if _is_table(result):
        return _build_table_view("", result)
    text = "Done." if result is None else _format_cell(result)
    return View("", body=text) if "\n" in text else View(text)


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, dict) for row in value)


def _build_table_view(text: str, rows: list[dict[str, Any]]) -> View:
    columns = list(dict.fromkeys(key for row in rows[:MAX_VIEW_ROWS] for key in row))
    return View(text, columns, [[row.get(key, "") for key in columns] for row in rows])


def _format_cell(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _truncate_text(text: str) -> str:
    if len(text) <= MAX_VIEW_CHARACTERS:
        return text
    return (
        f"{text[:MAX_VIEW_CHARACTERS]}\n… and {len(text) - MAX_VIEW_CHARACTERS:,} more characters"
    )
