import pytest
from service.harness import ServiceHarness, reply_with_embedded_calls


@pytest.fixture
def service_harness(endpoint, harness):
    endpoint.default_response = reply_with_embedded_calls
    harness.write_config("[tasks]\nretry_delay = 0.01\nretries = 2\nheartbeat = 0.2\n")
    with ServiceHarness(harness) as running_harness:
        yield running_harness


@pytest.fixture
def alice(service_harness):
    return service_harness.create_user("alice")
