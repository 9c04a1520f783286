import os
import sys
from pathlib import Path

import pytest

from agentkit import load_tools
from agentkit.cli.options import Flags
from agentkit.cli.session import Session
from agentkit.toolkit.threads import run_sync

from support.cli import run_cli
from support.model_server import make_tool_call
from support.workspace_files import replace_in_file, write_file


def build_tool_source(name, value=1):
    return f'''
        from agentkit import tool

        @tool(effect="read")
        def {name}() -> int:
            """Give a number."""
            return {value}
    '''


def list_tools(*args):
    result = run_cli("tools", "--json", *args)
    return {tool["name"]: tool for tool in result.json}, result.stderr


@pytest.fixture
def trusted_workspace():
    run_cli("trust", "--yes")


def test_workspace_tools_load_only_after_trust():
    write_file("tools/a.py", build_tool_source("theirs"))
    write_file(Path(os.environ["AGENTKIT_HOME"], "tools", "b.py"), build_tool_source("mine"))
    path = write_file("extra/c.py", build_tool_source("given"))
    tools, stderr = list_tools("--tools", "extra")
    assert {"theirs", "mine", "given"} & set(tools) == {"mine", "given"}
    assert "agentkit trust" in stderr
    assert (tools["given"]["effect"], tools["given"]["source"]) == ("read", str(path))
    assert tools["book_room"]["schema"]["required"] == ["when"]
    run_cli("trust", "--yes")
    assert "theirs" in list_tools()[0]
    assert "gone does not exist" in run_cli("tools", "--tools", "gone").stderr


LANGCHAIN_TOOLS_SOURCE = '''
    from langchain_core.tools import BaseTool, BaseToolkit, StructuredTool, Tool
    from langchain_core.tools import ToolException, tool
    from langchain_core.runnables import RunnableConfig

    @tool
    def plain(n: int) -> int:
        """Double."""
        return n * 2

    @tool
    async def awaited(n: int, config: RunnableConfig) -> int:
        """Double."""
        return n * 2

    @tool(response_format="content_and_artifact")
    def with_artifact(n: int) -> tuple:
        """Double."""
        return n * 2, "extra"

    class Doubler(BaseTool):
        name: str = "instance"
        description: str = "Double."

        def _run(self, n: int, run_manager=None) -> int:
            return n * 2

    class Kit(BaseToolkit):
        def get_tools(self):
            return [Doubler(name="in_kit")]

    def _refuse(n: int) -> int:
        """Refuse."""
        raise ToolException("no way")

    instance, kit, several = Doubler(), Kit(), [Doubler(name="in_list")]
    legacy = Tool(name="legacy", func=str.upper, description="Shout.")
    refusing = StructuredTool.from_function(_refuse, name="refusing", handle_tool_error=True)
'''


@pytest.mark.parametrize(
    "name", ["plain", "awaited", "with_artifact", "instance", "in_kit", "in_list"]
)
def test_langchain_tools_run_and_require_approval(trusted_workspace, name):
    write_file("tools/theirs.py", LANGCHAIN_TOOLS_SOURCE)
    assert run_cli("call", name, "n=2").exit_code == 3
    assert run_cli("call", name, "n=2", "--yes", "--json").json["result"] == 4


def test_single_input_tool_accepts_its_argument(trusted_workspace):
    write_file("tools/theirs.py", LANGCHAIN_TOOLS_SOURCE)
    (key,) = list_tools()[0]["legacy"]["schema"]["properties"]
    assert run_cli("call", "legacy", f"{key}=hi", "--yes", "--json").json["result"] == "HI"


def test_handled_langchain_tool_error_has_error_status(trusted_workspace):
    write_file("tools/theirs.py", LANGCHAIN_TOOLS_SOURCE)
    result = run_cli("call", "refusing", "n=2", "--yes", "--json")
    assert (result.json["status"], "no way" in result.json["message"]) == ("error", True)


@pytest.mark.parametrize(
    ("source", "expected_error"),
    [
        ("x = 1\ndef (", "bad.py:2: SyntaxError"),
        ("x = 1\nimport not_installed", "bad.py:2: ModuleNotFoundError"),
        ("import good", "write: from . import good"),
        ("import sys\nsys.exit(2)", "bad.py:2: SystemExit"),
        (
            build_tool_source("x").replace('"""Give a number."""', ""),
            "bad.py:3: ValueError: x needs a doc",
        ),
        (build_tool_source("加"), "only letters, digits"),
        (build_tool_source("search_tools"), "is reserved; rename the tool"),
        (build_tool_source("read_file"), "files.py and {workspace}/tools/bad.py"),
        (build_tool_source("fine"), "{workspace}/tools/bad.py and {workspace}/tools/good.py"),
    ],
)
def test_invalid_module_is_reported_and_other_modules_load(
    trusted_workspace, workspace, source, expected_error
):
    write_file("tools/bad.py", source)
    write_file("tools/good.py", build_tool_source("fine"))
    tools, stderr = list_tools()
    assert expected_error.format(workspace=workspace) in stderr
    assert "fine" in tools
    with pytest.warns(UserWarning, match="bad.py"):
        load_tools()


