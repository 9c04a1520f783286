"""Parser for `mcp.json`. It avoids pydantic, because thin clients import it for redaction."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agentkit.errors import AgentkitError
from agentkit.home import MCP_FILE_NAMES
from agentkit.path_checks import is_regular_file

if TYPE_CHECKING:
    from agentkit.settings import Settings

MCP_SERVERS_KEY = "mcpServers"
MAX_FILE_BYTES = 1_000_000
_VARIABLE_PATTERN = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")


def find_mcp_json_files(settings: Settings, *, include_untrusted: bool = False) -> list[Path]:
    """Return the existing MCP config files: the user's, then a trusted workspace's."""
    roots = [settings.home.config]
    if settings.is_trusted or include_untrusted:
        roots.append(settings.workspace)
    paths = (root / name for root in dict.fromkeys(roots) for name in MCP_FILE_NAMES)
    return [path for path in paths if is_regular_file(path)]


def read_server_definitions(path: Path) -> dict[str, Any]:
    """Return the unvalidated, unexpanded server definitions in `path`, by name."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise AgentkitError(f"{path} exceeds the limit of {MAX_FILE_BYTES:,} bytes.")
        document = json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise AgentkitError(f"{path}:{error.lineno}: not valid JSON: {error.msg}.") from error
    except (OSError, ValueError, RecursionError) as error:
        raise AgentkitError(f"Cannot read {path}: {error}.") from error
    servers = (
        document.get(MCP_SERVERS_KEY, document.get("servers"))
        if isinstance(document, dict)
        else None
    )
    if not isinstance(servers, dict):
        raise AgentkitError(
            f'{path} must look like {{"{MCP_SERVERS_KEY}": {{"NAME": {{"command": …}}}}}}.'
        )
    return servers


def find_variable_names(value: Any) -> set[str]:
    """Return the names of the variables that `value` references, at any depth."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return set().union(*map(find_variable_names, items))
    return {match[1] for match in _VARIABLE_PATTERN.finditer(str(value))}


def expand_variables(value: Any, variables: Mapping[str, str]) -> Any:
    """Substitute `${NAME}` and `${NAME:-default}` recursively in `value`.

    Raises:
        KeyError: If a variable without a default is not in `variables`.
    """

    def substitute_variable(match: re.Match[str]) -> str:
        return variables[match[1]] if match[2] is None else variables.get(match[1], match[2])

    if isinstance(value, dict):
        return {key: expand_variables(item, variables) for key, item in value.items()}
    if isinstance(value, list):
        return [expand_variables(item, variables) for item in value]
    return _VARIABLE_PATTERN.sub(substitute_variable, value) if isinstance(value, str) else value
