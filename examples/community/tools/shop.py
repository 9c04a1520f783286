"""A langchain-community toolkit that explores shop.json. It needs the community extra."""

from pathlib import Path

from langchain_community.agent_toolkits import JsonToolkit
from langchain_community.tools.json.tool import JsonSpec

# Module-level LangChain tools are discovered automatically, and require approval by default.
# These are read-only, so effect="read" lets them run without approval.
tools = JsonToolkit(spec=JsonSpec.from_file(Path(__file__).parents[1] / "shop.json")).get_tools()
for json_tool in tools:
    json_tool.metadata = {"effect": "read"}
