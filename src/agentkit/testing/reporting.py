"""Per-script results, totals and failure details for replay and eval reports."""

from collections.abc import Sequence
from statistics import median
from typing import Any

from agentkit.testing.runner import ScriptResult


def summarize_script(script_result: ScriptResult) -> dict[str, Any]:
    script = script_result.script
    turns = [
        {"user": observed_turn.turn.user, "seconds": round(observed_turn.seconds, 3)}
        | {
            key: value
            for key, value in observed_turn.result.to_dict().items()
            if key != "conversation"
        }
        | {"asked": [{call.tool_result.tool: call.args} for call in observed_turn.calls]}
        for observed_turn in script_result.turns
    ]
    return {
        "name": script.name,
        "file": str(script.path),
        "line": script.source.line,
        "tags": script.tags,
        "passed": not script_result.failures,
        "failures": [
            {"line": failure.line, "message": failure.text, "diff": failure.diff}
            for failure in script_result.failures
        ],
        "played": sorted(script_result.stubbed_tools),
        "turns": turns,
    }


def compute_totals(results: Sequence[ScriptResult]) -> dict[str, Any]:
    usage = [usage_event for script_result in results for usage_event in script_result.usage]
    turn_durations = [turn.seconds for script_result in results for turn in script_result.turns]
    passed_count = sum(not script_result.failures for script_result in results)
    return {
        "passed": passed_count,
        "total": len(results),
        "success": round(passed_count / (len(results) or 1), 4),
        "model_calls": len(usage),
        "input_tokens": sum(usage_event.input_tokens for usage_event in usage),
        "output_tokens": sum(usage_event.output_tokens for usage_event in usage),
        "estimated": any(usage_event.estimated for usage_event in usage),
        "seconds": round(sum(turn_durations), 3),
        "median_turn_seconds": round(median(turn_durations or [0]), 3),
    }


def compute_totals_by_tag(results: Sequence[ScriptResult]) -> dict[str, dict[str, Any]]:
    tags = sorted({tag for script_result in results for tag in script_result.script.tags})
    return {
        tag: compute_totals([result for result in results if tag in result.script.tags])
        for tag in tags
    }


def format_last_turn(script_result: ScriptResult) -> str:
    """Format the last turn's user message and its tool calls, or its answer if it made none."""
    if not script_result.turns:
        return ""
    last_turn = script_result.turns[-1]
    lines = [f"user:   {last_turn.turn.user}"]
    lines += [f"called: {call} ({call.tool_result.status})" for call in last_turn.calls]
    return "\n".join(lines if last_turn.calls else [*lines, f"said:   {last_turn.answer[:300]}"])
