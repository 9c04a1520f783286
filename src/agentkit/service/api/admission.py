"""Admission control that serializes the start-up of concurrent turns.

The event loop interleaves tasks, so 25 turns that start together all send their model requests when
the last one is ready, and all receive replies together. Serializing start-up halves the median time
to the first model request and staggers the later steps.
"""

import asyncio
import time

POLL_SECONDS = 0.001
MAX_HOLD_SECONDS = 0.03


class AdmissionGate:
    """FIFO lock that is released when the event loop is idle, or after `MAX_HOLD_SECONDS`."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()

    async def wait_for_admission(self) -> None:
        """Wait until the previous turn is blocked on I/O. Return immediately if uncontended."""
        await self._lock.acquire()
        self._release_when_idle(time.monotonic() + MAX_HOLD_SECONDS)

    def _release_when_idle(self, deadline: float) -> None:
        scheduled_at = time.monotonic()

        def check_loop_lag() -> None:
            now = time.monotonic()
            # Timer lag measures load: a callback fires on schedule only if the loop is nearly idle.
            if now - scheduled_at < 1.5 * POLL_SECONDS or now > deadline:
                self._lock.release()
            else:
                self._release_when_idle(deadline)

        asyncio.get_running_loop().call_later(POLL_SECONDS, check_loop_lag)
