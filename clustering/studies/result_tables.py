"""A study's results as tables: means, standard deviations, t-tests and published scores."""

from collections import Counter
from dataclasses import dataclass
from statistics import mean, stdev
from typing import Literal

from clustering.metrics.names import STUDY_METRICS
from clustering.metrics.significance import (
    Interval,
    compute_5x2cv_interval,
    compute_5x2cv_t_test,
    compute_mean_interval,
    compute_paired_t_test,
)
from clustering.studies.schema import (
    FIVE_BY_TWO_FOLDS,
    FIVE_BY_TWO_REPETITIONS,
    SplitType,
    StudyResults,
    TableSpec,
    TrialResult,
)
from clustering.studies.store import PublishedScoreKey, load_published_scores

type Verdict = Literal["higher", "lower", "same"]

VERDICT_SYMBOLS: dict[Verdict, str] = {"higher": "▲", "lower": "▼", "same": "≈"}
PUBLISHED_SUFFIX = ", published"  # Appended to a dataset's name in the header.

ADDITIONS_LABELS: dict[bool | None, str] = {False: "as published", True: "with our additions"}

SPLIT_DESCRIPTIONS: dict[SplitType, str] = {
    "predefined": "uses its own test set",
    "by_object": "is split at random, by object",
    "by_sample": "is split at random, by sample",
}

FEATURE_SPACE_NOTE = (
    "A silhouette is measured in its run's own feature space, so it cannot rank rows with "
    "different features. It has a mark only where the features equal the reference's."
)
SHARED_PRETRAINING_NOTE = (
    "Some rows share their pretraining, which only the first one's seconds include, "
    "so the seconds have no marks."
)

MIN_PAIRED_DIFFERENCES = 2
FIVE_BY_TWO_DIFFERENCES = FIVE_BY_TWO_REPETITIONS * FIVE_BY_TWO_FOLDS
FIVE_BY_TWO_CRITICAL_T = 2.571  # Two-sided, at the 5% level, with 5 degrees of freedom.


@dataclass(frozen=True)
class Cell:
    """One score of one variant on one dataset, over all seeds and folds.

    Attributes:
        published: The score that the table's published source reports, if any.
        reference: The reference variant's cell in this column. None in the reference row.
        has_shared_pretraining: See `TableSpec.has_shared_pretraining`.
    """

    variant: str
    dataset: str
    score: str
    trial_results: list[TrialResult]
    published: float | None
    reference: "Cell | None"
    is_five_by_two: bool
    has_shared_pretraining: bool

    @property
    def values_by_repetition(self) -> dict[tuple[int, int], float]:
        """The available scores, keyed and sorted by (seed, fold)."""
        values = {}
        for result in self.trial_results:
            value = result.scores.get(self.score)
            if value is not None:
                values[result.trial.seed, result.trial.fold] = value
        return dict(sorted(values.items()))

    @property
    def values(self) -> list[float]:
        """The available scores."""
        return list(self.values_by_repetition.values())

    @property
    def mean(self) -> float | None:
        """The mean score, or None without any."""
        return mean(self.values) if self.values else None

    @property
    def std(self) -> float | None:
        """The sample standard deviation, or None with fewer than two scores."""
        return stdev(self.values) if len(self.values) > 1 else None

    @property
    def interval(self) -> Interval | None:
        """The mean's confidence interval. None with one score, or with folds, which overlap."""
        if len(self.values) < MIN_PAIRED_DIFFERENCES or self.is_five_by_two:
            return None
        return compute_mean_interval(self.values)

    @property
    def difference_interval(self) -> Interval | None:
        """The difference from the reference that `verdict` tests, with its confidence interval."""
        if self.verdict is None:
            return None
        if self.is_five_by_two:
            return compute_5x2cv_interval(self.differences)
        return compute_mean_interval(self.differences)

    @property
    def published_difference(self) -> float | None:
        """The published score minus that of the reference."""
        if self.reference is None or self.published is None or self.reference.published is None:
            return None
        return self.published - self.reference.published

    @property
    def failures(self) -> list[str]:
        """The error message of each failed trial."""
        return [result.failure for result in self.trial_results if result.failure]

    @property
    def differences(self) -> list[float]:
        """Each score minus the reference's score for the same seed and fold."""
        if self.reference is None:
            return []
        reference_values = self.reference.values_by_repetition
        return [
            value - reference_values[repetition]
            for repetition, value in self.values_by_repetition.items()
            if repetition in reference_values
        ]

    @property
    def is_comparable(self) -> bool:
        """Whether the score measures the same quantity in this cell and in the reference."""
        if self.score == "seconds":
            return not self.has_shared_pretraining
        if self.reference is None or not STUDY_METRICS[self.score].depends_on_features:
            return True
        reference_digests = self.reference.digests_by_repetition
        return all(
            digest is not None and digest == reference_digests[repetition]
            for repetition, digest in self.digests_by_repetition.items()
            if repetition in reference_digests
        )

    @property
    def digests_by_repetition(self) -> dict[tuple[int, int], str | None]:
        """The `features_digest` of each finished trial, keyed by (seed, fold)."""
        return {
            (result.trial.seed, result.trial.fold): result.features_digest
            for result in self.trial_results
            if result.scores
        }

    @property
    def verdict(self) -> Verdict | None:
        """The t-test against the reference: "same" if not significant, None if there is no test."""
        differences = self.differences
        min_count = FIVE_BY_TWO_DIFFERENCES if self.is_five_by_two else MIN_PAIRED_DIFFERENCES
        if len(differences) < min_count or not self.is_comparable:
            return None
        if self.is_five_by_two:
            t_test = compute_5x2cv_t_test(differences)
        else:
            t_test = compute_paired_t_test(differences)
        if not t_test.is_significant:
            return "same"
        return "higher" if t_test.statistic > 0 else "lower"

    @property
    def rating(self) -> Literal["better", "worse"] | None:
        """What a significant difference means, if the score has a better direction."""
        better_direction = STUDY_METRICS[self.score].better_direction
        verdict = self.verdict
        if better_direction is None or verdict in (None, "same"):
            return None
        return "better" if verdict == better_direction else "worse"

    def format_value(self, value: float | None) -> str:
        """Format a value with the precision of this cell's score. None becomes an empty string."""
        return STUDY_METRICS[self.score].format_value(value)

    def __str__(self) -> str:
        """Format the cell like "0.620 ± 0.100 (3) ▲ better, 1 failed"."""
        if not self.trial_results:
            return ""
        parts = []
        if self.values:
            parts.append(self._format_statistics())
        if self.failures:
            parts.append(f"{len(self.failures)} failed")
        return ", ".join(parts) or "–"

    def _format_statistics(self) -> str:
        parts = [self.format_value(self.mean)]
        if self.std is not None:
            parts.append(f"± {self.format_value(self.std)}")
        parts.append(f"({len(self.values)})")
        verdict = self.verdict
        if verdict is not None:
            parts.append(VERDICT_SYMBOLS[verdict])
        if self.rating is not None:
            parts.append(self.rating)
        return " ".join(parts)


