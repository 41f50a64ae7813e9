"""Conversion of format 1 content to the current format. No other module handles format 1.

Format 2 only adds keys. Each function detects format 1 by a missing key, and returns current
content unchanged. Conversion happens in memory: the stored files are never rewritten.
"""

import re
from typing import TYPE_CHECKING

from clustering.methods.registry import METHODS
from clustering.runs.serialization import JSONObject

if TYPE_CHECKING:
    import numpy as np

    from clustering.core.arrays import ArrayDict

# Format 1 identifies a curve by its label. This table gives the id and the current label.
CURVES = {
    "ACC, which training never sees": ("acc", "ACC (not used in training)"),
    "NMI, which training never sees": ("nmi", "NMI (not used in training)"),
    "Map error (KL divergence)": ("tsne_kl", "t-SNE loss (KL divergence)"),
    "Cross-entropy": ("cross_entropy", "Cross-entropy"),
    "Separation (the highest gives K)": ("separation_score", "Separation score (maximum gives K)"),
    "How well each K parts the items": ("k_score", "Separation score of each K"),
    "Share moved by self-training": ("reassigned_fraction", "Fraction reassigned by self-training"),
    "Clusters K": ("n_clusters", "Clusters K"),
    "Agreement with the round before (NMI)": (
        "round_agreement",
        "Agreement with the previous round (NMI)",
    ),
    "Spread within clusters (the lowest is kept)": ("inertia", "Inertia (the lowest is kept)"),
    "Reconstruction": ("reconstruction", "Reconstruction"),
    "Reconstruction error": ("reconstruction_error", "Reconstruction error"),
    "Relative reconstruction (RS)": ("relative_reconstruction", "Relative reconstruction (RS)"),
    "Edges (ours)": ("gradient_features", "Gradient features (ours)"),
    "Global information (MI)": ("global_mi", "Global mutual information (MI)"),
    "Local information (MI)": ("local_mi", "Local mutual information (MI)"),
    "Prior (KL)": ("prior_kl", "Prior (KL)"),
    "Spectral loss (SN)": ("spectral", "Spectral loss (SN)"),
    "Sparsity (KL)": ("sparsity_kl", "Sparsity (KL)"),
    "Size of the weights": ("weight_decay", "Weight decay"),
    "Mean activation": ("mean_activation", "Mean activation"),
    "Penalties": ("sparsity_penalty", "Sparsity penalty"),
}
PHASE_NAMES = {
    "Autoencoder alone": "Pretraining",
    "Learning the kernels": "Training the sparse autoencoder",
}
ARTIFACT_TITLES = {
    "How they formed": "Filters during training",
    "The search for C and γ": "Grid search for C and γ",
    "How active the units are": "Activation histograms",
    "Three penalties on a unit": "Unit penalties",
}
UNTRAINED_GRID_TITLE = "Layer 1, before training"

# Format 1 records only a message for a failure. This table gives the type for a message prefix.
FAILURE_TYPES = {
    "The worker was killed": "killed",
    "The worker crashed": "crashed",
    "The worker could not start": "start_failed",
    "The worker ran out of memory": "out_of_memory",
    "The disk was full": "disk_full",
}

# A BibTeX key inside a sentence, such as " [oquab2024]".
CITATION_PATTERN = re.compile(r" \[(\w+)\]")

MAX_NEIGHBOR_COUNT = 10
DISTANCE_BLOCK_SIZE = 2**22  # Pairwise distances held in memory at once.


def migrate_info(info: JSONObject) -> JSONObject:
    """Add the settings that the method has gained since, and `requested`.

    A run was requested when it was stored, unless a study submitted it.
    """
    info = info | {"spec": _add_missing_settings(info["spec"])}
    if "requested" in info or info.get("study"):
        return info
    return info | {"requested": info.get("imported") or info.get("created")}


def _add_missing_settings(config: JSONObject) -> JSONObject:
    """The default of a new setting is what the method did before it had the setting."""
    if config["method"] not in METHODS:
        return config
    defaults = METHODS[config["method"]].settings_class().model_dump()
    return config | {"settings": defaults | config["settings"]}


