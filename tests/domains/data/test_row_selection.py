"""Tests for which rows count as data. In the tables, " / " separates lines."""

import csv
import json
import random
from decimal import Decimal

import duckdb
import pytest

from agentkit.domains.data import loaders, raw_table

COUNT_AND_SUM = "SELECT count(*), sum(amount) FROM data"


def split_lines(text):
    return "".join(f"{line.strip()}\n" for line in text.split(" /"))


@pytest.mark.usefixtures("table_size")
@pytest.mark.parametrize(
    ("text", "expected_count", "expected_sum"),
    [
        (
            "Region,Item,Amount / North,A,10 / North,B,20 / North,Subtotal,30 / South,A,1"
            " / South,B,2 / South,Subtotal,3",
            4,
            33,
        ),
        ("Item,Currency,Amount / A,EUR,10 / B,EUR,20 / Total,EUR,30", 2, 30),
        ("Name,Amount / A,10 / B,20 / Total,30 / Average,15", 2, 30),
        ("Name,Amount / A,10 / B,20 / C,60 / Mean,30 / Median,20 / Max,60 / Sum,90", 3, 90),
        ("Name,Amount / A,1 / B,2 / ,3 / C,4 / D,5 / ,9 / ,12 / E,7 / ,7 / ,19", 5, 19),
        ("Name,Amount / A,1 / ,1 / C,4 / D,5 / ,9 / ,10", 3, 10),
        ("Area,Item,Amount / N,A,1 / N,B,2 / N,,3 / S,A,4 / S,,4 / ,,7", 3, 7),
        ("Ort;Amount / Nord;1,5 / Nord;2,5 / Nord Ergebnis;4 / Süd;3 / Gesamtergebnis;7", 3, 7),
        ("地区,Amount / 北,1 / 北,2 / 北 集計,3 / 南,4 / 南小计,4 / 总计,7", 3, 7),
        ("Year,Amount / 2025,10 / 2026,20 / Yhteensä,30", 2, 30),
        ("Name,Amount / Misc,5 / A,1 / B,2 / Subtotal,3 / Total,8", 3, 8),
        ("Name,Amount,Margin / A,10,0.2 / B,20,0.5 / Total,30,0.4", 2, 30),
        ("Item,Unit,Amount / A,EUR,1 / B,USD,5 / C,EUR,2 / Total,EUR,3 / Total,USD,5", 3, 8),
        ("Orders, March / Shop,Amount / A,5 / B,6", 2, 11),
        ("Shop,Amount, / A,5,provisional / B,6, / ,,See the annex", 2, 11),
        ("Name,Amount / A,10 / B,20 / C,30", 3, 60),
        ("Name,Amount / A,1 / B,2 / C,3 / ,4 / D,5", 5, 15),
        ("Name,Amount / A,1 / B,2 / C,3 / ,4 / ,10 / D,5", 5, 15),
        ("Id,Item,Amount / 1,A,1 / 2,B,2 / 3,C,4 / 4,Total,7 / 5,D,5", 4, 12),
        ("Name,Amount / BP,5 / Shell,7 / Total,13", 3, 25),
        ("Name,Amount / Ann,10 / Bo,20 / Max,20", 3, 50),
        ("Name,Amount / A,10 / ,10 / B,5 / Total,25", 3, 25),
        ("Name,Amount / Total A,5 / Total B,5 / Total C,10", 3, 20),
        ("Orders, March / / Shop,Amount / A,5 / B,6", 2, 11),
        ("Shop,Amount / A,5 / B,6 / Source: ONS, 2027", 2, 11),
        (
            "Shop,Amount / A,5 / B,6 / / Notes / 1,Provisional figure / Rounded, so, approximate",
            2,
            11,
        ),
        ("Year,Amount / 2025,5 / 2026,6 / Crown copyright 2027,", 2, 11),
        ("Shop,Amount,, / A,5,,Provisional / B,6,, / ,,,See the annex", 2, 11),
        ("Shop,Amount / A,5,,Provisional / B,6", 2, 11),
        ("Shop,Amount / A,5 / B,6 / Acme Widget Company,", 3, 11),
    ],
)
def test_only_data_rows_are_counted(execute_query, text, expected_count, expected_sum):
    assert execute_query(split_lines(text), COUNT_AND_SUM).rows == [[expected_count, expected_sum]]


