"""Date column inference. A value such as 03/04/2027 is parsed only if the date order is known."""

import re

from agentkit.domains.data.columns import (
    Column,
    FormatHints,
    Sample,
    build_invalid_column,
    build_regex_test,
    describe_cell,
    has_name_token,
    quote_literal,
)

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]*(?P<zone> ?(?:Z|UTC|[-+][\d:]+))?)?")
_TIME_SUFFIX = re.compile(r"(?i)(,? )\d\d?:\d\d(:\d\d)?(\.\d+)?( ?[ap]m)?$")
_NUMERIC_DATE = re.compile(r"(\d\d?)([-/]|\.(?=\d\d|\d\.\d{4}))(\d\d?)\2(\d{4}|\d\d)")
_MONTHS = "january february march april may june july august september october november december"
MONTH_DIRECTIVES = dict.fromkeys(_MONTHS.split(), "%B") | {
    month[:3]: "%b" for month in _MONTHS.split()
}
MONTH_DIRECTIVES["sept"] = "%b"
_MONTH_NAME_DATE = re.compile(
    r"(?i)(?:\d\d?[- /][a-z]{3,9}|[a-z]{3,9}\.? \d\d?),?[- /](?:\d{4}|\d\d)"
)
_YEAR_FIRST_DATE = re.compile(r"\d{4}([-/.年])\d\d?([-/.月])\d\d?(日?)")
_MAX_YEARS_AHEAD = {
    r"birth\w*|born|dob|geburt\w*|naissance|nacimiento|出生|生日": 0,
    r"expir\w*|matur\w*|due|until|end|deadline|retire\w*": 70,
    "": 20,
}
"""By column name pattern, how far in the future a two-digit year can be."""
_SERIAL_DATE = r"[3-5]\d{4}(\.\d+)?"
_COMPACT_DATE = r"(19|20)\d\d[01]\d[0-3]\d"


def infer_date_column(
    name: str, cell_sql: str, sample: Sample, hints: FormatHints
) -> Column | None:
    """Infer a date or timestamp column, or return None if under half of `sample` are dates."""
    has_date_name = has_name_token(name, "(?<!to_)date|datum|fecha|日期")
    if has_date_name and (digit_column := _infer_digit_dates(name, cell_sql, sample)):
        return digit_column
    iso_matches = {text: match for text in sample if (match := _ISO_DATE.fullmatch(text))}
    layouts = {
        text: layout
        for text in sample
        if text not in iso_matches and (layout := _infer_strptime_format(text))
    }
    if (len(iso_matches) + len(layouts)) * 2 < len(sample):
        return None
    if invalid_cells := [
        text for text in sample if text not in iso_matches and text not in layouts
    ]:
        return build_invalid_column(name, cell_sql, sample, invalid_cells[0], "a date")
    has_time = any(":" in text for text in sample)
    sql_type = "TIMESTAMP" if has_time else "DATE"
    conversions = []
    if any(iso_match["zone"] for iso_match in iso_matches.values()):
        conversions.append(f"try_cast({cell_sql} AS TIMESTAMPTZ)")
    elif iso_matches:
        # An unguarded cast would silently drop a time or a UTC offset.
        is_plain_sql = build_regex_test(cell_sql, r"\d{4}-[\d-]{5}([T ][\d:.]+)?")
        is_plain_sql = is_plain_sql if has_time else f"{cell_sql} LIKE '____-__-__'"
        conversions.append(f"CASE WHEN {is_plain_sql} THEN try_cast({cell_sql} AS {sql_type}) END")
    numeric_matches = {text: match for text in layouts if (match := _NUMERIC_DATE.match(text))}
    examples_by_order = {
        order: text
        for text, match in numeric_matches.items()
        for order, day_group in (("dmy", 1), ("mdy", 3))
        if int(match[day_group]) > 12
    }
    if len(examples_by_order) == 2:
        return build_invalid_column(
            name,
            cell_sql,
            sample,
            examples_by_order["mdy"],
            f"day-first like “{examples_by_order['dmy']}”",
        )
    proven_order = next(iter(examples_by_order), None)
    # Dot-separated dates are day-first in every locale.
    ambiguous_cells = [
        text
        for text, date_match in numeric_matches.items()
        if int(date_match[1]) != int(date_match[3]) and date_match[2] != "."
    ]
    if not (order := proven_order or hints.date_order) and ambiguous_cells:
        note = (
            f"The dates in {name} are ambiguous: {describe_cell(sample, ambiguous_cells[0])} could"
            " be day-first or month-first. Give dates=dmy or dates=mdy."
        )
        is_ambiguous_sql = build_regex_test(cell_sql, r"((0?\d|1[0-2])[-/]){2}.*|\d{4}.*")
        return Column(name, "date", f"nullif({is_ambiguous_sql}, false)", note, is_ambiguous=True)
    last_year = hints.today.year + next(
        years for key, years in _MAX_YEARS_AHEAD.items() if not key or has_name_token(name, key)
    )
    if layouts:
        first_directive, second_directive = ("%m", "%d") if order == "mdy" else ("%d", "%m")
        formats = {
            layout.replace("%1", first_directive).replace("%2", second_directive)
            for layout in layouts.values()
        }
        # strptime does not accept the British abbreviation "Sept".
        has_sept = any(re.search(r"(?i)\bsept\b", text) for text in layouts)
        normalized_sql = (
            rf"regexp_replace({cell_sql}, '(?i)\bsept\b', 'Sep')" if has_sept else cell_sql
        )
        for year_directive in ("%y", "%Y"):
            year_formats = sorted(layout for layout in formats if year_directive in layout)
            if not year_formats:
                continue
            formats_sql = ", ".join(map(quote_literal, year_formats))
            parse_sql = f"try_strptime({normalized_sql}, [{formats_sql}])"
            if year_directive == "%y":
                shift_sql = f"100 * floor(({last_year} - year({parse_sql})) / 100)::INTEGER"
                conversions.append(f"({parse_sql} + to_years({shift_sql}))::{sql_type}")
            else:
                # %Y would also parse "27", as the year 27.
                conversions.append(
                    f"CASE WHEN year({parse_sql}) > 999 THEN {parse_sql}::{sql_type} END"
                )
    notes = []
    if numeric_matches:
        notes.append(f"Read the dates in {name} {'month' if order == 'mdy' else 'day'}-first.")
    if any("%y" in layout for layout in layouts.values()):
        notes.append(f"Read the two-digit years in {name} as {last_year - 99} to {last_year}.")
    value_sql = f"coalesce({', '.join(conversions)})"
    return Column(
        name,
        "timestamp" if has_time else "date",
        value_sql,
        " ".join(notes),
        proven_format=proven_order,
    )


