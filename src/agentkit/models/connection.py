"""Resolution of the model settings to a connected `Model`."""

from contextlib import suppress
from typing import Any

from langchain_core.language_models import BaseChatModel

from agentkit.errors import AgentkitError
from agentkit.models.model import (
    DEFAULT_CONTEXT_WINDOW,
    LOCAL_PREFIX,
    Model,
    Notify,
    select_calling_format,
)
from agentkit.models.remote.openai_compatible import (
    LLAMA_HEADERS,
    OPENAI_URL,
    Endpoint,
    has_template_capability,
)
from agentkit.settings import Settings
from agentkit.settings_sources import read_directory_sources
from agentkit.toolkit.threads import run_in_daemon_thread

DEFAULT_OPENAI_MODEL = "gpt-5.4-mini"


def uses_embedded_model(settings: Settings) -> bool:
    if settings.model:
        return settings.model.startswith(LOCAL_PREFIX)
    return not (settings.base_url or settings.get_variable("OPENAI_API_KEY"))


def build_connection_key(settings: Settings) -> list[object]:
    """Return the setting values that require a new connection when they change."""
    setting_names = "model base_url fallback_model fallback_base_url tool_calling context_window"
    api_keys = [
        settings.get_variable(name) for name in ("OPENAI_API_KEY", "AGENTKIT_FALLBACK_API_KEY")
    ]
    timeouts = [settings.request_timeout, settings.model_idle_timeout]
    return [*(getattr(settings, name) for name in setting_names.split()), *timeouts, *api_keys]


def validate_model_settings(settings: Settings) -> None:
    """Raise `AgentkitError` if a remote model is intended but no endpoint is usable.

    This prevents an unintended download of the embedded model.
    """
    if settings.base_url or settings.get_variable("OPENAI_API_KEY"):
        return
    if settings.model and settings.model.startswith(LOCAL_PREFIX):
        return
    if not settings.is_trusted and settings.home.get_trust_decision(settings.workspace) is None:
        for source in read_directory_sources(settings.workspace, "workspace", skip_invalid=True):
            if "OPENAI_API_KEY" in source.variables or any(
                map(source.get_option, ("model", "base_url"))
            ):
                raise AgentkitError(
                    f"{source.name} has model settings, but this directory is not trusted. "
                    "Run `agentkit trust` to use them, or `agentkit trust --no` to ignore them."
                )
    if settings.model:
        raise AgentkitError(
            f"The model {settings.model} needs OPENAI_API_KEY or OPENAI_BASE_URL. "
            f"To run it on this machine, write {LOCAL_PREFIX}{settings.model}."
        )


async def connect_model(settings: Settings, notify: Notify, *, use_fallback: bool = False) -> Model:
    model_name = settings.fallback_model if use_fallback else settings.model
    if use_fallback and settings.fallback_base_url:
        url, key_variable, url_setting = (
            settings.fallback_base_url,
            "AGENTKIT_FALLBACK_API_KEY",
            "fallback_base_url",
        )
    else:
        url, key_variable, url_setting = (
            settings.base_url or OPENAI_URL,
            "OPENAI_API_KEY",
            "base_url",
        )
    if not use_fallback:
        validate_model_settings(settings)
    is_local = (
        model_name.startswith(LOCAL_PREFIX)
        if model_name
        else (uses_embedded_model(settings) and not use_fallback)
    )
    if is_local:
        from agentkit.models.local.embedded import connect_embedded_model

        source = model_name and model_name.removeprefix(LOCAL_PREFIX)
        return await run_in_daemon_thread(lambda: connect_embedded_model(source, settings, notify))
    api_key = settings.get_credential(key_variable, url_setting=url_setting)
    endpoint = Endpoint(url, api_key, settings.request_timeout, key_variable)
    if url == OPENAI_URL:
        return wrap_chat_model(
            endpoint.build_chat_model(model_name or DEFAULT_OPENAI_MODEL), settings
        )
    model_entry = await _fetch_model_entry(endpoint, model_name)
    model_name = model_name or model_entry["id"]
    # llama.cpp silently ignores the tools if the model's chat template does not support them.
    server_properties: dict[str, Any] = {}
    if model_entry.get("owned_by") == "llamacpp":
        endpoint.headers = LLAMA_HEADERS
        with suppress(AgentkitError):
            server_properties = await endpoint.get_json(f"{url.removesuffix('/v1')}/props")
    context_window = server_properties.get("default_generation_settings", {}).get("n_ctx")
    model = wrap_chat_model(
        endpoint.build_chat_model(model_name),
        settings,
        context_window or model_entry.get("max_model_len"),
    )
    endpoint.inlines_tool_calls = not has_template_capability(
        server_properties, "supports_tool_calls"
    )
    supports_tools = has_template_capability(server_properties, "supports_tools")
    supports_tools &= not endpoint.inlines_tool_calls
    return select_calling_format(model, settings, prefers_native=supports_tools)


def wrap_chat_model(
    chat_model: BaseChatModel, settings: Settings, context_window: int | None = None
) -> Model:
    """Wrap a LangChain `chat_model` in a `Model`, with its reported name and context window."""
    model_name = (
        getattr(chat_model, "model_name", None)
        or getattr(chat_model, "model", None)
        or type(chat_model).__name__
    )
    context_window = (
        settings.context_window
        or context_window
        or (chat_model.profile or {}).get("max_input_tokens")
    )
    return Model(str(model_name), chat_model, context_window or DEFAULT_CONTEXT_WINDOW)


async def list_models(endpoint: Endpoint) -> list[dict[str, Any]]:
    response = await endpoint.get_json("/models")
    entries = response.get("data") if isinstance(response, dict) else None
    return [entry for entry in entries or () if isinstance(entry, dict) and entry.get("id")]


async def _fetch_model_entry(endpoint: Endpoint, model_name: str | None) -> dict[str, Any]:
    """Return the `/models` entry for `model_name`, else the first entry, else an empty dict."""
    # A hosted service's model list is large, slow to fetch and has no required fields.
    if model_name and endpoint.url.startswith("https:"):
        return {}
    try:
        models = await list_models(endpoint)
    except AgentkitError:
        if model_name:
            return {}
        raise
    if not (models or model_name):
        raise AgentkitError(f"{endpoint.display_url} lists no models. Set AGENTKIT_MODEL.")
    return next(
        (entry for entry in models if entry["id"] == model_name), models[0] if models else {}
    )
