"""Terminal modes for typeahead: keystrokes entered while the line editor is inactive."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import click

PROMPT = "> "


@contextmanager
def show_placeholder_prompt() -> Iterator[None]:
    """Show a placeholder prompt, echoed by the terminal, while the line editor is imported."""
    # Deliver Enter, Ctrl-C and Ctrl-D to the editor as raw keys, without terminal processing.
    with _disable_terminal_modes("ICANON", "ISIG"):
        click.echo(PROMPT, nl=False)
        yield
        click.echo("\r\x1b[K", nl=False)


def disable_echo() -> AbstractContextManager[None]:
    """Disable terminal echo, so that input during a turn is buffered for the next prompt."""
    return _disable_terminal_modes("ECHO")


def discard_typeahead() -> None:
    """Discard unread keystrokes from the terminal's input buffer."""
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)


@contextmanager
def _disable_terminal_modes(*mode_names: str) -> Iterator[None]:
    if sys.platform == "win32" or not sys.stdin.isatty():
        yield
        return
    import termios

    original_attributes = termios.tcgetattr(sys.stdin)
    local_modes = original_attributes[3] & ~sum(getattr(termios, name) for name in mode_names)
    termios.tcsetattr(
        sys.stdin,
        termios.TCSANOW,
        [*original_attributes[:3], local_modes, *original_attributes[4:]],
    )
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, original_attributes)
