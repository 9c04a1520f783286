"""File search, summarization, edit alignment and command execution in a workspace."""
