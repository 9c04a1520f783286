"""Undo backups of file changes: their format, conflict checks, restoration and expiry.

A backup directory contains `receipt.json`, the file's previous version as `before` and, once the
change is reverted, the version that the undo replaced as `after`.
"""

import io
import json
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from agentkit.errors import AgentkitError
from agentkit.path_checks import path_exists
from agentkit.settings import Settings
from agentkit.workspace.file_locks import lock_paths
from agentkit.workspace.file_operations import (
    compute_fingerprint,
    copy_file,
    get_temporary_path,
    rename_without_overwrite,
    write_content,
)
from agentkit.workspace.os_errors import translate_os_errors
from agentkit.workspace.path_policy import Workspace

SECONDS_PER_DAY = 86_400

SimulatedFingerprints = dict[Path, str | None]
"""Fingerprints that paths will have after the reversals checked so far. None means absent."""


@dataclass(frozen=True)
class UndoRecord:
    """Record of one file change. The field names are the keys of receipt.json."""

    path: str
    left: str | None
    """Fingerprint of `path` after the change, or None if the change deleted it."""
    folders: list[str]
    """Directories that the change created, innermost first."""
    moved_from: str | None = None
    retention_days: int | None = None
    """Value of `undo_days` when the change was made. Version 0.1.0 did not record it."""


