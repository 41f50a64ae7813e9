"""The table of the compared runs' scores, manual edits and differing settings."""

from collections import defaultdict
from collections.abc import Sequence

import streamlit as st

from clustering.core.settings import SettingInfo
from clustering.methods.registry import get_method
from clustering.metrics.names import RUN_METRICS
from clustering.runs.comparison import ComparedRun, find_config_differences
from clustering.runs.run import Run
from clustering.ui.escaping import escape_markdown

MISSING_VALUE = "–"

# The labels of the options that are not a method's settings, by stored key.
OPTION_LABELS = {"data": "Dataset", "clusters": "Requested K", "limit": "Sample limit"}


def build_score_rows(runs: Sequence[Run]) -> list[list[str]]:
    """Return the rows of the table. Each has a label, followed by one cell for each run."""
    rows = [["K", *(str(run.summary.n_clusters) for run in runs)]]
    for metric in RUN_METRICS.values():
        values = [run.summary.metrics.get(metric.name) for run in runs]
        if any(value is not None for value in values):
            rows.append(
                [metric.label, *(metric.format_value(value, MISSING_VALUE) for value in values)]
            )
    if any(run.info.is_semi_supervised for run in runs):
        rows.append(["Semi-supervised", *map(_format_supervision, runs)])
    rows.append(["Training time", *map(_format_training_time, runs)])
    if any(run.info.history for run in runs):
        rows.append(["Manual edits", *(" ".join(run.info.history) or "None" for run in runs)])

    for name, config_values in find_config_differences(runs).items():
        settings = [_find_setting(run, name) for run in runs]
        # Two methods may give different labels to a setting of the same name.
        label = " / ".join(dict.fromkeys(setting.label for setting in settings if setting))
        cells = map(_format_value, config_values, settings)
        rows.append([label or OPTION_LABELS.get(name, name.capitalize()), *cells])
    return rows


def render_score_table(compared_runs: Sequence[ComparedRun]) -> None:
    """Render the table, with one column for each run."""
    header = ["", *(compared.name for compared in compared_runs)]
    rows = build_score_rows([compared.run for compared in compared_runs])
    # Unlike `st.dataframe`, `st.table` wraps long cells. It renders them as Markdown.
    st.table(
        {
            escape_markdown(name): [escape_markdown(row[index]) for row in rows]
            for index, name in enumerate(header)
        },
        border="horizontal",
    )
    st.caption(
        "The scores, followed by every setting in which the runs differ. A silhouette is measured "
        "in its run's own features, so it cannot rank runs whose features differ."
    )


def has_single_seed_configs(runs: Sequence[Run]) -> bool:
    """Return whether the runs have different configurations, of which some have only one seed."""
    differences = find_config_differences(runs)
    differences.pop("seed", None)
    seeds_by_config = defaultdict(set)
    for index, run in enumerate(runs):
        config_values = tuple(values[index] for values in differences.values())
        seeds_by_config[config_values].add(run.config.seed)
    return len(seeds_by_config) > 1 and any(len(seeds) == 1 for seeds in seeds_by_config.values())


def render_single_seed_warning(runs: Sequence[Run]) -> None:
    """Warn if a difference between the runs may be due to their seeds alone."""
    if has_single_seed_configs(runs):
        st.markdown(
            ":orange[:material/warning:] **A run is one seed,** so a small difference may be "
            "chance. **Ablations** compares means over several seeds."
        )


def _format_supervision(run: Run) -> str:
    if not run.info.is_semi_supervised:
        return "No"
    return f"Yes: {run.info.n_labeled:,} labels, so its scores are not those of a clustering"


def _format_training_time(run: Run) -> str:
    """Return the duration and device. A derived run was edited, not trained."""
    if run.info.parent_id:
        return MISSING_VALUE
    return f"{run.summary.seconds:.1f} s on {run.summary.device}"


def _find_setting(run: Run, name: str) -> SettingInfo | None:
    return get_method(run.config.method).settings_class.describe_fields().get(name)


def _format_value(value: object, setting: SettingInfo | None) -> str:
    if value is None or value == ():
        return MISSING_VALUE
    return str(value) if setting is None else setting.format_value(value)
