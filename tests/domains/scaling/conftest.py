import asyncio

import pytest

from agentkit.domains.scaling.autopilot.controller import Evaluation
from agentkit.domains.scaling.autopilot.loop import ControlLoop, RunOptions
from agentkit.domains.scaling.decisions import Decision
from agentkit.settings import Settings


@pytest.fixture
def autopilot_runner(harness):
    """Return a function that runs the autopilot, on `web` by default.

    Its `after_step(n)` callback runs after step n, counting from 1.
    """

    def run_autopilot(
        step_count, after_step=lambda _: None, services=("web",), allow=(), speed=1e9, **overrides
    ):
        events, step_numbers = [], iter(range(step_count + 1))

        def reload_settings():
            if completed_steps := next(step_numbers):
                after_step(completed_steps)
            return Settings.load()

        options = RunOptions(overrides, services, allow, step_count, speed)

        asyncio.run(
            ControlLoop(harness.ctx, harness.tools, options, reload_settings, events.append).run()
        )
        return AutopilotRun(events)

    return run_autopilot


class AutopilotRun:
    def __init__(self, events):
        self.events = events
        self.evaluations = [event for event in events if isinstance(event, Evaluation)]
        # A decision is emitted again after its effect check, so deduplicate by id.
        self.decisions = list(
            {event.id: event for event in events if isinstance(event, Decision)}.values()
        )
        self.completed_actions = [
            decision for decision in self.decisions if decision.status == "done"
        ]
        self.alerts = [decision for decision in self.decisions if decision.alert]
