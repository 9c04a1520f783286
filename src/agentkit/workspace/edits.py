"""Validation and planning of file writes and edits, and their unified diffs."""

import codecs
import difflib
import io
import os
import re
from dataclasses import dataclass
from pathlib import Path

from agentkit.errors import AgentkitError
from agentkit.text.formatting import format_byte_size
from agentkit.workspace.line_endings import copy_line_endings, detect_line_ending
from agentkit.workspace.near_matches import describe_near_match
from agentkit.workspace.os_errors import translate_os_errors
from agentkit.workspace.path_policy import Workspace
from agentkit.workspace.text_reader import decode_text, resolve_codec

MAX_EDITABLE_BYTES = 50_000_000
MAX_DIFF_LINES = 2000
MAX_DIFF_LINE_CHARACTERS = 2000
_CONTEXT_CHARACTERS = 200
_CONTEXT_LINES = 3
_BINARY_SUFFIXES = (".pdf", ".docx", ".xlsx", ".pptx")


@dataclass(frozen=True)
class FileEdit:
    path: Path
    old_content: str | None
    """None if the file does not exist or is not text."""
    new_content: str
    codec: str = "utf-8"

    @property
    def encoded_content(self) -> bytes:
        try:
            return self.new_content.encode(self.codec)
        except UnicodeError as error:
            raise AgentkitError(
                f"The new text contains a character that {self.codec} cannot encode. Remove it."
            ) from error


def resolve_writable_path(workspace: Workspace, requested_path: str) -> Path:
    """Resolve `requested_path` to a regular file that may be created or replaced."""
    path = workspace.resolve_path(requested_path)
    with translate_os_errors(f"write {requested_path}"):
        if requested_path.endswith("/") or (path.exists() and not path.is_file()):
            raise AgentkitError(
                f"{requested_path} is not a regular file. Pass a path like notes/a.md."
            )
        existing_ancestor = next(parent for parent in path.parents if parent.exists())
    if not existing_ancestor.is_dir():
        raise AgentkitError(
            f"Cannot write {requested_path}: {workspace.format_path(existing_ancestor)} is not a"
            " directory."
        )
    if not os.access(existing_ancestor, os.W_OK) or (
        path.exists() and not os.access(path, os.W_OK)
    ):
        raise AgentkitError(
            f"{requested_path} or its directory is read-only. Use chmod to allow writes."
        )
    return path


def resolve_existing_entry(workspace: Workspace, requested_path: str) -> Path:
    """Resolve `requested_path` to an existing file or symlink, without glob or fuzzy matching."""
    path = workspace.resolve_entry(requested_path)
    with translate_os_errors(f"change {requested_path}"):
        if path.is_symlink() or path.is_file():
            return path
        if path.exists():
            raise AgentkitError(
                f"{requested_path} is a directory or a device. Pass one file per call."
            )
    if "*" in requested_path:
        raise AgentkitError(
            f"{requested_path} is a glob, which this tool rejects. Pass one file per call."
        )
    raise workspace.build_not_found_error(requested_path)


def resolve_move_destination(workspace: Workspace, source: Path, requested_path: str) -> Path:
    """Resolve the destination of a move, appending `source.name` to a directory path."""
    if requested_path.endswith("/") or workspace.resolve_path(requested_path).is_dir():
        requested_path = f"{requested_path.rstrip('/')}/{source.name}"
    if os.path.lexists(workspace.resolve_entry(requested_path)):
        raise AgentkitError(
            f"{requested_path} already exists, and a move never overwrites. Pick another name."
        )
    return resolve_writable_path(workspace, requested_path)


