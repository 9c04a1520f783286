"""Resolution of a model's weights to a GGUF file, with cached download and conversion."""

import hashlib
import re
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from agentkit.errors import AgentkitError
from agentkit.models.local.cache import (
    DEFAULT_MODELS,
    find_cached_weights,
    find_default_weights,
    get_cache_directory,
)
from agentkit.store.events import EphemeralEvent

if TYPE_CHECKING:
    from agentkit.models.model import Notify


def fetch_weights(source: str | None, notify: Notify) -> tuple[str, Path]:
    """Return the name and GGUF file of the path or repository `source`, or of a default model."""
    if not (weights := find_weights(source)):
        from agentkit.models.local.download import download_first_available

        weights = download_first_available([source] if source else list(DEFAULT_MODELS), notify)
    name, path = weights
    return name, ensure_gguf(name, path, notify)


def find_weights(source: str | None) -> tuple[str, Path] | None:
    """Return the name and the GGUF file or safetensors directory, if no download is needed."""
    if not source:
        return find_default_weights()
    if (path := Path(source).expanduser().resolve()).exists():
        return Path(source).name.removesuffix(".gguf") or path.name, path
    if source.endswith(".gguf") or not re.fullmatch(r"\w[\w.-]*/[\w.-]+", source):
        raise AgentkitError(f"There is no model at {source}. Check AGENTKIT_MODEL.")
    cached_path = find_cached_weights(source)
    return (source, cached_path) if cached_path else None


def ensure_gguf(model_name: str, source: Path, notify: Notify) -> Path:
    """Return `source` if it is a file, or else the conversion of the safetensors in it."""
    if not source.is_dir():
        return source
    shards = [(str(path), path.stat().st_mtime_ns) for path in sorted(source.glob("*.safetensors"))]
    digest = hashlib.sha256(repr(shards).encode()).hexdigest()[:12]
    directory = get_cache_directory(model_name)
    directory.mkdir(parents=True, exist_ok=True)
    with FileLock(directory / "lock"):
        # Version 0.1 appended "-q8_0" to the digest.
        if converted_path := next(directory.glob(f"{digest}*.gguf"), None):
            return converted_path
        from agentkit.models.local.convert import convert_to_gguf

        for stale_path in directory.glob("*.gguf"):
            stale_path.unlink()
        partial_path, text = directory / f"{digest}.part", "Converting the model (once)"
        convert_to_gguf(
            source,
            partial_path,
            lambda *counts: notify(EphemeralEvent("progress", text, "model", *counts)),
        )
        return partial_path.replace(directory / f"{digest}.gguf")