@pytest.mark.usefixtures("table_size")
@pytest.mark.parametrize(
    ("text", "expected_count", "expected_note"),
    [
        (
            "Item,Units,Amount / North,, / A,1,10 / B,2,20 / Subtotal,3,30 / South,, / C,4,5"
            " / D,1,6 / Subtotal,5,11 / Total,8,41",
            4,
            "Left out the section headings (lines 2, 6).",
        ),
        (
            "Item,Amount / North, / A,1 / B,2 / Total North,3 / South / C,4 / Total South,4",
            3,
            "Left out the section headings (lines 2, 6).",
        ),
        (
            "Item,Units,Amount / North,, / A,1,10 / South,, / B,2,20",
            4,
            "may be section headings (lines 2, 4).",
        ),
        ("Item,Amount / A, / B,1 / C,2 / Total,3", 3, "may be section headings (line 2)."),
        (
            "Item,Amount / A, / B,1 / C,2 / Subtotal,3 / D,4 / E, / F,5 / Subtotal,9",
            6,
            "may be section headings (lines 2, 7).",
        ),
        ("Id,Item,Amount / 1,A,1 / 2,B,2 / / ,South, / 3,C,4", 4, "section headings (line 5)."),
        ("Name,Team / Ann,x / Bo,y / Cy,x / South, / Di,z", 5, "section headings (line 5)."),
        ("Item,Amount / A,1 / B,2" + " / S, / C,4" * 7, 16, "(lines 4, 6, 8, 10, 12 and 2 more)."),
    ],
)
def test_label_only_rows_are_reported(execute_query, text, expected_count, expected_note):
    result = execute_query(split_lines(text), "SELECT count(*) FROM data")
    assert result.rows == [[expected_count]]
    assert expected_note in " ".join(result.notes)


@pytest.mark.usefixtures("table_size")
@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
@pytest.mark.parametrize("units", ["NULL", "7"])
def test_label_only_row_is_reported_without_copy(
    execute_query, workspace, monkeypatch, name, units
):
    with duckdb.connect() as db:
        db.execute(
            f"COPY (FROM (VALUES ('A', 1, 10), ('B', 2, 20), ('South', {units}, NULL), ('C', 4, 5))"
            f" AS t(item, units, amount)) TO '{name}'"
        )
    if not loaders.MIN_IN_PLACE_BYTES:
        monkeypatch.delattr(raw_table, "create_table")
    result = execute_query(workspace / name, COUNT_AND_SUM)
    expected_suffixes = [f"(line {4 if name == 'a.csv' else 3})."] if units == "NULL" else []
    assert result.rows == [[4, 35]]
    assert [note.partition("section headings ")[2] for note in result.notes] == expected_suffixes


def test_total_after_many_rows_is_left_out(execute_query):
    text = "Name,Amount\n" + "A,1\n" * 25_000 + "Total,25000\nB,2\n"
    result = execute_query(text, COUNT_AND_SUM)
    assert result.rows == [[25_001, 25_002]]
    assert result.notes == ["Left out the “Total” row (line 25002)."]


def test_product_named_total_is_data(execute_query):
    text = "Product,Amount\n" + "Colgate Total,2\n" * 17_000
    assert execute_query(text, COUNT_AND_SUM).rows == [[17_000, 34_000]]


@pytest.mark.parametrize("cell", ["1", "x"])
def test_rows_that_widen_are_rejected_with_line(get_query_error, cell):
    text = "item,qty\n" + f"a,{cell}\n" * 5 + f"b,{cell},c\n" * 30
    assert "Line 7 of table.csv has 3 cells" in get_query_error(text, "FROM data")


