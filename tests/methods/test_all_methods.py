"""The contract that every method in the registry must meet."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from clustering import DensityPeaks, ImageSet, InputError, KMeans, load, score
from clustering.core.progress import Stopped
from clustering.methods.registry import METHODS
from tests.helpers.constants import MINIMAL_SETTINGS
from tests.helpers.devices import requires_cuda

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

POINT_METHODS = [name for name, method in METHODS.items() if not method.requires_images]
IMAGE_ONLY_METHODS = [name for name, method in METHODS.items() if method.requires_images]
# For tests that train. The methods that require images train a network.
ALL_METHODS = [
    *POINT_METHODS,
    *(pytest.param(name, marks=pytest.mark.slow) for name in IMAGE_ONLY_METHODS),
]

# The shortest training that separates the three classes of the `digits` fixture.
CONVERGING_SETTINGS = {
    "dual-ae": {"steps": 120, "joint_steps": 10, "batch_size": 32},
    "alexnet-dpc": {"steps": 60, "rounds": 1},
    "ae-cnn": {"steps": 200, "filled_to": 0},
    "osg-dbn": {"epochs": 4, "fine_epochs": 1, "fewest_batches": 30},
}


def make_minimal_estimator(method_name, n_clusters=None, **parameters):
    settings = MINIMAL_SETTINGS.get(method_name, {}) | parameters
    return METHODS[method_name].estimator_class(n_clusters, **settings)


def make_converging_estimator(method_name, n_clusters, **parameters):
    settings = CONVERGING_SETTINGS.get(method_name, {}) | parameters
    return METHODS[method_name].estimator_class(n_clusters, **settings)


def stop_after_30_percent(progress):
    return progress.fraction > 0.3


@pytest.fixture(scope="module")
def digits():
    """300 images of the digits 0, 1 and 4."""
    mnist = load("mnist-test")
    return mnist.take(np.flatnonzero(np.isin(mnist.labels, [0, 1, 4]))[:300])


@pytest.fixture(scope="module")
def small_dataset():
    return load("digits", limit=60)


@pytest.fixture(scope="module", params=ALL_METHODS)
def fitted_model(request, digits):
    """A model that was fitted to the first 250 `digits`."""
    return make_converging_estimator(request.param, 3).fit(digits.values[:250])


def test_fitted_and_new_digits_are_clustered_by_class(fitted_model, digits):
    clusters = np.r_[fitted_model.labels_, fitted_model.predict(digits.values[250:])]
    assert score(digits.labels, clusters)["acc"] > 0.9


def test_predict_reproduces_labels_of_fitted_samples(fitted_model, digits):
    np.testing.assert_array_equal(fitted_model.predict(digits.values[:250]), fitted_model.labels_)


def test_transform_reproduces_features_of_fitted_samples(fitted_model, digits):
    features = fitted_model.transform(digits.values[:250])
    np.testing.assert_allclose(features, fitted_model.features_, atol=1e-3)


def test_computes_embedding_matches_the_fit(fitted_model, digits):
    assert fitted_model.computes_embedding(digits) == (fitted_model.map_ is not None)


def test_new_images_use_the_fitted_intensity_scale(digits):
    images = digits.values * np.random.default_rng(0).integers(2, 16, size=(300, 1, 1))
    model = KMeans(3).fit(images)
    darkest = [images.max(axis=(1, 2)).argmin()]
    np.testing.assert_allclose(
        model.transform(images[darkest]), model.features_[darkest], atol=1e-3
    )


@pytest.mark.parametrize("method_name", ALL_METHODS)
@pytest.mark.usefixtures("short_spectral_warmup")
def test_seed_determines_result_with_or_without_y(method_name, small_dataset):
    model = make_minimal_estimator(method_name, 4, random_state=3)
    with_y = clone(model).fit(small_dataset.values, small_dataset.labels)
    np.testing.assert_array_equal(model.fit_predict(small_dataset.values), with_y.labels_)
    np.testing.assert_array_equal(model.features_, with_y.features_)


@pytest.mark.parametrize("method_name", ALL_METHODS)
@pytest.mark.usefixtures("short_spectral_warmup")
def test_dataset_labels_do_not_affect_clusters(method_name, small_dataset):
    # A predefined split, since the classifiers would otherwise stratify theirs by label.
    labeled = replace(small_dataset, split=(np.arange(60) >= 48).astype(int))
    shuffled = replace(labeled, labels=np.random.default_rng(0).permutation(labeled.labels))
    expected = make_minimal_estimator(method_name, 4).fit(labeled)
    actual = make_minimal_estimator(method_name, 4).fit(shuffled)
    np.testing.assert_array_equal(actual.labels_, expected.labels_)
    np.testing.assert_array_equal(actual.features_, expected.features_)


@pytest.mark.parametrize("method_name", METHODS)
def test_method_receives_no_labels_or_metadata(method_name, small_dataset, monkeypatch):
    annotated = ImageSet.from_array(
        small_dataset.values,
        small_dataset.labels,
        names=np.array([f"{label}/image.png" for label in small_dataset.labels]),
        object_id=np.arange(60) // 2,
        columns=small_dataset.labels.astype(str)[:, None],
        column_names=["digit"],
    )
    received_datasets = []

    def record_dataset(self, dataset, *args, **kwargs):
        received_datasets.append(dataset)
        raise Stopped

    monkeypatch.setattr(METHODS[method_name].estimator_class, "_fit", record_dataset)
    with pytest.raises(Stopped):
        make_minimal_estimator(method_name, 4).fit(annotated)

    (dataset,) = received_datasets
    np.testing.assert_array_equal(dataset.values, annotated.values)
    np.testing.assert_array_equal(dataset.names, np.arange(60))
    assert dataset.labels is None
    assert dataset.class_names == []
    assert dataset.object_id is None
    assert dataset.columns is None


@pytest.mark.parametrize("method_name", POINT_METHODS)
def test_n_clusters_is_estimated_inside_a_pipeline(method_name):
    points, labels = make_blobs(n_samples=400, n_features=10, centers=4, random_state=0)
    pipeline = make_pipeline(StandardScaler(), make_minimal_estimator(method_name))
    assert score(labels, pipeline.fit_predict(points))["acc"] > 0.99


@pytest.mark.slow
@pytest.mark.parametrize("n_samples", [2, 5, 20])
@pytest.mark.parametrize(
    ("method_name", "dataset_name"),
    [(name, "mnist-test") for name in METHODS] + [(name, "blobs") for name in POINT_METHODS],
)
@pytest.mark.usefixtures("short_spectral_warmup")
def test_tiny_dataset_supports_any_n_clusters(method_name, dataset_name, n_samples):
    dataset = load(dataset_name, limit=n_samples)
    for n_clusters in {None, 1, 2, n_samples}:
        model = make_minimal_estimator(method_name, n_clusters).fit(dataset)
        assert set(model.labels_) == set(range(n_clusters or model.n_clusters_)), n_clusters
        assert len(model.labels_) == n_samples
        assert np.isfinite(model.features_).all()


@pytest.mark.parametrize("method_name", ALL_METHODS)
def test_duplicates_get_one_cluster_and_preserve_accuracy(method_name, digits):
    indices = np.r_[np.arange(300), np.zeros(200, dtype=int)]
    clusters = make_converging_estimator(method_name, 3).fit_predict(digits.values[indices])
    assert set(clusters[300:]) == {clusters[0]}
    min_accuracy = 0.6 if method_name == "kmeans" else 0.9  # k-means counts each duplicate.
    assert score(digits.labels[indices], clusters)["acc"] > min_accuracy


@pytest.mark.slow
@pytest.mark.parametrize("method_name", METHODS)
def test_progress_increases_monotonically(method_name, digits):
    updates = []
    make_minimal_estimator(method_name).fit(digits.take(np.arange(150)), callback=updates.append)
    fractions = [progress.fraction for progress in updates]
    assert fractions == sorted(fractions)
    assert fractions[0] >= 0
    assert 0.7 < fractions[-1] <= 1


@pytest.mark.parametrize("method_name", ALL_METHODS)
@pytest.mark.parametrize("n_clusters", [None, 3])
def test_stopped_first_fit_leaves_estimator_unfitted(method_name, n_clusters, small_dataset):
    model = make_minimal_estimator(method_name, n_clusters)
    with pytest.raises(Stopped):
        model.fit(small_dataset, callback=stop_after_30_percent)
    assert vars(model).keys() == model.get_params().keys()
    with pytest.raises(NotFittedError):
        check_is_fitted(model)
    with pytest.raises(NotFittedError):
        model.predict(small_dataset)


@pytest.mark.parametrize("method_name", ALL_METHODS)
@pytest.mark.usefixtures("short_spectral_warmup")
def test_stopped_second_fit_preserves_first_fit(method_name, small_dataset, digits):
    model = make_minimal_estimator(method_name, 3).fit(small_dataset)
    attributes = dict(vars(model))
    expected_features = model.transform(small_dataset)

    with pytest.raises(Stopped):
        model.fit(digits.take(np.arange(40)), callback=stop_after_30_percent)

    assert vars(model).keys() == attributes.keys()
    assert [name for name, value in attributes.items() if getattr(model, name) is not value] == []
    np.testing.assert_array_equal(model.transform(small_dataset), expected_features)


@pytest.mark.parametrize(
    ("parameters", "samples", "message"),
    [
        ({"n_clusters": 9}, np.eye(5), "9 clusters are more than the 5 samples"),
        ({"n_clusters": 3}, np.eye(2).repeat(4, axis=0), "Only 2 of the samples are unique"),
        ({"n_clusters": 0}, np.eye(5), "n_clusters must be an integer >= 1, got 0"),
        ({"features": "edges"}, np.eye(5), "one of .*gradients, pixels"),
        ({"device": "gpu"}, np.eye(5), "no device 'gpu'"),
        ({}, np.ones((9, 4, 4)), "All 9 samples are identical"),
        ({}, np.ones((1, 4)), "only one sample"),
        ({}, np.ones((0, 4)), "empty"),
        ({}, np.array([[1, 2], [3, np.nan]]), "index 1 .* NaN"),
        ({}, np.eye(3) * 1j, "real numbers"),
        ({}, np.ones(7), r"shape \(7,\)"),
    ],
)
@pytest.mark.parametrize("method_name", POINT_METHODS)
def test_invalid_input_raises_input_error(method_name, parameters, samples, message):
    with pytest.raises(InputError, match=message):
        make_minimal_estimator(method_name, **parameters).fit(samples)


@pytest.mark.parametrize("method_name", IMAGE_ONLY_METHODS)
def test_image_method_rejects_points(method_name):
    with pytest.raises(InputError, match="requires images"):
        make_minimal_estimator(method_name, 2).fit(np.eye(5))


@pytest.mark.parametrize("method_name", IMAGE_ONLY_METHODS)
def test_image_method_rejects_too_few_unique_images(method_name):
    images = np.stack([np.eye(2), 1 - np.eye(2)]).repeat(4, axis=0)
    with pytest.raises(InputError, match="Only 2 of the samples are unique"):
        make_minimal_estimator(method_name, 3).fit(images)


def test_settings_are_estimator_parameters():
    parameters = clone(DensityPeaks(half_window=3).set_params(jump=0.1)).get_params()
    assert parameters == DensityPeaks().get_params() | {"half_window": 3, "jump": 0.1}


def test_unknown_keyword_raises_type_error():
    with pytest.raises(TypeError, match="half_widow"):
        DensityPeaks(half_widow=3)


def test_predict_before_fit_raises_not_fitted_error():
    with pytest.raises(NotFittedError):
        DensityPeaks().predict(np.eye(3))


def test_predict_rejects_points_of_another_dimension():
    with pytest.raises(InputError, match="X has 4 features, but DensityPeaks is expecting 3"):
        DensityPeaks().fit(np.eye(3)).predict(np.eye(4))


@pytest.mark.slow
@requires_cuda
@pytest.mark.parametrize("method_name", METHODS)
def test_cuda_fit_is_deterministic_and_agrees_with_cpu(method_name, digits):
    cpu_model = make_converging_estimator(method_name, 3, device="cpu").fit(digits)
    cuda_model = make_converging_estimator(method_name, 3, device="cuda").fit(digits)
    assert cuda_model.device_ == "cuda"
    assert score(cpu_model.labels_, cuda_model.predict(digits))["acc"] > 0.95
    assert score(digits.labels, cuda_model.labels_)["acc"] > 0.9
    np.testing.assert_array_equal(clone(cuda_model).fit(digits).features_, cuda_model.features_)