@dataclass(frozen=True)
class Backup:
    """Stored previous state of one file change in `workspace`."""

    workspace: Workspace
    directory: Path

    @property
    def before_path(self) -> Path:
        return self.directory / "before"

    @property
    def after_path(self) -> Path:
        return self.directory / "after"

    def has_record(self) -> bool:
        return path_exists(self.directory / "receipt.json")

    def save_previous_version(self, path: Path) -> None:
        """Create the backup directory, and copy `path` into it if `path` exists."""
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        if path_exists(path, follow_symlinks=False):
            copy_file(path, self.before_path)

    def save_record(self, record: UndoRecord) -> None:
        record_json = json.dumps(asdict(record)).encode()
        write_content(self.directory / "receipt.json", io.BytesIO(record_json))

    def check_reversal(self, simulated: SimulatedFingerprints) -> None:
        """Check that the change can be reverted, and add the reversal's effect to `simulated`.

        Raises:
            AgentkitError: If the backup is missing, or a path was modified after the change.
        """
        record = _load_record(self.directory)
        with translate_os_errors(f"restore {record.path}"):
            self._is_reversal_needed(record, simulated)
            path, source = self._resolve_paths(record)
            simulated[path] = compute_fingerprint(self.before_path)
            if source:
                simulated[source] = record.left
            for directory in map(self.workspace.parse_path, record.folders):
                if directory.is_dir() and all(
                    simulated.get(child, "exists") is None for child in directory.iterdir()
                ):
                    simulated[directory] = None

    def revert_change(self) -> str:
        """Revert the change and return a message. It is safe to repeat after an interruption.

        Raises:
            AgentkitError: If `check_reversal` fails.
        """
        record = _load_record(self.directory)
        path, source = self._resolve_paths(record)
        paths = [path, source] if source else [path]
        with translate_os_errors(f"restore {record.path}"), lock_paths(*paths):
            if not self._is_reversal_needed(record, {}):
                message = f"{record.moved_from or record.path} is already as it was."
            elif source:
                self._revert_move(path, source)
                message = f"Moved {record.path} back to {record.moved_from}."
            elif path_exists(self.before_path, follow_symlinks=False):
                self._restore_content(path, record)
                message = f"Restored {record.path}."
            else:
                self._save_current_version(path, record)
                path.unlink()
                message = f"Removed {record.path}, which the change had created."
            with suppress(OSError):
                get_temporary_path(path).unlink()
            remove_empty_directories(self.workspace, record.folders)
        return message

    def _is_reversal_needed(self, record: UndoRecord, simulated: SimulatedFingerprints) -> bool:
        """Return False if the paths are in their previous state, and raise on a conflict."""

        def get_fingerprint(path: Path) -> str | None:
            return simulated[path] if path in simulated else compute_fingerprint(path)

        path, source = self._resolve_paths(record)
        fingerprint = get_fingerprint(path)
        source_fingerprint = get_fingerprint(source) if source else None
        previous_fingerprint = compute_fingerprint(self.before_path)
        if fingerprint == previous_fingerprint and (
            not source or source_fingerprint == record.left
        ):
            return False
        if fingerprint != record.left:
            if record.left is None:
                conflict = "was created again after this change. Move it away to restore it."
            else:
                conflict = f"was {'modified' if fingerprint else 'removed'} after this change."
            hint = f" The earlier version is in {self.before_path}." if previous_fingerprint else ""
            raise AgentkitError(f"{record.path} {conflict}{hint}")
        # An interrupted move leaves the same content at both paths.
        if source_fingerprint not in (None, record.left):
            raise AgentkitError(
                f"{record.moved_from} was created again after this change. Move it away first."
            )
        for affected_path in filter(None, (path, source)):
            self._check_parent(affected_path, get_fingerprint)
        return True

    def _check_parent(self, path: Path, get_fingerprint: Callable[[Path], str | None]) -> None:
        parent = next(filter(get_fingerprint, path.parents))
        if not (parent.is_dir() and os.access(parent, os.W_OK)):
            raise AgentkitError(
                f"{self.workspace.format_path(parent)} is not a writable directory."
            )

    def _revert_move(self, path: Path, source: Path) -> None:
        if path_exists(source, follow_symlinks=False):
            path.unlink()
        else:
            source.parent.mkdir(parents=True, exist_ok=True)
            rename_without_overwrite(path, source)

    def _restore_content(self, path: Path, record: UndoRecord) -> None:
        if not path_exists(path, follow_symlinks=False):
            path.parent.mkdir(parents=True, exist_ok=True)
            copy_file(self.before_path, path)
            return
        self._save_current_version(path, record)
        # The change did not alter the mode, owner or attributes, so their current values stay.
        with self.before_path.open("rb") as stream:
            write_content(path, stream)
        stat_result = self.before_path.stat()
        with suppress(PermissionError):
            os.utime(path, ns=(stat_result.st_atime_ns, stat_result.st_mtime_ns))

    def _save_current_version(self, path: Path, record: UndoRecord) -> None:
        self.after_path.unlink(missing_ok=True)
        copy_file(path, self.after_path)
        # Other programs ignore the lock, and the copy takes time.
        if compute_fingerprint(path) != record.left:
            raise AgentkitError(f"{record.path} was modified during the undo.")

    def _resolve_paths(self, record: UndoRecord) -> tuple[Path, Path | None]:
        """Return the path that the change wrote and, for a move, its source."""
        source = self._resolve_recorded_path(record.moved_from) if record.moved_from else None
        return self._resolve_recorded_path(record.path), source

    def _resolve_recorded_path(self, name: str) -> Path:
        path = self.workspace.parse_path(name)
        if self.workspace.resolve_path(path.parent) != path.parent:
            raise AgentkitError(f"A parent directory of {name} was replaced by a symlink.")
        return path


def remove_empty_directories(workspace: Workspace, names: list[str]) -> None:
    for name in names:
        with suppress(OSError):
            workspace.parse_path(name).rmdir()


def delete_expired_backups(settings: Settings) -> None:
    """Delete each backup that is older than the retention period recorded in it."""
    # A backup with no recorded period may belong to a workspace that uses the default.
    fallback_days = max(settings.undo_days, Settings.model_fields["undo_days"].default)
    for directory in (settings.home.data / "undo").glob("*"):
        with suppress(OSError):  # Another process may delete it first.
            if (age_days := (time.time() - directory.stat().st_mtime) / SECONDS_PER_DAY) < 1:
                continue
            retention_days = fallback_days
            with suppress(AgentkitError):
                retention_days = _load_record(directory).retention_days or fallback_days
            if age_days > retention_days:
                shutil.rmtree(directory)


def _load_record(directory: Path) -> UndoRecord:
    try:
        return UndoRecord(**json.loads((directory / "receipt.json").read_bytes()))
    except FileNotFoundError as error:
        raise AgentkitError(
            "The undo backup has expired, was deleted or is on another host."
        ) from error
    except (ValueError, TypeError) as error:
        raise AgentkitError(f"The undo record in {directory} is corrupt.") from error
