"""Listing, reading, searching and summarising the workspace's files."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from pydantic import Field

from agentkit import AgentkitError, View, context, tool
from agentkit.text.formatting import format_byte_size, format_count
from agentkit.toolkit.guidance import ConversationEvidence, ProposedCall, ToolGuidance
from agentkit.toolkit.redaction import Redactor
from agentkit.toolkit.threads import run_in_daemon_thread
from agentkit.workspace import text_reader
from agentkit.workspace.file_walker import SkippedPaths
from agentkit.workspace.path_policy import FileInfo, SkippedGroup, Workspace, is_glob
from agentkit.workspace.text_reader import Excerpt

if TYPE_CHECKING:
    from agentkit.domains.files.search import SearchResult

MAX_LISTED_FILES = 200
PositiveCount = Annotated[int, Field(ge=1)]


class FileListing(TypedDict):
    files: list[FileInfo]
    total: int
    skipped: list[SkippedGroup]


class Summary(TypedDict):
    summary: str
    path: str | None
    parts: int


def format_skipped(groups: list[SkippedGroup], *, has_results: bool) -> str:
    """Return a sentence that summarizes `groups`, or "".

    Nearly every repository has generated directories, so they are named only if nothing was found.
    """
    descriptions = []
    for group in groups:
        if group.reason != "generated" or not has_results:
            names = ", ".join([*group.paths[:3], *(["…"] if group.count > 3 else [])])
            suffix = f" ({names})" if group.paths else ""
            descriptions.append(f"{group.count:,} {group.reason}{suffix}")
    return f" Skipped: {'; '.join(descriptions)}." if descriptions else ""


def render_listing(listing: FileListing) -> View:
    files, total_count = listing["files"], listing["total"]
    skipped_note = format_skipped(listing["skipped"], has_results=bool(files))
    if not files:
        return View(f"No files were found.{skipped_note}")
    text = f"Found {format_count(total_count, 'file')}"
    if total_count > 1:
        text += f"; the newest is {files[0].path}"
    text += f". These are the newest {len(files)}." if total_count > len(files) else "."
    rows = [
        [file.path, format_byte_size(file.size), f"{file.modified:%Y-%m-%d %H:%M}"]
        for file in files
    ]
    return View(text + skipped_note, ["File", "Size", "Modified"], rows)


@tool(
    effect="read",
    show=render_listing,
    guidance=ToolGuidance(is_listing=True),
    examples={
        "What files are there?": {},
        "List the PDFs in reports": {"directory": "reports", "pattern": "*.pdf"},
    },
)
def list_files(directory: str | None = None, pattern: str | None = None) -> FileListing:
    """List files, subfolders included, newest first.

    Args:
        pattern: A glob, such as *.log.
    """
    ctx = context()
    workspace = Workspace.from_settings(ctx.settings)
    if (
        directory
        and not pattern
        and is_glob(directory)
        and not workspace.resolve_path(directory).is_dir()
    ):
        directory, pattern = None, directory
    if pattern and not is_glob(pattern):
        pattern = f"*{pattern}*"
    skipped: SkippedPaths = defaultdict(list)
    files = workspace.list_files(
        workspace.resolve_directory(directory), pattern, ctx.settings.zone, skipped
    )
    return {
        "files": files[:MAX_LISTED_FILES],
        "total": len(files),
        "skipped": workspace.summarize_skipped(skipped),
    }


def render_excerpt(excerpt: Excerpt) -> View:
    start_line, line_count_text = excerpt.start_line, format_count(excerpt.lines, "line")
    if not excerpt.lines:
        return View(f"{excerpt.path} is empty.")
    if start_line == 1:
        text = (
            f"The first {line_count_text} of {excerpt.path}"
            if excerpt.more
            else f"{excerpt.path} ({line_count_text})"
        )
    elif start_line and excerpt.more:
        text = f"Lines {start_line:,}-{start_line + excerpt.lines - 1:,} of {excerpt.path}"
    else:
        text = f"The last {line_count_text} of {excerpt.path}"
    truncation_note = (
        f", cut at the limit of {format_byte_size(text_reader.MAX_EXCERPT_BYTES)}"
        if excerpt.truncated
        else ""
    )
    encoding_note = f", read as {excerpt.detected_encoding}" if excerpt.detected_encoding else ""
    return View(f"{text}{encoding_note}{truncation_note}:", body=excerpt.text)


def describe_files(keywords: frozenset[str]) -> list[str]:
    from agentkit.workspace import excerpts
    from agentkit.workspace.tables.formats import is_table

    workspace = Workspace.from_settings(context().settings)
    paths = excerpts.list_visible_paths(workspace)
    ranked_files = excerpts.rank_files(workspace, paths, keywords)
    documents = [
        file for file in excerpts.select_best_files(ranked_files) if not is_table(file.path)
    ]
    excerpt_texts = (
        excerpts.format_excerpt(file, 360 // rank) for rank, file in enumerate(documents, 1)
    )
    return [*excerpts.format_file_list(paths, ranked_files), *filter(None, excerpt_texts)]


def review_read(args: Mapping[str, Any], _: ConversationEvidence) -> ProposedCall | None:
    """Redirect a directory to `list_files`, and a binary or long table to `query_table`."""
    from agentkit.workspace.tables.formats import is_short_text_table, is_table

    path = str(args["path"])
    resolved_path = Workspace.from_settings(context().settings).resolve_path(path)
    if resolved_path.is_dir():
        return ProposedCall("list_files", {"directory": path})
    is_whole_table = is_table(path) and resolved_path.is_file() and len(args) == 1
    if is_whole_table and not is_short_text_table(resolved_path):
        return ProposedCall("query_table", args)
    return None


@tool(
    effect="read",
    show=render_excerpt,
    guidance=ToolGuidance(describe_files, review_read),
    examples={
        "Show the first 5 lines of the latest log": {"path": "*.log", "lines": 5},
        "Open notes/plan.md": {"path": "notes/plan.md"},
        "What are the last 30 lines of build.txt?": {"path": "build.txt", "tail": 30},
    },
)
def read_file(
    path: str,
    start_line: PositiveCount | None = None,
    lines: PositiveCount | None = None,
    tail: int | bool | None = None,
    encoding: str | None = None,
) -> Excerpt:
    """Read a text, PDF or DOCX file.

    Args:
        path: A file, or a glob such as *.log for its newest match.
        lines: How many lines.
        tail: Read this many lines from the end.
    """
    workspace = Workspace.from_settings(context().settings)
    file_path = workspace.resolve_readable_file(path)
    if not tail:
        return text_reader.read_lines(
            file_path, workspace.format_path(file_path), start_line or 1, lines, encoding
        )
    if tail < 0 or start_line:
        raise AgentkitError(f"tail={tail} must be positive and cannot be used with start_line.")
    line_count = (lines or 10) if tail is True or (tail == 1 and lines) else tail
    return text_reader.read_tail(file_path, workspace.format_path(file_path), line_count, encoding)


def render_matches(result: SearchResult) -> View:
    pattern_text = (
        f"the regular expression “{result.pattern}”" if result.regex else f"“{result.pattern}”"
    )
    skipped_note = format_skipped(result.skipped, has_results=bool(result.matches))
    if any(group.reason == "ignored by git" for group in result.skipped):
        skipped_note += " To search an ignored path, pass it as directory."
    if not result.matches:
        has_regex_syntax = not result.regex and re.search(r"[\\|^$*+?\[({]", result.pattern)
        regex_hint = " For a regular expression, pass regex=true." if has_regex_syntax else ""
        return View(f"No line matches {pattern_text}.{regex_hint}{skipped_note}")
    text = f"Found {pattern_text} on {format_count(result.total, 'line')}"
    if result.truncated:
        text += f". These are the first {len(result.matches)}: narrow the search to see the rest."
    else:
        paths = {match.path for match in result.matches}
        text += f" in {format_count(len(paths), 'file') if len(paths) > 1 else min(paths)}."
    rows = [[match.path, str(match.line), match.text] for match in result.matches]
    return View(text + skipped_note, ["File", "Line", "Text"], rows)


@tool(
    effect="read",
    show=render_matches,
    guidance=ToolGuidance(items_key="matches"),
    examples={
        "Which files mention invoice?": {"pattern": "invoice"},
        "Search for timeout in logs": {"pattern": "timeout", "directory": "logs"},
    },
)
def search_files(pattern: str, directory: str | None = None, regex: bool | None = None) -> Any:
    """Find lines in files. Respects .gitignore.

    Args:
        pattern: Text, or a regular expression if regex is true. Lower case matches any case.
        directory: A folder, file or glob.
    """
    from agentkit.domains.files.search import search_workspace

    settings = context().settings
    # Stop before the tool's timeout, so that the matches found so far are returned.
    timeout_seconds = 0.8 * settings.tool_timeout
    return search_workspace(
        Workspace.from_settings(settings), pattern, directory, bool(regex), timeout_seconds
    )


def render_summary(result: Summary) -> str:
    chunk_note = f", read in {result['parts']} parts" if result["parts"] > 1 else ""
    return f"Summary of {result['path'] or 'the text'}{chunk_note}:\n\n{result['summary']}"


@tool(
    effect="read",
    show=render_summary,
    timeout=3600,
    examples={
        "Summarise minutes.docx": {"path": "minutes.docx"},
        "Give me the gist of the newest log": {"path": "*.log"},
    },
)
async def summarize_text(
    path: str | None = None, text: str | None = None, encoding: str | None = None
) -> Summary:
    """Summarise a whole file (up to 5 MB of text), or the text given.

    Args:
        path: A file, or a glob for its newest match.
    """
    from agentkit.domains.files.summarizer import Summarizer

    ctx = context()
    workspace = Workspace.from_settings(ctx.settings)
    if bool(path) == bool(text):
        raise AgentkitError("Pass either path or text, but not both.")
    file_path = (
        await run_in_daemon_thread(lambda: workspace.resolve_readable_file(path)) if path else None
    )
    full_text = (
        await run_in_daemon_thread(lambda: text_reader.read_full_text(file_path, encoding))
        if file_path
        else text or ""
    )
    summarizer = Summarizer(
        ctx.ask, ctx.prompts.render_template, ctx.progress, await ctx.get_context_window()
    )
    # This text goes to the model without passing through the journal, which masks keys.
    summary, chunk_count = await summarizer.summarize_text(Redactor(ctx.settings)(full_text))
    return {
        "summary": summary,
        "path": workspace.format_path(file_path) if file_path else None,
        "parts": chunk_count,
    }
