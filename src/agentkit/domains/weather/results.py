"""Result type of the weather tool, importable without loading the HTTP client."""

from datetime import datetime
from typing import TypedDict


class Forecast(TypedDict):
    summary: str
    city: str
    start: datetime
    end: datetime
    umbrella: bool
    stale: bool
    fetched: datetime
    rain_chance: int | None
    rain_mm: float | None
    low: float | None
    high: float | None
