"""The name, label, description and number format of every reported metric.

The command line imports this module for `--help`, so it must not import NumPy.
"""

from typing import Literal, NamedTuple


class MetricInfo(NamedTuple):
    """How a metric is stored and displayed.

    Attributes:
        name: Key in stored runs, JSON output, study files and lesson files. It must not change.
        label: Display text.
        description: Help text.
        decimals: Digits after the decimal point.
        better_direction: Which values are better, or None if neither are.
        depends_on_features: Whether values are comparable only within one feature space.
    """

    name: str
    label: str
    description: str
    decimals: int = 3
    better_direction: Literal["higher", "lower"] | None = None
    depends_on_features: bool = False

    def format_value(self, value: float | None, missing: str = "") -> str:
        """Format `value` with this metric's precision, or return `missing` if it is None."""
        return missing if value is None else f"{value:.{self.decimals}f}"


def _index_by_name(*metrics: MetricInfo) -> dict[str, MetricInfo]:
    return {metric.name: metric for metric in metrics}


# The metrics that a run summary can hold, in display order.
RUN_METRICS = _index_by_name(
    MetricInfo(
        name="acc",
        label="ACC",
        description="Clustering accuracy: the fraction of samples in the correct cluster, under "
        "the best one-to-one matching of clusters to classes.",
        better_direction="higher",
    ),
    MetricInfo(
        name="nmi",
        label="NMI",
        description="Normalized mutual information between clusters and classes: 0 if they are "
        "independent, 1 if they are identical.",
        better_direction="higher",
    ),
    MetricInfo(
        name="ari",
        label="ARI",
        description="Adjusted Rand index: how well clusters and classes agree on pairs of "
        "samples. 0 is chance level and 1 is perfect.",
        better_direction="higher",
    ),
    MetricInfo(
        name="silhouette",
        label="Silhouette",
        description="How much closer samples are to their cluster than to the nearest other "
        "cluster, in feature space, from −1 to 1. It needs no labels.",
        better_direction="higher",
        depends_on_features=True,
    ),
    MetricInfo(
        name="test_error",
        label="Test error",
        description="The fraction of the test set that the classifier misclassifies.",
        better_direction="lower",
    ),
    MetricInfo(
        name="hoyer",
        label="Hoyer sparsity",
        description="Sparsity of the first layer's activations, dead units excluded: 0 if all "
        "units are equally active, 1 if only one is active.",
    ),
    MetricInfo(
        name="dead_units",
        label="Dead units",
        description="The fraction of the first layer's units that no image activates.",
        better_direction="lower",
    ),
    MetricInfo(
        name="gabor_fit",
        label="Gabor fit",
        description="The median fraction of a first-layer filter's variance that a Gabor function "
        "explains: about 0.05 for noise, and 1 for an ideal edge detector.",
        better_direction="higher",
    ),
    MetricInfo(
        name="gabor_filters",
        label="Gabor filters",
        description="The fraction of the first layer's filters that are localized and oriented, "
        "and have at least half of their variance explained by a Gabor function.",
        better_direction="higher",
    ),
)

# The metric columns in a table of runs.
RUN_TABLE_METRICS = {
    name: RUN_METRICS[name] for name in ("acc", "nmi", "ari", "silhouette", "test_error")
}

# Valid `scores` in a study file. A cell shows a mean over seeds, so K has a decimal.
STUDY_METRICS = _index_by_name(
    *RUN_METRICS.values(),
    MetricInfo(name="n_clusters", label="K", description="The number of clusters.", decimals=1),
    MetricInfo(name="seconds", label="Seconds", description="The run's duration.", decimals=1),
)

# Valid `measures` in a lesson exercise.
LESSON_METRICS = _index_by_name(
    MetricInfo(name="k", label="Clusters K", description="The number of clusters.", decimals=0),
    *RUN_METRICS.values(),
    MetricInfo(
        name="map_silhouette",
        label="Silhouette in the embedding",
        description="The silhouette score, computed from the 2-D embedding.",
    ),
    MetricInfo(
        name="widths",
        label="Cluster width ratio in feature space",
        description="The largest standard deviation of a cluster, divided by the smallest.",
    ),
    MetricInfo(
        name="map_widths",
        label="Cluster width ratio in the embedding",
        description="The cluster width ratio, computed from the 2-D embedding.",
    ),
)
