"""Tests for `query_table`."""

import sqlite3
from datetime import date

import duckdb
import openpyxl
import pytest

SALES_CSV = "Order ID,Date,Region,Amount\n007,2027-03-01,North,1200.50\n008,2027-03-02,South,0.10\n"
BY_REGION_SQL = (
    'SELECT region, sum(amount), max("Order ID"), max(date) FROM data GROUP BY 1 ORDER BY 1;'
)
EXPECTED_ROWS = [["North", 1200.5, "007", "2027-03-01"], ["South", 0.1, "008", "2027-03-02"]]


@pytest.fixture
def sales_path(workspace):
    (path := workspace / "sales.csv").write_text(SALES_CSV)
    return path


def test_call_without_sql_describes_table(harness, sales_path):
    outcome = harness.call_tool("query_table", path="sales")
    assert outcome.result["columns"] == ["order_id", "date", "region", "amount"]
    assert outcome.result["rows"][0] == ["007", "2027-03-01", "North", 1200.5]
    assert outcome.view.text == "sales.csv has 2 rows and 4 columns."
    assert outcome.view.rows[3] == ["amount", "number", "0", "0.1", "1200.5"]


def test_result_view_includes_cleanup_notes(harness, sales_path):
    sales_path.write_text(SALES_CSV + "Total,,,1200.60\n")
    outcome = harness.call_tool("query_table", path="sales.csv", sql=BY_REGION_SQL)
    assert outcome.result["rows"] == EXPECTED_ROWS
    assert "Left out the “Total” row (line 4)." in outcome.view.text


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a[1].parquet", "a.xlsx", "a.sqlite"])
def test_all_file_formats_return_identical_rows(execute_query, sales_path, workspace, name):
    path = workspace / name
    header = ("Order ID", "Date", "Region", "Amount")
    rows = [("007", date(2027, 3, 1), "North", 1200.5), ("008", date(2027, 3, 2), "South", 0.1)]
    if name.endswith("xlsx"):
        workbook = openpyxl.Workbook()
        for row in (header, *rows):
            workbook.active.append(row)
        workbook.save(path)
    elif name.endswith("sqlite"):
        with sqlite3.connect(path) as db:
            db.execute(f"CREATE TABLE orders {header}")
            db.executemany("INSERT INTO orders VALUES (?, ?, ?, ?)", rows)
    else:
        duckdb.connect().execute(f"COPY (FROM 'sales.csv') TO '{name}'")
    if name.endswith("jsonl"):
        path.write_text(path.read_text(), encoding="utf-8-sig")
    assert execute_query(path, BY_REGION_SQL).rows == EXPECTED_ROWS


def test_json_supports_nested_and_missing_values(execute_query, workspace):
    (path := workspace / "a.jsonl").write_text('{"n": 1, "u": {"a": [1]}}\n\n{"n": "N/A"}\n')
    assert execute_query(path, "SELECT sum(n), max(u) FROM data").rows == [[1, {"a": [1]}]]


def test_sqlite_tables_can_be_joined(harness, workspace):
    with sqlite3.connect(workspace / "shop.db") as db:
        db.executescript(
            "CREATE TABLE people AS SELECT 1 AS id, 'Ann' AS name, x'00' AS photo;"
            "CREATE TABLE Orders AS SELECT 1 AS person, 2.5 AS amount"
        )
    sql = "SELECT name, amount FROM orders JOIN people ON id = person"
    assert harness.expect_result("query_table", path="shop.db", sql=sql)["rows"] == [["Ann", 2.5]]


@pytest.mark.parametrize(
    "sql",
    [
        "DROP VIEW data",
        "SELECT 1; SELECT 2",
        "COPY data TO 'sales.csv'",
        "ATTACH 'x.db'",
        "INSTALL httpfs",
        "SET enable_external_access = true",
        "FROM read_text('.env')",
        "FROM read_csv('other.csv')",
        "FROM 'other.csv'",
        "FROM glob('*')",
    ],
)
def test_non_select_statements_and_other_files_are_rejected(
    get_query_error, sales_path, workspace, sql
):
    for name in (".env", "other.csv"):
        (workspace / name).write_text("a\nhunter2\n")
    assert "only" in get_query_error(sales_path, sql).lower()
    assert sales_path.read_text() == SALES_CSV


def test_protected_file_cannot_be_queried(harness, workspace):
    (workspace / ".env").write_text("A=1")
    (workspace / "a.csv").symlink_to(".env")
    assert "is protected" in harness.expect_error("query_table", path="a.csv")


def test_worker_does_not_import_workspace_modules(harness, sales_path, workspace):
    (workspace / "duckdb.py").write_text("raise SystemExit('imported')")
    assert harness.expect_result("query_table", path="sales.csv", sql="SELECT count(*) FROM sales")[
        "rows"
    ] == [[2]]


def test_query_error_lists_columns(harness, sales_path):
    assert "amount (number)" in harness.expect_error(
        "query_table", path="sales.csv", sql="SELECT x FROM data"
    )


@pytest.mark.parametrize("name", ["a.parquet", "a.db", "a.jsonl"])
def test_corrupt_file_error_includes_file_name(get_query_error, workspace, name):
    (path := workspace / name).write_text("nonsense " * 50)
    assert f"Cannot read {name}" in get_query_error(path, None)


def test_large_result_is_truncated_in_order_or_rejected(execute_query, get_query_error, sales_path):
    result = execute_query(sales_path, "FROM range(5000) ORDER BY 1 DESC")
    assert (result.rows, result.truncated) == ([[value] for value in range(4999, 3999, -1)], True)
    assert "over 5 MB" in get_query_error(sales_path, "SELECT repeat('x', 6000000)")


@pytest.mark.parametrize(
    "sql", ["SELECT strlen(repeat('x', 4000000000))", "SELECT range(900000000)"]
)
def test_query_memory_limit_is_enforced(harness, sales_path, sql):
    assert "memory_mb" in harness.expect_error("query_table", path="sales.csv", sql=sql)


def test_query_timeout_is_enforced(harness, sales_path):
    harness.write_config("[data]\ntimeout = 1")
    sql = "SELECT sum(hash(range)) FROM range(1000000000000)"
    assert "timed out" in harness.expect_error("query_table", path="sales.csv", sql=sql)


def test_name_that_matches_several_tables_lists_them(harness, create_file):
    create_file("sales-2027.csv", "n\n1\n", age_seconds=60)
    create_file("wholesales.csv", "n\n2\n")
    assert "wholesales.csv, sales-2027.csv" in harness.expect_error("query_table", path="sales")
    create_file("sales.csv", "n\n3\n", age_seconds=90)
    assert harness.expect_result("query_table", path="sales")["path"] == "sales.csv"
