"""Line search over workspace files, by literal text or regular expression."""

import math
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path

import regex

from agentkit.domains.files.ripgrep import Ripgrep
from agentkit.errors import AgentkitError
from agentkit.workspace.document_reader import (
    DOCUMENT_SUFFIXES,
    DocumentConverter,
    UnreadableFileError,
)
from agentkit.workspace.file_walker import SkippedPaths
from agentkit.workspace.path_policy import SkippedGroup, Workspace, is_glob
from agentkit.workspace.text_reader import read_text_blocks

MAX_MATCHES = 200
MAX_SCANNED_MATCHES = 5000
"""Number of matches above which ripgrep, if available, counts the rest."""
MAX_LINE_CHARACTERS = 300
MATCH_TIMEOUT_SECONDS = 2
"""Timeout for one regex search within one block of a file."""
# Syntax that Python and ripgrep both accept but may interpret differently.
_NON_PORTABLE_SYNTAX = re.compile(r"\\[^dDwWsSb\W]|\\[<>]|\(\?[^:]|\[[^\]]*(?:\[|&&|--|~~)|\{[^\d]")
# ECMA-48 control sequences, operating system commands such as hyperlinks, and other escapes.
_ANSI_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])"
)


@dataclass(frozen=True)
class LineMatch:
    path: str
    line: int
    text: str


@dataclass(frozen=True)
class SearchResult:
    pattern: str
    regex: bool
    matches: list[LineMatch]
    truncated: bool
    total: int
    """Number of matching lines, including those beyond `MAX_MATCHES`."""
    skipped: list[SkippedGroup]


@dataclass(frozen=True)
class SearchPattern:
    pattern: str
    is_regex: bool

    @property
    def is_case_insensitive(self) -> bool:
        letters = re.sub(r"\\.", "", self.pattern) if self.is_regex else self.pattern
        return not any(map(str.isupper, letters))

    @property
    def required_literal(self) -> str:
        """Return a substring of every match, which is faster to search for than the pattern."""
        text = self.pattern
        if self.is_regex:
            if re.search("[|(]", text) or _NON_PORTABLE_SYNTAX.search(text):
                return ""
            text = re.sub(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]", ".", text)
            text = max(re.split(r".(?:[*?]|\{.*?\})|[.^$+?*{}]", text), key=len)
        return text if text.isascii() or not self.is_case_insensitive else ""


def search_workspace(
    workspace: Workspace,
    pattern: str,
    search_path: str | None,
    is_regex: bool,
    timeout_seconds: float,
) -> SearchResult:
    """Search the directory, file or glob `search_path` for lines that match `pattern`.

    A pattern without uppercase letters is case-insensitive. Files that are not finished within
    `timeout_seconds` are reported as skipped.

    Raises:
        AgentkitError: If `pattern` is invalid or too slow, or `search_path` does not exist.
    """
    if not pattern or len(pattern) > 2000 or "\n" in pattern:
        raise AgentkitError("pattern must be one line of 1 to 2,000 characters.")
    search_pattern, deadline = SearchPattern(pattern, is_regex), time.monotonic() + timeout_seconds
    with closing(_FileScanner(workspace, search_pattern, deadline)) as scanner:
        paths, ripgrep = _list_candidate_paths(
            workspace, search_path, search_pattern, deadline, scanner.skipped
        )
        # Documents are slow to convert, so they must not use up the time for other files.
        paths.sort(key=lambda path: (path.lower().endswith(DOCUMENT_SUFFIXES), path))
        matches, total = _collect_matches(workspace, paths, scanner, ripgrep)
    matches.sort(key=lambda match: (match.path, match.line))
    skipped = workspace.summarize_skipped(scanner.skipped)
    return SearchResult(pattern, is_regex, matches, total > len(matches), total, skipped)


class _FileScanner:
    """Matcher of one pattern against files. It records each file that it cannot finish."""

    def __init__(self, workspace: Workspace, pattern: SearchPattern, deadline: float) -> None:
        self.skipped: SkippedPaths = defaultdict(list)
        self._workspace, self._pattern, self._deadline = workspace, pattern, deadline
        self._required_literal = pattern.required_literal
        self._ignore_case = pattern.is_case_insensitive
        self._regex = _compile_regex(
            pattern.pattern if pattern.is_regex else regex.escape(pattern.pattern),
            regex.IGNORECASE if self._ignore_case else 0,
        )
        self._converter = DocumentConverter()

    def scan_file(self, path: str) -> Iterator[tuple[int, str]]:
        """Yield the number and text of each matching line of `path`, unless it is protected."""
        first_line_number = 1
        try:
            self._check_deadline()
            for decodings in read_text_blocks(path, self._converter):
                self._check_deadline()
                seen_line_numbers = set()
                for block in decodings:
                    text = _ANSI_ESCAPE.sub("", block) if "\x1b" in block else block
                    if self._required_literal not in (text.lower() if self._ignore_case else text):
                        continue
                    # The policy check is slower than scanning most files, so it runs last.
                    if not self._workspace.is_allowed(path):
                        return
                    for match in _find_matching_lines(self._regex, text, first_line_number):
                        if match[0] not in seen_line_numbers:
                            seen_line_numbers.add(match[0])
                            yield match
                first_line_number += decodings[0].count("\n")
        except UnreadableFileError as error:
            self.skipped[error.reason].append(path)
        except TimeoutError as error:
            raise AgentkitError(
                f"pattern={self._pattern.pattern!r} timed out in"
                f" {self._workspace.format_path(Path(path))}. "
                "Simplify it: nested quantifiers such as (a+)+ are the usual cause."
            ) from error

    def close(self) -> None:
        self._converter.close()

    def _check_deadline(self) -> None:
        if time.monotonic() > self._deadline:
            raise UnreadableFileError("The search timed out.", "timeout")


