"""Tool discovery from directories, entry points and MCP servers, with hot reloading."""

import hashlib
import re
import sys
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass, field
from importlib import invalidate_caches, util
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from langchain_core.tools import BaseTool, BaseToolkit

from agentkit.errors import AgentkitError, require_extra
from agentkit.home import BUILTIN_DIRECTORY
from agentkit.path_checks import is_directory, is_regular_file
from agentkit.plugins import find_entry_points, import_reference
from agentkit.settings import Settings
from agentkit.toolkit.mcp_config import McpServerConfig, load_server_configs
from agentkit.toolkit.prompts import list_search_directories
from agentkit.toolkit.tools import Tool, wrap_langchain_tool

if TYPE_CHECKING:
    from agentkit.toolkit.mcp_client import McpConnection

ENTRY_POINT_GROUP = "agentkit.tools"
RESERVED_TOOL_NAMES = ("read_result", "search_tools")
"""Names of the tools that the agent registers itself."""
UNTRUSTED_TOOLS_WARNING = "This workspace's tools/ is not loaded until you run `agentkit trust`."
FileFingerprint = tuple[tuple[Path, int, int], ...]


@dataclass
class DiscoveryResult:
    tools: list[Tool] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


class ToolRegistry:
    """Available tools by name. A module that fails to load is skipped and reported in `errors`."""

    def __init__(
        self,
        settings: Settings,
        extra_directories: Sequence[Path | str] = (),
        *,
        include_mcp: bool = True,
    ) -> None:
        self.settings = settings
        """Current settings. Reassign before `reload_if_changed` to apply a new trust decision."""
        self.tools: dict[str, Tool] = {}
        self.errors: list[str] = []
        self._extra_directories, self._include_mcp = (
            resolve_tool_directories(extra_directories),
            include_mcp,
        )
        self._directory_cache: dict[Path, tuple[FileFingerprint, DiscoveryResult]] = {}
        self._server_configs: tuple[dict[str, McpServerConfig], list[str]] = {}, []
        self._connections: dict[str, McpConnection] = {}
        self._untrusted_fingerprint = self._fingerprint_untrusted_tools()
        self._entry_point_tools = load_entry_point_tools()
        self.reload_if_changed()

    @property
    def directories(self) -> list[Path]:
        return list(
            dict.fromkeys(
                [*list_search_directories(self.settings, "tools"), *self._extra_directories]
            )
        )

    def reload_if_changed(self) -> bool:
        """Reload the tool directories and MCP servers that changed. Return True if any did."""
        fingerprints = {
            directory: compute_file_fingerprint(directory.rglob("*.py"))
            for directory in self.directories
        }
        server_configs = (
            load_server_configs(self.settings) if self._include_mcp else self._server_configs
        )
        untrusted_fingerprint = self._fingerprint_untrusted_tools()
        cached_fingerprints = {
            directory: cached_fingerprint
            for directory, (cached_fingerprint, _) in self._directory_cache.items()
        }
        if (fingerprints, server_configs, untrusted_fingerprint) == (
            cached_fingerprints,
            self._server_configs,
            self._untrusted_fingerprint,
        ):
            return False
        # Start the servers first, so that their startup overlaps with module loading.
        connection_errors = self._sync_connections(server_configs[0])
        self._directory_cache = {
            directory: self._directory_cache[directory]
            if cached_fingerprints.get(directory) == fingerprint
            else (fingerprint, load_tool_directory(directory))
            for directory, fingerprint in fingerprints.items()
        }
        builtin_result, *other_results = (result for _, result in self._directory_cache.values())
        local_result = merge_discovery_results(
            [builtin_result, self._entry_point_tools, *other_results]
        )
        result = merge_discovery_results(
            [local_result, self._list_mcp_tools({tool.name for tool in local_result.tools})]
        )
        self.tools = {tool.name: tool for tool in result.tools}
        self.errors = [*result.errors, *server_configs[1], *connection_errors]
        if untrusted_fingerprint and untrusted_fingerprint != self._untrusted_fingerprint:
            self.errors.append(UNTRUSTED_TOOLS_WARNING)
        self._server_configs, self._untrusted_fingerprint = server_configs, untrusted_fingerprint
        return True

    def _fingerprint_untrusted_tools(self) -> FileFingerprint:
        workspace_tools_directory = self.settings.workspace / "tools"
        return (
            ()
            if workspace_tools_directory in self.directories
            else compute_file_fingerprint(workspace_tools_directory.glob("*.py"))
        )

    def _sync_connections(self, servers: Mapping[str, McpServerConfig]) -> list[str]:
        for name, connection in list(self._connections.items()):
            if servers.get(name) != connection.server:
                self._connections.pop(name).close()
        if not servers:
            return []
        try:
            with require_extra("mcp"):
                from agentkit.toolkit.mcp_client import get_or_start_connection
        except AgentkitError as error:
            return [f"The MCP servers were not started. {error}"]
        for name, server in servers.items():
            if name not in self._connections:
                self._connections[name] = get_or_start_connection(
                    name, server, self.settings.workspace
                )
        return []

    def _list_mcp_tools(self, local_tool_names: Collection[str]) -> DiscoveryResult:
        """Return the MCP servers' tools, prefixing each conflicting name with its server's name."""
        result = DiscoveryResult()
        for connection in self._connections.values():
            try:
                result.tools += connection.list_tools()
            except AgentkitError as error:
                result.errors.append(str(error))
        name_counts = Counter(
            [*local_tool_names, *RESERVED_TOOL_NAMES, *(tool.name for tool in result.tools)]
        )
        for tool in result.tools:
            if name_counts[tool.name] > 1:
                tool.name = re.sub(r"[^A-Za-z0-9_-]", "_", f"{tool.source[4:]}_{tool.name}")[:64]
        return result


