"""Minimal LangChain agent with one tool: the baseline for `speed.py`."""

import sys

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


agent = create_agent(ChatOpenAI(model="instant"), tools=[add])
print(agent.invoke({"messages": [("user", sys.argv[1])]})["messages"][-1].content)
