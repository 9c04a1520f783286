"""`Model` adapter for the embedded model. Each request starts its server if necessary."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import httpx2
from langchain_core.messages import BaseMessage, convert_to_openai_messages

from agentkit.models.local.prompt_cache import PromptCache
from agentkit.models.local.server_control import (
    build_server_config,
    ensure_server,
    get_server_files,
)
from agentkit.models.local.server_state import ServerState
from agentkit.models.local.weights import fetch_weights
from agentkit.models.model import LOCAL_PREFIX, Model, Notify, select_calling_format
from agentkit.models.remote.openai_compatible import (
    LLAMA_HEADERS,
    Endpoint,
    has_template_capability,
)
from agentkit.settings import Settings
from agentkit.toolkit.threads import run_in_daemon_thread

DEFAULT_CONTEXT_WINDOW = 8192
MAX_COMPLETION_TOKENS = 1024
_KEY_NAME = "the embedded model's key"


def connect_embedded_model(source: str | None, settings: Settings, notify: Notify) -> Model:
    """Return the model at the path or repository `source`, or the default one for None."""
    name, weights_path = fetch_weights(source, notify)
    context_window = settings.context_window or DEFAULT_CONTEXT_WINDOW
    endpoint = EmbeddedEndpoint(name, weights_path, context_window, settings, notify)
    chat_model = endpoint.build_chat_model(
        LOCAL_PREFIX + name, temperature=0, max_completion_tokens=MAX_COMPLETION_TOKENS
    )
    # `close` keeps its default, which does nothing, because other commands share the server.
    model = Model(LOCAL_PREFIX + name, chat_model, context_window, endpoint.prime_cache)
    endpoint.ensure_server()
    return select_calling_format(model, settings, prefers_native=False)


class EmbeddedEndpoint(Endpoint):
    """Endpoint for the current server process, whose port and API key change on restart."""

    def __init__(
        self, name: str, weights_path: Path, context_window: int, settings: Settings, notify: Notify
    ) -> None:
        super().__init__("http://127.0.0.1/v1", None, None, _KEY_NAME)
        self._config = build_server_config(name, weights_path, context_window)
        self._files = get_server_files(settings.home, self._config)
        self._idle_timeout, self._notify = settings.model_idle_timeout, notify
        self._is_native = settings.tool_calling == "native"
        self._prompt_cache = PromptCache(self._files, notify)
        self._endpoints_by_key: dict[str, Endpoint] = {}

    def ensure_server(self) -> ServerState:
        return ensure_server(self._files, self._config, self._idle_timeout, self._notify)

    def prime_cache(self, messages: Sequence[BaseMessage], tools: Sequence[Any] = ()) -> None:
        """Load the prefix `messages` into the server's prompt cache."""
        prefix = convert_to_openai_messages(messages)
        self._prompt_cache.add_prefix(self.ensure_server(), prefix, tools)

    async def create(self, **payload: Any) -> Any:
        endpoint, slot = await run_in_daemon_thread(
            lambda: self._route_request(payload["messages"])
        )
        return await endpoint.create(**payload, id_slot=slot)

    def _route_request(self, messages: list[dict[str, Any]]) -> tuple[Endpoint, int]:
        server = self.ensure_server()
        if not (endpoint := self._endpoints_by_key.get(server.api_key)):
            endpoint = Endpoint(f"{server.url}/v1", server.api_key, None, _KEY_NAME)
            endpoint.headers = LLAMA_HEADERS
            if self._is_native:
                headers = {"Authorization": f"Bearer {server.api_key}"}
                response = httpx2.get(f"{server.url}/props", headers=headers, trust_env=False)
                has_calls = has_template_capability(response.json(), "supports_tool_calls")
                endpoint.inlines_tool_calls = not has_calls
            self._endpoints_by_key = {server.api_key: endpoint}
        return endpoint, self._prompt_cache.select_slot(server, messages)
