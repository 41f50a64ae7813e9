"""Every method trains with each preset, and at both ends of the range of each setting."""

from collections import Counter

import numpy as np
import pytest
import torchvision

from clustering import load
from clustering.core.progress import Stopped
from clustering.core.settings import PRESETS
from clustering.exceptions import TrainingError
from clustering.methods.registry import METHODS
from tests.helpers.constants import MINIMAL_SETTINGS

pytestmark = [
    pytest.mark.filterwarnings("error::RuntimeWarning"),
    pytest.mark.usefixtures("short_spectral_warmup"),
]

N_CLUSTERS = 3
SLOW_METHODS = {"dual-ae", "alexnet-dpc"}  # Even a minimal fit takes about a second.

# Training to the maximum of these settings would take minutes, so it is stopped once a stage has
# reported MAX_UPDATES_PER_STAGE times.
DURATION_SETTINGS = {
    "dual-ae": {"steps", "joint_steps"},
    "alexnet-dpc": {"steps", "rounds"},
    "ae-cnn": {"steps"},
    "osg-dbn": {"epochs", "fine_epochs"},
}
MAX_UPDATES_PER_STAGE = 50

# These values load pretrained networks, which tests/features/test_dinov2.py and the `paper`
# preset of alexnet-dpc cover.
PRETRAINED_VALUES = {("auto", "features", "pretrained"), ("alexnet-dpc", "pretrained", True)}

# Training collapses at these values with most seeds. At every other value it must succeed.
UNSTABLE_VALUES = {("dual-ae", "learning_rate", 0.1), ("alexnet-dpc", "learning_rate", 0.1)}


def list_extreme_values(info):
    if info.is_path:
        return []
    if info.value_type == "boolean":
        return [False, True]
    return info.choices or [info.minimum, info.maximum]


def list_setting_cases():
    """Return (method name, setting name, value) for each extreme other than the minimal run's."""
    return [
        (method_name, info.name, value)
        for method_name, method in METHODS.items()
        for info in method.settings_class.describe_fields().values()
        for value in list_extreme_values(info)
        if value != MINIMAL_SETTINGS.get(method_name, {}).get(info.name, info.default)
        and (method_name, info.name, value) not in PRETRAINED_VALUES
    ]


def is_maximum_duration(method_name, setting_name, value):
    info = METHODS[method_name].settings_class.describe_fields()[setting_name]
    return setting_name in DURATION_SETTINGS.get(method_name, ()) and value == info.maximum


DURATION_CASES = [case for case in list_setting_cases() if is_maximum_duration(*case)]
STABLE_CASES = [
    case for case in list_setting_cases() if case not in {*DURATION_CASES, *UNSTABLE_VALUES}
]


def make_estimator(method_name, **overrides):
    settings = MINIMAL_SETTINGS.get(method_name, {}) | overrides
    return METHODS[method_name].estimator_class(N_CLUSTERS, **settings)


def assert_valid_fit(model):
    assert model.n_clusters_ == N_CLUSTERS
    assert np.isfinite(model.features_).all()


@pytest.fixture(scope="module")
def dataset():
    return load("digits", limit=30)


@pytest.mark.parametrize("method_name", METHODS)
def test_every_setting_has_a_label_and_a_description(method_name):
    for info in METHODS[method_name].settings_class.describe_fields().values():
        assert info.label, info.name
        assert info.description.endswith("."), info.name


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method_name", "setting_name", "value"),
    [
        pytest.param(*case, marks=pytest.mark.exhaustive) if case[0] in SLOW_METHODS else case
        for case in STABLE_CASES
    ],
)
def test_extreme_value_trains_successfully(method_name, setting_name, value, dataset):
    assert_valid_fit(make_estimator(method_name, **{setting_name: value}).fit(dataset))


@pytest.mark.slow
@pytest.mark.parametrize(("method_name", "setting_name", "value"), sorted(UNSTABLE_VALUES))
def test_unstable_value_raises_error_that_names_it(method_name, setting_name, value, dataset):
    model = make_estimator(method_name, **{setting_name: value})
    with pytest.raises(TrainingError, match=rf"\({setting_name}\)"):
        for seed in range(10):
            assert_valid_fit(model.set_params(random_state=seed).fit(dataset))


@pytest.mark.slow
@pytest.mark.parametrize(("method_name", "setting_name", "value"), DURATION_CASES)
def test_maximum_duration_starts_training(method_name, setting_name, value, dataset):
    update_counts = Counter()

    def stop_long_stage(progress):
        stage = progress.stage.rstrip("0123456789")  # All rounds' training counts as one stage.
        update_counts[stage] += 1
        return update_counts[stage] > MAX_UPDATES_PER_STAGE

    with pytest.raises(Stopped):
        make_estimator(method_name, **{setting_name: value}).fit(dataset, callback=stop_long_stage)


@pytest.mark.slow
@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("method_name", METHODS)
def test_preset_trains_with_only_its_duration_reduced(method_name, preset, dataset, monkeypatch):
    monkeypatch.setattr(
        "clustering.methods.alexnet_dpc.pretrained._download_weights",
        lambda backbone: torchvision.models.get_model(backbone).state_dict(),
    )
    method = METHODS[method_name]
    durations = {
        name: MINIMAL_SETTINGS[method_name][name] for name in DURATION_SETTINGS.get(method_name, ())
    }
    if (method_name, preset) == ("alexnet-dpc", "paper"):  # It fine-tunes the full-size network.
        dataset = dataset.take(np.arange(6))
        del durations["steps"]  # Its round is one epoch, which is shorter.
    settings = method.settings_class.from_preset(preset, durations)
    assert_valid_fit(method.estimator_class(N_CLUSTERS, **settings.model_dump()).fit(dataset))
