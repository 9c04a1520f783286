"""Generator of the files in db69214/, which record the behaviour of the released version.

    python tests/released/generate_fixtures.py RELEASED/.venv/bin/agentkit

RELEASED is a checkout of db69214 after `uv sync --extra server`. Do not regenerate the fixtures
with a later version to make a test pass: users still have the released data.
"""

import argparse
import json
import re
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

from harness import (
    FIXTURES,
    ROOT_PLACEHOLDER,
    build_process_options,
    collect_sse_fields,
    create_client,
    run_api_server,
    run_model_server,
    wait_for_task,
)

# The undo window and the token lifetime use the real clock, so both are set to 100 years.
MAX_DAYS = "36500"
CRASH_EXIT_CODE = 9
INITIAL_FILES = {
    "home/agentkit.toml": f"""\
undo_days = {MAX_DAYS}
max_iterations = 8

[autopilot]
policy = "rules"

[prices.scripted]
input = 1000
output = 2000

[rooms]
day_ends = "19:00:00"

[tasks]
concurrency = 2
""",
    "home/tools/invoices.py": f'''\
import os

from agentkit import context, tool


@tool
def send_invoice(customer: str) -> str:
    """Send an invoice."""
    with (context().workspace / "outbox.txt").open("a") as outbox:
        print(customer, file=outbox)
    os._exit({CRASH_EXIT_CODE})
''',
    "workspace/plan.md": "The launch is on Monday.\n",
    "workspace/draft.md": "First draft: 草稿\n",
    "workspace/report.md": "Quarterly report\n",
    "workspace/app.ini": "port = 8080\n",
}
READ_COMMANDS = (
    "history --limit 100",
    "history chat",
    "history --search launch",
    "trace chat --turn 3",
    "trace delegation",
    "task list",
    "token list",
    f"usage --days {MAX_DAYS}",
    "call list_bookings",
    "call recall",
    "call recall query=manager",
    "call get_metrics",
    "call explain_scaling",
)


def run_command(executable, options, *arguments, exit_code=0, stdin=""):
    """Run the released executable, check that it exits with `exit_code`, and return its stdout."""
    process = subprocess.run(
        [executable, *arguments], input=stdin, capture_output=True, text=True, **options
    )
    if process.returncode != exit_code:
        raise RuntimeError(
            f"{arguments} exited with {process.returncode}, expected {exit_code}:\n"
            f"{process.stdout}{process.stderr}"
        )
    return process.stdout


def create_conversations(run_cli):
    def send_message(conversation, text, *flags, exit_code=0):
        run_cli("ask", text, "--conversation", conversation, *flags, exit_code=exit_code)

    def call_tool(conversation, *arguments):
        output = run_cli("call", *arguments, "--conversation", conversation, "--yes", "--json")
        return json.loads(output)

    send_message("chat", "Remember my manager", "--yes")
    send_message("chat", "Who is my manager? See @app.ini")
    send_message("chat", "Read the plan")
    run_cli("--conversation", "chat", stdin="/compact\n")
    send_message("delegation", "Delegate a check")
    send_message("error", "Trigger a model error", exit_code=1)
    send_message("limit", "Read the plan", "--max-iterations", "1", exit_code=4)
    send_message("undone", "Create a note", "--yes")
    run_cli("undo", "--conversation", "undone", "--yes")
    send_message("edit", "Edit the plan", "--yes")
    send_message("delete", "Delete the draft", "--yes")
    send_message("move", "Move the report", "--yes")
    send_message("booking", "Book the standup", "--yes")
    send_message("waiting-edit", "Change the port", exit_code=3)
    send_message("crash", "Send the invoice", "--yes", exit_code=CRASH_EXIT_CODE)
    call_tool("memory", "remember", "fact=The staging host is called osprey", "here=true")
    call_tool("scale", "scale_service", "service=worker", "replicas=5")
    call_tool("overload", "scale_service", "service=web", "replicas=1")
    run_cli("autopilot", "--service", "web", "--steps", "1", "--yes")


def create_tokens(run_cli):
    account_tools = "read_file,write_file,checklist,delegate"
    tokens = {
        "alice": run_cli("token", "create", "alice", "--account", "--allow", account_tools),
        "bob": run_cli("token", "create", "bob", "--days", MAX_DAYS),
        "revoked": run_cli("token", "create", "carol"),
    }
    run_cli("token", "revoke", "carol")
    return {name: token.strip() for name, token in tokens.items()}


