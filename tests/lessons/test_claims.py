"""Parsing and evaluating claims."""

import pytest

from clustering import InputError
from clustering.lessons.claims import evaluate_claim

MEASURES_BY_RUN = [{"k": 3, "acc": 0.9}, {"k": 3, "acc": 0.5, "silhouette": None}]


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        ("A.acc > B.acc + 0.3", True),
        ("A.acc > B.acc + .5", False),
        ("A.acc - 0.5 < B.acc", True),
        ("A.k = B.k", True),
        ("4 = A.k", False),
        ("B.silhouette < 1", False),
        ("B.silhouette > -1", False),
    ],
)
def test_claim_is_evaluated(claim, expected):
    assert evaluate_claim(claim, MEASURES_BY_RUN) is expected


@pytest.mark.parametrize(
    "claim", ["", "A.k", "A.k >", "> 1", "A.k >= 1", "1 < A.k < 4", "A.k * 2 > 1", "A.size > 1"]
)
def test_invalid_claim_is_rejected(claim):
    with pytest.raises(InputError):
        evaluate_claim(claim, MEASURES_BY_RUN)
