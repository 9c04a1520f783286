"""Tool that converts Markdown API documentation to a Postman collection."""

from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from agentkit import AgentkitError, Preview, View, context, tool
from agentkit.text.formatting import format_count
from agentkit.toolkit.file_changes import create_verifying_writer, undo_file_change
from agentkit.workspace.atomic_writer import compute_fingerprint
from agentkit.workspace.edits import resolve_writable_path
from agentkit.workspace.path_policy import Workspace
from agentkit.workspace.text_reader import read_full_text

if TYPE_CHECKING:
    from agentkit.domains.apidocs.postman import Conversion


class ConversionResult(TypedDict):
    path: str
    endpoints: list[str]
    unread: list[str]


def _plan_conversion(path: str, output: str | None) -> tuple[Conversion, Path, Preview]:
    from agentkit.domains.apidocs.postman import convert_to_postman

    workspace = Workspace.from_settings(context().settings)
    source_path = workspace.resolve_readable_file(path)
    target_path = resolve_writable_path(
        workspace, output or str(source_path.with_suffix(".postman_collection.json"))
    )
    if target_path.suffix.lower() != ".json" or target_path == source_path:
        raise AgentkitError(
            f"output={target_path.name!r} must be a .json file other than the input, "
            f"such as {target_path.stem}.json."
        )
    conversion = convert_to_postman(read_full_text(source_path), source_path.name)
    args = {
        "path": workspace.format_path(source_path),
        "output": workspace.format_path(target_path),
    }
    target_fingerprint = compute_fingerprint(target_path)
    preview = Preview(
        f"{'Replace' if target_fingerprint else 'Create'} {args['output']}: a Postman collection of"
        f" {format_count(len(conversion.requests), 'request')} from {args['path']}",
        args,
        state=[compute_fingerprint(source_path), target_fingerprint],
        diff="".join(f"+{request}\n" for request in conversion.requests),
        consent=workspace.get_required_consent(target_path),
    )
    return conversion, target_path, preview


def _show_conversion(result: ConversionResult) -> View:
    count_text = format_count(len(result["endpoints"]), "request")
    text = f"Wrote {result['path']}, a Postman collection of {count_text}."
    if result["unread"]:
        text += " Not read:"
    return View(text, body="\n".join(result["unread"]))


@tool(
    preview=lambda **args: _plan_conversion(**args)[2],
    undo=undo_file_change,
    show=_show_conversion,
    examples={
        "Turn api.md into a Postman collection": {"path": "api.md"},
        "Convert docs/rest.md to rest.json for Postman": {
            "path": "docs/rest.md",
            "output": "rest.json",
        },
    },
)
def convert_api_docs(path: str, output: str | None = None) -> ConversionResult:
    """Convert Markdown API docs to a Postman collection."""
    conversion, target_path, _ = _plan_conversion(path, output)
    writer = create_verifying_writer()
    writer.write_file(target_path, conversion.text.encode())
    name = writer.workspace.format_path(target_path)
    return {"path": name, "endpoints": conversion.requests, "unread": conversion.warnings}
