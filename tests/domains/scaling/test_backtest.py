"""Tests of `agentkit autopilot --trace` and of policy performance in backtests."""

import csv
import re
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentkit.domains.scaling.backtest import Backtest
from agentkit.domains.scaling.config import AutopilotConfig
from agentkit.domains.scaling.policies.factory import create_policy
from agentkit.domains.scaling.policies.interface import Observation, PolicyParams
from agentkit.domains.scaling.prometheus import extract_selectors
from agentkit.domains.scaling.traces import read_trace

from support import get_corpus_directory
from support.cli import run_cli

POLICIES = ("predictive", "learned", "hpa", "rules")
START_TIME = datetime(2027, 3, 10, 23, 58)


def write_trace(requests, step_seconds=60, file_name="in.csv"):
    rows = (
        f"{(START_TIME + timedelta(seconds=step_seconds * index)).isoformat()},"
        f"{request_count:.0f}\n"
        for index, request_count in enumerate(requests)
    )
    Path(file_name).write_text("timestamp,requests\n" + "".join(rows))


def run_backtest(options="", trace_path="in.csv"):
    arguments = f"--capacity 100 --startup 3m --decisions out.csv --json {options}".split()
    result = run_cli("autopilot", "--trace", str(trace_path), *arguments)
    assert result.exit_code == 0, result.stderr
    with Path("out.csv").open() as stream:
        return result.json, [int(row["replicas"]) for row in csv.DictReader(stream)]


def generate_noisy_traffic(day_count, step_seconds=60, mean_requests=2000):
    seconds = np.arange(0, day_count * 86_400, step_seconds)
    daily_cycle = 1 + 0.5 * np.sin(2 * np.pi * seconds / 86_400)
    return np.random.default_rng(1).poisson(40 * daily_cycle) * mean_requests / 40


def test_replicas_are_billed_immediately_and_ready_after_startup():
    write_trace([700] * 10 + [2100] * 10 + [700] * 10)
    report, replicas = run_backtest("--policy hpa")
    # Scale-up occurs 1 row after the surge starts, and scale-down 5 rows after its last sample.
    assert replicas == [1] + [10] * 10 + [30] * 14 + [10] * 5
    assert report["policy"]["dropped"] == 4 * 1100
    assert report["policy"]["replica_hours"] == pytest.approx(sum(replicas[4:]) / 60)
    assert report["clairvoyant"]["dropped"] == 0
    assert report["clairvoyant"]["replica_hours"] == pytest.approx((13 * 21 + 13 * 7) / 60)


def test_hpa_applies_tolerance_and_scale_up_limit():
    write_trace([700] * 30 + [760] * 5 + [7000] * 5, step_seconds=15)
    _, replicas = run_backtest("--policy hpa")
    assert replicas[:4] == [1, 5, 10, 10]
    assert replicas[35:] == [10, 20, 40, 80, 100]


@pytest.mark.parametrize("policy", POLICIES)
def test_decision_depends_only_on_earlier_rows(policy):
    requests = generate_noisy_traffic(2, step_seconds=300)
    write_trace(requests, 300)
    _, original_replicas = run_backtest(f"--policy {policy}")
    requests[400:] *= 3
    write_trace(requests, 300)
    _, modified_replicas = run_backtest(f"--policy {policy}")
    assert len(modified_replicas) == len(requests)
    assert original_replicas[:401] == modified_replicas[:401]
    assert original_replicas[401] < modified_replicas[401]


@pytest.mark.parametrize(
    ("step_seconds", "mean_requests", "utilization"),
    [(60, 2000, 0.7), (300, 400, 0.85), (900, 50_000, 0.5)],
)
def test_predictive_policy_matches_hpa_cost_with_fewer_drops(
    step_seconds, mean_requests, utilization
):
    write_trace(generate_noisy_traffic(4, step_seconds, mean_requests), step_seconds)
    report, _ = run_backtest(f"--utilization {utilization} --max-replicas 5000 --warmup 1d")
    policy_score = report["policy"]
    assert policy_score["replica_hours"] == pytest.approx(report["hpa"]["replica_hours"], rel=0.1)
    assert policy_score["replica_hours"] == pytest.approx(
        report["hpa_same_cost"]["replica_hours"], rel=0.01
    )
    assert policy_score["dropped"] < report["hpa_same_cost"]["dropped"] / 1.5


