"""Find a study table's results, bundled or the user's, and compare its protocol with a paper's."""

from collections.abc import Iterable
from dataclasses import dataclass

from clustering.methods.registry import get_method
from clustering.papers.schema import TableKey
from clustering.studies.result_tables import ResultTable, build_result_tables
from clustering.studies.schema import Study, StudyResults
from clustering.studies.store import load_bundled_results, load_bundled_studies


@dataclass(frozen=True)
class Evidence:
    """The results from which figures and verdicts are computed.

    Attributes:
        local_results: The user's studies, the latest first.
        prefers_local: Whether a table of the user's replaces a bundled one. Otherwise it is used
            only if there are no bundled results.
    """

    local_results: Iterable[StudyResults] = ()
    prefers_local: bool = False

    def get_table(self, key: TableKey) -> ResultTable:
        """Return the table's results. If there are none, it has no trials."""
        bundled_table = get_bundled_table(key)
        if bundled_table.trial_results and not self.prefers_local:
            return bundled_table
        return self.find_local_table(key) or bundled_table

    def find_local_table(self, key: TableKey) -> ResultTable | None:
        """Return the user's latest results of exactly this table, if they have any score."""
        bundled_table = get_bundled_table(key)
        for results in self.local_results:
            for table in build_result_tables(results):
                if (
                    table.spec == bundled_table.spec
                    and results.study.preset == bundled_table.results.study.preset
                    and any(result.scores for result in table.trial_results)
                ):
                    return table
        return None


def get_bundled_table(key: TableKey) -> ResultTable:
    """Return a table of a bundled study, which has no trials if the study has no results."""
    results = load_bundled_results(key.study) or StudyResults(
        study=load_bundled_studies()[key.study]
    )
    titles = [table.title for table in results.study.tables]
    return ResultTable(results, titles.index(key.table))


def build_table_study(key: TableKey) -> Study:
    """Return a study that consists of one bundled table."""
    table = get_bundled_table(key)
    return table.results.study.model_copy(update={"tables": [table.spec]})


def list_departures(table: ResultTable, method_name: str) -> list[str]:
    """List the settings in which all of a method's rows differ from its `paper` preset.

    A setting that the rows vary is the subject of the experiment, and so is no departure.
    """
    spec = table.spec
    settings_class = get_method(method_name).settings_class
    row_settings = [
        settings_class.from_preset(table.results.study.preset, spec.settings | row.settings)
        for row in spec.rows
        if (row.method or spec.method) == method_name
    ]
    paper_settings = settings_class.from_preset("paper")
    departures = []
    for name in settings_class.model_fields:
        values = {getattr(settings, name) for settings in row_settings}
        paper_value = getattr(paper_settings, name)
        if len(values) == 1 and paper_value not in values:
            departures.append(f"{name} = {values.pop()} instead of {paper_value}")
    return departures
