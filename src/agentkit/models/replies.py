"""Strict parsing of model replies. LangChain would complete `{"replicas": 1` and run the call."""

import ast
import json
import re
import secrets
from collections.abc import Callable, Collection
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AIMessageChunk

from agentkit.memory.messages import PLAN_KEY
from agentkit.models.remote.openai_compatible import ROUND_TRIP_FIELDS
from agentkit.store.events import EphemeralEvent, ModelReplyEvent, ToolCall

VERBATIM_KEY = "verbatim"
"""Marks an answer that quotes a result. It is shown as plain text, not streamed as Markdown."""
TRUNCATED_ARGUMENTS_MESSAGE = "Not run: the arguments were cut off. Send the whole call again."
MALFORMED_ARGUMENTS_MESSAGE = (
    "Not run: the arguments are not one valid JSON object. Send the call again."
)
_CALL_DELIMITERS = re.compile(r"\A\s*(?:```(?:json)?|<tool_call>)|(?:```|</tool_call>)\s*\Z")


class StreamCallbackHandler(BaseCallbackHandler):
    """Callback handler that emits streamed text as signals and collects raw tool call arguments."""

    run_inline = True
    raise_error = True
    ignore_chain = True

    def __init__(self, emit_signal: Callable[[EphemeralEvent], None]) -> None:
        self._emit_signal = emit_signal
        self._has_streamed_text = False
        self.raw_calls: dict[Any, dict[str, Any]] = {}

    def reset_stream(self, *, discard_text: bool = False) -> None:
        """Clear the per-reply state. If `discard_text` is true, retract the streamed text."""
        if discard_text and self._has_streamed_text:
            self._emit_signal(EphemeralEvent("restart"))
        self._has_streamed_text, self.raw_calls = False, {}

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **_: Any) -> None:
        message = getattr(chunk, "message", None)
        if not isinstance(message, AIMessageChunk):
            return
        if reasoning := _get_reasoning(message):
            self._emit_signal(EphemeralEvent("reasoning", reasoning))
        if (text := message.text) and not message.additional_kwargs.get(VERBATIM_KEY):
            self._has_streamed_text = True
            self._emit_signal(EphemeralEvent("text", str(text)))
        for call_chunk in message.tool_call_chunks:
            key = len(self.raw_calls) if call_chunk["index"] is None else call_chunk["index"]
            call = self.raw_calls.setdefault(key, {"id": None, "name": "", "args": []})
            call["id"], call["name"] = (
                call["id"] or call_chunk["id"],
                call["name"] or call_chunk["name"],
            )
            call["args"].append(call_chunk["args"] or "")


def parse_reply(
    message: AIMessage,
    stream_handler: StreamCallbackHandler,
    model_name: str,
    tool_names: Collection[str],
    used_ids: Collection[str],
) -> ModelReplyEvent:
    text, additional_kwargs = str(message.text), message.additional_kwargs
    raw_calls: list[Any] = [
        call | {"args": "".join(call["args"])} for call in stream_handler.raw_calls.values()
    ]
    raw_calls = raw_calls or [*message.tool_calls, *message.invalid_tool_calls]
    if not raw_calls and (raw_calls := _parse_text_calls(text, tool_names)):
        text = ""
        stream_handler.reset_stream(discard_text=True)
    finish_reason = message.response_metadata.get(
        "finish_reason", message.response_metadata.get("stop_reason")
    )
    is_truncated = str(finish_reason).lower() in ("length", "max_tokens", "content_filter")
    calls: list[ToolCall] = []
    for index, call in enumerate(raw_calls):
        call_id = call.get("id")
        is_valid_id = isinstance(call_id, str) and 0 < len(call_id) <= 80 and call_id.isprintable()
        if (
            not is_valid_id
            or call_id in used_ids
            or any(call_id == parsed_call.id for parsed_call in calls)
        ):
            call_id = f"call_{secrets.token_hex(6)}"
        args = _parse_arguments(call["args"])
        if is_truncated and index == len(raw_calls) - 1:
            error_message = TRUNCATED_ARGUMENTS_MESSAGE
        elif args is None:
            error_message = MALFORMED_ARGUMENTS_MESSAGE
        else:
            error_message = ""
        tool_name = str(call["name"] or "unnamed").removeprefix("functions.")
        extra_fields = additional_kwargs.get("calls", {}).get(str(index), {})
        calls.append(
            ToolCall(
                call_id, tool_name, {} if error_message else args or {}, error_message, extra_fields
            )
        )
    if is_truncated and text and not calls:
        text += "\n\n[The model stopped here, before the end of its answer.]"
    extra_fields = {
        key: additional_kwargs[key]
        for key in (*ROUND_TRIP_FIELDS, PLAN_KEY)
        if key in additional_kwargs
    }
    return ModelReplyEvent(
        text,
        calls,
        _get_reasoning(message),
        model_name,
        extra_fields,
        bool(additional_kwargs.get(VERBATIM_KEY)),
    )