def test_predictive_policy_scales_up_before_hourly_spike():
    write_trace(generate_noisy_traffic(2) / 10 + 1500 + 1500 * (np.arange(2880) % 60 < 5))
    report, _ = run_backtest("--warmup 1d")
    assert report["policy"]["dropped"] < report["hpa_same_cost"]["dropped"] / 20


@pytest.mark.parametrize("step_seconds", [15, 60])
def test_unforecast_surge_scales_up_at_next_step(step_seconds):
    write_trace([*generate_noisy_traffic(1, step_seconds), 4500, 4500], step_seconds)
    assert run_backtest("--utilization 0.85")[1][-1] >= 45


def test_predictive_policy_without_history_starts_at_hpa_replica_count():
    policy = create_policy(AutopilotConfig(), PolicyParams(15, 60, 0.7, 1, 500))
    assert policy.recommend_action(Observation(0, 100, 100, 70, 70, 7000)).action == "hold"


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.floats(0, 1e9), st.integers(1, 60)), min_size=1, max_size=6),
    st.sampled_from([1, 45, 60, 420, 3600, 86_400]),
    st.sampled_from(POLICIES),
)
def test_policies_respect_replica_and_step_limits_for_any_traffic(plateaus, step_seconds, policy):
    requests = np.concatenate(
        [np.zeros(5), *(np.full(row_count, level) for level, row_count in plateaus)]
    )
    backtest = Backtest(requests, 100, PolicyParams(step_seconds, step_seconds, 0.7, 2, 40))
    config = AutopilotConfig(policy=policy, max_step=3, interval=step_seconds)
    with np.errstate(all="raise", under="ignore"):
        replicas = backtest.simulate_policy(create_policy(config, backtest.params), config)
    assert 2 <= replicas.min() <= replicas.max() <= 40
    assert np.abs(np.diff(replicas)).max() <= 3


def test_predictive_policy_drops_3x_fewer_requests_than_hpa_on_public_traces():
    ratios = []
    for path in sorted(get_corpus_directory("traces").glob("*.csv")):
        trace = read_trace(path)
        for utilization in (0.7, 0.85):
            params = PolicyParams(trace.step_seconds, 180, utilization, 1, 1000)
            backtest = Backtest(trace.requests, trace.requests.mean() / 20, params, 3 * 86_400)
            policy_score = backtest.compute_score(
                backtest.simulate_policy(
                    create_policy(AutopilotConfig(), params), AutopilotConfig()
                )
            )
            _, hpa_score = backtest.match_hpa_cost(policy_score.replica_hours)
            hpa_replica_hours = backtest.compute_score(
                backtest.simulate_hpa(utilization)
            ).replica_hours
            assert policy_score.replica_hours == pytest.approx(hpa_replica_hours, rel=0.15)
            if max(policy_score.dropped_percent, hpa_score.dropped_percent) >= 0.001:
                ratios.append(hpa_score.dropped / max(policy_score.dropped, 1e-9))
    assert median(ratios) >= 3
    assert min(ratios) >= 1 / 1.05


def test_report_prints_table_and_escapes_file_name_in_svg():
    write_trace(generate_noisy_traffic(1), file_name="a<b>&.csv")
    arguments = "autopilot --trace a<b>&.csv --capacity 100 --utilization 0.9 --plot p.svg"
    result = run_cli(*arguments.split())
    assert re.search(
        r"(?s)Replica-hours.*predictive.*HPA at 90%.*clairvoyant.*x fewer", result.stdout
    )
    plot = ElementTree.parse("p.svg").getroot()  # noqa: S314 (trusted test output)
    assert "a<b>&.csv" in plot.itertext()
    assert len(plot.findall("{*}polyline")) == 2


REQUEST_COUNTS = (1200, 980, 15_300, 0, 1100, 1250)
TIMESTAMPS = [START_TIME + timedelta(minutes=index) for index in range(len(REQUEST_COUNTS))]


