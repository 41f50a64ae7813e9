"""One round of `alexnet-dpc`, observed during training. Labels only score the clusters."""

from contextlib import suppress

import numpy as np
from torch import Tensor

from clustering.artifacts.playback import align_embedding
from clustering.core.arrays import ArrayDict
from clustering.core.progress import Progress, ProgressReporter
from clustering.datasets.image_set import ImageSet
from clustering.exceptions import TrainingError
from clustering.methods.alexnet_dpc.initialization import apply_data_initialization
from clustering.methods.alexnet_dpc.networks import MAX_FEATURE_MAGNITUDE, PseudoLabelNetwork
from clustering.methods.alexnet_dpc.pseudo_labels import cluster_raw_features, compute_pseudo_labels
from clustering.methods.alexnet_dpc.training import train_on_pseudo_labels
from clustering.metrics.scores import score
from clustering.nn.batching import evaluation_mode
from clustering.nn.devices import seed_torch
from clustering.nn.tensors import load_image_tensor
from clustering.playground.experiments import ACC_STEPS, DISPLAYED_SEED, EMBEDDING_STEPS, LOSS_STEPS
from clustering.playground.precompute.trials import Trial, make_fit_context
from clustering.runs.config import RunConfig, load_run_dataset


def run_weight_norm_trial(config: RunConfig) -> Trial:
    """Follow the estimator's steps. The measurements are NaN from the step of a divergence."""
    dataset = load_run_dataset(config)
    context = make_fit_context(config)
    indices = dataset.unique_rows.indices
    images = load_image_tensor(dataset.take(indices), context.settings.image_size, config.device)

    with seed_torch(config.seed, config.device):
        network = PseudoLabelNetwork.from_images(images, context.settings)
        labeling = compute_pseudo_labels(network, images, dataset.unique_rows, context)
        if context.settings.initialization == "data":
            apply_data_initialization(network, images, config.seed)

        recorder = _TrainingRecorder(network, images, dataset, config)
        with suppress(TrainingError):
            recorder.record_step(0)
            train_on_pseudo_labels(
                network,
                images,
                features=labeling.features[indices],
                labels=labeling.peaks.labels[indices],
                context=context.with_progress(ProgressReporter(recorder.record_loss)),
                round_number=1,
                callbacks=[recorder.record_step],
            )

    assert dataset.labels is not None
    measurements = {
        "loss": [recorder.losses.get(step, np.nan) for step in LOSS_STEPS],
        "acc": [recorder.accuracies.get(step, np.nan) for step in ACC_STEPS],
        "pseudo_label_acc": score(dataset.labels, labeling.peaks.labels)["acc"],
    }
    if config.seed != DISPLAYED_SEED:
        return Trial(measurements, visualizations={})
    assert labeling.peaks.embedding is not None
    return Trial(measurements, recorder.build_visualizations(labeling.peaks.embedding))


class _TrainingRecorder:
    """Records the loss, the filters, and the last hidden layer's embedding and ACC."""

    def __init__(
        self, network: PseudoLabelNetwork, images: Tensor, dataset: ImageSet, config: RunConfig
    ) -> None:
        self._network = network
        self._images = images
        self._dataset = dataset
        self._context = make_fit_context(config)
        self._embeddings: list[np.ndarray] = []
        self._filters: list[np.ndarray] = []
        self.losses: dict[float, float] = {}
        self.accuracies: dict[int, float] = {}

    def record_loss(self, progress: Progress) -> None:
        if progress.reading is not None:
            self.losses[progress.reading.x] = progress.reading.y

    def record_step(self, step: int) -> None:
        is_displayed = self._context.seed == DISPLAYED_SEED and step in EMBEDDING_STEPS
        if not (is_displayed or step in ACC_STEPS):
            return
        with evaluation_mode(self._network):
            features = self._network(self._images / 255).numpy()
        if not np.abs(features).max() < MAX_FEATURE_MAGNITUDE:
            raise TrainingError.from_divergence("the features grew without bound")

        unique_rows = self._dataset.unique_rows
        peaks = cluster_raw_features(features, unique_rows, self._context, is_trained=True).peaks
        assert self._dataset.labels is not None
        self.accuracies[step] = score(self._dataset.labels, peaks.labels)["acc"]
        if is_displayed:
            assert peaks.embedding is not None
            self._embeddings.append(peaks.embedding)
            self._filters.append(self._network.get_first_filters().numpy()[:, 0].astype(np.float16))

    def build_visualizations(self, layout: np.ndarray) -> ArrayDict:
        """Rotate each embedding to match `layout`, so that all stops have one orientation."""
        embeddings = [align_embedding(embedding, layout) for embedding in self._embeddings]
        return {"embeddings": np.array(embeddings, np.float16), "filters": np.array(self._filters)}
