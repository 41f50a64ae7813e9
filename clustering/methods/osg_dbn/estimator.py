"""The scikit-learn estimator of the overlapping sparse group deep belief network."""

from clustering.artifacts.probes import expose_network
from clustering.datasets.image_set import ImageSet
from clustering.methods.classifier_base import (
    ClassifierFitContext,
    ClassifierFitResult,
    ClassifyingClusterer,
    cluster_features,
)
from clustering.methods.osg_dbn.artifacts import (
    SnapshotRecorder,
    build_artifacts,
    build_diagnostics,
    measure_activations,
)
from clustering.methods.osg_dbn.fitted_model import SparseGroupDBNModel
from clustering.methods.osg_dbn.networks import DeepBeliefNetwork
from clustering.methods.osg_dbn.settings import SparseGroupDBNSettings
from clustering.methods.osg_dbn.training import fine_tune_classifier, pretrain_layers
from clustering.nn.tensors import load_image_tensor

# Approximate relative durations, for progress reporting.
STAGE_COSTS = {"pretraining": 49, "clustering": 16, "classifier": 35}


class SparseGroupDBN(ClassifyingClusterer[SparseGroupDBNSettings], settings=SparseGroupDBNSettings):
    """A deep belief network with sparsity penalties on overlapping groups of hidden units.

    The features, clusters and sparsity metrics are those of the network before fine-tuning.
    """

    model_class = SparseGroupDBNModel

    def _fit(  # type: ignore[override]
        self, dataset: ImageSet, context: ClassifierFitContext[SparseGroupDBNSettings]
    ) -> ClassifierFitResult:
        split = context.split
        stages = context.split_progress(STAGE_COSTS)
        images = load_image_tensor(dataset, context.settings.side, context.device)
        dbn = DeepBeliefNetwork(images.shape[1:], context.settings).to(context.device)
        recorder = SnapshotRecorder(dbn, images)
        expose_network(
            stages["pretraining"], lambda: dbn.compute_filters(0), dbn.extract_features, images
        )

        # 1. Pretrain the RBMs greedily, one layer at a time (section 3.2).
        max_activations = pretrain_layers(
            dbn, images[split.train_indices], recorder.record_epoch, stages["pretraining"]
        )

        # 2. Cluster the top layer's activations. This step is our addition.
        features = dbn.extract_features(images)
        clustering = cluster_features(dataset, features, context, stages["clustering"])

        # 3. Fine-tune a copy of the network with the labels (section 4).
        classifier = predicted_labels = None
        if split.labeled_samples is not None:
            indices, labels, _ = split.labeled_samples
            classifier = fine_tune_classifier(
                dbn, images[indices], labels, len(split.classes), stages["classifier"]
            )
            predicted_labels = classifier.predict(images)

        model = SparseGroupDBNModel(
            projection=clustering.projection,
            classes=split.classes,
            dbn=dbn,
            classifier=classifier,
            device=context.device,
        )
        activations = measure_activations(dbn, images, split.is_test)
        return ClassifierFitResult.from_clustering(
            clustering,
            model=model,
            predicted_labels=predicted_labels,
            diagnostics=build_diagnostics(dbn, activations, max_activations),
            artifacts=build_artifacts(dbn, activations, recorder),
        )
