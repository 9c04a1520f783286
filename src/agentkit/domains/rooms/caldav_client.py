"""Client for one calendar on a CalDAV server."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from agentkit.domains.rooms.ics import extract_availability_lines, read_events, serialize_events
from agentkit.domains.rooms.office import Calendar, Office
from agentkit.errors import AgentkitError, require_extra
from agentkit.text.intervals import DAY_SECONDS, Event, Interval, has_overlap

_CALENDAR_QUERY_TEMPLATE = """<?xml version="1.0" encoding="utf-8"?>
<c:calendar-query xmlns:d="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav">
  <d:prop><d:getetag/><c:calendar-data/></d:prop>
  <c:filter><c:comp-filter name="VCALENDAR"><c:comp-filter name="VEVENT">
    <c:time-range start="{:%Y%m%dT%H%M%SZ}" end="{:%Y%m%dT%H%M%SZ}"/>
  </c:comp-filter></c:comp-filter></c:filter>
</c:calendar-query>"""


class CalDavError(AgentkitError):
    """Failure of a CalDAV request, which may or may not have been applied."""


class CalDavRejectionError(CalDavError):
    """Rejection of a CalDAV request, which was not applied."""


@dataclass(frozen=True)
class CalDavClient:
    office: Office
    calendar: Calendar
    url: str
    dav_client: Any

    def _send_request(self, method: str, resource_name: str, body: str = "", **headers: str) -> Any:
        from caldav.lib.error import AuthorizationError, DAVError

        calendar_label = f"the calendar at {self.url}"
        http_headers = {key.replace("_", "-"): value for key, value in headers.items()}
        try:
            response = self.dav_client.request(
                f"{self.url}/{resource_name}", method, body, http_headers
            )
        except AuthorizationError as error:
            raise CalDavRejectionError(
                f"{calendar_label} refused access. Check its username and AGENTKIT_CALDAV_PASSWORD."
            ) from error
        except (OSError, SyntaxError, DAVError) as error:
            raise CalDavError(
                f"{calendar_label} is unreachable ({type(error).__name__})."
            ) from error
        success_statuses = {"REPORT": (207,), "PUT": (200, 201, 204), "DELETE": (200, 204, 404)}[
            method
        ]
        if response.status not in success_statuses:
            error_type = CalDavRejectionError if response.status < 500 else CalDavError
            raise error_type(
                f"{calendar_label} returned HTTP {response.status}. Check its url in [rooms]."
            )
        return response

    def fetch_events(self, interval: Interval) -> list[Event]:
        # The margin allows for the server's time zone, used for all-day and floating times.
        query_bounds = (
            datetime.fromtimestamp(timestamp, UTC)
            for timestamp in (interval[0] - DAY_SECONDS, interval[1] + DAY_SECONDS)
        )
        query = _CALENDAR_QUERY_TEMPLATE.format(*query_bounds)
        response = self._send_request(
            "REPORT", "", query, Depth="1", Content_Type="application/xml"
        )
        zone, include_titles = self.office.get_zone(self.calendar), self.calendar.kind == "room"
        events = []
        for item in response.parse_calendar_query():
            try:
                text = extract_availability_lines(
                    (item.calendar_data or "").encode(), include_titles=include_titles
                )
                events += read_events(text, zone, interval)
            except AgentkitError as error:
                raise CalDavError(f"an event at {self.url} cannot be read, as {error}.") from error
        return [event for event in events if has_overlap(event.interval, interval)]

    def put_event(self, event: Event) -> None:
        body = serialize_events([(self.calendar.name, event)], self.office.now).decode()
        self._send_request(
            "PUT", f"{event.uid}.ics", body, Content_Type="text/calendar; charset=utf-8"
        )

    def delete_event(self, event: Event) -> None:
        self._send_request("DELETE", f"{event.uid}.ics")


@contextmanager
def open_caldav_client(office: Office, calendar: Calendar) -> Iterator[CalDavClient]:
    with require_extra("caldav"):
        from caldav.davclient import DAVClient

    caldav_config = office.get_caldav_config(calendar)
    if caldav_config is None:
        raise AgentkitError(f"{calendar.name} has no CalDAV calendar.")
    password = office.settings.get_credential(
        "AGENTKIT_CALDAV_PASSWORD", url_setting="rooms.caldav"
    )
    with DAVClient(
        caldav_config.url,
        username=caldav_config.username,
        password=password if caldav_config.username else None,
        timeout=office.config.caldav_timeout,  # type: ignore[arg-type]
        enable_rfc6764=False,
    ) as dav_client:
        yield CalDavClient(office, calendar, caldav_config.url, dav_client)
