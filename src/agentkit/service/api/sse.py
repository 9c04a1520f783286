"""Server-sent event stream for a running turn.

FastAPI encodes the events. Its keep-alive timer applies only to generator routes, which can neither
also return JSON nor fail with 409. sse-starlette has a timer, but it patches uvicorn to cancel
streams on SIGTERM, which would interrupt the turns that a graceful shutdown lets finish.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

from fastapi.sse import EventSourceResponse, format_sse_event
from starlette.types import Receive, Scope, Send

from agentkit.errors import AgentkitError
from agentkit.service.api.dependencies import serialize_json
from agentkit.service.wire_format import KEEP_ALIVE_SECONDS, serialize_entry
from agentkit.store.events import EphemeralEvent, JournalEntry
from agentkit.toolkit.turn import EventListener

MEDIA_TYPE = EventSourceResponse.media_type
INTERNAL_ERROR_MESSAGE = "Internal server error. See the server log for the cause."
TurnFunction = Callable[[EventListener], Coroutine[Any, Any, dict[str, Any]]]
log = logging.getLogger("agentkit.server")


class TurnStream(EventSourceResponse):
    """SSE response: one `start`, any number of `entry` and `signal`, then `result` or `error`."""

    def __init__(self, start_data: dict[str, str], run_turn: TurnFunction) -> None:
        self._loop = asyncio.get_running_loop()
        self._frames = [_format_frame("start", start_data)]
        self._update_event = asyncio.Event()
        self._turn_task = asyncio.create_task(run_turn(self._handle_event))
        self._turn_task.add_done_callback(lambda _: self._update_event.set())
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        super().__init__(self._stream_frames(), headers=headers)

    async def wait_until_started(self) -> TurnStream:
        """Return this response, or raise the turn's start-up error before the headers are sent."""
        # One loop iteration suffices: a turn locks its conversation before it first suspends.
        await asyncio.sleep(0)
        if self._turn_task.done():
            self._turn_task.result()
        return self

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            # A client disconnect interrupts the turn, as Ctrl-C does locally.
            self._turn_task.cancel()

    def _handle_event(self, event: JournalEntry | EphemeralEvent) -> None:
        # Tools call this from worker threads, so the asyncio event is set through the loop.
        if isinstance(event, EphemeralEvent):
            self._frames.append(_format_frame("signal", event))
        else:
            self._frames.append(_format_frame("entry", serialize_entry(event)))
        if not self._update_event.is_set():
            self._loop.call_soon_threadsafe(self._update_event.set)

    async def _stream_frames(self) -> AsyncIterator[bytes]:
        while not self._turn_task.done():
            self._update_event.clear()
            if frames := self._drain_frames():
                yield frames
            try:
                async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                    await self._update_event.wait()
            except TimeoutError:
                yield format_sse_event(comment="still working")
        yield self._drain_frames() + self._format_final_frame()

    def _drain_frames(self) -> bytes:
        frames = self._frames[:]
        del self._frames[: len(frames)]
        return b"".join(frames)

    def _format_final_frame(self) -> bytes:
        try:
            return _format_frame("result", self._turn_task.result())
        except AgentkitError as error:
            return _format_frame("error", {"message": str(error)})
        except Exception:
            log.exception("Unhandled exception in a turn.")
            return _format_frame("error", {"message": INTERNAL_ERROR_MESSAGE})


def _format_frame(event_name: str, data: object) -> bytes:
    return format_sse_event(event=event_name, data_str=serialize_json(data))
