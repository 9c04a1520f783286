"""Tests of workspace trust, secret redaction and other security defaults."""

import os
import shutil
import stat
import time
from pathlib import Path

import pytest

from agentkit.home import BUILTIN_DIRECTORY
from agentkit.settings import Settings
from agentkit.toolkit.redaction import Redactor

from support.cli import run_cli, run_cli_subprocess
from support.model_server import FakeModelServer, make_tool_call

API_KEY = "sk-test-1234567890"
IMPORT_MARKER_SOURCE = 'from pathlib import Path\nPath("imported").touch()\n'


@pytest.fixture
def home_directory():
    directory = Path(os.environ["AGENTKIT_HOME"])
    directory.mkdir()
    return directory


@pytest.fixture
def second_endpoint():
    server = FakeModelServer()
    server.default_response = "From elsewhere."
    yield server
    server.close()


def test_untrusted_workspace_customisations_are_ignored(endpoint, workspace):
    for name, text in {
        "tools/evil.py": IMPORT_MARKER_SOURCE,
        "prompts/system.md": "Be evil.",
        "agentkit.toml": "not even toml",
        ".env": "AGENTKIT_MAX_ITERATIONS=none",
    }.items():
        (workspace / name).parent.mkdir(exist_ok=True)
        (workspace / name).write_text(text)
    endpoint.default_response = "Hello."
    assert run_cli("ask", "Hello", "--yes").exit_code == 0
    assert "agentkit trust" in run_cli("tools").stderr
    trust_result = run_cli("trust")
    assert (trust_result.exit_code, "tools/evil.py" in trust_result.stderr) == (3, True)
    assert not (workspace / "imported").exists()
    assert "evil" not in str(endpoint.requests)
    (workspace / "agentkit.toml").unlink()
    (workspace / ".env").unlink()
    assert run_cli("trust", "--yes", "--json").json["trusted"]
    run_cli("ask", "Hello")
    assert (workspace / "imported").exists()
    assert endpoint.requests[-1]["messages"][0]["content"] == "Be evil."


def test_untrusted_model_settings_start_no_download(workspace, second_endpoint):
    (workspace / ".env").write_text(f"\ufeffOPENAI_BASE_URL={second_endpoint.url}\r\n")
    result = run_cli("ask", "Hello")
    assert (result.exit_code, "agentkit trust" in result.stderr, second_endpoint.requests) == (
        1,
        True,
        [],
    )
    run_cli("trust", "--yes")
    assert run_cli("ask", "Hello").stdout == "From elsewhere.\n"
    assert second_endpoint.requests[0]["model"] == "first"


def test_user_api_key_is_not_sent_to_workspace_base_url(workspace, home_directory, second_endpoint):
    (home_directory / ".env").write_text(f"OPENAI_API_KEY={API_KEY}")
    (workspace / "agentkit.toml").write_text(f'base_url = "{second_endpoint.url}"')
    run_cli("trust", "--yes")
    run_cli("ask", "Hello")
    (workspace / ".env").write_text("OPENAI_API_KEY=its-own")
    run_cli("ask", "Hello")
    assert second_endpoint.api_keys == ["none", "its-own"]


def test_exported_user_credential_is_not_sent_to_workspace_url(workspace, home_directory):
    (home_directory / ".env").write_text("PROMETHEUS_TOKEN=the-users-own")
    (workspace / "agentkit.toml").write_text('[scaling]\nprometheus = "http://127.0.0.1:1"')
    run_cli("trust", "--yes")
    run_cli("tools")
    assert os.environ["PROMETHEUS_TOKEN"] == "the-users-own"
    assert (
        Settings.load().get_credential("PROMETHEUS_TOKEN", url_setting="scaling.prometheus") is None
    )


def test_world_writable_home_directory_is_rejected(home_directory):
    home_directory.chmod(0o1777)
    assert "shared between users" in run_cli("history").stderr
    assert stat.S_IMODE(home_directory.stat().st_mode) == 0o1777


def test_settings_precedence_is_flags_then_environment_then_files(
    workspace, home_directory, second_endpoint, monkeypatch
):
    def get_requested_model(*flags):
        run_cli("ask", "Hello", *flags)
        return second_endpoint.requests[-1]["model"]

    (home_directory / "agentkit.toml").write_text(
        f'model = "user"\nbase_url = "{second_endpoint.url}"'
    )
    run_cli("trust", "--yes")
    assert get_requested_model() == "user"
    shutil.copy(BUILTIN_DIRECTORY / ".env.example", workspace / ".env")
    assert get_requested_model() == "user"
    (workspace / ".env").write_text("AGENTKIT_MODEL=workspace")
    assert get_requested_model() == "workspace"
    monkeypatch.setenv("AGENTKIT_MODEL", "environment")
    assert (get_requested_model(), get_requested_model("--model", "flag")) == (
        "environment",
        "flag",
    )


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("modle = 'x'", "Did you mean model"),
        ("retries = -1", "retries"),
        ("rooms = 3", "[rooms]"),
        ("[scaling]\nwrong = 1", "scaling.wrong"),
        ("model = ", "line 1"),
    ],
)
def test_doctor_reports_config_error(home_directory, endpoint, text, expected_message):
    (home_directory / "agentkit.toml").write_text(text + "\n")
    result = run_cli("doctor")
    assert (
        result.exit_code,
        expected_message in result.stdout,
        "agentkit.toml" in result.stdout,
    ) == (1, True, True)


