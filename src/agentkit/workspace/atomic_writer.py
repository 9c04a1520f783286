"""The write path for users' files: `AtomicWriter` for tools, `write_output_file` for commands."""

import io
import os
import stat
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from agentkit.errors import AgentkitError
from agentkit.home import HomeDirectories
from agentkit.path_checks import get_file_mode, path_exists
from agentkit.settings import Settings
from agentkit.workspace import file_operations
from agentkit.workspace.backups import Backup, UndoRecord, remove_empty_directories
from agentkit.workspace.file_locks import lock_paths
from agentkit.workspace.file_operations import compute_fingerprint as compute_fingerprint
from agentkit.workspace.file_operations import hash_content
from agentkit.workspace.os_errors import translate_os_errors
from agentkit.workspace.path_policy import Workspace

ReplaceConfirmation = Callable[[Path], bool]
"""Callback that returns whether the user allows an existing file to be replaced."""
_DESCRIPTOR_DIRECTORIES = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


@dataclass(frozen=True)
class AtomicWriter:
    """Writer that applies one file change under a lock, after it has stored a backup."""

    workspace: Workspace
    backup_directory: Path
    retention_days: int
    expected_fingerprints: Collection[str | None] | None = None
    """If set, a write or deletion fails unless the file's fingerprint is one of these."""

    @classmethod
    def from_settings(cls, settings: Settings, backup_directory: Path) -> AtomicWriter:
        return cls(Workspace.from_settings(settings), backup_directory, settings.undo_days)

    @property
    def backup(self) -> Backup:
        return Backup(self.workspace, self.backup_directory)

    def write_file(self, path: Path, data: bytes) -> None:
        with self._record_change("write", path, lambda: hash_content(data)):
            self._require_unmodified(path)
            file_operations.write_content(path, io.BytesIO(data))

    def append_to_file(self, path: Path, data: bytes) -> None:
        """Append `data` to the existing file `path`, which other processes may also append to."""
        with self._record_change(
            "append to", path, lambda: hash_content(self.backup.before_path.read_bytes() + data)
        ):
            file_operations.append_content(path, data)

    def delete_file(self, path: Path) -> None:
        with self._record_change("delete", path, lambda: None):
            self._require_unmodified(path)
            path.unlink()

    def move_file(self, source: Path, destination: Path) -> None:
        with (
            lock_paths(source, destination),
            self._record_change(
                "move to",
                destination,
                lambda: compute_fingerprint(source),
                self.workspace.format_path(source),
            ),
        ):
            file_operations.rename_without_overwrite(source, destination)

    @contextmanager
    def _record_change(
        self,
        action: str,
        path: Path,
        compute_new_fingerprint: Callable[[], str | None],
        moved_from: str | None = None,
    ) -> Iterator[None]:
        """Lock `path`, and store its backup and undo record before the body modifies it."""
        name = self.workspace.format_path(path)
        with lock_paths(path):
            created_directories = [
                self.workspace.format_path(parent) for parent in path.parents if not parent.exists()
            ]
            with translate_os_errors(f"create an undo backup of {name}"):
                self.backup.save_previous_version(path)
                self.backup.save_record(
                    UndoRecord(
                        name,
                        compute_new_fingerprint(),
                        created_directories,
                        moved_from,
                        self.retention_days,
                    )
                )
            try:
                with translate_os_errors(f"{action} {name}"):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    # If the parent is new, the outer lock is only on an ancestor.
                    with lock_paths(path):
                        yield
            except AgentkitError:
                remove_empty_directories(self.workspace, created_directories)
                raise

    def _require_unmodified(self, path: Path) -> None:
        """Raise unless `path` matches `expected_fingerprints` or, if that is None, its backup."""
        if self.expected_fingerprints is not None:
            expected_fingerprints = self.expected_fingerprints
        else:
            expected_fingerprints = [compute_fingerprint(self.backup.before_path)]
        if compute_fingerprint(path) not in expected_fingerprints:
            raise AgentkitError(
                f"Not done, because {self.workspace.format_path(path)} was modified after the "
                "preview. Ask again for a new preview."
            )


def write_output_file(
    path: Path,
    data: bytes,
    *,
    overwrite: bool = False,
    confirm: ReplaceConfirmation | None = None,
    producer: str | None = None,
) -> None:
    """Write a command's output `data` to `path`. A failed write leaves the old content intact.

    Args:
        path: Output path, in an existing directory. A symlink is followed.
        overwrite: Replace any existing file without confirmation, as `--yes` does.
        confirm: Called before a non-empty file is replaced. If None, the replacement is refused.
        producer: Name of the output, such as "rooms export". A file that the same producer wrote,
            and that is unmodified since, is replaced without confirmation.

    Raises:
        AgentkitError: If the replacement is not confirmed, or the write fails.
    """
    with translate_os_errors(f"write {path}"):
        if _is_stream(path):
            with path.open("ab") as stream:
                stream.write(data)
            return
        real_path = Path(os.path.realpath(path))
        confirmed_fingerprint = compute_fingerprint(real_path)
        check_output_file(path, overwrite=overwrite, confirm=confirm, producer=producer)
        with lock_paths(real_path):
            if not overwrite and compute_fingerprint(real_path) != confirmed_fingerprint:
                raise AgentkitError(f"{path} was modified concurrently. Run the command again.")
            file_operations.write_content(real_path, io.BytesIO(data))
            if producer:
                # Without the marker, the next run only asks for confirmation.
                with suppress(OSError, AgentkitError):
                    marker_path = _get_marker_path(real_path, producer)
                    marker_path.parent.mkdir(exist_ok=True)
                    marker_path.write_bytes(hash_content(data).encode())


def check_output_file(
    path: Path,
    *,
    overwrite: bool = False,
    confirm: ReplaceConfirmation | None = None,
    producer: str | None = None,
) -> None:
    """Raise `AgentkitError` unless `write_output_file` may write `path` with these arguments."""
    with translate_os_errors(f"write {path}"):
        if _is_stream(path) or not path_exists(path):
            return
        if not os.access(path, os.W_OK):
            raise AgentkitError(f"{path} is read-only. Use chmod to allow writes.")
        if overwrite or not path.stat().st_size:
            return
        real_path = Path(os.path.realpath(path))
        with suppress(FileNotFoundError):
            if producer and (
                _get_marker_path(real_path, producer).read_text() == compute_fingerprint(real_path)
            ):
                return
    if not (confirm and confirm(path)):
        raise AgentkitError(f"{path} exists. Choose another name, or replace it with --yes.")


def _is_stream(path: Path) -> bool:
    """Return whether `path` is a device, a pipe or a file descriptor such as /dev/stdout."""
    mode = get_file_mode(path)
    return mode != 0 and (not stat.S_ISREG(mode) or path.parent in _DESCRIPTOR_DIRECTORIES)


def _get_marker_path(path: Path, producer: str) -> Path:
    """Return the file that holds the fingerprint of what `producer` last wrote to `path`."""
    marker_name = hash_content(os.fsencode(f"{producer}\0{path}"))
    return HomeDirectories.from_environment().data / "outputs" / marker_name
