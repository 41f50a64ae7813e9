"""Reading one submitted file, with all of its runs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from clustering.exceptions import InputError
from clustering.grading.reference_data import ReferenceDatasets
from clustering.grading.run_report import RunReport, inspect_run
from clustering.runs.archive_discovery import ArchivedFile
from clustering.runs.archive_manifest import Manifest


@dataclass(eq=False)
class FileReport:
    """What grading found out about one file.

    Attributes:
        path: The file's path in the graded directory or zip file.
        manifest: Who handed it in, and the answers. It lists no run if the file is unreadable.
        run_reports: One for each run of `manifest`; None for a corrupt run.
        problems: Why the file, or one of its runs, is unreadable.
        warnings: Facts about the whole file that may have an innocent explanation.
    """

    path: str
    manifest: Manifest = field(default_factory=lambda: Manifest(runs=[]))
    run_reports: list[RunReport | None] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def readable_runs(self) -> list[RunReport]:
        """The reports of the runs that are not corrupt."""
        return [report for report in self.run_reports if report is not None]

    def add_run_name(self, index: int, message: str) -> str:
        """Return a message about the run at `index`, with its name if the file has several."""
        if len(self.manifest.runs) == 1:
            return message
        return f"{self.manifest.runs[index].name or f'Run {index + 1}'}: {message}"


def inspect_file(
    file: ArchivedFile, references: ReferenceDatasets, measure_names: Collection[str] = ()
) -> FileReport:
    """Validate and score each run of an untrusted file. No content raises an exception.

    Args:
        file: An exported or an unreadable file.
        references: The lecturer's datasets.
        measure_names: The measures that the conditions need of the assignment's runs.
    """
    if file.manifest is None:
        return FileReport(file.path, problems=[file.error or ""])

    report = FileReport(file.path, file.manifest)
    runs = file.list_runs()
    sizes = [sum(entry.size for entry in run.entries.values()) for run in runs]
    for index, run in enumerate(runs):
        # The runs divide the limit, so that listing one many times gains nothing.
        max_bytes = file.max_bytes * sizes[index] / (sum(sizes) or 1)
        names = measure_names if file.manifest.runs[index].is_assignment else ()
        run_report = None
        try:
            run_report = inspect_run(run, references, max_bytes, names)
        except InputError as error:
            report.problems.append(report.add_run_name(index, str(error)))
        report.run_reports.append(run_report)
    return report


def list_marked_run_indices(manifest: Manifest) -> list[int]:
    """Return the assignment's runs, or else only the first run. A row describes the first."""
    indices = [index for index, run in enumerate(manifest.runs) if run.is_assignment]
    return indices or ([0] if manifest.runs else [])


def find_assignment_indices(manifest: Manifest, run_names: Sequence[str]) -> list[int | None]:
    """Return the index of the submitted run for each of an assignment's runs, or None."""
    names = {index: run.name for index, run in enumerate(manifest.runs) if run.is_assignment}
    indices_by_name = {name: index for index, name in names.items()}
    if len(indices_by_name) == len(names) and indices_by_name.keys() <= set(run_names):
        return [indices_by_name.get(name) for name in run_names]
    return [*names, *[None] * len(run_names)][: len(run_names)]
