"""Lifecycle of the model servers in an agentkit home, one per weights file."""

import hashlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import Timeout

from agentkit.errors import AgentkitError
from agentkit.home import HomeDirectories
from agentkit.models.local import llama_server
from agentkit.models.local.cache import get_cache_directory
from agentkit.models.local.server_state import ServerConfig, ServerFiles, ServerState
from agentkit.store.events import EphemeralEvent
from agentkit.text.sanitize import format_single_line

if TYPE_CHECKING:
    from agentkit.models.model import Notify

STOP_TIMEOUT = 3
# The server outlives the command, so it inherits only what Python and the GPU drivers need.
_INHERITED_VARIABLES = {"PATH", "HOME", "SYSTEMROOT", "TEMP", "TMPDIR", "PYTHONHOME", "PYTHONPATH"}
_INHERITED_PREFIXES = (
    *("LD_", "DYLD_", "OMP_", "GOMP_", "GGML_", "COVERAGE_PROCESS_"),
    *("CUDA_", "HIP_", "HSA_", "ROCR_", "VK_"),
)


def compute_digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


def build_server_config(model_name: str, weights_path: Path, window: int) -> ServerConfig:
    weights_path = weights_path.resolve()
    weights_stat = weights_path.stat()
    fingerprint = [
        [str(weights_path), weights_stat.st_size, weights_stat.st_mtime_ns],
        version("xllamacpp"),
        Path(llama_server.__file__).read_text(encoding="utf-8"),
    ]
    prompt_directory = get_cache_directory(model_name) / "prompts"
    return ServerConfig(
        model_name, str(weights_path), str(prompt_directory), window, compute_digest(fingerprint)
    )


def get_server_files(home: HomeDirectories, config: ServerConfig) -> ServerFiles:
    return ServerFiles(home.data / "model-servers" / compute_digest(config.weights_path))


def list_server_files(home: HomeDirectories) -> list[ServerFiles]:
    return [ServerFiles(directory) for directory in sorted(home.data.glob("model-servers/*/"))]


def ensure_server(
    files: ServerFiles, config: ServerConfig, idle_timeout: float, notify: Notify
) -> ServerState:
    """Return the state of a ready server, starting one if needed, and renew its lease."""
    files.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    with files.create_control_lock():
        state = files.read_state() if files.is_running() else None
        if not (state and state.url and state.config == config):
            notify(EphemeralEvent("progress", f"Loading {config.model_name}", "model"))
            try:
                _terminate_process(files)
                state = _start_process(files, config)
            finally:
                notify(EphemeralEvent("progress", id="model"))
        files.lease_path.write_text(str(idle_timeout))
        return state


def stop_server(files: ServerFiles) -> ServerState | None:
    """Stop the server and wait for its exit. Return its state, or None if it was not running."""
    with files.create_control_lock():
        return _terminate_process(files)


def _terminate_process(files: ServerFiles) -> ServerState | None:
    state = files.read_state() if files.is_running() else None
    files.state_path.unlink(missing_ok=True)
    if not _wait_for_exit(files) and state:
        with suppress(ProcessLookupError):
            os.kill(state.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        _wait_for_exit(files)
    files.slots_path.unlink(missing_ok=True)
    return state


def _wait_for_exit(files: ServerFiles) -> bool:
    with suppress(Timeout), files.create_process_lock().acquire(timeout=STOP_TIMEOUT):
        return True
    return False


def _start_process(files: ServerFiles, config: ServerConfig) -> ServerState:
    Path(config.prompt_directory).mkdir(parents=True, exist_ok=True)
    # Threads that spin for long while they wait are many times slower on a busy machine.
    environment = {"GOMP_SPINCOUNT": "3000"} | {
        name: value
        for name, value in os.environ.items()
        if name in _INHERITED_VARIABLES or name.startswith(_INHERITED_PREFIXES)
    }
    arguments = [str(files.directory), json.dumps(asdict(config))]
    with files.log_path.open("wb") as log:
        process = subprocess.Popen(  # noqa: S603
            [sys.executable, "-P", "-m", llama_server.__name__, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=files.directory.anchor,
            env=environment,
            # Neither Ctrl-C nor closing the terminal may reach the server.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
            | getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    # Reaps the server if it exits before this process does.
    threading.Thread(target=process.wait, daemon=True).start()
    while True:
        has_exited = process.returncode is not None
        if (state := files.read_state()) and state.url and state.config == config:
            return state
        if has_exited:
            raise _build_load_error(files, config, process.returncode)
        time.sleep(0.02)


def _build_load_error(files: ServerFiles, config: ServerConfig, exit_code: int) -> AgentkitError:
    lines = files.log_path.read_text(errors="replace").splitlines() or [f"exit code {exit_code}"]
    cause = lines[-1] if lines[0].startswith("Traceback") else lines[0]
    return AgentkitError(
        f"Cannot load {config.weights_path} ({format_single_line(cause, 160)}). "
        "It must be a complete GGUF chat model that fits in memory; if it is corrupt, delete it."
    )
