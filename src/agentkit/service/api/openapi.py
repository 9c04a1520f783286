"""The OpenAPI document: its released schema names and its security scheme."""

import json
from typing import Any

from fastapi import FastAPI

from agentkit.service.api import schemas
from agentkit.store.events import ChangePreviewEvent, UndoEvent

# FastAPI names a schema after its class. Generated clients depend on these released names.
SERIALIZED_NAMES: dict[type, str] = {
    ChangePreviewEvent: ChangePreviewEvent.serialized_name,
    UndoEvent: UndoEvent.serialized_name,
    schemas.MessageRequest: "Said",
    schemas.ResumeRequest: "Resumption",
    schemas.ApprovalRequest: "Answer",
    schemas.UndoRequest: "Undoing",
    schemas.TaskRequest: "Submission",
    schemas.ErrorResponse: "Problem",
    schemas.UndoableChanges: "Undoable",
    schemas.PrincipalSummary: "Me",
}


def customize_openapi(app: FastAPI) -> None:
    """Make `app` serve a document with `SERIALIZED_NAMES` and the bearer security scheme."""
    generate_base_document = app.openapi

    def generate_document() -> dict[str, Any]:
        document = _rename_schemas(generate_base_document())
        # FastAPI derives schemes only from dependencies, and `AccessControlMiddleware` is not one.
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return document | {"security": [{"token": []}]}

    app.openapi = generate_document  # type: ignore[method-assign]


def _rename_schemas(document: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of `document` with the schemas' keys, titles and references renamed."""
    text = json.dumps(document)
    for schema_class, name in SERIALIZED_NAMES.items():
        for prefix in ("", "#/components/schemas/"):
            text = text.replace(f'"{prefix}{schema_class.__name__}"', f'"{prefix}{name}"')
    renamed_document: dict[str, Any] = json.loads(text)
    return renamed_document
