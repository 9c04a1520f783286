"""The detached process that serves one model with llama.cpp, until it is stopped or idle.

Arguments: the server's state directory, and its `ServerConfig` as JSON.
"""

import json
import mmap
import os
import secrets
import struct
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

from agentkit.models.local.server_state import ServerConfig, ServerFiles, ServerState

# llama.cpp caches one prompt in each slot.
SLOTS = (0, 1)
POLL_INTERVAL = 0.5
MAX_METADATA_BYTES = 64 * 2**20
# A date in the prompt would invalidate the cache daily, and contradict AGENTKIT_NOW.
CONSTANT_DATE_MACRO = "{% macro strftime_now(format) %}given with each message{% endmacro %}"


def run_server(files: ServerFiles, config: ServerConfig) -> None:
    with files.create_process_lock().acquire(timeout=5):
        state = ServerState(config, os.getpid(), secrets.token_urlsafe(24))
        files.write_state(state)
        import xllamacpp

        server = xllamacpp.Server(build_params(config, state.api_key))
        state = replace(state, url=server.listening_address)
        files.write_state(state)
        wait_until_stopped_or_idle(files, state)
        # llama.cpp's own shutdown would wait for the current request.
        os._exit(0)


def build_params(config: ServerConfig, api_key: str) -> Any:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = config.weights_path
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [api_key]
    params.default_template_kwargs = {"enable_thinking": "false"}
    params.enable_reasoning = 0
    if "strftime_now" in (template := read_chat_template(Path(config.weights_path))):
        params.chat_template = CONSTANT_DATE_MACRO + template
    params.n_parallel = len(SLOTS)
    params.n_ctx = len(SLOTS) * config.window
    params.slot_save_path = config.prompt_directory + os.sep
    # The host prompt cache would move prompts between slots without the clients' knowledge.
    params.cache_ram_mib = 0
    params.cache_idle_slots = False
    # A request can be cancelled only between batches.
    params.n_batch = params.n_ubatch = 128
    # Calls copy from the prompt, so guessing their next tokens from it saves most of the steps.
    params.speculative.types = [
        xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE
    ]
    params.speculative.ngram_simple.size_n, params.speculative.ngram_simple.size_m = 2, 4
    if any("GPU" in device["type"].name for device in xllamacpp.get_device_info()):
        # The default n_gpu_layers=-1 offloads every layer. fit_params lowers that to what fits in
        # the GPU's memory, at the cost of a trial load.
        params.fit_params = True
    else:
        params.fit_params = False
        # On a CPU, these halve the time of attention for short batches after a long prefix.
        params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
        params.cache_type_k = xllamacpp.ggml_type.GGML_TYPE_Q8_0
    params.ui = params.warmup = False
    params.verbosity = 1
    return params


def read_chat_template(weights_path: Path) -> str:
    """Return the GGUF file's chat template, or "" if it has none."""
    # gguf.GGUFReader takes seconds, because it parses the whole vocabulary.
    key, string_type = b"tokenizer.chat_template", 8
    header = struct.pack("<Q", len(key)) + key + struct.pack("<I", string_type)
    with (
        weights_path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        if (offset := data.find(header, 0, MAX_METADATA_BYTES)) < 0:
            return ""
        data.seek(offset + len(header))
        return data.read(int.from_bytes(data.read(8), "little")).decode()


def wait_until_stopped_or_idle(files: ServerFiles, state: ServerState) -> None:
    last_busy_time = time.time()
    while files.state_path.exists():
        time.sleep(POLL_INTERVAL)
        if is_busy(state):
            last_busy_time = time.time()
            continue
        # Under the lock, a client either renews the lease in time or finds the state deleted.
        with suppress(TimeoutError), files.create_control_lock().acquire(blocking=False):
            if is_lease_expired(files, last_busy_time):
                files.state_path.unlink(missing_ok=True)


def is_lease_expired(files: ServerFiles, last_busy_time: float) -> bool:
    try:
        last_use_time = max(last_busy_time, files.lease_path.stat().st_mtime)
        return time.time() - last_use_time > float(files.lease_path.read_text())
    except OSError, ValueError:
        return True


def is_busy(state: ServerState) -> bool:
    headers = {"Authorization": f"Bearer {state.api_key}"}
    request = Request(f"{state.url}/slots", headers=headers)  # noqa: S310
    try:
        with build_opener(ProxyHandler({})).open(request, timeout=2) as response:
            return any(slot["is_processing"] for slot in json.load(response))
    except TimeoutError:
        # llama.cpp answers only between batches.
        return True
    except OSError:
        return False


if __name__ == "__main__":
    run_server(ServerFiles(Path(sys.argv[1])), ServerConfig(**json.loads(sys.argv[2])))
