"""Server that runs CLI commands in forked processes, so that each skips the import time.

Each input line is a JSON list of `[arguments, kill_index]` jobs, which run concurrently. A job
with a `kill_index` sends itself SIGKILL just before its write operation with that index.
"""

import itertools
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

_WRITE_EVENTS = ("os.rename", "os.link", "os.remove", "os.mkdir", "os.rmdir", "os.utime")


@contextmanager
def start_fork_server():
    """Yield a function that runs jobs in the current directory and returns their exit codes."""
    with subprocess.Popen(
        [sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:

        def run_jobs(*jobs):
            request = [str(Path.cwd()), dict(os.environ), jobs]
            print(json.dumps(request), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield run_jobs


def _install_kill_point(kill_index):
    from agentkit.store.events import ToolResultEvent, UndoEvent
    from agentkit.store.journal import Journal

    operation_indexes, append_event = itertools.count(), Journal.append_event
    prefixes = (str(Path.cwd()), str(Path(os.environ["AGENTKIT_HOME"], "undo")))

    def count_operation():
        if next(operation_indexes) == kill_index:
            os.kill(os.getpid(), signal.SIGKILL)

    def handle_audit_event(name, args):
        is_write = name in _WRITE_EVENTS or (name == "open" and args[2] & (os.O_WRONLY | os.O_RDWR))
        if is_write and str(args[0]).startswith(prefixes):
            count_operation()

    def count_and_append_event(journal, conversation_id, event, *args, **options):
        if isinstance(event, ToolResultEvent | UndoEvent):
            count_operation()
        return append_event(journal, conversation_id, event, *args, **options)

    Journal.append_event = count_and_append_event
    sys.addaudithook(handle_audit_event)


def _fork_job(cli, arguments, kill_index):
    if process_id := os.fork():
        return process_id
    exit_code = 1
    try:
        os.dup2(2, 1)
        if kill_index is not None:
            _install_kill_point(kill_index)
        cli(arguments)
    except SystemExit as error:
        exit_code = int(error.code or 0)
    finally:
        os._exit(exit_code)


def _serve_jobs():
    from importlib import import_module

    from agentkit.cli.main import cli

    for module_name in ("cli.session", "cli.clients.local", "toolkit.runner", "toolkit.undo"):
        import_module(f"agentkit.{module_name}")
    for line in sys.stdin:
        directory, environ, jobs = json.loads(line)
        os.chdir(directory)
        os.environ.update(environ)
        process_ids = [_fork_job(cli, *job) for job in jobs]
        statuses = [os.waitpid(process_id, 0)[1] for process_id in process_ids]
        print(json.dumps([*map(os.waitstatus_to_exitcode, statuses)]), flush=True)


if __name__ == "__main__":
    _serve_jobs()
