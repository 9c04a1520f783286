"""Choice of the measure, date and currency columns of a report."""

import re
from dataclasses import dataclass

from agentkit.domains.data.columns import Column, has_name_token, quote_identifier
from agentkit.domains.data.typed_table import TypedTable
from agentkit.errors import AgentkitError, build_unknown_name_error
from agentkit.text.formatting import format_list
from agentkit.workspace.tables.cells import is_identifier_name
from agentkit.workspace.tables.headers import normalize_column_name

_MONEY_PATTERNS = (
    "revenue|sales|turnover|umsatz|销售额|收入|营业额",
    "amount|total|betrag|montant|importe|金额|总价",
)
_QUANTITY_PATTERN = "quantity|qty|units|menge|数量|销量"
_PRICE_PATTERN = "price|preis|prix|precio|单价"
_NON_ADDITIVE_PATTERN = "id|no|nr|code|zip|date|time|percent|rate|age|lat|lon|latitude|longitude"
# "Sales tax" and "total units" match the money patterns, but are not the primary measure.
_SECONDARY_MEASURE_PATTERN = "tax|vat|discount|shipping|fee|cost|target|units|qty|quantity"
_CURRENCY_NAME_PATTERN = "currency|curr?|ccy|währung|devise|moneda|moeda|valuta|валюта|币种|货币"
_CURRENCY_VALUE = re.compile(
    "(?i)[$€£¥₹₩]|USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|INR|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|KRW"
    "|SGD|HKD|ZAR|TRY|RUB|AED"
)


@dataclass(frozen=True)
class Measure:
    name: str
    sql: str
    unit: str = ""


ROW_COUNT = Measure("rows", "1")


def resolve_column(table: TypedTable, requested_name: str) -> Column:
    name = normalize_column_name(requested_name)
    for candidate_name in (name, name.removesuffix("s"), f"{name}s"):
        if column := table.columns.get(candidate_name):
            return _require_usable_column(column) if column.is_ambiguous else column
    raise build_unknown_name_error("column", requested_name, table.columns)


def choose_measure(table: TypedTable, value_column: str | None) -> Measure:
    """Return the measure to sum, and make its columns numeric in `table`.

    Raises:
        AgentkitError: If several columns are equally likely, or one is not numeric.
    """
    names = (
        [resolve_column(table, value_column).name] if value_column else _infer_factor_names(table)
    )
    if not names:
        return ROW_COUNT
    table.use_computed_readings(names)
    columns = [_require_usable_column(table.columns[name]) for name in names]
    if columns[0].kind not in ("integer", "number"):
        raise AgentkitError(f"Column {names[0]} is not numeric, so it cannot be summed.")
    product_sql = " * ".join(map(quote_identifier, names))
    finite_sql = f"CASE WHEN isfinite(({product_sql})::DOUBLE) THEN {product_sql} END"
    return Measure(" × ".join(names), finite_sql, columns[-1].unit)


def choose_date_column(table: TypedTable, requested_name: str | None) -> tuple[str | None, str]:
    """Return the column that dates each row, and a note if there were several to choose from."""
    if requested_name:
        column = _require_usable_column(resolve_column(table, requested_name))
        if column.kind not in ("date", "timestamp"):
            raise AgentkitError(f"date_column={requested_name!r} does not contain dates.")
        return column.name, ""
    names = [
        name
        for name, column in table.columns.items()
        if column.kind in ("date", "timestamp")
        or (column.has_invalid_cells and has_name_token(name, "date"))
    ]
    if not names:
        return None, ""
    preferred_pattern = "^date$|order|sale|sold|invoice|transaction|created|日期"
    name = max(names, key=lambda candidate: has_name_token(candidate, preferred_pattern))
    if table.columns[name].has_invalid_cells:
        raise AgentkitError(table.columns[name].note)
    names.remove(name)
    note = f"Rows are dated by {name}. For {format_list(names)}, give date_column=NAME."
    return name, note if names else ""


def find_currency_column(table: TypedTable, measure: Measure) -> str | None:
    """Return the column that gives the currency of `measure` in each row, if there is one."""
    tokens = measure.name.split("_")
    is_quantity = has_name_token(measure.name, _QUANTITY_PATTERN) and "×" not in measure.name
    if measure == ROW_COUNT or is_quantity or any(map(_CURRENCY_VALUE.fullmatch, tokens)):
        return None
    return next(
        (
            name
            for name, column in table.columns.items()
            if column.kind == "text"
            and (
                has_name_token(name, _CURRENCY_NAME_PATTERN)
                or all(map(_CURRENCY_VALUE.fullmatch, table.get_sample(name)))
            )
        ),
        None,
    )


def _require_usable_column(column: Column) -> Column:
    """Return `column`, or raise if it is ambiguous or invalid. A fallback would mislead."""
    if column.is_ambiguous or column.has_invalid_cells:
        raise AgentkitError(column.note)
    return column


def _infer_factor_names(table: TypedTable) -> list[str]:
    """Return the columns whose product is the measure, or [] to count rows."""
    readings = {name: column.computed_reading for name, column in table.columns.items()}
    numeric_names = [
        name
        for name, reading in readings.items()
        if (reading.kind in ("integer", "number") or reading.has_invalid_cells)
        and reading.unit != "%"
        and not (is_identifier_name(name) or has_name_token(name, _NON_ADDITIVE_PATTERN))
    ]
    primary_names = [
        name for name in numeric_names if not has_name_token(name, _SECONDARY_MEASURE_PATTERN)
    ]

    def filter_names(names: list[str], pattern: str) -> list[str]:
        return [name for name in names if has_name_token(name, pattern)]

    def select_one(names: list[str]) -> list[str]:
        if len(names) > 1:
            raise AgentkitError(
                f"{table.source.name} has several columns to sum: {format_list(names[:20])}."
                " Give value=NAME."
            )
        return names

    for pattern in _MONEY_PATTERNS:
        if names := filter_names(primary_names, pattern):
            return select_one([name for name in names if re.fullmatch(pattern, name)] or names)
    quantity_names = filter_names(numeric_names, _QUANTITY_PATTERN)
    if quantity_names and (price_names := filter_names(primary_names, _PRICE_PATTERN)):
        return select_one(quantity_names) + select_one(price_names)
    # Without a recognized name, exclude codes and row numbers.
    other_names = [
        name
        for name in numeric_names
        if name in quantity_names or not _has_serial_numbers(list(table.get_sample(name)))
    ]
    return select_one(
        [name for name in other_names if readings[name].unit]
        or [name for name in other_names if name in primary_names]
        or other_names
    )


def _has_serial_numbers(texts: list[str]) -> bool:
    """Return whether `texts` are zero-padded, or are at least four consecutive integers."""
    if not texts or not all(map(str.isdecimal, texts)):
        return False
    numbers = list(map(int, texts))
    is_sequence = len(texts) > 3 and numbers == list(range(numbers[0], numbers[0] + len(texts)))
    return is_sequence or any(text.startswith("0") and len(text) > 1 for text in texts)
