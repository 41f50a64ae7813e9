"""The scikit-learn estimator of the filtered autoencoder CNN."""

from clustering.datasets.image_set import ImageSet
from clustering.methods.ae_cnn.artifacts import build_artifacts, build_diagnostics
from clustering.methods.ae_cnn.fitted_model import CNNFeatureExtractor, FilteredCNNModel
from clustering.methods.ae_cnn.networks import FilteredCNN
from clustering.methods.ae_cnn.settings import FilteredAutoencoderCNNSettings
from clustering.methods.ae_cnn.training import learn_kernels, train_svm
from clustering.methods.classifier_base import (
    ClassifierFitContext,
    ClassifierFitResult,
    ClassifyingClusterer,
    cluster_features,
)
from clustering.nn.tensors import load_image_tensor

# Approximate relative durations, for progress reporting.
STAGE_COSTS = {"kernels": 15, "pca": 5, "features": 29, "clustering": 16, "classifier": 35}


class FilteredAutoencoderCNN(
    ClassifyingClusterer[FilteredAutoencoderCNNSettings], settings=FilteredAutoencoderCNNSettings
):
    """A CNN with a sparse autoencoder's kernels and a sparsity filter, followed by an SVM."""

    model_class = FilteredCNNModel

    def _fit(  # type: ignore[override]
        self, dataset: ImageSet, context: ClassifierFitContext[FilteredAutoencoderCNNSettings]
    ) -> ClassifierFitResult:
        split = context.split
        stages = context.split_progress(STAGE_COSTS)
        images = load_image_tensor(dataset, context.settings.side, context.device)
        train_images = images[split.train_indices]
        network = FilteredCNN(images.shape[1:], context.settings).to(context.device)

        # 1. Train a sparse autoencoder on patches, and use its weights as kernels (section 2.1).
        kernels, snapshots = learn_kernels(network, train_images, context, stages["kernels"])
        network.set_kernels(kernels)

        # 2. Convolve, filter and pool every image (sections 2.1 to 2.3).
        extractor = CNNFeatureExtractor.fit(network, train_images, context.seed, stages["pca"])
        features = extractor.extract_features(images, stages["features"])

        # 3. Cluster the features. This step is our addition.
        clustering = cluster_features(dataset, features, context, stages["clustering"])

        # 4. Classify them with an SVM (section 3.3).
        svm = search = predicted_labels = None
        if split.labeled_samples is not None:
            svm, search = train_svm(
                extractor,
                images,
                features,
                split.labeled_samples,
                seed=context.seed,
                progress=stages["classifier"],
            )
            predicted_labels = svm.predict(features)

        model = FilteredCNNModel(
            projection=clustering.projection,
            classes=split.classes,
            extractor=extractor,
            svm=svm,
            device=context.device,
        )
        return ClassifierFitResult.from_clustering(
            clustering,
            model=model,
            predicted_labels=predicted_labels,
            diagnostics=build_diagnostics(network, context.settings),
            artifacts=build_artifacts(network, snapshots, search),
        )
