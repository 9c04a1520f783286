"""Open-Meteo forecast client, with a cached forecast as the fallback during an outage."""

import hashlib
import os
import ssl
import tempfile
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import httpx2
from pydantic import AwareDatetime, BaseModel, Field, FiniteFloat
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_chain, wait_fixed

from agentkit.domains.weather.results import Forecast
from agentkit.errors import AgentkitError
from agentkit.settings import Seconds, Settings, SettingsSection
from agentkit.text.formatting import format_list
from agentkit.text.intervals import HOUR_SECONDS, has_overlap, to_timestamp
from agentkit.text.time_formatting import format_time_range
from agentkit.text.time_phrases import parse_time_range
from agentkit.urls import BaseUrl

RETRY_DELAYS = (0.2, 0.6)
UMBRELLA_MIN_PROBABILITY = 40
UMBRELLA_MIN_RAIN_MM = 0.5


class WeatherConfig(SettingsSection):
    city: str | None = Field(None, description="Default city, for requests that specify none.")
    url: BaseUrl = Field(
        "https://api.open-meteo.com",
        description="Base URL of `/v1/forecast`. API key for a paid plan: `AGENTKIT_WEATHER_KEY`.",
    )
    geocoding_url: BaseUrl | None = Field(
        None, description="Base URL of `/v1/search`. Default: `url` if set, otherwise Open-Meteo's."
    )
    timeout: Seconds = Field(5, description="Timeout in seconds for each of three attempts.")


class _Location(BaseModel):
    name: str
    latitude: float
    longitude: float
    # Open-Meteo omits empty fields.
    timezone: ZoneInfo | None = None
    admin1: str = ""
    country: str = ""
    country_code: str = ""

    def __str__(self) -> str:
        return ", ".join(dict.fromkeys(filter(None, (self.name, self.admin1, self.country))))


class _GeocodingResponse(BaseModel):
    results: list[_Location] = []


class _HourlySeries(BaseModel):
    time: list[int]
    temperature_2m: list[FiniteFloat | None]
    precipitation_probability: list[FiniteFloat | None]
    precipitation: list[FiniteFloat | None]


class _ForecastResponse(BaseModel):
    hourly: _HourlySeries


class _ForecastReport(_ForecastResponse):
    place: _Location
    fetched: AwareDatetime


class _ServiceUnavailableError(AgentkitError):
    """Transient failure to get a valid response from the weather service."""


def get_forecast(
    settings: Settings, now: datetime, city: str | None, time_phrase: str | None
) -> Forecast:
    """Return the forecast for `city` during `time_phrase`.

    If the service is unavailable, use the cached forecast and set `stale` in the result.

    Args:
        city: A name, optionally with a region: "Paris, Texas". Default: `weather.city`.
        time_phrase: Parsed in the city's time zone. Default: "today".

    Raises:
        AgentkitError: If the city is unknown, or no forecast covers the time.
    """
    config = settings.get_section("weather", WeatherConfig)
    city = " ".join((city or config.city or "").split())[:100]
    if not city:
        raise AgentkitError("Which city? Name one, or set city under [weather] in agentkit.toml.")
    time_phrase = time_phrase or "today"
    parse_time_range(time_phrase, now=now)  # Reject an invalid phrase before any request.
    cache_key = hashlib.sha256(f"{config.url} {city.casefold()}".encode()).hexdigest()[:32]
    cache_path = settings.home.data / "weather" / f"{cache_key}.json"
    cached_report = None
    with suppress(OSError, ValueError):
        cached_report = _ForecastReport.model_validate_json(cache_path.read_bytes())
    try:
        report = _fetch_report(
            settings, config, city, cached_report.place if cached_report else None, now
        )
    except _ServiceUnavailableError as error:
        with suppress(AgentkitError):
            if cached_report:
                return _summarize_report(cached_report, time_phrase, now, is_stale=True)
        raise AgentkitError(
            f"There is no forecast for {city}: {error}, and no cached forecast covers that time. "
            "Try again later."
        ) from None
    _save_report(cache_path, report)
    return _summarize_report(report, time_phrase, now, is_stale=False)


