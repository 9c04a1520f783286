"""Slash command registry and core handlers. Imports are function-local to keep startup fast."""

import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from agentkit.cli.terminal import is_interactive_terminal, print_stdout, print_table
from agentkit.errors import AgentkitError, build_unknown_name_error

if TYPE_CHECKING:
    from agentkit.cli.clients.local import LocalClient
    from agentkit.cli.clients.protocol import Client
    from agentkit.cli.repl.chat import Chat
    from agentkit.plugins import Command

type Handler = Callable[[Chat[Any], str], None]
COMMANDS: dict[str, tuple[str, Handler]] = {}
"""Usage and handler of each built-in command, by name."""
REMOTE_COMMAND_NAMES = (
    *("/help", "/tools", "/undo", "/new", "/history", "/resume", "/model", "/permissions"),
    *("/background", "/verbose"),
)
"""Commands that work with any `Client`. All others, including plugins', need a `LocalClient`."""
EXIT_COMMAND_NAMES = ("/quit", "/exit")
NO_MESSAGES_MESSAGE = "This conversation has no messages. /history lists conversations."
TASK_POLL_SECONDS = 1


def register_command[H: Handler](usage: str) -> Callable[[H], H]:
    """Return a decorator that registers a handler under the first word of `usage`.

    The handler's docstring is its /help text.
    """

    def register_handler(handler: H) -> H:
        COMMANDS[usage.split()[0]] = usage, handler
        return handler

    return register_handler


def list_commands(*, is_remote: bool = False) -> dict[str, tuple[str, str]]:
    """Return the usage and summary of each available command, by name."""
    commands = {name: (usage, str(handler.__doc__)) for name, (usage, handler) in COMMANDS.items()}
    if is_remote:
        return {name: commands[name] for name in REMOTE_COMMAND_NAMES}
    return commands | {
        name: (f"{name} {command.usage}".rstrip(), command.summary)
        for name, command in _load_plugin_commands().items()
    }


def _load_plugin_commands() -> dict[str, Command]:
    from agentkit.plugins import merge_plugin_field

    return {
        name.lower(): command
        for name, command in merge_plugin_field("slash_commands").items()
        if name.lower() not in (*COMMANDS, *EXIT_COMMAND_NAMES)
    }


def is_command(text: str) -> bool:
    """Return whether the line `text` is a slash command, rather than a path such as /etc/hosts."""
    name = text.split(maxsplit=1)[0]
    return name.startswith("/") and (
        bool(re.fullmatch("/[A-Za-z]+", name)) or name.lower() in _load_plugin_commands()
    )


def dispatch_command(chat: Chat[Any], text: str) -> None:
    first_word, argument = split_first_word(text)
    name, is_remote = first_word.lower(), bool(chat.client.flags.server)
    if name not in COMMANDS and name not in _load_plugin_commands():
        raise build_unknown_name_error("command", name, list_commands(is_remote=is_remote))
    if is_remote and name not in REMOTE_COMMAND_NAMES:
        raise AgentkitError(
            f"{name} does not work with --server. /help lists the supported commands."
        )
    if name in COMMANDS:
        COMMANDS[name][1](chat, argument)
    else:
        _run_plugin_command(chat, _load_plugin_commands()[name], argument)


def split_first_word(text: str) -> tuple[str, str]:
    """Return the first word of `text` and the remainder. Either may be empty."""
    first_word, remainder, *_ = *text.split(maxsplit=1), "", ""
    return first_word, remainder


def _run_plugin_command(chat: Chat[LocalClient], command: Command, argument: str) -> None:
    from agentkit.plugins import resolve_reference

    output = resolve_reference(command.target)(chat.client.session.ctx, argument)
    if isinstance(output, str):
        print_stdout(output)
    elif output is not None:
        chat.renderer.console.print(output)


@register_command("/help")
def _show_help(chat: Chat[Client], _: str) -> None:
    """List the commands and key bindings."""
    rows = [*list_commands(is_remote=bool(chat.client.flags.server)).values()]
    rows += [
        ("@path", "Attach a file. Tab completes it."),
        ("Alt-Enter", "Start a new line. A paste stays one message."),
        ("Up, Ctrl-R", "Go through, or search, what you typed before."),
        ("Ctrl-C", "Stop the turn, and keep the conversation."),
        ("Ctrl-D, quit, exit", "Leave."),
    ]
    print_table(["Type", "To"], rows)


@register_command("/tools")
def _list_tools(chat: Chat[Client], _: str) -> None:
    """List the tools."""
    from agentkit.cli.commands.tools import print_tools

    tool_summaries, load_errors = chat.client.list_tools()
    print_tools(tool_summaries)
    for load_error in load_errors:
        print_stdout(load_error)


@register_command("/undo [OPTIONS]")
def _undo_last_turn(chat: Chat[Client], argument_text: str) -> None:
    """Revert the last turn's changes. Takes --only N and --skip N."""
    from agentkit.cli.commands.undo import run_repl_undo

    if chat.name and not chat.find_stored_name():
        print_stdout("Nothing to undo in this conversation.")
    else:
        run_repl_undo(chat.client, chat.name, argument_text)


