"""Autopilot output: a live dashboard on a terminal, and log lines otherwise."""

import sys
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.table import Table
from rich.text import Text

from agentkit.cli.terminal import create_console, print_json, print_stderr, print_stdout
from agentkit.cli.views import render_text
from agentkit.domains.scaling.autopilot.controller import Evaluation
from agentkit.domains.scaling.autopilot.loop import (
    ACTION_TOOL_NAMES,
    AutopilotEvent,
    Notice,
    RunConfig,
)
from agentkit.domains.scaling.decisions import Decision
from agentkit.domains.scaling.health import format_metric
from agentkit.domains.scaling.policies.interface import Observation
from agentkit.domains.scaling.services import SIMULATOR_LOCATION, format_replica_count
from agentkit.store.events import EphemeralEvent, JournalEntry
from agentkit.text.sanitize import format_single_line
from agentkit.toolkit.results import to_json

SPARKLINE_CHARACTERS = "▁▂▃▄▅▆▇█"
MAX_EVALUATION_HISTORY = 300


def format_heading(run_config: RunConfig) -> str:
    if run_config.location == SIMULATOR_LOCATION or len(run_config.allowed_actions) == len(
        ACTION_TOOL_NAMES
    ):
        permissions_note = ""
    elif run_config.allowed_actions:
        permissions_note = (
            f" It may use {' and '.join(run_config.allowed_actions)}, and recommends the rest."
        )
    else:
        permissions_note = " It only recommends; --allow scale_service lets it scale."
    config = run_config.config
    return (
        f"Autopilot for {', '.join(run_config.services)} on {run_config.location}: {config.policy}"
        f" policy, utilization {config.utilization:g}, every {config.interval:g}"
        f" s.{permissions_note}"
    )


def format_log_line(event: Decision | Notice, timestamp_prefix: str) -> str:
    alert_prefix = "ALERT " if event.alert else ""
    if isinstance(event, Notice):
        return f"{timestamp_prefix}{alert_prefix}{format_single_line(event.text, 1000)}"
    description = f"{event.action_summary}: {event.reason}."
    if event.worked is not None:
        description = f"{event.action_summary}. {event.effect_summary}"
    return f"{timestamp_prefix}{alert_prefix}{format_single_line(description, 1000)}"


class AutopilotLogger:
    """Autopilot listener that logs decisions, and each service whose metrics become available."""

    def __init__(self, as_json: bool) -> None:
        self._print_line = print_stderr if as_json else print_stdout
        self._observed_services: set[str] = set()
        self._last_signal_text = self._timestamp_prefix = ""
        self.records: dict[int, Decision] | None = {} if as_json else None

    def __call__(self, event: AutopilotEvent) -> None:
        if isinstance(event, RunConfig):
            self._print_line(format_heading(event))
        elif isinstance(event, Evaluation):
            self._timestamp_prefix = f"{event.evaluated_at:%H:%M:%S} "
            if event.observation is None:
                self._observed_services.discard(event.service)
            elif event.service not in self._observed_services:
                self._observed_services.add(event.service)
                self._print_line(
                    f"{self._timestamp_prefix}watching {event.service}:"
                    f" {_format_observation(event.observation)}."
                )
        else:
            if isinstance(event, Decision) and self.records is not None:
                self.records[event.id] = event
            self._print_line(format_log_line(event, self._timestamp_prefix))

    def handle_model_event(self, event: JournalEntry | EphemeralEvent) -> None:
        if isinstance(event, EphemeralEvent) and event.text not in ("", self._last_signal_text):
            self._last_signal_text = event.text
            self(Notice(f"Model: {event.text}"))


