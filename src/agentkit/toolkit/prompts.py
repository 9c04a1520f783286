"""Markdown prompt templates, which the user's and the workspace's `prompts/` override by name."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template

from agentkit.errors import AgentkitError, build_unknown_name_error
from agentkit.home import BUILTIN_DIRECTORY
from agentkit.settings import Settings


@dataclass(frozen=True)
class PromptLibrary:
    templates: dict[str, str]
    """Template text by relative path without `.md`, such as "system" or "agents/rooms"."""

    @classmethod
    def load(cls, settings: Settings) -> PromptLibrary:
        paths_by_name = {
            path.relative_to(directory).with_suffix("").as_posix(): path
            for directory in list_search_directories(settings, "prompts")
            for path in sorted(directory.rglob("*.md"))
        }
        return cls({name: _read_prompt_file(path) for name, path in paths_by_name.items()})

    def render_template(self, name: str, /, **values: object) -> str:
        """Return template `name` with its `$placeholders` replaced by `values`."""
        if name not in self.templates:
            raise build_unknown_name_error("prompt", name, self.templates)
        return Template(self.templates[name]).safe_substitute(values)

    @property
    def version(self) -> str:
        return hashlib.sha256(repr(sorted(self.templates.items())).encode()).hexdigest()[:8]


def list_search_directories(settings: Settings, directory_name: str) -> Sequence[Path]:
    """Return the distinct built-in, user and trusted-workspace paths of `directory_name`."""
    roots = [
        BUILTIN_DIRECTORY,
        settings.home.config,
        *([settings.workspace] if settings.is_trusted else []),
    ]
    return list(dict.fromkeys(root / directory_name for root in roots))


def _read_prompt_file(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeDecodeError) as error:
        raise AgentkitError(f"Cannot read the prompt {path} as UTF-8 text: {error}") from error