@register_command("/new [NAME]")
def _start_conversation(chat: Chat[Client], name: str) -> None:
    """Start a new conversation."""
    if name and chat.client.has_conversation(name):
        raise AgentkitError(f"Conversation {name} exists. Switch to it with /resume {name}.")
    chat.switch_conversation(name or None)
    print_stdout("Started a new conversation.")


@register_command("/history")
def _show_history(chat: Chat[Client], _: str) -> None:
    """Show this conversation, and list the recent ones."""
    from agentkit.cli.commands.history import format_transcript, print_conversations

    if name := chat.find_stored_name():
        print_stdout("\n".join([*format_transcript(chat.client.list_entries(name)), ""]))
    print_conversations(chat.client.list_conversations(10), chat.client.settings.timezone)


@register_command("/resume [NAME]")
def _resume_conversation(chat: Chat[Client], name: str) -> None:
    """Resume an interrupted turn, or switch to the conversation NAME."""
    if name:
        chat.switch_conversation(chat.client.resolve_conversation(name))
        print_stdout(f"Continuing {name}.")
    elif not chat.name:
        raise AgentkitError(NO_MESSAGES_MESSAGE)
    with chat.display_turn():
        chat.client.resume_turn()


@register_command("/model [NAME]")
def _show_or_switch_model(chat: Chat[Client], name: str) -> None:
    """Show the current model, or switch to the model NAME."""
    with chat.renderer.show_live_region():
        description = chat.client.describe_model(name)
    print_stdout(description)


@register_command("/permissions [revoke TOOL]")
def _manage_permissions(chat: Chat[Client], argument: str) -> None:
    """List the pre-approved tools, or revoke the approval of TOOL."""
    from agentkit.toolkit.approval import collect_grants

    client, name = chat.client, chat.find_stored_name()
    granted_tools = client.list_permissions(name) if name else []
    if tool_name := argument.removeprefix("revoke").strip():
        if not name or tool_name not in granted_tools:
            raise build_unknown_name_error("permission", tool_name, granted_tools)
        client.revoke_permission(name, tool_name)
        print_stdout(f"{tool_name} will ask again.")
        return
    grants = collect_grants(client.list_entries(name)) if name and granted_tools else []
    lines = [
        f"{grant.tool}: always{grant.scope and f' for `{grant.scope}`'}, in this conversation"
        for grant in grants
    ]
    lines += [f"{tool_name}: by --allow" for tool_name in client.flags.allow]
    if client.flags.yes:
        lines.append("Ordinary changes: by --yes")
    print_stdout("\n".join(lines) or "Every change asks first.")


@register_command("/background TEXT")
def _submit_background_task(chat: Chat[Client], text: str) -> None:
    """Run TEXT as a background task. Without TEXT, list the tasks."""
    from agentkit.cli.clients.protocol import ACTIVE_TASK_STATUSES
    from agentkit.cli.commands.tasks import NO_WORKER_MESSAGE, format_task, print_tasks
    from agentkit.store.events import EphemeralEvent

    client, flags, zone = chat.client, chat.client.flags, chat.client.settings.timezone
    if not text:
        print_tasks(client.list_tasks(20, None), zone)
        return
    client.ensure_worker()
    task_id = client.submit_task(text, yes=flags.yes, allow=flags.allow)["id"]
    status_note = "You will be told when it ends." if client.has_workers() else NO_WORKER_MESSAGE
    print_stdout(f"Task {task_id} is queued. {status_note}")

    def poll_task() -> None:
        with suppress(AgentkitError):
            while (task_details := client.get_task(task_id))["status"] in ACTIVE_TASK_STATUSES:
                time.sleep(TASK_POLL_SECONDS)
            chat.renderer(EphemeralEvent("notice", format_task(task_details, flags.server, zone)))

    threading.Thread(target=poll_task, daemon=True).start()


@register_command("/record FILE")
def _record_conversation(chat: Chat[LocalClient], path_text: str) -> None:
    """Save this conversation as a script that pytest runs."""
    from agentkit.cli.commands.scripts import write_script

    if not (path_text and chat.name):
        raise AgentkitError(
            "/record requires FILE and at least one message. Example: /record tests/NAME.chat.yaml"
        )
    path = Path(path_text.strip("'\"")).expanduser()
    overwrite = chat.client.flags.yes
    if path.exists() and is_interactive_terminal():
        overwrite = click.confirm(f"Replace {path}?", abort=True)
    write_script(chat.client.session, chat.name, path, overwrite=overwrite)


@register_command("/verbose")
def _toggle_verbose(chat: Chat[Client], _: str) -> None:
    """Toggle verbose tracing of each step."""
    chat.renderer.verbose = not chat.renderer.verbose
    print_stdout(f"Verbose is {'on' if chat.renderer.verbose else 'off'}.")
