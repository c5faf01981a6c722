"""Metrics of a diagnostic test, with pneumonia as the positive class, and 95% intervals.

The intervals treat images as independent. Where a patient has several, they are a little narrow.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit
from scipy.stats import rankdata
from sklearn.metrics import roc_curve

from capslib.errors import InputError

Z = 1.959964  # 95% of a normal distribution lies within Z standard deviations


class Confusion(NamedTuple):
    tp: int
    fn: int
    fp: int
    tn: int


def confusion(labels: ArrayLike, scores: ArrayLike, threshold: float = 0.5) -> Confusion:
    ill, healthy = _by_class(labels, scores)
    tp, fp = int(np.sum(ill > threshold)), int(np.sum(healthy > threshold))
    return Confusion(tp, len(ill) - tp, fp, len(healthy) - fp)


def metrics(labels: ArrayLike, scores: ArrayLike, threshold: float = 0.5) -> dict:
    """Counts, rates as fractions, and their "intervals". A rate of 0 out of 0 is None."""
    tp, fn, fp, tn = counts = confusion(labels, scores, threshold)
    rates = {
        "accuracy": (tp + tn, sum(counts)),
        "precision": (tp, tp + fp),
        "sensitivity": (tp, tp + fn),
        "specificity": (tn, tn + fp),
        "npv": (tn, tn + fn),  # what the paper's equation 15 calls specificity
    }
    values = {name: hits / total if total else None for name, (hits, total) in rates.items()}
    intervals = {name: wilson(*rate) if rate[1] else None for name, rate in rates.items()}
    values["balanced_accuracy"] = (tp / (tp + fn) + tn / (tn + fp)) / 2
    values["auc"], intervals["auc"] = auc(labels, scores), auc_interval(labels, scores)
    return {**values, **counts._asdict(), "intervals": intervals}


def report(measured: dict) -> dict[str, str]:
    """The main entries of `metrics` as text, such as "0.837 (0.805 to 0.863)"."""
    return {
        name: "{:.3f} ({:.3f} to {:.3f})".format(measured[name], *measured["intervals"][name])
        if measured[name] is not None
        else "undefined"
        for name in ("accuracy", "precision", "sensitivity", "specificity", "auc")
    }


def wilson(hits: float, total: int) -> tuple[float, float]:
    """Wilson's interval for a proportion. It stays honest near 0 and 1."""
    centre = (hits + Z**2 / 2) / (total + Z**2)
    reach = Z * math.sqrt(hits * (total - hits) / total + Z**2 / 4) / (total + Z**2)
    return max(0.0, centre - reach), min(1.0, centre + reach)


def auc(labels: ArrayLike, scores: ArrayLike) -> float:
    """The chance that a pneumonia image scores above a normal one. A tie counts half."""
    return float(placements(labels, scores)[0].mean())


def auc_interval(labels: ArrayLike, scores: ArrayLike) -> tuple[float, float]:
    """DeLong's interval, on the logit scale so that it stays within [0, 1]."""
    groups = placements(labels, scores)
    area, fewest = float(groups[0].mean()), min(map(len, groups))
    variance = sum(group.var(ddof=1) / len(group) for group in groups) if fewest > 1 else 0
    if variance < 1e-15:  # as with perfect separation: count only the independent pairs
        return wilson(area * fewest, fewest)
    reach = Z * math.sqrt(variance) / (area * (1 - area))
    return float(expit(logit(area) - reach)), float(expit(logit(area) + reach))


def placements(labels: ArrayLike, scores: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """For each pneumonia image, then each normal one: the share of its pairs in the right order."""
    ill, healthy = _by_class(labels, scores)
    ranks = rankdata(np.concatenate([ill, healthy]))
    healthy_below = ranks[: len(ill)] - rankdata(ill)
    ill_below = ranks[len(ill) :] - rankdata(healthy)
    return healthy_below / len(healthy), 1 - ill_below / len(ill)


def best_threshold(labels: ArrayLike, scores: ArrayLike) -> float:
    """The threshold with the best balanced accuracy, midway between two neighbouring scores."""
    _by_class(labels, scores)
    false_rate, true_rate, cuts = roc_curve(labels, scores, drop_intermediate=False)
    best = int(np.argmax(true_rate - false_rate))
    if best == 0:  # no cut beats chance
        return 0.5
    return float((cuts[best] + cuts[best + 1]) / 2)


def _by_class(labels: ArrayLike, scores: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    labels, scores = np.asarray(labels), np.asarray(scores, dtype=float)
    if labels.ndim != 1 or labels.shape != scores.shape:
        raise InputError(
            f"labels and scores must both have shape (N,). Received: {labels.shape}, {scores.shape}"
        )
    if set(labels.tolist()) != {0, 1}:
        raise InputError(f"labels must hold both 0 and 1 only. Received: {np.unique(labels)}")
    if not np.isfinite(scores).all():
        raise InputError("scores must be finite, but some are NaN or infinite")
    return scores[labels == 1], scores[labels == 0]
