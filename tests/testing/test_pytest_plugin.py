import subprocess
import sys

import pytest

from agentkit import AgentExecutor, AgentkitError, tool
from agentkit.testing import ScriptedModel, call

from support.cli import run_cli
from support.workspace_files import replace_in_file, write_file


def run_pytest(*pytest_args):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *pytest_args]
    return subprocess.run(command, capture_output=True, text=True, timeout=300).stdout


def test_pytest_collects_scripts_without_conftest_and_reports_failures():
    for name in ("sound", "broken"):
        assert run_cli("tools", "new", name).exit_code == 0
    replace_in_file("tools/broken.py", "len(text.split())", "len(text)")
    write_file("tests/eval.chat.yaml", "turns: [user: Hi]")
    write_file("tests/bad.chat.yaml", "turns:\n  - usr: Hi\n")
    stdout = run_pytest("--continue-on-collection-errors")
    assert "1 failed, 1 passed, 1 skipped, 1 error" in stdout
    assert "broken.chat.yaml:10: broken gave another result." in stdout
    assert "bad.chat.yaml:2: There is no key named 'usr'" in stdout
    assert "Traceback" not in stdout


def test_unrelated_pytest_run_imports_only_plugin_module():
    write_file(
        "test_other.py",
        """
        import sys

        def test_light():
            ours = {name for name in sys.modules if name.startswith("agentkit")}
            assert ours == {"agentkit", "agentkit.testing", "agentkit.testing.pytest_plugin"}
        """,
    )
    assert "1 passed" in run_pytest()


def test_fixture_runs_turns_in_temporary_workspace(scripted_agent, workspace):
    step = call("write_file", path="a.txt", text="hi")
    assert scripted_agent.ask("Save", step, "No.")["calls"][0]["status"] == "denied"
    assert scripted_agent.ask("Save", step, "Saved.", approve=True)["output"] == "Saved."
    assert (scripted_agent.workspace / "a.txt").read_text().strip() == "hi"
    assert not (workspace / "a.txt").exists()
    assert "Saved" not in str(scripted_agent.model.requests[-1])


def test_fixture_runs_custom_change_tool_only_if_live(scripted_agent):
    recipients = []

    @tool
    def send(to: str) -> str:
        """Send."""
        recipients.append(to)
        return "sent"

    scripted_agent.tools.append(send)
    with pytest.raises(AgentkitError, match="add it to `live`"):
        scripted_agent.call("send", to="a")
    scripted_agent.returns["send"] = OSError("down")
    with pytest.raises(AgentkitError, match="down"):
        scripted_agent.call("send", to="b")
    scripted_agent.returns["send"] = "queued"
    assert scripted_agent.call("send", to="c") == "queued"
    scripted_agent.returns.clear()
    scripted_agent.live.add("send")
    assert (scripted_agent.call("send", to="d"), recipients) == ("sent", ["d"])


def test_scripted_model_fails_on_missing_or_unused_steps():
    model = ScriptedModel([call("get_time_info")], lambda messages: messages[-1].text, "Spare.")
    executor = AgentExecutor(model=model)
    assert "Wednesday" in executor.invoke("Day?")["output"]
    with pytest.raises(AssertionError, match="Spare"):
        model.assert_finished()
    model.steps[:] = [ValueError("boom")]
    for expected_error in ("boom", "more steps than it has"):
        with pytest.raises(AgentkitError, match=expected_error):
            executor.invoke("Again")
