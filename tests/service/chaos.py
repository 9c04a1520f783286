"""Chaos scenario: booking tasks run on three workers during worker kills and a database restart."""

import random
import time
from collections import Counter
from contextlib import ExitStack
from itertools import count

from service.harness import ServiceProcess, build_booking_prompt
from sqlalchemy import select

from agentkit import Context
from agentkit.domains.rooms.tables import bookings
from agentkit.service.principals import Principal
from agentkit.service.tasks import UNFINISHED_STATUSES, TaskRequest, TaskStore

from support.cluster import wait_until


def run_chaos_scenario(postgres, log_directory, task_count, kill_count, seed=0):
    """Run `task_count` tasks with `kill_count` worker kills, and return result statistics.

    The model must use `reply_with_embedded_calls`, with enough latency for kills to hit a task.
    """
    ctx, rng, worker_numbers = Context.open(), random.Random(seed), count()
    task_store, principal = TaskStore(ctx.db, ctx.settings), Principal(ctx.user)

    def count_unfinished_tasks():
        return sum(
            task.status in UNFINISHED_STATUSES
            for task in task_store.list_tasks(principal, task_count)
        )

    with ExitStack() as stack:
        stack.callback(ctx.db.close)

        def start_worker():
            return stack.enter_context(
                ServiceProcess(log_directory / f"worker-{next(worker_numbers)}.log", "worker")
            )

        workers = [start_worker() for _ in range(3)]
        for worker in workers:
            worker.wait_for_log("is taking tasks")
        with ctx.db.begin_transaction():
            for booking_index in range(task_count):
                task_store.submit_task(
                    principal, TaskRequest(build_booking_prompt(booking_index), yes=True)
                )
        start_time = time.monotonic()
        faults = ["kill"] * kill_count
        faults.insert(kill_count // 2, "restart")
        for index, fault in enumerate(faults, 1):
            remaining_count = task_count - index * task_count // (len(faults) + 2)
            wait_until(
                lambda remaining_count=remaining_count: count_unfinished_tasks() <= remaining_count,
                120,
            )
            time.sleep(rng.uniform(0, 0.2))
            if fault == "restart":
                postgres.run_pg_ctl("restart", "-m", "immediate")
            else:
                workers.pop(0).child.kill()
                workers.append(start_worker())
        wait_until(lambda: not count_unfinished_tasks(), 120)
        elapsed_seconds, finished_tasks = (
            time.monotonic() - start_time,
            task_store.list_tasks(principal, task_count),
        )
        with ctx.db.open_connection() as connection:
            title_counts = Counter(connection.scalars(select(bookings.c.title)))
        call_statuses = [
            call["status"]
            for task in finished_tasks
            for call in task_store.get_details(task)["calls"]
        ]
    return {
        "statuses": dict(Counter(task.status for task in finished_tasks)),
        "calls": dict(Counter(call_statuses)),
        "bookings": title_counts.total(),
        "booked once": sum(
            title_counts[f"Meeting {booking_index}"] == 1 for booking_index in range(task_count)
        ),
        "begun again": sum(task.attempts > 1 for task in finished_tasks),
        "seconds": round(elapsed_seconds, 1),
    }
