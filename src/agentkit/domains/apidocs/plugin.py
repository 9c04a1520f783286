"""Registration of the apidocs domain, which has tools only."""

from agentkit.plugins import Plugin

PLUGIN = Plugin()
