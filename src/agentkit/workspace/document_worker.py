"""Worker process of `DocumentConverter`: one JSON line for each path, and for each response.

It exits when stdin closes, so it does not outlive its parent.
"""

import json
import signal
import sys
from contextlib import suppress
from pathlib import Path

from agentkit.workspace.document_reader import (
    DOCX_SUFFIXES,
    MAX_WORKER_MEMORY_BYTES,
    UnreadableFileError,
    compute_cpu_limit,
)


def main() -> None:
    _limit_memory()
    for request_line in sys.stdin.buffer:
        path = Path(json.loads(request_line))
        try:
            response = {"text": _extract_text(path)}
        except UnreadableFileError as error:
            response = {"error": str(error), "reason": error.reason}
        except OSError as error:
            response = {"error": f"Cannot read {path.name}: {error}.", "reason": "unreadable"}
        sys.stdout.buffer.write(json.dumps(response).encode() + b"\n")
        sys.stdout.buffer.flush()


def _extract_text(path: Path) -> str:
    if path.suffix.lower() in DOCX_SUFFIXES:
        from agentkit.workspace.docx_text import extract_docx_text as extract_text
    else:
        from agentkit.workspace.pdf_text import extract_pdf_text as extract_text
    if sys.platform != "win32":
        # SIGPROF terminates the process, even inside native code.
        signal.setitimer(signal.ITIMER_PROF, compute_cpu_limit(path))
    text = extract_text(path)
    if not text.strip():
        raise UnreadableFileError(
            f"{path.name} contains no text. If it is a scan, run OCR on it first.", "no text"
        )
    return text


def _limit_memory() -> None:
    if sys.platform != "win32":
        import resource

        # This fails if the inherited limit is already lower.
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_WORKER_MEMORY_BYTES,) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


if __name__ == "__main__":
    main()