def _infer_digit_dates(name: str, cell_sql: str, sample: Sample) -> Column | None:
    if all(re.fullmatch(_COMPACT_DATE, text) for text in sample):
        return Column(name, "date", f"try_strptime({cell_sql}, '%Y%m%d')::DATE")
    if not all(re.fullmatch(_SERIAL_DATE, text) for text in sample):
        return None
    has_time = any("." in text for text in sample)
    timestamp_sql = f"TIMESTAMP '1899-12-30' + to_seconds(round({cell_sql}::DOUBLE * 86400))"
    date_cast = "" if has_time else "::DATE"
    value_sql = (
        f"CASE WHEN {build_regex_test(cell_sql, _SERIAL_DATE)} THEN"
        f" ({timestamp_sql}){date_cast} END"
    )
    note = f"Read {name} as a spreadsheet's day numbers, counted from 1900."
    return Column(name, "timestamp" if has_time else "date", value_sql, note)


def _infer_strptime_format(text: str) -> str | None:
    """Return the strptime format of `text`, with %1 and %2 for an ambiguous day and month."""
    time_format = ""
    if match := _TIME_SUFFIX.search(text):
        separator, seconds, fraction, meridiem = match.groups("")
        time_format = f"{separator}{'%I' if meridiem else '%H'}:%M"
        if seconds:
            time_format += ":%S"
        if fraction:
            time_format += ".%f"
        if meridiem:
            time_format += f"{meridiem[:-2]}%p"
        text = text[: match.start()]
    if match := _YEAR_FIRST_DATE.fullmatch(text):
        return "%Y{}%m{}%d{}".format(*match.groups()) + time_format
    year_directive = "%Y" if text[-4:].isdigit() else "%y"
    if match := _NUMERIC_DATE.fullmatch(text):
        return f"%1{match[2]}%2{match[2]}{year_directive}{time_format}"
    if _MONTH_NAME_DATE.fullmatch(text) and re.sub("[^a-z]", "", text.lower()) in MONTH_DIRECTIVES:
        directives = iter(("%d", year_directive))
        return (
            re.sub(
                r"\w+",
                lambda token: MONTH_DIRECTIVES.get(token[0].lower()) or next(directives),
                text,
            )
            + time_format
        )
    return None
