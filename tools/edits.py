"""Writing, editing, moving and deleting files."""

from collections.abc import Mapping
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, TypedDict

from agentkit import AgentkitError, Preview, context, tool
from agentkit.text.formatting import format_byte_size
from agentkit.toolkit.file_changes import (
    create_verifying_writer,
    create_writer,
    find_current_preview,
    undo_file_change,
)
from agentkit.toolkit.guidance import (
    ConversationEvidence,
    ProposedCall,
    ReplyRejection,
    TextRewrite,
    ToolGuidance,
)
from agentkit.toolkit.redaction import SECRET_PLACEHOLDER, Redactor
from agentkit.workspace import edits
from agentkit.workspace.file_locks import lock_paths
from agentkit.workspace.file_operations import compute_fingerprint, hash_content
from agentkit.workspace.path_policy import Workspace

MAX_REWRITTEN_CHARACTERS = 1000


class FileChange(TypedDict):
    path: str
    done: str


def render_file_change(change: FileChange) -> str:
    return change["done"]


def build_edit_preview(edit: edits.FileEdit, verb: str, args: dict[str, Any]) -> Preview:
    workspace = Workspace.from_settings(context().settings)
    name, old_content = workspace.format_path(edit.path), edit.old_content or ""
    if (
        edit.new_content.count(SECRET_PLACEHOLDER) > old_content.count(SECRET_PLACEHOLDER)
        and Redactor(context().settings)(old_content) != old_content
    ):
        raise AgentkitError(
            f"{name} contains a key that was redacted as {SECRET_PLACEHOLDER}, and this would"
            " overwrite it. Use edit_file on the other lines."
        )
    text = f"{verb} {name} ({format_byte_size(len(edit.encoded_content))})"
    if edit.old_content is None and edit.path.exists():
        text += f", in place of {format_byte_size(edit.path.stat().st_size)} that cannot be shown"
    return Preview(
        text,
        args | {"path": name},
        state=compute_fingerprint(edit.path),
        diff=edits.format_diff(name, old_content, edit.new_content),
        consent=workspace.get_required_consent(edit.path),
    )


def preview_write(path: str, text: str, append: bool) -> Preview:
    edit = edits.plan_write(create_writer().workspace, path, text, append=append)
    if not edit.path.exists():
        verb = "Create"
    elif append:
        verb = "Add to"
    else:
        verb = "Replace"
    preview = build_edit_preview(edit, verb, {"text": text} | ({"append": True} if append else {}))
    if append and edit.old_content is not None:
        return replace(preview, state=compute_append_state(edit.old_content.encode()))
    return preview


def compute_append_state(content: bytes) -> Any:
    """Return a preview state for an append that stays the same while the file only grows."""
    previewed_state = change.state if (change := find_current_preview()) else None
    match previewed_state:
        case [fingerprint, int(size)] if hash_content(content[:size]) == fingerprint:
            return previewed_state
        # Version 0.1.0 stored only the fingerprint.
        case str(fingerprint) if hash_content(content) == fingerprint:
            return previewed_state
    return [hash_content(content), len(content)]


def is_content_known(path: Path, evidence: ConversationEvidence) -> bool:
    """Return whether the context quoted all of `path`, or the conversation read or wrote it."""
    name = create_writer().workspace.format_path(path)
    return f"From {name}:" in evidence.context_text or any(
        outcome.tool in ("read_file", "write_file")
        and outcome.status == "ok"
        and outcome.result["path"] == name
        and not outcome.args.get("append")
        for outcome in evidence.tool_results
    )


def prepare_rewrite(args: Mapping[str, Any]) -> TextRewrite | None:
    """Return a `TextRewrite` for `args["path"]`, or None if it is empty, long or has a secret."""
    from agentkit.domains.files.alignment import compute_edit

    path = edits.resolve_existing_entry(create_writer().workspace, args["path"])
    name = create_writer().workspace.format_path(path)
    text = (edits.read_text_or_none(path) or "").replace("\r\n", "\n").strip("\ufeff\n")
    if not 0 < len(text) <= MAX_REWRITTEN_CHARACTERS or Redactor(context().settings)(text) != text:
        return None

    def build_call(new_text: str) -> ProposedCall | None:
        if new_text == text or SequenceMatcher(None, text, new_text, autojunk=False).ratio() < 0.5:
            return None
        if new_text.startswith(f"{text}\n"):
            added_text = new_text.removeprefix(f"{text}\n")
            return ProposedCall("write_file", {"path": name, "text": added_text, "append": True})
        old_fragment, new_fragment = compute_edit(text, new_text)
        return ProposedCall("edit_file", {"path": name, "old": old_fragment, "new": new_fragment})

    return TextRewrite(name, text, build_call)


