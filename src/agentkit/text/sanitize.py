"""Terminal-safe formatting of untrusted text, and token estimation."""

import re

# Control characters start escape sequences, and bidirectional overrides reorder the output.
_CONTROL_CHARACTER_PATTERN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def escape_control_characters(text: str) -> str:
    r"""Return `text` with control and bidirectional characters escaped, such as `\x1b`."""
    return _CONTROL_CHARACTER_PATTERN.sub(
        lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n")
    )


def format_single_line(text: str, max_length: int = 300) -> str:
    """Collapse whitespace in `text`, truncate it to `max_length` and escape control characters."""
    line = " ".join(text[: max_length * 20].split())
    return escape_control_characters(
        line if len(line) <= max_length else f"{line[: max_length - 1]}…"
    )


def estimate_tokens(text: str) -> int:
    """Estimate tokens as UTF-8 bytes / 3: slightly high for English, close for JSON and Chinese."""
    return len(text.encode(errors="replace")) // 3 + 1
