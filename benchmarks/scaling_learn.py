"""Evolution-strategies training of the `learned` policy's weights.

    uv run python benchmarks/scaling_learn.py

An episode is a backtest on generated traffic. It runs twice, with antithetic perturbations of the
weights, and the weights move toward the perturbation with the higher reward.
"""

import math

import numpy as np
from scaling_traffic import generate_traffic

from agentkit.domains.scaling.backtest import Backtest
from agentkit.domains.scaling.config import AutopilotConfig
from agentkit.domains.scaling.policies.interface import PolicyParams
from agentkit.domains.scaling.policies.learned import WEIGHTS, LearnedSpreadAdjuster
from agentkit.domains.scaling.policies.predictive import PredictivePolicy

EPISODE_COUNT, NOISE_SCALE, LEARNING_RATE = 600, 0.1, 0.08
# Lower seeds are reserved for evaluation in benchmarks/backtest.py.
FIRST_SEED = 1000
COST_WEIGHT = 6


def compute_reward(backtest, weights):
    """Return the reward of `weights`, in which 1% more cost offsets 6% fewer dropped requests."""
    score = backtest.compute_score(
        backtest.simulate_policy(
            PredictivePolicy(backtest.params, adjust_spread=LearnedSpreadAdjuster(weights)),
            AutopilotConfig(),
        )
    )
    return -math.log(score.dropped_percent + 0.01) - COST_WEIGHT * math.log(score.replica_hours)


def main():
    rng, weights, weight_history = np.random.default_rng(0), np.zeros(len(WEIGHTS)), []
    for episode in range(EPISODE_COUNT):
        requests, step_seconds = generate_traffic(FIRST_SEED + episode, day_count=5)
        scaling_parameters = PolicyParams(step_seconds, 180, rng.uniform(0.65, 0.9), 1, 10_000)
        backtest = Backtest(
            requests, 1 / rng.choice([5, 20, 80]), scaling_parameters, warmup_seconds=86_400
        )
        perturbation = rng.normal(size=len(weights))
        positive_reward, negative_reward = (
            compute_reward(backtest, (weights + NOISE_SCALE * sign * perturbation).tolist())
            for sign in (1, -1)
        )
        weights += (
            LEARNING_RATE * np.clip(positive_reward - negative_reward, -0.3, 0.3) * perturbation
        )
        if episode >= EPISODE_COUNT // 2:
            weight_history.append(weights.copy())
    print("WEIGHTS =", tuple(np.mean(weight_history, axis=0).round(3).tolist()))


if __name__ == "__main__":
    main()
