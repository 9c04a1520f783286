"""Sub-agent roles, parsed from the files in prompts/agents/."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from agentkit.errors import AgentkitError, build_unknown_name_error
from agentkit.toolkit.prompts import PromptLibrary
from agentkit.toolkit.tools import Tool

ROLES_DIRECTORY = "agents/"
# Parsed with regular expressions: roles load at every startup, and a YAML import takes 20 ms.
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)\n---[ \t]*(?:\n(.*))?", re.DOTALL)
_FRONT_MATTER_FIELD = re.compile(r"^(\w+):(.*(?:\n[ \t-].*)*)", re.MULTILINE)


@dataclass(frozen=True)
class Role:
    name: str
    description: str
    tool_patterns: tuple[str, ...]
    instructions: str

    def select_tools(self, tools: Iterable[Tool]) -> list[Tool]:
        """Return the members of `tools` that match `tool_patterns` and are not excluded."""
        allowed_tools = (tool for tool in tools if tool.delegable)
        return [
            tool
            for tool in allowed_tools
            if any(fnmatchcase(tool.name, pattern) for pattern in self.tool_patterns)
        ]


def load_roles(prompts: PromptLibrary) -> dict[str, Role]:
    roles_by_name = {}
    for path, text in prompts.templates.items():
        if path.startswith(ROLES_DIRECTORY) and (match := _FRONT_MATTER.fullmatch(text)):
            fields, name = (
                dict(_FRONT_MATTER_FIELD.findall(match[1])),
                path.removeprefix(ROLES_DIRECTORY).lower(),
            )
            if "tools" in fields:
                description = " ".join(fields.get("description", "").split()).strip("\"'>| ")
                patterns = re.findall(r"[\w*][\w*-]*", re.sub("#.*", "", fields["tools"]))
                roles_by_name[name] = Role(
                    name, description, tuple(patterns), (match[2] or "").strip()
                )
    return roles_by_name


def get_role(prompts: PromptLibrary, name: str) -> Role:
    roles_by_name, name = load_roles(prompts), name.strip().lower()
    if name in roles_by_name:
        return roles_by_name[name]
    if ROLES_DIRECTORY + name in map(str.lower, prompts.templates):
        raise AgentkitError(
            f"prompts/{ROLES_DIRECTORY}{name}.md must start with a `tools:` line between two `---`"
            " lines."
        )
    raise build_unknown_name_error("agent", name, roles_by_name)


def add_roles_to_description(tool: Tool, prompts: PromptLibrary) -> Tool:
    """Return the `delegate` tool with the roles in its description, or another tool unchanged."""
    if not (tool.name == "delegate" and tool.builtin):
        return tool
    role_list = "; ".join(
        f"{role.name} ({role.description})" for role in load_roles(prompts).values()
    )
    return tool.model_copy(update={"description": f"{tool.description} Agents: {role_list}."})
