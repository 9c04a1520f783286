"""Tools for service metrics, scaling, restarts and failover."""

from typing import TYPE_CHECKING, Any

from agentkit import Done, Preview, View, context, tool
from agentkit.toolkit.guidance import ToolGuidance

if TYPE_CHECKING:
    from agentkit.domains.scaling.actions import ActionPlan
    from agentkit.domains.scaling.decisions import Explanation
    from agentkit.domains.scaling.health import HealthReport
    from agentkit.domains.scaling.services import Backend

MAX_DESCRIBED_SERVICES = 12


def _open_backend() -> Backend:
    from agentkit.domains.scaling.backends import open_backend

    ctx = context()
    return open_backend(ctx.settings, ctx.db, ctx.user)


def _describe_services(keywords: frozenset[str]) -> list[str]:
    from agentkit.text.keyword_search import extract_terms

    names = sorted(
        _open_backend().services, key=lambda name: (keywords.isdisjoint(extract_terms(name)), name)
    )
    paragraphs = [f"Services: {', '.join(sorted(names[:MAX_DESCRIBED_SERVICES]))}"]
    if not keywords.isdisjoint(extract_terms("health healthy replicas CPU memory")):
        paragraphs.append("Files may be out of date:\nget_metrics has a service's live figures.")
    return paragraphs


_GUIDANCE = ToolGuidance(_describe_services, verbatim_parameters=("service",))


def _show_metrics(report: HealthReport) -> View:
    from agentkit.domains.scaling.health import format_metric

    if len(report.services) == 1:
        return View(report.summary)
    columns = ["Service", "Health", "Ready", "CPU", "Memory", "Requests", "Errors"]
    rows = [
        [
            f"{metrics.service} (on backup)" if metrics.on_backup else metrics.service,
            metrics.health,
            f"{metrics.ready}/{metrics.replicas}",
            format_metric(metrics.cpu),
            format_metric(metrics.memory),
            format_metric(metrics.request_rate, "/s"),
            format_metric(metrics.error_rate),
        ]
        for metrics in report.services
    ]
    return View(report.summary, columns, rows)


@tool(
    default_token=True,
    effect="read",
    show=_show_metrics,
    guidance=_GUIDANCE,
    examples={
        "How is api doing?": {"service": "api"},
        "Are all the services healthy?": {},
        "What's the CPU on the worker service?": {"service": "worker"},
    },
)
def get_metrics(service: str | None = None) -> Any:
    """Get the health, replicas, CPU %, memory %, requests/s and error % of one or all services."""
    from agentkit.domains.scaling import backends, config, health

    backend = _open_backend()
    rules = context().settings.get_section("autopilot", config.AutopilotConfig).rules
    return health.build_health_report(backend, backends.select_services(backend, service), rules)


def _build_preview(plan: ActionPlan) -> Preview:
    is_simulated = plan.result.simulated
    return Preview(
        plan.preview_text,
        plan.args,
        plan.preconditions,
        consent="yes" if is_simulated else "allow",
        atomic=is_simulated,
    )


def _plan_scaling(service: str, replicas: int | None, by: int | None) -> ActionPlan:
    from agentkit.domains.scaling.actions import plan_scaling

    return plan_scaling(_open_backend(), service, replicas, by)


def _undo_scaling(done: Done) -> str:
    from agentkit.domains.scaling.actions import undo_scaling

    return undo_scaling(_open_backend(), done.args, done.state)


@tool(
    preview=lambda **args: _build_preview(_plan_scaling(**args)),
    undo=_undo_scaling,
    show=lambda result: result.summary,
    guidance=_GUIDANCE,
    examples={
        "Scale api to 5": {"service": "api", "replicas": 5},
        "Add 2 more replicas to worker": {"service": "worker", "by": 2},
        "Scale the web service down by 1": {"service": "web", "by": -1},
    },
)
def scale_service(service: str, replicas: int | None = None, by: int | None = None) -> Any:
    """Change how many replicas a service has.

    Args:
        replicas: The new total.
        by: Or how many to add; negative removes.
    """
    return _plan_scaling(service, replicas, by).apply_plan()


def _plan_restart(service: str) -> ActionPlan:
    from agentkit.domains.scaling.actions import plan_restart

    return plan_restart(_open_backend(), service)


@tool(
    preview=lambda service: _build_preview(_plan_restart(service)),
    show=lambda result: result.summary,
    guidance=_GUIDANCE,
    examples={
        "Restart worker": {"service": "worker"},
        "The api service is stuck, bounce it": {"service": "api"},
    },
)
def restart_service(service: str) -> Any:
    """Restart a service's replicas."""
    return _plan_restart(service).apply_plan()


def _plan_failover(service: str, back: bool) -> ActionPlan:
    from agentkit.domains.scaling.actions import plan_failover

    return plan_failover(_open_backend(), service, back)


def _undo_failover(done: Done) -> str:
    from agentkit.domains.scaling.actions import undo_failover

    return undo_failover(_open_backend(), done.args, done.state)


@tool(
    preview=lambda **args: _build_preview(_plan_failover(**args)),
    undo=_undo_failover,
    show=lambda result: result.summary,
    guidance=_GUIDANCE,
    examples={
        "Switch api to the backup": {"service": "api"},
        "Fail over the web service": {"service": "web"},
        "Put api back on its primary": {"service": "api", "back": True},
    },
)
def switch_to_backup(service: str, back: bool = False) -> Any:
    """Send a service's traffic to its backup.

    Args:
        back: Return it to the primary instead.
    """
    return _plan_failover(service, back).apply_plan()


def _show_decisions(explanation: Explanation) -> View:
    rows = [
        [
            f"{decision.at:%a %H:%M}",
            decision.action_summary,
            decision.reason,
            decision.effect_summary,
        ]
        for decision in explanation.decisions
    ]
    columns = ["When", "Decision", "Why", "Effect"]
    # The summary already describes a single decision.
    return View(explanation.summary, columns, rows if len(rows) > 1 else [])


@tool(
    effect="read",
    show=_show_decisions,
    guidance=_GUIDANCE,
    examples={
        "Why did you scale api?": {"service": "api"},
        "What has the autopilot been doing?": {},
    },
)
def explain_scaling(service: str | None = None) -> Any:
    """Say why the autopilot scaled, restarted or failed over a service, and what came of it."""
    from agentkit.domains.scaling import backends, decisions

    backend, ctx = _open_backend(), context()
    services = backends.select_services(backend, service)
    return decisions.explain_decisions(ctx.db, backend.location, services, ctx.settings.zone)
