"""Per-service controller that observes a service, runs its policy and applies the guards."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from agentkit.domains.scaling import decisions
from agentkit.domains.scaling.autopilot import effects
from agentkit.domains.scaling.autopilot.guards import ActionDeferredError, Guards
from agentkit.domains.scaling.autopilot.llm_advisor import LlmAdvisor
from agentkit.domains.scaling.config import AutopilotConfig
from agentkit.domains.scaling.decisions import Decision
from agentkit.domains.scaling.policies.factory import create_policy
from agentkit.domains.scaling.policies.interface import (
    Observation,
    PolicyParams,
    Recommendation,
    recommend_replicas,
)
from agentkit.domains.scaling.policies.predictive import PredictivePolicy
from agentkit.domains.scaling.policies.rules import RemediationRules
from agentkit.domains.scaling.services import Backend, ServiceState
from agentkit.domains.scaling.traffic import DAY
from agentkit.errors import AgentkitError
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.threads import run_in_daemon_thread


@dataclass(frozen=True)
class StepContext:
    """Backend, settings and clock value for one step of the control loop."""

    ctx: Context
    backend: Backend
    config: AutopilotConfig
    now: datetime


@dataclass(frozen=True)
class Evaluation:
    """Result of evaluating one service at one step."""

    service: str
    evaluated_at: datetime
    summary: str
    observation: Observation | None = None
    forecast: float | None = None
    checked_decisions: Sequence[Decision] = ()
    """Earlier actions whose effect was determined at this step."""
    held_decisions: Mapping[str, Decision] = field(default_factory=dict)
    """Decisions that were not applied, keyed by cause."""
    proposal: Decision | None = None
    """Action that passed the guards. Its status is "recommended" until it is executed."""


class ServiceController:
    def __init__(self, service: str) -> None:
        self.service = service
        self._advisor = LlmAdvisor(service)
        self._policy_key: object = None
        self._manual_scale_up_at = -math.inf
        self._expected_replicas = math.inf
        """An observed replica count above this value indicates a manual scale-up."""

    async def evaluate_service(self, step_context: StepContext) -> Evaluation:
        """Observe the service and select an action without applying it. Safe to cancel."""
        try:
            guards = await run_in_daemon_thread(lambda: self._observe_service(step_context))
        except AgentkitError as error:
            return self.hold_with_alert(step_context, str(error))
        observation, config = guards.observation, step_context.config
        scaling_recommendation = self._policy.recommend_action(observation)
        if (
            replica_floor := min(
                self._remediation.get_replica_floor(observation.at), observation.replicas
            )
        ) > scaling_recommendation.replicas:
            scaling_recommendation = recommend_replicas(
                replica_floor,
                observation,
                "a replica was added for its memory",
                scaling_recommendation.forecast,
            )
        remediation = (
            None if config.policy == "hpa" else self._remediation.recommend_action(observation)
        )
        candidates = (
            [remediation, scaling_recommendation] if remediation else [scaling_recommendation]
        )
        if config.policy == "llm" and candidates[0].action != "hold":
            candidates = await self._advisor.review_recommendations(
                step_context.ctx, config.goal, guards, candidates
            )
        evaluation = Evaluation(
            self.service,
            step_context.now,
            candidates[0].reason,
            observation,
            scaling_recommendation.forecast,
        )
        return await run_in_daemon_thread(
            lambda: self._select_action(step_context, guards, candidates, evaluation)
        )

    def hold_with_alert(self, step_context: StepContext, reason: str) -> Evaluation:
        """Return an evaluation that contains a hold decision and an alert for `reason`."""
        reason = reason.rstrip(".")
        record = replace(
            self._build_decision(step_context, Recommendation("hold", 0, reason)),
            replicas=None,
            alert=True,
        )
        return Evaluation(self.service, step_context.now, reason, held_decisions={reason: record})

    def track_action(self, record: Decision) -> None:
        """Raise the expected replica count if the action in `record` was sent to the backend."""
        if record.status in decisions.SENT_STATUSES:
            self._expected_replicas = max(self._expected_replicas, record.replicas or 0)

    def _observe_service(self, step_context: StepContext) -> Guards:
        backend, config, timestamp = (
            step_context.backend,
            step_context.config,
            step_context.now.timestamp(),
        )
        state, load = backend.get_state(self.service), backend.get_load(self.service)
        if state.replicas > self._expected_replicas:
            self._manual_scale_up_at = timestamp
        self._expected_replicas = state.replicas
        if not state.replicas:
            raise AgentkitError("autoscaling is disabled while replicas=0")
        request_rate, cpu = load.request_rate, load.cpu
        if load.query_errors or cpu is None or request_rate is None:
            raise AgentkitError("; ".join(load.query_errors))
        sizing = backend.services[self.service]
        demand = (
            request_rate / sizing.capacity if sizing.capacity else cpu / 100 * state.ready_replicas
        )
        observation = Observation(
            timestamp,
            state.replicas,
            state.ready_replicas,
            demand,
            cpu,
            request_rate,
            load.memory,
            load.error_rate,
        )
        min_replicas, max_replicas = max(sizing.min_replicas, 1), sizing.max_replicas
        params = PolicyParams(
            config.interval, sizing.startup, config.utilization, min_replicas, max_replicas
        )
        if self._policy_key != (
            policy_key := (params, sizing.capacity, config.policy, config.rules)
        ):
            self._policy_key = policy_key
            self._policy, self._remediation = (
                create_policy(config, params),
                RemediationRules(params, config.rules),
            )
            if isinstance(self._policy, PredictivePolicy):
                self._policy.train_on_history(
                    self._fetch_demand_history(backend, self._policy.row_seconds), timestamp
                )
        db = step_context.ctx.db
        return Guards(
            db, backend, config, params, self.service, state, observation, self._manual_scale_up_at
        )

    def _fetch_demand_history(self, backend: Backend, step_seconds: float) -> list[float]:
        """Return 7 days of forward-filled demand samples, excluding the current row."""
        try:
            samples = backend.get_demand_history(
                self.service, step_seconds, int(7 * DAY / step_seconds) + 1
            )[:-1]
        except AgentkitError:
            # Without history, the policy trains on live observations only.
            return []
        demands: list[float] = []
        for demand in samples:
            if demand is not None:
                demands.append(demand)
            elif demands:
                demands.append(demands[-1])
        return demands

    def _select_action(
        self,
        step_context: StepContext,
        guards: Guards,
        candidates: list[Recommendation],
        evaluation: Evaluation,
    ) -> Evaluation:
        """Verify earlier actions, then select the first of `candidates` that passes the guards."""
        evaluation = replace(evaluation, checked_decisions=effects.record_action_effects(guards))
        for recommendation in candidates:
            try:
                approved_recommendation = guards.check_recommendation(recommendation)
            except AgentkitError as error:
                cause = str(error).rstrip(".")
                rejected_recommendation = recommendation._replace(
                    reason=f"{recommendation.reason}; but {cause}"
                )
                record = self._build_decision(
                    step_context, rejected_recommendation, guards.state, guards.observation
                )
                record = replace(record, alert=not isinstance(error, ActionDeferredError))
                evaluation = replace(
                    evaluation,
                    summary=record.reason,
                    held_decisions={**evaluation.held_decisions, cause: record},
                )
                continue
            record = self._build_decision(
                step_context, approved_recommendation, guards.state, guards.observation
            )
            if approved_recommendation.action != "hold":
                proposal = replace(record, status="recommended")
                return replace(evaluation, summary=record.reason, proposal=proposal)
            # A hold from the model overrides the rules, so it is recorded as a decision.
            model_holds = (
                {record.reason: record}
                if recommendation is self._advisor.last_recommendation
                else {}
            )
            return replace(evaluation, held_decisions={**evaluation.held_decisions, **model_holds})
        return evaluation

    def _build_decision(
        self,
        step_context: StepContext,
        recommendation: Recommendation,
        state: ServiceState | None = None,
        observation: Observation | None = None,
    ) -> Decision:
        stored_values = {}
        if state and observation:
            metrics = observation._asdict() | {"forecast": recommendation.forecast}
            stored_values = {
                key: None if value is None else round(value, 2)
                for key, value in metrics.items()
                if key != "at"
            }
            stored_values["restarted"] = state.restarted_at
        return Decision(
            step_context.now,
            step_context.backend.location,
            self.service,
            step_context.config.policy,
            recommendation.action,
            recommendation.replicas,
            recommendation.reason,
            stored_values,
            "held",
        )
