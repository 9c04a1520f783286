"""Control loop that evaluates each service once per interval and applies actions as tool calls."""

import asyncio
import math
import os
import secrets
import socket
import time
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, timedelta
from typing import Any

from agentkit.domains.scaling import decisions
from agentkit.domains.scaling.autopilot.controller import Evaluation, ServiceController, StepContext
from agentkit.domains.scaling.backends import open_backend, resolve_service_name
from agentkit.domains.scaling.config import AutopilotConfig
from agentkit.domains.scaling.decisions import Decision, DecisionStatus
from agentkit.domains.scaling.services import SIMULATOR_LOCATION, Backend
from agentkit.errors import AgentkitError
from agentkit.settings import Settings
from agentkit.store.journal import Conversation
from agentkit.toolkit.approval import ApprovalPolicy
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.direct_call import call_tool
from agentkit.toolkit.threads import run_in_daemon_thread
from agentkit.toolkit.tools import Tool

ACTION_TOOL_NAMES = ("scale_service", "restart_service", "switch_to_backup")
_DECISION_STATUS_BY_TOOL_STATUS: dict[str, DecisionStatus] = {"ok": "done", "unknown": "unknown"}


@dataclass(frozen=True)
class RunOptions:
    """Command-line options, which take precedence over the config file."""

    config_overrides: Mapping[str, Any] = field(default_factory=dict)
    """Values that replace keys of the [autopilot] table."""
    services: Sequence[str] = ()
    allowed_tools: Collection[str] = ()
    max_steps: int | None = None
    speed: float = 1

    def resolve_config(self, settings: Settings) -> AutopilotConfig:
        return settings.get_section("autopilot", AutopilotConfig).model_copy(
            update=self.config_overrides
        )


@dataclass(frozen=True)
class Notice:
    text: str
    alert: bool = False


@dataclass(frozen=True)
class RunConfig:
    """Effective location, config, services and allowed actions. Emitted whenever it changes."""

    location: str
    config: AutopilotConfig
    services: Sequence[str]
    allowed_actions: Sequence[str]


AutopilotEvent = RunConfig | Evaluation | Decision | Notice


