import pytest

from agentkit import AgentExecutor, BufferMemory, load_tools
from agentkit.toolkit.threads import run_sync


class AgentSession:
    """Conversation with the scripted endpoint that approves every change by default."""

    def __init__(self, endpoint):
        self.endpoint = endpoint
        self.tools = []
        self.options = {"approve": lambda _: True}
        self.events = []
        self._executor = None

    @property
    def executor(self):
        if self._executor is None:
            tools = [*load_tools(), *self.tools]
            self._executor = AgentExecutor(tools, BufferMemory(), **self.options)
        return self._executor

    def __call__(self, *steps, text="go"):
        self.endpoint.queue_responses(*steps)
        return run_sync(self.executor.run_turn(text, listener=self.events.append))

    def get_replica_count(self, service="web"):
        metrics_tool = next(tool for tool in self.executor.tools if tool.name == "get_metrics")
        return metrics_tool.invoke({"service": service}).services[0].replicas

    def assert_next_turn_succeeds(self):
        self.endpoint.responses.clear()
        assert self("Still here.", text="And now?").output == "Still here."


@pytest.fixture
def session(endpoint):
    return AgentSession(endpoint)
