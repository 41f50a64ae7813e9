"""The settings of t-SNE. This module imports neither torch nor openTSNE."""

from typing import Annotated, override

from clustering.core.settings import Settings, declare_setting
from clustering.neighbors.neighbor_count import limit_neighbor_count

MIN_TSNE_SAMPLES = 10  # Fewer samples are embedded by PCA.
MIN_PERPLEXITY = 1.5
# Below this exaggeration, the embedding grows so wide that its grid takes most of the time.
MIN_COMPACT_EXAGGERATION = 2.5

# The optimizer's constants, which are openTSNE's defaults.
MOMENTUM = 0.8
MIN_GAIN = 0.01
MAX_STEP_NORM = 5

CALLBACK_INTERVAL = 10  # Steps between two evaluations of the KL divergence.


class TSNESettings(Settings):
    """Used by `auto`, and for additional embeddings of a finished run."""

    perplexity: Annotated[
        int,
        declare_setting(
            "Perplexity",
            "The effective number of neighbors that each sample stays close to in the embedding.",
            minimum=2,
            maximum=100,
        ),
    ] = 5
    exaggeration: Annotated[
        float,
        declare_setting(
            "Exaggeration",
            "The factor on attraction: 1 is standard t-SNE, and 4 gives compact clusters.",
            minimum=1,
            maximum=12,
        ),
    ] = 4.0

    @property
    def n_neighbors(self) -> int:
        """The number of neighbors with a non-zero affinity; farther ones are negligible."""
        return 3 * self.perplexity

    def limit_perplexity(self, neighbor_count: int) -> float:
        """Return the perplexity, reduced to what `neighbor_count` neighbors support."""
        return min(self.perplexity, max(MIN_PERPLEXITY, neighbor_count / 3))

    def compute_effective_perplexity(self, unique_count: int) -> float | None:
        """Return the perplexity that is used for `unique_count` samples, or None if PCA is."""
        if unique_count < MIN_TSNE_SAMPLES:
            return None
        return self.limit_perplexity(limit_neighbor_count(self.n_neighbors, unique_count))

    @override
    def estimate_relative_cost(self) -> float:
        # Less exaggeration gives a wider embedding, which needs a larger interpolation grid.
        repulsion_cost = 0.8 * (4 / self.exaggeration) ** 0.7
        attraction_cost = self.perplexity / 25
        return repulsion_cost + attraction_cost
