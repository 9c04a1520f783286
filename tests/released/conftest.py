import pytest
from released.harness import build_environment, restore_home, run_model_server

# The tests run the released scripts and tests themselves, each in a copy of its project.
collect_ignore = ["db69214"]


@pytest.fixture
def model_server(workspace, tmp_path, monkeypatch):
    """Loopback model server, configured as the model of in-process commands."""
    with run_model_server() as server:
        for name, value in build_environment(tmp_path, server).items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def released_root(model_server, tmp_path):
    """Directory that contains a new copy of the released home and workspace."""
    restore_home(tmp_path)
    return tmp_path
