"""Crash recovery scenario: SIGKILL a turn at a random point, then verify its side effects."""

import json
import multiprocessing
import os
import random
import signal
import time
from collections import Counter
from pathlib import Path

from agentkit import AgentExecutor, BufferMemory, load_tools, tool
from agentkit.toolkit.threads import run_sync

from support.model_server import make_tool_call
from support.tool_harness import ToolHarness

TOOL_CALL_BATCHES = [
    [("book_room", {"when": "tomorrow 2-3pm"}), ("get_metrics", {})],
    [("scale_service", {"service": "web", "by": 2}), ("send", {"text": "scaled"})],
    [("book_room", {"when": "friday 10am"}), ("scale_service", {"service": "api", "by": 1})],
]
# The fork server preloads the imports, so that SIGKILL arrives during the turn, not at startup.
_process_context = multiprocessing.get_context("forkserver")
_process_context.set_forkserver_preload([__name__])


@tool
def send(text: str):
    """A change outside the database."""
    with Path("sent").open("a") as file:
        print(text, file=file)
    time.sleep(0.01)


def generate_model_reply(request):
    """Return the next scripted reply, determined only by the message history in `request`."""
    if request["messages"][-1]["content"].startswith("Hello"):
        return "Hello."
    reply_count = sum(message["role"] == "assistant" for message in request["messages"])
    return (
        [make_tool_call(name, **args) for name, args in TOOL_CALL_BATCHES[reply_count]]
        if reply_count < len(TOOL_CALL_BATCHES)
        else "Done."
    )


def _create_executor():
    return AgentExecutor([*load_tools(), send], BufferMemory("job"), approve=lambda _: True)


def _run_turn(environment, directory, pipe, resume):
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(directory)
    executor = _create_executor()

    def send_sequence_number(entry):
        if hasattr(entry, "sequence"):
            pipe.send(entry.sequence)

    run_sync(executor.preload_model())
    run_sync(
        executor.resume_turn(listener=send_sequence_number)
        if resume
        else executor.run_turn("Go", listener=send_sequence_number)
    )
    pipe.send(None)


def _run_and_kill_turn(rng, resume):
    """Return the last sequence number received, and whether the turn was killed while running."""
    receiver, sender = _process_context.Pipe(duplex=False)
    child = _process_context.Process(
        target=_run_turn, args=(dict(os.environ), Path.cwd(), sender, resume)
    )
    child.start()
    sender.close()
    sequence_numbers = []
    try:
        for _ in range(rng.randint(1, 22)):
            sequence_numbers.append(receiver.recv())
        time.sleep(rng.choice([0, rng.uniform(0, 0.002), rng.uniform(0, 0.015)]))
        os.kill(child.pid, signal.SIGKILL)
        while True:
            sequence_numbers.append(receiver.recv())
    except EOFError, ProcessLookupError:
        child.join()
    assert child.exitcode in (0, -signal.SIGKILL)
    return max(filter(None, sequence_numbers)), None not in sequence_numbers


def kill_and_recover(seed):
    """Run the scenario for `seed` and return counts of kills and unknown outcomes.

    The home directory and the workspace must be empty.
    """
    rng, counts, last_sequence = random.Random(seed), Counter(), 0
    for resume in (False, True)[: rng.randint(1, 2)]:
        last_sequence, was_running = _run_and_kill_turn(rng, resume)
        counts["kills"] += was_running
    executor, harness = _create_executor(), ToolHarness()
    journal = harness.ctx.journal
    assert journal.get_conversation("job").length >= last_sequence
    should_resume = rng.random() < 0.7
    result = run_sync(executor.resume_turn() if should_resume else executor.run_turn("Hello"))
    assert result.status == "done"

    tool_messages = [message for message in executor.memory.messages if message.type == "tool"]
    calls_by_id = {
        tool_call["id"]: tool_call
        for message in executor.memory.messages
        if message.type == "ai"
        for tool_call in message.tool_calls
    }
    failure_statuses = {
        message.tool_call_id: json.loads(message.text)["status"]
        for message in tool_messages
        if '{"status"' in message.text[:9]
    }
    success_counts = Counter(
        (tool_call["name"], tool_call["args"].get("service"))
        for call_id, tool_call in calls_by_id.items()
        if call_id not in failure_statuses
    )
    unknown_tools = [
        calls_by_id[call_id]["name"]
        for call_id, status in failure_statuses.items()
        if status == "unknown"
    ]
    replica_counts = {
        metrics["service"]: metrics["replicas"]
        for metrics in harness.expect_result("get_metrics")["services"]
    }
    sent_count = len(Path("sent").read_text().splitlines()) if Path("sent").exists() else 0
    assert (
        len(harness.expect_result("list_bookings")["bookings"]) == success_counts["book_room", None]
    )
    assert replica_counts["web"] == 3 + 2 * success_counts["scale_service", "web"]
    assert replica_counts["api"] == 4 + success_counts["scale_service", "api"]
    assert unknown_tools in ([], ["send"])
    assert (
        success_counts["send", None]
        <= sent_count
        <= success_counts["send", None] + len(unknown_tools)
        <= 1
    )
    if should_resume:
        assert (
            success_counts["book_room", None],
            replica_counts["web"],
            replica_counts["api"],
        ) == (2, 5, 5)
        assert len(failure_statuses) == len(unknown_tools)
    for ctx in (executor.context, harness.base_context):
        ctx.db.close()
    return counts + Counter(unknown=len(unknown_tools))