@pytest.mark.parametrize(
    ("header", "row_template"),
    [
        ("\ufeffTimestamp, Requests\r", "{0:%Y-%m-%d %H:%M}, {1}\r"),
        ("Traffic export\n\nrequests;timestamp", "{1},0;{0:%d.%m.%Y %H:%M}"),
        ("Time,Host,Request count", '{0:%m/%d/%Y %I:%M %p},a,"{1:,}"'),
        ("timestamp\trequests", "{0:%d/%m/%y %H:%M:%S}\t{1}.0"),
        ("timestamp,value", "{2},{1}"),
        ("timestamp,requests", "{3:.9f},{1}"),
        ("timestamp,requests", "{2}000,{1:e}"),
        ("timestamp,requests", "{0:%Y-%m-%dT%H:%M:%S}+05:30,{1}"),
    ],
)
def test_trace_formats_parse_to_identical_values(header, row_template):
    day = timedelta(days=1)
    rows = [
        row_template.format(
            timestamp,
            request_count,
            int(timestamp.timestamp()),
            (timestamp - datetime(1899, 12, 30)) / day,
        )
        for timestamp, request_count in zip(TIMESTAMPS, REQUEST_COUNTS, strict=True)
    ]
    for ordered_rows in (rows, rows[::-1]):
        Path("in.csv").write_text("\n".join([header, *ordered_rows]), encoding="utf-8")
        trace = read_trace(Path("in.csv"))
        assert (trace.step_seconds, tuple(trace.requests)) == (60, REQUEST_COUNTS)


def test_missing_rows_are_forward_filled_and_omitted_from_decisions():
    rows = [
        f"{timestamp},{request_count}"
        for timestamp, request_count in zip(TIMESTAMPS, REQUEST_COUNTS, strict=True)
    ]
    Path("in.csv").write_text(
        "\n".join(["timestamp,requests", *rows[:3], f"{TIMESTAMPS[4]},", rows[5]])
    )
    assert read_trace(Path("in.csv")).requests.tolist() == [1200, 980, *[15_300] * 3, 1250]
    report, replicas = run_backtest()
    assert report["notes"] == ["2 missing rows took the last known count."]
    assert len(replicas) == 5


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("timestamp,requests\n", "A trace needs 2 to"),
        ("a,b,c\n1,2,3\n4,5,6", "Rename two of them to timestamp and requests"),
        ("timestamp,requests\n0,5\n60,-5", "Line 3 of in.csv: “-5” is not a valid request count"),
        ("timestamp,requests\n0,5\n60,inf", "Line 3"),
        ("timestamp,requests\n0,5\nnoon,5\n120,5", "Line 3 of in.csv: “noon” is not a time"),
        ("timestamp,requests\n0,5\n60,5\n60,6\n120,5", "Line 4 of in.csv: “60” duplicates"),
        ("timestamp,requests\n0,5\n60,5\n120,5\n9999999,5", "Line 5 of in.csv: “9999999” is too"),
        ("timestamp;requests\n0;1.234\n60;900", "“1.234” has an ambiguous decimal mark"),
        ("timestamp,requests\n0,n/a\n60,n/a", "no request counts"),
        ("timestamp,requests\n0,5\n60,5", "Use a longer trace"),
    ],
)
def test_invalid_trace_error_includes_line_number_and_fix(text, expected_message):
    Path("in.csv").write_text(text)
    result = run_cli("autopilot", "--trace", "in.csv", "--capacity", "1", "--decisions", "out.csv")
    assert result.exit_code == 1
    assert expected_message in result.stderr
    assert not Path("out.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("", "requires --capacity"),
        ("--capacity 1 --decisions ./in.csv", "is the trace"),
        ("--capacity 1 --decisions no/out.csv", "does not exist"),
        ("--capacity 1 --plot p.png", "such as p.svg"),
        ("--capacity 1 --policy llm", "cannot be backtested"),
        ("--capacity 1 --min-replicas 5 --max-replicas 4", "5 exceeds --max-replicas 4"),
        ("--capacity 1 --steps 3", "cannot be used with --trace"),
    ],
)
def test_invalid_options_are_rejected_without_modifying_trace(arguments, expected_message):
    write_trace(REQUEST_COUNTS)
    result = run_cli("autopilot", "--trace", "in.csv", *arguments.split())
    assert result.exit_code == 2
    assert expected_message in result.stderr
    assert tuple(read_trace(Path("in.csv")).requests) == REQUEST_COUNTS


@pytest.mark.parametrize(
    ("query", "expected_selectors"),
    [
        ('sum by (pod) (rate(a_total{x="}",y=~"5.."}[2m:10s]))', ['a_total{x="}",y=~"5.."}']),
        ("a / on (pod) group_left (node) b:c offset 5m or vector(1e-9)", ["a", "b:c"]),
        ('label_replace({__name__="a"}, "to", "$1", "from", "(.*)") > bool 1', ['{__name__="a"}']),
        ("max(orders) without (id) unless only_once # a note", ["orders", "only_once"]),
    ],
)
def test_extract_selectors_returns_series_selectors_of_query(query, expected_selectors):
    assert extract_selectors(query) == expected_selectors
