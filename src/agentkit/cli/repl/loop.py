"""REPL main loop. It shows the prompt while LangChain and the model load on a background thread."""

import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agentkit import __version__
from agentkit.cli.commands import trust
from agentkit.cli.input_history import InputHistoryFile
from agentkit.cli.options import Flags
from agentkit.cli.repl import memory_commands, slash_commands  # noqa: F401 - registers slash commands
from agentkit.cli.repl.first_run import offer_model_setup
from agentkit.cli.repl.typeahead import disable_echo, show_placeholder_prompt
from agentkit.cli.terminal import (
    ExitCode,
    format_error,
    is_interactive_terminal,
    print_stderr,
    print_stdout,
)
from agentkit.errors import AgentkitError
from agentkit.gc_tuning import resume_collection
from agentkit.home import HomeDirectories

if TYPE_CHECKING:
    from agentkit.cli.clients.protocol import Client
    from agentkit.cli.repl.chat import Chat


def run_repl(flags: Flags) -> None:
    if is_interactive_terminal() and not flags.server:
        trust.prompt_for_trust()
        if not flags.model and sys.stdout.isatty():
            offer_model_setup()
    Repl(flags).run_loop()


class Repl:
    def __init__(self, flags: Flags) -> None:
        self._flags = flags
        self._chat_future: Future[Chat[Client]] = Future()
        self._loader_thread = threading.Thread(target=self._load_chat, daemon=True)
        self._loader_start_lock = threading.Lock()

    def run_loop(self) -> None:
        for line in (
            self._read_terminal_lines()
            if is_interactive_terminal() and sys.stdout.isatty()
            else sys.stdin
        ):
            text = line.strip()
            if text.lower() in ("quit", "exit", *slash_commands.EXIT_COMMAND_NAMES):
                break
            if text:
                self._start_loading()
                self._handle_line(text)
        if self._chat_future.done():
            self._chat_future.result().print_continue_hint()
            # With piped input, the exit code is the caller's only indication of a failed turn.
            if self._chat_future.result().has_failed and not is_interactive_terminal():
                sys.exit(ExitCode.ERROR)

    def _handle_line(self, text: str) -> None:
        with suppress(KeyboardInterrupt):
            # A load error is fatal, so it is raised outside the `try` block.
            chat = self._chat_future.result()
            is_command = False
            try:
                is_command = slash_commands.is_command(text)
                if is_command:
                    chat.client.reload_changed_files()
                    slash_commands.dispatch_command(chat, text)
                else:
                    with disable_echo():
                        chat.client.reload_changed_files()
                        with chat.display_turn():
                            chat.client.send_message(text, {})
            except click.Abort:
                # The user pressed Ctrl-C at a slash command's confirmation prompt.
                pass
            except Exception as error:
                chat.has_failed |= not is_command
                print_stderr(format_error(error))
        print_stdout()

    def _read_terminal_lines(self) -> Iterator[str]:
        print_stdout(f"agentkit {__version__}. Type /help for commands, or Ctrl-D to leave.")
        with show_placeholder_prompt():
            from prompt_toolkit.patch_stdout import patch_stdout

            from agentkit.cli.repl.prompt import (
                CommandAndPathCompleter,
                RedactingFileHistory,
                create_prompt_session,
            )

            history = RedactingFileHistory(
                InputHistoryFile(HomeDirectories.from_environment()),
                self._redact_secrets,
                self._get_conversation_name,
            )
            prompt = create_prompt_session(
                history,
                CommandAndPathCompleter(self._list_commands, self._is_attachable),
                self._get_status_line,
            )
        # The loader thread contends for the GIL, so it starts after the prompt's first render.
        prompt.app.after_render += lambda _: self._start_loading()
        prompt.app.before_render += lambda app: self._exit_if_load_failed(app.exit, app.is_done)
        while True:
            try:
                with patch_stdout(raw=True):
                    line = prompt.prompt()
            except KeyboardInterrupt:
                continue
            except EOFError:
                return
            yield line

    def _exit_if_load_failed(self, exit_prompt: Callable[..., None], is_exiting: bool) -> None:
        if not is_exiting and self._chat_future.done() and self._chat_future.exception():
            exit_prompt(exception=EOFError)

    def _start_loading(self) -> None:
        if self._loader_start_lock.acquire(blocking=False):
            self._loader_thread.start()

    def _load_chat(self) -> None:
        try:
            from agentkit.cli.clients import create_client
            from agentkit.cli.repl.chat import Chat

            chat = Chat(self._flags, create_client)
        except Exception as error:
            self._chat_future.set_exception(error)
        else:
            resume_collection()
            self._chat_future.set_result(chat)
            chat.preload_model()

    def _list_commands(self) -> dict[str, tuple[str, str]]:
        # An exception would crash the line editor. /help reports a plugin that fails to load.
        with suppress(AgentkitError):
            return slash_commands.list_commands(is_remote=bool(self._flags.server))
        return {}

    def _get_status_line(self) -> str:
        is_loaded = self._chat_future.done() and not self._chat_future.exception()
        return self._chat_future.result().format_status_line() if is_loaded else "loading…"

    def _get_conversation_name(self) -> str | None:
        return None if self._chat_future.exception() else self._chat_future.result().name

    def _redact_secrets(self, text: str) -> str:
        from agentkit.toolkit.redaction import Redactor

        return (
            ""
            if self._chat_future.exception()
            else Redactor(self._chat_future.result().client.settings)(text)
        )

    def _is_attachable(self, path: Path) -> bool:
        from agentkit.workspace.path_policy import Workspace

        with suppress(AgentkitError):
            return bool(
                Workspace.from_settings(self._chat_future.result().client.settings).resolve_path(
                    path
                )
            )
        return False
