"""Replica range, step size and cooldown limits, shared by the autopilot and the backtest."""

import math

from agentkit.domains.scaling.config import AutopilotConfig
from agentkit.domains.scaling.policies.interface import PolicyParams


def limit_replicas(
    desired_replicas: int,
    current_replicas: int,
    elapsed_seconds: float,
    params: PolicyParams,
    config: AutopilotConfig,
) -> tuple[int, str]:
    """Return the allowed count nearest to `desired_replicas`, and the limit applied or "".

    Args:
        elapsed_seconds: Time since the last scaling action, compared with the cooldown.
    """
    allowed_replicas = max(params.min_replicas, min(desired_replicas, params.max_replicas))
    reason = ""
    if allowed_replicas != desired_replicas:
        reason = (
            f"the maximum is {params.max_replicas}"
            if desired_replicas > allowed_replicas
            else f"the minimum is {params.min_replicas}"
        )
    if allowed_replicas == current_replicas:
        return allowed_replicas, reason
    is_scale_up = allowed_replicas > current_replicas
    cooldown_seconds = config.up_cooldown if is_scale_up else config.down_cooldown
    if elapsed_seconds < cooldown_seconds:
        return current_replicas, f"the cool-down is {cooldown_seconds:g} s"
    if config.policy == "hpa" and not config.max_step:
        # HPA has its own step limits. Adding more would distort the baseline.
        return allowed_replicas, reason
    # One trace row may span several autopilot intervals, each of which allows one step.
    reachable_replicas = current_replicas
    for _ in range(
        max(1, math.floor(params.step_seconds / max(config.interval, cooldown_seconds)))
    ):
        step_size = config.max_step or max(
            4, reachable_replicas if is_scale_up else reachable_replicas // 2
        )
        reachable_replicas += step_size if is_scale_up else -step_size
        if (
            (reachable_replicas >= allowed_replicas)
            if is_scale_up
            else (reachable_replicas <= allowed_replicas)
        ):
            return allowed_replicas, reason
    return reachable_replicas, f"one step goes no further than {reachable_replicas}"
