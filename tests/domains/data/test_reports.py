"""Tests for `make_report`. The clock is fixed at 2027-03-10, so "last week" is 1-7 March."""

import re

import pytest

SALES_CSV = """Sales export

Order ID,Date,Region,Units,Amount
1,2027-02-22,North,1,$500.00
2,2027-03-01,North,1,$10.00
3,2027-03-01,South,1,$12.00
4,2027-03-02,North,1,$11.00
5,2027-03-04,<script>alert(1)</script>,1,$9.00
6,2027-03-07,South,1,"$1,000.50"
7,2027-03-07,South,1,N/A
8,2027-03-08,North,1,$99.00
Total,,,8,"$1,641.50"
"""


@pytest.fixture
def call_make_report(harness, workspace):
    def write_csv_and_call(csv_text, **args):
        (workspace / "a.csv").write_text(csv_text)
        return harness.call_tool("make_report", path="a.csv", **args)

    return write_csv_and_call


def test_single_call_writes_undoable_report_for_period(harness, workspace):
    (workspace / "data").mkdir()
    (workspace / "data/Sales 2027.csv").write_text(SALES_CSV)
    outcome = harness.call_tool("make_report", path="sales", when="last week")
    assert outcome.result["path"] == "data/Sales 2027-report.html"
    assert outcome.result["summary"] == (
        "Total amount is $1,042.50 over 6 rows (1 Mar 2027 to 7 Mar 2027). "
        "That is +108.5% on the period before ($500.00). "
        "The highest day is Sun 7 Mar, with $1,000.50. By region, South leads with $1,012.50. "
        "1 row is far from the rest."
    )
    figures = outcome.result["figures"]
    assert [day["total"] for day in figures["trend"]] == [22, 11, 0, 9, 0, 0, 1000.5]
    assert figures["outliers"] == [[6, "2027-03-07", "South", 1, 1000.5]]
    assert f"$1,000.50 {'█' * 20} Sun 7 Mar" in outcome.view.body

    html = (path := workspace / outcome.result["path"]).read_text()
    for expected_fragment in (
        "$1,042.50",
        "<svg",
        "“Total” row (line 12)",
        "no amount",
        "&lt;script&gt;",
    ):
        assert expected_fragment in html
    assert not re.search(r"<script|<link|src=|href=|url\(", html)

    assert (
        "Replace data/Sales"
        in harness.preview_change("make_report", path="sales", when="last week").preview
    )
    harness.undo_changes()
    assert not path.exists()


@pytest.mark.parametrize(
    ("csv_text", "args", "expected_summary"),
    [
        ("item,qty,unit price\na,2,1.5\nb,3,2\n", {}, "Total qty × unit_price is 9 over 2 rows."),
        ("id,team\n1,a\n2,a\n3,b\n", {}, "The table has 3 rows. By team, a leads with 2."),
        ("team,a,b\nx,1,-2\ny,2,-3\n", {"value": "B", "by": "Teams"}, "Total b is -5 over"),
        ("year,sales tax,net\n2026,1,5.5\n2027,2,6\n", {}, "Total net is 11.50"),
        ("date,n\n2025-01-01,1\n2026-06-30,4\n", {}, "The highest month is Jun 2026"),
        ("date,n\n2027-01-01,4\n2027-02-28,5\n", {"when": "last month"}, "+25.0%"),
    ],
)
def test_measure_column_is_inferred_or_explicit(call_make_report, csv_text, args, expected_summary):
    assert expected_summary in call_make_report(csv_text, **args).result["summary"]


def test_truncated_breakdown_sums_to_total(call_make_report):
    rows = "".join(f"city {index},{index}\n" for index in range(15))
    groups = call_make_report(f"city,amount\n{rows * 2}").result["figures"]["breakdowns"]["city"]
    assert (groups[-1]["label"], sum(group["total"] for group in groups)) == ("5 others", 210)


@pytest.mark.parametrize(
    ("csv_text", "args", "expected_message"),
    [
        (SALES_CSV, {"when": "yesterday"}, "Its dates are 22 Feb 2027 to 8 Mar 2027"),
        (SALES_CSV, {"output": "a.csv"}, "such as a.html"),
        (SALES_CSV, {"by": "regoin"}, "Did you mean region"),
        (SALES_CSV, {"value": "region"}, "is not numeric"),
        (SALES_CSV.replace("$9.00", "ask Bo"), {}, "“ask Bo” on line 8"),
        ("date,n\n03/04/2027,1\n", {}, "dates=dmy"),
        ("a,n\nx,1\n", {"when": "last week"}, "no date column"),
    ],
)
def test_invalid_report_request_is_rejected_without_writing(
    call_make_report, workspace, csv_text, args, expected_message
):
    assert expected_message in call_make_report(csv_text, **args).message
    assert [path.name for path in workspace.iterdir()] == ["a.csv"]


@pytest.mark.parametrize("name", ["order_id", "OrderID", "Invoice", "beleg"])
def test_identifier_is_not_summed(call_make_report, name):
    outcome = call_make_report(f"{name},shop\n1001,a\n1002,b\n1003,a\n1004,a\n")
    assert outcome.result["summary"].startswith("The table has 4 rows.")


def test_each_currency_is_totalled_separately(call_make_report, workspace):
    outcome = call_make_report("item,currency,amount\na,USD,10\nb,JPY,3000\nc,USD,5\n")
    assert outcome.result["summary"] == (
        "The table has 3 rows. Total amount is 15 USD over 2 rows. "
        "Total amount is 3,000 JPY over 1 row."
    )
    html = (workspace / outcome.result["path"]).read_text()
    assert "3,000 JPY" in html
    assert "3,015" not in html


def test_date_column_is_reported_and_selectable(call_make_report):
    text = "ordered,shipped,amount\n2027-02-20,2027-03-02,5\n2027-03-03,2027-03-09,7\n"
    figures = call_make_report(text, when="last week").result["figures"]
    assert figures["total"] == 7
    assert "Rows are dated by ordered. For shipped, give date_column=NAME." in figures["notes"]
    outcome = call_make_report(text, when="last week", date_column="shipped")
    assert outcome.result["figures"]["total"] == 5


def test_equally_likely_measures_require_value(call_make_report):
    outcome = call_make_report("shop,gross amount,net amount\na,12,10\n")
    assert "gross_amount and net_amount. Give value=NAME." in outcome.message