def _get_reasoning(message: AIMessage) -> str:
    reasoning = message.additional_kwargs.get("reasoning_content") or message.additional_kwargs.get(
        "reasoning"
    )
    return reasoning if isinstance(reasoning, str) else ""


def _parse_arguments(raw_arguments: Any) -> dict[str, Any] | None:
    """Parse `raw_arguments` into a dictionary. Return None if it is malformed or ambiguous."""
    value = raw_arguments
    # Parse twice, because some models double-encode the JSON.
    for _ in range(2):
        if isinstance(value, str):
            value = _parse_literal(_CALL_DELIMITERS.sub("", value).strip() or "{}")
    if value is None:
        return {}
    return value if isinstance(value, dict) else None


def _parse_literal(text: str) -> Any:
    """Parse `text` as JSON or as a Python literal. Return False if it is neither."""
    try:
        try:
            return json.loads(
                text, strict=False, object_pairs_hook=_reject_conflicting_keys, parse_constant=int
            )
        except json.JSONDecodeError:
            tree = ast.parse(text, mode="eval")
            for node in ast.walk(tree):
                if isinstance(node, ast.Dict):
                    pairs = zip(node.keys, node.values, strict=True)
                    _reject_conflicting_keys(
                        [
                            (key_node and ast.literal_eval(key_node), ast.dump(value_node))
                            for key_node, value_node in pairs
                        ]
                    )
            return json.loads(json.dumps(ast.literal_eval(tree), allow_nan=False))
    except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
        return False


def _reject_conflicting_keys(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    mapping = dict(pairs)
    if any(mapping[key] != value for key, value in pairs):
        raise ValueError("duplicate key with conflicting values")
    return mapping


def _parse_text_calls(text: str, tool_names: Collection[str]) -> list[dict[str, Any]]:
    """Return the calls in `text` if it consists only of calls to `tool_names`, else no calls."""
    unwrapped_text = re.sub(
        r"</tool_call>\s*<tool_call>", ",", _CALL_DELIMITERS.sub("", text)
    ).strip()
    value = (
        _parse_literal(unwrapped_text if unwrapped_text.startswith("[") else f"[{unwrapped_text}]")
        if unwrapped_text[:1] in ("{", "[")
        else []
    )
    calls = []
    for item in value if isinstance(value, list) else ():
        call = item.get("function", item) if isinstance(item, dict) else None
        if not isinstance(call, dict):
            return []
        name = call.get("name", call.get("tool"))
        argument_keys = call.keys() - {"name", "tool", "type", "id"}
        if not isinstance(name, str) or name not in tool_names or len(argument_keys) > 1:
            return []
        if not argument_keys <= {"arguments", "parameters", "args"}:
            return []
        calls.append({"name": name, "args": call[argument_keys.pop()] if argument_keys else None})
    return calls
