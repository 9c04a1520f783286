"""Tests that secrets in files and results reach neither the model nor the journal."""

import json
import string
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentkit import tool
from agentkit.service.tokens import create_token
from agentkit.toolkit.secret_patterns import mask_recognizable_secrets

from support.cli import run_cli
from support.fake_secrets import generate_private_key, generate_text
from support.model_server import make_tool_call

GITHUB_TOKEN = "ghp" + "_" + generate_text(36)
PASSWORD = generate_text(11) + "7"
PRIVATE_KEY = generate_private_key()


def read_text(harness, create_file, content, name="a.txt", **args):
    create_file(name, content)
    return harness.expect_result("read_file", path=name, **args)["text"]


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("url = https://me:{}@git.example/a.git", GITHUB_TOKEN),
        ("url = https://{}@git.example/a.git", GITHUB_TOKEN),
        ("postgresql://app:{}@db/shop", "pw"),
        ("redis://:{}@cache:6379", "p@ss#word"),
        ("deployed with {} today", GITHUB_TOKEN),
        ("deployed with {} today", "glpat" + "-" + generate_text(20)),
        ("deployed with {} today", "sk" + "_live_" + generate_text(32)),
        ("deployed with {} today", "hf" + "_" + generate_text(34, string.ascii_letters)),
        ("deployed with {} today", "AIza" + "Sy" + generate_text(33)),
        ("deployed with {} today", "sk" + "-" + generate_text(32, "0123456789abcdef")),
        ("aws_secret_access_key = {}", "/" + generate_text(39)),
        ("MYSQL_PWD={} mysql -u root", "swordfish"),
        ("db:\n  password: {}\n", PASSWORD),
        ('{{"client_secret": "{}"}}', PASSWORD),
        ('body="{{\\"password\\":\\"{}\\"}}"', PASSWORD),
        ('"args": ["--api-key", "{}"]', PASSWORD),
        ("Server=db;Password={};Encrypt=true", PASSWORD),
        ("GET /v1?api_key={}&page=2", PASSWORD),
        ("Authorization: Bearer {}", PASSWORD),
        ("curl -u sam:{} https://shop.example", PASSWORD),
        ("<password>{}</password>", PASSWORD),
        ("AKIA" + generate_text(16, string.ascii_uppercase) + ",{}", generate_text(40)),
        ("é 部署 with {} today", GITHUB_TOKEN),
        ("Cookie: {}", f"theme=dark; sid={PASSWORD}"),
    ],
    ids=lambda value: value[:12],
)
def test_secret_in_file_is_masked(harness, create_file, template, secret):
    assert read_text(harness, create_file, template.format(secret)) == template.format("[secret]")


@pytest.mark.parametrize(
    "text",
    [
        'password = request.form["password"]\ntoken = base64_token\napi_key=config.key2',
        "def log_in(password: str, token: Token | None = None): ...",
        'password: ${DB_PASSWORD}\n"token": "access_token"\nPWD=/home/sam',
        f'"next_page_token": "{generate_text(12)}"',
        "postgresql://app:${PASSWORD}@db http://localhost:8080?to=sam@example.com",
        f"commit {generate_text(40, '0123456789abcdef')} 3f2b8c1e-9d4a-4e7b-8a21-5c6d7e8f9a0b",
        "Reset your password: open the settings page.",
    ],
    ids=lambda value: value[:12],
)
def test_code_and_identifiers_are_not_masked(harness, create_file, text):
    assert read_text(harness, create_file, text) == text


def test_file_names_are_not_masked(harness, create_file):
    names = {"sk-2027-quarterly-report-bratislava-office.md", "api_key-rotation-2027.md"}
    for name in names:
        create_file(name)
    assert {file["path"] for file in harness.expect_result("list_files")["files"]} == names


@pytest.mark.parametrize(
    ("content", "args"),
    [
        (json.dumps({"name": "ci", "pem": PRIVATE_KEY}), {}),
        (PRIVATE_KEY, {}),
        (PRIVATE_KEY, {"start_line": 3}),
        (PRIVATE_KEY[:200], {}),
    ],
    ids=["json", "plain", "no-header", "no-footer"],
)
def test_private_key_is_masked(harness, create_file, content, args):
    text = read_text(harness, create_file, content, **args)
    assert "[secret]" in text
    assert not any(line[:16] in text for line in PRIVATE_KEY.splitlines()[1:-1])


def test_own_token_and_environment_password_are_masked(harness, create_file, monkeypatch):
    monkeypatch.setenv("MYSQL_PWD", PASSWORD)
    _, token = create_token(harness.ctx.db, "sam", [])
    assert read_text(harness, create_file, f"{token} {PASSWORD}") == "[secret] [secret]"


