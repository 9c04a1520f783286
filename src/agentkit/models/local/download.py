"""Model download from the Hugging Face hub, with progress events."""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import huggingface_hub as hub
from huggingface_hub import constants
from tqdm import tqdm

from agentkit.errors import AgentkitError
from agentkit.models.local.cache import select_gguf
from agentkit.store.events import EphemeralEvent
from agentkit.text.sanitize import format_single_line

if TYPE_CHECKING:
    from agentkit.models.model import Notify

MAX_ETAG_TIMEOUT = 600
_CONVERSION_INPUT = re.compile(
    r"config\.json|tokenizer(_config)?\.json|chat_template\.jinja|model[\w-]*\.safetensors"
)


def download_first_available(repositories: Sequence[str], notify: Notify) -> tuple[str, Path]:
    """Download the first available repository, and return it with the path of its weights."""
    hub.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    # HF_HUB_ETAG_TIMEOUT overrides the `etag_timeout` argument, and a huge value overflows.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, MAX_ETAG_TIMEOUT)
    causes = []
    for repository in repositories:
        try:
            return repository, _download_repository(repository, notify)
        except AgentkitError:
            raise
        except Exception as error:
            # The hub raises OSError, ValueError, RuntimeError and its HTTP client's own errors.
            status = getattr(getattr(error, "response", None), "status_code", None)
            cause = f"HTTP {status}" if status else format_single_line(str(error), 100)
            causes.append(f"{repository} ({cause})")
    raise AgentkitError(
        f"Cannot download {' or '.join(causes)}. Check the network, set OPENAI_API_KEY or "
        "OPENAI_BASE_URL, or name a file with AGENTKIT_MODEL=local:PATH.gguf."
    )


def _download_repository(repository: str, notify: Notify) -> Path:
    file_names = hub.list_repo_files(repository)
    gguf_name = select_gguf(file_names)
    file_names = [gguf_name] if gguf_name else list(filter(_CONVERSION_INPUT.fullmatch, file_names))
    if not any(name.endswith((".gguf", ".safetensors")) for name in file_names):
        raise AgentkitError(f"{repository} has no GGUF or safetensors weights. Choose another.")
    # The shards come last, because a snapshot that has them all counts as complete.
    file_names.sort(key=lambda name: name.endswith(".safetensors"))
    urls = [hub.hf_hub_url(repository, name) for name in file_names]
    timeout = constants.HF_HUB_ETAG_TIMEOUT
    sizes = [hub.get_hf_file_metadata(url, timeout=timeout).size or 0 for url in urls]
    text = f"Downloading {repository} ({sum(sizes) / 1e9:.1f} GB, once)"
    completed_bytes = 0

    class ProgressReporter(tqdm):  # type: ignore[type-arg]
        def __init__(self, **options: Any) -> None:
            options |= {"file": io.StringIO(), "disable": False}
            super().__init__(**options)

        def display(self, *_: Any, **__: Any) -> bool:
            notify(EphemeralEvent("progress", text, "model", completed_bytes + self.n, sum(sizes)))
            return True

    for name, size in zip(file_names, sizes, strict=True):
        path = Path(str(hub.hf_hub_download(repository, name, tqdm_class=ProgressReporter)))
        completed_bytes += size
    return path if gguf_name else path.parent
