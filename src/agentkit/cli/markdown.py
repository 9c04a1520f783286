"""Incremental rendering of streamed Markdown, in time linear in its length."""

import re
from collections import deque

from markdown_it import MarkdownIt
from rich.markdown import Markdown

from agentkit.text.sanitize import escape_control_characters

TAIL_LINES = 12
TAIL_CHARACTERS = 1500
# With HTML enabled, text such as <name> would be parsed as a tag and omitted.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_FENCE_PATTERN = re.compile(r" *(`{3,}|~{3,})(.*)")


def render_markdown(text: str) -> Markdown:
    """Return `text` as a rich renderable, with control characters escaped and line breaks kept."""
    # Print each link's URL, so that the link text cannot misrepresent the target.
    renderable = Markdown("", hyperlinks=False, code_theme="ansi_dark")
    renderable.parsed = _PARSER.parse(escape_control_characters(text))
    for token in (child for block in renderable.parsed for child in block.children or ()):
        token.content = escape_control_characters(token.content)
        if token.type == "softbreak":
            token.type = "hardbreak"
    return renderable


class MarkdownBlockSplitter:
    """Splitter of streamed Markdown into blocks, so that only the last block is re-rendered."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._partial_line: list[str] = []
        self._tail_characters: deque[str] = deque(maxlen=TAIL_CHARACTERS)
        self._open_fence = ""

    def feed(self, text: str) -> list[str]:
        """Append `text` to the buffer and return the blocks that it completes."""
        completed_blocks = []
        for fragment in re.findall(r"[^\n]*\n|[^\n]+", text):
            follows_blank_line = (
                self._lines and not self._lines[-1].strip() and not self._partial_line
            )
            if follows_blank_line and not self._open_fence and not fragment[0].isspace():
                completed_blocks.append(self.flush_block())
            self._partial_line.append(fragment)
            self._tail_characters.extend(fragment)
            if fragment.endswith("\n"):
                self._end_line()
        return [block for block in completed_blocks if block.strip()]

    def _end_line(self) -> None:
        line = "".join(self._partial_line)
        self._lines.append(line)
        self._partial_line = []
        if match := _FENCE_PATTERN.match(line):
            if not self._open_fence and "`" not in match[2]:
                self._open_fence = match[1]
            elif (
                self._open_fence and match[1].startswith(self._open_fence) and not match[2].strip()
            ):
                self._open_fence = ""

    def get_tail(self) -> str:
        """Return the last `TAIL_LINES` lines of the incomplete block, reopening its code fence."""
        lines = "".join(self._tail_characters).splitlines()
        is_truncated = len(lines) > TAIL_LINES or len(self._tail_characters) == TAIL_CHARACTERS
        opening_fence = [self._open_fence] if is_truncated and self._open_fence else []
        return "\n".join(opening_fence + lines[-TAIL_LINES:])

    def flush_block(self) -> str:
        """Return the incomplete block and clear the buffer."""
        text = "".join((*self._lines, *self._partial_line))
        self._lines, self._partial_line, self._open_fence = [], [], ""
        self._tail_characters.clear()
        return text
