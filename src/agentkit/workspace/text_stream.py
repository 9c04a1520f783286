"""Opening of any readable file as text: plain, compressed, UTF-16, PDF or DOCX."""

import codecs
import errno
import gzip
import io
import os
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, cast

from agentkit.text.formatting import format_byte_size
from agentkit.workspace.document_reader import (
    DOCUMENT_SUFFIXES,
    DocumentConverter,
    UnreadableFileError,
    build_limit_error,
)

MAX_CONVERTED_BYTES = 500_000_000
HEAD_BYTES = 1 << 16
_BLOCK_BYTES = 1 << 20
_SAMPLE_BYTES = 8192
_AMBIGUOUS_CONFIDENCE_MARGIN = 0.04
_GZIP_SIGNATURE, _PDF_SIGNATURE = b"\x1f\x8b", b"%PDF-"
# Truncating a file that a program still writes to, or a crash, leaves a run of NULs in a log.
_NUL_RUN = b"\0" * 16
_NUL_RUN_PATTERN = re.compile(_NUL_RUN + b"\0*")
_TABLE_ADVICE = "Read it with query_table."
_ADVICE_BY_SUFFIX = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), ("a spreadsheet", _TABLE_ADVICE)),
    **dict.fromkeys((".sqlite", ".sqlite3", ".db"), ("a database", _TABLE_ADVICE)),
    ".parquet": ("a Parquet table", _TABLE_ADVICE),
    **dict.fromkeys(
        (".doc", ".odt", ".pages", ".ppt", ".pptx", ".odp"),
        ("an office document", "Export it as PDF or DOCX, which read_file reads."),
    ),
}


def is_plain_text(path: str, head: bytes) -> bool:
    """Return whether the file `path`, which starts with `head`, can be decoded as it is."""
    return not (b"\0" in head or head.startswith(_GZIP_SIGNATURE) or _is_document(path, head))


@contextmanager
def open_text_stream(
    path: Path, codec: str | None, converter: DocumentConverter | None = None
) -> Iterator[tuple[IO[bytes], str | None]]:
    """Yield a seekable stream positioned at the text of `path`, and the stream's codec.

    LF ends a line in the stream. A codec of None means that `detect_codecs` must choose one.

    Raises:
        UnreadableFileError: If `path` is binary or corrupt, or exceeds a conversion limit.
    """
    with ExitStack() as stack:
        stream: IO[bytes] = stack.enter_context(path.open("rb"))
        head = _peek_head(stream)
        if _is_document(path.name, head):
            converter = converter or stack.enter_context(closing(DocumentConverter()))
            yield io.BytesIO(converter.extract_text(path).encode(errors="replace")), "utf-8"
            return
        if head.startswith(_GZIP_SIGNATURE):
            stream = cast("IO[bytes]", stack.enter_context(gzip.GzipFile(fileobj=stream)))
            stream = stack.enter_context(_copy_blocks(_decompress_blocks(stream, path), path))
            head = _peek_head(stream)
        if head.startswith(_NUL_RUN):
            _skip_nul_bytes(stream)
            if not (head := _peek_head(stream)):
                raise UnreadableFileError(f"{path.name} contains only NUL bytes.", "binary")
        if b"\0" in head and not _is_wide_codec(codec):
            codec = _detect_wide_codec(head, path.name) or codec
        if codec and _is_wide_codec(codec):
            stream = stack.enter_context(_copy_blocks(_transcode_blocks(stream, codec, path), path))
            codec = "utf-8"
        yield stream, codec


def remove_nul_bytes(data: bytes) -> bytes:
    """Delete the runs of NULs in `data`, and replace any other NUL with a space."""
    return _NUL_RUN_PATTERN.sub(b"", data).replace(b"\0", b" ") if b"\0" in data else data


def detect_codecs(data: bytes, name: str) -> list[str]:
    """Return the codec of `data`, a part of the file `name`, or two if either is plausible."""
    valid_text = data.decode(errors="ignore")
    valid_size = len(valid_text.encode())
    multibyte_size = valid_size - len(valid_text.encode("ascii", "ignore"))
    # A UTF-8 log with a few damaged bytes is still UTF-8.
    if multibyte_size >= 2 * (len(data) - valid_size):
        return ["utf-8-sig"]
    import chardet

    sample = b"".join(line for line in data.splitlines(keepends=True) if not line.isascii())
    results = chardet.detect_all(
        sample.replace(b"\x1b", b""),
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
    )
    if not results[0]["encoding"]:
        raise build_unsupported_file_error(name, chardet.detect(data)["mime_type"])
    best_codec = codecs.lookup(results[0]["encoding"]).name
    # A few accented letters fit several code pages, of which cp1252 is by far the most common.
    min_confidence = results[0]["confidence"] - _AMBIGUOUS_CONFIDENCE_MARGIN
    if not any(
        result["encoding"] == "Windows-1252" and result["confidence"] > min_confidence
        for result in results
    ):
        return [best_codec]
    is_same_text = sample.decode(best_codec, "replace") == sample.decode("cp1252", "replace")
    return ["cp1252"] if is_same_text else ["cp1252", best_codec]


