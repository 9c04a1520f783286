"""Scaling, restart and failover actions, with the validation shared by users and the autopilot."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from agentkit.domains.scaling.backends import resolve_service_name
from agentkit.domains.scaling.services import (
    SIMULATOR_LOCATION,
    ActionResult,
    Backend,
    ServiceState,
    format_replica_count,
)
from agentkit.errors import AgentkitError


@dataclass(frozen=True)
class ActionPlan:
    """Validated change that has not been applied yet."""

    preview_text: str
    args: Mapping[str, Any]
    preconditions: Mapping[str, Any]
    apply_change: Callable[[], None]
    result: ActionResult

    def apply_plan(self) -> ActionResult:
        self.apply_change()
        return self.result


def plan_scaling(
    backend: Backend, service_name: str, replicas: int | None, delta: int | None
) -> ActionPlan:
    """Return a plan that sets the replica count of `service_name`.

    Args:
        replicas: Absolute replica count.
        delta: Change relative to the current count. If both are set, they must agree.

    Raises:
        AgentkitError: If the arguments are missing or inconsistent, or `validate_scaling` fails.
    """
    service = resolve_service_name(backend, service_name)
    state = backend.get_state(service)
    current_replicas = state.replicas
    if replicas is None and delta is None:
        raise AgentkitError(
            f"{service} has {format_replica_count(current_replicas)}. Set replicas (the new total)"
            " or by (the change)."
        )
    target_replicas = current_replicas + (delta or 0) if replicas is None else replicas
    if delta and target_replicas != current_replicas + delta:
        raise AgentkitError(
            f"{service} has {format_replica_count(current_replicas)}, so by={delta:+} conflicts"
            f" with replicas={target_replicas}. Set replicas or by, not both."
        )
    validate_scaling(backend, service, state, target_replicas)
    if target_replicas == current_replicas:
        preview_text = (
            f"Keep {service} at {format_replica_count(target_replicas)} on {backend.location}"
        )
        summary = (
            f"{service} already has {format_replica_count(target_replicas)} on {backend.location}."
        )
    else:
        description = (
            f"{service} from {current_replicas} to {format_replica_count(target_replicas)} on"
            f" {backend.location}"
        )
        preview_text, summary = f"Scale {description}", f"Scaled {description}."
    return ActionPlan(
        preview_text,
        {"service": service, "replicas": target_replicas},
        _get_deployment_identity(backend, state) | {"replicas": current_replicas},
        lambda: backend.set_replicas(service, current_replicas, target_replicas),
        ActionResult(service, target_replicas, backend.location == SIMULATOR_LOCATION, summary),
    )


def validate_scaling(
    backend: Backend, service: str, state: ServiceState, target_replicas: int
) -> None:
    """Raise `AgentkitError` if `service` cannot be scaled to `target_replicas`.

    The checks are the replica limits, ownership by an HPA, and crashing pods on scale-up.
    """
    sizing = backend.services[service]
    min_replicas, max_replicas = sizing.min_replicas, sizing.max_replicas
    # A service that is already outside its limits may still be scaled toward them.
    if (
        not min(min_replicas, state.replicas)
        <= target_replicas
        <= max(max_replicas, state.replicas)
    ):
        hint = ""
        if backend.location != SIMULATOR_LOCATION:
            hint = f" The limits are min_replicas and max_replicas in [scaling.services.{service}]."
        raise AgentkitError(
            f"replicas={target_replicas} is out of range for {service}: choose {min_replicas} to"
            f" {max_replicas}.{hint}"
        )
    if state.hpa_name:
        raise AgentkitError(
            f"The HorizontalPodAutoscaler {state.hpa_name} owns the replicas of {service} and "
            "would reverse the change. Edit its limits, or delete it."
        )
    if state.crash_reason and target_replicas > state.replicas:
        raise AgentkitError(
            f"Cannot scale up {service}: new replicas are failing ({state.crash_reason}). "
            "Fix or roll back the rollout first."
        )


def plan_restart(backend: Backend, service_name: str) -> ActionPlan:
    """Return a plan for a rolling restart. Raise `AgentkitError` if the rollout is paused."""
    service = resolve_service_name(backend, service_name)
    state = backend.get_state(service)
    if state.is_paused:
        raise AgentkitError(f"The rollout of {service} is paused. Resume it first.")
    description = f"{service} ({format_replica_count(state.replicas)}) on {backend.location}"
    is_simulated = backend.location == SIMULATOR_LOCATION
    return ActionPlan(
        f"Restart {description}",
        {"service": service},
        _get_deployment_identity(backend, state) | {"restarted": state.restarted_at},
        lambda: backend.restart_service(service),
        ActionResult(
            service,
            state.replicas,
            is_simulated,
            f"Restarted {description}."
            if is_simulated
            else f"Began a rolling restart of {description}.",
        ),
    )


def plan_failover(backend: Backend, service_name: str, to_primary: bool) -> ActionPlan:
    """Return a plan that routes traffic to the backup, or to the primary if `to_primary`."""
    service = resolve_service_name(backend, service_name)
    state = backend.get_state(service)
    destination = "primary" if to_primary else "backup"
    if state.on_backup != to_primary:
        raise AgentkitError(f"The traffic of {service} is already routed to its {destination}.")
    backend.validate_route(service, to_backup=not to_primary)
    description = f"{service} to its {destination} on {backend.location}"
    return ActionPlan(
        f"Switch {description}",
        {"service": service} | ({"back": True} if to_primary else {}),
        _get_deployment_identity(backend, state),
        lambda: backend.route_traffic(service, to_backup=not to_primary),
        ActionResult(
            service,
            state.replicas,
            backend.location == SIMULATOR_LOCATION,
            f"Switched {description}.",
        ),
    )


def undo_scaling(backend: Backend, args: Mapping[str, Any], saved_state: Mapping[str, Any]) -> str:
    """Restore the replica count in `saved_state`, unless the count changed after the action."""
    service = _resolve_undo_target(backend, args, saved_state)
    current_replicas = backend.get_state(service).replicas
    if current_replicas != args["replicas"]:
        raise AgentkitError(
            f"{service} was scaled after this change: replicas={current_replicas}, expected"
            f" {args['replicas']}."
        )
    # Skip validate_scaling, because the previous count may be outside the limits.
    backend.set_replicas(service, current_replicas, saved_state["replicas"])
    return (
        f"Scaled {service} back to {format_replica_count(saved_state['replicas'])} on"
        f" {backend.location}."
    )


def undo_failover(backend: Backend, args: Mapping[str, Any], saved_state: Mapping[str, Any]) -> str:
    return (
        plan_failover(
            backend, _resolve_undo_target(backend, args, saved_state), not args.get("back")
        )
        .apply_plan()
        .summary
    )


def _resolve_undo_target(
    backend: Backend, args: Mapping[str, Any], saved_state: Mapping[str, Any]
) -> str:
    if backend.location != saved_state["place"]:
        raise AgentkitError(
            f"The change was applied on {saved_state['place']}, but the current backend is"
            f" {backend.location}."
        )
    service = resolve_service_name(backend, args["service"])
    if backend.get_state(service).uid != saved_state["identity"]:
        raise AgentkitError(f"The Deployment of {service} was replaced: its UID has changed.")
    return service


def _get_deployment_identity(backend: Backend, state: ServiceState) -> dict[str, Any]:
    return {"place": backend.location, "identity": state.uid}
