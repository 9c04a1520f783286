"""Distinction between numbers and codes that look like numbers, such as 007, 1.10 and 45E2.

A code stays text, so it prints and groups as written. Its numeric reading is kept as the column's
`alternative`, which a query uses when it computes with the column.
"""

import re
from dataclasses import replace

from agentkit.domains.data.columns import (
    Column,
    FormatHints,
    Sample,
    StoredType,
    has_name_token,
    quote_identifier,
)
from agentkit.domains.data.number_inference import infer_number_column, infer_scaled_money_column
from agentkit.workspace.tables.cells import MEASURE_NAME_PATTERN

_IP_ADDRESS = re.compile(r"(?:(?:1?\d?\d|2[0-4]\d|25[0-5])(?:\.|$)){4}")
# Leading zeros, phone numbers and card numbers.
_CODE = re.compile(r"0\d[\d .]*|\+\d[\d ]{7,}|\d{19,}")
_EXPONENT_CODE = re.compile(r"\d+[eE]\d+")
_CODE_NAME_PATTERN = "(?:version|phone|tel)(?:_no|_number)?$"
_OUTLINE_NAME_PATTERN = "section|chapter|clause|paragraph|article|release|code|wbs|id|no"
_PLAIN_DECIMAL = re.compile(r"\d+(?:\.\d+)?")
_PADDED_FRACTION = r"\.\d+0$"
_LEADING_ZEROS = r"^([-+]?)0+(\d)"


def infer_number_or_code_column(
    name: str, cell_sql: str, sample: Sample, hints: FormatHints, stored_type: StoredType | None
) -> Column | None:
    """Infer a numeric column, or a text column with a numeric alternative, or return None."""
    if stored_type == "number":
        column = infer_number_column(name, cell_sql, sample, replace(hints, decimal_mark="."))
        return column and replace(column, proven_format=None)
    if any(map(_IP_ADDRESS.fullmatch, sample)) and not has_name_token(name, MEASURE_NAME_PATTERN):
        return None
    column = _infer_padded_numbers(name, cell_sql, sample, hints)
    is_code = _has_codes(name, sample)
    if not column or (is_code and column.has_invalid_cells):
        return None
    if column.has_invalid_cells:
        return column
    if is_code or stored_type in ("text", "string"):
        note = column.note or f"Read the text in {name} as numbers, to compute with it."
        return Column(name, "text", cell_sql, alternative=replace(column, note=note))
    if _may_be_outline(name, sample) and any("." in text for text in sample):
        return _reject_other_fractions(column, sample)
    return column


def _infer_padded_numbers(
    name: str, cell_sql: str, sample: Sample, hints: FormatHints
) -> Column | None:
    if any(re.match(_LEADING_ZEROS, text) for text in sample):
        sample = {re.sub(_LEADING_ZEROS, r"\1\2", text): line for text, line in sample.items()}
        cell_sql = rf"regexp_replace({cell_sql}, '{_LEADING_ZEROS}', '\1\2')"
    return infer_scaled_money_column(name, cell_sql, sample) or infer_number_column(
        name, cell_sql, sample, hints
    )


def _has_codes(name: str, sample: Sample) -> bool:
    if has_name_token(name, _CODE_NAME_PATTERN):
        return True
    if any(text.startswith(("-", "−", "(")) for text in sample):
        return False
    if any(map(_CODE.fullmatch, sample)):
        return True
    has_padding = any(re.search(_PADDED_FRACTION, text) for text in sample)
    if any(map(_EXPONENT_CODE.fullmatch, sample)):
        # Part numbers such as 45E2, unless the column is named as a measure.
        return not has_name_token(name, MEASURE_NAME_PATTERN)
    # A program writes decimals with a fixed length, or with no trailing zero. Sections have both.
    fraction_lengths = {len(text.partition(".")[2]) for text in sample} - {0}
    return (
        _may_be_outline(name, sample)
        and has_padding
        and (len(fraction_lengths) > 1 or has_name_token(name, _OUTLINE_NAME_PATTERN))
    )


def _may_be_outline(name: str, sample: Sample) -> bool:
    return not has_name_token(name, MEASURE_NAME_PATTERN) and all(
        map(_PLAIN_DECIMAL.fullmatch, sample)
    )


def _reject_other_fractions(column: Column, sample: Sample) -> Column:
    """Make `column` NULL for a later cell that would change the result of `_has_codes`."""
    raw_sql = f"trim({quote_identifier(column.name)})"
    if padded_text := next((text for text in sample if re.search(_PADDED_FRACTION, text)), None):
        fraction_length = len(padded_text.partition(".")[2])
        test_sql = f"instr({raw_sql}, '.') NOT IN (0, strlen({raw_sql}) - {fraction_length})"
    else:
        test_sql = f"suffix({raw_sql}, '0') AND regexp_matches({raw_sql}, '{_PADDED_FRACTION}')"
    if column.is_ambiguous:
        return column
    return replace(column, value_sql=f"CASE WHEN {test_sql} THEN NULL ELSE {column.value_sql} END")
