"""The effect of a single setting, as measured by the bundled studies."""

from dataclasses import dataclass
from functools import cache

from clustering.metrics.names import STUDY_METRICS
from clustering.studies.result_tables import Cell, ResultTable, build_result_tables
from clustering.studies.store import load_bundled_results, load_bundled_studies

MAX_SCORE_COUNT = 2  # The summary must fit in a popover.


@dataclass(frozen=True)
class SettingEffect:
    """The rows of a result table that differ in one setting. The first is the reference."""

    result_table: ResultTable
    variants: list[str]

    @property
    def scores(self) -> list[str]:
        """The table's first scores, other than the training time."""
        scores = [score for score in self.result_table.scores if score != "seconds"]
        return scores[:MAX_SCORE_COUNT]

    def format_rows(self) -> list[list[str]]:
        """Return the comparison as text, header first. Several datasets leave one score."""
        datasets = self.result_table.spec.datasets
        scores = self.scores if len(datasets) == 1 else self.scores[:1]
        column_titles = [
            f"{STUDY_METRICS[score].label} on {dataset}" for score in scores for dataset in datasets
        ]
        rows = [["", *column_titles]]
        for variant in self.variants:
            cells = [cell for score in scores for cell in self._get_cells(variant, score)]
            rows.append([variant, *map(str, cells)])
        return rows

    def describe_findings(self) -> list[str]:
        """Return one sentence for each score, which lists its significant differences."""
        reference, *other_variants = self.variants
        sentences = []
        for score in self.scores:
            differences = [
                f"{cell.verdict} with “{cell.variant}” on {cell.dataset}"
                for variant in other_variants
                for cell in self._get_cells(variant, score)
                if cell.verdict in ("higher", "lower")
            ]
            finding = (
                f"is {'; '.join(differences)}" if differences else "does not differ significantly"
            )
            sentences.append(
                f"Compared with “{reference}”, {STUDY_METRICS[score].label} {finding}."
            )
        return sentences

    def _get_cells(self, variant: str, score: str) -> list[Cell]:
        return [
            self.result_table.get_cell(variant, dataset, score, reference=self.variants[0])
            for dataset in self.result_table.spec.datasets
        ]


@cache
def load_setting_effects(method_name: str) -> dict[str, SettingEffect]:
    """Return the measured effects of a method's settings, by setting name."""
    effects = {}
    for study_name in load_bundled_studies():
        results = load_bundled_results(study_name)
        if results is None:
            continue
        for table in build_result_tables(results):
            for explained in table.spec.explained_settings:
                if method_name in (table.spec.method, *explained.other_methods):
                    variants = explained.variants or [row.name for row in table.spec.rows]
                    effects[explained.setting] = SettingEffect(table, variants)
    return effects
