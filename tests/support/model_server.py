"""Fake OpenAI-compatible server on loopback, with scripted responses and history validation."""

import itertools
import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_id_counter = itertools.count(1)


def make_tool_call(name, /, **args):
    return make_raw_tool_call(name, json.dumps(args))


def make_raw_tool_call(name, arguments, id="fresh", **extra):
    id = f"call_{next(_id_counter)}" if id == "fresh" else id
    return {
        "id": id,
        "type": "function",
        "function": {"name": name, "arguments": arguments},
        **extra,
    }


@dataclass
class StreamResponse:
    """Completion response.

    `finish_reason=None` ends the stream without a final chunk, and `drop_connection` closes the
    socket mid-stream.
    """

    text: str = ""
    tool_calls: list = field(default_factory=list)
    finish_reason: str | None = "stop"
    extra: dict = field(default_factory=dict)
    chunk_delay: float = 0
    drop_connection: bool = False
    include_usage: bool = True
    include_indexes: bool = True


@dataclass
class ErrorResponse:
    code: int
    message: str = "no"
    error_code: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass
class NoResponse:
    seconds: float


@dataclass
class JsonResponse:
    """Non-streaming response with a literal JSON body."""

    body: dict


class FakeModelServer:
    """Chat completions server that returns queued responses, then `default_response`.

    A response is a string, a tool call, a list of tool calls, an instance of one of the response
    classes, or a function from the request to one of those.
    """

    def __init__(self):
        self.responses, self.requests, self.api_keys, self.history_errors = [], [], [], []
        self.default_response = ErrorResponse(400, "the script has no more steps")
        self.get_routes = {"/v1/models": {"data": [{"id": "first"}, {"id": "second"}]}}
        self.shutdown_event = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.endpoint = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def queue_responses(self, *responses):
        self.responses += responses

    def get_tool_results(self, index=-1):
        """Return the contents of the trailing tool messages in the request at `index`."""
        messages = reversed(self.requests[index]["messages"])
        tool_messages = itertools.takewhile(lambda message: message["role"] == "tool", messages)
        return [message["content"] for message in tool_messages][::-1]

    def close(self):
        self.shutdown_event.set()
        self._server.shutdown()
        self._server.server_close()


def find_history_error(messages):
    """Return the reason that the OpenAI API would reject `messages`, or None if they are valid."""
    pending_ids, used_ids = [], set()
    for message in messages:
        if message["role"] == "tool":
            if message.get("tool_call_id") not in pending_ids:
                return "a tool message has no matching tool_call_id"
            pending_ids.remove(message["tool_call_id"])
            continue
        if pending_ids:
            break
        if not (message.get("content") or message.get("tool_calls")):
            return "a message is empty"
        for tool_call in message.get("tool_calls", ()):
            if not tool_call.get("id") or tool_call["id"] in used_ids:
                return "a call id is missing or repeated"
            if not isinstance(json.loads(tool_call["function"]["arguments"]), dict):
                return "arguments are not an object"
            used_ids.add(tool_call["id"])
            pending_ids.append(tool_call["id"])
    return f"calls without a result: {pending_ids}" if pending_ids else None


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, client_address):
        """Ignore connection errors, because tests kill and cancel clients deliberately."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        body = self.server.endpoint.get_routes.get(self.path)
        self.send_json(200 if body else 404, body or {"error": {"message": "not found"}})

    def do_POST(self):
        endpoint = self.server.endpoint
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        endpoint.requests.append(request)
        endpoint.api_keys.append(self.headers.get("Authorization", "").removeprefix("Bearer "))
        if history_error := find_history_error(request["messages"]):
            endpoint.history_errors.append(history_error)
            response = ErrorResponse(400, history_error)
        else:
            response = (
                endpoint.responses.pop(0) if endpoint.responses else endpoint.default_response
            )
        match response(request) if callable(response) else response:
            case ErrorResponse(code, message, error_code, headers):
                self.send_json(code, {"error": {"message": message, "code": error_code}}, headers)
            case JsonResponse(body):
                self.send_json(200, body)
            case NoResponse(seconds):
                endpoint.shutdown_event.wait(seconds)
                self.close_connection = True
            case str(text):
                self.send_completion(request, StreamResponse(text))
            case dict(tool_call):
                self.send_completion(request, StreamResponse(tool_calls=[tool_call]))
            case list(tool_calls):
                self.send_completion(request, StreamResponse(tool_calls=tool_calls))
            case reply:
                self.send_completion(request, reply)

    def send_json(self, code, body, headers=()):
        data = json.dumps(body).encode()
        self.send_response(code)
        for name, value in {"Content-Type": "application/json", **dict(headers)}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def send_completion(self, request, reply):
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
        finish_reason = (
            "tool_calls"
            if reply.tool_calls and reply.finish_reason == "stop"
            else reply.finish_reason
        )
        envelope = {"id": f"reply-{next(_id_counter)}", "model": request["model"], "created": 0}
        if not request.get("stream"):
            message = {
                "role": "assistant",
                "content": reply.text,
                "tool_calls": reply.tool_calls or None,
            }
            choice = {"index": 0, "message": message, "finish_reason": finish_reason}
            self.send_json(200, envelope | {"choices": [choice], "usage": usage})
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for delta in _iter_deltas(reply):
            self.send_event(envelope | {"choices": [{"index": 0, "delta": delta}]})
            time.sleep(reply.chunk_delay)
        if reply.drop_connection:
            self.close_connection = True
            return
        if finish_reason:
            self.send_event(
                envelope | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}]}
            )
            if reply.include_usage and request.get("stream_options", {}).get("include_usage"):
                self.send_event(envelope | {"choices": [], "usage": usage})
            self.send_event("[DONE]")
        self.wfile.write(b"0\r\n\r\n")

    def send_event(self, value):
        data = f"data: {value if isinstance(value, str) else json.dumps(value)}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))


def _iter_deltas(reply):
    yield {"role": "assistant", **reply.extra}
    for start in range(0, len(reply.text), 4):
        yield {"content": reply.text[start : start + 4]}
    for index, tool_call in enumerate(reply.tool_calls):
        index_field = {"index": index} if reply.include_indexes else {}
        arguments = tool_call["function"]["arguments"]
        yield {
            "tool_calls": [
                tool_call | index_field | {"function": {"name": tool_call["function"]["name"]}}
            ]
        }
        for fragment in (arguments[:5], arguments[5:]) if arguments else ():
            yield {"tool_calls": [index_field | {"function": {"arguments": fragment}}]}
