"""Run names that state what differs."""

from datetime import UTC, datetime

import pytest

from clustering.runs.config import RunConfig
from clustering.runs.k_source import SPECIFIED_K
from clustering.runs.naming import label_runs, name_runs
from clustering.runs.schema import FORMAT_VERSION, RunInfo
from clustering.runs.serialization import INFO_FILE, write_json_model
from clustering.runs.store import allocate_run


def create_run(method="ae-cnn", dataset_source="digits", name="", **options):
    """Write only the run.json of a run. `options` are the keywords of `RunConfig.create`."""
    run = allocate_run()
    run.directory.mkdir(parents=True)
    info = RunInfo(
        format_version=FORMAT_VERSION,
        created_at=datetime.now(UTC),
        config=RunConfig.create(method, dataset_source, **options),
        reuse_key=None,
        n_samples=10,
        n_clusters=None,
        k_source=SPECIFIED_K,
        versions={},
    )
    write_json_model(run.directory / INFO_FILE, info)
    run.rename(name)
    return run


@pytest.mark.parametrize(
    ("options", "expected_names"),
    [
        ({"overrides": {"use_filter": False}}, ["sparsity filter on", "sparsity filter off"]),
        ({"overrides": {"stride": 2}, "seed": 1}, ["stride 1, seed 0", "stride 2, seed 1"]),
        ({"preset": "paper"}, ["quick preset", "paper preset"]),
        ({"method": "dual-ae"}, ["ae-cnn", "dual-ae"]),
        ({"dataset_source": "/data/cells"}, ["digits", "cells"]),
        ({"n_clusters": 4}, ["K auto", "K 4"]),
        ({"name": "Mine"}, ["ae-cnn on digits", "Mine"]),
    ],
)
def test_names_state_the_difference(options, expected_names):
    assert name_runs([create_run(), create_run(**options)]) == expected_names


@pytest.mark.parametrize(
    ("method", "overrides", "expected_names"),
    [
        ("alexnet-dpc", {"weight_norm": False}, ["WN on", "WN off"]),
        ("osg-dbn", {"overlap": 0.5}, ["overlap 0.2", "overlap 0.5"]),
    ],
)
def test_paper_controls_have_short_names(method, overrides, expected_names):
    runs = [create_run(method), create_run(method, overrides=overrides)]
    assert name_runs(runs) == expected_names


def test_setting_fixed_by_variant_is_omitted():
    runs = [create_run("osg-dbn", overrides={"variant": variant}) for variant in ("OSG", "DBN")]
    assert name_runs(runs) == ["variant OSG", "variant DBN"]


def test_many_differences_are_abbreviated():
    overrides = {"use_filter": False, "kernels": 8, "stride": 2, "steps": 20}
    names = name_runs([create_run(), create_run(overrides=overrides)])
    assert names == ["defaults", "sparsity filter off, kernels 8, stride 2, …"]


def test_names_are_unique_for_equal_configs_and_adversarial_names():
    runs = [create_run(), create_run()]
    assert len(set(name_runs(runs))) == 2

    runs.append(create_run(name=name_runs(runs)[0]))
    assert len(set(name_runs(runs))) == 3
    assert len(set(label_runs(runs).values())) == 3


def test_menu_labels_compare_only_runs_with_equal_names():
    runs = [create_run(), create_run("kmeans", seed=5), create_run(overrides={"stride": 2})]
    assert list(label_runs(runs).values()) == [
        "ae-cnn on digits · stride 1",
        "kmeans on digits",
        "ae-cnn on digits · stride 2",
    ]


def test_corrupt_run_is_labeled_by_id():
    runs = [create_run(), create_run()]
    (runs[0].directory / INFO_FILE).write_text("{")
    assert name_runs(runs) == [runs[0].id, "ae-cnn on digits"]
