import shutil

from agentkit.home import BUILTIN_DIRECTORY
from agentkit.models.connection import DEFAULT_OPENAI_MODEL, connect_model
from agentkit.settings import Settings
from agentkit.toolkit.threads import run_sync

from support.cli import run_cli
from support.model_server import make_tool_call


def connect_configured_model():
    return run_sync(connect_model(Settings.load(), lambda _: None))


def test_api_key_alone_selects_the_default_openai_model(workspace):
    shutil.copy(BUILTIN_DIRECTORY / ".env.example", workspace / ".env")
    text = (workspace / ".env").read_text()
    (workspace / ".env").write_text(text.replace("OPENAI_API_KEY=", "OPENAI_API_KEY=sk-made-up"))
    run_cli("trust", "--yes")
    model = connect_configured_model()
    assert (model.name, model.chat_model.openai_api_base) == (
        DEFAULT_OPENAI_MODEL,
        "https://api.openai.com/v1",
    )
    assert model.chat_model.profile["tool_calling"]
    assert model.chat_model.profile.get("status") != "deprecated"


def test_llama_server_properties_select_calling_format_and_context_window(endpoint, monkeypatch):
    endpoint.get_routes["/v1/models"] = {"data": [{"id": "test-model", "owned_by": "llamacpp"}]}
    for supports_tools in (True, False):
        endpoint.get_routes["/props"] = {
            "chat_template_caps": {"supports_tools": supports_tools},
            "default_generation_settings": {"n_ctx": 4096},
        }
        assert (
            connect_configured_model().uses_native_tools,
            connect_configured_model().context_window,
        ) == (supports_tools, 4096)
    monkeypatch.setenv("AGENTKIT_TOOL_CALLING", "native")
    assert connect_configured_model().uses_native_tools


def test_tool_calls_are_inlined_when_the_template_omits_them(endpoint, monkeypatch):
    endpoint.get_routes["/v1/models"] = {"data": [{"id": "test-model", "owned_by": "llamacpp"}]}
    endpoint.get_routes["/props"] = {"chat_template_caps": {"supports_tool_calls": False}}
    assert not connect_configured_model().uses_native_tools
    monkeypatch.setenv("AGENTKIT_TOOL_CALLING", "native")
    endpoint.queue_responses(make_tool_call("get_metrics", service="web"), "Healthy.")
    assert run_cli("ask", "How is web?").exit_code == 0
    assert endpoint.requests[-1]["messages"][-2]["content"] == (
        '<tool_call>\n{"name": "get_metrics", "arguments": {"service": "web"}}\n</tool_call>'
    )


def test_model_listing_is_required_only_without_a_model_name(endpoint, monkeypatch):
    endpoint.get_routes.clear()
    assert connect_configured_model().name == "test-model"
    monkeypatch.delenv("AGENTKIT_MODEL")
    endpoint.get_routes["/v1/models"] = {"data": []}
    assert "AGENTKIT_MODEL" in run_cli("ask", "Hello").stderr