class Dashboard(AutopilotLogger):
    def __init__(self) -> None:
        super().__init__(as_json=False)
        self._run_config: RunConfig | None = None
        self._evaluations: dict[str, deque[Evaluation]] = defaultdict(
            lambda: deque(maxlen=MAX_EVALUATION_HISTORY)
        )
        self._log_lines: deque[Text] = deque(maxlen=50)

    def __call__(self, event: AutopilotEvent) -> None:
        if isinstance(event, RunConfig):
            self._run_config = event
        elif isinstance(event, Evaluation):
            self._timestamp_prefix = f"{event.evaluated_at:%H:%M:%S} "
            self._evaluations[event.service].append(event)
        elif event.alert or not (isinstance(event, Decision) and event.worked):
            is_held = isinstance(event, Decision) and event.status == "held"
            style = "red" if event.alert else "dim" if is_held else ""
            self._log_lines.append(
                _render_single_line(format_log_line(event, self._timestamp_prefix), style)
            )

    def __rich_console__(self, terminal_console: Console, options: ConsoleOptions) -> RenderResult:
        if self._run_config is None:
            return
        title = render_text(format_heading(self._run_config), "bold")
        yield title
        # Rendering runs on rich's refresh thread, so copy each deque before iterating over it.
        histories = [list(self._evaluations[service]) for service in self._run_config.services]
        histories = [evaluations for evaluations in histories if evaluations]
        available_rows = (
            options.size.height - len(title.wrap(terminal_console, options.max_width)) - 2
        )
        show_charts = available_rows - 5 * len(histories) >= 3
        for evaluations in histories:
            last_evaluation = evaluations[-1]
            status = (
                _format_observation(last_evaluation.observation)
                if last_evaluation.observation
                else last_evaluation.summary
            )
            style = "" if last_evaluation.observation else "red"
            yield _render_single_line(
                f"{last_evaluation.evaluated_at:%H:%M:%S} {last_evaluation.service}: {status}",
                f"bold {style}",
            )
            if show_charts:
                yield _render_sparklines(evaluations, options.max_width)
        available_rows -= (5 if show_charts else 1) * len(histories)
        yield Text("Decisions" if self._log_lines else "No decisions yet. Ctrl-C stops.", "bold")
        yield from list(self._log_lines)[-max(available_rows, 1) :]


@contextmanager
def open_autopilot_listener(as_json: bool) -> Iterator[AutopilotLogger]:
    """Yield a dashboard if stdout is a terminal, or else a line logger.

    With `as_json`, print the collected decisions as JSON on exit.
    """
    if (
        sys.stdout.isatty()
        and not as_json
        and not (terminal_console := create_console()).is_dumb_terminal
    ):
        dashboard = Dashboard()
        with Live(dashboard, console=terminal_console, refresh_per_second=4):
            yield dashboard
        return
    logger = AutopilotLogger(as_json)
    yield logger
    if logger.records is not None:
        print_json({"status": "done", "decisions": to_json(list(logger.records.values()))})


def _format_observation(observation: Observation) -> str:
    return (
        f"{observation.ready} of {format_replica_count(observation.replicas)} ready, CPU"
        f" {format_metric(observation.cpu)}, memory {format_metric(observation.memory)},"
        f" {format_metric(observation.request_rate, ' requests/s')}"
    )


def _render_single_line(text: str, style: str) -> Text:
    return Text(format_single_line(text, 1000), style, no_wrap=True, overflow="ellipsis")


def _render_sparklines(evaluations: Sequence[Evaluation], width: int) -> Table:
    """Render sparklines for `evaluations`. Demand, forecast and capacity share a replica scale."""
    evaluations = evaluations[-max(width - 20, 1) :]
    demand = [
        evaluation.observation and evaluation.observation.demand for evaluation in evaluations
    ]
    capacity = [
        evaluation.observation and evaluation.observation.ready for evaluation in evaluations
    ]
    error_rates = [
        evaluation.observation and evaluation.observation.error_rate for evaluation in evaluations
    ]
    forecast = [evaluation.forecast for evaluation in evaluations]
    max_replicas = max((value for value in (*demand, *capacity, *forecast) if value), default=1)
    grid = Table.grid(padding=(0, 1))
    grid.add_column(style="dim", width=10)
    grid.add_column(justify="right", width=7)
    grid.add_column(no_wrap=True)
    for name, values, scale, unit, style in (
        ("demand", demand, max_replicas, "", "cyan"),
        ("forecast", forecast, max_replicas, "", "magenta"),
        ("capacity", capacity, max_replicas, "", "green"),
        ("errors", error_rates, max(10, *(value or 0 for value in error_rates), 0), "%", "red"),
    ):
        bars = "".join(
            " " if value is None else SPARKLINE_CHARACTERS[round(7 * value / scale)]
            for value in values
        )
        latest_value = "–" if values[-1] is None else format_metric(values[-1], unit)
        grid.add_row(f"  {name}", latest_value, Text(bars, style))
    return grid
