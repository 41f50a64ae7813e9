"""Snapshots of a run in training: their content, their cost, and their lack of any effect."""

from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

from clustering import load
from clustering.core.progress import NULL_PROGRESS, Probe
from clustering.execution import snapshot_observer
from clustering.execution.snapshot_observer import SnapshotObserver
from clustering.methods.registry import METHODS
from clustering.runs.result import load_result
from clustering.runs.run import Run
from clustering.runs.snapshot import request_snapshots
from tests.helpers.constants import MINIMAL_SETTINGS
from tests.helpers.runs import create_finished_run, create_queued_run, execute_run

NETWORK_METHODS = [name for name, method in METHODS.items() if method.requires_images]
UNIQUE_COUNT = 60


@pytest.fixture
def snapshots(monkeypatch):
    """The snapshots that are written, in order."""
    written_snapshots = []
    monkeypatch.setattr(
        snapshot_observer, "write_snapshot", lambda _, snapshot: written_snapshots.append(snapshot)
    )
    return written_snapshots


@pytest.fixture
def frequent_snapshots(monkeypatch, snapshots):
    """Like `snapshots`, with one at every seventh update whatever the speed of the computer."""
    monkeypatch.setattr(snapshot_observer, "time", SimpleNamespace(monotonic=count().__next__))
    monkeypatch.setattr(snapshot_observer, "MAX_TIME_FRACTION", 1 / 8)
    return snapshots


@pytest.fixture(scope="module")
def digits():
    """Digits in which samples i and i + UNIQUE_COUNT are equal."""
    return load("mnist-test").take(np.arange(UNIQUE_COUNT + 5) % UNIQUE_COUNT)


def attach_observer(run_directory, dataset):
    run = Run(run_directory)
    request_snapshots(run)
    return SnapshotObserver(run, dataset).attach(NULL_PROGRESS)


@pytest.mark.slow
@pytest.mark.parametrize("method_name", ["auto", *NETWORK_METHODS])
@pytest.mark.usefixtures("short_spectral_warmup")
def test_snapshots_do_not_change_the_fit(method_name, digits, tmp_path, frequent_snapshots, capsys):
    observer_callback = attach_observer(tmp_path, digits).callback
    probe_outputs = []

    def observe_update(update):
        observer_callback(update)
        if update.probe is not None and update.probe.read_samples is not None:
            probe_outputs.append(update.probe.read_samples(np.array([3, 3 + UNIQUE_COUNT, 4])))

    def fit_estimator(callback):
        estimator_class = METHODS[method_name].estimator_class
        estimator = estimator_class(3, device="cpu", **MINIMAL_SETTINGS.get(method_name, {}))
        return estimator.fit(digits, callback=callback)

    expected = fit_estimator(None)
    observed = fit_estimator(observe_update)

    np.testing.assert_array_equal(observed.labels_, expected.labels_)
    np.testing.assert_array_equal(observed.features_, expected.features_)
    np.testing.assert_array_equal(observed.map_, expected.map_)
    np.testing.assert_equal(
        observed.predictor_.get_state().weights, expected.predictor_.get_state().weights
    )

    assert "Traceback" not in capsys.readouterr().err
    assert frequent_snapshots[-1].embedding.shape == (len(digits), 2)
    if method_name in NETWORK_METHODS:
        all_filters = [entry.filters for entry in frequent_snapshots if entry.filters is not None]
        assert not np.array_equal(all_filters[0], all_filters[-1])
    # A probe is indexed by dataset row, although the methods train on the unique samples.
    assert probe_outputs
    for sample, duplicate, other_sample in probe_outputs:
        np.testing.assert_allclose(sample, duplicate, atol=1e-5)
        assert not np.array_equal(sample, other_sample)


def test_run_takes_snapshots_only_on_request_and_leaves_no_file(frequent_snapshots):
    expected_run = create_finished_run("kmeans", "digits", max_samples=100)
    assert frequent_snapshots == []

    run = create_queued_run("kmeans", "digits", max_samples=100, force_retrain=True)
    request_snapshots(run)
    result = load_result(execute_run(run))

    np.testing.assert_array_equal(frequent_snapshots[-1].labels, result.dataset.labels)
    assert not np.array_equal(frequent_snapshots[0].embedding, frequent_snapshots[-1].embedding)
    np.testing.assert_array_equal(result.embedding, load_result(expected_run).embedding)
    assert list(run.directory.glob("snapshot*")) == []


@pytest.mark.parametrize(("snapshot_seconds", "max_interval"), [(0.001, 0.6), (0.1, 2), (1, 15)])
def test_interval_grows_with_the_cost_of_a_snapshot(
    snapshot_seconds, max_interval, digits, tmp_path, monkeypatch, snapshots
):
    clock = SimpleNamespace(monotonic=lambda: clock.seconds, seconds=0.0)
    monkeypatch.setattr(snapshot_observer, "time", clock)

    def read_filters():
        clock.seconds += snapshot_seconds
        return np.zeros((1, 3, 3))

    progress = attach_observer(tmp_path, digits)
    progress.update("Initializing", probe=Probe(read_filters=read_filters))
    training_seconds = 60
    for _ in range(20 * training_seconds):
        clock.seconds += 1 / 20
        progress.update("Training")

    assert len(snapshots) * snapshot_seconds < 0.1 * training_seconds
    assert clock.seconds / len(snapshots) < max_interval


def test_failing_probe_does_not_fail_the_run(digits, tmp_path, snapshots, capsys):
    progress = attach_observer(tmp_path, digits)
    progress.update("Training", probe=Probe(read_filters=lambda: 1 / 0))
    assert snapshots == []
    assert "ZeroDivisionError" in capsys.readouterr().err
