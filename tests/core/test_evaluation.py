import numpy as np
import pytest
from scipy.stats import binomtest, norm
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from capslib import evaluation
from capslib.errors import InputError


def test_the_papers_confusion_matrix_for_s_cccapsule():
    counts = [383, 7, 95, 139]
    result = evaluation.metrics(np.repeat([1, 1, 0, 0], counts), np.repeat([1, 0, 1, 0], counts))
    assert [result[cell] for cell in ("tp", "fn", "fp", "tn")] == counts
    expected = {"accuracy": 0.8365, "precision": 0.8013, "sensitivity": 0.9821}
    expected |= {"specificity": 0.5940, "npv": 0.9521, "balanced_accuracy": 0.7880, "auc": 0.7880}
    assert {name: result[name] for name in expected} == pytest.approx(expected, abs=5e-5)
    assert evaluation.report(result)["accuracy"] == "0.837 (0.805 to 0.863)"


@pytest.mark.parametrize(("hits", "total"), [(0, 10), (3, 7), (522, 624), (20, 20)])
def test_wilson_matches_scipy(hits, total):
    expected = binomtest(hits, total).proportion_ci(method="wilson")
    assert evaluation.wilson(hits, total) == pytest.approx(tuple(expected), abs=1e-6)


def test_auc_matches_scikit_learn_with_ties():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 2, 300)
    scores = (labels + rng.normal(size=300)).round(1)
    assert evaluation.auc(labels, scores) == pytest.approx(roc_auc_score(labels, scores))


def test_the_auc_interval_covers_the_truth_95_times_in_100():
    rng, labels, truth = np.random.default_rng(0), np.repeat([0, 1], [60, 100]), norm.cdf(2**0.5)
    intervals = [evaluation.auc_interval(labels, rng.normal(2 * labels)) for _ in range(1000)]
    assert 0.93 < np.mean([low < truth < high for low, high in intervals]) < 0.97


def test_perfect_separation_of_a_few_images_is_not_certainty():
    low, high = evaluation.auc_interval([0, 0, 0, 1, 1, 1], [0.1, 0.2, 0.3, 0.7, 0.8, 0.9])
    assert (low, high) == pytest.approx((0.4385, 1), abs=1e-4)


def test_the_threshold_has_the_best_balanced_accuracy():
    rng = np.random.default_rng(1)
    labels = (rng.random(80) < 0.75).astype(int)
    scores = (labels + rng.normal(size=80)).round(1)
    best = max(balanced_accuracy_score(labels, scores > cut) for cut in scores)
    threshold = evaluation.best_threshold(labels, scores)
    assert balanced_accuracy_score(labels, scores > threshold) == pytest.approx(best)
    assert evaluation.best_threshold([0, 0, 1, 1], [0.1, 0.2, 0.4, 0.9]) == pytest.approx(0.3)
    assert evaluation.best_threshold([0, 1], [0.9, 0.1]) == 0.5


def test_a_rate_without_cases_is_undefined():
    result = evaluation.metrics([0, 1], [0.1, 0.2])
    assert result["precision"] is None
    assert evaluation.report(result)["precision"] == "undefined"


@pytest.mark.parametrize(
    ("labels", "scores", "message"),
    [
        ([1, 1], [0.1, 0.2], "both 0 and 1"),
        ([0, 1, 2], [0.1, 0.2, 0.3], "both 0 and 1"),
        ([0, 1], [[0.9, 0.1], [0.2, 0.8]], r"shape \(N,\)"),
        ([0, 1], [0.1, np.nan], "finite"),
    ],
)
def test_bad_input(labels, scores, message):
    with pytest.raises(InputError, match=message):
        evaluation.metrics(labels, scores)
