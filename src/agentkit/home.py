"""Per-user configuration and data directories, and the workspace trust store."""

import json
import os
import stat
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from agentkit.destinations import Destination
from agentkit.errors import AgentkitError

_PACKAGE_DIRECTORY = Path(__file__).resolve().parent
# A wheel has tools/ and prompts/ inside the package; a checkout has them at the repository root.
BUILTIN_DIRECTORY = (
    _PACKAGE_DIRECTORY / "builtin"
    if (_PACKAGE_DIRECTORY / "builtin").is_dir()
    else _PACKAGE_DIRECTORY.parents[1]
)
MCP_FILE_NAMES = ("mcp.json", ".mcp.json")


@dataclass(frozen=True)
class HomeDirectories:
    config: Path
    """Directory of the user's `.env`, `agentkit.toml`, `tools/` and `prompts/`."""
    data: Path
    """Directory of the database, undo backups and REPL input history."""

    @classmethod
    def from_environment(cls, environ: Mapping[str, str] = os.environ) -> HomeDirectories:
        """Resolve the directories from `AGENTKIT_HOME` or the platform defaults, and create them.

        Raises:
            AgentkitError: If a directory is shared or cannot be created with mode 0700.
        """
        if home_override := environ.get("AGENTKIT_HOME"):
            config_directory = data_directory = Path(home_override).expanduser().resolve()
        else:
            import platformdirs

            config_directory = platformdirs.user_config_path("agentkit", appauthor=False).resolve()
            data_directory = platformdirs.user_data_path("agentkit", appauthor=False).resolve()
        for directory in {config_directory, data_directory}:
            try:
                directory.mkdir(mode=0o700, parents=True, exist_ok=True)
                mode = directory.stat().st_mode
                if mode & stat.S_ISVTX:
                    raise PermissionError(None, "it is shared between users")
                if mode & 0o077:
                    directory.chmod(0o700)
            except OSError as error:
                raise AgentkitError(
                    f"Cannot use {directory} as agentkit's home: {error.strerror}. "
                    "Set AGENTKIT_HOME to a directory that you own."
                ) from error
        return cls(config_directory, data_directory)

    def is_trusted(self, workspace: Path) -> bool:
        return (
            workspace in (BUILTIN_DIRECTORY, self.config)
            or self.get_trust_decision(workspace) is True
        )

    def get_trust_decision(self, workspace: Path) -> bool | None:
        """Return the stored trust decision for `workspace`, or None if there is none."""
        decision = self._read_trust_decisions().get(str(workspace))
        return None if decision is None else bool(decision)

    def get_approved_destinations(self, workspace: Path) -> frozenset[Destination]:
        decision = self._read_trust_decisions().get(str(workspace))
        return frozenset(decision if isinstance(decision, list) else ())

    def set_trust(
        self, workspace: Path, is_trusted: bool, destinations: Iterable[Destination] = ()
    ) -> None:
        """Store the decision. Trust approves `destinations` too; denial revokes every approval."""
        from filelock import FileLock

        with FileLock(self.data / "trust.lock"):
            approved = sorted(self.get_approved_destinations(workspace).union(destinations))
            decisions = self._read_trust_decisions()
            decisions[str(workspace)] = approved if is_trusted and approved else is_trusted
            temporary_path = self.data / "trust.tmp"
            temporary_path.write_text(json.dumps(decisions, indent=1))
            temporary_path.replace(self.data / "trust.json")

    def _read_trust_decisions(self) -> dict[str, bool | list[Destination]]:
        """Return the decisions by workspace. A list means trusted, with approved destinations."""
        path = self.data / "trust.json"
        try:
            return {
                workspace: [Destination(*pair) for pair in decision]
                if isinstance(decision, list)
                else decision is True
                for workspace, decision in dict(json.loads(path.read_bytes())).items()
            }
        except FileNotFoundError:
            return {}
        except (ValueError, TypeError) as error:
            raise AgentkitError(
                f"{path} is not a valid JSON object. Delete it, and run `agentkit trust` again in "
                "each trusted workspace."
            ) from error


def find_customization_files(workspace: Path) -> list[Path]:
    """Return the settings, tool and prompt files that are loaded once `workspace` is trusted."""
    candidate_paths = [workspace / name for name in (".env", "agentkit.toml", *MCP_FILE_NAMES)]
    candidate_paths += sorted(workspace.glob("tools/*.py")) + sorted(
        workspace.glob("prompts/**/*.md")
    )
    # Includes a symlink whose target cannot be inspected, because it may become readable later.
    return [
        path for path in candidate_paths if path.exists(follow_symlinks=False) and not path.is_dir()
    ]
