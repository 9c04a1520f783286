"""Registration of the files domain."""

from agentkit.plugins import Plugin

PLUGIN = Plugin(settings={"commands": "agentkit.domains.files.command_runner:CommandsConfig"})
