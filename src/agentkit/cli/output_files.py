"""Terminal confirmation before a command replaces an existing file."""

from pathlib import Path

import click

from agentkit.cli.terminal import is_interactive_terminal
from agentkit.text.sanitize import escape_control_characters


def confirm_replacement(path: Path) -> bool:
    """Ask whether to replace `path`. Return False without a terminal, or with `--json`."""
    click_context = click.get_current_context(silent=True)
    as_json = bool(click_context and click_context.meta.get("json"))
    return is_interactive_terminal(as_json) and click.confirm(
        escape_control_characters(f"Replace {path}?"), err=True
    )
