"""Synthetic traffic traces for training the learned policy and evaluating all policies."""

import numpy as np

MINUTES_PER_DAY = 1440


def generate_traffic(seed, day_count=10):
    """Return the requests per row, normalized to a mean of 1, and the row duration in seconds."""
    rng, minutes = np.random.default_rng(seed), np.arange(day_count * MINUTES_PER_DAY)

    def sample_log_uniform(lower_bound, upper_bound):
        return np.exp(rng.uniform(np.log(lower_bound), np.log(upper_bound)))

    def generate_correlated_noise(correlation_minutes):
        kernel = np.exp(-np.arange(int(4 * correlation_minutes)) / correlation_minutes)
        white_noise = rng.normal(size=len(minutes) + len(kernel) - 1)
        return np.convolve(white_noise, kernel / np.linalg.norm(kernel), "valid")

    def add_burst(start_minute, amplitude, rise_minutes, hold_minutes, decay_minutes):
        elapsed_minutes = np.arange(int(rise_minutes + hold_minutes + 5 * decay_minutes) + 1)[
            : len(minutes) - start_minute
        ]
        envelope = np.minimum((elapsed_minutes + 1) / rise_minutes, 1) ** 1.5 * np.exp(
            -(elapsed_minutes - rise_minutes - hold_minutes).clip(0) / decay_minutes
        )
        load[start_minute : start_minute + len(elapsed_minutes)] += amplitude * envelope

    harmonics = (
        np.cos(2 * np.pi * (order * minutes / MINUTES_PER_DAY + rng.random())) / order**1.5
        for order in range(1, 5)
    )
    weekend_weight = np.convolve(
        (minutes // MINUTES_PER_DAY + rng.integers(7)) % 7 > 4, np.ones(120) / 120, "same"
    )
    baseline = np.exp(
        sum(rng.uniform(0, 0.8) * harmonic for harmonic in harmonics)
        - rng.uniform(0, 0.5) * (weekend_weight if rng.random() < 0.5 else 0)
        + sample_log_uniform(0.02, 0.3) * generate_correlated_noise(sample_log_uniform(200, 2000))
        + sample_log_uniform(0.005, 0.2) * generate_correlated_noise(sample_log_uniform(3, 60))
    )
    baseline /= baseline.mean()
    load = baseline.copy()
    if rng.random() < 0.6:  # Unpredictable spikes, some in clusters.
        amplitude, rise_minutes, hold_minutes = (
            sample_log_uniform(0.1, 1),
            sample_log_uniform(1, 6),
            sample_log_uniform(1, 20),
        )
        scale = baseline if rng.random() < 0.5 else np.ones(len(minutes))
        for start_minute in rng.integers(
            len(minutes), size=int(day_count * sample_log_uniform(0.3, 6))
        ):
            while start_minute < len(minutes):
                height = amplitude * scale[start_minute] * rng.lognormal(0, 0.8)
                add_burst(
                    start_minute,
                    height,
                    rise_minutes * sample_log_uniform(0.6, 2),
                    hold_minutes * sample_log_uniform(0.3, 3),
                    sample_log_uniform(1, 20),
                )
                start_minute += (
                    int(sample_log_uniform(10, 300)) if rng.random() < 0.4 else len(minutes)
                )
    if rng.random() < 0.3:  # Ramps with a rise time of 15 to 90 minutes.
        for start_minute in rng.integers(
            len(minutes), size=int(day_count * sample_log_uniform(0.3, 2))
        ):
            add_burst(
                start_minute,
                sample_log_uniform(0.5, 6),
                sample_log_uniform(15, 90),
                sample_log_uniform(10, 90),
                sample_log_uniform(10, 40),
            )
    if rng.random() < 0.35:  # A periodic job that skips some runs.
        period_minutes = rng.choice([15, 30, 60, 60, 360, MINUTES_PER_DAY, MINUTES_PER_DAY])
        amplitude, hold_minutes, run_probability = (
            sample_log_uniform(0.1, 1),
            period_minutes * sample_log_uniform(0.01, 0.2),
            rng.uniform(0.3, 1.3),
        )
        for start_minute in range(rng.integers(period_minutes), len(minutes) - 2, period_minutes):
            if rng.random() < run_probability:
                add_burst(
                    start_minute + rng.integers(2),
                    amplitude * rng.lognormal(0, 0.3),
                    1.5,
                    hold_minutes,
                    1,
                )
    if rng.random() < 0.25:  # Outages.
        for start_minute in rng.integers(len(minutes), size=3):
            load[start_minute : start_minute + int(sample_log_uniform(3, 120))] *= rng.uniform(
                0, 0.5
            )
    request_counts = rng.poisson(load * sample_log_uniform(2, 3000)) * rng.lognormal(
        0, sample_log_uniform(0.003, 0.2), len(load)
    )
    minutes_per_row = int(rng.choice([1, 1, 1, 5, 5, 15]))
    rows = request_counts.reshape(-1, minutes_per_row).sum(axis=1)
    return rows / rows.mean(), 60.0 * minutes_per_row
