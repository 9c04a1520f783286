"""Tests for header, footer and delimiter detection in CSV files and workbooks."""

import csv
from datetime import datetime

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentkit import AgentkitError
from agentkit.workspace.tables.sheets import read_rows

CLEAN_CSV = "Room Name,Seats,Floor\nA101,10,1\nB202,20,2\n"
EXPECTED_ROWS = [
    {"room_name": "A101", "seats": "10", "floor": "1"},
    {"room_name": "B202", "seats": "20", "floor": "2"},
]


@pytest.fixture
def parse_csv(workspace):
    def write_and_parse(text, **options):
        path = workspace / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_rows(path, **options)

    return write_and_parse


def get_cell_values(table):
    return [list(row.cells.values()) for row in table.rows]


@pytest.mark.parametrize(
    ("text", "expected_note"),
    [
        ("\ufeff" + CLEAN_CSV.replace("\n", "\r\n"), None),
        (CLEAN_CSV.replace("\n", "\r"), None),
        (CLEAN_CSV.replace(",", ";"), None),
        (CLEAN_CSV.replace(",", "\t"), None),
        (CLEAN_CSV.replace(",", " | "), None),
        ("sep=;\n" + CLEAN_CSV.replace(",", ";"), None),
        (CLEAN_CSV.replace("\n", ",\n") + ",,,\n  \n", None),
        (CLEAN_CSV.replace("Room Name", " ROOM\xa0NAME ").replace("\nB", "\n\nB"), None),
        ("Rooms, March\n\n" + CLEAN_CSV.replace(",", ";"), "above the table"),
        ("Rooms,,\n" + CLEAN_CSV, "above the table"),
        ("By,Ann\nOn,2027-03-01\nSite,HQ\nRows,2\n" + CLEAN_CSV, "above the table"),
        ("Where,Size,Size\n" + CLEAN_CSV, "above the table"),
        ("Room Name,Size,\n,Seats,Floor\nA101,10,1\nB202,20,2\n", "above the table"),
        (CLEAN_CSV.replace("Floor\n", "Floor\n,people,level\n"), "units on line 2"),
        (CLEAN_CSV + "Total,30,\n", "“Total” row (line 4)"),
        (CLEAN_CSV + "合计,30,3\n", "“合计” row"),
        (CLEAN_CSV + ",30,\n", "row of totals"),
        (CLEAN_CSV + "Total (2 rooms),30,\n", "row of totals"),
        (CLEAN_CSV.replace("\nB", "\nWest total,10,\nB"), "row of totals (line 3)"),
        (CLEAN_CSV + "TOTAL:,30,\nSource: facilities\n", "remarks"),
        (CLEAN_CSV.replace("\nB", "\nRoom Name,Seats,Floor\nB"), "repeat of the header"),
        (f"```csv\n{CLEAN_CSV}```\n", "remarks"),
    ],
)
def test_export_variants_parse_to_identical_rows(parse_csv, text, expected_note):
    table = parse_csv(text)
    assert [row.cells for row in table.rows] == EXPECTED_ROWS
    if expected_note:
        assert expected_note in " ".join(table.notes)
    else:
        assert not table.notes


def test_rows_preserve_source_line_numbers(parse_csv):
    table = parse_csv('Title\n\nname,note\na,"two\nlines"\n\nb,c\n')
    assert [(row.line, row.cells["note"]) for row in table.rows] == [(4, "two\nlines"), (7, "c")]


