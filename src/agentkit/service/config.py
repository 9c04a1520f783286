"""The `[server]` and `[tasks]` tables of agentkit.toml."""

from pydantic import Field

from agentkit.settings import Seconds, SettingsSection
from agentkit.urls import Url


class ServerConfig(SettingsSection):
    max_body_bytes: int = Field(
        12_000_000, ge=1024, description="Maximum request body size in bytes."
    )
    requests_per_minute: int = Field(
        1200, ge=1, description="Rate limit per user and server process. Also the burst size."
    )


class TasksConfig(SettingsSection):
    concurrency: int = Field(8, ge=1, le=200, description="Maximum concurrent tasks per worker.")
    retries: int = Field(
        5, ge=0, le=15, description="Maximum retries of a task or webhook after a transient error."
    )
    retry_delay: Seconds = Field(
        2, description="Seconds before the first retry. Doubles on each retry."
    )
    heartbeat: Seconds = Field(
        3,
        description="Worker heartbeat interval in seconds. "
        "A worker that misses five is considered dead.",
    )
    max_unfinished: int = Field(10_000, ge=1, description="Maximum unfinished tasks per user.")
    webhook: Url | None = Field(
        None,
        description="URL that receives each finished task, signed with `AGENTKIT_WEBHOOK_SECRET`.",
    )
