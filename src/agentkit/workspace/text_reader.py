"""Size-limited text readers for line ranges, tails and entire files."""

import codecs
import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from agentkit.errors import AgentkitError
from agentkit.text.formatting import format_byte_size, format_count
from agentkit.workspace.document_reader import DocumentConverter, UnreadableFileError
from agentkit.workspace.os_errors import translate_os_errors
from agentkit.workspace.text_stream import (
    HEAD_BYTES,
    detect_codecs,
    is_plain_text,
    open_text_stream,
    remove_nul_bytes,
)

MAX_EXCERPT_BYTES = 250_000
MAX_FULL_TEXT_BYTES = 5_000_000
_BLOCK_BYTES = 1 << 20
_MAX_LINE_BYTES = 64 * _BLOCK_BYTES
_ERROR_HANDLER = "agentkit-cp1252"
# Without O_NONBLOCK, opening a FIFO would block until it has a writer.
_OPEN_FLAGS = sum(
    getattr(os, f"O_{name}", 0) for name in ("RDONLY", "NONBLOCK", "NOFOLLOW", "BINARY")
)


@dataclass(frozen=True)
class Excerpt:
    path: str
    text: str
    start_line: int | None
    """None for the tail of a long file, whose earlier lines are not counted."""
    lines: int
    more: bool
    """True if the file continues after this excerpt."""
    truncated: bool
    """True if `MAX_EXCERPT_BYTES` shortened the requested range."""
    detected_encoding: str | None = None
    """The encoding that was inferred for a file that is not Unicode."""


def read_lines(
    path: Path,
    name: str,
    start_line: int = 1,
    line_count: int | None = None,
    encoding: str | None = None,
) -> Excerpt:
    """Read `line_count` lines from the 1-based `start_line`, up to `MAX_EXCERPT_BYTES`.

    `name` is the path to show in the result and in errors. A `line_count` of None reads to the end.
    """
    with _open_text_stream(path, encoding) as (stream, codec):
        skipped_count = _skip_lines(stream, start_line - 1)
        data = stream.read(MAX_EXCERPT_BYTES + 1)
    if start_line > 1 and not data:
        raise AgentkitError(
            f"start_line={start_line} is out of range: {name} has"
            f" {format_count(skipped_count, 'line')}."
        )
    lines = io.BytesIO(data[:MAX_EXCERPT_BYTES]).readlines()
    exceeds_limit = len(data) > MAX_EXCERPT_BYTES
    if exceeds_limit and len(lines) > 1 and not lines[-1].endswith(b"\n"):
        lines.pop()
    selected_bytes = b"".join(lines[:line_count])
    ends_with_newline = selected_bytes.endswith(b"\n")
    is_truncated = exceeds_limit and (
        line_count is None or line_count > len(lines) or not ends_with_newline
    )
    text, detected_encoding = _decode_lines(
        selected_bytes,
        b"".join(lines),
        name,
        codec,
        start_line,
        final=ends_with_newline or not exceeds_limit,
    )
    return Excerpt(
        name,
        text,
        start_line,
        len(lines[:line_count]),
        len(selected_bytes) < len(data),
        is_truncated,
        detected_encoding,
    )


def read_tail(path: Path, name: str, line_count: int, encoding: str | None = None) -> Excerpt:
    """Read the last `line_count` lines of `path`, up to `MAX_EXCERPT_BYTES`."""
    with _open_text_stream(path, encoding) as (stream, codec):
        text_start = stream.tell()
        tail_start = max(text_start, stream.seek(0, io.SEEK_END) - MAX_EXCERPT_BYTES)
        stream.seek(tail_start)
        lines = io.BytesIO(stream.read(MAX_EXCERPT_BYTES)).readlines()
    is_partial = tail_start > text_start
    is_truncated = is_partial and line_count >= len(lines)
    if is_truncated:
        # The first line is partial and may begin inside a multi-byte character.
        lines = lines[1:] or [lines[0].lstrip(bytes(range(0x80, 0xC0)))]
    selected_lines = lines[-line_count:]
    start_line = None if is_partial else len(lines) - len(selected_lines) + 1
    # A log that is being written may end inside a multi-byte character.
    text, detected_encoding = _decode_lines(
        b"".join(selected_lines),
        b"".join(lines[1:] or lines) if is_partial else b"".join(lines),
        name,
        codec,
        start_line,
        final=False,
    )
    return Excerpt(
        name, text, start_line, len(selected_lines), False, is_truncated, detected_encoding
    )


def read_full_text(path: Path, encoding: str | None = None) -> str:
    """Return the text of `path`. Raise `AgentkitError` if it exceeds `MAX_FULL_TEXT_BYTES`."""
    with _open_text_stream(path, encoding) as (stream, codec):
        data = stream.read(MAX_FULL_TEXT_BYTES + 1)
    if len(data) > MAX_FULL_TEXT_BYTES:
        raise AgentkitError(
            f"{path.name} exceeds the full-text limit of {format_byte_size(MAX_FULL_TEXT_BYTES)}. "
            "Search it, or read a line range."
        )
    return _decode_lines(data, data, path.name, codec)[0]


