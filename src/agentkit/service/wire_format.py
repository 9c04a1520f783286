"""HTTP encoding of journal entries. Remote clients import this, so it must avoid slow imports."""

import json
from datetime import datetime
from typing import Any

from agentkit.store.events import JournalEntry, decode_event, encode_event

API_PREFIX = "/v1"
KEEP_ALIVE_SECONDS = 15


def serialize_entry(entry: JournalEntry) -> dict[str, Any]:
    event_fields = {
        "kind": entry.event.serialized_name,
        "event": json.loads(encode_event(entry.event)),
    }
    return vars(entry) | event_fields | {"at": entry.at.isoformat()}


def deserialize_entry(payload: dict[str, Any]) -> JournalEntry:
    event = decode_event(payload["kind"], json.dumps(payload["event"]))
    position_fields = payload["conversation"], payload["sequence"], payload["turn"]
    return JournalEntry(
        event, *position_fields, datetime.fromisoformat(payload["at"]), payload["parent"]
    )
