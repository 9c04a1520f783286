"""The `task` commands, which manage requests that workers run in the background."""

import shlex
import sys
import time
from collections.abc import Sequence
from datetime import tzinfo
from typing import Any

import click

from agentkit.cli import options
from agentkit.cli.clients import create_client
from agentkit.cli.clients.protocol import ACTIVE_TASK_STATUSES, JsonObject
from agentkit.cli.terminal import (
    ExitCode,
    format_local_time,
    print_json,
    print_stderr,
    print_stdout,
    print_table,
)
from agentkit.text.sanitize import format_single_line

NO_WORKER_MESSAGE = "No worker is running, so it waits. Start one with: agentkit worker"
# Duplicates the statuses in `service.tasks`, which would import SQLAlchemy into a thin client.
_STATUSES = [*ACTIVE_TASK_STATUSES, "needs_approval", "done", "failed", "cancelled", "expired"]
_EXIT_CODES = {
    "done": ExitCode.DONE,
    "needs_approval": ExitCode.NOT_APPROVED,
    "expired": ExitCode.LIMIT,
}


@click.group("task")
def manage_tasks() -> None:
    """Submit, list, approve and cancel background tasks. `agentkit worker` runs them."""


@manage_tasks.command("submit")
@click.argument("text", nargs=-1, required=True)
@click.option(
    "--priority", type=click.IntRange(-1000, 1000), default=0, help="Higher runs sooner [0]."
)
@click.option("--deadline", metavar="D", help="Expiry time: 90s, 2h, tomorrow 9am, an ISO time.")
@options.approval_options
@options.tools_option
@options.server_option
@options.json_option
def submit_task(
    text: Sequence[str],
    server: str | None,
    tools: Sequence[str],
    as_json: bool,
    **task_options: Any,
) -> None:
    """Enqueue a request and print its task id. Files mentioned as @path are attached.

    If --allow names a tool that the worker loads with --tools, pass the same --tools here.
    """
    # Do not read stdin: in `while read line; do … done < file` it holds the remaining lines.
    client = create_client(options.Flags(server=server, tools=tools))
    task_summary = client.submit_task(" ".join(text), **task_options)
    if as_json:
        print_json(task_summary)
    else:
        print_stdout(task_summary["id"])
    if not client.has_workers():
        print_stderr(NO_WORKER_MESSAGE)


@manage_tasks.command("list")
@click.option("--status", type=click.Choice(_STATUSES), help="Only the tasks with this status.")
@click.option(
    "-n", "--limit", type=click.IntRange(1, 10_000), default=1000, help="Maximum tasks [1000]."
)
@options.server_option
@options.json_option
def list_tasks(status: str | None, limit: int, server: str | None, as_json: bool) -> None:
    """List your tasks, newest first."""
    client = create_client(options.Flags(server=server))
    tasks = client.list_tasks(limit, status)
    if as_json:
        print_json(tasks)
    else:
        print_tasks(tasks, client.settings.timezone)


@manage_tasks.command("show")
@click.argument("task_id", metavar="ID")
@click.option(
    "--wait", is_flag=True, help="Block until it ends or needs approval. Exit as ask does."
)
@options.server_option
@options.json_option
def show_task(task_id: str, wait: bool, server: str | None, as_json: bool) -> None:
    """Show a task's status, tool calls, output and any change pending approval."""
    client = create_client(options.Flags(server=server))
    task_details = client.get_task(task_id)
    if wait and task_details["status"] == "queued" and not client.has_workers():
        print_stderr(NO_WORKER_MESSAGE)
    while wait and task_details["status"] in ACTIVE_TASK_STATUSES:
        time.sleep(0.25)
        task_details = client.get_task(task_id)
    if as_json:
        print_json(task_details)
    else:
        print_stdout(format_task(task_details, server, client.settings.timezone))
    if wait:
        sys.exit(_EXIT_CODES.get(task_details["status"], ExitCode.ERROR))


@manage_tasks.command("approve")
@click.argument("task_id", metavar="ID")
@click.option("-y", "--yes", is_flag=True, hidden=True, expose_value=False)
@options.server_option
@options.json_option
def approve_task(task_id: str, server: str | None, as_json: bool) -> None:
    """Approve the pending change that `task show` prints, and resume the task."""
    client = create_client(options.Flags(server=server))
    pending_changes = client.get_task(task_id)["waiting"]
    task_summary = client.approve_task(task_id, [change["id"] for change in pending_changes])
    previews = "; ".join(change["preview"] for change in pending_changes)
    if as_json:
        print_json(task_summary)
    else:
        print_stdout(f"Approved: {previews or 'nothing was left to approve'}")
    if not client.has_workers():
        print_stderr(NO_WORKER_MESSAGE)


@manage_tasks.command("cancel")
@click.argument("task_id", metavar="ID")
@options.server_option
@options.json_option
def cancel_task(task_id: str, server: str | None, as_json: bool) -> None:
    """Cancel a task. Applied changes are kept; `agentkit undo` reverts them."""
    task_summary = create_client(options.Flags(server=server)).cancel_task(task_id)
    if as_json:
        print_json(task_summary)
    else:
        print_stdout(f"Cancelled {task_id}.")


def print_tasks(tasks: Sequence[JsonObject], zone: tzinfo | None) -> None:
    if not tasks:
        print_stdout("There are no tasks.")
        return
    rows = (
        (
            task["id"],
            task["status"],
            format_local_time(task["created"], zone),
            format_single_line(task["text"], 60),
        )
        for task in tasks
    )
    print_table(["Id", "Status", "Submitted", "Request"], rows)


def format_task(task_details: JsonObject, server_url: str | None, zone: tzinfo | None) -> str:
    from agentkit.cli.line_renderer import STATUS_SYMBOLS, format_arguments

    lines = [
        f"Task {task_details['id']}: {task_details['status']}",
        f"> {format_single_line(task_details['text'])}",
    ]
    if task_details["deadline"] and task_details["status"] != "done":
        lines.append(f"Deadline: {format_local_time(task_details['deadline'], zone)}")
    for call in task_details["calls"]:
        lines.append(
            f"{STATUS_SYMBOLS[call['status']]} {format_single_line(call['tool'])} "
            f" {format_arguments(call['args'])}"
        )
    lines += [change["diff"].rstrip("\n") for change in task_details["waiting"]] + [
        task_details["output"]
    ]
    if task_details["waiting"]:
        server_arguments = ["--server", server_url] if server_url else []
        command = shlex.join(["agentkit", "task", "approve", task_details["id"], *server_arguments])
        lines.append(f"To approve it: {command}")
    return "\n".join(filter(None, lines))
