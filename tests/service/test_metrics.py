import json
import math
import subprocess
from pathlib import Path

import httpx2
from prometheus_client.parser import text_string_to_metric_families
from service.harness import ServiceProcess, UserClient, build_booking_prompt, build_call_prompt

from agentkit.domains.scaling.tables import decisions

from support import find_free_port
from support.cluster import find_executable, wait_until

GRAFANA_EXAMPLE_DIRECTORY = Path(__file__).parents[2] / "examples" / "grafana"


def scrape_metrics(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def test_metrics_count_events_and_omit_user_names(database_backend, alice):
    alice.request_json(
        "/turns",
        text=build_booking_prompt()
        + build_booking_prompt()
        + build_call_prompt("made_up_by_alice"),
        yes=True,
    )
    alice.request_json("/tasks", text="later")
    samples = scrape_metrics(alice)
    assert samples["agentkit_turns_total", "done"] == samples["agentkit_queue_depth",] == 1
    assert samples["agentkit_tool_cache_hits_total", "book_room"] == 1
    assert samples["agentkit_tool_seconds_count", "book_room"] == 1
    assert (
        samples["agentkit_turn_iterations_sum",],
        samples["agentkit_tokens_total", "input"],
    ) == (
        4,
        400,
    )
    assert "alice" not in str(samples)


def test_worker_serves_only_monitoring_routes(alice, tmp_path):
    with (
        ServiceProcess(tmp_path / "log", "worker", "--port", "0") as worker,
        UserClient(worker.wait_for_log(r"http://\S+"), alice.token) as scraper,
    ):
        alice.wait_for_task(alice.request_json("/tasks", text="hi")["id"], "done")
        assert scrape_metrics(scraper)["agentkit_turns_total", "done"] == 1
        assert scraper.get("/v1/tasks").status_code == 404


def test_every_dashboard_query_returns_prometheus_data(service_harness, alice, harness, tmp_path):
    config = (GRAFANA_EXAMPLE_DIRECTORY / "prometheus.yml").read_text().replace("15s", "100ms")
    (tmp_path / "prometheus.yml").write_text(
        config.replace("127.0.0.1:8000", service_harness.url[7:])
    )
    (tmp_path / "agentkit.token").write_text(
        service_harness.create_user("prometheus", allowed_tools=[]).token
    )
    address = f"127.0.0.1:{find_free_port()}"
    command = [find_executable("prometheus"), f"--web.listen-address={address}"]
    prometheus = service_harness.enter_context(
        subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)
    )
    service_harness.callback(prometheus.kill)
    prometheus_client = service_harness.enter_context(
        httpx2.Client(base_url=f"http://{address}", trust_env=False)
    )
    empty_text_columns = dict.fromkeys(
        ["owner", "place", "service", "policy", "reason", "effect"], ""
    )
    decision = {"at": harness.ctx.now, "action": "scale_service", "status": "done", "alert": False}
    with harness.ctx.db.begin_transaction() as connection:
        connection.execute(decisions.insert(), empty_text_columns | decision | {"observation": {}})

    def has_data(query):
        response = prometheus_client.get(
            "/api/v1/query", params={"query": query.replace("$__rate_interval", "1m")}
        )
        assert response.status_code != 400, response.text
        series = response.json()["data"]["result"] if response.is_success else []
        return any(math.isfinite(float(time_series["value"][1])) for time_series in series)

    wait_until(lambda: has_data("up == 1"))
    panels = json.loads((GRAFANA_EXAMPLE_DIRECTORY / "dashboard.json").read_text())["panels"]
    for query in (target["expr"] for panel in panels for target in panel["targets"]):
        wait_until(
            lambda panel_query=query: (
                has_data(panel_query)
                or not alice.request_json("/turns", text=build_call_prompt("get_time_info"))
            ),
            10,
        )
