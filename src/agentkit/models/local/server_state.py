"""State files for model server discovery, shared by the client and server processes."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout


@dataclass(frozen=True)
class ServerConfig:
    """Startup parameters of a server. A running server with a different config is replaced."""

    model_name: str
    weights_path: str
    prompt_directory: str
    window: int
    fingerprint: str
    """Digest of the weights file, the xllamacpp version and the server's own code."""


@dataclass(frozen=True)
class ServerState:
    config: ServerConfig
    pid: int
    api_key: str = field(repr=False)
    url: str | None = None
    """None while the model is loading."""


class ServerFiles:
    """Paths in one server's state directory."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.state_path = directory / "state.json"
        """The server exits when this file is deleted."""
        self.lease_path = directory / "lease"
        """Holds the idle timeout in seconds. Clients rewrite it before each request."""
        self.slots_path = directory / "slots.json"
        self.log_path = directory / "server.log"

    def create_control_lock(self) -> FileLock:
        """Return the lock that serialises starting, stopping and renewing the lease."""
        return FileLock(self.directory / "control.lock")

    def create_process_lock(self) -> FileLock:
        """Return the lock that the server holds until it exits."""
        return FileLock(self.directory / "process.lock")

    def is_running(self) -> bool:
        # After a crash or a reboot, the recorded pid and port may belong to another program.
        try:
            with self.create_process_lock().acquire(blocking=False):
                return False
        except Timeout:
            return True

    def read_state(self) -> ServerState | None:
        """Return the recorded state, or None if the file is missing or incomplete."""
        try:
            values = json.loads(self.state_path.read_bytes())
            return ServerState(**values | {"config": ServerConfig(**values["config"])})
        except OSError, ValueError, TypeError, KeyError:
            return None

    def write_state(self, state: ServerState) -> None:
        descriptor = os.open(self.state_path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        with os.fdopen(descriptor, "w") as file:
            json.dump(asdict(state), file)
