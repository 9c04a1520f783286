"""Bounded keyword ranking of workspace files and lines, for the model's context."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from agentkit.errors import AgentkitError
from agentkit.text.keyword_search import extract_terms
from agentkit.workspace.document_reader import DOCUMENT_SUFFIXES
from agentkit.workspace.path_policy import Workspace
from agentkit.workspace.text_reader import read_lines, read_tail

MAX_WALKED_FILES = 20_000
MAX_SCANNED_FILES = 3000
MAX_SCANNED_CHARACTERS = 20_000_000
MAX_LISTED_FILES = 30
MAX_LISTED_MATCHES = 6
MAX_LISTED_DIRECTORIES = 10
MAX_LINE_CHARACTERS = 240
PATH_WEIGHT = 2.0
"""Weight of a keyword in a file's path, relative to one in its text."""
_SLOW_SUFFIXES = (*DOCUMENT_SUFFIXES, ".gz")
_EXTENSION_DIRECTORIES = ("tools/", "prompts/")
_STOP_WORDS = frozenset(
    extract_terms(
        "add also call called change check dont file find get give go got how just last like look "
        "make many more most much need new no not now off one only out put same say see set show "
        "some than then thing two up use want way whats"
    )
)


@dataclass(frozen=True)
class RankedFile:
    path: str
    text: str
    """The start of the file, the end of a log, or "" if it was not read."""
    score: float
    keyword_weights: dict[str, float]
    """Inverse document frequency of each keyword that occurs in `text`."""


def list_visible_paths(workspace: Workspace) -> list[str]:
    """Return up to `MAX_WALKED_FILES` readable paths that are not hidden, shallowest first."""
    walked_paths = islice(
        workspace.walk_paths(workspace.root, include_hidden=False), MAX_WALKED_FILES
    )
    paths = [
        workspace.format_path(Path(path))
        for path in walked_paths
        if workspace.is_allowed(path) and Path(path).is_file()
    ]
    return sorted(paths, key=lambda path: (path.count("/"), path))


def rank_files(
    workspace: Workspace, paths: Sequence[str], keywords: frozenset[str]
) -> list[RankedFile]:
    """Return the `paths` whose name or text contains any of `keywords`, by descending score."""
    # Short numbers are mostly times and counts, which match every log.
    keywords = frozenset(
        term for term in keywords - _STOP_WORDS if not re.fullmatch(r"\d\d?|[a-z]", term)
    )
    if not keywords:
        return []
    path_keywords = {
        path: _match_keywords(keywords, " ".join(extract_terms(path))) for path in paths
    }
    texts: dict[str, str] = {}
    character_count = 0
    for path in sorted(paths, key=lambda path: -len(path_keywords[path]))[:MAX_SCANNED_FILES]:
        if character_count < MAX_SCANNED_CHARACTERS:
            texts[path] = _read_sample(workspace, path)
            character_count += len(texts[path])
    text_keywords = {path: _match_keywords(keywords, texts.get(path, "")) for path in paths}
    file_counts = Counter(
        term for path in paths for term in path_keywords[path] | text_keywords[path]
    )
    idf_weights = {
        keyword: math.log(1 + len(paths) / file_count)
        for keyword, file_count in file_counts.items()
    }
    ranked_files = []
    for path in paths:
        weights = {keyword: idf_weights[keyword] for keyword in text_keywords[path]}
        score = PATH_WEIGHT * sum(idf_weights[keyword] for keyword in path_keywords[path])
        score += sum(
            weight for keyword, weight in weights.items() if keyword not in path_keywords[path]
        )
        if score:
            ranked_files.append(RankedFile(path, texts.get(path, ""), score, weights))
    return sorted(ranked_files, key=lambda file: -file.score)


def select_best_files(ranked_files: Sequence[RankedFile]) -> list[RankedFile]:
    """Return the top of `ranked_files`, and the second if it has at least 60% of the top score."""
    ranked_files = [
        file for file in ranked_files if not file.path.startswith(_EXTENSION_DIRECTORIES)
    ]
    return [file for file in ranked_files[:2] if file.score >= 0.6 * ranked_files[0].score]


