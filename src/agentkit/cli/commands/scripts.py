"""The `record`, `replay` and `eval` commands for conversation scripts."""

import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Any

import click

from agentkit.cli import options
from agentkit.cli.output_files import confirm_replacement
from agentkit.cli.terminal import (
    ExitCode,
    print_json,
    print_stderr,
    print_stdout,
    print_table,
)
from agentkit.errors import AgentkitError, build_unknown_name_error
from agentkit.gc_tuning import resume_collection
from agentkit.text.durations import format_elapsed_time

if TYPE_CHECKING:
    from agentkit.cli.session import Session
    from agentkit.testing.record import Recording
    from agentkit.testing.runner import ScriptResult
    from agentkit.testing.script import Script

_SCORE_COLUMNS = ("Tag", "Success", "Model calls", "Tokens in", "Tokens out", "Time", "Median turn")
_files_argument = click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
_tag_option = click.option("--tag", "tags", multiple=True, help="Only the scripts with this tag.")


def _load_scripts(input_paths: Sequence[Path], tags: Sequence[str]) -> list[Script]:
    """Load the scripts in the files or directories `input_paths`, filtered by `tags` if any."""
    from agentkit.testing.script import SCRIPT_SUFFIX, load_scripts

    script_paths: list[Path] = []
    for path in input_paths:
        script_paths += sorted(path.rglob(f"*{SCRIPT_SUFFIX}")) if path.is_dir() else [path]
    scripts = [script for path in dict.fromkeys(script_paths) for script in load_scripts(path)]
    if not scripts:
        raise AgentkitError(f"There is no *{SCRIPT_SUFFIX} file in {input_paths[0]}.")
    available_tags = {tag for script in scripts for tag in script.tags}
    for tag in set(tags) - available_tags:
        raise build_unknown_name_error("tag", tag, available_tags)
    return [script for script in scripts if not tags or set(tags) & set(script.tags)]


def _format_result_heading(status_label: str, script_result: ScriptResult) -> str:
    stub_note = (
        f" (played, not run: {', '.join(sorted(script_result.stubbed_tools))})"
        if script_result.stubbed_tools
        else ""
    )
    return f"{status_label:7} {script_result.script.path}: {script_result.script.name}{stub_note}"


@click.command("record")
@click.argument("name")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("-y", "--yes", is_flag=True, help="Replace FILE if it exists.")
@options.tools_option
@options.json_option
def record_conversation(name: str, file: Path, yes: bool, tools: list[str], as_json: bool) -> None:
    """Save the conversation NAME to FILE as a script. pytest collects *.chat.yaml."""
    from agentkit.cli.session import Session

    session = Session(options.Flags(tools=tools), lambda _: None)
    for problem in session.tool_registry.errors:
        print_stderr(problem)
    recording = write_script(
        session, name, file, overwrite=yes, print_line=print_stderr if as_json else print_stdout
    )
    if as_json:
        recording_fields = {key: value for key, value in vars(recording).items() if key != "text"}
        print_json(
            {"status": "error" if recording.problem else "done", "path": str(file)}
            | recording_fields
        )
    sys.exit(ExitCode.ERROR if recording.problem else ExitCode.DONE)


def write_script(
    session: Session,
    name: str,
    output_path: Path,
    *,
    overwrite: bool,
    print_line: Callable[[str], None] = print_stdout,
) -> Recording:
    """Record the conversation `name` as a script at `output_path`, and print a summary.

    Raises:
        AgentkitError: If `output_path` exists, and neither `overwrite` nor the user allows it.
    """
    from agentkit.testing.record import record_conversation
    from agentkit.testing.script import SCRIPT_SUFFIX
    from agentkit.workspace.atomic_writer import check_output_file, write_output_file

    check_output_file(output_path, overwrite=overwrite, confirm=confirm_replacement)
    recording = record_conversation(session.ctx, name, session.tools, output_path.absolute())
    output_path.parent.mkdir(parents=True, exist_ok=True)
    write_output_file(output_path, recording.text.encode(), overwrite=True)
    print_line(
        f"Wrote {recording.turns} turn{'s' if recording.turns > 1 else ''} to {output_path}."
    )
    for template, names in {
        "Embedded files: {}.": recording.embedded or ["none"],
        "Only the name, size and time of: {}.": recording.listed,
        "Earlier state, under `setup:`: {}.": recording.setup,
        "Played from the recording, unless you list them under `live:`: {}.": recording.played,
        "Played from the recording: {}.": recording.canned,
        "Not checked, because a replay gave other values: {}.": recording.unchecked,
    }.items():
        if names:
            print_line(template.format(", ".join(dict.fromkeys(names))))
    print_line(
        f"It fails as it stands:\n{recording.problem}"
        if recording.problem
        else "Its replay passes."
    )
    if not output_path.name.endswith(SCRIPT_SUFFIX):
        print_line(f"pytest collects it only if its name ends in {SCRIPT_SUFFIX}.")
    return recording


