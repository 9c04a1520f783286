"""Implementations of the built-in tools, with no LangChain imports and no terminal output."""