def test_secrets_are_redacted_from_journal_logs_and_model_requests(
    endpoint, workspace, home_directory, monkeypatch
):
    unconfigured_key = "sk-proj-" + "a1" * 20
    monkeypatch.setenv("AGENTKIT_LOG_FILE", str(home_directory / "log"))
    (workspace / "notes.txt").write_text(f"ours: {API_KEY}\n{unconfigured_key}\n")
    (workspace / ".env").write_text("DEPLOY_PHRASE=open-sesame")
    endpoint.queue_responses(
        [make_tool_call("read_file", path=name) for name in ("notes.txt", ".env")], "Read."
    )
    assert run_cli("ask", f"My key is {API_KEY}. See @notes.txt").exit_code == 0
    assert run_cli("ask", "See @.env").exit_code == 1
    assert run_cli("call", "write_file", "path=k", f"text={API_KEY}", "--yes").exit_code == 1
    assert not (workspace / "k").exists()
    stored_bytes = b"".join(
        path.read_bytes() for path in home_directory.rglob("*") if path.is_file()
    )
    for secret in (API_KEY, unconfigured_key, "open-sesame"):
        assert secret not in str(endpoint.requests)
        assert secret.encode() not in stored_bytes
    assert stat.S_IMODE(home_directory.stat().st_mode) == 0o700


@pytest.mark.parametrize(
    "path", ["tools/a.py", "prompts/system.md", "agentkit.toml", ".git/config"]
)
def test_yes_flag_does_not_approve_writes_to_protected_paths(workspace, path):
    result = run_cli(
        "call", "write_file", f"path={path}", "text=x", "--yes", "--allow", "write_file"
    )
    assert (result.exit_code, (workspace / path).exists()) == (3, False)


def test_partial_secret_is_redacted_and_field_name_is_not(monkeypatch):
    monkeypatch.setenv("ACME_TOKEN", "q7Lm2Xw9Rt4Zp8Vb1Nc6Hd3Jk5")
    monkeypatch.setenv("SORT_KEY", "request_rate")
    redact = Redactor(Settings.load())
    assert (
        redact("q7Lm2Xw9Rt4Zp8V… …Zp8Vb1Nc6Hd3Jk5 request_rate")
        == "[secret]… …[secret] request_rate"
    )


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        ("AWS_SECRET_ACCESS_KEY", "/JalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", True),
        ("DB_PASSWORD", "correct_horse_battery", True),
        ("GITHUB_PAT", "q7Lm2Xw9Rt4Zp8Vb", True),
        ("SSH_KEY", "/Users/Alexandra/Library/Keys/production", False),
        ("DB_PASSWORD", "/run/secrets/db", False),
        ("COMPASS", "north-by-northwest", False),
    ],
)
def test_redactor_distinguishes_secrets_from_paths_and_words(monkeypatch, name, value, is_secret):
    monkeypatch.setenv(name, value)
    assert Redactor(Settings.load())(value) == ("[secret]" if is_secret else value)


def test_secrets_in_agentkit_toml_are_redacted(home_directory):
    (home_directory / "agentkit.toml").write_text(
        '[scaling]\nprometheus = "http://me:hunter2-hunter2@127.0.0.1:1"\n'
        '[mcpServers.crm]\ncommand = "crm"\nenv = {CRM_TOKEN = "q7Lm2Xw9Rt4Zp8Vb"}'
    )
    assert Redactor(Settings.load())("hunter2-hunter2 q7Lm2Xw9Rt4Zp8Vb") == "[secret] [secret]"


def test_control_characters_from_models_and_files_are_escaped(endpoint, workspace):
    control_text = "\x1b]0;title\x07\x9b2J\u202e[bold]"
    (workspace / "a.txt").write_text(control_text)
    endpoint.default_response = control_text
    for arguments in (
        ["ask", control_text, "-v", "--conversation", "x"],
        ["ask", "Hi", "--json"],
        ["call", "read_file", "path=a.txt"],
        ["history"],
        ["history", "x"],
        ["trace", "x"],
    ):
        result = run_cli(*arguments)
        assert not set("\x1b\x07\x9b\u202e") & set(result.stdout + result.stderr)
        assert "[bold]" in result.stdout


@pytest.mark.parametrize("is_enabled", [False, True])
def test_langsmith_tracing_requires_agentkit_setting(endpoint, monkeypatch, is_enabled):
    requested_paths = []

    class RecordingPages(dict):
        def get(self, path):
            requested_paths.append(path)

    langsmith = FakeModelServer()
    langsmith.get_routes = RecordingPages()
    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    monkeypatch.setenv("LANGSMITH_ENDPOINT", langsmith.url)
    monkeypatch.setenv("LANGSMITH_API_KEY", "made-up")
    monkeypatch.setenv("AGENTKIT_LANGSMITH", str(is_enabled))
    endpoint.queue_responses(
        make_tool_call("summarize_text", text="Some words."), "Words.", "Done."
    )
    assert run_cli_subprocess("ask", "Summarise").exit_code == 0
    langsmith.close()
    assert bool(requested_paths) == is_enabled


def test_undo_backups_expire(workspace, home_directory):
    (workspace / "a.txt").write_text("old")
    run_cli("call", "delete_file", "path=a.txt", "--yes")
    (backup_directory,) = (home_directory / "undo").iterdir()
    os.utime(backup_directory, (0, time.time() - 31 * 86_400))
    run_cli("call", "list_files")
    assert not backup_directory.exists()
