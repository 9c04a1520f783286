"""`ChatOpenAI` adapter for OpenAI-compatible endpoints, tolerant of their protocol deviations."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from weakref import WeakKeyDictionary

import httpx2
import openai
from langchain_core.language_models import LanguageModelInput
from langchain_core.outputs import ChatGenerationChunk
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from agentkit.errors import AgentkitError
from agentkit.models.model import ContextLengthError, ModelUnavailableError
from agentkit.text.sanitize import format_single_line
from agentkit.urls import can_use_proxy

OPENAI_URL = "https://api.openai.com/v1"
# DeepSeek rejects a history without its reasoning, and Gemini one without its thought signatures.
ROUND_TRIP_FIELDS = ("reasoning_content", "extra_content")
# llama.cpp closes the connection after a stream without notice, so reusing it would fail.
LLAMA_HEADERS = {"Connection": "close"}
_CONTEXT_OVERFLOW = re.compile(
    r"context.?(length|size|window)|maximum context|prompt is too long|too many tokens"
    r"|input token count|exceeds? the (configured|token) limit",
    re.IGNORECASE,
)


class Endpoint:
    """Client for one OpenAI-compatible server. It never retries; the gateway does."""

    def __init__(
        self, url: str, api_key: str | None, timeout_seconds: float | None, key_variable: str
    ) -> None:
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise AgentkitError(
                f"{key_variable} contains non-ASCII or non-printable characters. "
                "Set it to a valid API key."
            )
        self.url, self._api_key, self._timeout_seconds, self._key_variable = (
            url,
            api_key,
            timeout_seconds,
            key_variable,
        )
        self.display_url = str(httpx2.URL(url).copy_with(userinfo=b"", query=None))
        self.headers: dict[str, str] = {}
        self.inlines_tool_calls = False
        """Whether to send previous tool calls as text, because the chat template omits them."""
        self._clients: WeakKeyDictionary[Any, openai.AsyncOpenAI] = WeakKeyDictionary()
        self._required_options: dict[str, dict[str, str]] = {}

    def build_chat_model(self, model_name: str, **options: Any) -> ChatOpenAI:
        return _CompatibleChatOpenAI(
            model=model_name,
            base_url=self.url,
            api_key=SecretStr("held by the endpoint"),
            client=self,
            async_client=self,
            streaming=True,
            stream_usage=True,
            stream_chunk_timeout=None,
            use_responses_api=False,
            **options,
        )

    async def get_json(self, path: str) -> Any:
        try:
            return await self._get_client().get(path, cast_to=object)
        except openai.APIError as error:
            raise self._translate_api_error(error, "") from error

    async def create(self, **payload: Any) -> Any:
        """Return the chunk stream for `payload`. `ChatOpenAI` calls this method by name.

        It replaces the SDK's `create`, whose type processing would dominate the request overhead.
        """
        extra_body = payload.pop("extra_body", None) or {}
        if self.inlines_tool_calls:
            payload["messages"] = [*map(_inline_tool_calls, payload["messages"])]
        return aclosing(self._stream_chunks(payload | extra_body))

    async def _stream_chunks(self, body: dict[str, Any]) -> AsyncIterator[dict[str, Any]]:
        call_indexes: dict[Any, int] = {}
        has_finish_reason = False
        try:
            async with await self._open_stream(body) as stream:
                async for chunk in _iter_response_chunks(stream):
                    for choice in chunk.get("choices") or ():
                        has_finish_reason |= bool(choice.get("finish_reason"))
                        choice["delta"] = {**(choice.get("delta") or {}), "role": "assistant"}
                        _assign_call_indexes(choice["delta"].get("tool_calls") or (), call_indexes)
                    yield chunk | {"choices": chunk.get("choices") or []}
        except openai.APIError as error:
            raise self._translate_api_error(error, body["model"]) from error
        except httpx2.TimeoutException as error:
            raise self._build_timeout_error() from error
        except (httpx2.HTTPError, ValueError, AttributeError, TypeError) as error:
            raise ModelUnavailableError(
                f"The response from {self.display_url} was interrupted or malformed. Try again."
            ) from error
        if not has_finish_reason:
            raise ModelUnavailableError(
                f"The response from {self.display_url} ended without a finish_reason. "
                "Try again, or check OPENAI_BASE_URL."
            )

    async def _open_stream(self, body: dict[str, Any]) -> openai.AsyncStream[Any]:
        required_options = self._required_options.setdefault(body["model"], {})
        try:
            return await self._get_client().post(
                "/chat/completions",
                body=body | required_options,
                cast_to=object,
                options={"headers": self.headers},
                stream=True,
                stream_cls=openai.AsyncStream[object],
            )
        except openai.BadRequestError as error:
            # OpenAI's newest models accept tools on this API only with reasoning disabled.
            if required_options or "set reasoning_effort to 'none'" not in error.message:
                raise
            required_options["reasoning_effort"] = "none"
            return await self._open_stream(body)

    def _get_client(self) -> openai.AsyncOpenAI:
        # Connections are bound to the event loop that opened them.
        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            self._clients[loop] = openai.AsyncOpenAI(
                base_url=self.url,
                api_key=self._api_key or "none",
                max_retries=0,
                timeout=httpx2.Timeout(
                    self._timeout_seconds, connect=min(self._timeout_seconds or 10, 10)
                ),
                # Loopback traffic must bypass any proxy configured in the environment.
                http_client=openai.DefaultAsyncHttpxClient(trust_env=can_use_proxy(self.url)),
            )
        return self._clients[loop]

    def _build_timeout_error(self) -> ModelUnavailableError:
        return ModelUnavailableError(
            f"The request to {self.display_url} timed out. Try again, or raise"
            " AGENTKIT_REQUEST_TIMEOUT."
        )

    def _translate_api_error(self, error: openai.APIError, model_name: str) -> AgentkitError:
        if isinstance(error, openai.APITimeoutError):
            return self._build_timeout_error()
        if isinstance(error, openai.APIConnectionError):
            cause = format_single_line(str(error.__cause__ or "")) or "the connection failed"
            return ModelUnavailableError(
                f"Cannot reach {self.display_url} ({cause}). Check the network and OPENAI_BASE_URL."
            )
        body = error.body if isinstance(error.body, dict) else {}
        server_message = str(body.get("message") or error.message)
        server_message = format_single_line(
            server_message.replace(self._api_key, "…") if self._api_key else server_message, 200
        ).rstrip(".")
        status_code = getattr(error, "status_code", 500)
        if status_code in (401, 403):
            return AgentkitError(
                f"{self.display_url} rejected the API key (HTTP {status_code}). Check"
                f" {self._key_variable}."
                if self._api_key
                else (
                    f"{self.display_url} needs an API key (HTTP {status_code}). Set"
                    f" {self._key_variable} beside its URL: a key in your own config is not sent to"
                    " a workspace's URL."
                )
            )
        if status_code == 413 or (
            status_code != 429 and _CONTEXT_OVERFLOW.search(f"{error.code} {server_message}")
        ):
            return ContextLengthError(
                f"The request exceeds the context window of {model_name}. "
                "Shorten it, or start a new conversation."
            )
        if status_code == 404:
            return AgentkitError(
                f"{self.display_url} returned HTTP 404: {server_message}. Check AGENTKIT_MODEL and"
                " OPENAI_BASE_URL."
            )
        if error.code == "insufficient_quota" or status_code == 402:
            return AgentkitError(
                f"The account of {self._key_variable} has no credit left: {server_message}."
            )
        if status_code in (408, 429) or status_code >= 500:
            headers = error.response.headers if isinstance(error, openai.APIStatusError) else {}
            message = (
                f"{self.display_url} is unavailable (HTTP {status_code}: {server_message}). Try"
                " again later."
            )
            return ModelUnavailableError(
                message, _parse_retry_after(headers.get("retry-after", ""))
            )
        return AgentkitError(
            f"{self.display_url} refused the request (HTTP {status_code}): {server_message}."
        )


class _CompatibleChatOpenAI(ChatOpenAI):
    """`ChatOpenAI` subclass that preserves provider-specific message fields."""

    def _get_request_payload(self, input_: LanguageModelInput, **kwargs: Any) -> dict[str, Any]:
        payload = super()._get_request_payload(input_, **kwargs)
        messages = self._convert_input(input_).to_messages()
        for message, request_message in zip(messages, payload["messages"], strict=True):
            additional_kwargs = message.additional_kwargs
            if additional_kwargs.get("model") == self.model_name:
                request_message |= {
                    key: additional_kwargs[key]
                    for key in ROUND_TRIP_FIELDS
                    if key in additional_kwargs
                }
                for index, call in enumerate(request_message.get("tool_calls", ())):
                    call |= additional_kwargs.get("calls", {}).get(str(index), {})
        return payload

    def _convert_chunk_to_generation_chunk(
        self, chunk: dict[str, Any], *args: Any, **kwargs: Any
    ) -> ChatGenerationChunk | None:
        generation_chunk = super()._convert_chunk_to_generation_chunk(chunk, *args, **kwargs)
        if generation_chunk and chunk["choices"]:
            delta, additional_kwargs = (
                chunk["choices"][0]["delta"],
                generation_chunk.message.additional_kwargs,
            )
            additional_kwargs |= {
                key: delta[key] for key in (*ROUND_TRIP_FIELDS, "reasoning") if delta.get(key)
            }
            for call in delta.get("tool_calls") or ():
                if extra_content := call.get("extra_content"):
                    additional_kwargs.setdefault("calls", {})[str(call["index"])] = {
                        "extra_content": extra_content
                    }
        return generation_chunk


def _inline_tool_calls(message: dict[str, Any]) -> dict[str, Any]:
    """Return `message` with its calls also in its content, in the tags that such templates use."""
    functions = (call["function"] for call in message.get("tool_calls") or ())
    calls = [
        {"name": function["name"], "arguments": json.loads(function["arguments"])}
        for function in functions
    ]
    if not calls:
        return message
    tags = (f"<tool_call>\n{json.dumps(call, ensure_ascii=False)}\n</tool_call>" for call in calls)
    return message | {"content": "\n".join([message.get("content") or "", *tags]).strip()}


def has_template_capability(properties: dict[str, Any], name: str) -> bool:
    """Return the entry `name` of `chat_template_caps` in llama.cpp's `/props`, or else True."""
    return bool(properties.get("chat_template_caps", {}).get(name, True))


