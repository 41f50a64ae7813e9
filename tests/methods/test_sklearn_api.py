"""The estimators in scikit-learn's workflows: data frames, pipelines and model selection."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency

from clustering import ImageSet, InputError, KMeans, SparseGroupDBN, SparseGroupRBM, load


@pytest.fixture
def frame():
    points, _ = make_blobs(90, centers=[[0, 20], [20, 0], [20, 40]], random_state=0)
    return pd.DataFrame(points, columns=["width", "height"], index=np.arange(100, 190))


@pytest.fixture(scope="module")
def digits():
    """80 images of the digits 0 and 1, and their names."""
    dataset = load("digits")
    subset = dataset.take(np.flatnonzero(dataset.labels < 2)[:80])
    return subset.values, np.array(["zero", "one"])[subset.labels]


def make_classifier():
    return SparseGroupDBN(2, first_layer=40, second_layer=0, epochs=1, fewest_batches=10)


def test_data_frame_columns_are_checked():
    check_dataframe_column_names_consistency("KMeans", KMeans(2, restarts=1))


def test_reordered_data_frame_is_rejected(frame):
    model = KMeans(3).fit(frame)
    assert model.feature_names_in_.tolist() == ["width", "height"]
    with pytest.raises(InputError, match="same order"):
        model.predict(frame[["height", "width"]])


def test_table_is_matched_to_a_fitted_data_frame_by_name(frame):
    model = KMeans(3).fit(frame)
    table = ImageSet.from_array(frame.to_numpy()[:, ::-1], coordinate_names=["height", "width"])
    np.testing.assert_array_equal(model.predict(table), model.labels_)


def test_refit_on_an_array_removes_feature_names(frame):
    assert not hasattr(KMeans(3).fit(frame).fit(frame.to_numpy()), "feature_names_in_")


@pytest.mark.parametrize(
    ("estimator", "expected_columns"),
    [
        (KMeans(3), ["kmeans0", "kmeans1"]),
        (SparseGroupRBM(4, n_iter=1, groups=2), [f"sparsegrouprbm{i}" for i in range(4)]),
    ],
)
def test_pipeline_outputs_data_frames(estimator, expected_columns, frame):
    pipeline = make_pipeline(MinMaxScaler(), estimator).set_output(transform="pandas")
    features = pipeline.fit_transform(frame)
    assert features.columns.tolist() == expected_columns
    assert features.index.equals(frame.index)


def test_pandas_output_of_images_does_not_affect_predict(digits):
    dataset = ImageSet.from_array(digits[0])
    model = KMeans(2).set_output(transform="pandas")
    assert isinstance(model.fit_transform(dataset), pd.DataFrame)
    np.testing.assert_array_equal(model.predict(dataset), model.labels_)


def test_grid_search_finds_n_clusters_without_a_scorer(frame):
    search = GridSearchCV(KMeans(restarts=1), {"n_clusters": [1, 2, 3, 6]}, cv=2).fit(frame)
    assert search.best_params_ == {"n_clusters": 3}


def test_sparse_input_error_names_the_conversion():
    with pytest.raises(InputError, match=r"Sparse.*\.toarray\(\)"):
        KMeans(2).fit(sparse.eye_array(5))


def test_features_do_not_share_memory_with_the_input(frame):
    points = np.ascontiguousarray(frame)
    model = KMeans(3).fit(points)
    assert not np.shares_memory(model.features_, points)
    assert not np.shares_memory(model.transform(points), points)


@pytest.mark.slow
def test_cross_validation_scores_the_classifier(digits):
    assert cross_val_score(make_classifier(), *digits, cv=2).min() > 0.9


def test_fit_predict_trains_the_classifier(digits):
    model = make_classifier()
    model.fit_predict(*digits)
    assert model.classes_.tolist() == ["one", "zero"]


@pytest.mark.parametrize("disable_gradients", [torch.no_grad, torch.inference_mode])
@pytest.mark.usefixtures("short_spectral_warmup")
def test_fit_trains_where_the_caller_disabled_gradients(disable_gradients, digits):
    expected = make_classifier().fit(*digits)
    with disable_gradients():
        actual = make_classifier().fit(*digits)
    np.testing.assert_array_equal(actual.features_, expected.features_)
    np.testing.assert_array_equal(actual.predicted_, expected.predicted_)