@pytest.mark.parametrize("name", ["prod.env.bak", "prod.env~", "tls.key.old", "a.pem.2027-03-01"])
def test_backup_of_protected_file_is_refused(harness, create_file, name):
    create_file(name, "A=b")
    assert "protected" in harness.expect_error("read_file", path=name)


def test_untrusted_mcp_json_is_masked(harness, create_file):
    server = {"command": "crm", "env": {"CRM_AUTH": PASSWORD}}
    text = read_text(harness, create_file, json.dumps({"mcpServers": {"crm": server}}), ".mcp.json")
    assert json.loads(text)["mcpServers"]["crm"]["env"] == {"CRM_AUTH": "[secret]"}


def test_secret_field_of_tool_result_is_masked_in_its_table(harness):
    @tool(effect="read")
    def list_accounts():
        """List the accounts."""
        return [{"user": "sam", "password": PASSWORD}]

    harness.tools["list_accounts"] = list_accounts
    outcome = harness.call_tool("list_accounts")
    assert outcome.result == [{"user": "sam", "password": "[secret]"}]
    assert outcome.view.rows == [["sam", "[secret]"]]


@pytest.mark.parametrize(
    "expression", ["upper(note)", "reverse(note)", "note[2:]", "hex(#2)", "upper(data::VARCHAR)"]
)
def test_query_cannot_transform_secret(harness, create_file, monkeypatch, expression):
    monkeypatch.setenv("SHOP_TOKEN", PASSWORD)
    create_file("a.csv", f"name,note\nsam,none\nli,{PASSWORD}\n")
    message = harness.expect_error(
        "query_table", path="a.csv", sql=f"SELECT {expression} FROM data"
    )
    assert "note contains a secret" in message


def test_query_masks_secret_and_transforms_other_columns(harness, create_file):
    create_file("a.csv", f"name,note\nli,{GITHUB_TOKEN}\n")

    def query(expression):
        return harness.call_tool("query_table", path="a.csv", sql=f"SELECT {expression} FROM data")

    assert query("note").result["rows"] == [["[secret]"]]
    assert query("upper(name)").result["rows"] == [["LI"]]
    assert query("upper(note)").status == "error"


def test_git_config_secret_reaches_neither_model_nor_journal(endpoint, create_file, tmp_path):
    create_file(".git/config", f"url = https://me:{GITHUB_TOKEN}@git.example/a.git\n")
    endpoint.queue_responses(make_tool_call("read_file", path=".git/config"), "Read.")
    assert run_cli("ask", "See @.git/config").exit_code == 0
    assert "me:[secret]@" in str(endpoint.requests)
    stored_bytes = b"".join(path.read_bytes() for path in tmp_path.glob("home/*.db*"))
    assert GITHUB_TOKEN not in str(endpoint.requests) + str(stored_bytes)


def test_example_password_from_model_is_written_unchanged(endpoint, workspace):
    text = "DATABASE_URL=postgresql://app:example@db/shop\n"
    endpoint.queue_responses(make_tool_call("write_file", path="compose.txt", text=text), "Done.")
    assert run_cli("ask", "Write an example", "--yes").exit_code == 0
    assert (workspace / "compose.txt").read_text() == text


def test_yes_flag_does_not_write_placeholder(harness):
    outcome = harness.call_tool("write_file", path="copy.ini", text="password=[secret]")
    assert outcome.status == "needs_approval"
    assert "not the value that was masked" in outcome.message


def test_undo_restores_fact_that_results_mask(harness):
    harness.expect_result("remember", fact=f"Guest wifi password: {PASSWORD}")
    harness.expect_result("forget", id="M1")
    harness.undo_changes()
    assert PASSWORD in harness.preview_change("forget", id="M1").preview


def test_ordinary_call_does_not_load_rule_set(create_file):
    create_file("notes.md", "The 2027-03-10 review is in meeting_room_reservations_2027.")
    code = (
        "import sys; from agentkit.cli.main import cli\n"
        "try: cli(['call', 'read_file', 'path=notes.md'])\n"
        "finally: print('kingfisher_sdk' in sys.modules)"
    )
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (process.returncode, process.stdout.split()[-1]) == (0, "False")


FRAGMENTS = ["password", "=", ": ", '"', "\\", "\n", "://", "a:", "@", " ", "token", PASSWORD]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join))
def test_masking_keeps_line_count_and_masks_embedded_token(text):
    masked_text = mask_recognizable_secrets(f"{text} {GITHUB_TOKEN} {text}")
    assert masked_text.count("\n") == 2 * text.count("\n")
    assert GITHUB_TOKEN not in masked_text
