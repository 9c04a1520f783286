"""Tests that a value keeps its identity, its stored type and its unit."""

import sqlite3
import zipfile
from datetime import timedelta

import duckdb
import pytest


def build_csv(cells, name="v"):
    return f"k,{name}\n" + "".join(f'x,"{cell}"\n' for cell in cells)


@pytest.mark.usefixtures("table_size")
@pytest.mark.parametrize(
    "cells", [["1.1", "1.10", "1.2"], ["1.1", "1.11", "1.20"], ["12E3", "45E4"]]
)
def test_codes_print_as_written(execute_query, cells):
    sql = "SELECT DISTINCT v FROM data ORDER BY v"
    assert execute_query(build_csv(cells), sql).rows == [[cell] for cell in cells]


@pytest.mark.parametrize(
    ("cells", "sql", "expected_row"),
    [
        (["10.50", "9.5"], "SELECT sum(v) FROM data", [20]),
        (["10.50", "9.5"], "SELECT max(v) FROM data", ["10.50"]),
        (["10.50", "9.5"], "SELECT count(*) FROM data WHERE v > '9.9'", [1]),
        (["+12345678", "-5"], "SELECT max(v), min(v) FROM data", [12345678, -5]),
        (["+12345678", "+5"], "SELECT sum(v) FROM data", [12345683]),
        (["-0012.50", "0003.00"], "SELECT min(v) FROM data", [-12.5]),
        (["$1.2M", "$900", "$3M"], "SELECT max(v), sum(v) FROM data", [3_000_000, 4_200_900]),
        (["0.12345678901234567891"], "SELECT v FROM data", ["0.12345678901234567891"]),
    ],
)
def test_numbers_compute_in_every_notation(execute_query, cells, sql, expected_row):
    assert execute_query(build_csv(cells), sql).rows == [expected_row]


def test_ranking_text_that_looks_numeric_is_not_silent(execute_query, get_query_error):
    sql = "SELECT max(v) FROM data"
    assert "“about 30” on line 4" in get_query_error(build_csv(["9", "10", "about 30"]), sql)
    assert "v is text" in execute_query(build_csv(["1.2M", "900", "3M"]), sql).notes[0]


@pytest.mark.parametrize("cells", [["17 April", "18 April"], ["17 April", "3 May", "1 September"]])
def test_day_and_month_is_text_without_note(execute_query, cells):
    result = execute_query(build_csv(cells), "SELECT v FROM data")
    assert (result.rows, result.notes) == ([[cell] for cell in cells], [])


def test_sqlite_keeps_stored_types(execute_query, workspace):
    with sqlite3.connect(path := workspace / "a.db") as db:
        db.execute("CREATE TABLE t (section TEXT, zip TEXT, phone INTEGER, ratio REAL)")
        db.executemany(
            "INSERT INTO t VALUES (?, ?, 5, 0.1 + 0.2)",
            [("1.1", "9"), ("1.10", "10"), ("1.2", "3")],
        )
    assert execute_query(path, "FROM data").rows[1] == ["1.10", "10", 5, 0.1 + 0.2]
    assert execute_query(path, "SELECT count(DISTINCT section), sum(zip) FROM data").rows == [
        [3, 22]
    ]


def test_json_keys_that_differ_in_case_are_separate(execute_query, workspace):
    (path := workspace / "a.jsonl").write_text('{"id":1,"ID":"A-7","a/b":1.125}\n')
    result = execute_query(path, "FROM data")
    assert result.columns == ["id", "id_2", "a_b"]
    assert result.rows == [[1, "A-7", 1.125]]


def test_parquet_numbers_print_as_stored(execute_query, workspace):
    duckdb.connect().execute(
        "COPY (SELECT 12345678901234.5678 AS a, 0.1::FLOAT AS b, 0.1::DOUBLE + 0.2 AS c,"
        " 9007199254740993 AS d) TO 'a.parquet'"
    )
    assert execute_query(workspace / "a.parquet", "FROM data").rows == [
        ["12345678901234.5678", 0.1, 0.1 + 0.2, 9007199254740993]
    ]


