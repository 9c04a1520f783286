"""Snapshot of the files and database state at the start of a recorded conversation."""

import base64
import io
import json
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import Any

from agentkit.errors import AgentkitError
from agentkit.plugins import load_plugins, resolve_reference
from agentkit.store.events import ChangePreviewEvent, JournalEntry, ToolResultEvent, UndoEvent
from agentkit.testing.transcript import (
    DraftCall,
    find_replayable_changes,
    format_local_time,
    omit_skipped,
    to_setup_step,
)
from agentkit.testing.yaml_documents import BlockMapping
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.redaction import Redactor
from agentkit.toolkit.tools import Tool
from agentkit.toolkit.turn import Turn
from agentkit.workspace.path_policy import Workspace
from agentkit.workspace.text_reader import read_full_text

MAX_EMBEDDED_BYTES = 256_000
MAX_CHECKED_ARCHIVE_BYTES = 20_000_000
MAX_STATE_AGE_DAYS = 400
MAX_STATE_CHANGES = 200


def snapshot_files(
    ctx: Context,
    entries: Sequence[JournalEntry],
    calls: Sequence[DraftCall],
    tools: Mapping[str, Tool],
) -> BlockMapping:
    """Return the script's `files` mapping: the original content of each file that `calls` name.

    A file that was only listed is recorded by size and modification time.
    """
    workspace, redact = Workspace.from_settings(ctx.settings), Redactor(ctx.settings)
    original_paths = _find_original_files(ctx, entries[0].at)
    needs_content_by_name: dict[str, bool] = {}
    for call in (draft_call for draft_call in calls if not draft_call.is_stubbed):
        tool_result, tool = call.tool_result, tools[call.tool_result.tool]
        result = omit_skipped(tool_result.result) if tool.builtin else tool_result.result
        candidate_paths = list(_iter_strings([tool_result.args, result]))
        if not tool.builtin and Path(tool.source).is_file():
            candidate_paths += re.findall(
                r"""["']([^"'\n]+\.\w+)["']""", Path(tool.source).read_text("utf-8")
            )
        for text in candidate_paths:
            with suppress(AgentkitError, OSError, ValueError):
                name = workspace.format_path(workspace.resolve_path(text))
                needs_content_by_name[name] = (
                    needs_content_by_name.get(name) or tool_result.tool != "list_files"
                )
    file_specs = BlockMapping()
    for name, needs_content in sorted(needs_content_by_name.items()):
        path = original_paths.get(name, ctx.workspace / name)
        with suppress(OSError):
            if path.is_file() and (file_spec := _embed_file(name, path, needs_content, redact)):
                modified_at = datetime.fromtimestamp(path.stat().st_mtime, ctx.settings.zone)
                file_specs[name] = {"modified": format_local_time(modified_at)} | file_spec
    return file_specs


def _iter_strings(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _iter_strings(item)
    elif isinstance(value, str) and len(value) < 500:
        yield value


def _embed_file(
    name: str, path: Path, needs_content: bool, redact: Redactor
) -> dict[str, Any] | None:
    size = path.stat().st_size
    if not needs_content:
        return {"size": size}
    if size > MAX_EMBEDDED_BYTES:
        return None
    content = path.read_bytes()
    try:
        return {"text": redact(content.decode())}
    except UnicodeDecodeError:
        # Redaction would corrupt a binary file, so omit one that contains a secret.
        if _may_contain_secret(name, content, redact):
            return None
        return {"base64": base64.encodebytes(content).decode()}


def _may_contain_secret(name: str, content: bytes, redact: Redactor) -> bool:
    """Return whether the binary file `name` holds a secret, or is too large to be checked."""
    texts = [content.replace(b"\0", b"").decode("latin-1")]
    try:
        if zipfile.is_zipfile(buffer := io.BytesIO(content)):
            with zipfile.ZipFile(buffer) as archive:
                members = archive.infolist()
                if sum(member.file_size for member in members) > MAX_CHECKED_ARCHIVE_BYTES:
                    return True
                texts += [archive.read(member).decode("latin-1") for member in members]
        if name.lower().endswith((".docx", ".pdf", ".gz")):
            # The reader selects the format by suffix, and a backup has none.
            with tempfile.TemporaryDirectory() as directory:
                copy_path = Path(directory, Path(name).name)
                copy_path.write_bytes(content)
                texts.append(read_full_text(copy_path))
    except AgentkitError, zipfile.BadZipFile, zlib.error, RuntimeError:
        return True
    return any(redact(text) != text for text in texts)


def _find_original_files(ctx: Context, start_time: datetime) -> dict[str, Path]:
    """Map each file changed since `start_time` to the path of its original content.

    The path does not exist for a file that was created after `start_time`.
    """
    original_paths: dict[str, Path] = {}
    for entry in reversed(ctx.journal.list_entries_since(ChangePreviewEvent, start_time)):
        if not isinstance(change := entry.event, ChangePreviewEvent) or change.workspace != str(
            ctx.workspace
        ):
            continue
        turn = Turn(
            ctx.journal, entry.conversation, None, Redactor(ctx.settings), lambda _: None, [entry]
        )
        backup_directory = replace(ctx, turn=turn, call_id=change.id).backup_directory
        with suppress(FileNotFoundError):
            undo_record = json.loads((backup_directory / "receipt.json").read_bytes())
            name, source = undo_record["path"], undo_record["moved_from"]
            # The destination does not exist if the move was undone.
            if source and (moved_path := original_paths.get(name, ctx.workspace / name)).exists():
                original_paths[source] = moved_path
            original_paths[name] = backup_directory / "before"
    return original_paths


def snapshot_state(
    ctx: Context, start_time: datetime, tools: Mapping[str, Tool]
) -> list[BlockMapping]:
    """Return the setup steps that reproduce the database state at `start_time`."""
    cutoff = datetime.now(UTC) - timedelta(days=MAX_STATE_AGE_DAYS)
    event_types = (ChangePreviewEvent, ToolResultEvent, UndoEvent)
    prior_entries = [
        journal_entry
        for event_type in event_types
        for journal_entry in ctx.journal.list_entries_since(event_type, cutoff)
        if journal_entry.at < start_time
    ]
    prior_entries.sort(key=lambda entry: (entry.conversation, entry.sequence))
    applied_changes = []
    for _, group in groupby(prior_entries, key=lambda entry: entry.conversation):
        conversation_entries = list(group)
        undone_ids = {
            journal_entry.event.id
            for journal_entry in conversation_entries
            if isinstance(journal_entry.event, UndoEvent) and journal_entry.event.undone
        }
        change_times = {
            journal_entry.event.id: journal_entry.at
            for journal_entry in conversation_entries
            if isinstance(journal_entry.event, ChangePreviewEvent) and journal_entry.event.atomic
        }
        applied_ids = change_times.keys() - undone_ids
        applied_changes += [
            (change_times[change.id], change)
            for change in find_replayable_changes(conversation_entries, tools)
            if change.id in applied_ids
        ]
    applied_changes.sort(key=lambda change: change[0])
    return [
        *_iter_plugin_steps(ctx),
        *(to_setup_step(tool_result) for _, tool_result in applied_changes[-MAX_STATE_CHANGES:]),
    ]


def _iter_plugin_steps(ctx: Context) -> Iterator[BlockMapping]:
    for plugin in load_plugins().values():
        if plugin.snapshot:
            yield from map(BlockMapping, resolve_reference(plugin.snapshot)(ctx))
