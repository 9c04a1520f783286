"""Garbage-collector tuning, for fast imports and for long-running commands."""

import gc
import sys
from importlib import import_module
from types import ModuleType

_STARTUP_THRESHOLD = 1_000_000
_RUNNING_THRESHOLD = 10_000


def defer_collection() -> None:
    """Suspend most collection while the `agentkit` command starts.

    Imports create a million long-lived objects, and traversing them is a third of the startup time.
    """
    gc.set_threshold(_STARTUP_THRESHOLD)


def resume_collection(*, is_server: bool = False) -> None:
    """Resume normal collection, after a long-running command has finished its imports.

    Args:
        is_server: Also collect the oldest generation promptly. Finished conversations are cyclic
            garbage there, and the default thresholds would keep them for 10,000 turns.
    """
    # Frozen objects are never collected, so freeze only once, and only after `defer_collection`.
    # In any other process, it would leak each earlier command's files and sockets.
    if gc.get_threshold()[0] >= _STARTUP_THRESHOLD:
        gc.freeze()
        gc.set_threshold(_RUNNING_THRESHOLD)
    if is_server:
        gc.set_threshold(_RUNNING_THRESHOLD, 1, 1)


def skip_final_collection() -> None:
    """Keep the interpreter from traversing every object when it exits."""
    gc.freeze()


def import_without_gc(module_name: str) -> ModuleType:
    """Import `module_name` with garbage collection disabled, which saves a quarter of the time."""
    if module_name in sys.modules or not gc.isenabled():
        return import_module(module_name)
    gc.disable()
    try:
        return import_module(module_name)
    finally:
        # Move the new objects to the oldest generation without traversing them. Skip this if the
        # host process has frozen objects, because `gc.unfreeze` would release those too.
        if not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()
        gc.enable()
