"""Fake Hugging Face Hub server on loopback."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class FakeHub:
    """Server for `repositories` (id to file name to bytes). Unknown repositories return 403."""

    def __init__(self):
        self.repositories, self.requested_paths = {}, []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        hub = self.server.hub
        hub.requested_paths.append(self.path)
        match = re.match(r"(?:/api/models)?/([^/]+/[^/]+)/(tree|resolve)/\w+/?([^?]*)", self.path)
        files = hub.repositories.get(match[1]) if match else None
        if files is None:
            body = b"{}"
        elif match[2] == "tree":
            entries = [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in files]
            body = json.dumps(entries).encode()
        else:
            body = files[match[3]]
        self.send_response(403 if files is None else 200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", "a" * 40)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)
