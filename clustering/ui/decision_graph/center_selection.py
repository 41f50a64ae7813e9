"""Select the cluster centers of a decision graph, by the window rule or manually."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from clustering.cluster.decision_graph import DecisionGraph, SlidingWindow
from clustering.methods.density_peaks.settings import WindowSettings
from clustering.methods.registry import get_method
from clustering.metrics.matching import align_labels, match_color_indices
from clustering.runs.k_source import MANUAL_K, KSource
from clustering.runs.result import RunResult
from clustering.runs.run import Run
from clustering.ui.components.chart import ChartEvent
from clustering.ui.components.run_selector import load_cached_artifacts
from clustering.ui.components.settings_form import render_settings_form
from clustering.ui.query_params import make_integer_parser, read_query_param, write_query_param
from clustering.ui.session import SessionVariable, make_key

# Query parameters, which are also keys of a derived run's stored `edits`.
CENTERS_KEY = "centres"
ROUND_KEY = "round"
# The value of the centers parameter that selects the window rule.
WINDOW_RULE_VALUE = "rule"
MAX_CENTERS_IN_URL = 300

# Sample indices of the centers, or None if the window rule selects them.
type ManualCenters = list[int] | None

MANUAL_CENTERS = SessionVariable[ManualCenters]("manual_centers")
ROUND_NUMBER = SessionVariable[int]("round")


@dataclass(frozen=True, eq=False)
class CenterSelection:
    """The selected centers, and the clusters that they define.

    Attributes:
        center_indices: Sample index of each center, shape (n_clusters,).
        cluster_labels: Shape (n_samples,), numbered to match the run's clusters.
        k_source: How the number of clusters was determined.
        is_manual: Whether the centers are explicit indices, and not the output of the window rule.
        settings: The values of the window rule's controls.
        default_settings: Their initial values.
        window: Where the sliding window stopped, if the rule was used and detected a jump.
        round_number: The training round of the graph, or None for the last one.
        manual_centers: The session variable that holds the manual selection.
    """

    center_indices: np.ndarray
    cluster_labels: np.ndarray
    k_source: KSource
    is_manual: bool
    settings: WindowSettings
    default_settings: WindowSettings
    window: SlidingWindow | None
    round_number: int | None
    manual_centers: SessionVariable[ManualCenters]

    @property
    def n_clusters(self) -> int:
        """The number of centers."""
        return len(self.center_indices)

    def build_edits(self) -> dict[str, Any]:
        """Return the record of this selection that a derived run stores."""
        edits: dict[str, Any] = (
            {CENTERS_KEY: self.center_indices.tolist()} if self.is_manual else dict(self.settings)
        )
        if self.round_number is not None:
            edits[ROUND_KEY] = self.round_number
        return edits

    def describe_edit(self) -> str:
        """Return one sentence for the history of a derived run."""
        method = "manually" if self.is_manual else "by the window rule"
        parameters = [
            f"{name} = {value}" for name, value in self.build_edits().items() if name != CENTERS_KEY
        ]
        if parameters:
            method += f" ({', '.join(parameters)})"
        return (
            f"Centers were selected again in the decision graph, {method}, "
            f"which gave {self.n_clusters} clusters."
        )

    def apply_chart_event(self, event: ChartEvent) -> None:
        """Toggle the clicked center, or replace all centers by a box selection."""
        if event.clicked_index is not None:
            toggled_indices = np.setxor1d(self.center_indices, [event.clicked_index])
            self.manual_centers.set(toggled_indices.tolist())
        elif event.selected_indices:
            self.manual_centers.set(event.selected_indices)

    def use_window_rule(self) -> None:
        """Discard the manual selection."""
        self.manual_centers.set(None)


def render_center_controls(run: Run, result: RunResult) -> tuple[RunResult, CenterSelection]:
    """Render the round slider and the window rule's controls, and apply the current selection.

    Returns:
        The result of the selected training round, and the centers selected in its decision graph.
    """
    result, round_number = _render_round_slider(run, result)
    graph = result.decision_graph
    top_gamma_indices = graph.ranking[: len(np.unique(result.cluster_labels))]

    manual_centers = MANUAL_CENTERS.with_scope(run.id, round_number)
    initial_centers = _get_initial_centers(run, top_gamma_indices)
    _sync_centers_with_url(manual_centers, initial_centers, n_samples=len(result.dataset))
    default_settings = WindowSettings.from_mapping(run.config.settings | (run.info.edits or {}))
    rule_settings = render_settings_form(
        default_settings,
        make_key("window_rule", run.id),
        column_count=3,
        on_change=partial(manual_centers.set, None),
    )

    settings = WindowSettings(**rule_settings)
    selected_indices = manual_centers.get_required()
    if selected_indices is None:
        center_indices, labels, window = apply_window_rule(result, settings)
        k_source = _get_rule_k_source(graph, settings, n_clusters=len(center_indices))
    else:
        center_indices = graph.select_centers_manually(np.array(selected_indices, dtype=int))
        labels = align_labels(graph.assign_clusters(center_indices), result.cluster_labels)
        window = None
        is_unchanged = np.array_equal(center_indices, top_gamma_indices)
        k_source = run.info.k_source if is_unchanged else MANUAL_K

    return result, CenterSelection(
        center_indices=center_indices,
        cluster_labels=labels,
        k_source=k_source,
        is_manual=selected_indices is not None,
        settings=settings,
        default_settings=default_settings,
        window=window,
        round_number=round_number,
        manual_centers=manual_centers,
    )


def apply_window_rule(
    result: RunResult, settings: WindowSettings
) -> tuple[np.ndarray, np.ndarray, SlidingWindow | None]:
    """Return the `center_indices`, `cluster_labels` and `window` of a `CenterSelection`."""
    graph = result.decision_graph
    center_indices, labels = graph.partition(settings.rule, settings.half_window, settings.jump)
    window = graph.find_window(settings.half_window, settings.jump)
    return center_indices, align_labels(labels, result.cluster_labels), window


def _render_round_slider(run: Run, result: RunResult) -> tuple[RunResult, int | None]:
    """Return the selected round's result and number, or `result` and None for the last round."""
    rounds = load_cached_artifacts(run.directory).rounds
    last_round = len(rounds) - 1
    if last_round < 1:
        return result, None

    variable = ROUND_NUMBER.with_scope(run.id)
    read_query_param(ROUND_KEY, variable, make_integer_parser(ROUND_KEY, 0, last_round), last_round)
    round_number = st.slider(
        "Round",
        min_value=0,
        max_value=last_round,
        value=last_round,
        key=variable.key,
        help="Round 0 is before training. Each later round is trained on the previous clusters.",
    )
    write_query_param(ROUND_KEY, round_number, default=last_round)
    if round_number == last_round:
        return result, None

    selected_round = rounds[round_number]
    color_indices = match_color_indices(selected_round.clusters, result.cluster_labels)
    round_result = replace(
        result,
        cluster_labels=color_indices[selected_round.clusters],
        embedding=selected_round.map,
        decision_graph=selected_round.graph,
    )
    return round_result, round_number


