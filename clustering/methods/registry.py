"""The table of methods. Settings and estimators are imported only when they are requested."""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from clustering.exceptions import InputError, make_unknown_name_error

if TYPE_CHECKING:
    from clustering.artifacts.types import Artifact
    from clustering.core.settings import Settings
    from clustering.datasets.image_set import ImageSet
    from clustering.methods.base import Clusterer
    from clustering.methods.model_views import ModelView


@dataclass(frozen=True, kw_only=True)
class Method:
    """One clustering method.

    Attributes:
        name: The name on the command line, in URLs and in stored runs.
        package: The subpackage of `clustering.methods` that implements it.
        class_name: The estimator's class. Its settings are `<class_name>Settings` in settings.py.
        summary: One sentence for users.
        module: The module of `package` that defines the estimator.
        finds_n_clusters: Whether it estimates the number of clusters itself.
        has_classifier: Whether it also trains a classifier, on a labeled training set.
        has_previews: Whether `package` has a previews.py, with plots that need no training.
        citations: Keys in assets/references.bib.
        version: Increase it when results change, so that older runs are not reused.
    """

    name: str
    package: str
    class_name: str
    summary: str
    module: str = "estimator"
    finds_n_clusters: bool = False
    has_classifier: bool = False
    has_previews: bool = False
    citations: tuple[str, ...] = ()
    version: int = 1

    @property
    def estimator_module(self) -> str:
        """The full name of the module that defines the estimator."""
        return f"clustering.methods.{self.package}.{self.module}"

    @property
    def estimator_class(self) -> "type[Clusterer[Any]]":
        """The scikit-learn estimator. Accessing it imports torch."""
        return getattr(self._import_module(self.module), self.class_name)

    @property
    def settings_class(self) -> "type[Settings]":
        """The declaration of the method's settings."""
        return getattr(self._import_module("settings"), f"{self.class_name}Settings")

    @property
    def requires_images(self) -> bool:
        """Whether the method rejects datasets of points."""
        return self.settings_class.requires_images

    @property
    def model_views(self) -> "list[ModelView]":
        """The interactive views of a method that stores weights. Accessing them imports torch."""
        return self._import_module("model_views").MODEL_VIEWS

    def build_previews(self, settings: "Settings") -> "list[Artifact]":
        """Return the plots that show the effect of `settings` before any training."""
        if not self.has_previews:
            return []
        return self._import_module("previews").build_previews(settings)

    def validate_dataset(self, dataset: "ImageSet") -> None:
        """Raise `InputError` if the method cannot use this type of dataset."""
        validate_sample_type(self.name, self.settings_class, dataset)

    def _import_module(self, module: str) -> ModuleType:
        return import_module(f"clustering.methods.{self.package}.{module}")


METHODS = {
    method.name: method
    for method in [
        Method(
            name="auto",
            package="auto",
            class_name="AutoCluster",
            summary="Our default: features that suit the images, a t-SNE embedding, and the best "
            "partition of it.",
            finds_n_clusters=True,
            version=5,
        ),
        Method(
            name="dual-ae",
            package="dual_ae",
            class_name="DualAutoencoder",
            summary="An autoencoder learns a latent vector for each image, and a spectral network "
            "clusters the vectors.",
            citations=("yang2019",),
            version=2,
        ),
        Method(
            name="alexnet-dpc",
            package="alexnet_dpc",
            class_name="AlexNetDensityPeaks",
            summary="A network trains on the clusters that density peaks finds in its features, "
            "round after round.",
            finds_n_clusters=True,
            citations=("hou-adaptive", "rodriguez2014"),
            version=2,
        ),
        Method(
            name="ae-cnn",
            package="ae_cnn",
            class_name="FilteredAutoencoderCNN",
            summary="An autoencoder learns kernels, a sparsity filter keeps their strongest "
            "activations, and an SVM learns the classes.",
            has_classifier=True,
            citations=("liu2017",),
        ),
        Method(
            name="osg-dbn",
            package="osg_dbn",
            class_name="SparseGroupDBN",
            summary="Stacked RBMs learn sparse features in overlapping groups, and are then "
            "fine-tuned as a classifier.",
            has_classifier=True,
            has_previews=True,
            citations=("tian2018",),
        ),
        Method(
            name="density-peaks",
            package="density_peaks",
            class_name="DensityPeaks",
            summary="Cluster centers are dense, and far from any denser sample.",
            finds_n_clusters=True,
            citations=("rodriguez2014", "hou-adaptive"),
            version=2,
        ),
        Method(
            name="kmeans",
            package="baselines",
            module="kmeans",
            class_name="KMeans",
            summary="Baseline: assigns each sample to the nearest of K centroids.",
            citations=("pedregosa2011",),
        ),
        Method(
            name="spectral",
            package="baselines",
            module="spectral",
            class_name="Spectral",
            summary="Baseline: partitions the k-nearest-neighbor graph.",
            citations=("pedregosa2011",),
        ),
        Method(
            name="nmf",
            package="baselines",
            module="nmf",
            class_name="NMF",
            summary="Baseline: clusters samples by their non-negative components.",
            citations=("pedregosa2011",),
        ),
    ]
}


def get_method(name: str) -> Method:
    """Return the method with this name, or raise an `InputError` that suggests the closest."""
    if name not in METHODS:
        raise make_unknown_name_error("method", name, METHODS)
    return METHODS[name]


def validate_sample_type(name: str, settings_class: "type[Settings]", dataset: "ImageSet") -> None:
    """Raise `InputError` if the method called `name` requires images and `dataset` has points."""
    if settings_class.requires_images and not dataset.is_images:
        raise InputError(f"{name} requires images, got points; choose auto or density-peaks.")
