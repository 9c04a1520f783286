"""Conversion of PDF and DOCX documents to text, in a resource-limited subprocess.

A small document can decompress to gigabytes inside a parser, where no size check applies. A
subprocess can be limited, and its crash does not affect the parent.
"""

import json
import signal
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

from agentkit.errors import AgentkitError
from agentkit.text.formatting import format_byte_size

MAX_UNCOMPRESSED_BYTES = 1_000_000_000
MAX_DOCUMENT_BYTES = 200_000_000
MAX_WORKER_MEMORY_BYTES = 600_000_000
DOCX_SUFFIXES = (".docx", ".docm", ".dotx", ".dotm")
DOCUMENT_SUFFIXES = (".pdf", *DOCX_SUFFIXES)


class UnreadableFileError(AgentkitError):
    """A file has no readable text. `reason` is the category under which a search reports it."""

    def __init__(self, message: str, reason: str = "unreadable") -> None:
        super().__init__(message)
        self.reason = reason


def check_uncompressed_size(path: Path) -> None:
    """Raise `AgentkitError` if `path` is a ZIP archive over `MAX_UNCOMPRESSED_BYTES`.

    Office files are ZIP archives, and a small one can decompress to more than the available memory.
    """
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNCOMPRESSED_BYTES:
                raise AgentkitError(f"{path.name} exceeds 1 GB uncompressed. Export it as text.")


def compute_cpu_limit(path: Path) -> float:
    """Return the CPU seconds allowed for converting the document `path`."""
    # A DOCX file declares its uncompressed size, which is checked first. A PDF does not.
    return 30 if path.suffix.lower() in DOCX_SUFFIXES else 2 + 3 * path.stat().st_size / 1_000_000


class DocumentConverter:
    """Client of one worker process, which starts on first use and serves any number of files."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def extract_text(self, path: Path) -> str:
        """Return the text of the PDF or DOCX file `path`.

        Raises:
            UnreadableFileError: If the file is corrupt, has no text or exceeds a limit.
        """
        if path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise build_limit_error(path.name, format_byte_size(MAX_DOCUMENT_BYTES))
        if self._process is None:
            self._process = subprocess.Popen(
                # -P keeps the working directory, which may be untrusted, out of sys.path.
                [sys.executable, "-P", "-m", "agentkit.workspace.document_worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        process = self._process
        assert process.stdin and process.stdout  # noqa: S101
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps(str(path)).encode() + b"\n")
            process.stdin.flush()
        response_line = process.stdout.readline()
        if not response_line.endswith(b"\n"):
            exit_code = process.wait()
            self.close()
            if sys.platform != "win32" and exit_code == -signal.SIGPROF:
                raise build_limit_error(path.name, f"{compute_cpu_limit(path):.1f} s of CPU time")
            raise UnreadableFileError(
                f"{path.name} exceeds the conversion limit of"
                f" {format_byte_size(MAX_WORKER_MEMORY_BYTES)} of memory, or crashed the parser"
                f" (exit code {exit_code}). Split it, or export it as text.",
                "too large",
            )
        response = json.loads(response_line)
        if "error" in response:
            raise UnreadableFileError(response["error"], response["reason"])
        return str(response["text"])

    def close(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(BrokenPipeError), process:
                process.kill()


def build_limit_error(name: str, limit: str) -> UnreadableFileError:
    return UnreadableFileError(
        f"{name} exceeds the conversion limit of {limit}. Split it, or save it as UTF-8 text.",
        "too large",
    )
