"""Optional use of ripgrep to select the files that a search must read, and to count matches."""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agentkit.workspace.file_walker import GENERATED_DIRECTORIES, SkippedPaths

MAX_MEMORY_BYTES = 600_000_000
# Marks of a file whose text differs from its bytes: NUL in a binary, compressed or UTF-16 file,
# an ANSI escape, the PDF signature, and a byte that is invalid in UTF-8.
_CONVERSION_MARKERS = (r"\x00", r"\x1b", "(?-i:%PDF-)")
_INVALID_BYTE_MARKER = r"\x{FFFD}"
# ripgrep reports skipped paths only in its debug log. A second walk would be much slower.
_SKIP_MESSAGE = re.compile(
    r"\d: ignoring (.*?): (?:Ignore\(IgnoreMatch\((\w+)|failed to pass \w+ filter)", re.DOTALL
)


@dataclass(frozen=True)
class Ripgrep:
    executable: str
    directory: Path
    pattern: str
    is_regex: bool
    ignore_case: bool
    use_gitignore: bool
    deadline: float

    @staticmethod
    def find_executable(workspace_root: Path) -> str | None:
        """Return the path of `rg`, unless it is missing or inside `workspace_root`."""
        path = shutil.which("rg")
        return path if path and not Path(path).resolve().is_relative_to(workspace_root) else None

    def list_candidates(self, skipped: SkippedPaths) -> list[str] | None:
        """Return the paths that may match, or None on failure. Add ignored paths to `skipped`."""
        options = ["--debug", *self._build_marker_options(), "-e", self._build_expression()]
        if (output := self._run_process(options)) is None:
            return None
        stdout, stderr = output
        paths = stdout.split("\0")[:-1]
        for message in re.split(r"(?m)^(?:rg: )?DEBUG\|", stderr):
            if not (match := _SKIP_MESSAGE.search(message)):
                continue
            path, rule_type = match.groups()
            if rule_type:
                skipped["generated" if rule_type == "Override" else "ignored by git"].append(path)
            else:
                # A symlink or special file. The scanner reports it.
                paths.append(path)
        return paths

    def count_plain_matches(self) -> dict[str, int]:
        """Return the number of matching lines in each matching file that needs no conversion."""
        marked_output = self._run_process(self._build_marker_options())
        count_output = self._run_process(["--count", "-e", self._build_expression()])
        if marked_output is None or count_output is None:
            return {}
        marked_paths = set(marked_output[0].split("\0"))
        return {
            path: int(count)
            for path, count in re.findall(r"([^\0]+)\0(\d+)\r?\n", count_output[0])
            if path not in marked_paths
        }

    def _build_expression(self) -> str:
        if self.is_regex:
            return self.pattern
        return "".join(rf"\x{{{ord(character):x}}}" for character in self.pattern)

    def _build_marker_options(self) -> list[str]:
        options = ["--files-with-matches", "--text"]
        options += [f"--regexp={marker}" for marker in _CONVERSION_MARKERS]
        # ASCII text has the same bytes in UTF-8 and in the 8-bit encodings.
        if not self.pattern.isascii() or (
            self.is_regex and re.search(r"[.\[]|\\[^d]", self.pattern)
        ):
            options += ["--encoding=utf-8", f"--regexp={_INVALID_BYTE_MARKER}"]
        return options

    def _run_process(self, options: list[str]) -> tuple[str, str] | None:
        """Run ripgrep with `options` and return its stdout and stderr, or None if it failed."""
        command = [self.executable, "--no-config", "--null", "--hidden", "--no-require-git"]
        command += [f"--glob=!{name}/" for name in GENERATED_DIRECTORIES]
        command += ["--ignore-case" if self.ignore_case else "--case-sensitive"]
        command += ["--crlf"] if self.is_regex else []
        command += [] if self.use_gitignore else ["--no-ignore"]
        try:
            with subprocess.Popen(  # noqa: S603 - the pattern is one argument, after -e
                [*command, *options, "--", self.directory],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            ) as process:
                try:
                    _limit_memory(process.pid)
                    stdout, stderr = process.communicate(timeout=self.deadline - time.monotonic())
                finally:
                    process.kill()
        except OSError, ValueError, subprocess.TimeoutExpired:
            return None
        return (os.fsdecode(stdout), os.fsdecode(stderr)) if process.returncode in (0, 1) else None


def _limit_memory(process_id: int) -> None:
    """Limit ripgrep's memory: with --text, it buffers gigabytes of NULs as a single line."""
    if sys.platform == "linux":
        import resource

        with suppress(OSError, ValueError):
            resource.prlimit(process_id, resource.RLIMIT_CORE, (0, 0))
            resource.prlimit(process_id, resource.RLIMIT_DATA, (MAX_MEMORY_BYTES,) * 2)
