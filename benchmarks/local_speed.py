"""Time a warm `ask` on the embedded model, against another installation of agentkit.

    uv run python benchmarks/local_speed.py OTHER/.venv/bin/agentkit [--limit N]

Both get the first message of the same held-out chats, interleaved, in the default configuration.
One untimed `ask` for each comes first, so that weights and saved prompts are on disk.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from chat_state import materialize_workspace
from chats import load_chats, sample_chats

HELD_OUT_PATH = Path(__file__).with_name("chats") / "held-out.yaml"


def time_ask(executable: str, home: Path, workspace_name: str, message: str) -> float:
    """Return the wall time in seconds of one `ask` in a new copy of the workspace."""
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("AGENTKIT_")
    }
    environment |= {"AGENTKIT_HOME": str(home), "AGENTKIT_NOW": "2027-03-10T09:00"}
    workspace = home.with_name(f"{home.name}-{workspace_name}")
    shutil.rmtree(workspace, ignore_errors=True)
    workspace.mkdir()
    materialize_workspace(workspace_name, workspace)
    options = {"cwd": workspace, "env": environment, "stdin": subprocess.DEVNULL}
    subprocess.run([executable, "trust", "--yes"], capture_output=True, check=True, **options)
    start_time = time.perf_counter()
    subprocess.run(
        [executable, "ask", "--yes", message], capture_output=True, check=True, **options
    )
    return time.perf_counter() - start_time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other_executable")
    parser.add_argument("--limit", type=int, default=12)
    arguments = parser.parse_args()
    chats = sample_chats(load_chats(HELD_OUT_PATH), arguments.limit)
    own_executable = str(Path(sys.executable).with_name("agentkit"))
    executables = {"this": own_executable, "other": arguments.other_executable}
    seconds = {name: [] for name in executables}
    with tempfile.TemporaryDirectory() as directory:
        try:
            for name, executable in executables.items():
                time_ask(executable, Path(directory, name), chats[0]["workspace"], "how is web?")
            for chat in chats:
                for name, executable in executables.items():
                    home, message = Path(directory, name), chat["turns"][0]["user"]
                    seconds[name].append(time_ask(executable, home, chat["workspace"], message))
                    print(f"{name}: {seconds[name][-1]:.1f} s", file=sys.stderr, flush=True)
        finally:
            environment = os.environ | {"AGENTKIT_HOME": str(Path(directory, "this"))}
            subprocess.run([own_executable, "model", "stop"], env=environment, check=True)
    current_seconds, baseline_seconds = median(seconds["this"]), median(seconds["other"])
    print(
        f"this {current_seconds:.1f} s, other {baseline_seconds:.1f} s, ratio"
        f" {current_seconds / baseline_seconds:.2f}"
    )


if __name__ == "__main__":
    main()
