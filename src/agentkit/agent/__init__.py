"""The agent loop, which runs one conversation turn from user message to final answer."""
