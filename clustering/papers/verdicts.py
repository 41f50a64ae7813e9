"""Compute the verdict on a claim from a study's results. docs/papers.md states the rules."""

from dataclasses import dataclass
from enum import StrEnum
from statistics import mean, median

from clustering.metrics.significance import Interval, compute_5x2cv_interval, compute_mean_interval
from clustering.papers.evidence import Evidence, list_departures
from clustering.papers.schema import Claim
from clustering.studies.conclusions import format_score
from clustering.studies.result_tables import FIVE_BY_TWO_DIFFERENCES, Cell, ResultTable

MIN_SEED_COUNT = 5
# A difference counts as the paper's only if it can be at least this fraction of the published one.
MIN_EFFECT_FRACTION = 0.5


class Verdict(StrEnum):
    """The verdicts, from the least favorable to the most."""

    NOT_REPRODUCED = "not reproduced"
    NOT_TESTABLE = "not testable here"
    INCONCLUSIVE = "inconclusive"
    REPRODUCED = "reproduced"


@dataclass(frozen=True)
class Finding:
    """A verdict with its evidence.

    Attributes:
        reason: One sentence that says which rule gave the verdict.
        table: The results that were tested.
        effect: The claim's statistic. None with fewer than two seeds.
        published: The paper's value of the statistic, if it has one.
        reference: For a difference, the row that `effect` is relative to.
    """

    verdict: Verdict
    reason: str
    table: ResultTable | None = None
    effect: Interval | None = None
    seed_count: int = 0
    published: float | None = None
    reference: str = ""

    @property
    def is_preliminary(self) -> bool:
        """Whether the verdict is inconclusive only because seeds are missing."""
        return self.verdict == Verdict.INCONCLUSIVE and self.seed_count < MIN_SEED_COUNT


def evaluate_as_published(claim: Claim, method_name: str, evidence: Evidence) -> Finding:
    """Test a claim without our additions, on the paper's whole protocol if that has been run."""
    keys = [key for key in (claim.full_protocol, claim.as_published) if key]
    findings = [evaluate_claim(claim, evidence.get_table(key), method_name) for key in keys]
    for finding in findings:
        if finding.seed_count >= MIN_SEED_COUNT:
            return finding
    if claim.requirement and not any(finding.seed_count for finding in findings):
        table = findings[0].table if findings else None
        return Finding(Verdict.NOT_TESTABLE, f"It needs {claim.requirement}.", table)
    return max(reversed(findings), key=lambda finding: finding.seed_count)


def evaluate_with_additions(claim: Claim, method_name: str, evidence: Evidence) -> Finding | None:
    """Test whether a claim holds with our additions, if there is such an experiment."""
    if claim.with_additions is None:
        return None
    return evaluate_claim(claim, evidence.get_table(claim.with_additions), method_name)


def evaluate_claim(claim: Claim, table: ResultTable, method_name: str) -> Finding:
    """Test a claim on one table. With several references, return the least favorable finding."""
    is_reduced = bool(list_departures(table, method_name))
    findings = [
        _evaluate_statistic(claim, table, reference, is_reduced=is_reduced)
        for reference in claim.references or [""]
    ]

    def rank_finding(finding: Finding) -> tuple[int, float]:
        estimate = finding.effect.estimate if finding.effect else 0.0
        return list(Verdict).index(finding.verdict), _get_sign(claim) * estimate

    return min(findings, key=rank_finding)


def _evaluate_statistic(
    claim: Claim, table: ResultTable, reference: str, *, is_reduced: bool
) -> Finding:
    cells = [
        table.get_cell(claim.variant, dataset, claim.score, reference or None)
        for dataset in claim.datasets or table.spec.datasets
    ]
    values = _compute_statistic(claim, table, cells)
    seed_count = len({seed for seed, _ in values})
    effect = None
    if table.spec.is_five_by_two:
        if len(values) == FIVE_BY_TWO_DIFFERENCES:
            effect = compute_5x2cv_interval(list(values.values()), variant="paper")
    elif len(values) > 1:
        effect = compute_mean_interval(list(values.values()))

    published = _get_published_value(claim, cells)
    if effect is None or seed_count < MIN_SEED_COUNT:
        verdict = Verdict.INCONCLUSIVE
        reason = f"A verdict needs {MIN_SEED_COUNT} seeds."
    elif claim.tolerance is None:
        verdict, reason = _test_difference(claim, effect, published)
    else:
        verdict, reason = _test_threshold(claim, effect, published, is_reduced=is_reduced)
    if is_reduced and verdict == Verdict.NOT_REPRODUCED:
        reason += " Our protocol is reduced, so the paper's may give another result."
    return Finding(verdict, reason, table, effect, seed_count, published, reference)


