"""Benchmark of dropped requests for each scaling policy, against HPA tuned to the same cost.

    AGENTKIT_CORPORA=DIR uv run python benchmarks/backtest.py corpus [POLICY…]
    AGENTKIT_CORPORA=DIR uv run python benchmarks/backtest.py leave-one-out
    uv run python benchmarks/backtest.py generated [POLICY…]
    uv run python benchmarks/backtest.py speed

Replicas start in 3 minutes, and the first 3 days are unscored. A case is excluded if both the
policy and HPA drop under 0.001% of requests.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from scaling_traffic import generate_traffic

from agentkit.domains.scaling.backtest import Backtest
from agentkit.domains.scaling.config import AutopilotConfig
from agentkit.domains.scaling.policies.factory import create_policy
from agentkit.domains.scaling.policies.forecast import Hyperparameters
from agentkit.domains.scaling.policies.interface import Observation, PolicyParams
from agentkit.domains.scaling.policies.predictive import PredictivePolicy
from agentkit.domains.scaling.traces import read_trace

UTILIZATIONS = (0.7, 0.85)
TUNING_VARIATIONS = {
    "quantile": (0.95, 0.99),
    "season_width_seconds": (3600, 14_400),
    "hysteresis": (0.03, 0.25),
}


def generate_cases(traces):
    for trace_name, requests, step_seconds, mean_replicas in traces:
        for utilization in UTILIZATIONS:
            scaling_parameters = PolicyParams(step_seconds, 180, utilization, 1, 100_000)
            yield (
                trace_name,
                Backtest(requests, requests.mean() / mean_replicas, scaling_parameters, 3 * 86_400),
            )


def load_corpus_traces():
    for path in sorted(Path(os.environ["AGENTKIT_CORPORA"], "traces").glob("*.csv")):
        trace = read_trace(path)
        yield path.stem, trace.requests, trace.step_seconds, 20


def generate_traces():
    for seed in range(60):
        yield f"seed {seed}", *generate_traffic(seed), (20, 4, 200)[seed % 3]


def measure_policy(backtest, policy):
    """Return HPA's drops over `policy`'s, `policy`'s drop percentage, and its cost over HPA's.

    The drop ratio uses HPA tuned to the same cost. The cost ratio uses HPA at the same target.
    """
    policy_score = backtest.compute_score(backtest.simulate_policy(policy, AutopilotConfig()))
    _, hpa_score = backtest.match_hpa_cost(policy_score.replica_hours)
    drop_ratio = hpa_score.dropped / policy_score.dropped if policy_score.dropped else np.inf
    if max(policy_score.dropped_percent, hpa_score.dropped_percent) < 0.001:
        drop_ratio = np.nan
    cost_ratio = (
        policy_score.replica_hours
        / backtest.compute_score(backtest.simulate_hpa(backtest.params.utilization)).replica_hours
    )
    return drop_ratio, policy_score.dropped_percent, cost_ratio


def format_ratio_summary(ratios):
    ratios = np.array(ratios)[~np.isnan(ratios)]
    return (
        f"median {np.median(ratios):.2f}x, worst {ratios.min():.2f}x, "
        f"over 5% more drops in {(ratios < 1 / 1.05).sum()} of {len(ratios)}"
    )


def compare_policies(traces, policy_names):
    cases = list(generate_cases(traces))
    for policy_name in policy_names or ["predictive"]:
        results = []
        for trace_name, backtest in cases:
            results.append(
                measure_policy(
                    backtest, create_policy(AutopilotConfig(policy=policy_name), backtest.params)
                )
            )
            drop_ratio, dropped_percent, cost_ratio = results[-1]
            case_label = f"{policy_name} {trace_name} at {backtest.params.utilization}"
            print(
                f"{case_label:40} {drop_ratio:9.2f}x  drops {dropped_percent:7.4f}%  cost"
                f" {cost_ratio:.2f} of HPA's"
            )
        drop_ratios, _, cost_ratios = zip(*results, strict=True)
        print(
            f"{policy_name}: {format_ratio_summary(drop_ratios)}; cost {min(cost_ratios):.2f} to"
            f" {max(cost_ratios):.2f} of HPA's\n"
        )


def run_leave_one_out():
    """Score each trace with the tuning that performs best on the other traces."""
    tunings = [Hyperparameters()]
    tunings += [
        replace(Hyperparameters(), **{field_name: value})
        for field_name, values in TUNING_VARIATIONS.items()
        for value in values
    ]
    trace_names, backtests = zip(*generate_cases(load_corpus_traces()), strict=True)
    ratios = np.array(
        [
            [
                measure_policy(backtest, PredictivePolicy(backtest.params, tuning))[0]
                for backtest in backtests
            ]
            for tuning in tunings
        ]
    )
    held_out_ratios = []
    for trace_name in dict.fromkeys(trace_names):
        held_out_mask = np.array(trace_names) == trace_name
        best_index = np.nanmean(np.log(ratios[:, ~held_out_mask].clip(0.1, 10)), axis=1).argmax()
        held_out_ratios += ratios[best_index, held_out_mask].tolist()
        print(
            f"{trace_name:16} {ratios[best_index, held_out_mask].round(2)} with"
            f" {tunings[best_index]}"
        )
    print(f"held out: {format_ratio_summary(held_out_ratios)}")


def benchmark_speed():
    requests = next(
        rows
        for rows, step_seconds in (generate_traffic(seed, day_count=21) for seed in range(99))
        if step_seconds == 60
    )
    timestamps = np.datetime64("2027-03-01T00:00:00") + 60 * np.arange(len(requests))
    with tempfile.TemporaryDirectory() as directory:
        rows = (
            f"{timestamp},{2000 * request_count:.0f}\n"
            for timestamp, request_count in zip(timestamps, requests, strict=True)
        )
        Path(directory, "in.csv").write_text("timestamp,requests\n" + "".join(rows))
        options = "autopilot --trace in.csv --capacity 100 --startup 3m --decisions out.csv"
        command = [Path(sys.executable).with_name("agentkit"), *options.split()]
        start_time = time.perf_counter()
        environment = os.environ | {"AGENTKIT_HOME": directory}
        subprocess.run(command, cwd=directory, env=environment, check=True, capture_output=True)
        print(f"three weeks of minutes, as a command: {time.perf_counter() - start_time:.2f} s")
    policy, durations_ms = PredictivePolicy(PolicyParams(60, 180, 0.7, 1, 1000)), []
    for row_index, demand in enumerate((20 * requests).tolist()):
        start_time = time.thread_time()
        policy.recommend_action(Observation(60 * row_index, 30, 30, demand, 70, demand))
        durations_ms.append(1000 * (time.thread_time() - start_time))
    print(
        f"a decision, in CPU time: median {np.median(durations_ms):.3f} ms, slowest"
        f" {max(durations_ms):.2f} ms"
    )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["corpus", *names]:
            compare_policies(load_corpus_traces(), names)
        case ["generated", *names]:
            compare_policies(generate_traces(), names)
        case ["leave-one-out"]:
            run_leave_one_out()
        case ["speed"]:
            benchmark_speed()
        case _:
            sys.exit(__doc__)