def review_write(
    args: Mapping[str, Any], evidence: ConversationEvidence
) -> ProposedCall | ReplyRejection | None:
    """Require a read before an existing file is replaced, and object if lines would be lost."""
    path, text = edits.resolve_writable_path(create_writer().workspace, args["path"]), args["text"]
    if not (path.exists() and path.stat().st_size):
        return None
    old_content = edits.read_text_or_none(path)
    old_text = (old_content or "").strip()
    if (
        old_text
        and set(text.strip().splitlines()) <= set(old_text.splitlines())
        and (args.get("append") or text.strip() == old_text)
    ):
        return ReplyRejection("The file has that text already. Write only the new item.")
    if args.get("append"):
        # A small model often repeats the file before the new lines.
        new_text = text.removeprefix(f"{old_text}\n")
        return ProposedCall("write_file", {**args, "text": new_text})
    if not is_content_known(path, evidence):
        return ProposedCall("read_file", {"path": args["path"]})
    if old_content is None:
        # read_file converts documents and other encodings, which a rewrite would not preserve.
        message = f"{args['path']} is not UTF-8 text, so it cannot be rewritten."
        return ReplyRejection(message, excluded_tools=["write_file"])
    if any(line.strip() not in text for line in old_text.splitlines()):
        message = (
            f"That erases what {args['path']} holds. Unless the user wants that, "
            "add with append=true, or change one line with edit_file."
        )
        return ReplyRejection(message, requires_call=True)
    return None


@tool(
    guidance=ToolGuidance(review_call=review_write, prepare_rewrite=prepare_rewrite),
    preview=preview_write,
    undo=undo_file_change,
    show=render_file_change,
    examples={
        "Create hello.txt saying good morning": {"path": "hello.txt", "text": "good morning"},
        "Add call Sam to todo.md": {"path": "todo.md", "text": "call Sam", "append": True},
    },
)
def write_file(path: str, text: str, append: bool = False) -> FileChange:
    """Create or replace a text file, or append lines to it."""
    writer = create_writer() if append else create_verifying_writer()
    with lock_paths(edits.resolve_writable_path(writer.workspace, path)):
        edit = edits.plan_write(writer.workspace, path, text, append=append)
        if append and edit.old_content is not None:
            writer.append_to_file(edit.path, edit.encoded_content[len(edit.old_content.encode()) :])
        elif append:
            replace(writer, expected_fingerprints=[None]).write_file(
                edit.path, edit.encoded_content
            )
        else:
            writer.write_file(edit.path, edit.encoded_content)
    name = writer.workspace.format_path(edit.path)
    return {"path": name, "done": f"{'Added to' if append else 'Wrote'} {name}."}


def preview_edit(path: str, old: str, new: str, encoding: str | None) -> Preview:
    edit = edits.plan_replacement(create_writer().workspace, path, old, new, encoding)
    return build_edit_preview(edit, "Edit", {"old": old, "new": new, "encoding": encoding})


def is_other_line_referenced(text: str, old_text: str, message: str) -> bool:
    """Return whether `message` shares keywords with `text` but not with the lines of `old_text`."""
    from agentkit.memory.keywords import extract_keywords

    start = text.index(old_text)
    edited_lines = text[text.rfind("\n", 0, start) + 1 : start + len(old_text)]
    edited_lines += text[start + len(old_text) :].partition("\n")[0]
    message_words = extract_keywords(message)
    references_file = not message_words.isdisjoint(
        extract_keywords(text[:MAX_REWRITTEN_CHARACTERS])
    )
    return references_file and message_words.isdisjoint(extract_keywords(edited_lines))


