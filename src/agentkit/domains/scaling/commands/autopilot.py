"""The `autopilot` command: live service scaling, and policy backtests on a trace."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from agentkit.cli import options
from agentkit.gc_tuning import resume_collection
from agentkit.text.durations import parse_duration

if TYPE_CHECKING:
    from agentkit.domains.scaling.autopilot.loop import ControlLoop

POLICIES = ("predictive", "rules", "hpa", "learned", "llm")
LIVE_OPTIONS = ("service", "interval", "goal", "steps", "speed", "allow", "model")
BACKTEST_OPTIONS = (
    "capacity",
    "startup",
    "min_replicas",
    "max_replicas",
    "warmup",
    "decisions",
    "plot",
)
FILE_PATH_TYPE = click.Path(dir_okay=False, path_type=Path)


def _parse_duration_option(
    ctx: click.Context, parameter: click.Parameter, text: str | None
) -> float | None:
    if text is None:
        return None
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error
    if parameter.name == "interval" and seconds == 0:
        raise click.BadParameter(f"{text!r} must be more than 0 seconds")
    return seconds


class FiniteFloatRange(click.FloatRange):
    """Click float range that also rejects NaN and infinity."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


def _create_duration_option[F: Callable[..., Any]](
    name: str, default: str | None, help_text: str
) -> Callable[[F], F]:
    return click.option(
        name, default=default, callback=_parse_duration_option, metavar="TIME", help=help_text
    )


@click.command("autopilot")
@click.option(
    "--policy",
    type=click.Choice(POLICIES, case_sensitive=False),
    help="Scaling policy [predictive].",
)
@click.option(
    "--utilization",
    type=FiniteFloatRange(0.05, 1),
    metavar="U",
    help="Approximate the cost of HPA at this target utilization [0.7].",
)
@click.option("--service", multiple=True, metavar="NAME", help="Control only this service.")
@_create_duration_option("--interval", None, "Interval between evaluations [15s].")
@click.option("--goal", metavar="TEXT", help="Objective for the llm policy.")
@click.option("--steps", type=click.IntRange(1), metavar="N", help="Stop after N evaluations.")
@click.option(
    "--speed",
    type=FiniteFloatRange(0, min_open=True),
    default=1,
    metavar="N",
    help="Run the simulator N times as fast.",
)
@options.approval_options
@options.model_option
@click.option("--trace", type=FILE_PATH_TYPE, help="Backtest on this timestamp,requests file.")
@click.option(
    "--capacity",
    type=FiniteFloatRange(0, min_open=True),
    metavar="N",
    help="Requests that a replica serves in one row.",
)
@_create_duration_option("--startup", "1m", "Replica startup time [1m].")
@click.option(
    "--min-replicas", type=click.IntRange(1), default=1, metavar="N", help="Minimum replicas [1]."
)
@click.option(
    "--max-replicas",
    type=click.IntRange(1),
    default=1000,
    metavar="N",
    help="Maximum replicas [1000].",
)
@_create_duration_option("--warmup", "0", "Initial period of the trace to exclude from scoring.")
@click.option("--decisions", type=FILE_PATH_TYPE, help="Write timestamp,replicas to this file.")
@click.option("--plot", type=FILE_PATH_TYPE, help="Plot the backtest to this SVG file.")
@options.json_option
@click.pass_context
def run_autopilot(ctx: click.Context, /, **option_values: Any) -> None:
    """Monitor and scale the services or, with --trace, backtest a policy on recorded traffic.

    On the simulator, actions are applied. On a real cluster they are only recommended, unless
    allowed by name: --allow scale_service, restart_service or switch_to_backup.
    """
    for option_name in LIVE_OPTIONS if option_values["trace"] else BACKTEST_OPTIONS:
        if ctx.get_parameter_source(option_name) == ParameterSource.COMMANDLINE:
            constraint = "cannot be used with" if option_values["trace"] else "requires"
            raise click.UsageError(f"--{option_name.replace('_', '-')} {constraint} --trace.")
    override_keys = ("policy", "utilization", "interval", "goal")
    overrides = {key: option_values[key] for key in override_keys if option_values[key] is not None}
    if option_values["trace"]:
        from agentkit.domains.scaling.commands.backtest import run_backtest

        backtest_options = {
            key: option_values[key] for key in ("trace", *BACKTEST_OPTIONS, "as_json")
        }
        run_backtest(overrides, overwrite=option_values["yes"], **backtest_options)
    else:
        flags = options.Flags(
            model=option_values["model"],
            allow=option_values["allow"],
            as_json=option_values["as_json"],
        )
        _run_live_scaling(
            flags,
            overrides,
            option_values["service"],
            option_values["steps"],
            option_values["speed"],
        )


def _run_live_scaling(
    flags: options.Flags,
    overrides: Mapping[str, Any],
    services: Sequence[str],
    max_steps: int | None,
    speed: float,
) -> None:
    import asyncio

    from agentkit.cli.session import Session, load_settings
    from agentkit.domains.scaling.autopilot.loop import ACTION_TOOL_NAMES, ControlLoop, RunOptions
    from agentkit.domains.scaling.commands.dashboard import open_autopilot_listener

    for action_name in set(flags.allow) - set(ACTION_TOOL_NAMES):
        raise click.UsageError(
            f"--allow {action_name} is not an autopilot action. Use one of:"
            f" {', '.join(ACTION_TOOL_NAMES)}."
        )
    loop_options = RunOptions(overrides, services, flags.allow, max_steps, speed)
    with open_autopilot_listener(flags.as_json) as listener:
        session = Session(flags, listener.handle_model_event)
        ctx = session.create_lazy_context()
        loop = ControlLoop(ctx, session.tools, loop_options, lambda: load_settings(flags), listener)
        resume_collection()
        interrupted = asyncio.run(_run_until_signal(loop))
    if interrupted:
        raise click.exceptions.Exit(130)


async def _run_until_signal(loop: ControlLoop) -> bool:
    """Run `loop` until it finishes or a signal stops it. Return whether SIGINT was received."""
    import asyncio
    import signal

    received_signals = []
    event_loop = asyncio.get_running_loop()

    def handle_signal(signal_number: int, _: object) -> None:
        received_signals.append(signal_number)
        event_loop.call_soon_threadsafe(loop.stop)

    previous_handlers = {
        signal_number: signal.signal(signal_number, handle_signal)
        for signal_number in (signal.SIGTERM, signal.SIGINT)
    }
    try:
        await loop.run()
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)
    return signal.SIGINT in received_signals
