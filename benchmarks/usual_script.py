"""What a researcher would write instead of using ClusterLab: DINOv2, UMAP and HDBSCAN.

Usage: python -m benchmarks.usual_script DIRECTORY OUTPUT.csv

It does not import `clustering`. It needs umap-learn; see `processes.build_umap_command`.
"""

import csv
import sys
from pathlib import Path

import numpy as np
import timm
import torch
from sklearn.cluster import HDBSCAN
from sklearn.neighbors import KNeighborsClassifier
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder
from umap import UMAP

MODEL_NAME = "vit_small_patch14_dinov2.lvd142m"
IMAGE_SIZE = 224
BATCH_SIZE = 32
UMAP_DIMENSIONS = 10
MIN_CLUSTER_SIZE = 15


def load_network() -> torch.nn.Module:
    """Return DINOv2-small, whose output is the class token."""
    return timm.create_model(MODEL_NAME, pretrained=True, img_size=IMAGE_SIZE).eval()


def cluster_features(features: np.ndarray, seed: int | None = None) -> np.ndarray:
    """Return each sample's cluster. HDBSCAN's noise joins the nearest cluster.

    UMAP uses all cores only if `seed` is None.
    """
    reducer = UMAP(n_components=UMAP_DIMENSIONS, min_dist=0, metric="cosine", random_state=seed)
    embedding = reducer.fit_transform(features)
    labels = HDBSCAN(min_cluster_size=MIN_CLUSTER_SIZE, copy=True).fit_predict(embedding)
    is_clustered = labels >= 0
    if not is_clustered.any():
        return np.zeros_like(labels)
    classifier = KNeighborsClassifier(1).fit(embedding[is_clustered], labels[is_clustered])
    return classifier.predict(embedding)


def main(image_directory: str, output_path: str) -> None:
    """Write the columns item,cluster."""
    network = load_network()
    config = timm.data.resolve_data_config({"img_size": IMAGE_SIZE}, model=network)
    dataset = ImageFolder(image_directory, timm.data.create_transform(**config))
    with torch.inference_mode():
        features = torch.cat([network(images) for images, _ in DataLoader(dataset, BATCH_SIZE)])
    labels = cluster_features(features.numpy())

    items = [Path(path).relative_to(image_directory).as_posix() for path, _ in dataset.samples]
    with Path(output_path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("item", "cluster"), *zip(items, labels, strict=True)])


if __name__ == "__main__":
    main(*sys.argv[1:])
