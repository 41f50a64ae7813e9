"""The clustering half of a round: extract features, reduce them, and find density peaks."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from clustering.core.arrays import UniqueRows, find_unique_rows
from clustering.core.validation import validate_clusterable
from clustering.exceptions import TrainingError
from clustering.features.pca import PCAProjection
from clustering.manifold.settings import TSNESettings
from clustering.methods.alexnet_dpc.networks import PseudoLabelNetwork
from clustering.methods.alexnet_dpc.settings import AlexNetDensityPeaksSettings
from clustering.methods.density_peaks.center_selection import (
    PeakClustering,
    find_peaks_in_embedding,
    find_peaks_in_features,
)
from clustering.methods.fit import FitContext

MIN_PERPLEXITY = 5
MAX_PERPLEXITY = 12


class PseudoLabeling(NamedTuple):
    """The clustering of one round.

    Attributes:
        features: Principal components of the network's features, (n_samples, n_components).
        pca: The projection that produced them.
        tsne_settings: The settings of this round's embedding.
        peaks: The decision graph and the clusters, which are the pseudo-labels.
    """

    features: np.ndarray
    pca: PCAProjection
    tsne_settings: TSNESettings
    peaks: PeakClustering


def compute_pseudo_labels(
    network: PseudoLabelNetwork,
    inputs: Tensor,
    unique_rows: UniqueRows,
    context: FitContext[AlexNetDensityPeaksSettings],
) -> PseudoLabeling:
    """Cluster the network's current features by adaptive density peaks.

    Args:
        network: The feature network.
        inputs: The output of `network.prepare_inputs` for the unique images.
        unique_rows: Expands the results from the unique images to all samples.
        context: The parameters of the fit.

    Raises:
        TrainingError: If training has left too few unique feature vectors.
    """
    stages = context.progress.split(features=3, peaks=7)
    return cluster_raw_features(
        network.extract_features(inputs, stages["features"]),
        unique_rows,
        context.with_progress(stages["peaks"]),
        is_trained=network.completed_steps > 0,
    )


def cluster_raw_features(
    raw_features: np.ndarray,
    unique_rows: UniqueRows,
    context: FitContext[AlexNetDensityPeaksSettings],
    *,
    is_trained: bool,
) -> PseudoLabeling:
    """Reduce the features of the unique images, (n_unique, n_features), and find their peaks."""
    settings = context.settings
    _validate_features(raw_features, context.n_clusters, is_trained=is_trained)

    pca = PCAProjection.fit(raw_features, settings.components, normalize=True)
    unique_features = pca.transform(raw_features)
    _validate_features(unique_features, context.n_clusters, is_trained=is_trained)
    features = unique_features[unique_rows.inverse]

    tsne_settings = _select_tsne_settings(features, is_trained=is_trained)
    peaks_context = context.with_progress(context.progress.without_metrics())
    if settings.reduction == "tsne":
        peaks = find_peaks_in_embedding(
            features, tsne_settings, peaks_context, merge_to_n_clusters=settings.rule == "merge"
        )
    else:
        peaks = find_peaks_in_features(features, peaks_context)
    return PseudoLabeling(features, pca, tsne_settings, peaks)


def _validate_features(features: np.ndarray, n_clusters: int | None, *, is_trained: bool) -> None:
    """Reject too few unique rows. After training, the cause is a collapse and not the dataset."""
    if is_trained and _count_unique_rows(features) < max(2, n_clusters or 0):
        raise TrainingError.from_collapse()
    validate_clusterable(features, n_clusters)


def _select_tsne_settings(features: np.ndarray, *, is_trained: bool) -> TSNESettings:
    """Use the lowest perplexity before training, and √n / 5, clipped to [5, 12], after it.

    A low perplexity can split a cluster, which training corrects. A high one can join two
    clusters, which training does not correct.
    """
    if not is_trained:
        return TSNESettings(perplexity=MIN_PERPLEXITY)
    perplexity = np.clip(_count_unique_rows(features) ** 0.5 / 5, MIN_PERPLEXITY, MAX_PERPLEXITY)
    return TSNESettings(perplexity=round(perplexity))


def _count_unique_rows(features: np.ndarray) -> int:
    return len(find_unique_rows(features).indices)