def plan_write(
    workspace: Workspace, requested_path: str, text: str, *, append: bool = False
) -> FileEdit:
    """Return the edit that writes or appends `text`, preserving the file's line endings and BOM."""
    path = resolve_writable_path(workspace, requested_path)
    if path.suffix.lower() in _BINARY_SUFFIXES:
        raise AgentkitError(f"Plain text is not a valid {path.suffix} file. Use .md or .txt.")
    if not path.exists():
        return FileEdit(path, None, text)
    old_content = _read_editable_text(path, "utf-8") if append else read_text_or_none(path)
    if not old_content:
        return FileEdit(path, old_content, text)
    if append:
        if not text.endswith("\n"):
            text += "\n"
        if not old_content.endswith("\n"):
            text = "\n" + text
    elif old_content.startswith("\ufeff") and not text.startswith("\ufeff"):
        text = "\ufeff" + text
    if "\n" in old_content:
        replaced_text = "" if append else old_content
        text = copy_line_endings(replaced_text, text, detect_line_ending(old_content))
    return FileEdit(path, old_content, old_content + text if append else text)


def plan_replacement(
    workspace: Workspace, requested_path: str, old_text: str, new_text: str, encoding: str | None
) -> FileEdit:
    """Return the edit that replaces `old_text` with `new_text` and preserves every other byte.

    Raises:
        AgentkitError: If `old_text` is empty, equals `new_text` or does not match exactly once.
    """
    resolve_existing_entry(workspace, requested_path)
    path = resolve_writable_path(workspace, requested_path)
    codec = resolve_codec(encoding).removesuffix("-sig")
    if not old_text or old_text == new_text:
        raise AgentkitError("old must be the non-empty text to replace, and new must differ.")
    if codec == "utf-16":
        # A codec with an explicit byte order keeps the file's BOM in the decoded text.
        with translate_os_errors(f"read {requested_path}"), path.open("rb") as stream:
            codec += "-be" if stream.read(2) == codecs.BOM_UTF16_BE else "-le"
    old_content = _read_editable_text(path, codec)
    pattern = re.compile(r"\r?\n".join(map(re.escape, re.split(r"\r?\n", old_text))))
    if not (first_match := pattern.search(old_content)):
        hint = describe_near_match(old_content, old_text) or "Read the file, and copy old exactly."
        raise AgentkitError(f"old was not found in {requested_path}. {hint}")
    next_offset = first_match.start() + (2 if first_match[0].startswith("\r\n") else 1)
    if second_match := pattern.search(old_content, next_offset):
        line_numbers = [
            old_content.count("\n", 0, match.start()) + 1 for match in (first_match, second_match)
        ]
        raise AgentkitError(
            f"old matches more than once in {requested_path} (lines {line_numbers[0]} and"
            f" {line_numbers[1]}). Include more surrounding text, so that it matches once."
        )
    reference_text = (
        old_content[first_match.start() : old_content.find("\n", first_match.start()) + 1]
        or old_content
    )
    # If `old_text` and `new_text` differ only in their line endings, that is the requested edit.
    if old_text.replace("\r\n", "\n") != new_text.replace("\r\n", "\n"):
        new_text = copy_line_endings(first_match[0], new_text, detect_line_ending(reference_text))
    new_content = old_content[: first_match.start()] + new_text + old_content[first_match.end() :]
    return FileEdit(path, old_content, new_content, codec)


def read_text_or_none(path: Path) -> str | None:
    """Return the UTF-8 text of `path`, or None for a symlink or an oversized or binary file."""
    try:
        return None if path.is_symlink() else _read_editable_text(path, "utf-8")
    except AgentkitError:
        return None


