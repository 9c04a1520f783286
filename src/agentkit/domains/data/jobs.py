"""Execution of table queries and analyses in a resource-limited subprocess.

DuckDB's memory limit does not cover a single large string or list, or workbook decompression.
A subprocess can be limited and killed, and its crash does not affect the parent.
"""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any
from uuid import uuid4

from agentkit.errors import AgentkitError


@dataclass(frozen=True)
class TableSource:
    path: Path
    name: str
    today: date
    """Reference date for two-digit years."""
    sheet: str | None = None
    encoding: str | None = None
    dates: str | None = None
    decimal: str | None = None


@dataclass(frozen=True)
class ResourceLimits:
    timeout_seconds: float
    memory_mb: int
    timezone: str


def run_in_subprocess(
    job_name: str, source: TableSource, limits: ResourceLimits, **arguments: Any
) -> Any:
    """Run `job_name` ("query" or "analyse") on `source` in a worker and return its result.

    Raises:
        AgentkitError: If the job fails, the worker crashes or `limits.timeout_seconds` elapses.
    """
    # The worker creates the directory, once it is able to remove it if this process dies.
    temporary_directory = Path(tempfile.gettempdir()).resolve() / f"agentkit-{uuid4().hex}"
    request = (job_name, source, limits, temporary_directory, arguments)
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, temporary_directory, ignore_errors=True)
        # The pipe stays open after the request. Its end tells the worker that this process died.
        read_descriptor, write_descriptor = os.pipe()
        request_stream = stack.enter_context(os.fdopen(write_descriptor, "wb", buffering=0))
        with os.fdopen(read_descriptor, "rb") as worker_stdin:
            process = subprocess.Popen(
                # -P keeps the working directory, which may be untrusted, out of sys.path.
                [sys.executable, "-P", "-m", "agentkit.domains.data.worker"],
                stdin=worker_stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                # NumPy, which DuckDB may load, would otherwise reserve memory for each core.
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            )
        stack.enter_context(process)
        stack.callback(process.kill)
        with suppress(BrokenPipeError):
            request_stream.write(pickle.dumps(request))
        try:
            stdout, stderr = process.communicate(timeout=limits.timeout_seconds)
        except subprocess.TimeoutExpired as error:
            raise AgentkitError(
                f"Processing {source.name} timed out after {limits.timeout_seconds:g} s. "
                "Simplify the query, or increase timeout in [data]."
            ) from error
    if process.returncode:
        last_stderr_line = stderr.decode(errors="replace").strip().rpartition("\n")[2][:300]
        raise AgentkitError(
            f"The worker for {source.name} crashed"
            f" ({last_stderr_line or f'exit code {process.returncode}'}). If it ran out of memory,"
            " increase memory_mb in [data]."
        )
    result = pickle.loads(stdout)  # noqa: S301 - written by our own worker
    if isinstance(result, AgentkitError):
        raise result
    return result
