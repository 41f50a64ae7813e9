"""The four demos, in the order of their tabs."""

from collections.abc import Callable
from typing import NamedTuple

from clustering.playground.demo import Demo
from clustering.playground.demos.half_window import build_half_window_demo
from clustering.playground.demos.overlap import build_overlap_demo
from clustering.playground.demos.weight_norm import build_weight_norm_demo
from clustering.playground.demos.zeta import build_zeta_demo
from clustering.playground.experiments import HALF_WINDOW, OVERLAP, WEIGHT_NORM, ZETA


class DemoInfo(NamedTuple):
    """The title of a demo's tab, the question that its preview asks, and its constructor."""

    title: str
    question: str
    build: Callable[[], Demo]


DEMOS = {
    WEIGHT_NORM.name: DemoInfo(
        "Weight normalization", "Does the network learn?", build_weight_norm_demo
    ),
    OVERLAP.name: DemoInfo("Group overlap", "What if groups share units?", build_overlap_demo),
    ZETA.name: DemoInfo("Sparsity filter ζ", "Which activations are kept?", build_zeta_demo),
    HALF_WINDOW.name: DemoInfo(
        "Half window m", "How many clusters are there?", build_half_window_demo
    ),
}