@pytest.mark.parametrize(
    ("text", "expected_columns", "expected_first_row"),
    [
        (",name,city\nx,Ann,Oslo\ny,Bo,Rome\n", "column_1 name city", "x Ann Oslo"),
        ("Ann,31\nBo,45\n", "column_1 column_2", "Ann 31"),
        ("region,2026,2027\nN,5,6\n", "region 2026 2027", "N 5 6"),
        ("a,A,Margin %\n1,2,3\n", "a a_2 margin_percent", "1 2 3"),
        ("Report\namount\n1\n2\n", "amount", "1"),
        ("name\nAnn\nBo\n", "name", "Ann"),
        ("On:,2027-03-01\n\nname,age\nAnn,31\n", "name age", "Ann 31"),
        ("name,age\nAnn,n/a\nBo,3\n", "name age", "Ann n/a"),
        ("price;tax\n1,5;0,2\n", "price tax", "1,5 0,2"),
    ],
)
def test_irregular_headers_are_detected(parse_csv, text, expected_columns, expected_first_row):
    table = parse_csv(text)
    assert (table.columns, get_cell_values(table)[0]) == (
        expected_columns.split(),
        expected_first_row.split(),
    )


def test_total_label_without_matching_sum_is_data(parse_csv):
    table = parse_csv("company,sales\nBP,5\nShell,7\nTotal,9\nEni,2\nTotal Wine,4\n")
    assert len(table.rows) == 5
    assert "Kept “Total”" in table.notes[0]


def test_subtotal_of_single_row_group_is_excluded(parse_csv):
    table = parse_csv("item,n\nx,1\ny,2\nTotal,3\nz,4\nTotal,4\nw,5\n")
    assert get_cell_values(table) == [["x", "1"], ["y", "2"], ["z", "4"], ["w", "5"]]


def test_short_row_is_padded_with_note(parse_csv):
    table = parse_csv(CLEAN_CSV + "C303,5\n")
    assert get_cell_values(table)[-1] == ["C303", "5", ""]
    assert "line 4" in table.notes[0]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (CLEAN_CSV + "C303,1,200,3\n", "Line 4 of table.csv has 4 cells"),
        (CLEAN_CSV + '"C303,5,3\nD404,1,4\n', "Line 4 of table.csv has an unterminated"),
        ("\n,,\n", "empty"),
        (CLEAN_CSV.encode("utf-16"), "encoding="),
        (b"PK\0\0", "binary"),
    ],
)
def test_parse_error_reports_its_cause(parse_csv, text, expected_message):
    with pytest.raises(AgentkitError, match=expected_message):
        parse_csv(text)


def test_encoding_argument_is_applied(parse_csv):
    assert get_cell_values(parse_csv("名,数\n甲,1\n".encode("gb18030"), encoding="gb18030")) == [
        ["甲", "1"]
    ]


def test_workbook_defaults_to_first_tabular_sheet(workspace):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Prepared by Ann"])
    sheet = workbook.create_sheet("Rooms")
    sheet["B2"] = "Our rooms"
    sheet.append([None, "Room", "Seats", "Opened"])
    sheet.append([None, "007", 10.0, datetime(2027, 3, 1)])
    workbook.save(path := workspace / "a.xlsx")
    table = read_rows(path)
    assert [(row.line, row.cells) for row in table.rows] == [
        (4, {"room": "007", "seats": "10", "opened": "2027-03-01"})
    ]
    assert "Read the sheet Rooms" in table.notes[0]
    assert read_rows(path, sheet="sheet").columns == ["prepared_by_ann"]
    with pytest.raises(AgentkitError, match="Did you mean Rooms"):
        read_rows(path, sheet="Room")
    path.write_text("no workbook")
    with pytest.raises(AgentkitError, match="as a workbook"):
        read_rows(path)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.text('xy,;"\n 中').map("a{}z".format), st.integers()), max_size=15),
    st.sampled_from(",;\t"),
)
def test_csv_writer_output_round_trips(workspace, rows, delimiter):
    with (path := workspace / "a.csv").open("w", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows([("name", "n"), *rows])
    assert get_cell_values(read_rows(path)) == [[name, str(number)] for name, number in rows]


def test_vertically_merged_cell_is_repeated_in_each_row(workspace):
    workbook = openpyxl.Workbook()
    for row in (["floor", "room"], ["First", "A101"], [None, "A102"]):
        workbook.active.append(row)
    workbook.active.merge_cells("A2:A3")
    workbook.save(path := workspace / "a.xlsx")
    assert get_cell_values(read_rows(path)) == [["First", "A101"], ["First", "A102"]]
