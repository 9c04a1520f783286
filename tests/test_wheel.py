import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support import skip_missing_dependency
from support.model_server import make_tool_call

REPOSITORY_ROOT = Path(__file__).parents[1]


@pytest.fixture
def uv_executable():
    # Outside the checkout, a pyenv shim on PATH may select a Python that has no uv.
    return os.environ.get("UV") or shutil.which("uv") or skip_missing_dependency("uv")


@pytest.fixture
def wheel_path(uv_executable, tmp_path):
    subprocess.run(
        [uv_executable, "build", "--quiet", "--wheel", "-o", tmp_path, REPOSITORY_ROOT], check=True
    )
    return next(tmp_path.glob("*.whl"))


def test_wheel_includes_tools_prompts_and_migrations(endpoint, wheel_path, tmp_path):
    with zipfile.ZipFile(wheel_path) as wheel:
        wheel.extractall(tmp_path / "site")
    endpoint.queue_responses(make_tool_call("get_metrics"), "Fine.")

    def run_cli(*args):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, "-m", "agentkit", *args]
        return subprocess.run(command, env=environment, input="", capture_output=True, text=True)

    assert "✓ get_metrics" in run_cli("ask", "How are things?").stderr
    assert "Never invent" in endpoint.requests[0]["messages"][0]["content"]
    assert str(tmp_path / "site") in run_cli("tools", "--json").stdout


def test_wheel_installs_and_runs_chat_on_python_3_15(
    endpoint, uv_executable, wheel_path, tmp_path, monkeypatch
):
    if subprocess.run([uv_executable, "python", "find", "3.15"], capture_output=True).returncode:
        skip_missing_dependency("Python 3.15")
    venv_directory = tmp_path / "venv"
    subprocess.run(
        [uv_executable, "venv", "--quiet", "--python", "3.15", venv_directory], check=True
    )
    requirement = f"{wheel_path}[caldav,community,kubernetes,mcp,server]"
    subprocess.run(
        [uv_executable, "pip", "install", "--quiet", "--python", venv_directory, requirement],
        check=True,
    )
    monkeypatch.delenv("AGENTKIT_EMBEDDING_MODEL")

    def run_cli(*args, stdin=""):
        command = [venv_directory / "bin" / "agentkit", *args]
        result = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=600)
        assert result.returncode == 0, result.stderr
        return result

    endpoint.queue_responses(make_tool_call("remember", fact="I cycle to work"), "Saved.")
    endpoint.queue_responses(make_tool_call("recall", query="cycling"), "You cycle.")
    chat_result = run_cli("--yes", stdin="Remember that I cycle to work\nHow do I commute?\n")
    assert "You cycle." in chat_result.stdout
    assert "I cycle to work" in endpoint.get_tool_results()[0]
    assert (chat_result.stdout + chat_result.stderr).count("keywords only") == 1

    recall_result = run_cli("call", "recall", "query=cycling")
    assert "I cycle to work" in recall_result.stdout
    assert "keywords only" not in recall_result.stderr
