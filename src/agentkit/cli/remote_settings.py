"""Subset of the settings for a thin client, loaded without importing pydantic."""

import os
from datetime import tzinfo
from pathlib import Path

from agentkit.errors import AgentkitError
from agentkit.home import HomeDirectories
from agentkit.settings_sources import read_sources


class ClientSettings:
    """Substitute for `Settings` in file attachment, secret redaction and time formatting."""

    is_token_user = False
    tool_directories = ()

    def __init__(self) -> None:
        self.home, self.workspace = HomeDirectories.from_environment(), Path.cwd().resolve()
        self.is_trusted = self.home.is_trusted(self.workspace)
        trusted_workspace = self.workspace if self.is_trusted else None
        self.sources = read_sources(os.environ, self.home, trusted_workspace)
        self.token = self._get_option("token")
        self.database_url = self._get_option("database_url")

    @property
    def timezone(self) -> tzinfo | None:
        from zoneinfo import ZoneInfo

        try:
            return ZoneInfo(name) if (name := self._get_option("timezone")) else None
        except (LookupError, ValueError, OSError) as error:
            raise AgentkitError(
                "Fix AGENTKIT_TIMEZONE: use an IANA name such as Europe/Paris."
            ) from error

    def _get_option(self, option: str) -> str:
        """Return the highest-precedence value of `option`, or an empty string."""
        values = (source.get_option(option) for source in self.sources)
        return str(next(filter(None, values), ""))
