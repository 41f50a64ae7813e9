"""A run's configuration."""

import pytest

from clustering.runs.config import RunConfig


@pytest.mark.parametrize(
    ("backbone", "expected"),
    [
        ("resnet18", "resnet18"),
        ("hf-hub:owner/model", "hf-hub:owner/model"),
        ("private/model.safetensors", "./model.safetensors"),
    ],
)
def test_strip_paths_removes_directories_and_keeps_model_names(backbone, expected):
    config = RunConfig.create("auto", "digits", overrides={"backbone": backbone})
    assert config.strip_paths().settings["backbone"] == expected


def test_overrides_reproduce_a_run_that_predates_a_setting_of_its_preset():
    config = RunConfig.create("dual-ae", "digits", preset="paper")
    settings = {name: value for name, value in config.settings.items() if name != "wide_network"}
    stored_config = config.model_copy(update={"settings": settings})

    assert stored_config.get_overrides("paper") == {"wide_network": False}
