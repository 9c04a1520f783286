"""Gateway for all model requests: lazy connection, retries, fallback and usage recording."""

import asyncio
import random
import sys
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future
from contextlib import nullcontext
from dataclasses import replace
from typing import cast

from langchain_core.exceptions import ContextOverflowError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type

from agentkit.errors import AgentkitError
from agentkit.models.connection import build_connection_key, connect_model, wrap_chat_model
from agentkit.models.model import ContextLengthError, Model, ModelUnavailableError, Notify
from agentkit.models.spending import check_spending
from agentkit.models.tracing import configure_tracing
from agentkit.settings import Settings
from agentkit.store.events import EphemeralEvent, ModelReplyEvent, ModelUsageEvent
from agentkit.text.sanitize import estimate_tokens, format_single_line
from agentkit.toolkit.contexts import Context, context
from agentkit.toolkit.redaction import Redactor
from agentkit.toolkit.threads import get_background_loop

INITIAL_RETRY_DELAY = 0.25
MAX_RETRY_DELAY = 60
MAX_SILENT_RETRY_DELAY = 2
CIRCUIT_OPEN_SECONDS = 60

RequestAttempt = Callable[[Model], Awaitable[tuple[AIMessage, int]]]
"""Callable that sends one request and returns the reply and the estimated input token count."""


class Gateway:
    def __init__(
        self,
        settings: Settings,
        chat_model: BaseChatModel | None = None,
        notify: Notify | None = None,
    ) -> None:
        self.settings = settings
        self.notify = notify or _build_stderr_notifier()
        self._injected_model = chat_model and wrap_chat_model(chat_model, settings)
        self._connections: dict[bool, Future[Model]] = {}
        self._circuit_open_until = 0.0

    def apply_settings(self, settings: Settings) -> None:
        """Apply `settings`, and close the connections only if the connection settings changed."""
        if build_connection_key(settings) != build_connection_key(self.settings):
            for future in self._connections.values():
                future.add_done_callback(_close_connection)
            self._connections, self._circuit_open_until = {}, 0
        self.settings = settings

    async def get_model(self, ctx: Context) -> Model:
        """Return the primary model, or the fallback model if connecting to the primary fails."""
        try:
            return await self._get_connected_model(ctx, use_fallback=False)
        except ModelUnavailableError:
            if not self.settings.fallback_model:
                raise
            return await self._get_connected_model(ctx, use_fallback=True)

    async def _get_connected_model(self, ctx: Context, *, use_fallback: bool) -> Model:
        if self._injected_model and not use_fallback:
            return self._injected_model
        future = self._connections.get(use_fallback)
        if future is None or (future.done() and future.exception()):
            # Use the background loop, so that cancelling a turn does not abort a download.
            coroutine = self._open_connection(use_fallback)
            future = asyncio.run_coroutine_threadsafe(coroutine, get_background_loop())
            self._connections[use_fallback] = future
        if future.done():
            return future.result()
        with ctx.turn.stopwatch.pause_timing() if ctx.turn else nullcontext():
            return await asyncio.shield(asyncio.wrap_future(future))

    async def _open_connection(self, use_fallback: bool) -> Model:
        try:
            model = await connect_model(self.settings, self.notify, use_fallback=use_fallback)
        finally:
            self.notify(EphemeralEvent("progress", id="model"))
        if not use_fallback:
            self.notify(EphemeralEvent("model", model.name))
        return model

    async def send_request(self, ctx: Context, attempt: RequestAttempt) -> AIMessage:
        """Run `attempt` with spending checks, retries and fallback. No other layer retries."""
        check_spending(ctx)
        fallback_model = self.settings.fallback_model
        if not (fallback_model and time.monotonic() < self._circuit_open_until):
            # In the half-open state, a single attempt probes whether the primary has recovered.
            max_retries = 0 if self._circuit_open_until else self.settings.retries
            try:
                reply = await self._send_with_retries(ctx, attempt, max_retries, use_fallback=False)
            except ModelUnavailableError as error:
                if not fallback_model:
                    raise
                self._circuit_open_until = time.monotonic() + CIRCUIT_OPEN_SECONDS
                self._emit_notice(ctx, f"Falling back to {fallback_model}. {error}")
            else:
                self._circuit_open_until = 0
                return reply
        return await self._send_with_retries(ctx, attempt, self.settings.retries, use_fallback=True)

    async def _send_with_retries(
        self, ctx: Context, attempt: RequestAttempt, max_retries: int, *, use_fallback: bool
    ) -> AIMessage:
        def notify_retry(state: RetryCallState) -> None:
            if state.upcoming_sleep > MAX_SILENT_RETRY_DELAY:
                notice = f"Retrying in {state.upcoming_sleep:.0f} s. {_get_attempt_error(state)}"
                self._emit_notice(ctx, notice)

        retrying = AsyncRetrying(
            retry=retry_if_exception_type(ModelUnavailableError),
            wait=_compute_retry_delay,
            stop=lambda state: (
                state.attempt_number > max_retries or state.upcoming_sleep > MAX_RETRY_DELAY
            ),
            before_sleep=notify_retry,
            reraise=True,
        )
        return await retrying(self._send_once, ctx, attempt, use_fallback)

    async def _send_once(
        self, ctx: Context, attempt: RequestAttempt, use_fallback: bool
    ) -> AIMessage:
        model = await self._get_connected_model(ctx, use_fallback=use_fallback)
        start_time = time.perf_counter()
        try:
            reply, estimated_input_tokens = await attempt(model)
        except ContextOverflowError as error:
            raise ContextLengthError(
                f"The request exceeds the context window of {model.name}. Shorten it."
            ) from error
        except AgentkitError:
            raise
        except Exception as error:
            # An injected chat model raises its own exception types and does its own retries.
            cause = format_single_line(f"{type(error).__name__}: {error}")
            raise AgentkitError(f"{model.name} failed. {cause}") from error
        if ctx.turn:
            ctx.turn.record_event(
                _build_usage_event(
                    model,
                    reply,
                    estimated_input_tokens,
                    time.perf_counter() - start_time,
                    ctx.tool_name,
                )
            )
        if not (reply.text.strip() or reply.tool_calls or reply.invalid_tool_calls):
            raise ModelUnavailableError(f"{model.name} returned an empty reply. Try again.")
        return reply

    def _emit_notice(self, ctx: Context, text: str) -> None:
        (ctx.turn.emit_ephemeral_event if ctx.turn else self.notify)(EphemeralEvent("notice", text))

    def bind_context(self, ctx: Context) -> Context:
        """Return a copy of `ctx` through which tools can send requests to this gateway."""

        def get_current_context() -> Context:
            return context(default=ctx)

        async def ask_model(prompt: str) -> str:
            async def attempt_request(model: Model) -> tuple[AIMessage, int]:
                text = Redactor(self.settings)(prompt)
                # Disable callbacks, or this reply would be streamed as the turn's answer.
                with configure_tracing(self.settings):
                    return await model.chat_model.ainvoke(text, {"callbacks": []}), estimate_tokens(
                        text
                    )

            caller_ctx = get_current_context()
            answer = str((await self.send_request(caller_ctx, attempt_request)).text).strip()
            if caller_ctx.turn and caller_ctx.tool_name:
                caller_ctx.turn.record_event(ModelReplyEvent(answer))
            return answer

        async def get_context_window() -> int:
            return (await self.get_model(get_current_context())).context_window

        return replace(ctx, ask=ask_model, get_context_window=get_context_window)