@dataclass(frozen=True)
class ResultTable:
    """The table at `index` in a study, with the results so far."""

    results: StudyResults
    index: int

    @property
    def spec(self) -> TableSpec:
        """The table's definition."""
        return self.results.study.tables[self.index]

    @property
    def origin(self) -> str:
        """The paper's table that this repeats, and whether it has our additions. May be empty."""
        parts = [self.spec.paper_item, ADDITIONS_LABELS.get(self.spec.has_additions)]
        return ", ".join(part for part in parts if part)

    @property
    def reference(self) -> str:
        """The name of the variant that the others are tested against."""
        return self.spec.reference or self.spec.rows[0].name

    @property
    def trial_results(self) -> list[TrialResult]:
        """The results of this table's trials."""
        return [
            result
            for result in self.results.trial_results
            if result.trial.table_index == self.index
        ]

    @property
    def scores(self) -> list[str]:
        """The requested scores that some trial has.

        If no trial has finished, these are all the requested scores. If finished trials have none
        of them, as with ACC on unlabeled data, the silhouette replaces them.
        """
        trial_scores = [result.scores for result in self.trial_results if result.scores]
        if not trial_scores:
            return self.spec.scores
        available_scores = [
            score
            for score in self.spec.scores
            if any(scores.get(score) is not None for scores in trial_scores)
        ]
        return available_scores or ["silhouette"]

    @property
    def protocol_note(self) -> str:
        """The preset, the sample size, each dataset's split and the protocol, as sentences."""
        max_samples = self.spec.max_samples
        sample_size = f"at most {max_samples:,}" if max_samples else "all"
        preset = self.results.study.preset
        splits = {
            (result.trial.dataset, result.split) for result in self.trial_results if result.split
        }
        if len(splits) == len(self.spec.datasets) > 1 and len({s for _, s in splits}) == 1:
            splits = {("Each dataset", split) for _, split in splits}
        sentences = [
            f"The {preset} preset, on {sample_size} samples.",
            *(f"{dataset} {SPLIT_DESCRIPTIONS[split]}." for dataset, split in sorted(splits)),
            self.spec.protocol,
        ]
        return " ".join(sentences).strip()

    @property
    def hardware_note(self) -> str:
        """One sentence that names the processors that trained the trials."""
        device_types = " or ".join(self.results.devices).upper()
        hardware_counts = Counter(
            result.hardware or f"{device_types}, model not recorded"
            for result in self.trial_results
            if result.scores
        )
        parts = [f"{count} on {hardware}" for hardware, count in hardware_counts.most_common()]
        return f"Trials: {'; '.join(parts)}." if parts else ""

    @property
    def notes(self) -> list[str]:
        """The paragraphs under the table: legend, protocol, published source and 5×2 t-tests."""
        notes = [self._format_legend(), self.protocol_note]
        if self.spec.paper_item:
            notes.append(f"The experiment is that of {self.origin}.")
        if not all(map(self.has_one_feature_space, self.scores)):
            notes.append(FEATURE_SPACE_NOTE)
        if "seconds" in self.scores and self.spec.has_shared_pretraining:
            notes.append(SHARED_PRETRAINING_NOTE)
        if self.spec.published_source:
            notes.append(f"The published scores are from {self.spec.published_source}.")
        if self.spec.is_five_by_two:
            notes += [
                _describe_5x2cv_t_test(cell)
                for row in self.build_grid(self.scores[0])
                for cell in row
                if len(cell.differences) == FIVE_BY_TWO_DIFFERENCES
            ]
        return notes

    def has_one_feature_space(self, score: str) -> bool:
        """Return False if `score` depends on the features, and they differ between rows."""
        return not STUDY_METRICS[score].depends_on_features or all(
            cell.is_comparable for row in self.build_grid(score) for cell in row
        )

    def get_cell(
        self, variant: str, dataset: str, score: str, reference: str | None = None
    ) -> Cell:
        """Return one cell.

        Args:
            variant: A variant's name, or a row name of the published source.
            dataset: One of the table's datasets.
            score: A key of `STUDY_METRICS`.
            reference: The variant to test against, if not the table's reference.
        """
        reference = reference or self.reference
        reference_cell = None
        if variant != reference:
            reference_cell = self.get_cell(reference, dataset, score, reference)

        published_rows = {row.name: row.published_row for row in self.spec.rows}
        published_row = published_rows.get(variant, variant)
        published_key = PublishedScoreKey(self.spec.published_source, published_row, dataset, score)

        return Cell(
            variant=variant,
            dataset=dataset,
            score=score,
            trial_results=[
                result
                for result in self.trial_results
                if result.trial.variant == variant and result.trial.dataset == dataset
            ],
            published=load_published_scores().get(published_key),
            reference=reference_cell,
            is_five_by_two=self.spec.is_five_by_two,
            has_shared_pretraining=score == "seconds" and self.spec.has_shared_pretraining,
        )

    def build_grid(self, score: str) -> list[list[Cell]]:
        """Return one score's cells by [row][dataset]. Published-only rows follow the variants."""
        row_names = [variant.name for variant in self.spec.rows]
        if self.spec.includes_all_published:
            row_names += self._list_unmatched_published_rows(score)
        return [
            [self.get_cell(row_name, dataset, score) for dataset in self.spec.datasets]
            for row_name in row_names
        ]

    def format_rows(self, score: str) -> list[list[str]]:
        """Return one score's table as text, header first. Published scores get separate columns."""
        grid = self.build_grid(score)
        columns = [[STUDY_METRICS[score].label, *(row[0].variant for row in grid)]]
        for dataset_index, dataset in enumerate(self.spec.datasets):
            cells = [row[dataset_index] for row in grid]
            columns.append([dataset, *map(str, cells)])
            if any(cell.published is not None for cell in cells):
                published_values = [cell.format_value(cell.published) for cell in cells]
                columns.append([dataset + PUBLISHED_SUFFIX, *published_values])
        return [list(row) for row in zip(*columns, strict=True)]

    def _list_unmatched_published_rows(self, score: str) -> list[str]:
        matched_rows = {variant.published_row for variant in self.spec.rows}
        row_names = [
            key.row
            for key in load_published_scores()
            if key.source == self.spec.published_source
            and key.score == score
            and key.dataset in self.spec.datasets
            and key.row not in matched_rows
        ]
        return list(dict.fromkeys(row_names))

    def _format_legend(self) -> str:
        test_name = "5×2" if self.spec.is_five_by_two else "paired"
        repetition_name = "folds" if self.spec.is_five_by_two else "seeds"
        return (
            f"Mean ± standard deviation (number of {repetition_name}). "
            f"Compared with “{self.reference}”, ▲ is higher, ▼ is lower, and ≈ is not "
            f"significantly different ({test_name} t-test at 5%)."
        )


def build_result_tables(results: StudyResults) -> list[ResultTable]:
    """Return all tables of a study, in file order."""
    return [ResultTable(results, index) for index in range(len(results.study.tables))]


def _describe_5x2cv_t_test(cell: Cell) -> str:
    dietterich_test = compute_5x2cv_t_test(cell.differences, variant="dietterich")
    paper_test = compute_5x2cv_t_test(cell.differences, variant="paper")
    return (
        f"“{cell.variant}” on {cell.dataset}: "
        f"t = {dietterich_test.statistic:.2f} (p = {dietterich_test.p_value:.2f}) "
        f"in Dietterich's form, and {paper_test.statistic:.2f} (p = {paper_test.p_value:.2f}) "
        f"in the paper's. Significance requires |t| > {FIVE_BY_TWO_CRITICAL_T}."
    )
