"""Our t-SNE against openTSNE's defaults, on all cores."""

from collections.abc import Callable
from functools import partial
from statistics import mean

import numpy as np
import openTSNE

from benchmarks.harness import IS_QUICK, format_mean_and_std, measure_call, print_header, print_row
from clustering import load
from clustering.features.extractor import FeatureExtractor, FeatureType
from clustering.manifold.embedding import compute_tsne_embedding
from clustering.manifold.settings import TSNESettings
from clustering.neighbors.knn import find_neighbors

N_COMPONENTS = 50
RECALL_NEIGHBOR_COUNT = 10
N_SAMPLES = 300 if IS_QUICK else 10_000
WARMUP_SAMPLE_COUNT = 200
SEED_COUNT = 1 if IS_QUICK else 3
OPENTSNE_SETTINGS = TSNESettings(perplexity=30, exaggeration=1)


def compute_neighbor_recall(feature_neighbors: np.ndarray, embedding: np.ndarray) -> float:
    """Return the fraction of the nearest neighbors that are also nearest in the embedding.

    Args:
        feature_neighbors: Neighbor indices in feature space, shape (n_samples, k).
        embedding: Shape (n_samples, 2).
    """
    k = feature_neighbors.shape[1]
    embedding_neighbors = find_neighbors(np.array(embedding, dtype=float), k).indices
    is_match = feature_neighbors[:, :, None] == embedding_neighbors[:, None, :]
    return float(is_match.any(axis=2).mean())


def embed_with_opentsne(features: np.ndarray, seed: int) -> np.ndarray:
    """Use openTSNE's defaults, but all cores."""
    return openTSNE.TSNE(n_jobs=-1, random_state=seed).fit(features)


def measure_embedding(
    embed: Callable[..., np.ndarray], features: np.ndarray, seed_count: int
) -> tuple[list[float], list[float]]:
    """Return each seed's seconds, and each seed's recall."""
    feature_neighbors = find_neighbors(features, RECALL_NEIGHBOR_COUNT).indices
    results = [measure_call(embed, features, seed=seed) for seed in range(seed_count)]
    recalls = [compute_neighbor_recall(feature_neighbors, embedding) for embedding, _ in results]
    return [seconds for _, seconds in results], recalls


def main() -> None:
    """Embed the principal components of MNIST-test, and print the table."""
    extractor = FeatureExtractor(FeatureType.PIXELS, N_COMPONENTS, normalize=False, device="cpu")
    features = extractor.fit_transform(load(f"mnist-test[0:{N_SAMPLES}]"))
    compute_tsne_embedding(features[:WARMUP_SAMPLE_COUNT], OPENTSNE_SETTINGS)

    peer_measurement = measure_embedding(embed_with_opentsne, features, seed_count=1)
    peer_durations, _ = peer_measurement
    rows = [("openTSNE's defaults", OPENTSNE_SETTINGS, peer_measurement)]
    for name, settings in {"ours": OPENTSNE_SETTINGS, "our defaults": TSNESettings()}.items():
        embed = partial(compute_tsne_embedding, settings=settings)
        rows.append((name, settings, measure_embedding(embed, features, SEED_COUNT)))

    title = f"{N_SAMPLES:,} points in {N_COMPONENTS}-D"
    print_header(title, "perplexity", "exaggeration", "time, s", "speedup", "recall")
    for name, settings, (durations, recalls) in rows:
        print_row(
            name,
            f"{settings.perplexity:g}",
            f"{settings.exaggeration:g}",
            format_mean_and_std(durations, decimals=1),
            f"{mean(peer_durations) / mean(durations):.1f}×",
            format_mean_and_std(recalls, decimals=3),
        )


if __name__ == "__main__":
    main()