def format_diff(name: str, old_content: str, new_content: str) -> str:
    """Return a unified diff of the file `name` that includes all of the new text.

    Unchanged parts of long lines, and removed lines beyond `MAX_DIFF_LINES`, are only counted.
    """
    old_lines, new_lines = (
        io.StringIO(text, newline="\n").readlines() for text in (old_content, new_content)
    )
    # difflib is quadratic, so strip the common prefix and suffix and cap the remaining lines.
    prefix_line_count = _count_common_lines(old_lines, new_lines)
    suffix_line_count = _count_common_lines(
        old_lines[prefix_line_count:][::-1], new_lines[prefix_line_count:][::-1]
    )
    start_index = max(0, prefix_line_count - _CONTEXT_LINES)
    leading_context = list(map(_ContextLine, old_lines[start_index:prefix_line_count]))
    trailing_context = list(
        map(_ContextLine, old_lines[len(old_lines) - suffix_line_count :][:_CONTEXT_LINES])
    )
    old_lines, new_lines = (
        lines[prefix_line_count : len(lines) - suffix_line_count]
        for lines in (old_lines, new_lines)
    )
    _elide_unchanged_characters(old_lines, new_lines)
    # Truncating a removed line within the length of an added one could make them look identical.
    max_line_length = MAX_DIFF_LINE_CHARACTERS + max(map(len, new_lines), default=0)
    old_lines, new_lines = (
        [*leading_context, *lines, *trailing_context] for lines in (old_lines, new_lines)
    )
    diff_lines = []
    for line in difflib.unified_diff(
        old_lines[:MAX_DIFF_LINES],
        new_lines[:MAX_DIFF_LINES],
        f"a/{name}",
        f"b/{name}",
        n=_CONTEXT_LINES,
    ):
        if line.startswith("@@"):
            line = re.sub(r"(?<=[-+])\d+", lambda match: str(int(match[0]) + start_index), line)
        text = line.rstrip("\r\n")
        if (excess_length := len(text) - max_line_length) > 0:
            text = f"{text[:max_line_length]}… and {excess_length:,} more characters"
        diff_lines.append(f"{text}\n")
        if not line.endswith("\n"):
            diff_lines.append("\\ No newline at end of file\n")
    if (omitted_count := len(old_lines) - MAX_DIFF_LINES) > 0:
        diff_lines.append(f"… not shown: {omitted_count:,} more lines of the old file\n")
    diff_lines += [
        (" " if isinstance(line, _ContextLine) else "+") + line.rstrip("\r\n") + "\n"
        for line in new_lines[MAX_DIFF_LINES:]
    ]
    return "".join(diff_lines)


def _elide_unchanged_characters(old_lines: list[str], new_lines: list[str]) -> None:
    """Replace, in place, a long common prefix of the first lines and suffix of the last lines."""
    if not (old_lines and new_lines):
        return
    for index, step in ((0, 1), (-1, -1)):
        line_pair = [old_lines[index][::step], new_lines[index][::step]]
        common_length = len(os.path.commonprefix(line_pair))  # noqa: RUF071 - not paths
        if (elided_length := common_length - _CONTEXT_CHARACTERS) > _CONTEXT_CHARACTERS * 4:
            marker = f"[… {elided_length:,} unchanged characters …]" + ("\n" if index else "")
            old_lines[index], new_lines[index] = (
                (marker[::step] + line[elided_length:])[::step] for line in line_pair
            )


class _ContextLine(str):
    """Context line that compares by identity, so difflib never pairs it with an equal line."""

    __eq__ = object.__eq__
    __hash__ = object.__hash__


def _count_common_lines(old_lines: list[str], new_lines: list[str]) -> int:
    line_pairs = enumerate(zip(old_lines, new_lines, strict=False))
    mismatch_indexes = (index for index, (old_line, new_line) in line_pairs if old_line != new_line)
    return next(mismatch_indexes, min(len(old_lines), len(new_lines)))


def _read_editable_text(path: Path, codec: str) -> str:
    with translate_os_errors(f"read {path.name}"):
        if path.stat().st_size > MAX_EDITABLE_BYTES:
            raise AgentkitError(
                f"{path.name} exceeds the edit size limit of"
                f" {format_byte_size(MAX_EDITABLE_BYTES)}."
            )
        data = path.read_bytes()
    text = decode_text(data, path.name, codec)
    if text.encode(codec, errors="replace") != data:
        raise AgentkitError(
            f"Re-encoding {path.name} as {codec} would change bytes outside the edit. "
            "Edit it with another program."
        )
    return text