def _test_difference(
    claim: Claim, effect: Interval, published: float | None
) -> tuple[Verdict, str]:
    """Test that the effect has the claimed sign, and is not far smaller than the paper's."""
    sign = _get_sign(claim)
    worst, best = sorted([sign * effect.low, sign * effect.high])
    if best <= 0:
        return Verdict.NOT_REPRODUCED, "The whole interval contradicts the claim."
    if published is not None and best < MIN_EFFECT_FRACTION * sign * published:
        return Verdict.NOT_REPRODUCED, "The whole interval is below half of the paper's effect."
    if worst > 0:
        return Verdict.REPRODUCED, "The whole interval has the claimed sign."
    return Verdict.INCONCLUSIVE, "The interval includes both no effect and the claimed one."


def _test_threshold(
    claim: Claim, effect: Interval, published: float | None, *, is_reduced: bool
) -> tuple[Verdict, str]:
    """Test that the effect reaches the published value, or 0, within the claim's tolerance."""
    sign = _get_sign(claim)
    worst, best = sorted([sign * effect.low, sign * effect.high])
    threshold = sign * (published or 0.0) - (claim.tolerance or 0.0)
    threshold_text = f"our threshold of {format_score(sign * threshold, claim.score)}"
    if worst >= threshold:
        return Verdict.REPRODUCED, f"The whole interval reaches {threshold_text}."
    if best >= threshold:
        return Verdict.INCONCLUSIVE, f"The interval includes {threshold_text}."
    if is_reduced and claim.statistic == "score":
        reason = "Ours is worse, but a reduced protocol cannot refute an absolute score."
        return Verdict.INCONCLUSIVE, reason
    return Verdict.NOT_REPRODUCED, f"The whole interval misses {threshold_text}."


def _compute_statistic(
    claim: Claim, table: ResultTable, cells: list[Cell]
) -> dict[tuple[int, int], float]:
    """Return the claim's statistic for each (seed, fold) that all of `cells` have."""
    values_by_cell = [_compute_cell_statistic(claim, table, cell) for cell in cells]
    repetitions = sorted(set.intersection(*map(set, values_by_cell)))
    select_best = max if claim.direction == "higher" else min
    combine = select_best if claim.statistic == "score" else mean
    return {key: combine([values[key] for values in values_by_cell]) for key in repetitions}


def _compute_cell_statistic(
    claim: Claim, table: ResultTable, cell: Cell
) -> dict[tuple[int, int], float]:
    values = cell.values_by_repetition
    match claim.statistic:
        case "score":
            return values
        case "difference":
            others = cell.reference.values_by_repetition if cell.reference else {}
            return {key: value - others[key] for key, value in values.items() if key in others}
        case "training_gain":
            return {
                (result.trial.seed, result.trial.fold): curve[-1][1] - curve[0][1]
                for result in cell.trial_results
                if (curve := (result.curves or {}).get(claim.score))
            }
        case "median_difference":
            return _compute_median_differences(table, cell)


def _compute_median_differences(table: ResultTable, cell: Cell) -> dict[tuple[int, int], float]:
    """Return the other rows' median minus the cell's score. A failed trial has the score 0."""
    other_rows = [
        {
            (result.trial.seed, result.trial.fold): result.scores.get(cell.score) or 0.0
            for result in table.get_cell(row.name, cell.dataset, cell.score).trial_results
        }
        for row in table.spec.rows
        if row.name != cell.variant
    ]
    return {
        key: median(row[key] for row in other_rows) - value
        for key, value in cell.values_by_repetition.items()
        if all(key in row for row in other_rows)
    }


def _get_published_value(claim: Claim, cells: list[Cell]) -> float | None:
    if claim.published is not None or claim.statistic not in ("score", "difference"):
        return claim.published
    values = [
        cell.published if claim.statistic == "score" else cell.published_difference
        for cell in cells
    ]
    known_values = [value for value in values if value is not None]
    return mean(known_values) if len(known_values) == len(cells) else None


def _get_sign(claim: Claim) -> int:
    return 1 if claim.direction == "higher" else -1
