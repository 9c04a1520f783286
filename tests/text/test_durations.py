"""Tests of duration parsing and formatting."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentkit.text.durations import format_duration, parse_duration

UNITS_BY_SECONDS = {
    1: "s sec secs second seconds",
    60: "m min mins minute minutes",
    3600: "h hs hr hrs hour hours",
    86_400: "d day days",
    604_800: "w week weeks",
}
SECONDS_BY_UNIT = {
    unit: seconds for seconds, units in UNITS_BY_SECONDS.items() for unit in units.split()
}
counts = st.integers(0, 4000).map(lambda quarter_count: quarter_count / 4)


@given(
    st.lists(st.tuples(counts, st.sampled_from(list(SECONDS_BY_UNIT))), min_size=1, max_size=4),
    st.sampled_from(["", " ", "  "]),
    st.sampled_from([str.lower, str.upper]),
)
def test_duration_is_sum_of_its_parts(parts, separator, convert_case):
    text = separator.join(f"{count:g}{separator}{unit}" for count, unit in parts)
    expected_seconds = sum(count * SECONDS_BY_UNIT[unit] for count, unit in parts)
    assert parse_duration(convert_case(text)) == expected_seconds


@given(counts)
def test_number_without_unit_is_seconds(count):
    assert parse_duration(f" {count:g} ") == count


@given(st.integers(0, 999 * 60))
def test_formatted_duration_parses_to_its_whole_minutes(seconds):
    assert parse_duration(format_duration(seconds)) == seconds - seconds % 60


@pytest.mark.parametrize("text", ["", "h", "500ms", "-5m", "1h30", "1.2.3", "3 months", "inf"])
def test_invalid_duration_is_rejected(text):
    with pytest.raises(ValueError, match="is not a duration such as 90s"):
        parse_duration(text)
