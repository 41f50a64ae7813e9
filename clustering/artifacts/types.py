"""What a method can show of itself. Pages draw these by type, whichever method made them."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

from clustering.cluster.decision_graph import DecisionGraph


class GridType(StrEnum):
    """What an image grid's values mean, which decides their color map. The values are stored."""

    FILTERS = "filters"  # Signed weights, shown on the Filters page.
    FEATURE_MAPS = "maps"  # Non-negative activations.
    IMAGES = "images"  # Intensities from 0 to 1.
    CATEGORIES = "numbers"  # Integer identifiers, one color each.


class PlotType(StrEnum):
    """How a plot is drawn. The values are stored."""

    HEATMAP = "heat"
    SURFACES = "surfaces"
    LINES = "lines"


@dataclass(frozen=True, eq=False)
class ImageGrid:
    """Small images of one size.

    Attributes:
        grid_type: What the values mean.
        title: The heading.
        caption: One line on how to read the images.
        values: Shape (n, height, width) or (n, height, width, 3). NaN is drawn as a gap.
        names: Empty, or one label below each image.
        row_names: If not empty, the images fill this many labeled rows of equal length.
        highlighted_indices: The images to outline.
        display_size: Size of each image on screen in pixels, or 0 for the default.
        is_inline: Whether it continues the line of the preceding grid.
        is_untrained: Whether these are filters before training.
    """

    grid_type: GridType
    title: str
    caption: str
    values: np.ndarray
    names: list[str] = field(default_factory=list)
    row_names: list[str] = field(default_factory=list)
    highlighted_indices: list[int] = field(default_factory=list)
    display_size: int = 0
    is_inline: bool = False
    is_untrained: bool = False


@dataclass(frozen=True, eq=False)
class Plot:
    """A small chart of `values` over `x` and `y`.

    Attributes:
        plot_type: How it is drawn.
        title: The heading.
        caption: One line on how to read the chart.
        values: Shape (len(y), len(x)); for surfaces, (len(names), len(y), len(x)).
        x: The x coordinates.
        y: The y coordinates; for lines, the name of each line.
        axis_titles: The titles of x, y and the values.
        markers: (column, row) of heatmap cells to outline, or (x, y, z) of points on surfaces.
        names: The name of each surface.
        is_classifier_plot: Whether it belongs beside the classifier's results.
    """

    plot_type: PlotType
    title: str
    caption: str
    values: np.ndarray
    x: list[Any]
    y: list[Any]
    axis_titles: list[str]
    markers: list[list[float]] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    is_classifier_plot: bool = False


type Artifact = ImageGrid | Plot


@dataclass(frozen=True, eq=False)
class FeatureSnapshots:
    """The features of a fixed subsample during training.

    Attributes:
        indices: The subsample's indices in the dataset, shape (n_subsample,).
        features: By snapshot name, in training order; each of shape (n_subsample, n_features).
    """

    indices: np.ndarray
    features: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Playback:
    """The embedding of each feature snapshot.

    Attributes:
        indices: The subsample's indices in the dataset, shape (n_subsample,).
        frames: Coordinates in [-1, 1], shape (n_snapshots, n_subsample, 2).
        names: The name of each snapshot, shape (n_snapshots,).
    """

    indices: np.ndarray
    frames: np.ndarray
    names: np.ndarray


@dataclass(frozen=True, eq=False)
class Round:
    """One round of a method that alternates between clustering and training.

    Attributes:
        clusters: Cluster index of each sample, shape (n_samples,).
        map: The round's embedding, shape (n_samples, 2).
        graph: The round's decision graph.
    """

    clusters: np.ndarray
    map: np.ndarray
    graph: DecisionGraph


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelArtifacts:
    """All the display data of one fit."""

    image_grids: list[ImageGrid] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    snapshots: FeatureSnapshots | None = None
    rounds: list[Round] = field(default_factory=list)
