"""Settings model for the [data] table of agentkit.toml."""

from pydantic import Field

from agentkit.settings import SettingsSection


class DataConfig(SettingsSection):
    timeout: float = Field(
        default=60,
        gt=0,
        le=3600,
        description="Timeout in seconds for one query or report, including loading.",
    )
    memory_mb: int = Field(
        default=700,
        ge=100,
        description="DuckDB memory limit in megabytes, above which it spills to disk.",
    )