def test_reimported_tool_loads_once_and_prints_go_to_stderr(trusted_workspace):
    write_file("tools/a.py", LANGCHAIN_TOOLS_SOURCE)
    write_file("tools/b.py", "from .a import plain, kit\nprint('loading')")
    tools, stderr = list_tools()
    assert (tools["plain"]["source"].endswith("a.py"), stderr) == (True, "loading\n")


def test_nullable_and_boolean_schemas_are_normalized(trusted_workspace):
    write_file(
        "tools/a.py",
        """
        from langchain_core.tools import StructuredTool

        schema = {"properties": {"n": {"type": ["integer", "null"]}, "extra": True, "never": False}}
        echo = StructuredTool.from_function(lambda **a: a, None, "echo", "Echo.", False, schema)
        """,
    )
    assert list_tools()[0]["echo"]["schema"]["properties"] == {
        "n": {"type": "integer"},
        "extra": {},
    }
    result = run_cli("call", "echo", "n=2", "extra=x", "--yes", "--json")
    assert result.json["result"] == {"n": 2, "extra": "x"}


def test_tool_stdout_is_excluded_from_json_output(trusted_workspace):
    write_file("tools/a.py", build_tool_source("loud", "print('debug') or 7"))
    result = run_cli("call", "loud", "--json")
    assert (result.json["result"], result.stderr) == (7, "debug\n")


def test_entry_point_tools_are_loaded(monkeypatch, tmp_path):
    write_file(
        tmp_path / "site/acme_tools.py",
        build_tool_source("acme") + "\n        def make(): return [acme]",
    )
    write_file(tmp_path / "site/acme-1.dist-info/METADATA", "Name: acme\nVersion: 1\n")
    entry_points_text = "[agentkit.tools]\na = acme_tools\nb = acme_tools:make\nc = acme_gone\n"
    write_file(tmp_path / "site/acme-1.dist-info/entry_points.txt", entry_points_text)
    monkeypatch.syspath_prepend(tmp_path / "site")
    tools, stderr = list_tools()
    del sys.modules["acme_tools"]
    assert tools["acme"]["source"] == "acme_tools"
    assert stderr == "acme_gone: ModuleNotFoundError: No module named 'acme_gone'\n"


def test_session_reloads_modified_tools_prompts_and_settings(endpoint):
    events = []
    session = Session(Flags(), events.append)

    def run_turn(*steps):
        events.clear()
        session.reload_changed_files()
        endpoint.queue_responses(*steps, "Done.")
        return [
            call_result.result for call_result in run_sync(session.executor.run_turn("Go")).calls
        ]

    write_file(
        "tools/a.py",
        build_tool_source("number", "_shared.VALUE").replace(
            "\n", "\n        from . import _shared\n", 1
        ),
    )
    write_file("tools/_shared.py", "VALUE = 1")
    run_turn()
    assert "agentkit trust" in events[1].text
    run_cli("trust", "--yes")
    assert run_turn(make_tool_call("number")) == [1]
    replace_in_file("tools/_shared.py", "1", "2")
    write_file("prompts/system.md", "Be brief.")
    write_file("agentkit.toml", 'model = "other"')
    os.environ.pop("AGENTKIT_MODEL")
    assert run_turn(make_tool_call("number")) == [2]
    request = endpoint.requests[-1]
    assert (request["messages"][0]["content"], request["model"]) == ("Be brief.", "other")
    replace_in_file("tools/_shared.py", "2", "")
    assert run_turn(make_tool_call("list_files"))[0]["total"]
    assert "_shared.py:1: SyntaxError" in events[1].text
    Path("tools/a.py").unlink()
    run_turn()
    assert (session.tool_registry.errors, "number" in session.tools) == ([], False)


def test_scaffolded_tool_runs_and_its_script_replays():
    assert "agentkit trust" in run_cli("tools", "new", "word-count").stdout
    assert run_cli("replay", "tests/word_count.chat.yaml").exit_code == 0
    run_cli("trust", "--yes")
    assert run_cli("call", "word_count", "text=a b c", "--json").json["result"] == {"words": 3}
    assert run_cli("tools", "new", "answer", "--json").json["module"] == "tools/answer.py"
    assert "2 passed" in run_cli("replay", "tests").stdout
    assert "exists" in run_cli("tools", "new", "word_count").stderr


@pytest.mark.parametrize("name", ["../up", "class", "_hidden", "read_file", "len", "9lives"])
def test_scaffold_rejects_invalid_tool_name(name, workspace):
    assert run_cli("tools", "new", name).exit_code == 1
    assert list(workspace.iterdir()) == []
