import pytest

from agentkit import AgentExecutor, BufferMemory
from agentkit.memory.embeddings import DEFAULT_MODEL, embed_texts
from agentkit.toolkit.threads import run_sync

from support import skip_missing_dependency


@pytest.fixture
def embedding_model(workspace, monkeypatch):
    """Enable the real embedding model. Other tests use keyword search only."""
    if embed_texts(["ready"]) is None:
        skip_missing_dependency(DEFAULT_MODEL)
    monkeypatch.setenv("AGENTKIT_EMBEDDING_MODEL", DEFAULT_MODEL)


class MemorySession:
    """Conversation with the scripted endpoint that also responds to summary requests."""

    def __init__(self, endpoint, name=None, **options):
        self.endpoint, self.events = endpoint, []
        self.summary_reply, self.summary_requests = "Goal: keep going.", []
        options.setdefault("approve", lambda _: True)
        self.executor = AgentExecutor(memory=BufferMemory(name), **options)

    def __call__(self, text, *steps, **options):
        steps = list(steps or ["Fine."])

        def handle_request(request):
            if "tools" in request or "grammar" in request:
                step = steps.pop(0)
                return step(request) if callable(step) else step
            self.summary_requests.append(request)
            return (
                self.summary_reply(request) if callable(self.summary_reply) else self.summary_reply
            )

        self.endpoint.default_response = handle_request
        return run_sync(self.executor.run_turn(text, listener=self.events.append, **options))

    @property
    def last_request_text(self):
        """The text of the last request's messages, after the system prompt."""
        return "\n".join(
            message["content"] or "" for message in self.endpoint.requests[-1]["messages"][1:]
        )


@pytest.fixture
def open_session(endpoint):
    """Return a factory that opens a conversation with a new executor, as a new process would."""
    return lambda *name, **options: MemorySession(endpoint, *name, **options)
