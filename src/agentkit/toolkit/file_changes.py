"""Access to the atomic writer and its backup from within a tool call."""

from dataclasses import replace
from typing import Any

from agentkit.store.events import ChangePreviewEvent
from agentkit.toolkit.contexts import context
from agentkit.workspace.atomic_writer import AtomicWriter


def create_writer() -> AtomicWriter:
    """Return the writer for the running tool call."""
    return AtomicWriter.from_settings(context().settings, context().backup_directory)


def create_verifying_writer() -> AtomicWriter:
    """Return a writer that modifies a file only if it is still as it was previewed.

    The preview's `state` must be the file's fingerprint, or a list that contains it. The runner
    compares `state` too, but before the file is locked.
    """
    if (change := find_current_preview()) is None:
        return create_writer()
    fingerprints: list[Any] = change.state if isinstance(change.state, list) else [change.state]
    return replace(create_writer(), expected_fingerprints=fingerprints)


def find_current_preview() -> ChangePreviewEvent | None:
    """Return the latest journalled preview of the running tool call, if there is one."""
    ctx = context()
    previews = ctx.turn.list_all_events(ChangePreviewEvent) if ctx.turn else []
    return next((change for change in reversed(previews) if change.id == ctx.call_id), None)


def undo_file_change(_: object) -> str:
    """Revert a change made with `create_writer`. Undo checks such a change before it starts."""
    return create_writer().backup.revert_change()
