"""Tests for column type inference from formatted numbers and dates."""

from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentkit.domains.data import loaders

SELECT_VALUES = "SELECT v FROM data"


def build_csv(cells, delimiter=",", name="v"):
    return f"k{delimiter}{name}\n" + "".join(f'x{delimiter}"{cell}"\n' for cell in cells)


@pytest.mark.parametrize(
    ("cells", "expected_values"),
    [
        (["$1,200.00", "-$5", "($3.50)", "$-2", "7"], [1200, -5, -3.5, -2, 7]),
        (["1.234,5", "-0,25", "12"], [1234.5, -0.25, 12]),
        (["1\xa0234,5 €", "2\u202f000 €"], [1234.5, 2000]),
        (["1'200.5", "1,23,456"], [1200.5, 123456]),
        (["1,200", "35"], [1200, 35]),
        (["1.200", "35"], [1.2, 35]),
        (["−5", "5-", "+5", "１２．５", ".5"], [-5, -5, 5, 12.5, 0.5]),
        (["1.2e3", "5E-1", "NaN"], [1200, 0.5, None]),
        (["12 kg", "3.5kg"], [12, 3.5]),
        (["12%", "N/A", "#DIV/0!", "-", ""], [12, None, None, None, None]),
        (["9007199254740993"], [9007199254740993]),
        (["TRUE", "false"], [True, False]),
        (["2027-03-01", "2027/3/2", "2027年3月3日"], ["2027-03-01", "2027-03-02", "2027-03-03"]),
        (["03/04/2027", "31/01/27"], ["2027-04-03", "2027-01-31"]),
        (["3/4/2027 2:05 PM", "1/31/2027"], ["2027-03-04T14:05:00", "2027-01-31T00:00:00"]),
        (["4 Sept 2027", "5 September 2027"], ["2027-09-04", "2027-09-05"]),
        (["03.04.2027"], ["2027-04-03"]),
        (["4 Mar 2027", "May 5, 2027", "06-JUN-27"], ["2027-03-04", "2027-05-05", "2027-06-06"]),
        (["2027-03-01T23:30:00Z"], ["2027-03-02T00:30:00+01"]),
        (["North", "north", "North.", "NA", "aBc", "AbC"], [*["North"] * 3, "NA", "aBc", "AbC"]),
    ],
)
def test_formatted_cells_are_converted_to_typed_values(execute_query, cells, expected_values):
    assert execute_query(build_csv(cells), SELECT_VALUES).rows == [
        [value] for value in expected_values
    ]


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12"],
        ["+4712345678"],
        ["1" * 20],
        ["192.168.100.200"],
        ["A101"],
        ["1.2.10"],
        ["3rd"],
    ],
)
def test_identifier_codes_are_inferred_as_text(execute_query, cells):
    assert execute_query(build_csv(cells), SELECT_VALUES).rows == [[cell] for cell in cells]


@pytest.mark.parametrize("cells", [["46447"], ["20270301"]])
def test_digits_in_date_named_column_are_parsed_as_dates(execute_query, cells):
    assert execute_query(build_csv(cells, name="Due date")).rows == [["x", "2027-03-01"]]


@pytest.mark.parametrize(
    ("cells", "expected_message"),
    [
        (["1", "2", "about 3"], "“about 3” on line 4"),
        (["$1", "€2"], "“€2” on line 3"),
        (["12%", "0.5"], "“12%” on line 2"),
        (["1.5", "2.5", "3,5"], "“3,5” on line 4"),
        (["2027-01-01", "2027-02-30"], "“2027-02-30” on line 3"),
        (["2027-01-01", "TBD"], "“TBD” on line 3"),
        (["31/01/2027", "01/31/2027"], "“01/31/2027” on line 3"),
    ],
)
def test_error_identifies_invalid_cell_and_line(get_query_error, cells, expected_message):
    assert expected_message in get_query_error(build_csv(cells), "SELECT avg(v) FROM data")


def test_ambiguous_dates_fail_only_queries_that_select_them(execute_query, get_query_error):
    text = build_csv(["03/04/2027", "05/06/2027"])
    assert "“03/04/2027” on line 2 could be day-first or month-first" in get_query_error(
        text, SELECT_VALUES
    )
    assert execute_query(text, "SELECT count(*) FROM data").rows == [[2]]
    assert execute_query(text).schema[1].type == "ambiguous date"
    assert execute_query(text, SELECT_VALUES, dates="mdy").rows[0] == ["2027-03-04"]


def test_two_digit_year_range_is_reported_in_notes(execute_query):
    result = execute_query(build_csv(["25/03/47", "25/03/48"]), SELECT_VALUES)
    assert result.rows == [["2047-03-25"], ["1948-03-25"]]
    assert "two-digit years in v as 1948 to 2047" in result.notes[0]


