"""Measure a model on whole chats, scored only by its answers and the resulting state.

    uv run python benchmarks/chats.py benchmarks/chats/tuning.yaml --verbose
    uv run python benchmarks/chats.py benchmarks/chats/held-out.yaml

A chat has a `name`, `category`, `workspace`, optional `setup` calls, `turns` and an optional
`final` state, whose format is in `chat_state.py`. Every proposed change is approved. A turn has:

user          The message.
answer        Case-insensitive regular expressions that the answer must all match.
answer_lacks  Regular expressions that the answer must not match.
no_change     If true, the turn fails when a change is proposed.
state         The expected state after this turn, relative to the start of the chat.
reference     The `calls` and `answer` of a correct solution.

--reference plays the references, and exits with 1 unless every chat passes. --null answers "OK."
with no calls, and exits with 1 if a chat outside the no-change category passes. For a FILE whose
name contains "held-out", both the output and --json have totals only.
"""

import argparse
import json
import random
import statistics
import sys
import time
from dataclasses import asdict, dataclass, field
from itertools import zip_longest
from pathlib import Path
from textwrap import indent
from typing import Any

import yaml
from chat_state import SEED, capture_state, check_state, check_text, materialize_workspace

from agentkit.agent.executor import AgentExecutor
from agentkit.memory.buffer import BufferMemory
from agentkit.models.gateway import Gateway
from agentkit.settings import Settings
from agentkit.store.events import ChangePreviewEvent
from agentkit.testing import ScriptedModel, call, environment
from agentkit.toolkit.approval import ApprovalPolicy
from agentkit.toolkit.direct_call import call_tool
from agentkit.toolkit.threads import run_sync

__all__ = ["load_chats", "materialize_workspace", "run_chat"]

CATEGORIES = ("lookup", "change", "chain", "follow-up", "no-change", "own-tools")
CLOCK = {"now": "2027-03-10T09:00:00", "timezone": "UTC"}
INHERITED_SETTINGS = ("embedding_model", "max_iterations", "turn_timeout", "tool_timeout")

Chat = dict[str, Any]


@dataclass
class TurnResult:
    user: str
    no_change: bool
    answer: str = ""
    seconds: float = 0
    calls: list[dict[str, Any]] = field(default_factory=list)
    proposed_changes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


@dataclass
class ChatResult:
    name: str
    category: str
    turns: list[TurnResult]
    state_failures: list[str]

    @property
    def has_passed(self) -> bool:
        return not self.state_failures and not any(turn.failures for turn in self.turns)


def load_chats(path: Path) -> list[Chat]:
    return yaml.safe_load(path.read_text(encoding="utf-8"))


def sample_chats(chats: list[Chat], limit: int) -> list[Chat]:
    """Return a seeded sample of `limit` chats, drawn from the categories in rotation."""
    shuffled_chats = random.Random(SEED).sample(chats, len(chats))
    groups = ([chat for chat in shuffled_chats if chat["category"] == name] for name in CATEGORIES)
    return [chat for row in zip_longest(*groups) for chat in row if chat][:limit]


def run_turn(executor: AgentExecutor, turn: dict[str, Any], check_calls: bool) -> TurnResult:
    """Run and judge one turn. With `check_calls`, a failed tool call is a failure too."""
    result = TurnResult(turn["user"], turn.get("no_change", False))

    def approve_change(change: ChangePreviewEvent) -> bool:
        result.proposed_changes.append(change.tool)
        return True

    start_time = time.perf_counter()
    try:
        outcome = run_sync(
            executor.run_turn(turn["user"], approvals=ApprovalPolicy(approve_change))
        )
    except Exception as error:
        # An exception in the agent fails this chat without discarding the other results.
        result.failures.append(f"the turn raised {error!r}")
    else:
        result.answer = outcome.output
        result.calls = [
            {
                "tool": tool_call.tool,
                "args": dict(tool_call.args),
                "status": tool_call.status,
                "message": tool_call.message,
            }
            for tool_call in outcome.calls
        ]
        if outcome.status != "done":
            result.failures.append(f"the turn ended with status {outcome.status}")
    result.seconds = time.perf_counter() - start_time
    required_patterns = [r"\S", *turn.get("answer", [])]
    result.failures += check_text(
        "answer", result.answer, required_patterns, turn.get("answer_lacks", [])
    )
    if result.no_change and result.proposed_changes:
        result.failures.append(f"changes were proposed: {', '.join(result.proposed_changes)}")
    if check_calls:
        result.failures += [
            f"{tool_call['tool']} failed"
            for tool_call in result.calls
            if tool_call["status"] != "ok"
        ]
    return result


def build_scripted_model(chat: Chat, mode: str) -> ScriptedModel:
    if mode == "null":
        return ScriptedModel(default=lambda _: "OK.")
    steps: list[Any] = []
    for turn in chat["turns"]:
        steps += [
            call(reference_call["tool"], **reference_call["args"])
            for reference_call in turn["reference"]["calls"]
        ]
        steps.append(turn["reference"]["answer"])
    return ScriptedModel(*steps)