def review_edit(
    args: Mapping[str, Any], evidence: ConversationEvidence
) -> ProposedCall | ReplyRejection | None:
    """Require a read if the model has not seen `args["old"]`, and align its whitespace."""
    from agentkit.domains.files.alignment import align_edit

    path = edits.resolve_existing_entry(create_writer().workspace, args["path"])
    text = edits.read_text_or_none(path) or ""
    aligned_edit = align_edit(text, args["old"], args["new"])
    if not (is_content_known(path, evidence) or (aligned_edit and args["old"] in evidence.text)):
        return ProposedCall("read_file", {"path": args["path"]})
    if aligned_edit and is_other_line_referenced(text, aligned_edit[0], evidence.message):
        return ReplyRejection("The message names another line of the file.")
    if aligned_edit:
        return ProposedCall("edit_file", {**args, "old": aligned_edit[0], "new": aligned_edit[1]})
    return ReplyRejection(
        "old must be one line of the file. To add a line, use write_file with append=true.",
        requires_call=True,
    )


@tool(
    guidance=ToolGuidance(review_call=review_edit, prepare_rewrite=prepare_rewrite),
    preview=preview_edit,
    undo=undo_file_change,
    show=render_file_change,
    examples={
        "In plan.md change Monday to Friday": {"path": "plan.md", "old": "Monday", "new": "Friday"},
        "Replace 8080 with 9090 in app.ini": {"path": "app.ini", "old": "8080", "new": "9090"},
    },
)
def edit_file(path: str, old: str, new: str, encoding: str | None = None) -> FileChange:
    """Replace text in a file. `old` must occur exactly once."""
    writer = create_writer()
    with lock_paths(file_path := edits.resolve_writable_path(writer.workspace, path)):
        # Other programs ignore the lock, so the writer checks that the planned content is current.
        writer = replace(writer, expected_fingerprints=[compute_fingerprint(file_path)])
        edit = edits.plan_replacement(writer.workspace, path, old, new, encoding)
        writer.write_file(edit.path, edit.encoded_content)
    name = writer.workspace.format_path(edit.path)
    return {"path": name, "done": f"Edited {name}."}


def preview_move(path: str, to: str) -> Preview:
    workspace = create_writer().workspace
    source = edits.resolve_existing_entry(workspace, path)
    target = edits.resolve_move_destination(workspace, source, to)
    source_name, target_name = workspace.format_path(source), workspace.format_path(target)
    return Preview(
        f"Move {source_name} to {target_name}",
        {"path": source_name, "to": target_name},
        state=compute_fingerprint(source),
        diff=f"rename from {source_name}\nrename to {target_name}\n",
        consent=workspace.get_required_consent(source, target),
    )


@tool(
    preview=preview_move,
    undo=undo_file_change,
    show=render_file_change,
    examples={
        "Rename draft.md to final.md": {"path": "draft.md", "to": "final.md"},
        "Move scan.pdf into archive/": {"path": "scan.pdf", "to": "archive/"},
    },
)
def move_file(path: str, to: str) -> FileChange:
    """Move or rename a file. It never overwrites."""
    writer = create_writer()
    source = edits.resolve_existing_entry(writer.workspace, path)
    target = edits.resolve_move_destination(writer.workspace, source, to)
    writer.move_file(source, target)
    name = writer.workspace.format_path(target)
    return {"path": name, "done": f"Moved {writer.workspace.format_path(source)} to {name}."}


def preview_delete(path: str) -> Preview:
    workspace = create_writer().workspace
    file_path = edits.resolve_existing_entry(workspace, path)
    name = workspace.format_path(file_path)
    description = (
        "a link, not its target"
        if file_path.is_symlink()
        else format_byte_size(file_path.stat().st_size)
    )
    return Preview(
        f"Delete {name} ({description})",
        {"path": name},
        state=compute_fingerprint(file_path),
        diff=edits.format_diff(name, edits.read_text_or_none(file_path) or "", ""),
        consent=workspace.get_required_consent(file_path),
    )


@tool(
    preview=preview_delete,
    undo=undo_file_change,
    show=render_file_change,
    examples={"Delete old.txt": {"path": "old.txt"}, "Remove tmp/a.bak": {"path": "tmp/a.bak"}},
)
def delete_file(path: str) -> FileChange:
    """Delete one file."""
    writer = create_verifying_writer()
    file_path = edits.resolve_existing_entry(writer.workspace, path)
    writer.delete_file(file_path)
    name = writer.workspace.format_path(file_path)
    return {"path": name, "done": f"Deleted {name}."}
