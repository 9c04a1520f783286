"""Numeric column inference for formats such as "$1,200.00", "1.234,5", "(80)" and "12 kg"."""

import re
from decimal import Decimal
from functools import cache

from agentkit.domains.data.columns import (
    STORED_DECIMAL_MARK,
    Column,
    FormatHints,
    Sample,
    build_invalid_column,
    build_regex_test,
    describe_cell,
    quote_identifier,
    quote_literal,
)
from agentkit.domains.data.date_inference import MONTH_DIRECTIVES

_UNICODE_VARIANTS = "０１２３４５６７８９．，％－−–’\u202f\u2009￥"
_CANONICAL_CHARACTERS = "0123456789.,%---'  ¥"
_CANONICAL_TRANSLATION = str.maketrans(_UNICODE_VARIANTS, _CANONICAL_CHARACTERS)
_CURRENCY = r"[A-Z]{0,2}\$|[€£¥₹₩₽₺₫฿₪]|USD|EUR|GBP|CNY|RMB|JPY|CHF|CAD|AUD|INR|SEK|NOK|DKK|kr"
_UNIT = rf"{_CURRENCY}|%|[元円원]|°[CF]|kg|km|cm|mm|ms|[KMGT]B| [^\W\d]{{1,6}}"
_NUMBER_CELL = re.compile(
    rf"[-+(]?(?P<before>{_CURRENCY})? ?[-+(]?(?P<digits>[.,]?[0-9]"
    rf"(?:[0-9.,' {STORED_DECIMAL_MARK}]{{0,40}}[0-9])?)"
    rf"(?P<power>[eE][-+]?[0-9]+)?[-)]? ?(?P<after>{_UNIT})?[-)]?"
)
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_MULTIPLIERS = {"": 1, "k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9}
_SCALED_MONEY_PATTERN = r"(?i)(-?)([$€£¥₹]) ?((?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?) ?(k|mn?|bn?|)"


def infer_scaled_money_column(name: str, cell_sql: str, sample: Sample) -> Column | None:
    """Infer a column of amounts in one currency, of which some are written like "$1.2M"."""
    matches = [match for text in sample if (match := re.fullmatch(_SCALED_MONEY_PATTERN, text))]
    units = {match[2] for match in matches}
    if len(matches) < len(sample) or len(units) > 1 or not any(match[4] for match in matches):
        return None
    unit, pattern_sql = units.pop(), quote_literal(f"^{_SCALED_MONEY_PATTERN}$")
    digits_sql = rf"replace(regexp_replace({cell_sql}, {pattern_sql}, '\1\3'), ',', '')"
    when_clauses = " ".join(f"WHEN '{key}' THEN {value}" for key, value in _MULTIPLIERS.items())
    value_sql = (
        f"CASE WHEN regexp_extract({cell_sql}, {pattern_sql}, 2) = '{unit}' THEN"
        f" try_cast({digits_sql} AS DECIMAL(24, 6)) *"
        f" CASE lower(regexp_extract({cell_sql}, {pattern_sql}, 4)) {when_clauses} END END"
    )
    note = f"Read {name} as numbers with the unit {unit}, and K, M and B as 10³, 10⁶ and 10⁹."
    return Column(name, "number", value_sql, note, unit)


def infer_number_column(
    name: str, cell_sql: str, sample: Sample, hints: FormatHints
) -> Column | None:
    """Infer a numeric column, or return None if under half of `sample` are numbers."""
    matches = {
        text: match
        for text in sample
        if (match := _NUMBER_CELL.fullmatch(text.translate(_CANONICAL_TRANSLATION)))
        and (match["after"] or "").strip().lower() not in MONTH_DIRECTIVES
    }
    # For each decimal mark, the cells that parse with it.
    cells_by_mark = {
        decimal_mark: {
            cell_text
            for cell_text in matches
            if _compile_digits_pattern(decimal_mark).fullmatch(
                _get_digits(matches[cell_text], decimal_mark)
            )
        }
        for decimal_mark in ".,"
    }
    if len(cells_by_mark["."] | cells_by_mark[","]) * 2 < len(sample):
        return None
    valid_cells = max(cells_by_mark.values(), key=len)
    if invalid_cells := [text for text in sample if text not in valid_cells]:
        return build_invalid_column(
            name, cell_sql, sample, invalid_cells[0], "a number written like the others"
        )
    examples_by_unit = {
        (match["before"] or match["after"] or "").strip(): text for text, match in matches.items()
    }
    unit, *other_units = [symbol for symbol in examples_by_unit if symbol] or [""]
    if other_units:
        units = [unit, *other_units]
        if not any(re.fullmatch(rf"{_CURRENCY}|[元円원%]", symbol) for symbol in units):
            # Different words after the numbers, as in street addresses, make ordinary text.
            return None
        return build_invalid_column(
            name,
            cell_sql,
            sample,
            examples_by_unit[other_units[0]],
            f"in {unit}: the column mixes {', '.join(units[:10])}",
        )
    if "" in examples_by_unit and unit and not re.fullmatch(rf"{_CURRENCY}|[元円원]", unit):
        # In a column with "12%" or "3 k", the scale of a unitless 0.5 is ambiguous.
        return build_invalid_column(
            name, cell_sql, sample, examples_by_unit[unit], "a bare number like the others"
        )
    valid_marks = [
        decimal_mark
        for decimal_mark in cells_by_mark
        if len(cells_by_mark[decimal_mark]) == len(sample)
    ]
    example_cell = next(
        (text for text in matches if re.search("[.,]", matches[text]["digits"])), None
    )
    decimal_mark = (
        valid_marks[0]
        if len(valid_marks) == 1 or not example_cell
        else _infer_decimal_mark(example_cell, unit, hints)
    )
    if decimal_mark is None:
        note = (
            f"{name} is ambiguous: in {describe_cell(sample, str(example_cell))} the mark could be"
            " for thousands or for decimals. Give decimal=point or decimal=comma."
        )
        is_ambiguous_sql = build_regex_test(
            cell_sql, rf"\D*(\d+({STORED_DECIMAL_MARK}\d+)?|[1-9]\d{{0,2}}[.,]\d{{3}})\D*"
        )
        return Column(name, "number", f"nullif({is_ambiguous_sql}, false)", note, is_ambiguous=True)
    number_parts = [
        _get_digits(match, decimal_mark).partition(decimal_mark) for match in matches.values()
    ]
    scale = max(len(fraction) for _, _, fraction in number_parts)
    integer_digit_count = max(sum(map(str.isdigit, digits)) for digits, _, _ in number_parts)
    digit_count = integer_digit_count + scale
    exceeds_decimal = digit_count > 38 or any(match["power"] for match in matches.values())
    needs_float = exceeds_decimal or (
        (scale > 6 or (scale > 0 and digit_count > 18)) and all(map(_is_exact_float, number_parts))
    )
    sql_type = (
        "DOUBLE"
        if needs_float
        else f"DECIMAL(38,{scale})"
        if digit_count > 18
        else f"DECIMAL(18,{scale})"
        if scale
        else "BIGINT"
    )
    if hints.is_complete and decimal_mark == "." and all(map(_PLAIN_NUMBER.fullmatch, sample)):
        # A short expression keeps the planning time of a wide table low.
        value_sql = f"try_cast({cell_sql} AS {sql_type})"
        value_sql = f"nullif({value_sql}, 'NaN')" if needs_float else value_sql
    else:
        value_sql = _build_number_sql(
            quote_identifier(name),
            cell_sql,
            decimal_mark,
            unit,
            None if needs_float else scale,
            sql_type,
            requires_exact_float=needs_float and not exceeds_decimal,
        )
    if not needs_float and scale > 2:
        # The scale of a product is the sum of its factors' scales, so widen the precision.
        value_sql = f"({value_sql})::DECIMAL(38,{scale})"
    format_features = []
    if decimal_mark == "," and scale > 0:
        format_features.append("decimal commas")
    if unit:
        format_features.append(f"the unit {unit}")
    if any(not digits.isdigit() for digits, _, _ in number_parts if digits):
        format_features.append("thousands separators")
    return Column(
        name,
        "number" if scale or needs_float else "integer",
        value_sql,
        f"Read {name} as numbers with {', '.join(format_features)}." if format_features else "",
        unit,
        proven_format=decimal_mark if len(valid_marks) == 1 else None,
    )


def _get_digits(match: re.Match[str], decimal_mark: str) -> str:
    return match["digits"].replace(STORED_DECIMAL_MARK, decimal_mark)


def _is_exact_float(number_parts: tuple[str, str, str]) -> bool:
    """Return whether a float prints back as the number with these integer and fraction parts."""
    text = f"0{re.sub(r'\D', '', number_parts[0])}.{number_parts[2]}"
    return any(Decimal(format(float(text), spec)) == Decimal(text) for spec in ("", ".16g", ".17g"))


def _build_exact_float_test(text_sql: str) -> str:
    """Return the SQL equivalent of `_is_exact_float`, which compares significant digits."""
    float_sql = f"try_cast({text_sql} AS DOUBLE)"
    digits_sql, *printed_sqls = (
        f"trim(regexp_replace({sql}, '[eE].*|[^0-9]', '', 'g'), '0')"
        for sql in (
            text_sql,
            f"{float_sql}::VARCHAR",
            f"printf('%.15e', {float_sql})",
            f"printf('%.16e', {float_sql})",
        )
    )
    return (
        f"CASE WHEN strlen({text_sql}) <= 15 THEN true"
        f" ELSE {digits_sql} IN ({', '.join(printed_sqls)}) END"
    )


def _infer_decimal_mark(example_cell: str, unit: str, hints: FormatHints) -> str | None:
    """Infer the decimal mark when every separator precedes three digits, or return None."""
    if hints.decimal_mark:
        return hints.decimal_mark
    if unit in ("$", "£", "¥", "元"):
        return "."
    # Spreadsheets export with semicolons in locales that use a decimal comma.
    if unit in ("€", "EUR") or hints.delimiter == ";":
        return None
    return "." if hints.delimiter in (",", "") or "." in example_cell else None


@cache
def _compile_digits_pattern(decimal_mark: str, scale: int | None = None) -> re.Pattern[str]:
    group_separator = "[, ']" if decimal_mark == "." else "[. ']"
    integer_pattern = (
        rf"0|[1-9]\d*|[1-9]\d{{0,2}}(?:{group_separator}\d{{2,3}})*{group_separator}\d{{3}}"
    )
    fraction_pattern = r"\d+" if scale is None else rf"\d{{0,{scale}}}"
    return re.compile(
        rf"(?:{integer_pattern})(?:[{decimal_mark}]{fraction_pattern})?|[{decimal_mark}]{fraction_pattern}"
    )


def _build_number_sql(
    raw_sql: str,
    cell_sql: str,
    decimal_mark: str,
    unit: str,
    scale: int | None,
    sql_type: str,
    *,
    requires_exact_float: bool,
) -> str:
    """Return SQL that converts a cell to a number or NULL, with `scale` decimals (None: DOUBLE)."""
    normalized_sql = (
        f"translate({cell_sql}, {quote_literal(_UNICODE_VARIANTS + STORED_DECIMAL_MARK)},"
        f" {quote_literal(_CANONICAL_CHARACTERS + decimal_mark)})"
    )
    unitless_sql = (
        f"trim(replace({normalized_sql}, {quote_literal(unit)}, ''))" if unit else normalized_sql
    )
    exponent_pattern = r"(?:[eE][-+]?\d+)?" if scale is None else ""
    is_valid_sql = build_regex_test(
        unitless_sql,
        rf"[-+(]? ?(?:{_compile_digits_pattern(decimal_mark, scale).pattern}){exponent_pattern}"
        r" ?[-)]?",
    )
    digits_sql = f"regexp_replace({unitless_sql}, '^[-+(]|[-)]$|[^0-9eE+{decimal_mark}-]', '', 'g')"
    sign_sql = f"CASE WHEN {build_regex_test(unitless_sql, '[-(].*|.*-')} THEN '-' ELSE '' END"
    if requires_exact_float:
        # A later cell that a float would round must extend the sample, which changes the type.
        is_valid_sql += f" AND {_build_exact_float_test(f"replace({digits_sql}, ',', '.')")}"
    general_branch = (
        f"WHEN {is_valid_sql} THEN try_cast({sign_sql} || replace({digits_sql}, ',', '.') AS"
        f" {sql_type})"
    )
    # Fast path: most cells round-trip through a cast, which avoids trimming and regex matching.
    cast_sql = f"try_cast({raw_sql} AS {sql_type})"
    round_trip_sql = f"starts_with({cast_sql}::VARCHAR, {raw_sql})"
    if scale is None:
        round_trip_sql += f" AND isfinite({cast_sql})"
    fast_branch = (
        f"WHEN {round_trip_sql} THEN {cast_sql}" if decimal_mark == "." and not unit else ""
    )
    value_sql = f"CASE {fast_branch} {general_branch} END"
    if fast_branch and scale == 2:
        # Faster path for currency: a cast cannot round a value with exactly two decimals.
        has_two_decimals_sql = f"instr({raw_sql}, '.') = strlen({raw_sql}) - 2"
        value_sql = f"coalesce(CASE WHEN {has_two_decimals_sql} THEN {cast_sql} END, {value_sql})"
    return f"({value_sql})"
