"""Worker process of `jobs.run_in_subprocess`: one request on stdin, one result on stdout."""

import os
import pickle
import shutil
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from agentkit.domains.data.jobs import ResourceLimits
from agentkit.errors import AgentkitError


def main() -> None:
    job_name, source, limits, temporary_directory, arguments = pickle.load(sys.stdin.buffer)  # noqa: S301
    _watch_for_termination(temporary_directory)
    _apply_resource_limits(limits)
    # DuckDB starts threads on import, and they must inherit the blocked signals.
    from agentkit.domains.data.analysis import analyze_table
    from agentkit.domains.data.queries import run_query
    from agentkit.domains.data.typed_table import open_table

    result: object
    try:
        temporary_directory.mkdir(mode=0o700)
        with open_table(source, limits, temporary_directory) as table:
            run_job = run_query if job_name == "query" else analyze_table
            result = run_job(table, **arguments)
    except AgentkitError as error:
        result = AgentkitError(str(error))
    finally:
        shutil.rmtree(temporary_directory, ignore_errors=True)
    pickle.dump(result, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def _watch_for_termination(temporary_directory: Path) -> None:
    """Remove `temporary_directory` and exit if the parent dies or a termination signal arrives.

    Threads do the waiting, because a Python signal handler cannot run during a DuckDB call.
    """

    def exit_after(wait: Callable[[], object]) -> None:
        wait()
        # A second pass removes any file that the main thread created during the first.
        for _ in range(2):
            shutil.rmtree(temporary_directory, ignore_errors=True)
        os._exit(1)

    waits: list[Callable[[], object]] = [partial(os.read, sys.stdin.fileno(), 1)]
    if sys.platform != "win32":
        signals = {signal.SIGTERM, signal.SIGHUP, signal.SIGINT}
        # A signal that is ignored, as under nohup, stays ignored.
        signals -= {number for number in signals if signal.getsignal(number) == signal.SIG_IGN}
        signal.pthread_sigmask(signal.SIG_BLOCK, signals)
        waits.append(partial(signal.sigwait, signals))
    for wait in waits:
        threading.Thread(target=exit_after, args=[wait], daemon=True).start()


def _apply_resource_limits(limits: ResourceLimits) -> None:
    """Limit the memory of the current process, except on Windows."""
    if sys.platform != "win32":
        import resource

        # RLIMIT_DATA also counts reserved memory, such as thread stacks, so add a margin.
        max_bytes = (limits.memory_mb * 3 // 2 + 300 + 64 * (os.cpu_count() or 1)) * 2**20
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_DATA, (max_bytes, max_bytes))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


if __name__ == "__main__":
    main()
