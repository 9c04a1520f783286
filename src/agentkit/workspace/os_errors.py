"""Translation of file system errors into user-facing errors."""

from collections.abc import Iterator
from contextlib import contextmanager

from agentkit.errors import AgentkitError


@contextmanager
def translate_os_errors(action: str) -> Iterator[None]:
    """Re-raise `OSError` as an `AgentkitError` with the message "Cannot <action>: <reason>"."""
    try:
        yield
    except OSError as error:
        raise AgentkitError(f"Cannot {action}: {error.strerror or error}.") from error
