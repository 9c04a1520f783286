"""Formatting of counts, byte sizes and lists for display."""

from collections.abc import Sequence


def format_count(count: int, noun: str, plural: str = "") -> str:
    """Return `count` followed by `noun`, or by `plural` (default: `noun` + "s") unless it is 1."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_byte_size(size: float) -> str:
    """Format `size` bytes in decimal units with three significant digits, such as "1.5 kB"."""
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.5 or unit == "GB":
            break
        size /= 1000
    return f"{size:.3g} {unit}"


def format_list(items: Sequence[str], max_items: int = 8, conjunction: str = "and") -> str:
    """Join `items` as "A, B and C", or as "A, B and 5 more" if there are over `max_items`."""
    displayed_items = (
        [*items[:max_items], f"{len(items) - max_items:,} more"]
        if len(items) > max_items
        else list(items)
    )
    return f" {conjunction} ".join(
        filter(None, (", ".join(displayed_items[:-1]), *displayed_items[-1:]))
    )
