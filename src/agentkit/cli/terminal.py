"""Exit codes, and output functions that escape terminal control characters."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from enum import IntEnum
from typing import TYPE_CHECKING, TextIO

from agentkit.errors import AgentkitError
from agentkit.text.sanitize import escape_control_characters, format_single_line

if TYPE_CHECKING:
    from datetime import datetime, tzinfo

    from rich.console import Console

_json_streams: list[TextIO] = []


class ExitCode(IntEnum):
    DONE = 0
    ERROR = 1
    NOT_APPROVED = 3
    LIMIT = 4
    INTERRUPTED = 130


def print_stdout(text: str = "") -> None:
    print(escape_control_characters(text), flush=True)


def print_stderr(text: str) -> None:
    print(escape_control_characters(text), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    import json

    text = json.dumps(value, ensure_ascii=False, default=str)
    # Fall back to ASCII if `text` has unescaped control characters or stdout is not UTF-8.
    output_stream = _json_streams[-1] if _json_streams else sys.stdout
    is_safe_to_print = (
        escape_control_characters(text) == text
        and (output_stream.encoding or "").lower() == "utf-8"
    )
    print(
        text if is_safe_to_print else json.dumps(value, default=str), file=output_stream, flush=True
    )


@contextmanager
def reserve_stdout_for_json() -> Iterator[None]:
    """Redirect stdout to stderr except for `print_json`, because a user's tool may print."""
    _json_streams.append(_json_streams[-1] if _json_streams else sys.stdout)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _json_streams.pop()


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from agentkit.cli.views import render_table

    create_console().print(render_table(columns, [[str(cell) for cell in row] for row in rows]))


def format_local_time(timestamp: datetime | str, zone: tzinfo | None) -> str:
    """Format `timestamp`, a datetime or ISO string, in `zone` (the system time zone if None)."""
    from datetime import datetime

    parsed_time = datetime.fromisoformat(timestamp) if isinstance(timestamp, str) else timestamp
    return f"{parsed_time.astimezone(zone):%Y-%m-%d %H:%M}"


def create_console(*, stderr: bool = False) -> Console:
    """Return a rich console with markup disabled. The caller must escape control characters."""
    from rich.console import Console

    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        # Disable line wrapping when the output is a pipe or a file.
        console.width = 10_000
    return console


def is_interactive_terminal(as_json: bool = False) -> bool:
    """Return whether stdin and stderr are terminals and `as_json` is false."""
    return not as_json and bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


def format_error(error: BaseException) -> str:
    """Return the user-facing message for `error`."""
    if isinstance(error, AgentkitError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'OS error'}: {error.strerror}."
    cause = format_single_line(f"{type(error).__name__}: {error}")
    return f"Unexpected {cause}. Run with AGENTKIT_DEBUG=1 for the traceback."