def _match_keywords(keywords: frozenset[str], text: str) -> set[str]:
    """Return the stems in `keywords` that start a word of `text`."""
    text = text.lower()
    candidates = (keyword for keyword in keywords if keyword in text)
    return {keyword for keyword in candidates if re.search(_build_pattern(keyword), text)}


def _build_pattern(keyword: str) -> str:
    if not keyword.isascii():
        return re.escape(keyword)
    if keyword.isdigit():
        return rf"(?<!\d){keyword}(?!\d)"
    # A short stem starts many unrelated words, so it may only take an inflection.
    suffix_pattern = "" if len(keyword) > 4 else "(?:ies|ing|ed|es|ys|e|s|y)?(?![a-z])"
    return rf"(?<![a-z]){keyword}{suffix_pattern}"


def _read_sample(workspace: Workspace, path: str) -> str:
    if not (path.lower().endswith(_SLOW_SUFFIXES) or path.startswith(_EXTENSION_DIRECTORIES)):
        with suppress(AgentkitError):
            if path.endswith(".log"):
                return read_tail(workspace.parse_path(path), path, 2000).text
            return read_lines(workspace.parse_path(path), path).text
    return ""


def format_file_list(paths: Sequence[str], ranked_files: Sequence[RankedFile]) -> list[str]:
    """Return paragraphs that list `paths` or, above `MAX_LISTED_FILES`, directories and matches."""
    if len(paths) <= MAX_LISTED_FILES:
        return [f"Files: {', '.join(paths) or 'none'}"]
    top_level_counts = Counter(re.sub("/.*", "/", path) for path in paths)
    entries = [name for name, _ in top_level_counts.most_common(MAX_LISTED_DIRECTORIES)]
    paragraphs = [f"There are many files, in: {', '.join(entries)}"]
    if matches := [file.path for file in ranked_files if file.score >= ranked_files[0].score / 2]:
        paragraphs.append(f"Files that may match: {', '.join(matches[:MAX_LISTED_MATCHES])}")
    return paragraphs


def find_best_rows(file: RankedFile) -> list[str]:
    """Return the non-header lines of the text table `file` that match the most keywords."""
    keywords = frozenset(file.keyword_weights)
    rows = file.text.splitlines()[1:]
    match_counts = [len(_match_keywords(keywords, row)) for row in rows]
    best_count = max([1, *match_counts])
    return [row for row, count in zip(rows, match_counts, strict=True) if count == best_count]


def format_excerpt(file: RankedFile, max_characters: int) -> str:
    """Return the text of `file` if it fits in `max_characters`, else its top lines, or ""."""
    lines = [line for line in file.text.splitlines() if line.strip()]
    if lines and sum(map(len, lines)) <= max_characters:
        return "\n".join([f"From {file.path}:", *lines])
    keywords = frozenset(file.keyword_weights)
    scores = {
        index: sum(file.keyword_weights[keyword] for keyword in matched_keywords)
        for index, line in enumerate(lines)
        if (matched_keywords := _match_keywords(keywords, line))
    }
    # In a log, break score ties in favour of the newest lines.
    direction = -1 if file.path.endswith(".log") else 1
    best_indexes = sorted(scores, key=lambda index: (-scores[index], direction * index))
    kept_indexes: list[int] = []
    for index in best_indexes:
        max_characters -= len(lines[index][:MAX_LINE_CHARACTERS])
        if kept_indexes and (max_characters < 0 or scores[index] < scores[kept_indexes[0]] / 2):
            break
        kept_indexes.append(index)
    kept_lines = [lines[index][:MAX_LINE_CHARACTERS] for index in sorted(kept_indexes)]
    heading = f"From {file.path} ({len(kept_lines)} of {len(lines)} lines):"
    return "\n".join([heading, *kept_lines]) if kept_lines else ""
