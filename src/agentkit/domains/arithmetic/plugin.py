"""Registration of the arithmetic domain, which has tools only."""

from agentkit.plugins import Plugin

PLUGIN = Plugin()
