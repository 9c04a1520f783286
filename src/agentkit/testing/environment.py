"""Isolated test environment: temporary home directory and workspace, and project tool loading."""

import os
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from dataclasses import replace
from functools import cache
from itertools import starmap
from pathlib import Path
from typing import Any

from agentkit.home import BUILTIN_DIRECTORY
from agentkit.path_checks import is_regular_file
from agentkit.settings import Settings
from agentkit.store.database import Database
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.discovery import (
    DiscoveryResult,
    load_entry_point_tools,
    load_tool_directory,
    merge_discovery_results,
)
from agentkit.toolkit.prompts import PromptLibrary

TEST_USER = "you"
_HIDDEN_VARIABLE_PREFIXES = ("AGENTKIT_", "OPENAI_")


@contextmanager
def open_temporary_context(
    overrides: Mapping[str, Any], project_directory: Path | None = None
) -> Iterator[Context]:
    """Yield a context with a temporary home directory, an empty workspace and a new database.

    Args:
        overrides: The only settings applied on top of the defaults.
        project_directory: Directory whose `prompts/` are loaded.
    """
    with tempfile.TemporaryDirectory(
        prefix="agentkit-", ignore_cleanup_errors=True
    ) as temporary_directory:
        root = Path(temporary_directory).resolve()
        (workspace := root / "workspace").mkdir()
        # Disable embeddings to avoid a model download.
        environment_variables = {
            "AGENTKIT_HOME": str(root / "home"),
            "AGENTKIT_EMBEDDING_MODEL": "none",
        }
        settings = Settings.load(workspace, environment_variables, **overrides).model_copy(
            update={"user": TEST_USER}
        )
        (settings.home.data / "agentkit.db").write_bytes(_build_database_template())
        project_settings = settings.model_copy(
            update={"workspace": project_directory or workspace, "is_trusted": True}
        )
        ctx = Context(settings, Database(settings), TEST_USER, PromptLibrary.load(project_settings))
        try:
            yield ctx
        finally:
            ctx.db.close()


@contextmanager
def isolate_process(ctx: Context, excluded_variables: Collection[str] = ()) -> Iterator[None]:
    """Switch the process's working directory and environment variables to those of `ctx`.

    This isolates tools that use relative paths or load the settings themselves.
    """
    variable_names = [
        name
        for name in os.environ
        if name.startswith(_HIDDEN_VARIABLE_PREFIXES) or name in excluded_variables
    ]
    saved_variables = {name: os.environ.pop(name) for name in variable_names}
    os.environ["AGENTKIT_HOME"] = str(ctx.settings.home.data)
    try:
        with chdir(ctx.workspace):
            yield
    finally:
        os.environ.pop("AGENTKIT_HOME", None)
        os.environ.update(saved_variables)


@cache
def _build_database_template() -> bytes:
    """Return a migrated, empty SQLite database. Cached, as migration is slower than a replay."""
    with tempfile.TemporaryDirectory(prefix="agentkit-") as temporary_directory:
        Database(
            Settings.load(Path(temporary_directory), {"AGENTKIT_HOME": temporary_directory})
        ).close()
        return Path(temporary_directory, "agentkit.db").read_bytes()


def override_settings(ctx: Context, **settings: Any) -> Context:
    return replace(ctx, settings=ctx.settings.model_copy(update=settings))


def find_project_directory(path: Path, root: Path) -> Path:
    """Return the nearest ancestor directory of `path` that has `tools/*.py`, or `root`."""
    ancestors = path.resolve().parents
    candidates = [
        *ancestors[:2],
        *(directory for directory in ancestors if directory.is_relative_to(root)),
    ]
    return next((directory for directory in candidates if any(directory.glob("tools/*.py"))), root)


def load_tools(
    directories: Sequence[Path],
    project_directory: Path | None = None,
    tool_names: Sequence[str] = (),
) -> DiscoveryResult:
    """Load built-in and installed tools, and re-import each directory to reset its module state.

    A project's `tools/` is untrusted and often contains scripts with import-time side effects, so a
    module there is imported only if its source contains "agentkit", "langchain" or a name in
    `tool_names`.
    """
    keywords = [keyword.encode() for keyword in ("agentkit", "langchain", *tool_names)]

    def is_tool_module(path: Path) -> bool:
        return is_regular_file(path) and any(map(path.read_bytes().__contains__, keywords))

    filter_by_directory: dict[Path, Callable[[Path], bool]] = (
        {project_directory / "tools": is_tool_module} if project_directory else {}
    )
    filter_by_directory |= dict.fromkeys(directories, is_regular_file)
    filter_by_directory.pop(BUILTIN_DIRECTORY / "tools", None)
    return merge_discovery_results(
        [*_load_installed_tools(), *starmap(load_tool_directory, filter_by_directory.items())]
    )


@cache
def _load_installed_tools() -> tuple[DiscoveryResult, DiscoveryResult]:
    return load_tool_directory(BUILTIN_DIRECTORY / "tools"), load_entry_point_tools()
