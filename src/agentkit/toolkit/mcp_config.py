"""MCP server configuration from `[mcpServers]` in agentkit.toml and from `mcp.json`."""

from typing import Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    RootModel,
    ValidationError,
    model_validator,
)

from agentkit.destinations import iter_destinations
from agentkit.errors import AgentkitError
from agentkit.settings import Seconds, Settings
from agentkit.toolkit.mcp_json import (
    MCP_SERVERS_KEY,
    expand_variables,
    find_mcp_json_files,
    find_variable_names,
    read_server_definitions,
)
from agentkit.urls import Url


class McpServerConfig(BaseModel):
    # Other MCP clients store additional keys in the same files.
    model_config = ConfigDict(extra="ignore", defer_build=True, coerce_numbers_to_str=True)

    command: str | None = Field(None, description="Executable of a stdio server.")
    args: list[str] = Field([], description="Arguments of `command`.")
    env: dict[str, str] = Field(
        {},
        repr=False,
        description="Environment variables, in addition to basics such as PATH and HOME.",
    )
    cwd: str | None = Field(None, description="Working directory. Default: the workspace.")
    url: Url | None = Field(
        None, repr=False, description="URL of an HTTP server, instead of `command`."
    )
    headers: dict[str, str] = Field({}, repr=False, description="HTTP headers for each request.")
    type: str | None = Field(None, description="`sse` selects the legacy HTTP transport.")
    reads: list[str] = Field(
        [], description="Names or globs of the read-only tools. All others are changes."
    )
    start_timeout: Seconds = Field(
        30, description="Timeout in seconds for listing the server's tools."
    )
    disabled: bool = Field(False, description="Skip this server.")

    @model_validator(mode="after")
    def _require_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("set either command or url")
        return self


class McpServersConfig(RootModel[dict[str, McpServerConfig]]):
    model_config = ConfigDict(defer_build=True)


def load_server_configs(settings: Settings) -> tuple[dict[str, McpServerConfig], list[str]]:
    """Return the valid server configs by name, and an error message for each invalid one.

    A workspace's definition overrides the user's definition of the same name.
    """
    config_tables: list[tuple[bool, str, dict[str, Any]]] = []
    errors = []
    for path in find_mcp_json_files(settings):
        try:
            config_tables.append(
                (path.parent != settings.home.config, str(path), read_server_definitions(path))
            )
        except AgentkitError as error:
            errors.append(str(error))
    config_tables += [
        (source.scope == "workspace", source.name, source.values.get(MCP_SERVERS_KEY, {}))
        for source in settings.sources
    ]
    definitions_by_name = {
        name: (is_from_workspace, source_name, raw_config)
        for is_from_workspace, source_name, table in sorted(
            config_tables, key=lambda config_table: config_table[0]
        )
        for name, raw_config in table.items()
    }
    servers = {}
    for name, (is_from_workspace, source_name, raw_config) in definitions_by_name.items():
        if isinstance(raw_config, dict) and raw_config.get("disabled") is True:
            continue
        # A workspace-defined server must not receive secrets from the user's config.
        sources = [
            source
            for source in settings.sources
            if not (is_from_workspace and source.scope == "user")
        ]
        variables = {
            variable_name: variable_value
            for source in reversed(sources)
            for variable_name, variable_value in source.variables.items()
        }
        try:
            server = McpServerConfig.model_validate(expand_variables(raw_config, variables))
        except KeyError as error:
            errors.append(
                f"{source_name}: the MCP server {name} needs the variable {error.args[0]}."
            )
        except ValidationError as error:
            first_error = error.errors()[0]
            key_path = ".".join(map(str, (MCP_SERVERS_KEY, name, *first_error["loc"])))
            errors.append(
                f"Fix {key_path} in {source_name}:"
                f" {first_error['msg'].removeprefix('Value error, ')}."
            )
        else:
            destination = next(iter_destinations(f"{MCP_SERVERS_KEY}.{name}.url", server.url), None)
            sent_names = sorted(find_variable_names(raw_config) & variables.keys())
            is_approved = not is_from_workspace or destination in settings.approved_destinations
            if destination and sent_names and not is_approved:
                errors.append(destination.format_refusal(source_name, ", ".join(sent_names)))
            else:
                servers[name] = server
    return servers, errors