def run_chat(chat: Chat, gateway: Gateway | None, mode: str = "model") -> ChatResult:
    """Run `chat` in a temporary home. Without `gateway`, `mode` is "reference" or "null"."""
    flags = {name: getattr(gateway.settings, name) for name in INHERITED_SETTINGS if gateway}
    with environment.open_temporary_context(flags | CLOCK) as context:
        materialize_workspace(chat["workspace"], context.workspace)
        discovery_result = environment.load_tools((), context.workspace)
        if discovery_result.errors:
            raise RuntimeError(f"Tools failed to load: {discovery_result.errors}")
        tools = {tool.name: tool for tool in discovery_result.tools}
        gateway = gateway or Gateway(context.settings, build_scripted_model(chat, mode))
        executor = AgentExecutor(
            discovery_result.tools, BufferMemory(), context=context, gateway=gateway
        )
        # Before `isolate_process`, which hides the environment variables that locate the model.
        run_sync(executor.preload_model())

        def run_tool(name: str, /, **args: Any) -> Any:
            outcome = run_sync(
                call_tool(context, tools, name, args, ApprovalPolicy(lambda _: True))
            )
            if outcome.status != "ok":
                raise RuntimeError(f"The setup or snapshot call {name} has status {outcome.status}")
            return outcome.result

        with environment.isolate_process(context):
            for setup_call in chat.get("setup", []):
                run_tool(setup_call["tool"], **setup_call["args"])
            initial_state = capture_state(context, run_tool)
            turns = []
            for turn in chat["turns"]:
                turns.append(result := run_turn(executor, turn, check_calls=mode == "reference"))
                if "state" in turn:
                    actual_state = capture_state(context, run_tool)
                    result.failures += check_state(turn["state"], initial_state, actual_state)
            failures = check_state(
                chat.get("final", {}), initial_state, capture_state(context, run_tool)
            )
    return ChatResult(chat["name"], chat["category"], turns, failures)


def print_result(result: ChatResult, verbose: bool) -> None:
    verdict, seconds = (
        "pass" if result.has_passed else "FAIL",
        sum(turn.seconds for turn in result.turns),
    )
    lines = [f"{verdict}  {result.category:<10} {seconds:6.1f} s  {result.name}"]
    if verbose:
        for turn in result.turns:
            lines.append(f"    > {turn.user}")
            for tool_call in turn.calls:
                args = json.dumps(tool_call["args"], ensure_ascii=False, default=str)
                lines.append(
                    f"      {tool_call['tool']} {args} -> {tool_call['status']}"
                    f" {tool_call['message']}"
                )
            lines.append(indent(turn.answer, "    < "))
            lines += [f"    ! {failure}" for failure in turn.failures]
        lines += [f"    ! final: {failure}" for failure in result.state_failures]
    print("\n".join(lines), flush=True)


def compute_totals(results: list[ChatResult]) -> dict[str, Any]:
    groups = {"overall": CATEGORIES, **{name: (name,) for name in CATEGORIES}}
    groups["chain + follow-up"] = ("chain", "follow-up")
    verdicts = {
        label: [result.has_passed for result in results if result.category in categories]
        for label, categories in groups.items()
    }
    turns = [turn for result in results for turn in result.turns]
    verdicts["no_change turns with no change proposed"] = [
        not turn.proposed_changes for turn in turns if turn.no_change
    ]
    return {
        "scores": {
            label: {"passed": sum(group_verdicts), "total": len(group_verdicts)}
            for label, group_verdicts in verdicts.items()
            if group_verdicts
        },
        "median_turn_seconds": statistics.median(turn.seconds for turn in turns) if turns else None,
    }


def print_totals(totals: dict[str, Any]) -> None:
    print()
    for label, score in totals["scores"].items():
        pass_count, total_count = score["passed"], score["total"]
        print(f"{label:<40} {pass_count:>3}/{total_count:<3} {pass_count / total_count:4.0%}")
    if totals["median_turn_seconds"] is not None:
        print(f"{'median seconds per turn':<40} {totals['median_turn_seconds']:7.2f}", flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--category", choices=CATEGORIES)
    parser.add_argument("--name", nargs="+", action="extend", metavar="SUBSTRING")
    parser.add_argument("--limit", type=int, metavar="N", help="a seeded, stratified sample")
    parser.add_argument("--verbose", action="store_true")
    parser.add_argument("--json", type=Path, metavar="OUT")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--model", help="default: AGENTKIT_MODEL")
    for mode in ("reference", "null"):
        source.add_argument(f"--{mode}", dest="mode", action="store_const", const=mode)
    parser.set_defaults(mode="model")
    arguments = parser.parse_args()
    if arguments.limit is not None and arguments.limit < 1:
        parser.error(f"--limit must be at least 1, not {arguments.limit}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    is_held_out = "held-out" in arguments.file.name
    chats = [
        chat
        for chat in load_chats(arguments.file)
        if arguments.category in (None, chat["category"])
        and any(substring in chat["name"] for substring in arguments.name or [""])
    ]
    if not chats:
        sys.exit("No chat matches --category and --name.")
    if arguments.limit:
        chats = sample_chats(chats, arguments.limit)
    # Chats of one workspace have the same tools, so they share the model's prompt cache.
    chats.sort(key=lambda chat: chat["workspace"])
    gateway = Gateway(Settings.load(model=arguments.model)) if arguments.mode == "model" else None
    results: list[ChatResult] = []
    try:
        for chat in chats:
            results.append(run_chat(chat, gateway, arguments.mode))
            if is_held_out:
                print(f"{len(results)}/{len(chats)}", flush=True)
            else:
                print_result(results[-1], arguments.verbose)
    except KeyboardInterrupt:
        print(f"\nInterrupted after {len(results)} of {len(chats)} chats.")
        return 130
    finally:
        print_totals(report := compute_totals(results))
        if arguments.json:
            if not is_held_out:
                report["chats"] = [
                    {"passed": result.has_passed, **asdict(result)} for result in results
                ]
            text = json.dumps(report, indent=2, ensure_ascii=False, default=str)
            arguments.json.write_text(f"{text}\n", encoding="utf-8")
    if arguments.mode == "reference":
        return int(not all(result.has_passed for result in results))
    if arguments.mode == "null":
        return int(any(result.has_passed for result in results if result.category != "no-change"))
    return 0


if __name__ == "__main__":
    sys.exit(main())
