"""Online linear models that train on mini-batches and store only sufficient statistics."""

from collections.abc import Sequence
from operator import mul

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]


class OnlineLinearModel:
    def __init__(self, weights: Sequence[float], decay: float) -> None:
        """Initialize the model. `decay` multiplies the accumulated statistics at each batch."""
        self.weights = list(weights)
        self._decay = decay
        self._gram = np.zeros((len(weights), len(weights)))
        self._moment = np.zeros(len(weights))
        self._effective_row_count = 0.0

    def predict(self, features: Sequence[float]) -> float:
        return sum(map(mul, features, self.weights, strict=False))  # type: ignore[no-any-return]

    def _accumulate_batch(
        self, features: FloatArray, targets: FloatArray, sample_weights: FloatArray
    ) -> None:
        weighted_features = features.T * sample_weights
        self._gram = self._decay * self._gram + weighted_features @ features
        self._moment = self._decay * self._moment + weighted_features @ targets
        self._effective_row_count = self._decay * self._effective_row_count + len(targets)


class RobustRidgeRegression(OnlineLinearModel):
    """Ridge regression that down-weights outliers, so that one spike does not bias the fit."""

    def fit_batch(self, features: FloatArray, targets: FloatArray, scales: FloatArray) -> None:
        residuals = np.abs(targets - features @ self.weights)
        self._accumulate_batch(
            features, targets, 1 / (np.sqrt(scales) * np.maximum(scales, residuals))
        )
        # Use one shared penalty: per-feature scaling lets sparse features get very large weights.
        penalty = self._gram.diagonal().mean() * (5e-4 + 5 / self._effective_row_count) + 1e-9
        regularized_gram = self._gram + penalty * np.eye(len(self.weights))
        self.weights = np.linalg.solve(regularized_gram, self._moment).tolist()


class QuantileRegression(OnlineLinearModel):
    """Quantile regression by iteratively reweighted least squares, with non-negative weights."""

    PRIOR_ROW_COUNT = 100

    def __init__(self, weights: Sequence[float], decay: float, quantile: float) -> None:
        super().__init__(weights, decay)
        self._prior = np.array(weights)
        self._quantile = quantile

    def fit_batch(self, features: FloatArray, targets: FloatArray) -> None:
        weights = np.array(self.weights)
        predictions = features @ weights
        scales = predictions + 0.1 * predictions.mean() + 0.01
        loss_slopes = np.where(targets > predictions, self._quantile, 1 - self._quantile)
        self._accumulate_batch(
            features, targets, loss_slopes / np.maximum(np.abs(targets - predictions), 0.1 * scales)
        )
        diagonal = self._gram.diagonal()
        prior_precision = (
            diagonal + diagonal.mean()
        ) / 2 * self.PRIOR_ROW_COUNT / self._effective_row_count + 1e-9
        gram, moment = (
            self._gram + np.diag(prior_precision),
            self._moment + prior_precision * self._prior,
        )
        # Coordinate descent is warm-started from the previous weights, so 5 sweeps suffice.
        for _ in range(5):
            for index, row in enumerate(gram):
                weights[index] = max(
                    0, weights[index] + (moment[index] - row @ weights) / row[index]
                )
        self.weights = weights.tolist()
