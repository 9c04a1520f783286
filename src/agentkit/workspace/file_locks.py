"""Advisory locks that serialize agentkit's writes to a file across threads and processes."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from agentkit.errors import AgentkitError
from agentkit.home import HomeDirectories

LOCK_TIMEOUT_SECONDS = 20


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.locked_inodes: set[tuple[int, int]] = set()


_thread_state = _ThreadState()


@contextmanager
def lock_paths(*paths: Path) -> Iterator[None]:
    """Exclude other writers of `paths`, which need not exist. Reentrant within a thread.

    The lock is on each parent directory, because an atomic replacement changes the file's inode.
    It needs no lock file, is shared by all homes and users, and ends with its process.

    Raises:
        AgentkitError: If a lock is not acquired within `LOCK_TIMEOUT_SECONDS`.
    """
    directories = {next(parent for parent in path.parents if parent.is_dir()) for path in paths}
    with ExitStack() as stack:
        for directory in sorted(directories):
            stack.enter_context(_lock_inode(directory))
        for path in sorted(paths):
            # Another hard link can be in a different directory.
            if path.is_file() and not path.is_symlink() and path.stat().st_nlink > 1:
                stack.enter_context(_lock_inode(path))
        yield


@contextmanager
def _lock_inode(path: Path) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            _acquire_flock(path, stack)
        except NotImplementedError, OSError:
            # Windows and NFS cannot lock a directory.
            _acquire_home_lock(path, stack)
        yield


def _acquire_flock(path: Path, stack: ExitStack) -> None:
    if sys.platform == "win32":
        raise NotImplementedError
    import fcntl

    descriptor = os.open(path, os.O_RDONLY)
    stack.callback(os.close, descriptor)
    stat_result = os.fstat(descriptor)
    if (inode := (stat_result.st_dev, stat_result.st_ino)) in _thread_state.locked_inodes:
        return
    deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise _build_timeout_error(path) from None
            time.sleep(0.005)
    _thread_state.locked_inodes.add(inode)
    stack.callback(_thread_state.locked_inodes.remove, inode)


def _acquire_home_lock(path: Path, stack: ExitStack) -> None:
    from filelock import FileLock, Timeout

    lock_path = HomeDirectories.from_environment().data / "write.lock"
    try:
        stack.enter_context(FileLock(lock_path, LOCK_TIMEOUT_SECONDS, is_singleton=True))
    except Timeout:
        raise _build_timeout_error(path) from None


def _build_timeout_error(path: Path) -> AgentkitError:
    return AgentkitError(
        f"Timed out after {LOCK_TIMEOUT_SECONDS} s waiting for another process's lock on {path}. "
        "Try again."
    )
