"""REPL line editor, with input history, completion and a status line."""

import os
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import History
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.styles import Style

from agentkit.cli.input_history import InputHistoryFile
from agentkit.cli.repl.typeahead import PROMPT
from agentkit.text.sanitize import escape_control_characters


class CommandAndPathCompleter(Completer):
    """Completer for slash commands at the start of a line, and for @paths at any position."""

    def __init__(
        self,
        list_commands: Callable[[], Mapping[str, tuple[str, str]]],
        is_attachable: Callable[[Path], bool],
    ) -> None:
        self._list_commands, self._is_attachable = list_commands, is_attachable

    def get_completions(self, document: Document, _: CompleteEvent) -> Iterable[Completion]:
        word = document.get_word_before_cursor(WORD=True)
        if word.startswith("/") and word == document.text_before_cursor:
            for name, (_usage, summary) in self._list_commands().items():
                if name.startswith(word):
                    yield Completion(name, -len(word), display_meta=summary)
        elif word.startswith("@"):
            directory, separator, prefix = word[1:].rpartition("/")
            try:
                paths = sorted(Path(directory + separator).absolute().iterdir())
            except OSError, ValueError:
                return
            for path in paths:
                is_hidden = path.name.startswith(".") and not prefix
                if path.name.startswith(prefix) and not is_hidden and self._is_attachable(path):
                    name = escape_control_characters(path.name) + ("/" if path.is_dir() else "")
                    completed_path = directory + separator + name
                    yield Completion(
                        f'@"{completed_path}"' if " " in completed_path else f"@{completed_path}",
                        -len(word),
                        name,
                    )


class RedactingFileHistory(History):
    """Input history that redacts secrets before it stores a line."""

    def __init__(
        self,
        history_file: InputHistoryFile,
        redact: Callable[[str], str],
        get_conversation_name: Callable[[], str | None],
    ) -> None:
        super().__init__()
        self._file, self._redact = history_file, redact
        self._get_conversation_name = get_conversation_name
        self._redacted_texts: dict[str, str] = {}

    async def load(self) -> AsyncGenerator[str]:
        """Yield the inputs for a new prompt, except those of conversations deleted meanwhile."""
        if self._loaded_strings:
            stored_texts = set(self._file.list_texts())
            self._loaded_strings = [
                text
                for text in self._loaded_strings
                if self._redacted_texts.get(text, text) in stored_texts
            ]
        async for text in super().load():
            yield text

    def load_history_strings(self) -> Iterable[str]:
        return reversed(self._file.list_texts())

    def store_string(self, string: str) -> None:
        self._redacted_texts[string] = self._redact(string).encode(errors="replace").decode()
        self._file.append_text(self._redacted_texts[string], self._get_conversation_name())


def create_prompt_session(
    history: RedactingFileHistory,
    completer: CommandAndPathCompleter,
    get_status_line: Callable[[], str],
) -> PromptSession[str]:
    key_bindings = KeyBindings()

    @key_bindings.add("escape", "enter")
    def _(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    color_styles = {} if os.environ.get("NO_COLOR") else {"prompt": "bold ansicyan"}
    return PromptSession(
        [("class:prompt", PROMPT)],
        history=history,
        auto_suggest=AutoSuggestFromHistory(),
        completer=completer,
        key_bindings=key_bindings,
        bottom_toolbar=get_status_line,
        prompt_continuation="  ",
        refresh_interval=0.25,
        reserve_space_for_menu=4,
        style=Style.from_dict({"bottom-toolbar": "noreverse ansibrightblack", **color_styles}),
    )