@pytest.mark.parametrize(
    ("start", "expected_duration"),
    [("2027-03-28T00:30:00Z", "1:00:00"), ("2027-03-27T01:30:00Z", "24:00:00")],
)
def test_time_difference_ignores_clock_change(execute_query, start, expected_duration):
    text = f"start,finish\n{start},2027-03-28T01:30:00Z\n"
    assert execute_query(text, "SELECT finish - start FROM data").rows == [[expected_duration]]


@pytest.mark.parametrize(
    ("name", "cell", "expected_date"),
    [
        ("date_of_birth", "15/03/55", "1955-03-15"),
        ("dob", "15/03/30", "1930-03-15"),
        ("hired", "15/03/68", "1968-03-15"),
        ("maturity", "15/03/55", "2055-03-15"),
    ],
)
def test_century_of_two_digit_year_fits_column(execute_query, name, cell, expected_date):
    assert execute_query(build_csv([cell], name), "FROM data").rows == [["x", expected_date]]


def test_merged_amount_counts_once_and_merged_key_repeats(execute_query, create_workbook):
    rows = [["Item", "Year", "Amount"], ["A", 2026, 90], ["B"], ["C"], ["D", 2027, 5]]
    path = create_workbook(rows, merges=["B2:B4", "C2:C4"])
    sql = "SELECT year, count(*), sum(amount) FROM data GROUP BY 1 ORDER BY 1"
    assert execute_query(path, sql).rows == [[2026, 3, 90], [2027, 1, 5]]


def test_stored_number_ignores_decimal_mark_of_text(execute_query, create_workbook):
    path = create_workbook([["k", "v", "w"], ["a", 1.125, 2.125], ["b", "1,50 €", 3]])
    assert execute_query(path, "SELECT v, w FROM data").rows == [[1.125, 2.125], [1.5, 3]]


def test_formula_without_value_is_named(execute_query, get_query_error, create_workbook):
    path = create_workbook([["k", "v"], ["a", 1], ["b", "=4*5"]])
    assert "Cell B3 of a.xlsx is a formula" in get_query_error(path, "SELECT sum(v) FROM data")
    assert execute_query(path, "SELECT count(k) FROM data").rows == [[2]]
    assert "Cell B3" in execute_query(path).notes[0]


def test_total_formula_without_value_is_left_out(execute_query, create_workbook):
    path = create_workbook([["k", "v"], ["a", 1], ["b", 2], ["Total", "=SUM(B2:B3)"]])
    assert execute_query(path, "SELECT sum(v) FROM data").rows == [[3]]


def test_durations_sum_and_sort(execute_query, create_workbook):
    path = create_workbook([["k", "v"], ["a", timedelta(hours=37.5)], ["b", timedelta(hours=6)]])
    assert execute_query(path, "SELECT sum(v) FROM data").rows == [["43:30:00"]]
    assert execute_query(path, "SELECT k FROM data ORDER BY v").rows == [["b"], ["a"]]


def test_cell_formats_keep_currency_and_zeros(execute_query, get_query_error, create_workbook):
    formats = {"A2": "00000", "B2": '"$"#,##0', "B3": "#,##0 [$€-407]", "B4": "[$¥-411]#,##0"}
    path = create_workbook([["postcode", "v"], [2134, 10], [10001, 20], [94105, 30]], formats)
    assert "mixes $, €, ¥" in get_query_error(path, "SELECT sum(v) FROM data")
    assert execute_query(path, "SELECT postcode FROM data").rows[0] == ["02134"]


def test_ods_cells_keep_currency(get_query_error, workspace):
    rows = "".join(
        f'<table:table-row><table:table-cell office:value-type="currency" office:value="{value}"'
        f' office:currency="{currency}"/></table:table-row>'
        for value, currency in [(10, "USD"), (20, "EUR")]
    )
    with zipfile.ZipFile(path := workspace / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f'<a><table:table table:name="S">{rows}</table:table></a>')
    assert "mixes USD, EUR" in get_query_error(path, "SELECT sum(column_1) FROM data")