class ControlLoop:
    def __init__(
        self,
        ctx: Context,
        tools: Mapping[str, Tool],
        options: RunOptions,
        reload_settings: Callable[[], Settings],
        listener: Callable[[AutopilotEvent], None],
    ) -> None:
        self._ctx, self._tools, self._options = ctx, tools, options
        self._reload_settings, self._emit_event = reload_settings, listener
        self._holder_id = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"
        self._stop_event = asyncio.Event()
        self._start_time, self._step_count = ctx.now, 0
        self._last_valid_settings = ctx.settings
        self._controllers: dict[tuple[str, str], ServiceController] = {}
        self._active_causes: dict[ServiceController, set[str]] = {}
        self._leases: dict[ServiceController, Backend] = {}
        self._conversation: Conversation | None = None
        self._last_errors: dict[str, str] = {}
        self._elapsed_seconds = 0.0
        self._ctx, self._backend, self.run_config = self._apply_settings(ctx.settings)

    def stop(self) -> None:
        """Request shutdown. An action in progress is completed and recorded first."""
        self._stop_event.set()

    async def run(self) -> None:
        """Run steps until `stop` is called or `max_steps` is reached, then release all leases."""
        self._emit_event(self.run_config)
        next_step_at = time.monotonic()
        try:
            while not self._stop_event.is_set():
                try:
                    await self._run_step()
                    self._report_error("step", "")
                except AgentkitError as error:
                    self._report_error("step", str(error))
                self._step_count += 1
                if self._step_count == self._options.max_steps:
                    break
                interval = self.run_config.config.interval
                self._elapsed_seconds += interval
                next_step_at = max(next_step_at + interval / self._options.speed, time.monotonic())
                await self._await_unless_stopped(asyncio.sleep(next_step_at - time.monotonic()))
        finally:
            await run_in_daemon_thread(self._release_leases)

    def _apply_settings(self, settings: Settings) -> tuple[Context, Backend, RunConfig]:
        options, ctx = self._options, self._ctx
        # A fixed `now` is only the start time: the simulated clock must advance with each step.
        if settings.now or options.speed != 1:
            now = self._start_time.astimezone(UTC) + timedelta(seconds=self._elapsed_seconds)
            settings = settings.model_copy(update={"now": now})
        backend = open_backend(settings, ctx.db, ctx.user)
        is_simulated = backend.location == SIMULATOR_LOCATION
        if not is_simulated:
            if options.speed != 1:
                raise AgentkitError(
                    f"--speed={options.speed:g} requires the simulator, but the backend is "
                    f"{backend.location}. Remove --speed."
                )
            settings = settings.model_copy(update={"now": None})
        services = dict.fromkeys(
            resolve_service_name(backend, service_name) for service_name in options.services
        )
        allowed_actions = [
            name for name in ACTION_TOOL_NAMES if is_simulated or name in options.allowed_tools
        ]
        run_config = RunConfig(
            backend.location,
            options.resolve_config(settings),
            list(services or backend.services),
            allowed_actions,
        )
        return replace(ctx, settings=settings), backend, run_config

    def _refresh_settings(self) -> None:
        previous_config = self.run_config
        try:
            settings = self._reload_settings()
            self._ctx, self._backend, self.run_config = self._apply_settings(settings)
            self._last_valid_settings = settings
            self._report_error("config", "")
        except AgentkitError as error:
            self._report_error("config", f"Reload failed; using the previous settings. {error}")
            self._ctx, self._backend, self.run_config = self._apply_settings(
                self._last_valid_settings
            )
        if self.run_config != previous_config:
            self._emit_event(self.run_config)

    async def _run_step(self) -> None:
        self._refresh_settings()
        step_context = StepContext(self._ctx, self._backend, self.run_config.config, self._ctx.now)
        keys = [(self.run_config.location, service) for service in self.run_config.services]
        self._controllers = {
            key: self._controllers.get(key) or ServiceController(key[1]) for key in keys
        }
        controllers = list(self._controllers.values())
        evaluations = asyncio.gather(
            *(self._evaluate_service(controller, step_context) for controller in controllers)
        )
        for controller, evaluation in zip(
            controllers, await self._await_unless_stopped(evaluations) or (), strict=False
        ):
            self._emit_event(evaluation)
            for record in evaluation.checked_decisions:
                self._emit_event(record)
            proposal, skipped_decisions = evaluation.proposal, dict(evaluation.held_decisions)
            if proposal and proposal.action not in self.run_config.allowed_actions:
                skipped_decisions[proposal.action_summary] = proposal
                proposal = None
            # Record a hold or recommendation only at the first step at which its cause appears.
            for cause, record in skipped_decisions.items():
                if cause not in self._active_causes.get(controller, ()):
                    self._save_decision(record)
            self._active_causes[controller] = set(skipped_decisions)
            if proposal and not self._stop_event.is_set():
                record = await self._execute_action(controller, proposal)
                controller.track_action(record)
                self._save_decision(record)

    async def _evaluate_service(
        self, controller: ServiceController, step_context: StepContext
    ) -> Evaluation:
        # Without allowed actions, take no lease: it would write to the cluster and block others.
        if self.run_config.allowed_actions and (
            lease_error := await run_in_daemon_thread(lambda: self._acquire_lease(controller))
        ):
            return controller.hold_with_alert(step_context, lease_error)
        return await controller.evaluate_service(step_context)

    async def _execute_action(self, controller: ServiceController, proposal: Decision) -> Decision:
        # The lease may have expired during the evaluation.
        if lease_error := await run_in_daemon_thread(lambda: self._acquire_lease(controller)):
            return replace(proposal, status="held", reason=f"{proposal.reason}; but {lease_error}")
        ctx = self._ctx
        self._conversation = self._conversation or ctx.journal.open_conversation(
            f"autopilot-{self._holder_id}", ctx.workspace
        )
        args: dict[str, Any] = {"service": proposal.service}
        if proposal.action == "scale_service":
            # With both `replicas` and `by`, the tool fails if the count changed after observation.
            observed_replicas = proposal.observation["replicas"]
            args |= {"replicas": proposal.replicas, "by": proposal.replicas - observed_replicas}
        approvals = ApprovalPolicy(auto_approve=True, allowed_tools=self._options.allowed_tools)
        outcome = await call_tool(
            ctx, self._tools, proposal.action, args, approvals, self._conversation
        )
        status = _DECISION_STATUS_BY_TOOL_STATUS.get(outcome.status, "failed")
        if status == "done":
            return replace(proposal, status=status)
        reason = f"{proposal.reason}. {outcome.message.rstrip('.')}"
        return replace(proposal, status=status, reason=reason, alert=True)

    def _acquire_lease(self, controller: ServiceController) -> str:
        """Acquire or renew the lease of `controller.service`. Return an error message, or ""."""
        lease_seconds = math.ceil(
            max(30, 3 * self.run_config.config.interval / self._options.speed)
        )
        try:
            holder = self._backend.acquire_lease(controller.service, self._holder_id, lease_seconds)
        except AgentkitError as error:
            return str(error)
        if holder != self._holder_id:
            return f"the lease is held by {holder}"
        self._leases[controller] = self._backend
        return ""

    def _release_leases(self) -> None:
        # Unreleased leases expire. Stop at the first failure, because each remaining request would
        # time out against the same cluster.
        with suppress(AgentkitError):
            for controller, backend in list(self._leases.items()):
                backend.acquire_lease(controller.service, self._holder_id, 0)

    def _save_decision(self, record: Decision) -> None:
        self._emit_event(decisions.insert_decision(self._ctx.db, self._ctx.user, record))

    def _report_error(self, topic: str, error_message: str) -> None:
        """Emit an alert if `error_message` is non-empty and differs from the last for `topic`."""
        if error_message and error_message != self._last_errors.get(topic):
            self._emit_event(Notice(error_message, alert=True))
        self._last_errors[topic] = error_message

    async def _await_unless_stopped[T](self, awaitable: Awaitable[T]) -> T | None:
        work_task, stop_task = (
            asyncio.ensure_future(awaitable),
            asyncio.ensure_future(self._stop_event.wait()),
        )
        try:
            await asyncio.wait([work_task, stop_task], return_when=asyncio.FIRST_COMPLETED)
            return work_task.result() if work_task.done() else None
        finally:
            work_task.cancel()
            stop_task.cancel()
