"""Creation of a script's workspace files and execution of its setup steps."""

import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta

from agentkit.errors import AgentkitError, build_unknown_name_error
from agentkit.plugins import merge_plugin_field, resolve_reference
from agentkit.testing.checks import Failure
from agentkit.testing.fakes import is_stubbed
from agentkit.testing.matching import WORKSPACE_PLACEHOLDER, AliasMap
from agentkit.testing.script import Script, ScriptedCall
from agentkit.toolkit.approval import ApprovalPolicy
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.direct_call import call_tool
from agentkit.toolkit.threads import run_sync
from agentkit.toolkit.tools import Tool
from agentkit.toolkit.undo import find_last_changes, revert_changes


def list_setup_only_steps() -> list[str]:
    """Return the names of the setup steps that are not tools."""
    return ["undo", *merge_plugin_field("restore")]


def write_files(script: Script, ctx: Context) -> None:
    """Write `script.files` to the workspace.

    Default modification times are one minute apart, and the last file is the newest.
    """
    for age_minutes, (name, file_spec) in enumerate(reversed(list(script.files.items())), start=1):
        path = ctx.workspace / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as stream:
                if isinstance(file_spec.content, int):
                    stream.truncate(file_spec.content)
                else:
                    stream.write(
                        file_spec.content.replace(
                            WORKSPACE_PLACEHOLDER.encode(), bytes(ctx.workspace)
                        )
                    )
        except OSError as error:
            message = f"Cannot write {name}: {error.strerror}."
            raise script.source.get_mapping("files").build_error(name, message) from error
        modified_at = file_spec.modified or ctx.now - timedelta(minutes=age_minutes)
        timestamp = modified_at.replace(tzinfo=modified_at.tzinfo or script.timezone).timestamp()
        os.utime(path, (timestamp, timestamp))


def run_setup(
    steps: Sequence[ScriptedCall],
    script: Script,
    ctx: Context,
    tools: Mapping[str, Tool],
    aliases: AliasMap,
) -> Iterator[Failure]:
    """Run the setup `steps` in order, and yield a failure for each that raises `AgentkitError`."""
    restore_references = merge_plugin_field("restore")
    for step in steps:
        try:
            if step.tool in restore_references:
                resolve_reference(restore_references[step.tool])(ctx, step.args)
            elif step.tool == "undo":
                _run_undo_step(
                    ctx,
                    {
                        name: tool
                        for name, tool in tools.items()
                        if not is_stubbed(tool, script.live)
                    },
                )
            else:
                _run_tool_step(step, script, ctx, tools, aliases)
        except AgentkitError as error:
            yield Failure(step.line, f"The setup failed. {error}")


def _run_tool_step(
    step: ScriptedCall, script: Script, ctx: Context, tools: Mapping[str, Tool], aliases: AliasMap
) -> None:
    if step.tool not in tools:
        raise build_unknown_name_error("tool", step.tool, tools)
    if is_stubbed(tools[step.tool], script.live):
        raise AgentkitError(f"{step.tool} runs only if the script lists it under `live:`.")
    args = aliases.to_runtime(step.args)
    tool_result = run_sync(call_tool(ctx, tools, step.tool, args, ApprovalPolicy(lambda _: True)))
    if tool_result.status != "ok":
        raise AgentkitError(tool_result.message)
    aliases.bind_new_ids(step.returns, tool_result.result)
    aliases.mark_seen(tool_result.result)


def _run_undo_step(ctx: Context, tools: Mapping[str, Tool]) -> None:
    if not (changes := find_last_changes(ctx)):
        raise AgentkitError("There is nothing to undo.")
    revert_changes(ctx, tools, changes)
