"""Interactive REPL. `loop` reads lines from `prompt`, and sends them through the client of `chat`.

Slash commands are defined in `slash_commands` and `memory_commands`, and by plugins.
`typeahead` preserves keystrokes entered while no prompt is active.
"""
