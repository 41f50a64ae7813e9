"""Two-dimensional embeddings of feature vectors."""

import numpy as np
import torch
from sklearn.decomposition import PCA

from clustering.core.arrays import find_unique_rows, pad_to_2d
from clustering.core.progress import NULL_PROGRESS, Curve, MetricPoint, Probe, ProgressReporter
from clustering.manifold.landmarks import select_landmarks
from clustering.manifold.opentsne_backend import OpenTSNEOptimizer
from clustering.manifold.settings import MIN_COMPACT_EXAGGERATION, MIN_TSNE_SAMPLES, TSNESettings
from clustering.manifold.torch_backend import TorchTSNEOptimizer
from clustering.neighbors.knn import KNNResult, find_neighbors
from clustering.nn.cuda_graphs import uses_cuda_graphs

KL_DIVERGENCE_CURVE = Curve("tsne_kl", "t-SNE loss (KL divergence)")

DEFAULT_STEP_COUNT = 250
# Later steps mostly expand a wide embedding, and each takes longer than the one before.
WIDE_STEP_COUNT = 140
EARLY_STEP_COUNT = 100
EARLY_EXAGGERATION = 12.0
INITIAL_STD = 1e-4
INITIAL_JITTER_STD = 1e-6

# The more samples t-SNE has, the finer the differences that it separates, until it splits classes.
# A larger dataset therefore starts from the embedding of its landmarks, and takes few steps.
MAX_DIRECT_SAMPLES = 100_000
LANDMARK_COUNT = 50_000
PLACEMENT_EARLY_STEP_COUNT = 10
PLACEMENT_STEP_COUNT = 40

# A short optimization that changes an existing embedding as little as it can.
REFINEMENT_SETTINGS = TSNESettings(perplexity=5, exaggeration=2)
REFINEMENT_STEP_COUNT = 80
REFINEMENT_INITIAL_STD = 5

_STAGE = "Computing the t-SNE embedding"


def compute_pca_embedding(features: np.ndarray) -> np.ndarray:
    """Project `features` onto their first two principal components, shape (n_samples, 2)."""
    centered = features - features.mean(axis=0, dtype=np.float64)
    pca = PCA(n_components=min(2, *features.shape), random_state=0)
    return pad_to_2d(pca.fit_transform(centered))


def compute_tsne_embedding(
    features: np.ndarray,
    settings: TSNESettings,
    *,
    step_count: int | None = None,
    seed: int = 0,
    device: str = "cpu",
    progress: ProgressReporter = NULL_PROGRESS,
) -> np.ndarray:
    """Return a t-SNE embedding, shape (n_samples, 2). Duplicate samples get equal coordinates.

    The default of `step_count` depends on the exaggeration. See `embed_with_neighbors`.
    """
    if step_count is None:
        is_wide = settings.exaggeration < MIN_COMPACT_EXAGGERATION
        step_count = WIDE_STEP_COUNT if is_wide else DEFAULT_STEP_COUNT
    unique_rows = find_unique_rows(features)
    if len(unique_rows.indices) == 1:
        return np.zeros((len(features), 2))
    unique_features = features[unique_rows.indices]
    stages = progress.split(neighbors=0.2, optimization=0.8)
    knn = find_neighbors(unique_features, settings.n_neighbors, device, stages["neighbors"])
    embedding = embed_with_neighbors(
        unique_features,
        knn,
        settings,
        step_count=step_count,
        seed=seed,
        device=device,
        progress=stages["optimization"].with_duplicates(unique_rows.inverse),
    )
    return embedding[unique_rows.inverse]


def embed_with_neighbors(
    features: np.ndarray,
    knn: KNNResult,
    settings: TSNESettings,
    *,
    step_count: int = DEFAULT_STEP_COUNT,
    seed: int = 0,
    device: str = "cpu",
    progress: ProgressReporter = NULL_PROGRESS,
) -> np.ndarray:
    """Run t-SNE from a PCA initialization, and return shape (n_samples, 2).

    Above `MAX_DIRECT_SAMPLES`, that embeds only the landmarks. Each sample then starts at its
    nearest landmark, and a few more steps optimize all of them.

    Args:
        features: Unique samples, shape (n_samples, n_features).
        knn: Their nearest neighbors.
        settings: Perplexity and exaggeration.
        step_count: The number of iterations after the early exaggeration phase.
        seed: Seed of the jitter on the initialization.
        device: t-SNE runs there, in torch, if `uses_cuda_graphs`; else openTSNE uses the CPU.
        progress: Receives the KL divergence every few iterations.
    """
    progress.update(_STAGE)
    if len(features) < MIN_TSNE_SAMPLES:
        return compute_pca_embedding(features)

    early_step_count = EARLY_STEP_COUNT
    if len(features) > MAX_DIRECT_SAMPLES:
        stages = progress.split(landmarks=1, all_samples=len(features) / MAX_DIRECT_SAMPLES)
        landmarks = select_landmarks(features, knn, LANDMARK_COUNT, seed, device)
        landmark_embedding = compute_tsne_embedding(
            features[landmarks.indices],
            settings,
            step_count=step_count,
            seed=seed,
            device=device,
            progress=stages["landmarks"].without_metrics().with_duplicates(landmarks.assignments),
        )
        initialization = landmark_embedding[landmarks.assignments]
        early_step_count, step_count = PLACEMENT_EARLY_STEP_COUNT, PLACEMENT_STEP_COUNT
        progress = stages["all_samples"]
    else:
        initialization = compute_pca_embedding(features)
        initialization *= INITIAL_STD / initialization[:, 0].std()
    generator = np.random.default_rng(seed)
    initialization += generator.normal(scale=INITIAL_JITTER_STD, size=initialization.shape)

    optimizer = _create_optimizer(initialization, knn, settings, device)
    probe = Probe(read_samples=lambda rows: optimizer.get_embedding()[rows], is_embedding=True)

    def report_divergence(step: int, divergence: float) -> None:
        point = MetricPoint(KL_DIVERGENCE_CURVE, axis="step", x=step, y=divergence)
        progress.update(_STAGE, step / (early_step_count + step_count), point, probe=probe)

    early_exaggeration = max(EARLY_EXAGGERATION, settings.exaggeration)
    optimizer.run(early_step_count, early_exaggeration, report_divergence)
    optimizer.run(step_count, settings.exaggeration, report_divergence)
    return optimizer.get_embedding()


def refine_embedding(
    initialization: np.ndarray, features: np.ndarray, device: str = "cpu"
) -> np.ndarray:
    """Embed a few hundred samples by a short t-SNE that starts from `initialization`."""
    if len(features) < MIN_TSNE_SAMPLES:
        return compute_pca_embedding(features)
    initialization = REFINEMENT_INITIAL_STD * initialization / (initialization.std() or 1)
    knn = find_neighbors(features, REFINEMENT_SETTINGS.n_neighbors, device)
    optimizer = _create_optimizer(initialization, knn, REFINEMENT_SETTINGS, device)
    optimizer.run(REFINEMENT_STEP_COUNT, REFINEMENT_SETTINGS.exaggeration)
    return optimizer.get_embedding()


def _create_optimizer(
    initialization: np.ndarray, knn: KNNResult, settings: TSNESettings, device: str
) -> OpenTSNEOptimizer | TorchTSNEOptimizer:
    if uses_cuda_graphs(torch.device(device)):
        return TorchTSNEOptimizer(initialization, knn, settings, device)
    return OpenTSNEOptimizer(initialization, knn, settings)
