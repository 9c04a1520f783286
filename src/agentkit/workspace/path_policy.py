"""Path access policy for every tool that reads or writes workspace files."""

import os
import re
import stat
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING

from agentkit.errors import AgentkitError
from agentkit.home import MCP_FILE_NAMES, HomeDirectories, find_customization_files
from agentkit.path_checks import get_file_mode
from agentkit.workspace.file_walker import SkippedPaths, filter_by_glob, walk_files
from agentkit.workspace.os_errors import translate_os_errors

if TYPE_CHECKING:
    from agentkit.settings import Settings
    from agentkit.store.events import ConsentLevel

_SENSITIVE_FILE_PATTERN = r"""(?xi) (?:^|/) (?:
      (?: \.ssh | \.gnupg | \.aws | \.azure | \.kube | \.docker | \.config/(?:gcloud|gh) | \.env )
      (?:/|$)
    | (?: \.env[._-] (?! (?:example|sample|template|dist) $ ) [^/]*
        | \.env~ | \.\.?env\.sw. | \.envrc
        | [^/]*\.(?: env | pem | key | p8 | p12 | pfx | jks | keystore | ppk | kdbx )
        | id_(?:rsa|dsa|ecdsa|ed25519) (?! [^/]*\.pub$ ) [^/]*
        | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.git-credentials | \.htpasswd
        | credentials\.json | kubeconfig
      )
      (?: ~ | [._\ -] (?: bak | backup | old | orig | save | copy | tmp | sw[op] | local | gz
                       | \d[\d-]*+ ) )* $
)"""
MAX_SKIPPED_PATHS = 10


@dataclass(frozen=True)
class SkippedGroup:
    reason: str
    count: int
    paths: list[str]
    """The first `MAX_SKIPPED_PATHS` paths. A directory ends in a slash and counts as one."""


@dataclass(frozen=True)
class FileInfo:
    path: str
    size: int
    modified: datetime


