"""Grouping trials into runs and batches, and the pretraining that a batch has in common."""

import numpy as np
import pytest

from clustering import load
from clustering.datasets.image_set import ImageSet
from clustering.datasets.load_options import LoadOptions
from clustering.datasets.loading import load_with_options
from clustering.methods.pretraining_cache import PretrainingCache
from clustering.methods.registry import get_method
from clustering.studies.planning import plan_study
from clustering.studies.schema import Study, TableSpec
from clustering.studies.store import get_study
from tests.helpers.constants import MINIMAL_SETTINGS

# A value other than the default for every setting that applies only after pretraining.
POST_PRETRAINING_OVERRIDES = {
    "dual-ae": {
        "spectral_net": False,
        "neighbours": 5,
        "start": "kmeans",
        "joint_steps": 20,
        "eigenvector_search": False,
        "spectral_warmup": False,
    },
    "ae-cnn": {
        "use_filter": False,
        "zeta": 9,
        "stride": 2,
        "pooling": 2,
        "output": "one-hot",
        "filled_to": 99,
    },
}


def plan_on_digits(study_name):
    study = get_study(study_name).with_overrides(datasets=["digits"], seed_count=1)
    return plan_study(study, load_with_options)


def fit_with_progress(method_name, overrides, pretraining_cache=None):
    """Return the features and the progress updates of one fit."""
    settings = MINIMAL_SETTINGS[method_name] | overrides
    estimator = get_method(method_name).estimator_class(n_clusters=3, device="cpu", **settings)
    updates = []
    estimator.fit(
        load("digits", limit=60), callback=updates.append, pretraining_cache=pretraining_cache
    )
    return estimator.features_, updates


def list_metric_points(updates):
    return [update.reading for update in updates if update.reading]


def test_runs_with_equal_pretraining_are_batched():
    plan = plan_on_digits("dual-ae-ablation")
    assert sorted(map(len, plan.batches)) == [1] * 6 + [2] * 2


def test_trials_with_equal_configurations_have_one_run():
    plan = plan_on_digits("dbn-sensitivity")
    assert sorted(len(run.trials) for (run,) in plan.batches) == [1] * 12 + [4]


def test_each_labels_file_gives_its_own_class_count():
    class_counts = {"coarse.csv": 2, "fine.csv": 3}

    def load_labeled_points(source, options):
        return ImageSet.from_array(np.eye(6), np.arange(6) % class_counts[options.labels])

    tables = [
        TableSpec(
            title=name,
            datasets=["blobs"],
            load_options=LoadOptions(labels=name),
            n_clusters="classes",
            method="kmeans",
            sweep={"restarts": [1]},
        )
        for name in class_counts
    ]
    study = Study(name="s", description="", seed_count=1, tables=tables)
    plan = plan_study(study, load_labeled_points)
    assert [run.config.n_clusters for (run,) in plan.batches] == [2, 3]


@pytest.mark.parametrize("method_name", POST_PRETRAINING_OVERRIDES)
def test_overrides_cover_all_post_pretraining_settings(method_name):
    expected = set(get_method(method_name).settings_class.post_pretraining_fields)
    assert POST_PRETRAINING_OVERRIDES[method_name].keys() == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method_name", "first_overrides", "second_overrides"),
    [
        ("dual-ae", POST_PRETRAINING_OVERRIDES["dual-ae"], {}),
        ("ae-cnn", {}, POST_PRETRAINING_OVERRIDES["ae-cnn"]),
    ],
)
@pytest.mark.usefixtures("short_spectral_warmup")
def test_cached_pretraining_is_skipped_and_changes_no_result(
    method_name, first_overrides, second_overrides
):
    cache = PretrainingCache()
    fit_with_progress(method_name, first_overrides, cache)
    cached_features, cached_updates = fit_with_progress(method_name, second_overrides, cache)
    expected_features, expected_updates = fit_with_progress(method_name, second_overrides)

    np.testing.assert_array_equal(cached_features, expected_features)
    assert list_metric_points(cached_updates) == list_metric_points(expected_updates)
    assert len(cached_updates) < len(expected_updates)
