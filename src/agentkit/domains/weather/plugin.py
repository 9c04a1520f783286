"""Registration of the weather domain."""

from agentkit.plugins import Plugin

PLUGIN = Plugin(settings={"weather": "agentkit.domains.weather.open_meteo:WeatherConfig"})
