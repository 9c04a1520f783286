"""Terminal front end. The entry point is `main`, which dispatches to `commands/` or `repl/`.

Both packages share the other modules:

- `clients` runs each operation in this process, with `session`, or on a server, with `api_client`.
- `options` and `attachments` parse the input of a turn.
- `terminal` prints output, and `line_renderer` logs a turn's events as plain lines.
- `live_renderer` renders a turn with rich, using `approval_prompt`, `markdown` and `views`.

`--help` and the first prompt must not import LangChain, SQLAlchemy, pydantic or rich, which are
slow to load. Many imports are therefore function-local, and the `__init__` modules load nothing.
"""
