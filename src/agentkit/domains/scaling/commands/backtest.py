"""Report for `autopilot --trace`: a policy's dropped requests and cost against baselines."""

import csv
import io
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from agentkit.cli.output_files import confirm_replacement
from agentkit.cli.terminal import print_json, print_stderr, print_stdout, print_table
from agentkit.domains.scaling.backtest import Backtest, BacktestScore
from agentkit.domains.scaling.commands.backtest_plot import render_backtest_svg
from agentkit.domains.scaling.config import AutopilotConfig
from agentkit.domains.scaling.policies.factory import create_policy
from agentkit.domains.scaling.policies.interface import PolicyParams
from agentkit.domains.scaling.traces import read_trace
from agentkit.path_checks import is_directory, path_exists
from agentkit.settings import Settings
from agentkit.workspace.atomic_writer import check_output_file, write_output_file

_OUTPUT_PRODUCER = "autopilot"


def run_backtest(
    overrides: Mapping[str, Any],
    *,
    trace: Path,
    capacity: float | None,
    startup: float,
    min_replicas: int,
    max_replicas: int,
    warmup: float,
    decisions: Path | None,
    plot: Path | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Backtest the configured policy against HPA and a clairvoyant scaler, and print the scores.

    Args:
        overrides: Values that replace those of the `[autopilot]` settings section.
        trace: CSV file with the columns timestamp and requests.
        capacity: Requests that one replica serves per trace row.
        startup: Replica startup time, in seconds.
        min_replicas: Minimum replica count.
        max_replicas: Maximum replica count.
        warmup: Initial period of the trace to exclude from scoring, in seconds.
        decisions: Output path for a CSV file of replica counts.
        plot: Output path for an SVG plot.
        overwrite: Whether to replace existing output files without confirmation.
        as_json: Whether to print JSON instead of a table.
    """
    config = Settings.load().get_section("autopilot", AutopilotConfig).model_copy(update=overrides)
    if capacity is None:
        raise click.UsageError(
            "--trace requires --capacity, the requests one replica serves per row."
        )
    if min_replicas > max_replicas:
        raise click.UsageError(
            f"--min-replicas {min_replicas} exceeds --max-replicas {max_replicas}."
        )
    if config.policy == "llm":
        raise click.UsageError("The llm policy cannot be backtested. Choose another with --policy.")
    _validate_output_paths(trace, decisions, plot)
    for path in filter(None, (decisions, plot)):
        check_output_file(
            path, overwrite=overwrite, confirm=confirm_replacement, producer=_OUTPUT_PRODUCER
        )

    traffic_trace = read_trace(trace)
    constraints = PolicyParams(
        traffic_trace.step_seconds, startup, config.utilization, min_replicas, max_replicas
    )
    simulation = Backtest(traffic_trace.requests, capacity, constraints, warmup)
    replicas, hpa_replicas = (
        simulation.simulate_policy(create_policy(config, constraints), config),
        simulation.simulate_hpa(constraints.utilization),
    )
    score = simulation.compute_score(replicas)
    matched_utilization, matched_score = simulation.match_hpa_cost(score.replica_hours)
    scaler_results = {
        "policy": (config.policy, score),
        "hpa": (f"HPA at {constraints.utilization:.0%}", simulation.compute_score(hpa_replicas)),
        "hpa_same_cost": (f"HPA at {matched_utilization:.1%}, nearest in cost", matched_score),
        "clairvoyant": ("clairvoyant", simulation.compute_score(simulation.simulate_oracle())),
    }
    outputs: dict[Path, str] = {}
    if decisions:
        stream = io.StringIO()
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(["timestamp", "replicas"])
        replica_counts = replicas[traffic_trace.row_indexes].tolist()
        writer.writerows(zip(traffic_trace.raw_timestamps, replica_counts, strict=True))
        outputs[decisions] = stream.getvalue()
    if plot:
        replicas_by_scaler = {config.policy: replicas, scaler_results["hpa"][0]: hpa_replicas}
        outputs[plot] = render_backtest_svg(
            trace.name, traffic_trace.start_time, simulation, replicas_by_scaler
        )
    for path, text in outputs.items():
        write_output_file(path, text.encode(), overwrite=True, producer=_OUTPUT_PRODUCER)

    notes = list(traffic_trace.notes)
    if config.policy == "rules":
        notes.append("The cost of rules follows its thresholds, not --utilization.")
    for note in notes:
        print_stderr(note)
    if as_json:
        scores = {
            key: {"name": name, **asdict(scaler_score)}
            for key, (name, scaler_score) in scaler_results.items()
        }
        trace_fields = {
            "rows": len(traffic_trace.requests),
            "step": traffic_trace.step_seconds,
            "unscored_rows": simulation.unscored_row_count,
        }
        print_json({"status": "done", **trace_fields, **scores, "notes": notes})
        return
    print_stdout(
        f"{trace.name}: {len(traffic_trace.requests):,} rows of {traffic_trace.step_seconds:g} s,"
        f" the first {simulation.unscored_row_count:,} unscored. Mean demand:"
        f" {traffic_trace.requests.mean() / capacity:,.1f} replicas."
    )
    print_table(
        ["Scaler", "Dropped", "Share", "Replica-hours", "Changes"],
        [
            [
                name,
                f"{scaler_score.dropped:,.0f}",
                f"{scaler_score.dropped_percent:.4f}%",
                f"{scaler_score.replica_hours:,.1f}",
                f"{scaler_score.changes:,}",
            ]
            for name, scaler_score in scaler_results.values()
        ],
    )
    print_stdout(_format_comparison(config.policy, score, matched_score))


def _validate_output_paths(
    trace_path: Path, decisions_path: Path | None, plot_path: Path | None
) -> None:
    if plot_path and plot_path.suffix.lower() != ".svg":
        raise click.UsageError(
            f"--plot must be an SVG path, such as {plot_path.with_suffix('.svg')}."
        )
    if decisions_path and plot_path and decisions_path.resolve() == plot_path.resolve():
        raise click.UsageError(f"--decisions and --plot are both {plot_path}. Use two paths.")
    for path in filter(None, (decisions_path, plot_path)):
        if path_exists(path) and path_exists(trace_path) and path.samefile(trace_path):
            raise click.UsageError(f"Output path {path} is the trace file. Choose another path.")
        if not is_directory(path.parent):
            raise click.UsageError(
                f"Output directory {path.parent} does not exist. Create it first."
            )


def _format_comparison(
    policy_name: str, policy_score: BacktestScore, hpa_score: BacktestScore
) -> str:
    if abs(hpa_score.replica_hours / policy_score.replica_hours - 1) > 0.02:
        return f"No target makes HPA cost what {policy_name} does, so their drops do not compare."
    if (
        min(policy_score.dropped, hpa_score.dropped) == 0
        or abs(hpa_score.dropped / policy_score.dropped - 1) < 0.05
    ):
        return (
            f"At the same cost, {policy_name} drops {policy_score.dropped:,.0f} and HPA"
            f" {hpa_score.dropped:,.0f}."
        )
    ratio = hpa_score.dropped / policy_score.dropped
    comparison = f"{ratio:,.1f}x fewer" if ratio > 1 else f"{1 / ratio:,.1f}x more"
    return f"At the same cost, {policy_name} drops {comparison} requests than HPA."
