"""The rules that turn a study's scores into a verdict."""

import numpy as np
import pytest

from clustering.papers.evidence import Evidence, build_table_study, list_departures
from clustering.papers.schema import Claim, load_paper
from clustering.papers.verdicts import Verdict, evaluate_as_published, evaluate_claim
from clustering.studies.result_tables import ResultTable
from clustering.studies.schema import Study, StudyResults, TableSpec, TrialResult, Variant

NOISE = np.array([-0.002, -0.001, 0, 0.001, 0.002])


def make_table(scores_by_variant, preset="paper", score="acc"):
    """Return a table of dual-ae whose rows have these scores by seed. None is a failed trial."""
    variants = [Variant(name=name) for name in scores_by_variant]
    spec = TableSpec(title="T", method="dual-ae", datasets=["digits"], variants=variants)
    study = Study(name="s", description="", seed_count=5, preset=preset, tables=[spec])
    trial_results = []
    for trial in study.list_trials():
        values = scores_by_variant[trial.variant]
        if trial.seed < len(values):
            value = values[trial.seed]
            outcome = {"failure": "Collapsed."} if value is None else {"scores": {score: value}}
            trial_results.append(TrialResult(trial=trial, **outcome))
    return ResultTable(StudyResults(study=study, trial_results=trial_results), 0)


def evaluate_test_claim(table, **claim_fields):
    return evaluate_claim(Claim(text="", item="", variant="a", **claim_fields), table, "dual-ae")


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize(
    ("differences", "published", "expected"),
    [
        (0.05 + NOISE, 0.04, Verdict.REPRODUCED),
        (0.025 + NOISE, 0.04, Verdict.REPRODUCED),
        (0.01 + NOISE, 0.04, Verdict.NOT_REPRODUCED),
        (0.01 + NOISE, None, Verdict.REPRODUCED),
        (NOISE, 0.04, Verdict.NOT_REPRODUCED),
        (NOISE, None, Verdict.INCONCLUSIVE),
        (0.02 + 50 * NOISE, 0.04, Verdict.INCONCLUSIVE),
        (-0.01 + NOISE, None, Verdict.NOT_REPRODUCED),
        (0.05 + NOISE[:4], 0.04, Verdict.INCONCLUSIVE),
    ],
)
def test_verdict_on_a_difference(differences, published, expected, direction):
    sign = 1 if direction == "higher" else -1
    reference_scores = np.linspace(0.3, 0.7, len(differences))
    table = make_table({"a": reference_scores + sign * differences, "b": reference_scores})
    finding = evaluate_test_claim(
        table, references=["b"], direction=direction, published=published and sign * published
    )
    assert finding.verdict == expected
    assert finding.effect.estimate == pytest.approx(sign * differences.mean())


@pytest.mark.parametrize(
    ("scores", "preset", "expected"),
    [
        (0.97 + NOISE, "paper", Verdict.REPRODUCED),
        (0.97 + NOISE, "quick", Verdict.REPRODUCED),
        (0.96 + NOISE, "paper", Verdict.INCONCLUSIVE),
        (0.70 + NOISE, "paper", Verdict.NOT_REPRODUCED),
        (0.70 + NOISE, "quick", Verdict.INCONCLUSIVE),
        ([0.98, 0.98, 0.98, 0.98, None], "paper", Verdict.INCONCLUSIVE),
    ],
)
def test_only_the_full_protocol_refutes_a_score(scores, preset, expected):
    table = make_table({"a": scores}, preset)
    assert (
        evaluate_test_claim(table, statistic="score", published=0.98, tolerance=0.02).verdict
        == expected
    )


def test_claim_against_several_rows_gets_the_least_favorable_verdict():
    table = make_table({"a": 0.7 + NOISE, "weak": [0.5] * 5, "strong": [0.8] * 5})
    finding = evaluate_test_claim(table, references=["weak", "strong"])
    assert (finding.verdict, finding.reference) == (Verdict.NOT_REPRODUCED, "strong")


def test_failed_trials_count_against_stability():
    table = make_table({"a": 0.7 + NOISE, "b": [0.7] * 5, "c": [None] * 5, "d": [None] * 5})
    finding = evaluate_test_claim(table, statistic="median_difference", tolerance=0.05)
    assert finding.verdict == Verdict.NOT_REPRODUCED


def test_training_gain_is_the_last_round_minus_the_first():
    table = make_table({"a": 0.6 + NOISE})
    for result in table.trial_results:
        result.curves = {"acc": [(0, 0.5), (1, 0.9), (2, result.scores["acc"])]}
    assert evaluate_test_claim(table, statistic="training_gain").effect.estimate == pytest.approx(
        0.1
    )


def test_departures_name_the_settings_that_differ_from_the_paper_preset():
    assert list_departures(make_table({"a": []}), "dual-ae") == []
    assert "warp = 1.2 instead of 0.0" in list_departures(make_table({"a": []}, "quick"), "dual-ae")


def test_untestable_claim_gets_a_verdict_from_the_users_results():
    claim = next(claim for claim in load_paper("dual-ae").claims if "YouTube" in claim.text)
    assert evaluate_as_published(claim, "dual-ae", Evidence()).verdict == Verdict.NOT_TESTABLE

    study = build_table_study(claim.full_protocol)
    trial_results = [
        TrialResult(trial=trial, scores={"acc": 0.5 + NOISE[trial.seed]})
        for trial in study.list_trials()
    ]
    evidence = Evidence([StudyResults(study=study, trial_results=trial_results)])
    finding = evaluate_as_published(claim, "dual-ae", evidence)
    assert (finding.verdict, finding.published) == (Verdict.NOT_REPRODUCED, 0.691)