def resolve_tool_directories(directories: Iterable[Path | str]) -> list[Path]:
    paths = [Path(directory).expanduser().resolve() for directory in directories]
    for path in paths:
        if not is_directory(path):
            raise AgentkitError(f"Tool directory {path} does not exist or is not a directory.")
    return paths


def merge_discovery_results(results: Iterable[DiscoveryResult]) -> DiscoveryResult:
    """Merge `results` by tool name. On a conflict, keep the first tool and report an error."""
    tools: dict[str, Tool] = {}
    errors = []
    for result in results:
        errors += result.errors
        for tool in result.tools:
            first_definition = tools.setdefault(tool.name, tool)
            if (first_definition.func or first_definition.coroutine) is not (
                tool.func or tool.coroutine
            ):
                errors.append(
                    f"{tool.name} is defined in both {first_definition.source} and {tool.source}. "
                    "The first is used; rename the second."
                )
    return DiscoveryResult(list(tools.values()), errors)


def load_tools(*extra_directories: Path | str, settings: Settings | None = None) -> list[Tool]:
    """Load the built-in, installed, user, trusted-workspace and MCP tools.

    Each load error is emitted as a `UserWarning`.

    Args:
        extra_directories: Additional directories of tool modules.
        settings: Defaults to the settings of the current directory.
    """
    registry = ToolRegistry(settings or Settings.load(), extra_directories)
    for error_message in registry.errors:
        warnings.warn(error_message, stacklevel=2)
    return list(registry.tools.values())


def compute_file_fingerprint(paths: Iterable[Path]) -> FileFingerprint:
    """Return the path, mtime and size of each file in `paths`, for change detection."""
    stats = ((path, path.stat()) for path in sorted(paths) if path.is_file())
    return tuple((path, stat.st_mtime_ns, stat.st_size) for path, stat in stats)


def load_tool_directory(
    directory: Path, should_load: Callable[[Path], bool] = is_regular_file
) -> DiscoveryResult:
    # Each directory is a package, so that its modules can share code: `from . import _client`.
    package_name = f"agentkit_tools_{hashlib.sha256(bytes(directory)).hexdigest()[:12]}"
    for name in [name for name in sys.modules if name.partition(".")[0] == package_name]:
        del sys.modules[name]
    sys.modules[package_name] = ModuleType(package_name)
    sys.modules[package_name].__path__ = [str(directory)]
    invalidate_caches()
    is_builtin = directory == BUILTIN_DIRECTORY / "tools"
    result = DiscoveryResult()
    visited_objects: dict[int, object] = {}
    with nullcontext() if is_builtin else _isolate_import_side_effects():
        for path in sorted(directory.glob("[!_.]*.py")):
            try:
                if not should_load(path):
                    continue
                module = _import_file(f"{package_name}.{path.stem}", path)
                result.tools += _prepare_tools(
                    _iter_tools(module, visited_objects), str(path), is_builtin
                )
            except (Exception, SystemExit) as error:
                result.errors.append(_format_import_error(path, error))
    return result


