import pytest

from support.cli import run_cli
from support.workspace_files import write_file


@pytest.fixture
def run_replay():
    def write_and_replay_script(script_text, *cli_args):
        write_file("a.chat.yaml", script_text)
        return run_cli("replay", "a.chat.yaml", *cli_args)

    return write_and_replay_script


@pytest.fixture
def email_marker_path(tmp_path):
    """Create a read tool and a change tool. Return the external path that the change writes."""
    write_file(
        "tools/office.py",
        f'''
        import uuid
        from pathlib import Path

        from agentkit import tool

        @tool(effect="read")
        def add(a: int, b: int) -> dict:
            """Add."""
            return {{"sum": a + b, "request_id": uuid.uuid4().hex}}

        @tool
        def send_email(to: str) -> dict:
            """Send an email."""
            Path({str(tmp_path / "sent")!r}).write_text(to)
            return {{"sent": True}}
        ''',
    )
    return tmp_path / "sent"
