"""Reading of the environment, `.env` files and agentkit.toml, without validation.

The thin client of a server uses this module alone, because importing pydantic would slow its start.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from agentkit.destinations import Destination, iter_destinations, iter_routing_destinations
from agentkit.errors import AgentkitError
from agentkit.home import HomeDirectories
from agentkit.path_checks import is_regular_file

type SourceScope = Literal["process", "workspace", "user"]

# Lists the names that `export_variables` set, so that a reload attributes them to their `.env`.
EXPORTED_NAMES_VARIABLE = "AGENTKIT_EXPORTED"
SETTING_PREFIXES = ("AGENTKIT_", "OPENAI_")


@dataclass(frozen=True)
class SettingsSource:
    """Setting values from one source: the flags, the environment or a file."""

    name: str
    scope: SourceScope
    values: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """Values by setting name. TOML tables are nested dictionaries."""
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    line_numbers: Mapping[str, int] = field(default_factory=dict, repr=False)
    """Line of each variable, if the source is a `.env` file."""

    def get_option(self, option: str) -> Any:
        """Return this source's raw value for top-level `option`, or None if it has none."""
        return self.variables.get(get_variable_name(option), self.values.get(option))

    def get_value(self, key_path: Sequence[str]) -> Any:
        """Return the raw value at `key_path`, or None. A path into a list returns the list."""
        value = self.get_option(key_path[0])
        for key in key_path[1:]:
            if isinstance(value, list):
                break
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def format_location(self, variable_name: str) -> str:
        """Return the source's name, with the line of `variable_name` if it is known."""
        line_number = self.line_numbers.get(variable_name)
        return f"{self.name}:{line_number}" if line_number else self.name

    def list_destinations(self) -> list[Destination]:
        """Return the hosts named by this source's settings and routing variables."""
        options = {
            "base_url" if name == "OPENAI_BASE_URL" else name.partition("_")[2].lower(): value
            for name, value in self.variables.items()
            if name == "OPENAI_BASE_URL" or name.startswith("AGENTKIT_")
        }
        return [
            destination
            for setting, value in {**self.values, **options}.items()
            for destination in iter_destinations(setting, value)
        ] + list(iter_routing_destinations(self.variables))


def merge_tables(tables: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Merge `tables` recursively. A later value replaces an earlier one, unless both are tables."""
    merged_table: dict[str, Any] = {}
    for table in tables:
        for key, value in table.items():
            earlier_value = merged_table.get(key)
            are_tables = isinstance(value, dict) and isinstance(earlier_value, dict)
            merged_table[key] = merge_tables([merged_table[key], value]) if are_tables else value
    return merged_table


def get_variable_name(option: str) -> str:
    """Return the name of the environment variable that sets top-level `option`."""
    return "OPENAI_BASE_URL" if option == "base_url" else f"AGENTKIT_{option.upper()}"


def read_sources(
    environ: Mapping[str, str], home: HomeDirectories, trusted_workspace: Path | None
) -> list[SettingsSource]:
    """Return the sources by descending precedence: environment, workspace, user config.

    Raises:
        AgentkitError: If a file is unreadable, not UTF-8, or has a syntax error.
    """
    exported_names = environ.get(EXPORTED_NAMES_VARIABLE, "").split()
    inherited_variables = {
        name: value for name, value in environ.items() if name not in exported_names
    }
    sources = [_build_variable_source("the environment", "process", inherited_variables)]
    if trusted_workspace and trusted_workspace != home.config:
        sources += read_directory_sources(trusted_workspace, "workspace")
    return sources + read_directory_sources(home.config, "user")


def read_directory_sources(
    directory: Path, scope: SourceScope, *, skip_invalid: bool = False
) -> list[SettingsSource]:
    """Read the `.env` and `agentkit.toml` in `directory` as settings sources.

    Args:
        skip_invalid: Omit invalid files and `.env` lines, to inspect an untrusted workspace.
    """
    sources = []
    for path in (directory / ".env", directory / "agentkit.toml"):
        try:
            if is_regular_file(path):
                sources.append(
                    _read_dotenv(path, scope, skip_invalid)
                    if path.name == ".env"
                    else _read_toml(path, scope)
                )
        except AgentkitError, OSError:
            if not skip_invalid:
                raise
    return sources


def _read_dotenv(path: Path, scope: SourceScope, skip_invalid: bool) -> SettingsSource:
    from io import StringIO

    # `dotenv_values` only logs a syntax error. The parser also does no interpolation, which would
    # let the file copy any of the user's variables into a URL.
    from dotenv.parser import parse_stream

    variables, line_numbers = {}, {}
    for name, value, (text, start_line), has_error in parse_stream(
        StringIO(_read_settings_file(path))
    ):
        line_number = start_line + text.removesuffix(text.lstrip()).count("\n")
        if name and not has_error and _is_valid_assignment(name, value):
            variables[name], line_numbers[name] = value, line_number
        elif (name or has_error) and not skip_invalid:
            # The line is not quoted, because it may contain a secret.
            raise AgentkitError(
                f"{path}:{line_number}: the line is not NAME=value. "
                "Check its = sign and quotes, or start it with #."
            )
    return replace(_build_variable_source(str(path), scope, variables), line_numbers=line_numbers)


def _is_valid_assignment(name: str, value: str | None) -> bool:
    if value is None:
        # Docker Compose reads a bare name as "inherit this variable".
        return name.isidentifier() and not name.startswith(SETTING_PREFIXES)
    return bool(re.fullmatch(r"[\w.-]+", name)) and "\0" not in value


def _read_toml(path: Path, scope: SourceScope) -> SettingsSource:
    import tomllib

    try:
        return SettingsSource(str(path), scope, tomllib.loads(_read_settings_file(path)))
    except tomllib.TOMLDecodeError as error:
        raise AgentkitError(f"{path} is not valid TOML: {error}.") from error


def _read_settings_file(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise AgentkitError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise AgentkitError(f"Cannot read {path}: {error.strerror}.") from error


def _build_variable_source(
    name: str, scope: SourceScope, raw_variables: Mapping[str, str | None]
) -> SettingsSource:
    variables = {
        variable_name: value.strip()
        for variable_name, value in raw_variables.items()
        if value and value.strip()
    }
    return SettingsSource(name, scope, variables=variables)
