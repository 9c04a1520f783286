"""Script that books overlapping slots in B202 from concurrent processes and prints JSON lines."""

import json
import multiprocessing
import sys
from datetime import date, timedelta

from support.tool_harness import ToolHarness


def book_overlapping_slots(harness, worker_index, round_count, barrier, outcomes):
    for round_index in range(round_count):
        time_text = f"{date(2027, 4, 1) + timedelta(round_index)} 14:{worker_index * 3:02}"
        barrier.wait(120)
        outcome = harness.call_tool("book_room", when=time_text, room="B202")
        outcomes.put((round_index, outcome.status, outcome.message))


def main(worker_count, round_count):
    # Import once before forking. Database connections must be closed before the fork.
    harness = ToolHarness()
    with harness.ctx.activate():
        harness.tools["book_room"].preview(when="tomorrow")
    harness.base_context.db.close()
    fork_context = multiprocessing.get_context("fork")
    barrier, outcomes = fork_context.Barrier(worker_count), fork_context.Queue()
    for worker_index in range(worker_count):
        fork_context.Process(
            target=book_overlapping_slots,
            args=(harness, worker_index, round_count, barrier, outcomes),
            daemon=True,
        ).start()
    for _ in range(worker_count * round_count):
        print(json.dumps(outcomes.get(timeout=120)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