def _get_initial_centers(run: Run, top_gamma_indices: np.ndarray) -> ManualCenters:
    """Use the window rule if it or the method found K, and otherwise the K largest γ."""
    edits = run.info.edits or {}
    if CENTERS_KEY in edits:
        return edits[CENTERS_KEY]
    if edits:
        uses_window_rule = "rule" in edits
    else:
        is_k_unspecified = run.info.n_clusters is None
        uses_window_rule = is_k_unspecified and get_method(run.config.method).finds_n_clusters
    return None if uses_window_rule else top_gamma_indices.tolist()


def _sync_centers_with_url(
    variable: SessionVariable[ManualCenters], initial_centers: ManualCenters, n_samples: int
) -> None:
    parse_index = make_integer_parser(CENTERS_KEY, 0, n_samples - 1)

    def parse_centers(text: str) -> ManualCenters:
        if text == WINDOW_RULE_VALUE:
            return None
        return [parse_index(index_text) for index_text in text.split(",")]

    read_query_param(CENTERS_KEY, variable, parse_centers, initial_centers)
    centers = variable.setdefault(initial_centers)
    write_query_param(CENTERS_KEY, _format_centers(centers), _format_centers(initial_centers))


def _format_centers(centers: ManualCenters) -> str | None:
    if centers is None:
        return WINDOW_RULE_VALUE
    if len(centers) > MAX_CENTERS_IN_URL:
        return None
    return ",".join(str(index) for index in centers)


def _get_rule_k_source(graph: DecisionGraph, settings: WindowSettings, n_clusters: int) -> KSource:
    peak_count = len(graph.select_centers_by_window(settings.half_window, settings.jump))
    if peak_count > n_clusters:
        return KSource.from_estimator(f"merging the window's {peak_count:,} peaks")
    return KSource.from_estimator("the window rule")
