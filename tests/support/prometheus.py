"""Prometheus server on loopback, with an exporter for metrics that tests publish."""

import json
import shutil
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2

from support import find_free_port
from support.cluster import find_executable, wait_until


class PrometheusServer:
    def __init__(self):
        self.executable = find_executable("prometheus")
        self.metric_lines = metric_lines = {}

        class Exporter(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.end_headers()
                self.wfile.write(
                    "".join(f"{line}\n" for line in list(metric_lines.values())).encode()
                )

            def log_message(self, *_):
                pass

        self.exporter = ThreadingHTTPServer(("127.0.0.1", 0), Exporter)
        threading.Thread(target=self.exporter.serve_forever, daemon=True).start()
        self.data_directory = Path(tempfile.mkdtemp(prefix="agentkit-prometheus-"))
        target = {"targets": [f"127.0.0.1:{self.exporter.server_port}"]}
        job = {"job_name": "test", "scrape_interval": "100ms", "static_configs": [target]}
        (self.data_directory / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        self.address = f"127.0.0.1:{find_free_port()}"
        self.url = f"http://{self.address}"
        self.http = httpx2.Client(base_url=self.url, trust_env=False)
        self.process, self.version = None, 0

    def start(self):
        if self.process is None or self.process.poll() is not None:
            command = [self.executable, f"--web.listen-address={self.address}"]
            self.process = subprocess.Popen(
                command, cwd=self.data_directory, stderr=subprocess.DEVNULL
            )

    def publish_metrics(self, key, text):
        """Export the metric lines in `text` under `key`, and wait until they are scraped."""
        self.version += 1
        self.metric_lines[key] = text
        self.metric_lines["version"] = f"version {self.version}"

        def is_scraped():
            response = self.http.get(
                "/api/v1/query", params={"query": f"version == {self.version}"}
            )
            return response.is_success and response.json()["data"]["result"]

        wait_until(is_scraped)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.stop()
        self.exporter.shutdown()
        shutil.rmtree(self.data_directory)