def _save_report(path: Path, report: _ForecastReport) -> None:
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        descriptor, temporary_path = tempfile.mkstemp(dir=path.parent)
        with os.fdopen(descriptor, "wb") as file:
            file.write(report.model_dump_json().encode())
        Path(temporary_path).replace(path)


def _fetch_report(
    settings: Settings, config: WeatherConfig, city: str, location: _Location | None, now: datetime
) -> _ForecastReport:
    def request_endpoint[Reply: BaseModel](
        url_setting: str, base_url: str, path: str, response_model: type[Reply], **query: Any
    ) -> Reply:
        if api_key := settings.get_credential(
            "AGENTKIT_WEATHER_KEY", url_setting=f"weather.{url_setting}"
        ):
            query["apikey"] = api_key
            if base_url.endswith("api.open-meteo.com") and "customer-" not in base_url:
                base_url = base_url.replace("//", "//customer-")
        retrying = Retrying(
            retry=retry_if_exception_type(_ServiceUnavailableError),
            wait=wait_chain(*map(wait_fixed, RETRY_DELAYS)),
            stop=stop_after_attempt(len(RETRY_DELAYS) + 1),
            reraise=True,
        )
        url = base_url.removesuffix(path) + path
        reply: Reply = retrying(_fetch_response, client, url, query, response_model)
        return reply

    with httpx2.Client(timeout=config.timeout, verify=_get_ssl_context()) as client:
        if location is None:
            url_setting = "geocoding_url" if config.geocoding_url else "url"
            base_url = config.geocoding_url or config.url.removesuffix("/v1/forecast").replace(
                "api.open-meteo.com", "geocoding-api.open-meteo.com"
            )
            city_name, *regions = (part.strip() for part in city.split(","))
            language = (
                "zh" if any("\u4e00" <= character <= "\u9fff" for character in city_name) else "en"
            )
            geocoding_response = request_endpoint(
                url_setting,
                base_url,
                "/v1/search",
                _GeocodingResponse,
                name=city_name,
                count=20,
                language=language,
            )
            location = _select_location(geocoding_response.results, city, regions)
        forecast_response = request_endpoint(
            "url",
            config.url,
            "/v1/forecast",
            _ForecastResponse,
            latitude=location.latitude,
            longitude=location.longitude,
            hourly="temperature_2m,precipitation_probability,precipitation",
            timeformat="unixtime",
            timezone="auto",
            forecast_days=16,
        )
    return _ForecastReport(hourly=forecast_response.hourly, place=location, fetched=now)


@cache
def _get_ssl_context() -> ssl.SSLContext:
    """Return a shared SSL context. Loading CA certificates is the slowest step of a forecast."""
    return httpx2.create_ssl_context()


def _fetch_response[Reply: BaseModel](
    client: httpx2.Client, url: str, query: dict[str, Any], response_model: type[Reply]
) -> Reply:
    """Send one GET request. Raise `_ServiceUnavailableError` if a retry may succeed."""
    # Messages never include httpx2 exception text, which contains the URL with the API key.
    try:
        response = client.get(url, params=query)
        if response.is_success:
            return response_model.model_validate_json(response.content)
        failure_reason = f"returned HTTP {response.status_code}"
        if response.is_client_error and response.status_code not in (408, 429):
            with suppress(ValueError, KeyError, TypeError):
                failure_reason += f" ({str(response.json()['reason'])[:200]})"
            raise AgentkitError(
                f"{url} {failure_reason}. Check [weather] and AGENTKIT_WEATHER_KEY."
            )
    except httpx2.HTTPError:
        failure_reason = "is unreachable"
    except ValueError:
        failure_reason = "returned an invalid response body"
    raise _ServiceUnavailableError(f"the weather service at {url} {failure_reason}")


