"""Interactive terminal prompt for approving, denying or editing a change."""

import _thread
import asyncio
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app_session
from prompt_toolkit.input.typeahead import get_typeahead, store_typeahead
from prompt_toolkit.output import create_output
from rich.console import Console
from rich.text import Text

from agentkit.cli import views
from agentkit.store.events import ChangePreviewEvent
from agentkit.text.sanitize import escape_control_characters, format_single_line
from agentkit.toolkit.approval import Decision

APPROVE_ANSWERS = ("y", "yes", "ok", "是", "好", "确认")
ALWAYS_ANSWERS = ("a", "always")
DENY_ANSWERS = ("n", "no", "否", "不")


class _PromptInterruptedError(Exception):
    """Raised when the user presses Ctrl-C at the approval prompt."""


async def request_approval(change: ChangePreviewEvent, console: Console) -> Decision:
    """Print the preview of `change` on `console` and return the user's decision."""
    with _preserve_typeahead():
        return await _preview_and_prompt(change, console)


@contextmanager
def _preserve_typeahead() -> Iterator[None]:
    """Buffer pending keystrokes, so that they reach the next REPL prompt and not the approval."""
    terminal_input = get_app_session().input
    buffered_keys = get_typeahead(terminal_input)
    with terminal_input.raw_mode():
        while new_keys := terminal_input.read_keys():
            buffered_keys += new_keys
    try:
        yield
    finally:
        store_typeahead(terminal_input, buffered_keys)


async def _preview_and_prompt(change: ChangePreviewEvent, console: Console) -> Decision:
    if change.diff:
        console.print(views.render_diff(change.diff))
    console.print(Text.assemble(("? ", "yellow"), views.render_text(change.preview, "bold")))
    if not change.undoable:
        console.print(Text("  This cannot be undone.", "yellow"))
    try:
        return await _read_decision(change, console)
    except EOFError:
        return Decision(False)
    except _PromptInterruptedError:
        # Raise KeyboardInterrupt in the main thread, as Ctrl-C does outside the prompt.
        _thread.interrupt_main()
        return await asyncio.Future[Decision]()


async def _read_decision(change: ChangePreviewEvent, console: Console) -> Decision:
    can_always_approve = change.consent != "ask"
    choices = "[y]es, [n]o and why, [e]dit"
    if can_always_approve:
        scope_suffix = f" for `{format_single_line(change.scope, 60)}`" if change.scope else ""
        choices += f", [a]lways{scope_suffix}"
    answer = normalized_answer = ""
    # Prompt again after a qualified answer such as "Yes, but at 3", which is ambiguous.
    while (
        not answer
        or (normalized_answer in ALWAYS_ANSWERS and not can_always_approve)
        or re.match(r"(y|yes|ok)\W+\w", normalized_answer)
    ):
        answer = (await _read_line(f"  Approve? {choices}: ")).strip()
        normalized_answer = answer.lower().rstrip(".!")
    if normalized_answer in APPROVE_ANSWERS or normalized_answer in ALWAYS_ANSWERS:
        return Decision(True, always=normalized_answer in ALWAYS_ANSWERS)
    if normalized_answer in ("e", "edit"):
        return Decision(False, args=await _edit_arguments(change, console))
    first_word, _, reason = answer.replace(",", " ", 1).partition(" ")
    return Decision(
        False, reason.strip() if first_word.lower().rstrip(":.") in DENY_ANSWERS else answer
    )


async def _edit_arguments(change: ChangePreviewEvent, console: Console) -> dict[str, object]:
    text = escape_control_characters(json.dumps(change.args, ensure_ascii=False))
    while True:
        text = await _read_line("  Arguments: ", text)
        with suppress(ValueError):
            if isinstance(args := json.loads(text), dict):
                return args
        console.print(Text("  The arguments must be a JSON object.", "red"))


async def _read_line(prompt_text: str, default_text: str = "") -> str:
    session: PromptSession[str] = PromptSession(
        output=create_output(sys.__stderr__), interrupt_exception=_PromptInterruptedError
    )
    return await session.prompt_async(prompt_text, default=default_text, handle_sigint=False)
