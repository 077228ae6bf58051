"""Fits and calibrates linear heads."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from cuewatch_core.linear import LinearHead


def fit_head(
    features: np.ndarray, truth: np.ndarray, weights: np.ndarray, strength: float, emphasis: np.ndarray | float = 1.0
) -> LinearHead:
    """Weighted logistic regression. `strength` is scikit-learn's C; `emphasis` loosens it for chosen columns."""
    mean, scale = features.mean(axis=0), (features.std(axis=0) + 1e-3) / emphasis
    model = LogisticRegression(C=strength, max_iter=300, tol=1e-3).fit((features - mean) / scale, truth, weights)
    coefficients = model.coef_[0] / scale
    return LinearHead(coefficients, float(model.intercept_[0] - mean @ coefficients))


def fit_calibration(logits: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """Platt's slope and offset, from logits that the model was not trained on."""
    model = LogisticRegression(C=100.0).fit(logits[:, None], truth)
    return float(model.coef_[0, 0]), float(model.intercept_[0])
