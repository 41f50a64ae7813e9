"""The number of clusters for a method that cannot estimate it."""

from clustering.core.progress import Progress
from clustering.core.settings import Settings
from clustering.datasets.image_set import ImageSet
from clustering.methods.fit import FitContext
from clustering.methods.registry import get_method


def resolve_n_clusters[S: Settings](
    dataset: ImageSet, context: FitContext[S], cost_fraction: float = 0.7
) -> tuple[int, FitContext[S]]:
    """Return the requested number of clusters or, if there is none, the one that `auto` finds.

    Args:
        dataset: The samples to cluster.
        context: The parameters of the calling fit.
        cost_fraction: The fraction of the fit's duration that `auto` takes, if it runs.

    Returns:
        The number of clusters, and the context for the rest of the fit.
    """
    if context.n_clusters is not None:
        return context.n_clusters, context
    stages = context.progress.split(estimation=cost_fraction, remainder=1 - cost_fraction)

    def forward_progress(progress: Progress) -> None:
        stages["estimation"].update(
            "Estimating K with auto", progress.fraction, probe=progress.probe
        )

    estimator_class = get_method("auto").estimator_class
    estimator = estimator_class(checks=0, random_state=context.seed, device=context.device)
    estimator.fit(dataset, callback=forward_progress)
    return estimator.n_clusters_, context.with_progress(stages["remainder"])
