"""Small studies that train quickly."""

from clustering.studies.runner import run_study
from clustering.studies.schema import Study, TableSpec, Variant
from clustering.studies.store import StudyJob


def make_small_study(datasets=("blobs", "moons"), seed_count=2):
    """Return a study that compares `kmeans` and `spectral` on 300 samples of each dataset."""
    variants = [Variant(name=name, method=name) for name in ("kmeans", "spectral")]
    table = TableSpec(title="T", datasets=datasets, max_samples=300, variants=variants)
    return Study(name="small", description="", seed_count=seed_count, tables=[table])


def enqueue_and_run_study(study, **options):
    """Run a study on the CPU, and return its final state and its results."""
    job = StudyJob.from_study(study)
    job.enqueue_study(study)
    status = run_study(job, device="cpu", **options)
    return status.state, job.read_results()
