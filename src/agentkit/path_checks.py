"""File type checks that raise `OSError` when the path cannot be inspected.

`Path.exists`, `Path.is_file` and the other `pathlib` checks return False for every `OSError`, so
they report a permission error or an over-long name as a missing file.
"""

import errno
import stat
from pathlib import Path

_MISSING_ERRNOS = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
# Windows raises this for a glob, which cannot name a file there.
_WINERROR_INVALID_NAME = 123


def get_file_mode(path: Path, *, follow_symlinks: bool = True) -> int:
    """Return the `st_mode` of `path`, or 0 if it does not exist."""
    try:
        return path.stat(follow_symlinks=follow_symlinks).st_mode
    except OSError as error:
        if (
            error.errno in _MISSING_ERRNOS
            or getattr(error, "winerror", 0) == _WINERROR_INVALID_NAME
        ):
            return 0
        raise


def path_exists(path: Path, *, follow_symlinks: bool = True) -> bool:
    return get_file_mode(path, follow_symlinks=follow_symlinks) != 0


def is_regular_file(path: Path) -> bool:
    return stat.S_ISREG(get_file_mode(path))


def is_directory(path: Path) -> bool:
    return stat.S_ISDIR(get_file_mode(path))
