"""Safety checks that a policy's recommendation must pass before it is applied."""

import math
from dataclasses import dataclass

from agentkit.domains.scaling import actions, decisions
from agentkit.domains.scaling.config import AutopilotConfig
from agentkit.domains.scaling.decisions import Decision
from agentkit.domains.scaling.limits import limit_replicas
from agentkit.domains.scaling.policies.interface import (
    Action,
    Observation,
    PolicyParams,
    Recommendation,
    recommend_replicas,
)
from agentkit.domains.scaling.services import Backend, ServiceState
from agentkit.errors import AgentkitError
from agentkit.store.database import Database

RETRY_DELAY_SECONDS = 60


class ActionDeferredError(AgentkitError):
    """Temporary rejection of an action. Any other `AgentkitError` from a guard raises an alert."""


@dataclass(frozen=True)
class Guards:
    """Safety checks for one service, bound to its state at one step."""

    db: Database
    backend: Backend
    config: AutopilotConfig
    params: PolicyParams
    service: str
    state: ServiceState
    observation: Observation
    manual_scale_up_at: float
    """Unix time of the last scale-up that this autopilot did not make."""

    def check_recommendation(self, recommendation: Recommendation) -> Recommendation:
        """Return `recommendation`, with its replica count clamped to the configured limits.

        Raises:
            ActionDeferredError: If a cooldown or another temporary condition blocks the action.
            AgentkitError: If the action is blocked until an operator intervenes.
        """
        if recommendation.action in ("scale_service", "hold"):
            return self._check_scaling(recommendation)
        last_attempt, elapsed_seconds = self._get_last_attempt(recommendation.action)
        cooldown_seconds = self.config.repair_cooldown
        if elapsed_seconds < cooldown_seconds:
            raise ActionDeferredError(f"repair_cooldown={cooldown_seconds:g} s has not elapsed")
        if last_attempt and last_attempt.worked is False and elapsed_seconds < 6 * cooldown_seconds:
            raise AgentkitError("the previous attempt had no effect")
        if recommendation.action == "switch_to_backup":
            actions.plan_failover(self.backend, self.service, to_primary=False)
        elif self.state.is_rolling_out:
            raise ActionDeferredError("a rollout is in progress")
        else:
            actions.plan_restart(self.backend, self.service)
        return recommendation

    def _check_scaling(self, recommendation: Recommendation) -> Recommendation:
        state, observation, config = self.state, self.observation, self.config
        last_attempt, elapsed_seconds = self._get_last_attempt("scale_service")
        allowed_replicas, limit_reason = limit_replicas(
            recommendation.replicas, state.replicas, elapsed_seconds, self.params, config
        )
        if allowed_replicas == state.replicas:
            if (
                allowed_replicas == self.params.max_replicas
                and observation.cpu > config.rules.cpu_above
            ):
                raise AgentkitError(f"the service is overloaded at max_replicas={allowed_replicas}")
            if limit_reason:
                raise ActionDeferredError(limit_reason)
            return recommendation._replace(action="hold")
        actions.validate_scaling(self.backend, self.service, state, allowed_replicas)
        if (
            last_attempt
            and last_attempt.status == "failed"
            and elapsed_seconds < RETRY_DELAY_SECONDS
        ):
            raise ActionDeferredError(
                f"the last attempt failed less than {RETRY_DELAY_SECONDS} s ago"
            )
        if allowed_replicas < state.replicas:
            if state.is_rolling_out:
                raise ActionDeferredError("a rollout is in progress")
            if state.on_backup:
                raise ActionDeferredError(
                    "scale-down is disabled while traffic is routed to the backup"
                )
            if observation.at - self.manual_scale_up_at < config.manual_hold:
                raise ActionDeferredError(
                    f"manual_hold={config.manual_hold:g} s applies after a manual scale-up"
                )
        reason = (
            f"{recommendation.reason}; but {limit_reason}"
            if limit_reason
            else recommendation.reason
        )
        return recommend_replicas(allowed_replicas, observation, reason, recommendation.forecast)

    def _get_last_attempt(self, action: Action) -> tuple[Decision | None, float]:
        """Return the last attempt of `action` and its age in seconds, or `(None, inf)`.

        Attempts are read from the database so that cooldowns persist across restarts.
        """
        last_attempt = decisions.get_last_attempt(
            self.db, self.backend.location, self.service, action
        )
        # A run with --speed above 1 stores decisions with future timestamps.
        if last_attempt is None or last_attempt.at.timestamp() > self.observation.at:
            return None, math.inf
        return last_attempt, self.observation.at - last_attempt.at.timestamp()