@dataclass(frozen=True)
class Workspace:
    root: Path
    home: HomeDirectories
    internal_prefixes: tuple[str, ...]
    """Agentkit's internal files and directories, normalized by `_to_comparable_prefix`."""
    tool_directories: tuple[Path, ...] = ()
    is_token_user: bool = False

    @classmethod
    def from_settings(cls, settings: Settings) -> Workspace:
        root, home = settings.workspace, settings.home
        internal_paths = [home.config, home.data, root / ".env", home.config / ".env"]
        if (url := settings.database_url or "").startswith("sqlite"):
            database_path = url.partition(":///")[2].partition("?")[0]
            internal_paths += [
                root / f"{database_path}{suffix}"
                for suffix in ("", "-wal", "-shm")
                if database_path
            ]
        return cls(
            root,
            home,
            tuple(_to_comparable_prefix(os.path.realpath(path)) for path in internal_paths),
            settings.tool_directories,
            settings.is_token_user,
        )

    def format_path(self, path: Path) -> str:
        """Return `path` relative to the workspace root, in POSIX form. `parse_path` reverses it."""
        return _escape_undecodable_bytes(path.relative_to(self.root).as_posix())

    def parse_path(self, name: str) -> Path:
        r"""Return the absolute path for `name`, in which `\xNN` may denote a non-UTF-8 byte.

        The result is not checked against the access policy.
        """
        path = self.root / name
        if "\\x" not in name or os.name == "nt" or os.path.lexists(path):
            return path
        return self.root / re.sub(
            r"\\x([89a-f][0-9a-f])", lambda match: os.fsdecode(bytes.fromhex(match[1])), name
        )

    def resolve_path(self, requested_path: str | Path) -> Path:
        """Resolve `requested_path`, which need not exist, following symlinks.

        Raises:
            AgentkitError: If the path is invalid, outside the workspace or protected, or if `stat`
                fails for a reason other than a missing file.
        """
        return _require_stat_access(self._resolve_allowed_path(requested_path), requested_path)

    def _resolve_allowed_path(self, requested_path: str | Path) -> Path:
        if not str(requested_path).strip() or "\0" in str(requested_path):
            raise AgentkitError(
                f"{str(requested_path)!r} is not a valid path. Pass one like notes/a.md."
            )
        unresolved_path = self._expand_path(requested_path)
        real_path = Path(os.path.realpath(unresolved_path))
        if not real_path.is_relative_to(self.root):
            raise AgentkitError(
                f"{requested_path} resolves outside the workspace ({self.root}). "
                "Copy it into the workspace, or start agentkit in a directory that contains it."
            )
        if self._is_protected(str(real_path)) or self._is_protected(
            os.path.normpath(unresolved_path)
        ):
            raise AgentkitError(
                f"{requested_path} is protected: tools cannot access .env files, key files or"
                " agentkit's home directory. Open it outside agentkit."
            )
        return real_path

    def resolve_entry(self, requested_path: str) -> Path:
        """Resolve `requested_path` like `resolve_path`, but do not follow a final symlink."""
        real_path, unresolved_path = (
            self._resolve_allowed_path(requested_path),
            self._expand_path(requested_path),
        )
        if unresolved_path.is_symlink():
            return self.resolve_path(unresolved_path.parent) / unresolved_path.name
        return _require_stat_access(real_path, requested_path)

    def is_allowed(self, path: str) -> bool:
        """Return whether tools may read `path`, an absolute path from `walk_paths`."""
        if os.path.islink(path):  # noqa: PTH114 - once for each file, and Path is slow
            with suppress(AgentkitError):
                return bool(self.resolve_path(path))
            return False
        return not self._is_protected(path)

    def is_internal(self, path: str) -> bool:
        """Return whether `path` is part of agentkit's configuration, data or database."""
        return _to_comparable_prefix(path).startswith(self.internal_prefixes)

    def resolve_readable_file(self, requested_path: str) -> Path:
        """Resolve `requested_path` as an exact path, a glob (newest match) or a unique name."""
        path = self.resolve_path(requested_path)
        with translate_os_errors(f"read {requested_path}"):
            if path.is_file():
                return path
            if path.is_dir():
                raise AgentkitError(
                    f"{requested_path} is a directory. Pass a file in it, or list its files."
                )
            if path.exists():
                raise AgentkitError(
                    f"{requested_path} is not a regular file, so it cannot be read."
                )
        matches = self.list_files(self.root, requested_path)
        if not matches and "." not in requested_path:
            # Users often omit the extension, as in "the readme".
            matches = self.list_files(self.root, f"{requested_path}.*")
        # A name such as "[id].tsx" has glob syntax, but it is not a glob if a file has that name.
        is_name = not is_glob(requested_path) or any(
            f"/{match.path}".endswith(f"/{requested_path}") for match in matches
        )
        if len(matches) == 1 or (matches and not is_name):
            return self.resolve_path(matches[0].path)
        if matches:
            example_paths = ", ".join(match.path for match in matches[:5])
            raise AgentkitError(
                f"{len(matches)} files are named {requested_path}: {example_paths}. Pass the full"
                " path."
            )
        raise self.build_not_found_error(requested_path)

    def read_text(self, requested_path: str) -> str:
        """Return the text of `requested_path`. Raise `AgentkitError` if it exceeds 5 MB."""
        from agentkit.workspace.text_reader import read_full_text

        return read_full_text(self.resolve_readable_file(requested_path))

    def resolve_directory(self, requested_path: str | None) -> Path:
        path = self.resolve_path(requested_path or ".")
        if not path.is_dir():
            directory_names = sorted(
                child.name for child in self.root.glob("[!.]*/") if self.is_allowed(str(child))
            )
            matching_names = [
                name
                for name in directory_names
                if name.casefold() == str(requested_path).casefold()
            ]
            if len(matching_names) == 1:
                return self.resolve_path(matching_names[0])
            hint = (
                f" The workspace has: {', '.join(directory_names[:20])}." if directory_names else ""
            )
            raise AgentkitError(f"There is no directory {requested_path}.{hint}")
        return path

    def list_files(
        self,
        directory: Path,
        pattern: str | None = None,
        timezone: tzinfo | None = None,
        skipped: SkippedPaths | None = None,
    ) -> list[FileInfo]:
        """List the files under `directory`, newest first, and add other entries to `skipped`.

        A glob `pattern` without a slash matches at any depth.
        """
        skipped = defaultdict(list) if skipped is None else skipped
        entries = []
        root_length = len(str(self.root).rstrip(os.sep)) + 1
        for path in self.walk_paths(directory, pattern, skipped=skipped):
            if not self.is_allowed(path):
                if not self.is_internal(path):
                    skipped["protected"].append(path)
                continue
            try:
                stat_result = os.stat(path)  # noqa: PTH116
            except OSError:
                skipped["unreadable"].append(path)
                continue
            if stat.S_ISREG(stat_result.st_mode):
                name = _escape_undecodable_bytes(path[root_length:].replace(os.sep, "/"))
                entries.append((-stat_result.st_mtime, name, stat_result.st_size))
            else:
                reason = "symbolic link" if Path(path).is_symlink() else "not a regular file"
                skipped[reason].append(path)
        return [
            FileInfo(name, size, datetime.fromtimestamp(int(-negated_mtime), timezone))
            for negated_mtime, name, size in sorted(entries)
        ]

    def walk_paths(
        self,
        directory: Path,
        pattern: str | None = None,
        *,
        use_gitignore: bool = False,
        include_hidden: bool = True,
        skipped: SkippedPaths | None = None,
    ) -> Iterator[str]:
        """Yield files under `directory`, not following symlinks. Check each with `is_allowed`."""
        segments: list[str] = []
        if pattern:
            directory, segments = self._split_glob_prefix(directory, pattern)
        paths = walk_files(
            directory,
            defaultdict(list) if skipped is None else skipped,
            use_gitignore=use_gitignore,
            include_hidden=include_hidden,
        )
        return filter_by_glob(paths, directory, segments) if pattern else paths

    def summarize_skipped(self, skipped: SkippedPaths) -> list[SkippedGroup]:
        """Return one group for each reason in `skipped`. Protected paths are never named."""
        groups = []
        for reason, paths in sorted(skipped.items()):
            allowed_paths = sorted(filter(self.is_allowed, paths))
            if count := len(paths if reason == "protected" else allowed_paths):
                names = [
                    self.format_path(path) + ("/" if path.is_dir() else "")
                    for path in map(Path, allowed_paths[:MAX_SKIPPED_PATHS])
                ]
                groups.append(SkippedGroup(reason, count, names))
        return groups

    def get_required_consent(self, *paths: Path) -> ConsentLevel:
        """Return "ask" if changing `paths` could run code or widen permissions, else "yes".

        Raises:
            AgentkitError: If it could, and the user has a token, which would approve it itself.
        """
        if not self._is_code_or_configuration(paths):
            return "yes"
        if self.is_token_user:
            raise AgentkitError(
                f"A token cannot change {' or '.join(map(self.format_path, paths))}, because the"
                " server loads code or settings from there. Only the server's owner can."
            )
        return "ask"

    def _is_code_or_configuration(self, paths: tuple[Path, ...]) -> bool:
        sensitive_paths = [
            self.root / name for name in ("tools", "prompts", "agentkit.toml", ".git")
        ]
        sensitive_paths += find_customization_files(self.root)
        if any(path.suffix.lower() in ("", ".py", ".pyc", ".pyd", ".so") for path in paths):
            sensitive_paths += self.tool_directories
        # The running interpreter's virtual environment, and agentkit itself, may be in the root.
        sensitive_paths += [
            directory
            for directory in (Path(sys.prefix), Path(__file__).parents[1])
            if not self.root.is_relative_to(directory)
        ]
        sensitive_prefixes = tuple(
            _to_comparable_prefix(os.path.realpath(path)) for path in sensitive_paths
        )
        for path in paths:
            if _to_comparable_prefix(str(path)).startswith(sensitive_prefixes):
                return True
            for ancestor in (path, *path.parents):
                name = ancestor.name.casefold()
                if name in (".git", "agentkit.toml", *MCP_FILE_NAMES) or (
                    name in ("tools", "prompts")
                    and (ancestor.parent == self.root or self.home.is_trusted(ancestor.parent))
                ):
                    return True
        return False

    def build_not_found_error(self, requested_path: str) -> AgentkitError:
        """Return the file-not-found error for `requested_path`, with similar names as a hint."""
        from difflib import get_close_matches
        from itertools import islice

        if is_glob(requested_path):
            return AgentkitError(
                f"No file matches {requested_path}. List the files to find its path."
            )
        paths = map(Path, filter(self.is_allowed, islice(self.walk_paths(self.root), 2000)))
        paths_by_name = {
            path.name.casefold(): self.format_path(path) for path in paths if path.is_file()
        }
        requested_name = Path(requested_path).name.casefold()[:200]
        similar_names = [
            name for name in paths_by_name if Path(name).stem == Path(requested_name).stem
        ][:3]
        similar_names = similar_names or get_close_matches(
            requested_name, paths_by_name, cutoff=0.7
        )
        hint = (
            " Did you mean"
            f" {' or '.join(paths_by_name[similar_name] for similar_name in similar_names)}?"
            if similar_names
            else ""
        )
        return AgentkitError(f"There is no file {requested_path}.{hint}")

    def _expand_path(self, requested_path: str | Path) -> Path:
        # Not `Path.expanduser`, which raises for Office's "~$report.xlsx".
        return self.parse_path(os.path.expanduser(requested_path))  # noqa: PTH111

    def _is_protected(self, path: str) -> bool:
        relative_path = path.removeprefix(str(self.root)).replace(os.sep, "/")
        return self.is_internal(path) or bool(re.search(_SENSITIVE_FILE_PATTERN, relative_path))

    def _split_glob_prefix(self, directory: Path, pattern: str) -> tuple[Path, list[str]]:
        """Move the leading directories of `pattern` to `directory`, and return it and the rest."""
        segments = list(self.parse_path(pattern).parts)
        if not Path(pattern).is_absolute():
            segments = segments[len(self.root.parts) :]
        if len(segments) == 1:
            return directory, ["**", *segments]
        prefix_length = 0
        for segment in segments[:-1]:
            if is_glob(segment) and not directory.joinpath(*segments[: prefix_length + 1]).is_dir():
                break
            prefix_length += 1
        subdirectory = self.resolve_path(directory.joinpath(*segments[:prefix_length]))
        if subdirectory.is_dir():
            return subdirectory, segments[prefix_length:]
        return directory, segments


def is_glob(text: str) -> bool:
    return any(character in text for character in "*?[{")


def _escape_undecodable_bytes(name: str) -> str:
    r"""Return `name` with each byte that is not UTF-8 as `\xNN`, so that it is valid in JSON."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


def _require_stat_access(path: Path, requested_path: str | Path) -> Path:
    """Return `path` if `stat` finds it or reports it missing, so `pathlib`'s checks are valid."""
    with translate_os_errors(f"access {requested_path}"):
        get_file_mode(path)
    return path


def _to_comparable_prefix(path: str) -> str:
    # Case-folded, because most macOS and Windows file systems are case-insensitive.
    return path.casefold() + os.sep
