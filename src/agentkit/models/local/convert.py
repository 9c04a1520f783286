"""Conversion of SmolLM2 and SmolLM3 safetensors to 8-bit GGUF."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from agentkit.errors import AgentkitError

Q8_0 = gguf.GGMLQuantizationType.Q8_0
# llama.cpp's architecture and pre-tokenizer, by `model_type` and the tokenizer's pre-tokenizers.
_FAMILIES = {
    ("llama", "Digits", "ByteLevel"): ("llama", "smollm"),
    ("smollm3", "Split", "ByteLevel"): ("smollm3", "llama-bpe"),
}


def convert_to_gguf(
    source_directory: Path, target: Path, report_progress: Callable[[int, int], None]
) -> None:
    """Write the model in `source_directory` to the GGUF file `target`.

    Args:
        report_progress: Called with the source bytes converted so far, and their total.

    Raises:
        AgentkitError: `source_directory` does not hold a chat model of a supported family.
    """
    try:
        config, tokenizer = (
            json.loads((source_directory / name).read_bytes())
            for name in ("config.json", "tokenizer.json")
        )
        chat_template = _read_chat_template(source_directory)
        pre_tokenizers = [step["type"] for step in tokenizer["pre_tokenizer"]["pretokenizers"]]
        family = _FAMILIES.get((config["model_type"], *pre_tokenizers))
    except OSError, ValueError, KeyError, TypeError:
        family = None
    if family is None or config.get("rope_scaling"):
        raise AgentkitError(
            "Only SmolLM2 and SmolLM3 chat models are converted. "
            "For any other, name a GGUF repository or file."
        )
    architecture, pre_tokenizer = family
    writer = gguf.GGUFWriter(target, architecture, use_temp_file=True)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_chat_template(chat_template)
    _add_hyperparameters(writer, config)
    _add_tokenizer(writer, config, tokenizer, pre_tokenizer)
    tensor_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_counts = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    shards = sorted(source_directory.glob("model*.safetensors"))
    converted_bytes, total_bytes = 0, sum(shard.stat().st_size for shard in shards)
    for name, weights, byte_count in (
        tensor for shard in shards for tensor in _read_tensors(shard)
    ):
        module_name = name.split(".")[-2]
        if head_count := head_counts.get(module_name):
            # llama.cpp rotates neighbouring rows of a head, where transformers rotates its halves.
            half_blocks = weights.reshape(head_count, 2, -1, weights.shape[1])
            weights = half_blocks.swapaxes(1, 2).reshape(weights.shape)
        gguf_name = str(tensor_names.get_name(name, try_suffixes=(".weight",)))
        if weights.ndim == 1:
            writer.add_tensor(gguf_name, weights)
        else:
            writer.add_tensor(gguf_name, gguf.quantize(weights, Q8_0), raw_dtype=Q8_0)
        converted_bytes += byte_count
        report_progress(converted_bytes, total_bytes)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _read_chat_template(source_directory: Path) -> str:
    template_path = source_directory / "chat_template.jinja"
    if template_path.exists():
        return template_path.read_text(encoding="utf-8")
    tokenizer_config = json.loads((source_directory / "tokenizer_config.json").read_bytes())
    return str(tokenizer_config["chat_template"])


def _read_tensors(path: Path) -> Iterator[tuple[str, NDArray[np.float32], int]]:
    """Yield each tensor's name, values and stored size in bytes."""
    # Read here because numpy, and so the safetensors package, has no bfloat16.
    data = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if name == "__metadata__":
            continue
        raw_bytes = data[start + entry["data_offsets"][0] : start + entry["data_offsets"][1]]
        if entry["dtype"] == "BF16":
            values = (raw_bytes.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
        else:
            values = raw_bytes.view({"F16": "<f2", "F32": "<f4"}[entry["dtype"]]).astype(np.float32)
        yield name, np.asarray(values).reshape(entry["shape"]), len(raw_bytes)


def _add_hyperparameters(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _add_tokenizer(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any], pre_tokenizer: str
) -> None:
    added_tokens = tokenizer["added_tokens"]
    token_ids = tokenizer["model"]["vocab"] | {
        added_token["content"]: added_token["id"] for added_token in added_tokens
    }
    tokens = sorted(token_ids, key=token_ids.get)
    added_types = {
        token["content"]: gguf.TokenType.CONTROL
        if token["special"]
        else gguf.TokenType.USER_DEFINED
        for token in added_tokens
    }
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types([added_types.get(token, gguf.TokenType.NORMAL) for token in tokens])
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
