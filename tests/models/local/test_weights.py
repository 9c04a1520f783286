"""Tests of weight selection and download."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from agentkit.models.local.cache import (
    DEFAULT_MODELS,
    LEGACY_MODEL,
    find_default_weights,
    get_cache_directory,
)

from support.cli import run_cli_subprocess

QWEN, SMOLLM3_GGUF, SMOLLM3_SAFETENSORS = DEFAULT_MODELS
SHARDS = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]

pytestmark = pytest.mark.usefixtures("hub")


def get_snapshot_directory(repository):
    name = f"models--{repository.replace('/', '--')}"
    return Path(os.environ["HF_HOME"], "hub", name, "snapshots", "a" * 40)


def create_files(directory, *names):
    directory.mkdir(parents=True, exist_ok=True)
    for name in names:
        (directory / name).write_text("not a model")


def test_a_failed_download_is_reported_in_one_line():
    result = run_cli_subprocess("ask", "Hello")
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    for text in (*DEFAULT_MODELS, "HTTP 403", "OPENAI_API_KEY"):
        assert text in result.stderr


def test_the_best_cached_default_is_used():
    snapshot = get_snapshot_directory(SMOLLM3_SAFETENSORS)
    create_files(snapshot, "config.json", "tokenizer.json", SHARDS[0])
    assert find_default_weights() is None
    create_files(snapshot, SHARDS[1])
    assert find_default_weights() == (SMOLLM3_SAFETENSORS, snapshot)
    create_files(get_snapshot_directory(SMOLLM3_GGUF), "small.gguf")
    assert "small.gguf" in run_cli_subprocess("doctor").stdout
    create_files(get_snapshot_directory(QWEN), "Qwen3-4B-Q8_0.gguf", "Qwen3-4B-Q4_K_M.gguf")
    result = run_cli_subprocess("ask", "Hello")
    assert result.exit_code == 1
    assert "Q4_K_M.gguf" in result.stderr.splitlines()[-1]


def test_the_legacy_model_is_kept_until_a_default_is_downloaded(hub):
    create_files(get_cache_directory(LEGACY_MODEL), "0123456789ab-q8_0.gguf")
    result = run_cli_subprocess("ask", "Hello")
    assert "0123456789ab-q8_0.gguf" in result.stderr
    assert "model download" not in result.stderr
    assert hub.requested_paths == []
    hub.repositories[SMOLLM3_GGUF] = {"f16.gguf": b"large", "Q4_K_M.gguf": b"small"}
    report = run_cli_subprocess("model", "download", "--json").json
    assert (report["model"], Path(report["weights_path"]).read_bytes()) == (SMOLLM3_GGUF, b"small")
    assert find_default_weights()[0] == SMOLLM3_GGUF


def test_shards_download_with_their_total_size_despite_a_huge_timeout(hub, monkeypatch):
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "1500000000")
    expected_files = dict.fromkeys(["config.json", "tokenizer.json", "chat_template.jinja"], b"{}")
    expected_files |= {name: name[10].encode() * 30_000_000 for name in SHARDS}
    hub.repositories[SMOLLM3_SAFETENSORS] = expected_files | {"README.md": b"unused"}
    lines = run_cli_subprocess("ask", "Hello").stderr.splitlines()
    assert lines[0] == f"Downloading {SMOLLM3_SAFETENSORS} (0.1 GB, once)"
    assert lines[1].startswith("Only SmolLM2 and SmolLM3")
    snapshot = get_snapshot_directory(SMOLLM3_SAFETENSORS)
    assert {path.name for path in snapshot.iterdir()} == set(expected_files)


@pytest.mark.parametrize("variable", ["HF_HOME", "HF_ASSETS_CACHE", "XDG_CACHE_HOME"])
def test_the_cache_directory_matches_the_hub_library(variable, tmp_path, monkeypatch):
    monkeypatch.delenv("HF_HOME")
    monkeypatch.setenv(variable, str(tmp_path / "cache"))
    program = "import huggingface_hub as h; print(h.cached_assets_path('agentkit','models','a/b'))"
    expected_path = subprocess.check_output([sys.executable, "-c", program], text=True).strip()
    assert str(get_cache_directory("a/b")) == expected_path
