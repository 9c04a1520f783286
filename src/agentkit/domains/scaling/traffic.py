"""Seeded traffic and fault generators: pure functions of time, for deterministic replay."""

import math
from functools import lru_cache
from random import Random

HOUR = 3600
DAY = 24 * HOUR


@lru_cache(maxsize=4096)
def _draw_random_values(seed: str, slot_index: int) -> tuple[float, float, float]:
    rng = Random(f"{seed}/{slot_index}")  # noqa: S311 (a simulation, not a secret)
    return rng.random(), rng.random(), rng.random()


def sample_episode(
    seed: str, timestamp: float, *, period: float, duration: float
) -> tuple[float, float]:
    """Return the age in seconds and magnitude (0.5 to 1) of the active episode, or `(0, 0)`.

    Args:
        period: Slot length in seconds. Each slot has one episode with probability 0.7.
        duration: Episode length in seconds.
    """
    occurrence, start_fraction, magnitude = _draw_random_values(seed, int(timestamp // period))
    age = timestamp % period - start_fraction * (period - duration)
    return (age, 0.5 + magnitude / 2) if occurrence < 0.7 and 0 <= age < duration else (0, 0)


def sample_relative_load(seed: str, timestamp: float) -> float:
    """Return the relative load at `timestamp`: a daily cycle with ramps, spikes and noise."""
    daily_factor = 1 + 0.35 * math.cos(2 * math.pi * (timestamp - 15 * HOUR) / DAY)
    age, magnitude = sample_episode(f"{seed}/ramp", timestamp, period=8 * HOUR, duration=1.5 * HOUR)
    ramp = 0.7 * magnitude * math.sin(math.pi * age / (1.5 * HOUR)) ** 2
    age, magnitude = sample_episode(f"{seed}/spike", timestamp, period=5 * HOUR, duration=1200)
    spike = 1.5 * magnitude * min(age / 180, 1 - age / 1200)
    minute, fraction = divmod(timestamp / 60, 1)
    current_noise, next_noise = (
        _draw_random_values(seed, int(minute) + offset)[0] for offset in (0, 1)
    )
    noise = 0.08 * (current_noise + fraction * (next_noise - current_noise) - 0.5)
    return daily_factor * (1 + ramp + spike + noise)