def _select_location(locations: list[_Location], city: str, regions: list[str]) -> _Location:
    """Return the first of `locations` that matches every name in `regions`.

    The geocoding API ranks results by size and cannot parse "Paris, Texas".
    """
    for location in locations:
        region_names = {
            name.casefold() for name in (location.admin1, location.country, location.country_code)
        }
        if all(region.casefold() in region_names for region in regions if region):
            return location
    hint = (
        f"Did you mean {format_list([str(candidate) for candidate in locations], 3, 'or')}?"
        if locations
        else ""
    )
    raise AgentkitError(f"There is no location named {city!r}. {hint or 'Check its spelling.'}")


def _summarize_report(
    report: _ForecastReport, phrase: str, now: datetime, *, is_stale: bool
) -> Forecast:
    """Summarize `report` for `phrase`, which is parsed in the city's time zone."""
    local_now = now.astimezone(report.place.timezone or now.tzinfo)
    time_range, hourly_series = parse_time_range(phrase, now=local_now), report.hourly
    end = (
        to_timestamp(time_range.end)
        if time_range.end
        else to_timestamp(time_range.start) + HOUR_SECONDS
    )
    interval = (max(to_timestamp(time_range.start), to_timestamp(now)), end)
    time_text = format_time_range(time_range.start, time_range.end, local_now)
    if interval[0] >= interval[1]:
        raise AgentkitError(f"{time_text} is in the past. Only forecasts are available.")
    # Each precipitation value covers the hour before its timestamp.
    columns = (
        hourly_series.precipitation_probability,
        hourly_series.precipitation,
        hourly_series.temperature_2m,
    )
    rows = [
        row
        for row in zip(hourly_series.time, *columns, strict=False)
        if has_overlap((row[0] - HOUR_SECONDS, row[0]), interval)
    ]
    # The last day's values stop at 23:00.
    if (
        not rows
        or rows[-1][0] < interval[1] - HOUR_SECONDS
        or any(row[1] is row[2] is None for row in rows)
    ):
        raise AgentkitError(
            f"The forecast does not cover {time_text}. Its maximum range is 16 days."
        )
    probabilities = [row[1] for row in rows if row[1] is not None]
    rain_amounts = [row[2] for row in rows if row[2] is not None]
    temperatures = [row[3] for row in rows if row[3] is not None]
    max_probability = round(max(probabilities)) if probabilities else None
    total_rain_mm = round(sum(rain_amounts), 1) if rain_amounts else None
    needs_umbrella = (max_probability or 0) >= UMBRELLA_MIN_PROBABILITY or (
        total_rain_mm or 0
    ) >= UMBRELLA_MIN_RAIN_MM
    details = [f"up to {max_probability}% chance of rain or snow"] if probabilities else []
    details += [f"{total_rain_mm} mm"] if rain_amounts else []
    details += (
        [f"{round(min(temperatures))} to {round(max(temperatures))} °C"] if temperatures else []
    )
    summary = f"{'Take an umbrella' if needs_umbrella else 'No umbrella needed'} in {report.place} "
    summary += f"on {time_text}: {', '.join(details)}."
    if is_stale:
        fetch_time_text = format_time_range(report.fetched.astimezone(now.tzinfo), None, now)
        summary += f" This forecast is stale, from {fetch_time_text}: the weather service is down."
    return {
        "summary": f"{summary} Weather data by Open-Meteo.com.",
        "city": str(report.place),
        "start": datetime.fromtimestamp(interval[0], local_now.tzinfo),
        "end": datetime.fromtimestamp(interval[1], local_now.tzinfo),
        "umbrella": needs_umbrella,
        "stale": is_stale,
        "fetched": report.fetched,
        "rain_chance": max_probability,
        "rain_mm": total_rain_mm,
        "low": min(temperatures, default=None),
        "high": max(temperatures, default=None),
    }