def test_ambiguous_number_requires_decimal_argument(harness, workspace):
    (workspace / "a.csv").write_text(build_csv(["1.200", "5"], ";"))
    assert "decimal=comma" in harness.expect_error("query_table", path="a.csv", sql=SELECT_VALUES)
    assert harness.expect_result("query_table", path="a.csv", sql=SELECT_VALUES, decimal="comma")[
        "rows"
    ] == [[1200], [5]]


def test_format_inferred_from_one_column_disambiguates_another(execute_query):
    text = "a;b;c;d\n1.200;0,5;03/04/2027;03/31/2027\n"
    assert execute_query(text).rows == [[1200, 0.5, "2027-03-04", "2027-03-31"]]


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize(
    ("anomalous_row", "sql", "expected_row"),
    [
        ("x,03/04/2027,N/A,", "sum(n), count(*)", [601, 602]),
        ("x,03/04/2027,0.125,", "sum(n), count(*)", [601.125, 602]),
        ('x,03/04/2027,"$1,000",', "sum(n), count(*)", [1601, 602]),
        ("x,03/04/2027,007,", "max(n)", ["007"]),
        ("x,03/31/2027,1,", "min(day)", ["2027-03-04"]),
        ("x,03/04/2027,1,9", "sum(spare)", [9]),
        (" x ,,1,", "count(DISTINCT k), count(*)", [1, 602]),
        ("Total,,600,", "sum(n), count(*)", [601, 601]),
        (" Total,,600,", "sum(n), count(*)", [601, 601]),
        (",,,", "count(*)", [601]),
        ("k,day,n,spare", "sum(n), count(*)", [601, 601]),
        ("x,03/04/2027,1", "sum(n), count(*)", [602, 602]),
    ],
)
def test_anomalous_row_after_sample_is_detected(
    execute_query, monkeypatch, in_place, anomalous_row, sql, expected_row
):
    if in_place:
        monkeypatch.setattr(loaders, "MIN_IN_PLACE_BYTES", 0)
    regular_row = "x,03/04/2027,1,\n"
    text = f"Title\n\nk,day,n,spare\n{regular_row * 600}{anomalous_row}\n{regular_row}"
    assert execute_query(text, f"SELECT {sql} FROM data").rows == [expected_row]


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize(
    ("first_value", "trailing_values", "expected_counts"),
    [
        ("north", [], {"North": 601}),
        ("South", ["north", "NORTH.", "North\t", "\ufeffNorth"], {"North": 604, "South": 1}),
        ("South", ["West", "west", "west"], {"North": 600, "South": 1, "west": 3}),
        ("east", ["East", "East"], {"East": 3, "North": 600}),
        ("Évry (91)", ["évry", "Évry"], {"North": 600, "Évry": 2, "Évry (91)": 1}),
        ("a1", ["A1", "West", ""], {"A1": 1, "North": 600, "West": 1, "a1": 1, None: 1}),
    ],
)
def test_spelling_variants_are_merged_in_both_load_modes(
    execute_query, monkeypatch, in_place, first_value, trailing_values, expected_counts
):
    if in_place:
        monkeypatch.setattr(loaders, "MIN_IN_PLACE_BYTES", 0)
    text = "day,v\n" + "".join(
        f"2027-03-01,{value}\n" for value in [first_value, *["North"] * 600, *trailing_values]
    )
    assert (
        dict(execute_query(text, "SELECT v, count(*) FROM data GROUP BY 1").rows) == expected_counts
    )


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("footer", ["Total,-,3000", "2027 total,-,3000", "\nSource: our shop,,"])
def test_footer_is_excluded_in_both_load_modes(execute_query, monkeypatch, in_place, footer):
    if in_place:
        monkeypatch.setattr(loaders, "MIN_IN_PLACE_BYTES", 0)
    text = "id,region,n\n" + "1,North,5\n" * 600 + f"{footer}\n"
    assert execute_query(text, "SELECT count(*), sum(n) FROM data").rows == [[600, 3000]]


def test_in_place_load_falls_back_to_copy_on_parser_mismatch(execute_query, monkeypatch):
    monkeypatch.setattr(loaders, "MIN_IN_PLACE_BYTES", 0)
    assert execute_query('k,  v\nx,  "a"\n', SELECT_VALUES).rows == [["a"]]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(
    st.lists(st.decimals(-(10**9), 10**9, places=2), min_size=1, max_size=5),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "${}", "{} €"]),
)
def test_currency_sum_is_exact_for_every_number_format(
    execute_query, amounts, separators, currency_format
):
    cells = [
        currency_format.format(f"{amount:,}".translate(str.maketrans(",.", separators)))
        for amount in amounts
    ]
    [[total]] = execute_query(build_csv(cells, ";"), "SELECT sum(v) FROM data").rows
    assert Decimal(str(total)) == sum(amounts)