def build_unsupported_file_error(name: str, mime_type: str | None) -> UnreadableFileError:
    """Return the error that says what the binary file `name` is, and how to read it."""
    mime_type = mime_type or "application/octet-stream"
    category, _, subtype = mime_type.partition("/")
    format_name = re.sub(r"^(x-|vnd\.)|-compressed$", "", subtype).upper()
    if known_type := _ADVICE_BY_SUFFIX.get(Path(name).suffix.lower()):
        description, advice = known_type
    elif "sqlite" in subtype:
        description, advice = "a SQLite database", _TABLE_ADVICE
    elif format_name in ("ZIP", "TAR", "7Z", "RAR", "XZ", "BZIP2", "ZSTD", "GZIP"):
        description, advice = f"a {format_name} archive", "Extract it, and read the files in it."
    elif category in ("image", "audio", "video"):
        description, advice = f"{format_name} {category} data", "No built-in tool reads it."
    else:
        description, advice = mime_type, "No built-in tool reads it."
    return UnreadableFileError(f"{name} is a binary file: {description}. {advice}", "binary")


def _is_document(path: str, head: bytes) -> bool:
    return path.lower().endswith(DOCUMENT_SUFFIXES) or head.startswith(_PDF_SIGNATURE)


def _is_wide_codec(codec: str | None) -> bool:
    return (codec or "").startswith(("utf-16", "utf-32"))


def _detect_wide_codec(head: bytes, name: str) -> str | None:
    """Return the UTF-16 or UTF-32 codec of `head`, or None if it is 8-bit text with NULs in it.

    Raises:
        UnreadableFileError: If `head` is the start of a binary file.
    """
    import chardet

    result = chardet.detect(head[:_SAMPLE_BYTES])
    mime_type = None if result["encoding"] else result["mime_type"]
    if mime_type in (None, "application/octet-stream"):
        sample = _NUL_RUN_PATTERN.sub(b"", head)[:_SAMPLE_BYTES].replace(b"\x1b[", b"")
        if encoding := chardet.detect(sample)["encoding"]:
            codec = codecs.lookup(encoding).name
            # Without a BOM, a few binary bytes can pass for text. A line end is further evidence.
            if codec in ("utf-16", "utf-32") or "\n" in sample.decode(codec, "ignore"):
                return codec if _is_wide_codec(codec) else None
            if _is_wide_codec(codec) and sample.decode(codec, "ignore").isascii():
                return codec
    raise build_unsupported_file_error(name, mime_type)


def _peek_head(stream: IO[bytes]) -> bytes:
    head = stream.read(HEAD_BYTES)
    stream.seek(-len(head), io.SEEK_CUR)
    return head


def _skip_nul_bytes(stream: IO[bytes]) -> None:
    if isinstance(stream, io.BufferedReader) and hasattr(os, "SEEK_DATA"):
        try:
            # The NULs are usually a hole in a sparse file, which may be gigabytes long.
            stream.seek(0, os.SEEK_DATA)
        except OSError as error:
            stream.seek(0, io.SEEK_END if error.errno == errno.ENXIO else io.SEEK_SET)
    while block := stream.read(_BLOCK_BYTES):
        if block != bytes(len(block)):
            stream.seek(-len(block.lstrip(b"\0")), io.SEEK_CUR)
            return


@contextmanager
def _copy_blocks(blocks: Iterator[bytes], path: Path) -> Iterator[IO[bytes]]:
    """Yield a temporary file that contains `blocks`, up to `MAX_CONVERTED_BYTES`."""
    with tempfile.SpooledTemporaryFile(16 * _BLOCK_BYTES) as copy:
        for block in blocks:
            if copy.tell() + len(block) > MAX_CONVERTED_BYTES:
                raise build_limit_error(
                    path.name, f"{format_byte_size(MAX_CONVERTED_BYTES)} of text"
                )
            copy.write(block)
        copy.seek(0)
        yield copy


def _decompress_blocks(stream: IO[bytes], path: Path) -> Iterator[bytes]:
    try:
        head = stream.read(HEAD_BYTES)
        if b"\0" in head and not head.startswith(_NUL_RUN):
            # Reject a compressed archive or disk image before decompressing all of it.
            _detect_wide_codec(head, path.name)
        yield head
        yield from iter(partial(stream.read, _BLOCK_BYTES), b"")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UnreadableFileError(
            f"Cannot decompress {path.name}: it is corrupt or incomplete ({error})."
        ) from error


def _transcode_blocks(stream: IO[bytes], codec: str, path: Path) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(codec)()
    try:
        while block := stream.read(_BLOCK_BYTES):
            yield decoder.decode(block).encode()
    except UnicodeError as error:
        raise UnreadableFileError(
            f"{path.name} is not {codec.upper()} text. Save it as UTF-8, or pass its encoding."
        ) from error
