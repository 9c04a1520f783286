"""End-to-end CLI tests with the smallest SmolLM2 as the embedded model."""

import shutil
from pathlib import Path

import pytest

from support.cli import run_cli, run_cli_subprocess
from support.tiny_model import TINY_MODEL, fetch_tiny_weights


@pytest.fixture
def safetensors_directory(tmp_path, monkeypatch):
    import huggingface_hub as hub

    fetch_tiny_weights()
    snapshot = Path(hub.try_to_load_from_cache(TINY_MODEL, "config.json")).parent
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    return shutil.copytree(snapshot, tmp_path / "tiny")


def test_second_run_skips_conversion_loading_and_prefix_evaluation(safetensors_directory, tmp_path):
    arguments = ["ask", "Hello", "--model", f"local:{safetensors_directory}", "--json"]
    arguments += ["--max-iterations", "1"]
    first_result, second_result = run_cli_subprocess(*arguments), run_cli_subprocess(*arguments)
    for result in (first_result, second_result):
        assert result.json["usage"]["output_tokens"] > 0
    for text in ("Converting", "Loading", "first run only"):
        assert (text in first_result.stderr, text in second_result.stderr) == (True, False), text
    (converted_path,) = tmp_path.glob("hub/**/*.gguf")
    assert "q8_0" not in converted_path.name


def test_a_model_name_without_an_endpoint_is_reported():
    assert "write local:llama3" in run_cli("ask", "Hello", "--model", "llama3").stderr
