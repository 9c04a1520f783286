"""The weather."""

from agentkit import context, tool
from agentkit.domains.weather.results import Forecast


@tool(
    external=True,
    default_token=True,
    effect="read",
    show=lambda forecast: forecast["summary"],
    examples={
        "Will it rain in Lisbon on Friday?": {"city": "Lisbon", "when": "Friday"},
        "Do I need an umbrella this evening?": {"when": "this evening"},
    },
)
def check_weather(city: str | None = None, when: str | None = None) -> Forecast:
    """The forecast, and whether to take an umbrella.

    Args:
        city: Default: the office's.
        when: In the user's own words. Default: today.
    """
    from agentkit.domains.weather import open_meteo

    ctx = context()
    return open_meteo.get_forecast(ctx.settings, ctx.now, city, when)
