"""The form for a run's method, preset, settings and device. Each value is in the URL."""

from functools import partial

import streamlit as st

from clustering.core.presets import PRESETS
from clustering.core.settings import Settings
from clustering.datasets.image_set import ImageSet
from clustering.datasets.load_options import LoadOptions
from clustering.methods.input_format import to_unlabeled_dataset
from clustering.methods.registry import METHODS
from clustering.runs.config import RunConfig
from clustering.ui.components.dataset_selector import DATASET_PARAMS, render_sample_limit_input
from clustering.ui.components.device_selector import render_device_selector
from clustering.ui.components.settings_form import render_settings_form, reset_settings_form
from clustering.ui.components.url_widgets import render_choice, render_integer_input
from clustering.ui.escaping import escape_markdown
from clustering.ui.query_params import clear_query_params, reject_unknown_params
from clustering.ui.session import get_workspace
from clustering.ui.studies.setting_effects import render_setting_effect
from clustering.ui.train.selection import SELECTION_PARAMS

# The query parameters that are valid for every method.
OPTION_PARAMS = ("method", "preset", "clusters", "limit", "seed", "device")
COMMON_PARAMS = (*DATASET_PARAMS, *OPTION_PARAMS, *SELECTION_PARAMS)

PRESET_HELP = (
    "The quick preset takes about a minute for 10,000 small images. "
    "The paper preset follows the method's paper, if it has one. "
    "The settings that you have changed are kept in every preset."
)


def render_config_form(source: str, load_options: LoadOptions, dataset: ImageSet) -> RunConfig:
    """Render the widgets for the method, its settings and the device, and return their values."""
    with st.container(horizontal=True):
        method_name = render_choice(
            "method", st.selectbox, "Method", list(METHODS), always_in_url=True
        )
        preset = render_choice(
            "preset", st.segmented_control, "Preset", PRESETS, required=True, help=PRESET_HELP
        )
    st.caption(METHODS[method_name].summary)
    setting_values = _render_settings(method_name, preset, dataset)

    options_row = st.container(key="train_options")
    clusters_column, limit_column, seed_column = options_row.columns(3, gap="xsmall")
    with clusters_column:
        n_clusters = render_integer_input("clusters", "Clusters K", minimum=1, placeholder="auto")
    with limit_column:
        max_samples = render_sample_limit_input(source, len(dataset))
    with seed_column:
        seed = render_integer_input("seed", "Seed", minimum=0, default=0, placeholder="0")
    can_select_device = get_workspace().permissions.can_select_device
    return RunConfig.create(
        method_name,
        source,
        preset=preset,
        overrides=setting_values,
        n_clusters=n_clusters,
        seed=seed or 0,
        max_samples=max_samples,
        device=render_device_selector() if can_select_device else "auto",
        load_options=load_options,
    )


def _render_settings(method_name: str, preset: str, dataset: ImageSet) -> dict[str, object]:
    """Render the settings that apply to `dataset`, and return their values by name."""
    defaults = METHODS[method_name].settings_class.from_preset(preset)
    hidden_names = []
    if not to_unlabeled_dataset(dataset).is_images:
        settings = defaults.describe_fields().values()
        hidden_names = [setting.name for setting in settings if setting.images_only]
    values = render_settings_form(
        defaults,
        method_name,
        column_count=2,
        render_extra=partial(render_setting_effect, method_name),
        hidden=hidden_names,
    )
    reject_unknown_params([*values, *hidden_names, *COMMON_PARAMS])
    clear_query_params(keep=[*values, *COMMON_PARAMS])  # Removes the previous method's settings.
    with st.container():
        _render_changes(method_name, defaults, values)
    return values


def _render_changes(method_name: str, defaults: Settings, values: dict[str, object]) -> None:
    """List the settings that differ from the preset, some of which may be folded away."""
    fixed_values = defaults.model_copy(update=values).get_fixed_values()
    changes = [
        f"{setting.short_label} {setting.format_value(values[name])}"
        for name, setting in defaults.describe_fields().items()
        if name in values and name not in fixed_values and values[name] != getattr(defaults, name)
    ]
    if not changes:
        return
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(f":small[Changed from the preset: {escape_markdown(', '.join(changes))}]")
        st.button("Reset", on_click=reset_settings_form, args=(defaults, method_name))
