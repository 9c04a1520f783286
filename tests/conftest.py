import os

import pytest
from hypothesis import settings

from agentkit.models.local.server_control import stop_server
from agentkit.models.local.server_state import ServerFiles

from support.hub import FakeHub
from support.model_server import FakeModelServer
from support.postgres import PostgresServer
from support.tool_harness import ToolHarness

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Isolate the home and workspace directories, and fix the clock at 2027-03-10T09:00 UTC."""
    for name in list(os.environ):
        is_configuration_variable = name.startswith(
            ("AGENTKIT_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_")
        )
        if is_configuration_variable and name != "AGENTKIT_CORPORA":
            monkeypatch.delenv(name)
    monkeypatch.setenv("AGENTKIT_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("AGENTKIT_NOW", "2027-03-10T09:00")
    monkeypatch.setenv("AGENTKIT_TIMEZONE", "UTC")
    monkeypatch.setenv("AGENTKIT_EMBEDDING_MODEL", "none")
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
    directory = tmp_path / "workspace"
    directory.mkdir()
    monkeypatch.chdir(directory)
    original_environ = dict(os.environ)
    yield directory
    # Restore the environment, because the CLI exports the variables of a `.env` file.
    os.environ.clear()
    os.environ.update(original_environ)
    for state_path in tmp_path.glob("*/model-servers/*/state.json"):
        stop_server(ServerFiles(state_path.parent))


@pytest.fixture
def create_file(workspace):
    """Return a function that writes a workspace file, with its mtime `age_seconds` in the past."""

    def write_workspace_file(name, content="", age_seconds=0):
        path = workspace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        os.utime(path, (1_800_000_000 - age_seconds,) * 2)
        return path

    return write_workspace_file


@pytest.fixture
def endpoint(workspace, monkeypatch):
    """Serve the configured model, and fail if it receives a history that OpenAI would reject."""
    server = FakeModelServer()
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-1234567890")
    monkeypatch.setenv("AGENTKIT_MODEL", "test-model")
    monkeypatch.setattr("agentkit.models.gateway.INITIAL_RETRY_DELAY", 0.001)
    yield server
    server.close()
    assert server.history_errors == []


@pytest.fixture(scope="session")
def postgres():
    server = PostgresServer()
    yield server
    server.stop()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_backend(request, monkeypatch):
    """Parametrize a test over SQLite and PostgreSQL."""
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").create_database()
        monkeypatch.setenv("AGENTKIT_DATABASE_URL", url)
    return request.param


@pytest.fixture
def harness(request, workspace):
    if "database_backend" in request.fixturenames:
        request.getfixturevalue("database_backend")
    tool_harness = ToolHarness()
    yield tool_harness
    tool_harness.base_context.db.close()


@pytest.fixture
def hub(workspace, tmp_path, monkeypatch):
    """Point subprocesses at an empty model cache and a fake hub with no repositories."""
    server = FakeHub()
    for name in ("HF_HUB_CACHE", "HF_ASSETS_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    yield server
    server.close()