def read_text_blocks(path: str, converter: DocumentConverter) -> Iterator[list[str]]:
    """Yield all of the text of `path`, in blocks of complete lines. A symlink is not followed.

    Each item lists the decodings of one block: one, or two if its encoding is ambiguous.

    Raises:
        UnreadableFileError: If `path` has no readable text.
    """
    try:
        descriptor = os.open(path, _OPEN_FLAGS)
        try:
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                raise UnreadableFileError(f"{path} is not a regular file.", "not a regular file")
            head = os.read(descriptor, HEAD_BYTES)
        finally:
            os.close(descriptor)
        # Most files are small and plain, and a stream would cost more than reading them.
        if len(head) < HEAD_BYTES and is_plain_text(path, head):
            yield _list_decodings(head, path, None)
            return
        with open_text_stream(Path(path), None, converter) as (stream, codec):
            while block := stream.read(_BLOCK_BYTES) + stream.readline(_MAX_LINE_BYTES):
                yield _list_decodings(block, path, codec)
    except OSError as error:
        reason = "symbolic link" if Path(path).is_symlink() else "unreadable"
        raise UnreadableFileError(f"Cannot read {path}: {error.strerror}.", reason) from error


def resolve_codec(encoding: str | None) -> str:
    """Return the Python codec name for `encoding`. The default is UTF-8 with an optional BOM."""
    try:
        "".encode(encoding or "utf-8")
        name = codecs.lookup(encoding or "utf-8").name
    except (LookupError, ValueError) as error:
        raise AgentkitError(
            f"Unknown encoding {encoding!r}. Use one such as cp1252, gb18030 or utf-16."
        ) from error
    return "utf-8-sig" if name == "utf-8" else name


def decode_text(
    data: bytes, name: str, codec: str, start_line: int | None = 1, *, final: bool = True
) -> str:
    """Decode `data`, which begins at line `start_line` of the file `name`.

    If `final` is False, an incomplete trailing character is dropped.

    Raises:
        AgentkitError: If `data` contains NUL or is invalid in `codec`.
    """
    try:
        text = codecs.getincrementaldecoder(codec)().decode(data, final)
    except UnicodeError as error:
        if b"\0" in data:
            raise build_binary_file_error(name) from error
        preceding_line_count = data[: getattr(error, "start", 0)].count(b"\n")
        raise build_decode_error(
            name, codec, start_line + preceding_line_count if start_line else None
        ) from error
    if "\0" in text:
        raise build_binary_file_error(name)
    return text


def build_binary_file_error(name: str) -> AgentkitError:
    return AgentkitError(
        f"{name} is a binary file, or text in another encoding. If it is text, pass its "
        "encoding, such as encoding=utf-16."
    )


def build_decode_error(name: str, codec: str, line_number: int | None = None) -> AgentkitError:
    location = f" (line {line_number:,})" if line_number else ""
    return AgentkitError(
        f"{name} is not {codec.removesuffix('-sig').upper()} text{location}. Save it as UTF-8, or "
        "pass its encoding, such as encoding=cp1252, gb18030 or utf-16."
    )


@contextmanager
def _open_text_stream(path: Path, encoding: str | None) -> Iterator[tuple[IO[bytes], str | None]]:
    codec = resolve_codec(encoding) if encoding else None
    with translate_os_errors(f"read {path.name}"), open_text_stream(path, codec) as result:
        yield result


def _decode_lines(
    data: bytes,
    sample: bytes,
    name: str,
    codec: str | None,
    start_line: int | None = 1,
    *,
    final: bool = True,
) -> tuple[str, str | None]:
    """Return `data` as text with LF line ends, and its inferred encoding unless that is UTF-8.

    If `codec` is None, it is inferred from `sample`, the lines around `data`.
    """
    data = remove_nul_bytes(data)
    if codec or data.isascii():
        text = decode_text(data, name, codec or "ascii", start_line, final=final)
        return _normalize_text(text), None
    codec, *other_codecs = detect_codecs(remove_nul_bytes(sample), name)
    if other_codecs:
        raise AgentkitError(
            f"{name} is not UTF-8 text, and its encoding is ambiguous. Pass encoding={codec},"
            f" encoding={other_codecs[0]} or another encoding, or save it as UTF-8."
        )
    text = codecs.getincrementaldecoder(codec)(_ERROR_HANDLER).decode(data, final)
    return _normalize_text(text), None if codec == "utf-8-sig" else codec


def _list_decodings(data: bytes, name: str, codec: str | None) -> list[str]:
    data = remove_nul_bytes(data)
    try:
        return [_normalize_text(data.decode(codec or "utf-8"))]
    except UnicodeDecodeError:
        return [
            _normalize_text(data.decode(candidate, _ERROR_HANDLER))
            for candidate in detect_codecs(data, name)
        ]


def _normalize_text(text: str) -> str:
    return (text.replace("\r\n", "\n") if "\r" in text else text).removeprefix("\ufeff")


def _decode_invalid_bytes(error: UnicodeError) -> tuple[str, int]:
    """Decode invalid bytes as cp1252: several programs may write to one log."""
    assert isinstance(error, UnicodeDecodeError)  # noqa: S101
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_ERROR_HANDLER, _decode_invalid_bytes)


def _skip_lines(stream: IO[bytes], line_count: int) -> int:
    """Advance `stream` by up to `line_count` lines and return the number of lines skipped."""
    skipped_count, last_byte = 0, b"\n"
    while skipped_count < line_count and (block := stream.read(_BLOCK_BYTES)):
        newline_count = block.count(b"\n")
        if skipped_count + newline_count >= line_count:
            stream.seek(-len(block.split(b"\n", line_count - skipped_count)[-1]), io.SEEK_CUR)
            return line_count
        skipped_count, last_byte = skipped_count + newline_count, block[-1:]
    return skipped_count if last_byte == b"\n" else skipped_count + 1
