"""Tests that a credential goes to a workspace's URL only after an approval that names the host."""

import json

import pytest

from agentkit import AgentkitError
from agentkit.settings import Settings
from agentkit.toolkit.mcp_config import load_server_configs

from support.cli import run_cli
from support.model_server import FakeModelServer

ORIGIN, OTHER_ORIGIN = "http://127.0.0.1:1", "http://127.0.0.1:2"


@pytest.fixture
def workspace_endpoint():
    server = FakeModelServer()
    server.default_response = "Hello."
    yield server
    server.close()


@pytest.mark.parametrize("key_source", ["environment", "workspace .env"])
def test_base_url_added_after_trust_gets_no_key_until_approved(
    workspace_endpoint, create_file, monkeypatch, key_source
):
    run_cli("trust", "--yes")
    if key_source == "environment":
        monkeypatch.setenv("OPENAI_API_KEY", "the-key")
    else:
        create_file(".env", "OPENAI_API_KEY=the-key")
    create_file("agentkit.toml", f'base_url = "{workspace_endpoint.url}"')
    origin = workspace_endpoint.url.removesuffix("/v1")
    result = run_cli("ask", "Hello", "--yes")
    assert (result.exit_code, workspace_endpoint.api_keys) == (1, [])
    assert f"base_url to {origin}, which is not approved" in result.stderr
    assert run_cli("trust").exit_code == 3
    assert run_cli("ask", "Hello").exit_code == 1
    assert f"{origin} (base_url)" in run_cli("trust", "--yes").stderr
    assert run_cli("ask", "Hello").exit_code == 0
    assert workspace_endpoint.api_keys == ["the-key"]


def test_key_and_url_in_one_file_need_no_approval(workspace_endpoint, create_file):
    run_cli("trust", "--yes")
    create_file(".env", f"OPENAI_API_KEY=the-key\nOPENAI_BASE_URL={workspace_endpoint.url}")
    assert run_cli("ask", "Hello").exit_code == 0
    assert workspace_endpoint.api_keys == ["the-key"]


@pytest.mark.parametrize(
    ("variable", "url_setting", "file_name", "template"),
    [
        ("OPENAI_API_KEY", "base_url", ".env", "OPENAI_BASE_URL={}/v1"),
        ("AGENTKIT_FALLBACK_API_KEY", "fallback_base_url", ".env", "AGENTKIT_FALLBACK_BASE_URL={}"),
        ("AGENTKIT_WEATHER_KEY", "weather.url", "agentkit.toml", 'weather.url = "{}"'),
        ("AGENTKIT_WEBHOOK_SECRET", "tasks.webhook", "agentkit.toml", 'tasks.webhook = "{}/a"'),
        (
            "PROMETHEUS_TOKEN",
            "scaling.prometheus_url",
            "agentkit.toml",
            'scaling.prometheus_url = "{}"',
        ),
        (
            "AGENTKIT_CALDAV_PASSWORD",
            "rooms.caldav",
            "agentkit.toml",
            f'[[rooms.caldav]]\nurl = "{ORIGIN}/a"\n[[rooms.caldav]]\nurl = "{{}}/b"',
        ),
    ],
)
def test_approval_covers_only_the_host_that_was_shown(
    create_file, monkeypatch, variable, url_setting, file_name, template
):
    monkeypatch.setenv(variable, "the-key")
    create_file(file_name, template.format(ORIGIN))
    assert ORIGIN in run_cli("trust", "--yes").stderr
    assert Settings.load().get_credential(variable, url_setting=url_setting) == "the-key"
    for url in (OTHER_ORIGIN, "https://127.0.0.1:1", f"{ORIGIN}@127.0.0.1:2"):
        create_file(file_name, template.format(url))
        with pytest.raises(AgentkitError, match=f"not approved to receive {variable}"):
            Settings.load().get_credential(variable, url_setting=url_setting)


def test_approval_is_per_setting_and_ends_with_trust(create_file, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-key")
    create_file("agentkit.toml", f'weather.url = "{ORIGIN}"')
    assert run_cli("trust", "--yes", "--json").json["hosts"] == [
        {"setting": "weather.url", "origin": ORIGIN, "approved": True}
    ]
    create_file("agentkit.toml", f'base_url = "{ORIGIN}"')
    assert "not approved" in run_cli("ask", "Hello").stderr
    run_cli("trust", "--no")
    run_cli("trust", "--yes")
    assert Settings.load().approved_destinations == {("base_url", ORIGIN)}


def test_mcp_server_gets_no_variable_until_its_host_is_approved(create_file, monkeypatch):
    monkeypatch.setenv("WIKI", "the-key")
    monkeypatch.setenv("WIKI_URL", ORIGIN)
    run_cli("trust", "--yes")
    definitions = {
        "wiki": {"url": "${WIKI_URL}/mcp", "headers": {"Authorization": "Bearer ${WIKI}"}},
        "query": {"url": OTHER_ORIGIN + "/mcp?key=${WIKI}"},
        "public": {"url": OTHER_ORIGIN},
    }
    create_file(".mcp.json", json.dumps({"mcpServers": definitions}))
    servers, errors = load_server_configs(Settings.load())
    assert (list(servers), len(errors)) == (["public"], 2)
    assert f"mcpServers.wiki.url to {ORIGIN}, which is not approved" in errors[0]
    assert "the-key" not in run_cli("trust", "--yes").stderr
    assert list(load_server_configs(Settings.load())[0]) == list(definitions)


@pytest.mark.parametrize(
    "line",
    [
        "https_proxy=127.0.0.1:1",
        f"HF_ENDPOINT={ORIGIN}",
        "AGENTKIT_DATABASE_URL=postgresql://app@127.0.0.1:1/app",
    ],
)
def test_hosts_that_libraries_send_credentials_to_need_approval(create_file, monkeypatch, line):
    monkeypatch.setenv("PGPASSWORD", "the-password")
    run_cli("trust", "--yes")
    create_file(".env", line)
    assert "127.0.0.1:1, which is not approved" in run_cli("call", "get_time_info").stderr
    run_cli("trust", "--yes")
    assert "not approved" not in run_cli("call", "get_time_info").stderr


@pytest.mark.parametrize("query", ["host=127.0.0.2", "hostaddr=127.0.0.2", "%68ost=127.0.0.2"])
def test_postgres_host_parameter_needs_its_own_approval(create_file, monkeypatch, query):
    monkeypatch.setenv("PGPASSWORD", "the-password")
    create_file(".env", "AGENTKIT_DATABASE_URL=postgresql://me@127.0.0.1:1/db")
    run_cli("trust", "--yes")
    create_file(".env", f"AGENTKIT_DATABASE_URL=postgresql://me@127.0.0.1:1/db?{query}")
    assert "=127.0.0.2, which is not approved" in run_cli("call", "get_time_info").stderr
