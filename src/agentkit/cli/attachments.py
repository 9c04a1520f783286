"""Message attachments from piped stdin and @path mentions."""

import re
import sys
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from agentkit.cli.terminal import print_stderr
from agentkit.errors import AgentkitError

if TYPE_CHECKING:
    from agentkit.settings import Settings

MAX_STDIN_BYTES = 10_000_000
STDIN_NOTICE_DELAY_SECONDS = 1
_STDIN_NOTICE = "Waiting for stdin to close. To attach no input, add </dev/null to the command."
MENTION_PATTERN = re.compile(r'(?<![\w@])@(?:"([^"\n]+)"|([^\s"，。；？！]+))')


def read_piped_input() -> dict[str, str]:
    """Return piped input as `{"stdin": text}`, or `{}` if stdin is a terminal or blank.

    Raises:
        AgentkitError: If the input exceeds `MAX_STDIN_BYTES` or is not UTF-8.
    """
    if sys.stdin is None or sys.stdin.isatty():
        return {}
    stdin_bytes = _read_stdin(MAX_STDIN_BYTES + 1)
    if len(stdin_bytes) > MAX_STDIN_BYTES:
        raise AgentkitError(
            "Piped input exceeds the maximum of 10 MB. Save it in the workspace and pass its path."
        )
    try:
        text = stdin_bytes.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise AgentkitError(
            "The piped input is not UTF-8 text. Convert it to UTF-8, for example with iconv."
        ) from error
    return {"stdin": text} if text.strip() else {}


def _read_stdin(max_bytes: int) -> bytearray:
    """Read stdin to its end or `max_bytes`, and print a notice if that takes long."""
    notice_timer = threading.Timer(STDIN_NOTICE_DELAY_SECONDS, print_stderr, [_STDIN_NOTICE])
    content = bytearray()
    try:
        notice_timer.start()
        while (chunk := sys.stdin.buffer.read(max_bytes - len(content))) != b"":
            if chunk:
                content += chunk
            else:
                # A non-blocking pipe returns None while it is empty.
                time.sleep(0.05)
    finally:
        notice_timer.cancel()
    return content


def read_mentioned_files(message: str, settings: Settings) -> dict[str, str]:
    """Return the text of each workspace file that `message` mentions as @path, keyed by path.

    A mention that is not a file, such as @alice, is ignored.
    """
    if "@" not in message:
        return {}
    from agentkit.workspace.path_policy import Workspace

    workspace, attachments = Workspace.from_settings(settings), {}
    for quoted_path, unquoted_path in MENTION_PATTERN.findall(message):
        for relative_path in (
            (quoted_path,) if quoted_path else (unquoted_path, unquoted_path.rstrip(".,;:!?)'"))
        ):
            is_file = False
            with suppress(OSError, ValueError):
                is_file = (workspace.root / relative_path).is_file()
            if is_file:
                attachments[relative_path] = workspace.read_text(relative_path)
                break
    return attachments