def create_team_data(client):
    """Create a denied change, a permission, a finished task and a task that needs approval."""

    def post_json(path, **body):
        return client.post(path, json=body).raise_for_status().json()

    for answer in ({"approved": False, "reason": "Too late"}, {"approved": True, "always": True}):
        (change,) = post_json("/v1/turns", text="Book the review", conversation="team")["waiting"]
        post_json("/v1/approvals", conversation="team", call=change["id"], **answer)
    for text in ("Check web", "Book the retro"):
        wait_for_task(client, post_json("/v1/tasks", text=text)["id"])


def write_fixture(name, text, root):
    """Write `text` to the fixture `name`, without this machine's paths and hostname."""
    text = text.replace(str(root), ROOT_PLACEHOLDER)
    # The autopilot's lease holder id is HOSTNAME-PID-SUFFIX.
    text = re.sub(rf"\b{re.escape(socket.gethostname())}-(?=\d+-)", "host-", text)
    (FIXTURES / name).write_text(text, encoding="utf-8")


def write_json_fixture(name, mapping, root):
    """Write `mapping` as JSON with one top-level key on each line."""
    lines = (
        f"{json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}"
        for key, value in mapping.items()
    )
    write_fixture(name, "{\n" + ",\n".join(lines) + "\n}\n", root)


def save_home(root):
    with closing(sqlite3.connect(root / "home/agentkit.db")) as connection:
        pragmas = [
            f"PRAGMA {name} = {connection.execute(f'PRAGMA {name}').fetchone()[0]};"
            for name in ("journal_mode", "user_version")
        ]
        write_fixture("database.sql", "\n".join([*pragmas, *connection.iterdump(), ""]), root)
    ignore = shutil.ignore_patterns("agentkit.db*", "*locks", "__pycache__")
    for name in ("home", "workspace"):
        shutil.copytree(root / name, FIXTURES / name, ignore=ignore)


def save_examples(checkout):
    """Copy the released examples, and extract the Python and YAML blocks of the released docs."""
    ignore = shutil.ignore_patterns("__pycache__")
    for name in ("community", "conversations", "custom-tool", "library"):
        shutil.copytree(checkout / "examples" / name, FIXTURES / "examples" / name, ignore=ignore)
    (FIXTURES / "docs").mkdir()
    for page in (checkout / "README.md", *checkout.glob("docs/*.md")):
        yaml_suffix = "chat.yaml" if page.name == "scripts.md" else "yaml"
        for language, suffix in (("python", "py"), ("yaml", yaml_suffix)):
            blocks = re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))
            for number, block in enumerate(blocks, 1):
                path = FIXTURES / "docs" / f"{page.stem.lower()}_{number}.{suffix}"
                path.write_text(block, encoding="utf-8")


def generate_fixtures(executable, root, model_server):
    for name, text in INITIAL_FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    run_cli = partial(run_command, executable, build_process_options(root, model_server))
    create_conversations(run_cli)
    tokens = create_tokens(run_cli)
    with (
        run_api_server(executable, root, model_server) as base_url,
        create_client(base_url, tokens["bob"]) as client,
    ):
        create_team_data(client)
    run_cli("task", "submit", "Book the demo", "--yes", "--priority", "5")
    run_cli("ask", "Book the interview", "--conversation", "waiting-booking", exit_code=3)

    shutil.rmtree(FIXTURES, ignore_errors=True)
    FIXTURES.mkdir()
    save_home(root)
    save_examples(executable.parents[2])
    write_json_fixture("tokens.json", tokens, root)
    # The remaining steps write to the database, so they must follow save_home.
    outputs = {
        command: json.loads(run_cli(*command.split(), "--json")) for command in READ_COMMANDS
    }
    write_json_fixture("cli_outputs.json", outputs, root)
    with (
        run_api_server(executable, root, model_server) as base_url,
        create_client(base_url, tokens["alice"]) as client,
    ):
        document = client.get("/openapi.json").raise_for_status().json()
        write_json_fixture("openapi_paths.json", document["paths"], root)
        write_json_fixture("openapi_schemas.json", document["components"]["schemas"], root)
        write_json_fixture("sse_fields.json", collect_sse_fields(client, "stream"), root)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("executable", type=Path)
    executable = parser.parse_args().executable.resolve()
    with tempfile.TemporaryDirectory() as directory, run_model_server() as model_server:
        generate_fixtures(executable, Path(directory).resolve(), model_server)


if __name__ == "__main__":
    main()
