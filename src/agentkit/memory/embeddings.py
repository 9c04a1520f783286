"""Text embeddings from a small, locally run ONNX model."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from agentkit.errors import AgentkitError
from agentkit.home import HomeDirectories
from agentkit.text.sanitize import format_single_line

Vectors = NDArray[np.float32]

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
NO_MODEL = "none"
MAX_TOKENS = 128
MAX_UNKNOWN_TOKEN_RATIO = 0.2
_MODEL_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")

_load_lock = threading.Lock()
_encoders: dict[str, _Encoder | None] = {NO_MODEL: None}


def embed_texts(
    texts: Sequence[str], model_name: str | None = None, notify: Callable[[str], None] | None = None
) -> Vectors | None:
    """Return a unit vector for each of `texts`, or None if the model is unavailable.

    A text in a script that the tokenizer does not cover gets a zero vector. The first call may
    download the model, and reports that through `notify`. Loading is attempted once per process.
    """
    model_name = model_name or DEFAULT_MODEL
    with _load_lock:
        if model_name not in _encoders:
            if find_spec("onnxruntime"):
                _encoders[model_name] = _load_encoder(model_name, notify or (lambda _: None))
            elif notify:
                _encoders[model_name] = None
                _report_missing_runtime(notify)
    if (encoder := _encoders.get(model_name)) is None:
        return None
    return np.array([encoder.embed_text(text) for text in texts], np.float32)


def _report_missing_runtime(notify: Callable[[str], None]) -> None:
    """Call `notify` unless a marker file shows that an earlier process already did."""
    with suppress(AgentkitError, OSError):
        try:
            (HomeDirectories.from_environment().data / "onnxruntime-notice").touch(exist_ok=False)
        except FileExistsError:
            return
    notify(
        "Memory search uses keywords only, because onnxruntime is not installed. "
        "For semantic search, install agentkit on Python 3.14."
    )


def _load_encoder(model_name: str, notify: Callable[[str], None]) -> _Encoder | None:
    try:
        return _Encoder(*_fetch_model_files(model_name, notify))
    except Exception as error:
        # The exceptions of huggingface_hub and onnxruntime have no common base class.
        cause = format_single_line(str(error), 100)
        notify(f"Memory search uses keywords only, because {model_name} failed to load: {cause}")
        return None


def _fetch_model_files(model_name: str, notify: Callable[[str], None]) -> list[str]:
    if model_name.startswith(("/", "~", ".")) or Path(model_name).is_absolute():
        return [str(Path(model_name).expanduser() / name) for name in _MODEL_FILES]
    import huggingface_hub as hub

    cached_paths = [hub.try_to_load_from_cache(model_name, name) for name in _MODEL_FILES]
    if all(isinstance(path, str) for path in cached_paths):
        return [*map(str, cached_paths)]
    notify(f"Downloading {model_name} (once) for semantic search.")
    hub.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    with hub.utils.disable_progress_bars():  # type: ignore[attr-defined]
        return [str(hub.hf_hub_download(model_name, name)) for name in _MODEL_FILES]


class _Encoder:
    def __init__(self, tokenizer_path: str, weights_path: str) -> None:
        # Official onnxruntime builds send telemetry unless this is set before the import.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        mutable_tokenizer = Tokenizer.from_file(tokenizer_path)
        mutable_tokenizer.padding, mutable_tokenizer.truncation = (
            None,
            Truncation(max_length=MAX_TOKENS),
        )
        self._tokenizer = mutable_tokenizer.compile()
        options = onnxruntime.SessionOptions()
        # One sentence is too small to parallelize, and idle threads would busy-wait.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            weights_path, options, ["CPUExecutionProvider"]
        )
        self._input_names = [model_input.name for model_input in self._session.get_inputs()]

    def embed_text(self, text: str) -> Vectors:
        # Batch size 1: a quantized model's output depends on the other inputs in the batch.
        token_ids = self._tokenizer.encode(
            text[: MAX_TOKENS * 10].encode(errors="replace").decode()
        ).ids
        input_ids = np.array([token_ids], np.int64)
        inputs = {
            "input_ids": input_ids,
            "attention_mask": input_ids * 0 + 1,
            "token_type_ids": input_ids * 0,
        }
        hidden_states = self._session.run(None, {name: inputs[name] for name in self._input_names})[
            0
        ]
        vector: Vectors = hidden_states[0].mean(axis=0)
        tokens = self._tokenizer.decode_tokens(token_ids)
        if tokens.count("[UNK]") > MAX_UNKNOWN_TOKEN_RATIO * len(tokens):
            return np.zeros_like(vector)
        return vector / np.linalg.norm(vector)
