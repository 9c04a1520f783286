"""Prompt cache that assigns each fixed prefix a llama.cpp slot and persists it to disk.

A request runs in the slot of its prefix, so the conversation after the prefix also stays cached.
Other requests use a slot other than the first prefix's. Only prefixes are written to disk.
"""

import json
import operator
import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

import httpx2
from filelock import FileLock

from agentkit.models.local.llama_server import SLOTS
from agentkit.models.local.server_control import compute_digest
from agentkit.models.local.server_state import ServerFiles, ServerState
from agentkit.models.model import Notify
from agentkit.models.remote.openai_compatible import LLAMA_HEADERS
from agentkit.store.events import EphemeralEvent

MAX_SAVED_PREFIXES = 6

type Messages = Sequence[dict[str, Any]]
type Request = dict[str, Any]


class PromptCache:
    def __init__(self, files: ServerFiles, notify: Notify) -> None:
        self._files, self._notify = files, notify
        self._prefix_requests: dict[str, Request] = {}

    def add_prefix(self, server: ServerState, messages: Messages, tools: Sequence[Any]) -> None:
        """Load a prefix into a slot, and route the requests that start with it there."""
        # Some chat templates reject a conversation that does not end with a user message.
        request: Request = {"messages": [*messages, {"role": "user", "content": ""}]}
        if tools:
            request["tools"] = list(tools)
        self._prefix_requests[_join_messages(messages)] = request
        self._ensure_loaded(server, request)

    def select_slot(self, server: ServerState, messages: Messages) -> int:
        """Return the slot for a request, and reload its prefix if it was evicted."""
        text = _join_messages(messages)
        prefixes = [prefix for prefix in list(self._prefix_requests) if text.startswith(prefix)]
        if not prefixes:
            return self._release_secondary_slot(server)
        return self._ensure_loaded(server, self._prefix_requests[max(prefixes, key=len)])

    def _ensure_loaded(self, server: ServerState, request: Request) -> int:
        # The pid keeps an entry from applying to a later server.
        key = compute_digest([server.pid, request])
        # A cache failure costs only time, and a server failure is reported by the next request.
        with suppress(httpx2.HTTPError, OSError), FileLock(self._files.directory / "slots.lock"):
            slots = self._read_slots()
            slot = slots.pop(key, None)
            if slot is None:
                free_slots = [index for index in SLOTS if index not in slots.values()]
                slot = free_slots[0] if free_slots else slots.pop(next(iter(slots)))
                # Recorded first, because an interrupted load also overwrites the slot.
                self._files.slots_path.write_text(json.dumps(slots))
                self._load_prefix(server, request, slot)
            self._files.slots_path.write_text(json.dumps(slots | {key: slot}))
            return slot
        return SLOTS[-1]

    def _release_secondary_slot(self, server: ServerState) -> int:
        """Return a slot other than the first prefix's, and record that it holds no prefix."""
        first_key = compute_digest([server.pid, next(iter(self._prefix_requests.values()), None)])
        with FileLock(self._files.directory / "slots.lock"):
            slots = self._read_slots()
            slot = next(index for index in reversed(SLOTS) if index != slots.get(first_key))
            kept_slots = {key: index for key, index in slots.items() if index != slot}
            self._files.slots_path.write_text(json.dumps(kept_slots))
        return slot

    def _read_slots(self) -> dict[str, int]:
        """Return the slot of each loaded prefix, least recently used first."""
        try:
            return dict(json.loads(self._files.slots_path.read_bytes()))
        except FileNotFoundError, ValueError:
            return {}

    def _load_prefix(self, server: ServerState, request: Request, slot: int) -> None:
        headers = {"Authorization": f"Bearer {server.api_key}", **LLAMA_HEADERS}
        with httpx2.Client(
            base_url=str(server.url), headers=headers, timeout=3600, trust_env=False
        ) as client:
            prompt = client.post("/apply-template", json=request).raise_for_status().json()
            # llama.cpp accepts a file saved with other weights, and generates invalid output.
            fingerprint, directory = server.config.fingerprint, Path(server.config.prompt_directory)
            path = directory / f"{fingerprint}-{compute_digest(prompt)}.bin"
            if path.exists() and _run_slot_action(client, slot, "restore", path).is_success:
                path.touch()
                return
            # After a tool is added, for example, only the text from that point on is evaluated.
            if similar_path := _find_similar_prefix(directory, fingerprint, prompt["prompt"]):
                _run_slot_action(client, slot, "restore", similar_path)
            token_count = self._evaluate_prompt(client, request, slot)
            with suppress(OSError):
                _save_prefix(client, slot, path, prompt["prompt"], token_count)

    def _evaluate_prompt(self, client: httpx2.Client, request: Request, slot: int) -> int:
        """Evaluate `request` in `slot` with progress events, and return its token count."""
        body = request | {"id_slot": slot, "max_tokens": 1, "stream": True, "return_progress": True}
        token_count, text = 0, "Reading the prompts (first run only)"
        try:
            with client.stream("POST", "/v1/chat/completions", json=body) as response:
                for line in response.raise_for_status().iter_lines():
                    if '"prompt_progress"' in line:
                        progress = json.loads(line.removeprefix("data:"))["prompt_progress"]
                        processed_count, token_count = progress["processed"], progress["total"]
                        self._notify(
                            EphemeralEvent("progress", text, "model", processed_count, token_count)
                        )
        finally:
            self._notify(EphemeralEvent("progress", id="model"))
        return token_count


def _join_messages(messages: Messages) -> str:
    return "".join(f"\0{message['role']}\0{message.get('content')}" for message in messages)


def _find_similar_prefix(directory: Path, fingerprint: str, prompt: str) -> Path | None:
    """Return the saved prefix that has the longest common prefix with `prompt`."""
    shared_lengths = {
        path.with_suffix(".bin"): _count_shared_bytes(path.read_bytes(), prompt.encode())
        for path in directory.glob(f"{fingerprint}-*.txt")
    }
    return max(shared_lengths, key=shared_lengths.__getitem__, default=None)


def _count_shared_bytes(left_bytes: bytes, right_bytes: bytes) -> int:
    return sum(takewhile(bool, map(operator.eq, left_bytes, right_bytes, strict=False)))


def _save_prefix(
    client: httpx2.Client, slot: int, path: Path, prompt: str, token_count: int
) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_path = path.with_suffix(f".{os.getpid()}.part")
    try:
        response = _run_slot_action(client, slot, "save", partial_path)
        # A different token count means that a concurrent request overwrote the slot.
        if response.is_success and 0 < token_count == response.json()["n_saved"]:
            partial_path.replace(path)
            path.with_suffix(".txt").write_bytes(prompt.encode())
    finally:
        partial_path.unlink(missing_ok=True)
    saved_paths = [*path.parent.glob("*.bin"), *path.parent.glob("*.part")]
    saved_paths.sort(key=lambda saved_path: saved_path.stat().st_mtime, reverse=True)
    for stale_path in saved_paths[MAX_SAVED_PREFIXES:]:
        stale_path.with_suffix(".txt").unlink(missing_ok=True)
        stale_path.unlink()


def _run_slot_action(client: httpx2.Client, slot: int, action: str, path: Path) -> httpx2.Response:
    return client.post(f"/slots/{slot}?action={action}", json={"filename": path.name})
