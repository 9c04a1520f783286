"""Settings loading, in precedence order: flags, environment, trusted workspace, user config."""

import getpass
import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from agentkit.destinations import Destination, iter_destinations, iter_routing_destinations
from agentkit.errors import AgentkitError
from agentkit.home import HomeDirectories
from agentkit.plugins import merge_plugin_field
from agentkit.settings_names import validate_keys, validate_variable_names
from agentkit.settings_sources import (
    EXPORTED_NAMES_VARIABLE,
    SETTING_PREFIXES,
    SettingsSource,
    get_variable_name,
    merge_tables,
    read_sources,
)
from agentkit.urls import BaseUrl

# The core's tables in agentkit.toml; plugins declare the others. `Settings.get_section` validates a
# table on demand, so that startup does not import the models of unused tables.
_CORE_SECTION_MODELS = {
    "mcpServers": "agentkit.toolkit.mcp_config:McpServersConfig",
    "prices": "agentkit.models.spending:Prices",
    "server": "agentkit.service.config:ServerConfig",
    "tasks": "agentkit.service.config:TasksConfig",
}

Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class SettingsSection(BaseModel):
    """Base model for a table in agentkit.toml. An unknown key is a validation error."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class TopLevelOptions(SettingsSection):
    """Top-level keys of agentkit.toml. `get_variable_name` gives each one's variable name."""

    base_url: BaseUrl | None = Field(None, description="Base URL of an OpenAI-compatible endpoint.")
    model: str | None = Field(
        None, description="Model name at the endpoint, or `local:REPO_OR_PATH`."
    )
    tool_calling: Literal["auto", "native", "constrained"] = Field(
        "auto",
        description="Tool call format. "
        "`constrained` requires a llama.cpp server; `auto` detects it.",
    )
    context_window: int | None = Field(
        None, ge=1024, description="Context window in tokens. Overrides the detected size."
    )
    model_idle_timeout: Seconds = Field(
        900, description="Idle seconds after which the embedded model's server exits."
    )
    fallback_model: str | None = Field(
        None, description="Model used while the primary is unavailable."
    )
    fallback_base_url: BaseUrl | None = Field(
        None,
        description="Separate endpoint for `fallback_model`. API key: `AGENTKIT_FALLBACK_API_KEY`.",
    )
    summary_model: str | None = Field(
        None, description="Cheaper model on the same endpoint, for summaries."
    )
    embedding_model: str = Field(
        "Xenova/all-MiniLM-L6-v2",
        description="Model for semantic search: an ONNX repository, a directory, or `none`.",
    )
    database_url: str | None = Field(
        None,
        repr=False,
        description="PostgreSQL or SQLite URL. Default: SQLite in the agentkit home directory.",
    )
    timezone: ZoneInfo | None = Field(None, description="IANA time zone. Default: the system's.")
    now: datetime | None = Field(None, description="Fixed local time, for replays and demos.")
    max_iterations: int = Field(10, ge=1, description="Maximum model steps per turn.")
    turn_timeout: Seconds = Field(
        300, description="Turn timeout in seconds, excluding approval prompts and downloads."
    )
    request_timeout: Seconds = Field(
        60, description="Seconds without data before a model request times out."
    )
    tool_timeout: Seconds = Field(
        120, description="Timeout in seconds for a tool that sets no `timeout`."
    )
    retries: int = Field(3, ge=0, le=10, description="Maximum retries of a failed model request.")
    turn_token_limit: int | None = Field(None, gt=0, description="Maximum tokens per turn.")
    month_token_limit: int | None = Field(
        None, gt=0, description="Maximum tokens per calendar month."
    )
    turn_cost_limit: float | None = Field(None, gt=0, description="Maximum dollars per turn.")
    month_cost_limit: float | None = Field(
        None, gt=0, description="Maximum dollars per calendar month."
    )
    undo_days: int = Field(30, ge=1, description="Days for which a change can be undone.")
    log_file: Path | None = Field(None, description="File to append JSON logs to. Default: none.")
    langsmith: bool = Field(
        False, description="Allow LangSmith's environment variables to enable tracing."
    )


def get_section_models() -> dict[str, str]:
    """Return a reference to the model of each declared table of agentkit.toml, by table name."""
    return merge_plugin_field("settings") | _CORE_SECTION_MODELS


