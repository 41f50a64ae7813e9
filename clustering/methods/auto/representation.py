"""The k-NN graph and the t-SNE embedding of `auto`'s features."""

import numpy as np

from clustering.cluster.embedding_graph import EmbeddingGraph, build_embedding_graph
from clustering.methods.auto.settings import AutoClusterSettings
from clustering.methods.fit import FitContext


def embed_features(
    features: np.ndarray,
    context: FitContext[AutoClusterSettings],
    *,
    is_low_dimensional: bool = False,
) -> EmbeddingGraph:
    """Build the k-NN graph, t-SNE embedding and decision graph of the unique features.

    Args:
        features: Shape (n_samples, n_features).
        context: The parameters of the fit.
        is_low_dimensional: Whether the features are 1-D or 2-D points, which need no t-SNE.
    """
    settings = context.settings
    return build_embedding_graph(
        features,
        settings.tsne_settings,
        seed=context.seed,
        device=context.device,
        progress=context.progress,
        step_count=settings.map_steps,
        n_neighbors=settings.neighbours,
        is_low_dimensional=is_low_dimensional,
    )
