"""What `auto` displays: the choices that it made, its warnings, and its network's filters."""

from clustering.artifacts.filters import build_filter_grids
from clustering.artifacts.types import ModelArtifacts
from clustering.features.backbone import DEFAULT_CITATION_KEY
from clustering.features.extractor import FeatureType
from clustering.methods.auto.feature_selection import FeatureSelection
from clustering.methods.auto.partitioning import PartitionAlgorithm, SelectedPartition
from clustering.methods.auto.self_training import SelfTrainingResult, SelfTrainingStatus
from clustering.methods.fit import Diagnostics

_NO_STRUCTURE_NOTE = (
    "The data has no cluster structure: any partition of it is arbitrary, whatever the t-SNE "
    "embedding shows."
)
_CROPPING_STEP = "Objects were cropped from their uniform background, around their centers of mass."
_FEATURE_DESCRIPTIONS = {
    FeatureType.GRADIENTS: "oriented gradient (HOG-like) features",
    FeatureType.PIXELS: "their pixel values",
    FeatureType.ROTATION_INVARIANT: "rotation-invariant similarities to landmark images",
    FeatureType.PRETRAINED: "the output of the pretrained {backbone}",
    FeatureType.PRETRAINED_LAYERS: "the output and two earlier layers of the pretrained {backbone}",
    FeatureType.PRETRAINED_CENTER: "the image center in three layers of the pretrained {backbone}",
}
_CANDIDATE_NAMES = {
    FeatureType.GRADIENTS: "gradients",
    FeatureType.PRETRAINED: "pretrained output",
    FeatureType.PRETRAINED_LAYERS: "pretrained layers",
    FeatureType.PRETRAINED_CENTER: "pretrained center",
}
_DENSITY_PEAKS_CITATION_KEY = "rodriguez2014"
_PEAK_ALGORITHMS = (PartitionAlgorithm.MERGED_PEAKS, PartitionAlgorithm.PROMINENT_PEAKS)
_PARTITION_STEPS = {
    PartitionAlgorithm.MERGED_PEAKS: (
        "Density peaks of the t-SNE embedding were merged along the k-NN graph."
    ),
    PartitionAlgorithm.PROMINENT_PEAKS: (
        "Density peaks of the points were merged unless a significant drop in density separates "
        "them."
    ),
    PartitionAlgorithm.KMEANS: "k-means partitioned the t-SNE embedding.",
    PartitionAlgorithm.KMEANS_WITH_LDA: (
        "Because the clusters overlap, k-means partitioned the t-SNE embedding, and linear "
        "discriminant analysis of the features refined the boundaries."
    ),
    PartitionAlgorithm.FEATURE_KMEANS_WITH_LDA: (
        "k-means partitioned the features, which fitted them better than any partition of the "
        "t-SNE embedding, and linear discriminant analysis refined the boundaries."
    ),
}


def build_diagnostics(
    selection: FeatureSelection | None,
    partition: SelectedPartition,
    self_training: SelfTrainingResult,
    stability: list[float],
    *,
    is_arbitrary: bool,
) -> Diagnostics:
    """Describe the steps of a fit.

    Args:
        selection: The choice of features, or None if the samples are points.
        partition: The partition before self-training.
        self_training: The outcome of self-training.
        stability: The stability of each cluster.
        is_arbitrary: Whether K was given for data that has no cluster structure.
    """
    steps = []
    citations = []
    notes = [_NO_STRUCTURE_NOTE] if is_arbitrary else []
    download_error = selection.download_error if selection else None
    if selection is not None:
        steps += _describe_features(selection)
        if selection.extractor.is_pretrained and selection.extractor.backbone.is_default:
            citations.append(DEFAULT_CITATION_KEY)
    if download_error is not None:
        notes.append(
            "This result uses weaker features (oriented gradients), because the pretrained "
            f"weights are missing; train again once they can be downloaded. {download_error}"
        )
    if partition.algorithm in _PEAK_ALGORITHMS:
        citations.append(_DENSITY_PEAKS_CITATION_KEY)
    steps.append(_PARTITION_STEPS[partition.algorithm])
    steps += _describe_self_training(self_training)
    return Diagnostics(
        notes=notes,
        steps=steps,
        citations=citations,
        stability=stability,
        alternative_n_clusters=partition.alternative_n_clusters,
        is_provisional=download_error is not None,
    )


def build_artifacts(self_training: SelfTrainingResult) -> ModelArtifacts:
    """Return the filters of the self-trained network, if there is one."""
    if self_training.encoder is None:
        return ModelArtifacts()
    return ModelArtifacts(image_grids=build_filter_grids(self_training.encoder.network))


def _describe_features(selection: FeatureSelection) -> list[str]:
    extractor = selection.extractor
    description = _FEATURE_DESCRIPTIONS[extractor.feature_type]
    if extractor.is_pretrained:
        description = description.format(backbone=extractor.backbone.label)
        description += f" at {extractor.pretrained_image_size} pixels"
    steps = [_CROPPING_STEP] if extractor.cropper else []
    steps.append(f"Images were represented by {description}, and reduced by PCA.")
    if selection.scores:
        steps.append(_describe_scores(extractor.feature_type, selection.scores))
    if selection.neighbor_similarity is not None:
        steps.append(
            "The similarity of nearest neighbors in these features, "
            f"{selection.neighbor_similarity:.2f}, was high enough to try no others."
        )
    return steps


def _describe_scores(winner: FeatureType, scores: dict[FeatureType, float]) -> str:
    others = sorted(set(scores) - {winner}, key=scores.__getitem__, reverse=True)
    measure = "label-free score (modularity of the k-NN graph)"
    other_scores = ", ".join(
        f"{scores[other]:.3f} for {_CANDIDATE_NAMES[other]}" for other in others
    )
    margin = scores[winner] - scores[others[0]]
    outcome = (
        f"They won by {margin:.3f}"
        if margin > 0
        else "They suit more kinds of images, so they were preferred after a near tie"
    )
    return f"{outcome} in a {measure}: {scores[winner]:.3f}, against {other_scores}."


def _describe_self_training(result: SelfTrainingResult) -> list[str]:
    match result.status:
        case SelfTrainingStatus.DISABLED:
            return []
        case SelfTrainingStatus.SKIPPED:
            return ["Self-training was skipped: it helps only large, well-separated clusters."]
        case SelfTrainingStatus.REJECTED:
            return ["Self-training was discarded: it reassigned too many images to be reliable."]
        case SelfTrainingStatus.ACCEPTED:
            rounds = "1 round" if result.round_count == 1 else f"{result.round_count} rounds"
            return [
                f"{rounds} of self-training reassigned {result.reassigned_fraction:.1%} of the "
                "images. The t-SNE embedding shows the learned features, which makes the clusters "
                "look better separated."
            ]
