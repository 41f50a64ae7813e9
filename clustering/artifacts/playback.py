"""Embeddings of a fixed subsample during training, aligned so that they can be animated."""

import numpy as np
from scipy.linalg import orthogonal_procrustes

from clustering.artifacts.types import FeatureSnapshots, Playback
from clustering.core.arrays import sample_indices
from clustering.core.progress import NULL_PROGRESS, ProgressReporter
from clustering.manifold.embedding import refine_embedding

SNAPSHOT_SAMPLE_SIZE = 600


def select_snapshot_samples(n_samples: int) -> np.ndarray:
    """Return the indices of the subsample whose features are recorded."""
    return sample_indices(n_samples, SNAPSHOT_SAMPLE_SIZE)


def select_snapshot_steps(
    step_count: int, snapshot_count: int, power: int, first_step: int = 0
) -> set[int]:
    """Return up to `snapshot_count` steps after `first_step`, including the last one.

    Args:
        step_count: The number of steps in the training phase.
        snapshot_count: The maximum number of steps to return.
        power: 1 spaces them evenly; a larger value puts more early, when the weights change most.
        first_step: The number of steps in earlier phases.
    """
    fractions = [(number / snapshot_count) ** power for number in range(1, snapshot_count + 1)]
    return {first_step + max(1, round(step_count * fraction)) for fraction in fractions}


def build_playback(
    snapshots: FeatureSnapshots,
    final_embedding: np.ndarray,
    device: str = "cpu",
    progress: ProgressReporter = NULL_PROGRESS,
) -> Playback:
    """Embed each snapshot, starting from the embedding of the one after it.

    The order is backwards, because t-SNE mixes separate clusters faster than it separates them.

    Args:
        snapshots: Features in training order.
        final_embedding: The run's embedding of all samples, shape (n_samples, 2).
        device: The torch device for t-SNE.
        progress: Receives an update for each snapshot.
    """
    frames: list[np.ndarray] = []
    later_frame = final_embedding[snapshots.indices]
    for features in reversed(snapshots.features.values()):
        progress.update("Computing the playback", len(frames) / len(snapshots.features))
        embedding = refine_embedding(later_frame, features, device)
        later_frame = align_embedding(embedding, later_frame)
        frames.append(later_frame)
    return Playback(
        indices=snapshots.indices,
        frames=np.array(frames[::-1], dtype=np.float32),
        names=np.array(list(snapshots.features)),
    )


def align_embedding(embedding: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Rotate or reflect `embedding` to match `target`, and scale it to fill [-1, 1]²."""
    centered = embedding - embedding.mean(axis=0)
    rotation, _ = orthogonal_procrustes(centered, target - target.mean(axis=0))
    rotated = centered @ rotation
    minimum = rotated.min(axis=0)
    maximum = rotated.max(axis=0)
    return (2 * rotated - minimum - maximum) / ((maximum - minimum).max() or 1)
