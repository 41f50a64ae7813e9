"""Settings of `density-peaks`, and those that it shares with `alexnet-dpc`."""

from typing import Annotated, Any, ClassVar, Literal

from clustering.core.settings import Settings, declare_setting
from clustering.methods.settings import ComponentsSetting, FeatureTypeSetting

# The paper's rules for the centers and for the cutoff distance. ε = 0.005 is ours: the paper says
# only that ε is near 0.
PAPER_RULES = {"rule": "window", "jump": 0.005, "cutoff": "entropy"}

CutoffPercentileSetting = Annotated[
    float,
    declare_setting(
        "Cutoff percentile",
        "Percentage of the pairwise distances that are shorter than the cutoff distance d_c.",
        minimum=0.1,
        maximum=20,
    ),
]


class WindowSettings(Settings):
    """The rule that selects cluster centers from a decision graph."""

    half_window: Annotated[
        int,
        declare_setting(
            "Half window m",
            "A sliding window of 2m + 1 sorted γ values detects the jump from ordinary points to "
            "centers.",
            minimum=1,
            maximum=20,
            short_label="m",
        ),
    ] = 1
    jump: Annotated[
        float,
        declare_setting(
            "Threshold ε",
            "Minimum difference between a window's mean and its middle value; a larger threshold "
            "gives fewer centers.",
            minimum=1e-4,
            maximum=0.3,
            short_label="ε",
        ),
    ] = 0.001
    rule: Annotated[
        Literal["merge", "window"],
        declare_setting(
            "Rule",
            "Merge the window's peaks that have low prominence or, in a t-SNE embedding, many k-NN "
            "edges between them (ours), or keep all (the paper's).",
        ),
    ] = "merge"


class PeakSettings(WindowSettings):
    """The rules for the centers and for the cutoff distance d_c."""

    cutoff: Annotated[
        Literal["percentile", "entropy"],
        declare_setting(
            "Cutoff rule",
            "Set d_c to a percentile of the distances or, as in the paper, minimize the entropy "
            "of the densities.",
        ),
    ] = "percentile"
    percent: CutoffPercentileSetting = 2.0

    @property
    def cutoff_percentile(self) -> float | None:
        """The percentile that sets d_c, or None if the entropy rule sets it."""
        return self.percent if self.cutoff == "percentile" else None


class DensityPeaksSettings(PeakSettings):
    """Settings of `DensityPeaks`."""

    presets: ClassVar[dict[str, dict[str, Any]]] = {"paper": {**PAPER_RULES, "features": "pixels"}}
    primary_fields: ClassVar[tuple[str, ...]] = ("half_window", "jump", "rule", "cutoff")

    space: Annotated[
        Literal["auto", "features", "map"],
        declare_setting(
            "Space",
            "Find peaks in the features or in their t-SNE embedding (map); auto embeds images, "
            "but not points.",
        ),
    ] = "auto"
    features: FeatureTypeSetting = "gradients"
    components: ComponentsSetting = 80
