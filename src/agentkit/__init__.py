"""Public API of agentkit, a terminal assistant with previewed, at-most-once, undoable changes."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agentkit.agent.executor import AgentExecutor as AgentExecutor
    from agentkit.errors import AgentkitError as AgentkitError
    from agentkit.memory.buffer import BufferMemory as BufferMemory
    from agentkit.plugins import Command as Command
    from agentkit.plugins import Plugin as Plugin
    from agentkit.store.events import View as View
    from agentkit.text.time_phrases import parse_time_range as parse_time_range
    from agentkit.toolkit.approval import Decision as Decision
    from agentkit.toolkit.contexts import Context as Context
    from agentkit.toolkit.contexts import context as context
    from agentkit.toolkit.discovery import load_tools as load_tools
    from agentkit.toolkit.tools import Done as Done
    from agentkit.toolkit.tools import Preview as Preview
    from agentkit.toolkit.tools import tool as tool

__version__ = "0.1.0"

# Imported lazily: importing LangChain takes almost a second, and `agentkit --help` does not use it.
_LAZY_EXPORT_MODULES = {
    "AgentExecutor": "agent.executor",
    "AgentkitError": "errors",
    "BufferMemory": "memory.buffer",
    "Command": "plugins",
    "Context": "toolkit.contexts",
    "Decision": "toolkit.approval",
    "Done": "toolkit.tools",
    "Plugin": "plugins",
    "Preview": "toolkit.tools",
    "View": "store.events",
    "context": "toolkit.contexts",
    "load_tools": "toolkit.discovery",
    "parse_time_range": "text.time_phrases",
    "tool": "toolkit.tools",
}
__all__ = list(_LAZY_EXPORT_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _LAZY_EXPORT_MODULES:
        raise AttributeError(f"module 'agentkit' has no attribute {name!r}")
    from agentkit.gc_tuning import import_without_gc

    return getattr(import_without_gc(f"agentkit.{_LAZY_EXPORT_MODULES[name]}"), name)