def migrate_status(status: JSONObject) -> JSONObject:
    """Add `failure_type` to the status of a failed job."""
    if "failure_type" in status or status.get("state") != "failed":
        return status
    if status.get("is_mistake"):
        return status | {"failure_type": "invalid_input"}
    for prefix, failure_type in FAILURE_TYPES.items():
        if str(status.get("reason")).startswith(prefix):
            return status | {"failure_type": failure_type}
    return status | {"failure_type": "exception"}


def migrate_summary(summary: JSONObject) -> JSONObject:
    """Mark every note as a warning, and move the BibTeX keys in `steps` to `citations`."""
    summary = {"warnings": summary.get("notes", [])} | summary
    if "citations" in summary:
        return summary
    steps = summary.get("steps", [])
    return summary | {
        "steps": [CITATION_PATTERN.sub("", step) for step in steps],
        "citations": CITATION_PATTERN.findall(" ".join(steps)),
    }


def migrate_metric_point(record: JSONObject) -> JSONObject:
    """Add `curve_id` to a line of curves.jsonl, and update its label and phase."""
    if "curve_id" in record:
        return record
    stored_label = record["curve"]
    curve_id, label = CURVES.get(stored_label, (stored_label, stored_label))
    phase = record.get("phase", "")
    return record | {"curve_id": curve_id, "curve": label, "phase": PHASE_NAMES.get(phase, phase)}


def migrate_image_grid(metadata: JSONObject) -> JSONObject:
    """Add `is_untrained` to the metadata of an image grid, and update its title."""
    if "is_untrained" in metadata:
        return metadata
    return _update_title(metadata) | {"is_untrained": metadata["title"] == UNTRAINED_GRID_TITLE}


def migrate_plot(metadata: JSONObject) -> JSONObject:
    """Update the title in the metadata of a plot."""
    return _update_title(metadata)


def migrate_frame_name(name: str) -> str:
    """Update the phase in the name of a playback frame, which has the form "PHASE, step N"."""
    phase, separator, step = name.partition(", ")
    return PHASE_NAMES.get(phase, phase) + separator + step


def migrate_result(arrays: "ArrayDict") -> "ArrayDict":
    """Add the neighbor indices, which early format 1 runs lack, to the arrays of result.npz."""
    if "near" in arrays:
        return arrays
    return arrays | {"near": _find_distinct_neighbors(arrays["features"])}


def _update_title(metadata: JSONObject) -> JSONObject:
    title = metadata["title"]
    return metadata | {"title": ARTIFACT_TITLES.get(title, title)}


def _find_distinct_neighbors(features: "np.ndarray") -> "np.ndarray":
    """Return each sample's nearest neighbors other than its duplicates, shape (n_samples, k).

    This equals `neighbors.knn.find_distinct_neighbors`, which the app cannot call: it needs torch.
    """
    # Listing runs uses this module too, and must not import NumPy.
    import numpy as np

    from clustering.core.arrays import find_unique_rows, make_batch_slices

    unique_rows = find_unique_rows(features)
    points = features[unique_rows.indices].astype(np.float64)
    points -= points.mean(axis=0)
    point_count = len(points)
    k = min(MAX_NEIGHBOR_COUNT, max(2, point_count // 4), point_count - 1)
    squared_norms = np.square(points).sum(axis=1)

    neighbor_indices = np.empty((point_count, k), dtype=np.int64)
    batch_size = max(1, DISTANCE_BLOCK_SIZE // point_count)
    for batch in make_batch_slices(point_count, batch_size):
        # |a - b|² without the term |a|², which does not change the order within a row.
        distances = squared_norms - 2 * points[batch] @ points.T
        np.fill_diagonal(distances[:, batch], np.inf)
        candidates = np.argpartition(distances, k, axis=1)[:, :k]
        order = np.take_along_axis(distances, candidates, axis=1).argsort(axis=1)
        neighbor_indices[batch] = np.take_along_axis(candidates, order, axis=1)
    return unique_rows.indices[neighbor_indices][unique_rows.inverse].astype(np.int32)
