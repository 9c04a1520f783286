"""File of the lines typed in the REPL, each tagged with the conversation that was open.

The format is prompt_toolkit's: an entry is a "#" header, then its lines, each prefixed with "+".
"""

import re
from collections.abc import Collection
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import NamedTuple

from agentkit.home import HomeDirectories

_ENTRY_PATTERN = re.compile(r"(?m)^(?:#(.*)\n)?((?:\+.*(?:\n|\Z))+)")
_SLASH_COMMAND_PATTERN = re.compile(r"^/\S+\s+")


class _Entry(NamedTuple):
    header: str
    """Timestamp, then a tab and the conversation name if there was one."""
    text: str

    def to_bytes(self) -> bytes:
        body = "".join(f"+{line}\n" for line in self.text.split("\n"))
        return f"\n#{self.header}\n{body}".encode(errors="replace")


class InputHistoryFile:
    def __init__(self, home: HomeDirectories) -> None:
        self._path = home.data / "typed"

    def list_texts(self) -> list[str]:
        """Return the stored inputs, oldest first."""
        return [entry.text for entry in self._read_entries()]

    def append_text(self, text: str, conversation_name: str | None) -> None:
        header = f" {datetime.now(UTC)}\t{conversation_name or ''}"
        with self._lock_file(), self._path.open("ab") as stream:
            stream.write(_Entry(header, text).to_bytes())

    def remove_conversation(self, name: str, messages: Collection[str]) -> None:
        """Remove the entries typed in conversation `name`, and those equal to one of `messages`.

        A conversation's first message has no tag, because it is typed before the name exists.
        `/background MESSAGE` has the tag of another conversation.
        """

        def is_in_conversation(entry: _Entry) -> bool:
            text = entry.text.strip()
            return (
                entry.header.partition("\t")[2] == name
                or text in messages
                or _SLASH_COMMAND_PATTERN.sub("", text) in messages
            )

        with self._lock_file():
            entries = self._read_entries()
            kept_entries = [entry for entry in entries if not is_in_conversation(entry)]
            if len(kept_entries) < len(entries):
                temporary_path = self._path.with_suffix(".tmp")
                temporary_path.write_bytes(b"".join(entry.to_bytes() for entry in kept_entries))
                temporary_path.replace(self._path)

    def _read_entries(self) -> list[_Entry]:
        try:
            content = self._path.read_bytes().decode(errors="replace")
        except FileNotFoundError:
            return []
        return [
            _Entry(header, body[1:].removesuffix("\n").replace("\n+", "\n"))
            for header, body in _ENTRY_PATTERN.findall(content)
        ]

    def _lock_file(self) -> AbstractContextManager[object]:
        from filelock import FileLock

        return FileLock(self._path.with_suffix(".lock"))
