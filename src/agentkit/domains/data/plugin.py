"""Registration of the data domain."""

from agentkit.plugins import Plugin

PLUGIN = Plugin(settings={"data": "agentkit.domains.data.config:DataConfig"})
