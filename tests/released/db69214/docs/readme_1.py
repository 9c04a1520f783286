from agentkit import tool


@tool(effect="read", examples={"How many words in 'a b c'?": {"text": "a b c"}})
def count_words(text: str) -> int:
    """Count the words in a text."""
    return len(text.split())