async def _iter_response_chunks(stream: openai.AsyncStream[Any]) -> AsyncIterator[dict[str, Any]]:
    if "application/json" not in stream.response.headers.get("content-type", ""):
        async for chunk in stream:
            yield chunk
        return
    # Some servers do not support streaming and return one JSON response.
    response_body = json.loads(await stream.response.aread())
    for choice in response_body.get("choices") or ():
        choice["delta"] = choice.get("message") or {}
        choice["finish_reason"] = choice.get("finish_reason") or "stop"
        for index, call in enumerate(choice["delta"].get("tool_calls") or ()):
            call["index"] = index
    yield response_body


def _assign_call_indexes(fragments: Any, call_indexes: dict[Any, int]) -> None:
    """Set `index` on each tool call fragment. Some servers omit it or always send 0."""
    for fragment in fragments:
        function = fragment["function"] = fragment.get("function") or {}
        if not isinstance(function.get("arguments"), str | None):
            function["arguments"] = json.dumps(function["arguments"])
        server_index, call_id = fragment.get("index"), fragment.get("id")
        starts_new_call = function.get("name") and (
            server_index is None or (call_id and (server_index, call_id) not in call_indexes)
        )
        if server_index not in call_indexes or starts_new_call:
            call_indexes[server_index] = call_indexes[server_index, call_id] = (
                max(call_indexes.values(), default=-1) + 1
            )
        else:
            function.pop("name", None)
        fragment["index"] = call_indexes[server_index]


def _parse_retry_after(header: str) -> float | None:
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds())
    return None
