import pytest

from support.weather import FakeOpenMeteo


@pytest.fixture
def weather_server(harness, monkeypatch):
    monkeypatch.setattr("agentkit.domains.weather.open_meteo.RETRY_DELAYS", (0, 0))
    server = FakeOpenMeteo()
    harness.write_config(f'[weather]\nurl = "{server.url}"\ncity = "London"')
    yield server
    server.stop()


def test_rain_in_requested_interval_sets_umbrella(harness, weather_server):
    weather_server.rain_hours = {"2027-03-11T15:00"}
    assert harness.call_tool("check_weather", when="tomorrow afternoon").view.text == (
        "Take an umbrella in London, England, United Kingdom on Thu 11 Mar 12:00-18:00: up to 85% "
        "chance of rain or snow, 1.2 mm, 12 to 14 °C. Weather data by Open-Meteo.com."
    )
    expected_by_phrase = {
        "tomorrow 2pm": True,
        "tomorrow 3pm": False,
        "tomorrow morning": False,
        None: False,
    }
    assert {
        when: harness.expect_result("check_weather", when=when)["umbrella"]
        for when in expected_by_phrase
    } == expected_by_phrase


def test_time_phrase_is_parsed_in_city_time_zone(harness, weather_server):
    weather_server.rain_hours = {"2027-03-11T15:00"}
    forecast = harness.expect_result("check_weather", city="北京", when="明天下午两点")
    assert (forecast["umbrella"], forecast["start"]) == (True, "2027-03-11T14:00:00+08:00")
    assert weather_server.requests[0][1]["language"] == "zh"


def test_region_disambiguates_city_name(harness, weather_server):
    assert harness.expect_result("check_weather", city="paris")["city"].endswith("France")
    assert harness.expect_result("check_weather", city="Paris, Texas")["city"].endswith(
        "United States"
    )
    assert "Did you mean Paris, " in harness.expect_error("check_weather", city="Paris, Peru")
    assert "no location named 'Atlantis'" in harness.expect_error("check_weather", city="Atlantis")


def test_transient_http_errors_are_retried(harness, weather_server):
    weather_server.queued_responses = [(503, {}), (429, {"error": True, "reason": "Too many"})]
    assert harness.expect_result("check_weather")["stale"] is False


def test_outage_returns_cached_forecast_marked_stale(harness, weather_server, monkeypatch):
    weather_server.rain_hours = {"2027-03-11T15:00"}
    harness.expect_result("check_weather")
    weather_server.stop()
    monkeypatch.setenv("AGENTKIT_NOW", "2027-03-11T08:00")
    forecast = harness.expect_result("check_weather", when="this afternoon")
    assert (forecast["stale"], forecast["umbrella"]) == (True, True)
    assert "stale, from Wed 10 Mar 09:00" in forecast["summary"]
    assert "no cached forecast covers that time" in harness.expect_error(
        "check_weather", when="26 March"
    )


@pytest.mark.parametrize("fault", [(500, {}), (200, {"results": "?"})])
def test_outage_without_cached_forecast_is_an_error(harness, weather_server, fault):
    weather_server.queued_responses = [fault] * 3
    assert "There is no forecast for London" in harness.expect_error("check_weather")
    assert len(weather_server.requests) == 3
    assert harness.expect_result("book_room", when="tomorrow 2pm")["id"]


@pytest.mark.parametrize(
    ("when", "expected_message"),
    [("yesterday", "in the past"), ("1 May", "does not cover"), ("Friday", "does not cover")],
)
def test_time_without_forecast_data_is_an_error(harness, weather_server, when, expected_message):
    weather_server.missing_hours = {"2027-03-12T15:00"}
    assert expected_message in harness.expect_error("check_weather", when=when)


def test_api_key_is_sent_but_omitted_from_errors(harness, weather_server, monkeypatch):
    monkeypatch.setenv("AGENTKIT_WEATHER_KEY", "k-12345")
    weather_server.queued_responses = [
        (400, {"error": True, "reason": "The supplied API key is invalid."})
    ]
    message = harness.expect_error("check_weather")
    assert "API key is invalid" in message
    assert "k-12345" not in message
    assert [query["apikey"] for _, query in weather_server.requests] == ["k-12345"]


def test_missing_city_is_an_error(harness, weather_server):
    harness.write_config(f'[weather]\nurl = "{weather_server.url}"')
    assert harness.expect_error("check_weather").startswith("Which city?")
