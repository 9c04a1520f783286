"""SmolLM2-135M weights for integration tests of the llama.cpp server."""

from agentkit import AgentkitError
from agentkit.models.local.weights import fetch_weights

from support import skip_missing_dependency

TINY_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def fetch_tiny_weights():
    """Return the GGUF file, which is downloaded and converted once for each machine."""
    try:
        return fetch_weights(TINY_MODEL, lambda _: None)[1]
    except AgentkitError:
        skip_missing_dependency(TINY_MODEL)