def _get_attempt_error(state: RetryCallState) -> ModelUnavailableError:
    return cast(ModelUnavailableError, state.outcome and state.outcome.exception())


def _compute_retry_delay(state: RetryCallState) -> float:
    """Return the capped exponential backoff with jitter, or Retry-After if that is longer."""
    jitter = random.uniform(1, 1.5)  # noqa: S311
    backoff = INITIAL_RETRY_DELAY * 2.0 ** (state.attempt_number - 1) * jitter
    return max(_get_attempt_error(state).retry_after or 0, min(backoff, MAX_RETRY_DELAY))


def _close_connection(connection: Future[Model]) -> None:
    if not connection.exception():
        connection.result().close()


def _build_usage_event(
    model: Model,
    reply: AIMessage,
    estimated_input_tokens: int,
    elapsed_seconds: float,
    calling_tool: str,
) -> ModelUsageEvent:
    tool_names: Sequence[str] = (
        [calling_tool] if calling_tool else [call["name"] for call in reply.tool_calls]
    )
    usage = ModelUsageEvent(model.name, seconds=round(elapsed_seconds, 4), tools=tool_names)
    if not (usage_metadata := reply.usage_metadata):
        # Some endpoints report no usage, so estimate it to enforce the spending limits.
        output_tokens = estimate_tokens(f"{reply.text}{reply.tool_calls or ''}")
        return replace(
            usage, input_tokens=estimated_input_tokens, output_tokens=output_tokens, estimated=True
        )
    return replace(
        usage,
        input_tokens=usage_metadata["input_tokens"],
        output_tokens=usage_metadata["output_tokens"],
        cached_tokens=usage_metadata.get("input_token_details", {}).get("cache_read") or 0,
    )


def _build_stderr_notifier() -> Notify:
    """Return the default notifier, which prints each distinct progress message once to stderr."""
    printed_texts = {""}

    def print_signal(signal: EphemeralEvent) -> None:
        if signal.kind != "model" and signal.text not in printed_texts:
            printed_texts.add(signal.text)
            print(format_single_line(signal.text), file=sys.stderr)

    return print_signal
