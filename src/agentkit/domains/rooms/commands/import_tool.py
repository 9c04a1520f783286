"""The tool through which `rooms import` is journalled and undone. No model is offered it."""

import io
import json
from collections.abc import Callable
from typing import Any

from agentkit.domains.rooms.office import Office
from agentkit.domains.rooms.results import ImportResult
from agentkit.errors import AgentkitError
from agentkit.toolkit.approval import ApprovalPolicy
from agentkit.toolkit.contexts import Context, context
from agentkit.toolkit.direct_call import call_tool
from agentkit.toolkit.file_changes import create_writer
from agentkit.toolkit.prompts import PromptLibrary
from agentkit.toolkit.threads import run_sync
from agentkit.toolkit.tools import Done, Preview, tool
from agentkit.workspace.backups import UndoRecord
from agentkit.workspace.file_operations import write_content
from agentkit.workspace.os_errors import translate_os_errors


def _undo_import(done: Done) -> str:
    ctx, filename = context(), done.result["file"]
    try:
        state = json.loads(create_writer().backup.before_path.read_bytes())
    except FileNotFoundError as error:
        raise AgentkitError("The undo backup has expired or was deleted.") from error
    office = Office(ctx.db, ctx.settings, ctx.user, ctx.now)
    if "calendar" in state:
        from agentkit.domains.rooms.calendar_import import undo_calendar_file

        notes = undo_calendar_file(office, state)
    else:
        from agentkit.domains.rooms.room_import import undo_room_list

        notes = undo_room_list(office, state)
    return " ".join([f"Undid the import of {filename}.", *notes])


@tool("rooms_import", undo=_undo_import)
def import_tool() -> None:
    """Import a room list or a calendar."""
    raise AgentkitError("An import cannot be resumed. Run `agentkit rooms import` again.")


def run_import(
    office: Office, filename: str, apply_import: Callable[[], tuple[ImportResult, dict[str, Any]]]
) -> ImportResult:
    """Run `apply_import`, which returns its result and undo state, as a journalled change.

    The caller parses the file first, so that parsing does not hold the database's write lock.
    """
    ctx = Context(office.settings, office.db, office.user, PromptLibrary.load(office.settings))
    results: list[ImportResult] = []

    def apply_and_back_up() -> dict[str, str]:
        result, state = apply_import()
        # The state can be as large as the file, and the journal's redaction could corrupt it.
        backup = create_writer().backup
        with translate_os_errors(f"create an undo backup for {filename}"):
            backup.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_content(backup.before_path, io.BytesIO(json.dumps(state).encode()))
            backup.save_record(
                UndoRecord(filename, None, [], retention_days=ctx.settings.undo_days)
            )
        results.append(result)
        return {"file": filename, "summary": result["summary"]}

    preview = Preview(f"Import {filename}", atomic=True)
    bound_tool = import_tool.model_copy(
        update={"func": apply_and_back_up, "preview": lambda: preview}
    )
    tools, approvals = {bound_tool.name: bound_tool}, ApprovalPolicy(auto_approve=True)
    tool_result = run_sync(call_tool(ctx, tools, bound_tool.name, {}, approvals))
    if tool_result.status != "ok":
        raise AgentkitError(tool_result.message)
    return results[0]
