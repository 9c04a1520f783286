"""Registration of the scaling domain."""

from agentkit.plugins import Command, Plugin

_PACKAGE = "agentkit.domains.scaling"

PLUGIN = Plugin(
    settings={
        "scaling": f"{_PACKAGE}.config:ScalingConfig",
        "autopilot": f"{_PACKAGE}.config:AutopilotConfig",
    },
    tables={
        "simulated_services": f"{_PACKAGE}.tables:simulated_services",
        "scaling_decisions": f"{_PACKAGE}.tables:decisions",
    },
    commands={
        "autopilot": Command(
            f"{_PACKAGE}.commands.autopilot:run_autopilot",
            "Scale services automatically, or backtest a policy.",
        )
    },
    script_settings={"scaling": {"simulator": dict.fromkeys(("seed", "startup"))}},
    metrics=f"{_PACKAGE}.metrics:collect_decision_metrics",
)
