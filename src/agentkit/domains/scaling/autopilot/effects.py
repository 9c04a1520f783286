"""Verification of the effects of past autopilot actions."""

from agentkit.domains.scaling import decisions
from agentkit.domains.scaling.autopilot.guards import Guards
from agentkit.domains.scaling.decisions import Decision
from agentkit.domains.scaling.health import format_metric
from agentkit.domains.scaling.policies.rules import METRIC_LAG_SECONDS

# Metrics that each action can lower. Only those above their threshold at decision time are checked.
_METRICS_BY_ACTION = {
    "scale_service": ("cpu", "memory"),
    "restart_service": ("memory", "error_rate"),
    "switch_to_backup": ("error_rate",),
}
_METRIC_LABELS = {"cpu": "CPU", "memory": "memory", "error_rate": "the error rate"}


def record_action_effects(guards: Guards) -> list[Decision]:
    """Store the effect of each unchecked action that has a verdict, and return those decisions."""
    unchecked_records = decisions.list_unchecked_actions(
        guards.db, guards.backend.location, guards.service
    )
    evaluations = ((record, _evaluate_effect(record, guards)) for record in unchecked_records)
    return [
        decisions.record_effect(guards.db, record, *effect)
        for record, effect in evaluations
        if effect
    ]


def _evaluate_effect(record: Decision, guards: Guards) -> tuple[bool, str] | None:
    """Return `(succeeded, evidence)` for `record`, or None while its effect is still pending."""
    state, observation, rules = guards.state, guards.observation, guards.config.rules
    startup_seconds = guards.params.startup_seconds
    baseline, target_replicas = record.observation, record.replicas or 0
    elapsed_seconds = observation.at - record.at.timestamp()
    if record.action == "scale_service":
        last_attempt = decisions.get_last_attempt(
            guards.db, record.place, record.service, record.action
        )
        if record == last_attempt and state.replicas == baseline["replicas"]:
            return False, f"the count is back at {state.replicas}, or never changed"
        if target_replicas < baseline["replicas"]:
            if observation.demand > target_replicas:
                return False, f"demand rose to {observation.demand:.1f} replicas' worth"
            if 0 < elapsed_seconds < startup_seconds:
                return None
            return True, f"CPU is at {format_metric(observation.cpu)}"
        expected_ready = min(target_replicas, state.replicas)
        succeeded = state.ready_replicas >= expected_ready
        evidence = f"{min(state.ready_replicas, expected_ready)} of {expected_ready} are ready"
    elif record.action == "restart_service":
        succeeded = state.restarted_at != baseline["restarted"] and not state.is_rolling_out
        succeeded &= state.ready_replicas == state.replicas
        evidence = "every replica was replaced" if succeeded else "the rollout has not finished"
    else:
        succeeded = state.on_backup
        evidence = f"traffic goes to the {'backup' if succeeded else 'primary'}"

    thresholds = {
        "cpu": rules.cpu_above,
        "memory": rules.memory_above,
        "error_rate": rules.errors_above,
    }
    for metric in _METRICS_BY_ACTION[record.action]:
        old_value, new_value = baseline[metric], getattr(observation, metric)
        if old_value is not None and new_value is not None and old_value > thresholds[metric]:
            succeeded &= new_value <= thresholds[metric] or new_value < 0.9 * old_value
            evidence += (
                f", and {_METRIC_LABELS[metric]} went from {format_metric(old_value)} to"
                f" {format_metric(new_value)}"
            )
    # A rolling restart replaces a quarter of the replicas at a time.
    effect_timeout = (
        5 if record.action == "restart_service" else 2
    ) * startup_seconds + METRIC_LAG_SECONDS
    if not succeeded and 0 < elapsed_seconds < effect_timeout:
        return None
    return succeeded, evidence
