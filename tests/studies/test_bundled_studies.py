"""The studies and results in assets/studies."""

import pytest

from clustering.export.study_tables import format_study_latex
from clustering.methods.registry import METHODS
from clustering.studies.setting_effects import load_setting_effects
from clustering.studies.store import load_bundled_results, load_bundled_studies

STUDIES_WITH_RESULTS = [name for name in load_bundled_studies() if not name.endswith("-full")]

parametrize_studies = pytest.mark.parametrize("name", STUDIES_WITH_RESULTS)


@parametrize_studies
def test_results_belong_to_the_current_study_file(name):
    study = load_bundled_studies()[name].with_overrides()
    assert load_bundled_results(name).study == study


@parametrize_studies
def test_results_cover_every_trial(name):
    study = load_bundled_studies()[name]
    trial_results = load_bundled_results(name).trial_results
    assert study.seed_count >= 3
    assert [result.trial for result in trial_results] == sorted(study.list_trials())
    assert all(result.scores or "collapsed" in result.failure for result in trial_results)


@parametrize_studies
def test_results_are_from_the_current_method_versions(name):
    versions = load_bundled_results(name).method_versions
    assert versions == {method_name: METHODS[method_name].version for method_name in versions}


@parametrize_studies
def test_latex_export_is_ascii(name):
    assert format_study_latex(load_bundled_results(name)).isascii()


@pytest.mark.parametrize(
    ("method_name", "setting_name"),
    [
        ("alexnet-dpc", "weight_norm"),
        ("alexnet-dpc", "half_window"),
        ("osg-dbn", "overlap"),
        ("ae-cnn", "zeta"),
        ("density-peaks", "half_window"),
        ("dual-ae", "mutual_information"),
        ("dual-ae", "relative_reconstruction"),
    ],
)
def test_main_setting_has_a_measured_effect(method_name, setting_name):
    assert setting_name in load_setting_effects(method_name)


@pytest.mark.parametrize("method_name", METHODS)
def test_every_setting_effect_has_scores(method_name):
    for effect in load_setting_effects(method_name).values():
        _, *rows = effect.format_rows()
        assert all("±" in row[1] for row in rows)
        assert len(effect.describe_findings()) == len(effect.scores)
