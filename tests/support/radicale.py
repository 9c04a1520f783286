"""Radicale CalDAV server on loopback, with one account."""

import importlib.util
import secrets
import subprocess
import sys
import time

import httpx2

from support import find_free_port, skip_missing_dependency

USERNAME, PASSWORD = "office", "correct-horse-1"


class RadicaleServer:
    def __init__(self, directory):
        if not (importlib.util.find_spec("radicale") and importlib.util.find_spec("caldav")):
            skip_missing_dependency("Radicale or caldav")
        (directory / "users").write_text(f"{USERNAME}:{PASSWORD}\n")
        address = f"127.0.0.1:{find_free_port()}"
        options = {
            "config": "",
            "server-hosts": address,
            "server-max-connections": "64",
            "auth-type": "htpasswd",
            "auth-htpasswd-filename": directory / "users",
            "auth-htpasswd-encryption": "plain",
            "auth-delay": "0",
            "storage-filesystem-folder": directory / "collections",
            "logging-level": "critical",
        }
        arguments = [str(part) for key, value in options.items() for part in (f"--{key}", value)]
        self.process = subprocess.Popen([sys.executable, "-m", "radicale", *arguments])
        self.url = f"http://{address}"
        self.client = httpx2.Client(auth=(USERNAME, PASSWORD), trust_env=False)
        deadline = time.monotonic() + 60
        while not self._is_responding():
            assert self.process.poll() is None and time.monotonic() < deadline, (
                "Radicale exited or did not respond within 60 s"
            )
            time.sleep(0.05)

    def _is_responding(self):
        try:
            return bool(self.client.options(self.url))
        except httpx2.TransportError:
            return False

    def create_calendar(self):
        url = f"{self.url}/{USERNAME}/{secrets.token_hex(6)}"
        self.client.request("MKCALENDAR", url).raise_for_status()
        return url

    def put_event(self, calendar_url, name, text):
        self.client.put(f"{calendar_url}/{name}.ics", content=text).raise_for_status()

    def delete_event(self, calendar_url, name):
        self.client.delete(f"{calendar_url}/{name}.ics").raise_for_status()

    def get_property_values(self, calendar_url, property_name):
        """Return the sorted values of `property_name` for all events at `calendar_url`."""
        lines = self.client.get(calendar_url).raise_for_status().text.splitlines()
        return sorted(
            line.partition(":")[2] for line in lines if line.startswith(f"{property_name}:")
        )

    def stop(self):
        self.client.close()
        self.process.kill()
        self.process.wait()
