"""Settings of `kmeans`, `spectral` and `nmf`."""

from typing import Annotated, Any, ClassVar, override

from clustering.core.settings import Settings, declare_setting
from clustering.methods.settings import ComponentsSetting, FeatureTypeSetting, NeighborsSetting


class KMeansSettings(Settings):
    """Settings of `KMeans`."""

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "standard": {"restarts": 20},
        "paper": {"restarts": 20, "components": 500},
    }

    features: FeatureTypeSetting = "pixels"
    components: ComponentsSetting = 50
    restarts: Annotated[
        int,
        declare_setting(
            "Restarts",
            "Number of initializations; the result with the lowest inertia is kept.",
            minimum=1,
            maximum=100,
        ),
    ] = 10

    @override
    def estimate_relative_cost(self) -> float:
        return 1.4 + self.restarts * self.components / 2500


class SpectralSettings(Settings):
    """Settings of `Spectral`."""

    features: FeatureTypeSetting = "pixels"
    components: ComponentsSetting = 50
    neighbours: NeighborsSetting = 10

    @override
    def estimate_relative_cost(self) -> float:
        return 2.0


class NMFSettings(Settings):
    """Settings of `NMF`."""

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "standard": {"steps": 500},
        "paper": {"steps": 500},
    }

    features: FeatureTypeSetting = "pixels"
    steps: Annotated[
        int,
        declare_setting(
            "Steps",
            "Number of updates of the components and their coefficients.",
            minimum=10,
            maximum=2000,
        ),
    ] = 100

    @override
    def estimate_relative_cost(self) -> float:
        return 1.5 + self.steps / 200
