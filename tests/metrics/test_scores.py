"""ACC, NMI and ARI."""

import pytest
from hypothesis import given
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from clustering import score
from clustering.exceptions import InputError
from tests.helpers.strategies import LABELING_PAIRS


@given(LABELING_PAIRS)
def test_nmi_matches_scikit_learn(labelings):
    expected = normalized_mutual_info_score(*labelings, average_method="max")
    assert score(*labelings)["nmi"] == pytest.approx(expected, abs=1e-9)


@given(LABELING_PAIRS)
def test_ari_matches_scikit_learn(labelings):
    assert score(*labelings)["ari"] == pytest.approx(adjusted_rand_score(*labelings), abs=1e-9)


def test_accuracy_matches_one_to_one_and_ignores_unlabeled_samples():
    labels = [0, 0, 0, 0, 1, 1, -1]
    clusters = [2, 2, 2, 1, 0, 0, 1]
    assert score(labels, clusters)["acc"] == pytest.approx(5 / 6)


def test_score_is_empty_without_labeled_samples():
    assert score([-1, -1], [0, 1]) == {}


def test_unequal_lengths_are_rejected():
    with pytest.raises(InputError, match=r"got \(2,\) and \(3,\)"):
        score([0, 1], [0, 1, 0])
