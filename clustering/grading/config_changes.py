"""What a student changed in a run's configuration."""

from clustering.datasets.load_options import LoadOptions
from clustering.methods.registry import get_method
from clustering.runs.config import RunConfig, RunTemplate


def list_config_changes(config: RunConfig, template: RunTemplate | None = None) -> list[str]:
    """Return "NAME=VALUE" for each option and setting in which `config` differs from `template`.

    A change of preset is one change: settings are compared with those of the run's own preset. A
    setting that another one determines is left out, and so are the method and the dataset.

    Args:
        config: The configuration of an exported run.
        template: The start of an assignment; by default the method's defaults.
    """
    template = template or RunTemplate(method=config.method, dataset_source=config.dataset_source)
    config = config.strip_paths()
    # The expected and the actual value, by name.
    value_pairs: dict[str, tuple[object, object]] = {
        "preset": (template.preset, config.preset),
        "clusters": (template.n_clusters, config.n_clusters),
        "limit": (template.max_samples, config.max_samples),
        "seed": (template.seed, config.seed),
        **{name: (value, getattr(config.load_options, name)) for name, value in LoadOptions()},
        **_pair_settings(config, template),
    }
    return [
        f"{name}={_format_value(actual_value)}"
        for name, (expected_value, actual_value) in value_pairs.items()
        if actual_value != expected_value
    ]


def _pair_settings(config: RunConfig, template: RunTemplate) -> dict[str, tuple[object, object]]:
    settings_class = get_method(config.method).settings_class
    overrides = template.settings if config.method == template.method else {}
    # The template's settings were validated with its own preset, which the student may change.
    expected_settings = settings_class.from_preset(config.preset).model_copy(update=overrides)
    fixed_values = config.build_settings().get_fixed_values()
    expected_config = config.model_copy(update={"settings": dict(expected_settings)}).strip_paths()
    return {
        name: (expected_config.settings[name], value)
        for name, value in config.settings.items()
        if name not in fixed_values
    }


def _format_value(value: object) -> str:
    match value:
        case bool():
            return str(value).lower()
        case None | "":
            return "none"
        case tuple():
            return ",".join(map(str, value))
        case _:
            return str(value)
