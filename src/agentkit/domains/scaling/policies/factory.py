"""Policy factory."""

from agentkit.domains.scaling.config import AutopilotConfig
from agentkit.domains.scaling.policies.hpa import HpaPolicy
from agentkit.domains.scaling.policies.interface import Policy, PolicyParams
from agentkit.domains.scaling.policies.learned import LearnedSpreadAdjuster
from agentkit.domains.scaling.policies.predictive import PredictivePolicy
from agentkit.domains.scaling.policies.rules import ThresholdPolicy


def create_policy(config: AutopilotConfig, params: PolicyParams) -> Policy:
    """Create the policy named by `config.policy`.

    `llm` maps to `ThresholdPolicy`, which triggers the model requests and is their fallback.
    """
    match config.policy:
        case "predictive":
            return PredictivePolicy(params)
        case "learned":
            return PredictivePolicy(params, adjust_spread=LearnedSpreadAdjuster())
        case "hpa":
            return HpaPolicy(params)
        case "rules" | "llm":
            return ThresholdPolicy(params, config.rules)
