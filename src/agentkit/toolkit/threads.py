"""Bridges between blocking code and asyncio that do not delay Ctrl-C or timeouts."""

import asyncio
import atexit
import contextvars
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import cache

EXIT_GRACE_SECONDS = 10
_CHANGE_THREAD_NAME = "agentkit-change"


def run_in_daemon_thread[T](
    function: Callable[[], T], *, is_change: bool = False
) -> asyncio.Future[T]:
    """Run `function` in a daemon thread and return a future for its result.

    Unlike with `asyncio.to_thread`, a blocked function does not prevent process exit.

    Args:
        is_change: Wait up to `EXIT_GRACE_SECONDS` for the thread at process exit.
    """
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def resolve_future() -> None:
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)
        except BaseException as error:
            # A tool's sys.exit() would otherwise stop the event loop.
            future.set_exception(RuntimeError(f"the tool raised {error!r}"))

    run_in_context = contextvars.copy_context().run
    thread_name = _CHANGE_THREAD_NAME if is_change else None
    threading.Thread(
        target=run_in_context, args=(resolve_future,), name=thread_name, daemon=True
    ).start()
    return asyncio.wrap_future(future)


@atexit.register
def join_change_threads() -> None:
    """Wait up to `EXIT_GRACE_SECONDS` for each running change to finish and be journalled."""
    for thread in threading.enumerate():
        if thread.name == _CHANGE_THREAD_NAME:
            thread.join(EXIT_GRACE_SECONDS)


@cache
def get_background_loop() -> asyncio.AbstractEventLoop:
    """Return the sync API's event loop. It persists across calls so that connections are reused."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="agentkit-loop", daemon=True).start()
    return loop


if hasattr(os, "register_at_fork"):
    # The loop's thread does not survive a fork.
    os.register_at_fork(after_in_child=get_background_loop.cache_clear)


def run_sync[T](awaitable: Awaitable[T]) -> T:
    """Run `awaitable` on the background loop and block until it returns.

    Ctrl-C cancels it and waits up to one second for it to record the interruption.
    """
    finished_event = threading.Event()

    async def await_and_notify() -> T:
        try:
            return await awaitable
        finally:
            finished_event.set()

    future = asyncio.run_coroutine_threadsafe(await_and_notify(), get_background_loop())
    try:
        # Poll, because neither Ctrl-C on Windows nor `interrupt_main` interrupts a long wait.
        while not finished_event.wait(0.02):
            pass
        return future.result()
    except KeyboardInterrupt:
        future.cancel()
        finished_event.wait(1)
        raise
