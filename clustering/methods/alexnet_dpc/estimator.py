"""The `alexnet-dpc` estimator: the loop of sections 1.3 and 1.4 of Hou et al."""

from typing import NamedTuple, override

from clustering.artifacts.probes import expose_network
from clustering.artifacts.types import Round
from clustering.core.progress import ProgressReporter
from clustering.datasets.image_set import ImageSet
from clustering.methods.alexnet_dpc.artifacts import RoundRecorder
from clustering.methods.alexnet_dpc.fitted_model import AlexNetModel
from clustering.methods.alexnet_dpc.initialization import apply_data_initialization
from clustering.methods.alexnet_dpc.networks import PseudoLabelNetwork
from clustering.methods.alexnet_dpc.pseudo_labels import compute_pseudo_labels
from clustering.methods.alexnet_dpc.settings import AlexNetDensityPeaksSettings
from clustering.methods.alexnet_dpc.training import train_on_pseudo_labels
from clustering.methods.base import Clusterer
from clustering.methods.fit import FitContext, FitResult
from clustering.nn.devices import seed_torch
from clustering.nn.tensors import load_image_tensor

type AlexNetContext = FitContext[AlexNetDensityPeaksSettings]


class AlexNetDensityPeaks(
    Clusterer[AlexNetDensityPeaksSettings], settings=AlexNetDensityPeaksSettings
):
    """Alternates between density peaks on a network's features and training on their clusters."""

    model_class = AlexNetModel
    reduction: str

    @property
    def rounds_(self) -> list[Round]:
        """The `clusters`, `map` and `graph` of each round. Round 0 precedes any training."""
        return self.result_.artifacts.rounds

    @override
    def computes_embedding(self, dataset: ImageSet) -> bool:
        return self.reduction == "tsne"

    @override
    def _fit(self, dataset: ImageSet, context: AlexNetContext) -> FitResult:
        settings = context.settings
        stages = _plan_stages(context)
        unique_rows = dataset.unique_rows
        unique_images = dataset.take(unique_rows.indices)
        images = load_image_tensor(unique_images, settings.image_size, context.device)

        with seed_torch(context.seed, context.device):
            # 1. Initialize the network, with weight normalization.
            stages.initialization.update("Initializing the network")
            network = PseudoLabelNetwork.from_images(images, settings).to(context.device)
            inputs = network.prepare_inputs(images, stages.initialization)
            recorder = RoundRecorder(network, unique_rows)
            expose_network(
                stages.clustering[0].progress.with_duplicates(unique_rows.inverse),
                network.get_first_filters,
                network.extract_features,
                inputs,
            )

            # 2. Cluster the features of the initial network.
            labeling = compute_pseudo_labels(network, inputs, unique_rows, stages.clustering[0])
            recorder.record_round(labeling, stages.clustering[0].progress)

            for round_number in range(1, settings.rounds + 1):
                if len(labeling.peaks.center_indices) == 1:
                    break
                # This follows round 0, so every initialization trains on the same pseudo-labels.
                if round_number == 1 and settings.initialization == "data":
                    apply_data_initialization(network, inputs, context.seed)

                # 3. Train the network to predict the clusters.
                train_on_pseudo_labels(
                    network,
                    inputs,
                    features=labeling.features[unique_rows.indices],
                    labels=labeling.peaks.labels[unique_rows.indices],
                    context=stages.training[round_number],
                    round_number=round_number,
                )

                # 4. Cluster its new features.
                round_context = stages.clustering[round_number]
                labeling = compute_pseudo_labels(network, inputs, unique_rows, round_context)
                recorder.record_round(labeling, round_context.progress)

        return FitResult(
            features=labeling.features,
            labels=labeling.peaks.labels,
            model=AlexNetModel(network, labeling.pca, context.device),
            embedding=labeling.peaks.embedding,
            decision_graph=labeling.peaks.decision_graph,
            tsne_settings=labeling.tsne_settings,
            diagnostics=recorder.build_diagnostics(),
            artifacts=recorder.build_artifacts(),
        )


class _Stages(NamedTuple):
    """The progress of the initialization, and the context of each step by round number."""

    initialization: ProgressReporter
    training: dict[int, AlexNetContext]
    clustering: dict[int, AlexNetContext]


def _plan_stages(context: AlexNetContext) -> _Stages:
    """Divide progress evenly among the steps, after a frozen backbone's single forward pass."""
    round_count = context.settings.rounds
    initialization_cost = 0.7 if context.settings.is_backbone_frozen else 0
    reporters = context.progress.split(
        initialization=initialization_cost, rounds=1 - initialization_cost
    )
    step_reporters = iter(reporters["rounds"].split_by_cost([1] * (2 * round_count + 1)))

    stages = _Stages(reporters["initialization"], training={}, clustering={})
    for round_number in range(round_count + 1):
        if round_number > 0:
            stages.training[round_number] = context.with_progress(next(step_reporters))
        progress = next(step_reporters).with_stage_prefix(f"Round {round_number}")
        stages.clustering[round_number] = context.with_progress(progress)
    return stages
