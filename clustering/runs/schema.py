"""The models of run.json and summary.json."""

from typing import Annotated, Any

from pydantic import AwareDatetime, BaseModel, PlainSerializer, PlainValidator

from clustering.manifold.settings import TSNESettings
from clustering.runs.config import RunConfig
from clustering.runs.k_source import KSource
from clustering.runs.serialization import INFO_KEYS, SUMMARY_KEYS, make_model_config

FORMAT_VERSION = 2


def _parse_k_source(value: object) -> KSource:
    return value if isinstance(value, KSource) else KSource.from_stored_value(str(value))


StoredKSource = Annotated[
    KSource,
    PlainValidator(_parse_k_source),
    PlainSerializer(lambda k_source: k_source.stored_value),
]


class FormatHeader(BaseModel):
    """The part of run.json that every format has, including future ones."""

    model_config = make_model_config(INFO_KEYS)

    format_version: int


class RunInfo(FormatHeader):
    """The content of run.json: what is known when the run is created.

    Attributes:
        reuse_key: Runs with equal keys give equal results on one device type. None prevents reuse.
        n_clusters: The K passed to the method, or None if the method estimates it.
        versions: Version of Python and of each numerical library.
        study_name: The study that submitted the run.
        parent_id: For a derived run, the run that was edited.
        edits: For a derived run, the parameters of the last edit.
        history: One sentence for each manual edit since training.
        n_labeled: The number of samples whose cluster the user has given.
        confirmed_ids: The clusters that the user has named or corrected, which a refinement keeps.
        imported_at: When the run was imported from an archive.
        requested_at: When the user last trained, reused, edited or imported the run, which
            determines "latest". None if only a study or a batch of lessons has requested it.
        is_saved_estimator: Whether `save_run` stored it. Its samples and labels may have been
            selected in Python, so `config` need not reproduce it.
    """

    created_at: AwareDatetime
    config: RunConfig
    reuse_key: str | None
    n_samples: int
    n_clusters: int | None
    k_source: StoredKSource
    versions: dict[str, str]
    study_name: str | None = None
    parent_id: str | None = None
    edits: dict[str, Any] | None = None
    history: list[str] = []
    n_labeled: int = 0
    confirmed_ids: list[int] = []
    imported_at: AwareDatetime | None = None
    requested_at: AwareDatetime | None = None
    is_saved_estimator: bool = False

    @property
    def is_semi_supervised(self) -> bool:
        """Whether labels decided the clusters, so that the scores are not those of a clustering."""
        return self.n_labeled > 0


class RunSummary(BaseModel):
    """The content of summary.json: the results of a finished run, without its arrays.

    Attributes:
        seconds: Wall-clock duration of the training job.
        device_advice: Why an installed NVIDIA GPU was not used, and the fix.
        tsne_settings: None if the samples have at most two dimensions and are their own embedding.
        notes: How the dataset was read, followed by the method's warnings.
        warnings: The entries of `notes` that report a probable problem.
        steps: One sentence for each step that the method selected.
        citations: BibTeX keys of the works that `steps` refers to.
        cluster_names: The names, indexed by cluster number, or empty if the user has named none.
        stability: One score per cluster, or empty if stability was not checked.
        alternative_n_clusters: The next best values of an estimated K.
        optional_files: The entries of `OPTIONAL_FILES` that the run has.
        is_provisional: Whether the method lacked a download, which prevents the run's reuse.
    """

    model_config = make_model_config(SUMMARY_KEYS)

    n_clusters: int
    metrics: dict[str, float | None]
    seconds: float
    device: str
    device_advice: str | None = None
    tsne_settings: TSNESettings | None
    notes: list[str] = []
    warnings: list[str] = []
    steps: list[str] = []
    citations: list[str] = []
    cluster_names: list[str] = []
    stability: list[float] = []
    alternative_n_clusters: list[int] = []
    optional_files: list[str] = []
    is_provisional: bool = False