@contextmanager
def _isolate_import_side_effects() -> Iterator[None]:
    # Bytecode is keyed on size and mtime in seconds, so a quick same-size edit would be missed.
    previous_bytecode_flag, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        # A module's stdout must not corrupt `--json` output or the MCP stream.
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.dont_write_bytecode = previous_bytecode_flag


def _import_file(module_name: str, path: Path) -> ModuleType:
    if module_name not in sys.modules:
        spec = util.spec_from_file_location(module_name, path)
        if spec is None or spec.loader is None:
            raise ImportError(path)
        sys.modules[module_name] = util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[module_name])
        except BaseException:
            del sys.modules[module_name]
            raise
    return sys.modules[module_name]


def load_entry_point_tools() -> DiscoveryResult:
    result = DiscoveryResult()
    visited_objects: dict[int, object] = {}
    for reference in find_entry_points(ENTRY_POINT_GROUP).values():
        try:
            target = import_reference(reference)
            if callable(target) and not isinstance(target, BaseTool):
                target = target()
            result.tools += _prepare_tools(
                _iter_tools(target, visited_objects), reference, is_builtin=False
            )
        except Exception as error:
            result.errors.append(f"{reference}: {type(error).__name__}: {error}")
    return result


def _iter_tools(value: Any, visited_objects: dict[int, object]) -> Iterator[BaseTool]:
    """Yield the tools in `value`, skipping `visited_objects` so that re-exports load once."""
    if id(value) in visited_objects:
        return
    visited_objects[id(value)] = value
    members: Iterable[Any] = ()
    if isinstance(value, BaseTool):
        yield value
    elif isinstance(value, ModuleType):
        members = [member for name, member in vars(value).items() if not name.startswith("_")]
    elif isinstance(value, BaseToolkit):
        members = value.get_tools()
    elif isinstance(value, list | tuple):
        members = value
    for member in members:
        if isinstance(member, BaseTool | BaseToolkit | list | tuple):
            yield from _iter_tools(member, visited_objects)


def _prepare_tools(tools: Iterable[BaseTool], source: str, is_builtin: bool) -> list[Tool]:
    prepared_tools = []
    for tool in map(wrap_langchain_tool, tools):
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", tool.name):
            raise ValueError(
                f"tool name {tool.name!r} must have only letters, digits, _ and - (at most 64)"
            )
        if tool.name in RESERVED_TOOL_NAMES:
            raise ValueError(f"tool name {tool.name!r} is reserved; rename the tool")
        if not is_builtin:
            # Build the schema eagerly, so that an unsupported type fails at load, not in a turn.
            _ = tool.parameters
        tool.source, tool.builtin = tool.source or source, is_builtin
        tool.always_offered |= is_builtin
        prepared_tools.append(tool)
    return prepared_tools


def _format_import_error(path: Path, error: BaseException) -> str:
    """Format `error` as `file:line: message`, using the deepest frame in the tool directory."""
    if isinstance(error, SyntaxError):
        return f"{error.filename or path}:{error.lineno}: SyntaxError: {error.msg}"
    frames = traceback.extract_tb(error.__traceback__)
    tool_frames = [frame for frame in frames if Path(frame.filename).is_relative_to(path.parent)]
    location = f"{tool_frames[-1].filename}:{tool_frames[-1].lineno}" if tool_frames else str(path)
    message = f"{location}: {type(error).__name__}: {' '.join(str(error).split())[:300]}"
    if isinstance(error, ModuleNotFoundError) and (path.parent / f"{error.name}.py").is_file():
        return f"{message}. For a file in the same directory, write: from . import {error.name}"
    return message
