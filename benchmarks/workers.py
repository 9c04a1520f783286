"""Chaos test of 200 booking tasks on three workers, with SIGKILL and a PostgreSQL restart.

    uv run python benchmarks/workers.py [TASKS] [KILLS]

The model is scripted and takes 0.5 s a step. Heartbeats and retries have their defaults.
"""

import os
import signal
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from service.chaos import run_chaos_scenario
from service.harness import ServiceProcess, build_booking_prompt, reply_with_embedded_calls

from agentkit import Context
from agentkit.service.principals import Principal
from agentkit.service.tasks import TaskRequest, TaskStore

from support.cluster import wait_until
from support.model_server import FakeModelServer, NoResponse
from support.postgres import PostgresServer


def time_failover(endpoint, directory, signal_number):
    """Return the seconds from sending `signal_number` to a worker until its task is done."""
    ctx = Context.open()
    tasks = TaskStore(ctx.db, ctx.settings)
    endpoint.queue_responses(NoResponse(50))
    with ServiceProcess(directory / "first.log", "worker") as first_worker:
        task = tasks.submit_task(Principal(ctx.user), TaskRequest(build_booking_prompt(), yes=True))
        wait_until(lambda: not endpoint.responses)
        with ServiceProcess(directory / "second.log", "worker") as second_worker:
            second_worker.wait_for_log("is taking tasks")
            first_worker.child.send_signal(signal_number)
            start_time = time.monotonic()
            wait_until(lambda: tasks.find_task(task.id).status == "done")
            return time.monotonic() - start_time


def main(task_count=200, kill_count=4):
    endpoint, postgres = FakeModelServer(), PostgresServer()

    def reply_after_delay(request):
        time.sleep(0.5)
        return reply_with_embedded_calls(request)

    endpoint.default_response = reply_after_delay
    try:
        with tempfile.TemporaryDirectory() as directory:
            os.chdir(directory)
            os.environ.update(
                AGENTKIT_HOME=f"{directory}/home",
                AGENTKIT_NOW="2027-03-10T09:00",
                AGENTKIT_MODEL="scripted",
                AGENTKIT_DATABASE_URL=postgres.create_database(),
                OPENAI_BASE_URL=endpoint.url,
            )
            report = run_chaos_scenario(postgres, Path(directory), task_count, kill_count)
            print(f"{task_count} tasks, {kill_count} kills and one restart: {report}", flush=True)
            for signal_number in (signal.SIGKILL, signal.SIGSTOP):
                os.environ["AGENTKIT_DATABASE_URL"] = postgres.create_database()
                seconds = time_failover(endpoint, Path(directory), signal_number)
                print(
                    f"After {signal_number.name}, another worker finished the task in"
                    f" {seconds:.1f} s"
                )
    finally:
        postgres.stop()
    is_success = (
        report["bookings"] == report["booked once"] == report["statuses"]["done"] == task_count
    )
    sys.exit(0 if is_success else 1)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
