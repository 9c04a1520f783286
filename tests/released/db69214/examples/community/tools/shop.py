"""A langchain-community toolkit that explores shop.json. It needs the community extra."""

from pathlib import Path

from langchain_community.agent_toolkits import JsonToolkit
from langchain_community.tools.json.tool import JsonSpec

# A toolkit at the top of a module is picked up as it is, and its tools ask before they run.
# These only read, so they are marked as reads.
tools = JsonToolkit(spec=JsonSpec.from_file(Path(__file__).parents[1] / "shop.json")).get_tools()
for each in tools:
    each.metadata = {"effect": "read"}
