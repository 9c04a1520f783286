"""Scope of an "always" approval of a command."""

import re
import shlex
from collections.abc import Sequence
from itertools import takewhile

_SUBCOMMAND_PATTERN = re.compile(r"[a-z][a-z0-9-]*")
# The words after these subcommands are operands. After any other, such as `kubectl rollout`, the
# next word may select the action.
_READ_SUBCOMMANDS = ("describe", "diff", "get", "list", "log", "logs", "show", "status", "top")


def get_command_scope(argv: Sequence[str]) -> str:
    """Return the program and subcommands of `argv`, or all of `argv` if they are ambiguous."""
    subcommands = list(takewhile(_SUBCOMMAND_PATTERN.fullmatch, argv[1:]))
    for index, subcommand in enumerate(subcommands, 1):
        if subcommand in _READ_SUBCOMMANDS:
            return shlex.join(argv[: index + 1])
    scope_length = len(subcommands) + 1
    if not subcommands or any(map(_SUBCOMMAND_PATTERN.fullmatch, argv[scope_length:])):
        return shlex.join(argv)
    return shlex.join(argv[:scope_length])
