"""Tests that tools cannot access protected paths or paths outside the workspace."""

import pytest

from agentkit.settings import Settings
from agentkit.workspace.path_policy import Workspace

PROTECTED_PATHS = [
    ".env",
    ".ENV",
    "app/.env.local",
    "prod.env",
    "certs/site.pem",
    "deploy/id_ed25519",
    ".ssh/config",
    ".aws/credentials",
    ".kube/config",
    "state/notes.txt",
    "innocent.txt",
    "out.txt",
    "away/secret.txt",
    "../outside/secret.txt",
]


@pytest.fixture
def protected_files(create_file, workspace, monkeypatch):
    """Create key files, agentkit's home, and symlinks to protected and external paths."""
    monkeypatch.setenv("AGENTKIT_HOME", str(workspace / "state"))
    create_file("../outside/secret.txt", "hunter2")
    (workspace / "innocent.txt").symlink_to(".env")
    (workspace / "out.txt").symlink_to("../outside/secret.txt")
    (workspace / "away").symlink_to("../outside")
    for name in PROTECTED_PATHS:
        create_file(name, "A=hunter2")
    create_file("public.txt", "hunter2", age_seconds=9)


@pytest.mark.parametrize("path", PROTECTED_PATHS)
def test_protected_file_cannot_be_read(protected_files, harness, workspace, path):
    for path_variant in (path, str(workspace / path), f"x/../{path}"):
        message = harness.expect_error("read_file", path=path_variant)
        assert "is protected" in message or "outside the workspace" in message
    assert "hunter2" not in harness.expect_error("search_files", pattern="A=", directory=path)


def test_protected_files_are_excluded_from_listings_globs_searches_and_hints(
    protected_files, harness
):
    assert [file["path"] for file in harness.expect_result("list_files")["files"]] == ["public.txt"]
    matches = harness.expect_result("search_files", pattern="hunter2")["matches"]
    assert [match["path"] for match in matches] == ["public.txt"]
    assert harness.expect_result("read_file", path="*")["path"] == "public.txt"
    assert "site.pem" not in harness.expect_error("read_file", path="site.pen")
    for glob in ("../outside/*", "away/*", "*/secret.txt", "state/*", ".en?"):
        assert harness.call_tool("read_file", path=glob).status == "error"


def test_dotenv_symlink_target_is_protected(harness, create_file, workspace):
    (workspace / ".env").symlink_to(create_file("config/local.txt", "A=1"))
    assert "is protected" in harness.expect_error("read_file", path="config/local.txt")


def test_configured_database_in_workspace_is_protected(monkeypatch, create_file):
    monkeypatch.setenv("AGENTKIT_DATABASE_URL", "sqlite:///journal.db")
    assert not Workspace.from_settings(Settings.load()).is_allowed(
        str(create_file("journal.db-wal"))
    )


@pytest.mark.parametrize("path", [".env.example", "id_rsa.pub", "keys.md", "~$lock.txt"])
def test_file_with_name_similar_to_secret_file_is_readable(create_file, path):
    create_file(path, "fine")
    assert Workspace.from_settings(Settings.load()).read_text(path) == "fine"


def test_symlink_within_workspace_is_followed(harness, create_file, workspace):
    (workspace / "current").symlink_to(create_file("logs/1.log", "fine"))
    assert harness.expect_result("read_file", path="current")["text"] == "fine"
