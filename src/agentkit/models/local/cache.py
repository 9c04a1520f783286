"""Lookup of model weights in the Hugging Face cache.

The REPL calls this before its first prompt, so it imports only the standard library.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

# Best first, with each one's download size in GB.
DEFAULT_MODELS = {
    "Qwen/Qwen3-4B-GGUF": 2.5,
    "ggml-org/SmolLM3-3B-GGUF": 1.9,
    "HuggingFaceTB/SmolLM3-3B": 6.2,
}
# Used if it is already converted and no default is cached. Never downloaded as a default.
LEGACY_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_PREFERRED_QUANTIZATIONS = ("q4_k_m", "q8_0", "")


def get_cache_directory(model_name: str) -> Path:
    """Return the directory for a model's derived files, which all agentkit homes share."""
    return _get_cache_root("assets") / "agentkit" / "models" / re.sub(r"[ /\\]", "--", model_name)


def find_default_weights() -> tuple[str, Path] | None:
    """Return the repository and weights of the highest-ranked cached default model."""
    for repository in DEFAULT_MODELS:
        if path := find_cached_weights(repository):
            return repository, path
    path = _find_cached_gguf(LEGACY_MODEL)
    return (LEGACY_MODEL, path) if path else None


def find_cached_weights(repository: str) -> Path | None:
    """Return the repository's GGUF file, or else its complete directory of safetensors."""
    snapshots = filter(_is_complete_snapshot, _list_snapshots(repository))
    return _find_cached_gguf(repository) or next(snapshots, None)


def select_gguf(file_names: Iterable[str]) -> str | None:
    """Return the GGUF model file with the most preferred quantization."""
    names = [name for name in file_names if name.endswith(".gguf") and "mmproj" not in name]
    matches = (name for kind in _PREFERRED_QUANTIZATIONS for name in names if kind in name.lower())
    return next(matches, None)


def _find_cached_gguf(repository: str) -> Path | None:
    directories = [*_list_snapshots(repository), get_cache_directory(repository)]
    paths = (path for directory in directories for path in directory.glob("*.gguf"))
    name = select_gguf(str(path) for path in paths if path.exists())
    return Path(name) if name else None


def _list_snapshots(repository: str) -> list[Path]:
    directory = _get_cache_root("hub") / f"models--{repository.replace('/', '--')}"
    return sorted(directory.glob("snapshots/*"))


def _is_complete_snapshot(directory: Path) -> bool:
    shards = [path for path in directory.glob("model*.safetensors") if path.exists()]
    match = re.search(r"-of-(\d+)", shards[0].name) if shards else None
    expected_shard_count = int(match[1]) if match else 1
    has_metadata = all((directory / name).exists() for name in ("config.json", "tokenizer.json"))
    return has_metadata and len(shards) == expected_shard_count


def _get_cache_root(kind: str) -> Path:
    """Return huggingface_hub's "hub" or "assets" directory, without its slow import."""
    environ = os.environ
    home = environ.get("HF_HOME") or f"{environ.get('XDG_CACHE_HOME', '~/.cache')}/huggingface"
    name = f"{kind.upper()}_CACHE"
    root = environ.get(f"HF_{name}") or environ.get(f"HUGGINGFACE_{name}") or f"{home}/{kind}"
    return Path(os.path.expandvars(root)).expanduser().absolute()
