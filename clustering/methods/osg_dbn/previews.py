"""Plots of the settings, which the app shows before training. Does not import torch."""

import numpy as np

from clustering.artifacts.types import Artifact, Plot, PlotType
from clustering.methods.osg_dbn.groups import build_group_membership
from clustering.methods.osg_dbn.settings import SparseGroupDBNSettings


def build_previews(settings: SparseGroupDBNSettings) -> list[Artifact]:
    """Return plots of the groups, if they are penalized, and of the unit penalties."""
    penalty_plot = build_penalty_plot(settings.steepness)
    if not settings.group_weight:
        return [penalty_plot]
    return [_build_membership_plot(settings), penalty_plot]


def build_penalty_plot(steepness: float) -> Plot:
    """Compare the L0, L1 and tanh penalties on one unit, as in figure 4."""
    just_above_zero = 1e-9  # Makes the step of L0 vertical.
    activations = np.concatenate([[0, just_above_zero], np.linspace(0.02, 1, num=50)])
    penalties = {
        "L0": activations > 0,
        "L1": activations,
        f"tanh({steepness:g}·p)": np.tanh(steepness * activations),
    }
    return Plot(
        plot_type=PlotType.LINES,
        title="Unit penalties",
        caption=(
            "L0 counts the active units, but its gradient is zero. "
            "tanh approaches it as the steepness grows."
        ),
        values=np.stack(list(penalties.values())),
        x=activations.tolist(),
        y=list(penalties),
        axis_titles=["Activation p", "", "Penalty"],
    )


def _build_membership_plot(settings: SparseGroupDBNSettings) -> Plot:
    membership = build_group_membership(settings.first_layer, settings.groups, settings.overlap)
    n_units, n_groups = membership.shape
    groups_per_unit = membership.sum(axis=1, keepdims=True)
    shared_count = np.count_nonzero(groups_per_unit > 1)
    group_sizes = np.unique(membership.sum(axis=0).astype(int))
    size_text = " or ".join(str(size) for size in group_sizes)
    sharing_text = "No unit is shared."
    if shared_count:
        sharing_text = f"The {shared_count} units in the strongest blue are shared."
    return Plot(
        plot_type=PlotType.HEATMAP,
        title="Group membership in layer 1",
        caption=f"{n_groups} groups of {size_text} units. {sharing_text}",
        values=np.where(membership, groups_per_unit, np.nan).T,
        x=list(range(n_units)),
        y=list(range(n_groups)),
        axis_titles=["Hidden unit", "Group", "Number of groups"],
    )
