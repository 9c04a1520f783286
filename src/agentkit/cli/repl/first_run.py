"""First-run check for a configured model. It runs before the prompt, so it avoids slow imports."""

import os
import re
from contextlib import suppress
from pathlib import Path

from agentkit.cli.terminal import print_stdout
from agentkit.home import HomeDirectories
from agentkit.models.local.cache import LEGACY_MODEL, find_default_weights

_MODEL_VARIABLES = ("OPENAI_API_KEY", "OPENAI_BASE_URL", "AGENTKIT_MODEL")
_MODEL_KEYS = "|".join([*_MODEL_VARIABLES, "model", "base_url"])
_MODEL_ASSIGNMENT = rf"(?m)^[ \t]*(export +)?({_MODEL_KEYS})[ \t]*=[ \t'\"]*[^\s#'\"]"


def offer_model_setup() -> None:
    """Run the setup if no model is configured or cached, or suggest replacing the legacy one."""
    if _has_model_setting():
        return
    weights = find_default_weights()
    if weights is None:
        from agentkit.cli.repl.model_setup import run_model_setup

        run_model_setup()
    elif weights[0] == LEGACY_MODEL:
        print_stdout(
            "A better embedded model is available. To get it, run `agentkit model download`."
        )


def _has_model_setting() -> bool:
    # Searches the text, because `Settings.load` would delay the prompt by importing pydantic.
    if any(os.environ.get(name, "").strip() for name in _MODEL_VARIABLES):
        return True
    home, workspace = HomeDirectories.from_environment(), Path.cwd().resolve()
    for directory in (home.config, workspace) if home.is_trusted(workspace) else (home.config,):
        for path in (directory / ".env", directory / "agentkit.toml"):
            with suppress(OSError, UnicodeError):
                if path.is_file() and re.search(_MODEL_ASSIGNMENT, path.read_text("utf-8-sig")):
                    return True
    return False
