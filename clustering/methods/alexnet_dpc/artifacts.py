"""What `alexnet-dpc` displays: each round's clusters and curves, and the network's filters."""

from dataclasses import replace

from clustering.artifacts.filters import build_filter_grids
from clustering.artifacts.playback import select_snapshot_samples
from clustering.artifacts.types import FeatureSnapshots, ModelArtifacts, Round
from clustering.core.arrays import UniqueRows
from clustering.core.progress import Curve, InterimClusters, MetricPoint, ProgressReporter
from clustering.manifold.embedding import compute_pca_embedding
from clustering.methods.alexnet_dpc.networks import PseudoLabelNetwork
from clustering.methods.alexnet_dpc.pseudo_labels import PseudoLabeling
from clustering.methods.fit import Diagnostics
from clustering.metrics.scores import score

N_CLUSTERS_CURVE = Curve("n_clusters", "Clusters K")
ROUND_AGREEMENT_CURVE = Curve("round_agreement", "Agreement with the previous round (NMI)")


class RoundRecorder:
    """Collects the display data of each round. Create it before the network is trained.

    Args:
        network: The network whose filters are shown before and after training.
        unique_rows: The unique images, from which the playback's subsample is drawn.
    """

    def __init__(self, network: PseudoLabelNetwork, unique_rows: UniqueRows) -> None:
        self._network = network
        self._untrained_filters = build_filter_grids(network.backbone)[0]
        subsample = select_snapshot_samples(len(unique_rows.indices))
        self._snapshots = FeatureSnapshots(indices=unique_rows.indices[subsample])
        self._rounds: list[Round] = []

    def record_round(self, labeling: PseudoLabeling, progress: ProgressReporter) -> None:
        """Store the next round's clustering, and report its curves at the end of `progress`."""
        round_number = len(self._rounds)
        peaks = labeling.peaks

        n_clusters = len(peaks.center_indices)
        point = MetricPoint(N_CLUSTERS_CURVE, axis="round", x=round_number, y=n_clusters)
        interim = InterimClusters(axis="round", x=round_number, clusters=peaks.labels)
        progress.update("Choosing K", 1, point, interim)
        if self._rounds:
            agreement = score(self._rounds[-1].clusters, peaks.labels)["nmi"]
            point = MetricPoint(ROUND_AGREEMENT_CURVE, axis="round", x=round_number, y=agreement)
            progress.update("Choosing K", 1, point)

        embedding = peaks.embedding
        if embedding is None:
            embedding = compute_pca_embedding(labeling.features)
        self._rounds.append(Round(peaks.labels, embedding, peaks.decision_graph))
        snapshot = labeling.features[self._snapshots.indices]
        self._snapshots.features[f"Round {round_number}"] = snapshot

    def build_artifacts(self) -> ModelArtifacts:
        """Return the recorded rounds, and the network's current filters."""
        grids = build_filter_grids(self._network.backbone)
        if self._network.completed_steps > 0 and not self._network.settings.is_backbone_frozen:
            before = replace(
                self._untrained_filters, title="Layer 1, before training", is_untrained=True
            )
            after = replace(grids[0], title="Layer 1, after training")
            grids = [before, after, *grids[1:]]
        return ModelArtifacts(image_grids=grids, snapshots=self._snapshots, rounds=self._rounds)

    def build_diagnostics(self) -> Diagnostics:
        """Return a note if the loop ended before its last round."""
        last_round = len(self._rounds) - 1
        if last_round == self._network.settings.rounds:
            return Diagnostics()
        note = f"Training stopped at round {last_round}: a classifier needs at least two clusters."
        return Diagnostics(notes=[note])
