"""Durable primitives that write, append to, copy and move a file. The caller holds its lock."""

import errno
import hashlib
import os
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from agentkit.errors import AgentkitError
from agentkit.path_checks import is_regular_file, path_exists
from agentkit.workspace.os_errors import translate_os_errors

MAX_HASHED_BYTES = 100_000_000


def compute_fingerprint(path: Path) -> str | None:
    """Return a short string that changes with the content of `path`, or None if it is missing.

    Files over `MAX_HASHED_BYTES` are identified by size and mtime instead of a hash.
    """
    with translate_os_errors(f"read {path.name}"):
        if path.is_symlink():
            return f"link to {path.readlink()}"
        if not is_regular_file(path):
            return "not a file" if path.exists() else None
        if (stat_result := path.stat()).st_size > MAX_HASHED_BYTES:
            return f"{stat_result.st_size} bytes at {stat_result.st_mtime_ns}"
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()[:32]


def hash_content(data: bytes) -> str:
    """Return the fingerprint of a file that contains `data`."""
    return hashlib.sha256(data).hexdigest()[:32]


def write_content(path: Path, source: BinaryIO) -> None:
    """Create `path` from the seekable stream `source`, or replace its content and nothing else.

    The replacement is an atomic rename, unless a new inode would lose a hard link, the owner, an
    attribute or the later output of a process that has `path` open. It is then written in place.
    """
    if not path_exists(path):
        with _reserve_temporary_path(path) as temporary_path:
            _write_new_file(temporary_path, source, 0o666)
            rename_without_overwrite(temporary_path, path)
    elif not (_is_inode_replaceable(path) and _try_atomic_replacement(path, source)):
        _overwrite_in_place(path, source)


def append_content(path: Path, data: bytes, *, sync: bool = True) -> None:
    """Append `data` to `path` with O_APPEND, and remove a partial write if it fails."""
    with path.open("ab", buffering=0) as stream:
        written_count = 0
        try:
            while written_count < len(data):
                written_count += stream.write(data[written_count:])
        except OSError:
            if written_count and stream.tell() == os.fstat(stream.fileno()).st_size:
                stream.truncate(stream.tell() - written_count)
            raise
        if sync:
            os.fsync(stream.fileno())


def copy_file(source: Path, destination: Path) -> None:
    """Atomically create `destination` as a copy of the file or symlink `source`, with metadata."""
    with _reserve_temporary_path(destination) as temporary_path:
        if source.is_symlink():
            temporary_path.symlink_to(source.readlink())
        else:
            with source.open("rb") as stream:
                _write_new_file(temporary_path, stream, 0o600)
            with suppress(PermissionError, AttributeError):
                os.chown(temporary_path, source.stat().st_uid, source.stat().st_gid)
            shutil.copystat(source, temporary_path)
        rename_without_overwrite(temporary_path, destination)


def rename_without_overwrite(source: Path, destination: Path) -> None:
    try:
        # Unlike rename, link fails atomically if the destination exists.
        os.link(source, destination, follow_symlinks=False)
    except (OSError, NotImplementedError) as error:
        if path_exists(destination, follow_symlinks=False):
            raise AgentkitError(f"{destination.name} exists, and was not overwritten.") from error
        if getattr(error, "errno", None) != errno.EXDEV:
            source.rename(destination)
            _sync_directory(destination.parent)
            return
        copy_file(source, destination)
    _sync_directory(destination.parent)
    try:
        source.unlink()
    except OSError:
        destination.unlink()
        raise


def get_temporary_path(path: Path) -> Path:
    """Return the staging path for `path`. It is fixed, so a later write removes a stale one."""
    return path.with_name(f".agentkit-{hash_content(os.fsencode(path.name))[:12]}.tmp")


@contextmanager
def _reserve_temporary_path(path: Path) -> Iterator[Path]:
    temporary_path = get_temporary_path(path)
    temporary_path.unlink(missing_ok=True)
    try:
        yield temporary_path
    finally:
        temporary_path.unlink(missing_ok=True)


def _write_new_file(path: Path, source: BinaryIO, mode: int) -> None:
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
        shutil.copyfileobj(source, stream)
        stream.flush()
        os.fsync(stream.fileno())


def _is_inode_replaceable(path: Path) -> bool:
    """Return whether `path` is known to have no other hard link and no open writer."""
    # On other platforms, Python can read neither extended attributes nor leases.
    if sys.platform != "linux" or path.stat().st_nlink > 1:
        return False
    import fcntl

    with path.open("rb") as stream:
        # A broken lease sends SIGIO, which terminates a process. SIGURG is ignored by default.
        fcntl.fcntl(stream, fcntl.F_SETSIG, signal.SIGURG)
        try:
            # The kernel refuses a read lease while any process has the file open for writing.
            fcntl.fcntl(stream, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError as error:
            return error.errno == errno.EINVAL
    return True


def _try_atomic_replacement(path: Path, source: BinaryIO) -> bool:
    """Rename a new file with the metadata of `path` over it. Return False if not permitted."""
    stat_result = path.stat()
    try:
        with _reserve_temporary_path(path) as temporary_path:
            _write_new_file(temporary_path, source, 0o600)
            os.chown(temporary_path, stat_result.st_uid, stat_result.st_gid)
            shutil.copystat(path, temporary_path)
            os.utime(temporary_path)
            if _read_attributes(temporary_path) != _read_attributes(path):
                return False
            temporary_path.replace(path)
    except OSError as error:
        # The directory is read-only, the owner is another user, or `path` is a bind mount.
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS, errno.EINVAL, errno.EBUSY):
            return False
        raise
    _sync_directory(path.parent)
    return True


def _read_attributes(path: Path) -> dict[str, bytes]:
    """Return the extended attributes of `path`, which include its ACL."""
    try:
        return {name: os.getxattr(path, name) for name in os.listxattr(path)}
    except OSError as error:
        if error.errno == errno.ENOTSUP:
            return {}
        raise


def _overwrite_in_place(path: Path, source: BinaryIO) -> None:
    old_size, new_size = path.stat().st_size, source.seek(0, os.SEEK_END)
    if new_size > old_size:
        # Extend the file first, so that a full disk fails before any old byte is overwritten.
        # A sync here would lengthen the time in which a kill leaves mixed content.
        source.seek(old_size)
        append_content(path, source.read(), sync=False)
    source.seek(0)
    with path.open("r+b") as stream:
        shutil.copyfileobj(source, stream)
        if new_size < old_size:
            stream.truncate()
        stream.flush()
        os.fsync(stream.fileno())


def _sync_directory(directory: Path) -> None:
    with suppress(OSError):  # Some platforms cannot open or fsync a directory.
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
