"""Detection of tabular file formats, and lookup of table files."""

from pathlib import Path

from agentkit.errors import AgentkitError
from agentkit.workspace.path_policy import Workspace, is_glob

MAX_SHORT_TABLE_BYTES = 1000
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
DATABASE_SUFFIXES = (".sqlite", ".sqlite3", ".db")
_TABLE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".jsonl",
    ".ndjson",
    ".parquet",
    *WORKBOOK_SUFFIXES,
    *DATABASE_SUFFIXES,
)


def is_table(path: str) -> bool:
    """Return whether the suffix of `path` is that of a table format."""
    return path.lower().endswith(_TABLE_SUFFIXES) and "~$" not in path


def is_short_text_table(file: Path) -> bool:
    """Return whether `file` is a CSV or TSV file of at most `MAX_SHORT_TABLE_BYTES`."""
    return file.suffix.lower() in (".csv", ".tsv") and file.stat().st_size <= MAX_SHORT_TABLE_BYTES


def find_table(workspace: Workspace, requested_path: str) -> Path:
    """Resolve `requested_path` to a readable file.

    A glob resolves to the newest matching table. A directory, or a partial name such as "sales",
    resolves to its only matching table.

    Raises:
        AgentkitError: If no file matches, or a directory or partial name matches several tables.
    """
    resolved_path = workspace.resolve_path(requested_path)
    if resolved_path.is_file() or (Path(requested_path).suffix and not is_glob(requested_path)):
        return workspace.resolve_readable_file(requested_path)
    if resolved_path.is_dir():
        files = workspace.list_files(resolved_path)
    elif is_glob(requested_path):
        files = workspace.list_files(workspace.root, requested_path)
    else:
        files = workspace.list_files(workspace.root, f"*{'*'.join(requested_path.split())}*")
    paths = [file.path for file in files if is_table(file.path)]
    if not is_glob(requested_path):
        stem = Path(requested_path).name.casefold()
        exact_paths = [path for path in paths if Path(path).stem.casefold() == stem]
        if len(exact_paths) == 1 and not resolved_path.is_dir():
            paths = exact_paths
        if len(paths) > 1:
            listing = ", ".join(paths[:10]) + (", …" if len(paths) > 10 else "")
            raise AgentkitError(
                f"path={requested_path!r} matches {len(paths):,} tables: {listing}. "
                "Pass one of them."
            )
    if paths:
        return workspace.resolve_path(paths[0])
    return workspace.resolve_readable_file(requested_path)