def _collect_matches(
    workspace: Workspace, paths: list[str], scanner: _FileScanner, ripgrep: Ripgrep | None
) -> tuple[list[LineMatch], int]:
    """Return the first `MAX_MATCHES` matches in `paths`, and the number of all matches."""
    matches: list[LineMatch] = []
    total = 0
    plain_counts: dict[str, int] = {}
    # Closing any descriptor of agentkit's database would release SQLite's POSIX locks on it.
    for path in filterfalse(workspace.is_internal, paths):
        if path in plain_counts:
            total += plain_counts[path] if workspace.is_allowed(path) else 0
            continue
        match_count = 0
        for line_number, text in scanner.scan_file(path):
            match_count += 1
            if len(matches) < MAX_MATCHES:
                matches.append(LineMatch(workspace.format_path(Path(path)), line_number, text))
            elif ripgrep and total + match_count > MAX_SCANNED_MATCHES:
                plain_counts, ripgrep = ripgrep.count_plain_matches(), None
                if path in plain_counts:
                    break
        total += plain_counts.get(path, match_count)
    return matches, total


def _compile_regex(expression: str, flags: int) -> regex.Pattern[str]:
    # Counted repeats are unrolled when compiled, where no timeout applies.
    repeat_counts = re.findall(r"(\)?)\{(\d+)", expression)
    group_repeat_product = math.prod(
        max(int(repeat_count), 1) for group, repeat_count in repeat_counts if group
    )
    if (
        group_repeat_product
        * max((int(repeat_count) for group, repeat_count in repeat_counts if not group), default=1)
        > 100_000
    ):
        raise AgentkitError(f"{expression!r} repeats too many times. Use smaller counts.")
    try:
        return regex.compile(expression, flags | regex.MULTILINE, cache_pattern=False)
    except (regex.error, RecursionError, ValueError, KeyError) as error:
        raise AgentkitError(
            f"{expression!r} is not a valid regular expression: {error}. "
            "To search for it literally, pass regex=false."
        ) from error


def _list_candidate_paths(
    workspace: Workspace,
    search_path: str | None,
    pattern: SearchPattern,
    deadline: float,
    skipped: SkippedPaths,
) -> tuple[list[str], Ripgrep | None]:
    """Return the files that may match, and the `Ripgrep` that selected them, if one did."""
    resolved_path = workspace.resolve_path(search_path or ".")
    if resolved_path.is_file():
        return [str(resolved_path)], None
    if search_path and is_glob(search_path) and not resolved_path.is_dir():
        if paths := list(workspace.walk_paths(workspace.root, search_path, skipped=skipped)):
            return paths, None
        raise workspace.build_not_found_error(search_path)
    directory = workspace.resolve_directory(search_path)
    use_gitignore = directory == workspace.root
    is_portable = not (pattern.is_regex and _NON_PORTABLE_SYNTAX.search(pattern.pattern))
    if is_portable and (executable := Ripgrep.find_executable(workspace.root)):
        ripgrep = Ripgrep(
            executable,
            directory,
            pattern.pattern,
            pattern.is_regex,
            pattern.is_case_insensitive,
            use_gitignore,
            deadline,
        )
        if (candidates := ripgrep.list_candidates(skipped)) is not None:
            return candidates, ripgrep
    return list(workspace.walk_paths(directory, use_gitignore=use_gitignore, skipped=skipped)), None


def _find_matching_lines(
    compiled_pattern: regex.Pattern[str], text: str, line_number: int
) -> Iterator[tuple[int, str]]:
    offset = counted_offset = 0
    while offset < len(text) and (
        match := _search_with_timeout(compiled_pattern, text, offset, len(text))
    ):
        line_start = text.rfind("\n", 0, match.start()) + 1
        if line_start == len(text):
            return
        if (line_end := text.find("\n", line_start)) < 0:
            line_end = len(text)
        offset = line_end + 1
        # A match that spans a newline is valid only if the line also matches in isolation.
        if match.end() > line_end and not (
            match := _search_with_timeout(compiled_pattern, text, line_start, line_end)
        ):
            continue
        line_number, counted_offset = (
            line_number + text.count("\n", counted_offset, line_start),
            line_start,
        )
        snippet_start = max(
            line_start,
            min(match.start() - MAX_LINE_CHARACTERS // 3, line_end - MAX_LINE_CHARACTERS),
        )
        snippet_end = min(line_end, snippet_start + MAX_LINE_CHARACTERS)
        prefix = "…" if snippet_start > line_start else ""
        suffix = "…" if snippet_end < line_end else ""
        yield line_number, prefix + text[snippet_start:snippet_end] + suffix


def _search_with_timeout(
    compiled_pattern: regex.Pattern[str], text: str, start: int, end: int
) -> regex.Match[str] | None:
    # `concurrent` releases the GIL, so the main thread can handle SIGINT during a search.
    return compiled_pattern.search(text, start, end, concurrent=True, timeout=MATCH_TIMEOUT_SECONDS)