class Settings(TopLevelOptions):
    workspace: Path
    home: HomeDirectories
    user: str
    is_trusted: bool
    is_token_user: bool = False
    """Whether `user` is authenticated by an API token, and so may not change code or settings."""
    tool_directories: tuple[Path, ...] = ()
    """Absolute paths of the `--tools` directories."""
    approved_destinations: frozenset[Any] = Field(frozenset(), repr=False)
    """`Destination` objects of the workspace's sources that may receive credentials."""
    sources: tuple[Any, ...] = Field(repr=False)
    """`SettingsSource` objects by descending precedence. `Any` avoids a slow validation copy."""

    @classmethod
    def load(
        cls,
        workspace: Path | None = None,
        environ: Mapping[str, str] = os.environ,
        **flags: Any,
    ) -> Settings:
        workspace = (workspace or Path.cwd()).resolve()
        home = HomeDirectories.from_environment(environ)
        is_trusted = home.is_trusted(workspace)
        flag_values = {key: value for key, value in flags.items() if value is not None}
        sources = [
            SettingsSource("the options passed", "process", flag_values),
            *read_sources(environ, home, workspace if is_trusted else None),
        ]
        for source in sources:
            validate_keys(source, TopLevelOptions.model_fields, get_section_models)
            validate_variable_names(source, TopLevelOptions.model_fields)
        values = {
            option: value
            for source in reversed(sources)
            for option in TopLevelOptions.model_fields
            if (value := source.get_option(option)) is not None
        }
        try:
            return cls(
                **values,
                workspace=workspace,
                home=home,
                user=getpass.getuser(),
                is_trusted=is_trusted,
                approved_destinations=home.get_approved_destinations(workspace),
                sources=tuple(sources),
            )
        except ValidationError as error:
            raise _translate_validation_error(error, sources) from error

    @property
    def zone(self) -> ZoneInfo:
        if self.timezone:
            return self.timezone
        import tzlocal

        return tzlocal.get_localzone()

    def get_current_time(self) -> datetime:
        """Return the current time in `zone`, or the `now` setting if it is set."""
        if self.now is None:
            return datetime.now(self.zone)
        if self.now.tzinfo is None:
            return self.now.replace(tzinfo=self.zone)
        return self.now.astimezone(self.zone)

    def get_section[S: BaseModel](self, name: str, model: type[S]) -> S:
        """Return table `name` of agentkit.toml, validated as `model`.

        The workspace's keys override the user's, at any depth. A missing table counts as empty.

        Raises:
            AgentkitError: If validation fails. The message names the file and the key.
        """
        merged_values = merge_tables(
            source.values.get(name, {}) for source in reversed(self.sources)
        )
        # Pydantic ignores unknown keys by default, which would hide a misspelt setting.
        has_extra_policy = "extra" in model.model_config or model.__pydantic_root_model__
        try:
            return model.model_validate(merged_values, extra=None if has_extra_policy else "forbid")
        except ValidationError as error:
            raise _translate_validation_error(error, self.sources, name) from error

    def get_variable(self, name: str) -> str | None:
        """Return variable `name` from the environment or a `.env` file, or None if it is unset."""
        return next(
            (source.variables[name] for source in self.sources if name in source.variables), None
        )

    def get_credential(self, name: str, *, url_setting: str) -> str | None:
        """Return the secret in variable `name`, or None if no permitted source sets it.

        Args:
            url_setting: Dotted name of the setting with the destination URL, such as
                "weather.url". If the workspace sets it, secrets in the user's config are excluded.

        Raises:
            AgentkitError: If the workspace sets `url_setting` to a host that is not approved.
        """
        url_source = _find_defining_source(self.sources, url_setting.split("."))
        excluded_scope = "user" if url_source and url_source.scope == "workspace" else None
        for source in self.sources:
            if source.scope != excluded_scope and name in source.variables:
                self.require_approved_host(name, url_setting=url_setting)
                return str(source.variables[name])
        return None

    def require_approved_host(self, name: str, *, url_setting: str) -> None:
        """Raise `AgentkitError` if variable `name` is set and may not go to `url_setting`'s host.

        A host that the workspace sets needs approval, unless the same file sets the variable.
        """
        key_path = url_setting.split(".")
        url_source = _find_defining_source(self.sources, key_path)
        secret_source = next((source for source in self.sources if name in source.variables), None)
        if url_source and secret_source and secret_source is not url_source:
            destinations = iter_destinations(url_setting, url_source.get_value(key_path))
            _require_approval(self, url_source, destinations, name)


def export_variables(settings: Settings) -> None:
    """Export the `.env` files' variables to `os.environ`, where user tools read API keys.

    Raises:
        AgentkitError: If the workspace sets a proxy or library endpoint that is not approved.
    """
    for source in settings.sources:
        destinations = iter_routing_destinations(source.variables)
        _require_approval(settings, source, destinations, "credentials")
    for name in os.environ.pop(EXPORTED_NAMES_VARIABLE, "").split():
        os.environ.pop(name, None)
    new_variables = {
        _to_environment_text(name): _to_environment_text(value)
        for source in reversed(settings.sources)
        if source.scope != "process"
        for name, value in source.variables.items()
        if _to_environment_text(name) not in os.environ and not name.startswith(SETTING_PREFIXES)
    }
    if new_variables:
        os.environ.update(new_variables, **{EXPORTED_NAMES_VARIABLE: " ".join(new_variables)})


def _to_environment_text(text: str) -> str:
    """Return `text` such that `os.environ` stores its UTF-8 bytes, whatever the locale."""
    return os.fsdecode(text.encode())


def _require_approval(
    settings: Settings,
    source: SettingsSource,
    destinations: Iterable[Destination],
    credential_name: str,
) -> None:
    if source.scope == "workspace":
        for destination in destinations:
            if destination not in settings.approved_destinations:
                raise AgentkitError(destination.format_refusal(source.name, credential_name))


def _find_defining_source(
    sources: Sequence[SettingsSource], key_path: Sequence[str]
) -> SettingsSource | None:
    """Return the highest-precedence source that sets `key_path`: an option or a table's key."""
    return next((source for source in sources if source.get_value(key_path) is not None), None)


def _translate_validation_error(
    error: ValidationError, sources: Sequence[SettingsSource], *table_path: str
) -> AgentkitError:
    first_error = error.errors()[0]
    key_path = [*table_path, *map(str, first_error["loc"])]
    # No source sets a missing key, so fall back to the source of the enclosing table.
    defining_sources = (
        _find_defining_source(sources, key_path[:depth]) for depth in range(len(key_path), 0, -1)
    )
    source = next(filter(None, defining_sources), None)
    name = get_variable_name(key_path[0]) if source and source.variables else ".".join(key_path)
    reason = first_error["msg"].removeprefix("Value error, ")
    if first_error["type"] == "extra_forbidden":
        reason = "there is no such setting"
    elif first_error["type"] == "zoneinfo_str":
        reason += "; use an IANA name such as Europe/Paris"
    location = f" in {source.format_location(name)}" if source else ""
    return AgentkitError(f"Fix {name}{location}: {reason[0].lower()}{reason[1:]}.")
