from agentkit import AgentkitError, Done, Preview, context, tool


def _file():
    return context().workspace / "status.txt"


def _status() -> str:
    return _file().read_text() if _file().exists() else ""


def _undo(done: Done) -> None:
    if _status() != done.args["text"]:
        raise AgentkitError("The status has changed since.")
    _file().write_text(done.state)


@tool(preview=lambda text: Preview(f"Set the status to {text}", state=_status()), undo=_undo)
def set_status(text: str) -> str:
    """Set the status that colleagues see."""
    _file().write_text(text)
    return f"The status is {text}."
