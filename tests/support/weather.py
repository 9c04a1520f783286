"""Fake Open-Meteo server on loopback, with the documented response format."""

import json
import threading
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from zoneinfo import ZoneInfo

LOCATION_FIELDS = ("name", "latitude", "longitude", "timezone", "admin1", "country", "country_code")
LOCATIONS = [
    ("London", 51.5, -0.1, "Europe/London", "England", "United Kingdom", "GB"),
    ("Paris", 48.9, 2.3, "Europe/Paris", "Île-de-France", "France", "FR"),
    ("Paris", 33.7, -95.6, "America/Chicago", "Texas", "United States", "US"),
    ("北京", 39.9, 116.4, "Asia/Shanghai", "", "中国", "CN"),
]


class FakeOpenMeteo:
    """Forecast server with precipitation only in hours ending at a local time in `rain_hours`."""

    def __init__(self, today="2027-03-10"):
        self.today = datetime.fromisoformat(today)
        self.rain_hours = set()
        self.missing_hours = set()
        # (status, body) pairs that are returned before any normal response.
        self.queued_responses = []
        self.requests = []
        fake_api = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                parts = urlsplit(self.path)
                status, body = fake_api.handle_request(parts.path, dict(parse_qsl(parts.query)))
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def handle_request(self, path, query):
        self.requests.append((path, query))
        if self.queued_responses:
            return self.queued_responses.pop(0)
        if path == "/v1/search":
            matches = [
                location for location in LOCATIONS if location[0].lower() == query["name"].lower()
            ]
            results = [
                {key: value for key, value in zip(LOCATION_FIELDS, location, strict=True) if value}
                for location in matches
            ]
            return 200, {"generationtime_ms": 0.5} | ({"results": results} if results else {})
        if path != "/v1/forecast":
            return 404, {"error": True, "reason": "Not Found"}
        if not 0 <= int(query.get("forecast_days", 7)) <= 16:
            return 400, {"error": True, "reason": "Forecast days is invalid."}
        return 200, self.build_forecast(query)

    def build_forecast(self, query):
        location = next(
            candidate for candidate in LOCATIONS if candidate[1] == float(query["latitude"])
        )
        zone = ZoneInfo(location[3] if query.get("timezone") == "auto" else "GMT")
        start_time = self.today.replace(tzinfo=zone)
        hour_count = 24 * int(query.get("forecast_days", 7))
        hours = [start_time + timedelta(hours=hour_offset) for hour_offset in range(hour_count)]
        labels = [f"{hour:%Y-%m-%dT%H:%M}" for hour in hours]
        values = {
            "temperature_2m": [5 + hour.hour / 2 for hour in hours],
            "precipitation_probability": [
                85 if label in self.rain_hours else 5 for label in labels
            ],
            "precipitation": [1.2 if label in self.rain_hours else 0.0 for label in labels],
        }
        is_unix_time = query.get("timeformat") == "unixtime"
        hourly = {"time": [int(hour.timestamp()) for hour in hours] if is_unix_time else labels}
        for name in query["hourly"].split(","):
            pairs = zip(labels, values[name], strict=True)
            hourly[name] = [
                None if label in self.missing_hours else value for label, value in pairs
            ]
        utc_offset_seconds = int(start_time.utcoffset().total_seconds())
        return {"timezone": zone.key, "utc_offset_seconds": utc_offset_seconds, "hourly": hourly}

    def stop(self):
        self.server.shutdown()
        self.server.server_close()
