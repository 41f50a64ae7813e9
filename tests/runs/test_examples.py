"""The bundled example runs."""

import numpy as np
import pytest

from clustering import InputError, score
from clustering.execution.build_examples import build_example
from clustering.execution.submission import compute_reuse_key
from clustering.methods.registry import METHODS
from clustering.runs.archive import import_archive
from clustering.runs.config import load_run_dataset
from clustering.runs.examples import BUNDLED_DIRECTORY, load_example_configs, load_examples
from clustering.runs.result import load_result
from clustering.runs.store import delete_run
from tests.helpers.runs import execute_job


def test_every_method_has_an_example():
    examples = load_example_configs()
    assert {example.method for example in examples.values()} == set(METHODS)
    assert list(load_examples()) == list(examples)


def test_examples_are_at_most_15_megabytes():
    assert sum(path.stat().st_size for path in BUNDLED_DIRECTORY.iterdir()) <= 15e6


@pytest.mark.slow
def test_examples_match_their_configurations_and_method_versions():
    for name, run in load_examples().items():
        example = load_example_configs()[name]
        config = example.to_config("cpu")
        assert run.config == config, "run: make examples"
        assert run.name.endswith(example.title)
        # The other examples use generated points, whose last digit can differ between computers.
        if config.max_samples:
            reuse_key = compute_reuse_key(config, load_run_dataset(config))
            assert run.info.reuse_key == reuse_key, "run: make examples"


@pytest.mark.parametrize("name", load_example_configs())
def test_suggested_change_gives_another_valid_configuration(name):
    example = load_example_configs()[name]
    template = example.apply_changes(example.suggested_change)
    assert template.to_config() != example.to_config()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["density-peaks", "auto"])
def test_retrained_example_matches_bundled_example(name, tmp_path):
    build_example(name, tmp_path / "retrained", execute_job)
    actual = load_result(import_archive(tmp_path / "retrained"))
    expected = load_result(load_examples()[name])
    assert score(expected.cluster_labels, actual.cluster_labels)["acc"] > 0.99
    # The sign of a principal component is arbitrary.
    np.testing.assert_allclose(np.abs(actual.features), np.abs(expected.features), atol=0.05)


def test_example_is_read_only():
    run = load_examples()["auto"]
    with pytest.raises(InputError, match="example cannot"):
        run.rename("name")
    with pytest.raises(InputError, match="example cannot"):
        run.write_notes("notes")
    with pytest.raises(InputError, match="example cannot"):
        delete_run(run)