@pytest.mark.parametrize("delimiter", ";|,")
def test_single_column_keeps_values_with_delimiters(execute_query, delimiter):
    tags = ["red", f"blue{delimiter}green", f"red{delimiter}blue", "pink"]
    assert execute_query("\n".join(["tags", *tags]), "FROM data").rows == [[tag] for tag in tags]


@pytest.mark.usefixtures("table_size")
@pytest.mark.parametrize("header", ["shop,amount", "shop,amount,"])
def test_trailing_separator_adds_no_column(execute_query, header):
    result = execute_query(f"{header}\nA,1,\nB,2,\nC,3,\n", "FROM data")
    assert (result.columns, result.rows) == (["shop", "amount"], [["A", 1], ["B", 2], ["C", 3]])


def test_wide_table_is_summed(execute_query):
    text = "".join(
        ",".join(f"c{index}" if not row else str(index + row) for index in range(2000)) + "\n"
        for row in range(21)
    )
    assert execute_query(text, "SELECT sum(c1999) FROM data").rows == [[20 * 1999 + 210]]


def generate_table(rng):
    """Return the data rows, and the same rows with random subtotals and notes."""
    style = rng.choice(["none", "Subtotal", "Zwischensumme", "unlabelled", "compound"])
    data_rows, rows = [], []
    for region in rng.sample(["North", "South", "East", "West"], rng.randint(1, 4)):
        group = [
            [region, rng.choice(["1.1", "1.10", "1.2", "007", "45E2"]), rng.randint(1, 90), amount]
            for _ in range(rng.randint(2, 6))
            if (amount := Decimal(rng.randint(-500, 500_000)) / 100)
        ]
        data_rows += group
        rows += group
        labels = {"unlabelled": [None, None], "compound": [f"{region} Total", None]}
        if style != "none":
            rows.append([*labels.get(style, [region, style]), *sum_figures(group)])
    if rng.random() < 0.5:
        rows.append(["Grand Total", None, *sum_figures(data_rows)])
    if rng.random() < 0.5:
        rows.append(["Source: the shop", None, None, None])
    return data_rows, rows


def sum_figures(rows):
    return [sum(row[2] for row in rows), sum(row[3] for row in rows)]


@pytest.mark.usefixtures("table_size")
@pytest.mark.parametrize("seed", range(6))
def test_every_format_and_size_gives_same_figures(execute_query, create_workbook, workspace, seed):
    rng = random.Random(seed)
    data_rows, rows = generate_table(rng)
    header = ["Region", "Part", "Units", "Amount"]
    sheet_rows = [*rng.choice([[], [["Sales"], []], [["Sales", "March"], []]]), header, *rows]
    create_workbook(sheet_rows)
    with (workspace / "a.csv").open("w", newline="") as stream:
        csv.writer(stream, delimiter=rng.choice(",;\t")).writerows(sheet_rows)
    (workspace / "a.jsonl").write_text(
        "\n".join(json.dumps(dict(zip(header, row, strict=True)), default=float) for row in rows)
    )
    with duckdb.connect() as db:
        db.execute("CREATE TABLE t (Region TEXT, Part TEXT, Units INT, Amount DECIMAL(12, 2))")
        db.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", rows)
        db.execute("COPY t TO 'a.parquet'")
    units, amount = sum_figures(data_rows)
    distinct_counts = [len({row[index] for row in data_rows}) for index in (0, 1)]
    sql = (
        "SELECT count(*), sum(units), sum(amount), count(DISTINCT region), count(DISTINCT part)"
        " FROM data"
    )
    for name in ("a.csv", "a.xlsx", "a.jsonl", "a.parquet"):
        assert execute_query(workspace / name, sql).rows == [
            [len(data_rows), units, float(amount), *distinct_counts]
        ], name
