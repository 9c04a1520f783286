"""Directory traversal and glob matching that record each path they skip."""

import fnmatch
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from agentkit.errors import AgentkitError

# A walk skips these directories unless it starts inside one.
GENERATED_DIRECTORIES = (
    ".git",
    ".hg",
    ".svn",
    ".venv",
    ".tox",
    "node_modules",
    "__pycache__",
    ".*_cache",
)
MAX_GLOB_ALTERNATIVES = 256
_GENERATED_NAME = re.compile("|".join(map(fnmatch.translate, GENERATED_DIRECTORIES)))

type SkippedPaths = defaultdict[str, list[str]]
"""Absolute paths that were skipped, keyed by reason."""
type _SegmentMatcher = Callable[[str], object] | None
"""Predicate for one component of a path, or None for `**`."""


def walk_files(
    directory: Path,
    skipped: SkippedPaths,
    *,
    use_gitignore: bool = False,
    include_hidden: bool = True,
) -> Iterator[str]:
    """Yield each entry under `directory` that is not a directory, without following symlinks."""
    unignored_paths = _list_unignored_paths(directory) if use_gitignore else None
    pending_directories = [str(directory)]
    for current_directory in pending_directories:
        try:
            with os.scandir(current_directory) as iterator:
                entries = [(entry, entry.is_dir(follow_symlinks=False)) for entry in iterator]
        except OSError:
            skipped["unreadable"].append(current_directory)
            continue
        for entry, is_directory in entries:
            if not include_hidden and entry.name.startswith("."):
                continue
            if is_directory and _GENERATED_NAME.match(entry.name):
                skipped["generated"].append(entry.path)
            elif unignored_paths is not None and _is_ignored(entry.path, unignored_paths):
                skipped["ignored by git"].append(entry.path)
            elif is_directory:
                pending_directories.append(entry.path)
            else:
                yield entry.path


def filter_by_glob(paths: Iterable[str], directory: Path, segments: Sequence[str]) -> Iterator[str]:
    """Yield the `paths` whose part below `directory` matches the glob `segments`, in any case.

    A segment that is the name of a file or directory in `paths`, such as `[id]`, is literal.
    """
    prefix_length = len(str(directory).rstrip(os.sep)) + 1
    parts_by_path = {path: path[prefix_length:].split(os.sep) for path in paths}  # noqa: PTH206
    existing_names = {part for parts in parts_by_path.values() for part in parts}
    glob = "/".join(
        re.sub(r"[\[{*?]", r"[\g<0>]", segment) if segment in existing_names else segment
        for segment in segments
    )
    alternatives = [
        [_compile_segment(segment) for segment in alternative.split("/")]
        for alternative in _expand_braces(glob)
    ]
    for path, parts in parts_by_path.items():
        if any(_match_segments(matchers, parts) for matchers in alternatives):
            yield path


def _is_ignored(path: str, unignored_paths: set[str]) -> bool:
    # rignore cannot return a path that is not valid UTF-8.
    return path not in unignored_paths and not re.search("[\udc80-\udcff]", path)


def _list_unignored_paths(directory: Path) -> set[str]:
    import rignore

    walker = rignore.walk(
        directory,
        overrides=[f"!{name}/" for name in GENERATED_DIRECTORIES],
        ignore_hidden=False,
        require_git=False,
    )
    paths: set[str] = set()
    while True:
        try:
            paths.update(map(str, walker))
            return paths
        except ValueError, OSError:
            # Resume after a name that is not UTF-8, or an inaccessible directory.
            continue


def _expand_braces(glob: str) -> list[str]:
    """Return the globs that the `{a,b}` groups of `glob` expand to."""
    expanded_globs, pending_globs = [], [glob]
    while pending_globs:
        current = pending_globs.pop()
        if match := re.search(r"(?<!\[)\{([^{}]*)\}", current):
            prefix, suffix = current[: match.start()], current[match.end() :]
            pending_globs += [prefix + option + suffix for option in match[1].split(",")]
        else:
            expanded_globs.append(current)
        if len(expanded_globs) > MAX_GLOB_ALTERNATIVES:
            raise AgentkitError(
                f"The glob expands to more than {MAX_GLOB_ALTERNATIVES} patterns. Use fewer"
                " {a,b} groups."
            )
    return expanded_globs


def _compile_segment(segment: str) -> _SegmentMatcher:
    if segment == "**":
        return None
    return re.compile(fnmatch.translate(segment.replace("[^", "[!")), re.IGNORECASE).match


def _match_segments(matchers: Sequence[_SegmentMatcher], parts: Sequence[str]) -> bool:
    # Most paths fail on the file name, so test it first.
    if matchers[-1] and not matchers[-1](parts[-1]):
        return False
    offsets: Sequence[int] = [0]
    for matcher in matchers:
        if matcher is None:
            offsets = range(offsets[0], len(parts) + 1)
        else:
            offsets = [
                offset + 1 for offset in offsets if offset < len(parts) and matcher(parts[offset])
            ]
        if not offsets:
            return False
    return len(parts) in offsets