@click.command("replay")
@_files_argument
@click.option("--update", is_flag=True, help="Update the expectations to the actual results.")
@_tag_option
@options.tools_option
@options.json_option
def replay_scripts(
    files: list[Path], update: bool, tags: list[str], tools: list[str], as_json: bool
) -> None:
    """Replay scripts' model lines against the real tools, in a temporary home and workspace."""
    from agentkit.testing import reporting
    from agentkit.testing.runner import ScriptRunner
    from agentkit.toolkit.discovery import resolve_tool_directories

    start_time, scripts = time.perf_counter(), _load_scripts(files, tags)
    runner, results = ScriptRunner(Path.cwd(), resolve_tool_directories(tools)), []
    if not any(script.is_replayable for script in scripts):
        turn = next(turn for turn in scripts[0].turns if turn.model is None)
        raise turn.source.build_error("", "This turn has no `model:` lines. Add them, or use eval.")
    resume_collection()
    for script in (script for script in scripts if script.is_replayable):
        results.append(script_result := runner.run_script(script))
        if not as_json:
            print_stdout(
                _format_result_heading("FAILED" if script_result.failures else "ok", script_result)
            )
            if script_result.failures:
                print_stdout(script_result.format_failures())
    if update:
        from agentkit.testing.update import update_files

        results = update_files(runner, results, print_stderr if as_json else print_stdout)
    failed_count = sum(bool(script_result.failures) for script_result in results)
    counts = {"passed": len(results) - failed_count, "failed": failed_count}
    counts["skipped"] = len(scripts) - len(results)
    if as_json:
        print_json(
            counts
            | {"scripts": [reporting.summarize_script(script_result) for script_result in results]}
        )
    else:
        summary = ", ".join(
            f"{count} {status_label}" for status_label, count in counts.items() if count
        )
        skip_reason = " (no model lines)" if counts["skipped"] else ""
        print_stdout(
            f"{summary}{skip_reason} in {format_elapsed_time(time.perf_counter() - start_time)}"
        )
    sys.exit(ExitCode.ERROR if failed_count else ExitCode.DONE)


@click.command("eval")
@_files_argument
@options.model_option
@_tag_option
@options.tools_option
@options.json_option
def evaluate_scripts(
    files: list[Path], model: str | None, tags: list[str], tools: list[str], as_json: bool
) -> None:
    """Run scripts against a real model, and report its success rate, calls, tokens and time."""
    from agentkit.cli.session import load_settings
    from agentkit.models.gateway import Gateway
    from agentkit.testing import reporting
    from agentkit.testing.runner import ScriptRunner
    from agentkit.toolkit.discovery import resolve_tool_directories

    scripts = _load_scripts(files, tags)
    gateway = Gateway(load_settings(options.Flags(model=model)))
    runner, results = ScriptRunner(Path.cwd(), resolve_tool_directories(tools), gateway), []
    model_name, print_line = runner.warm_up(scripts[0]), print_stderr if as_json else print_stdout
    resume_collection()
    for script in scripts:
        results.append(script_result := runner.run_script(script))
        status_label = "FAILED" if script_result.failures else "ok"
        print_line(
            f"{_format_result_heading(status_label, script_result)}"
            f" [{format_elapsed_time(script_result.seconds)}]"
        )
        if script_result.failures:
            print_line(
                indent(
                    f"{reporting.format_last_turn(script_result)}\n{script_result.format_failures()}".strip(),
                    "  ",
                )
            )
    overall_totals, totals_by_tag = (
        reporting.compute_totals(results),
        reporting.compute_totals_by_tag(results),
    )
    if as_json:
        entries = [reporting.summarize_script(script_result) for script_result in results]
        print_json(
            {"model": model_name, **overall_totals, "tags": totals_by_tag, "scripts": entries}
        )
    else:
        print_stdout(
            f"\n{model_name}"
            + (" (some token counts are estimates)" if overall_totals["estimated"] else "")
        )
        rows = [_format_score_row(tag, tag_totals) for tag, tag_totals in totals_by_tag.items()]
        print_table(_SCORE_COLUMNS, [*rows, _format_score_row("all", overall_totals)])
    sys.exit(
        ExitCode.DONE if overall_totals["passed"] == overall_totals["total"] else ExitCode.ERROR
    )


def _format_score_row(tag: str, totals: dict[str, Any]) -> list[str]:
    counts = (f"{totals[key]:,}" for key in ("model_calls", "input_tokens", "output_tokens"))
    durations = (format_elapsed_time(totals[key]) for key in ("seconds", "median_turn_seconds"))
    return [tag, "{passed}/{total} ({success:.0%})".format(**totals), *counts, *durations]
