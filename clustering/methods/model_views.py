"""Interactive views of a trained model.

A method lists its views as `MODEL_VIEWS` in its own model_views.py, which may import torch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from clustering.artifacts.types import Artifact
from clustering.core.settings import Settings
from clustering.datasets.image_set import ImageSet


class ViewPage(StrEnum):
    """The page that displays a view."""

    FILTERS = "filters"
    TOP_ACTIVATIONS = "top_activations"  # Another tab of Filters.
    EXPLORE = "explore"


@dataclass(frozen=True, eq=False)
class ModelViewContext:
    """The parts of a finished run that a view can read.

    Attributes:
        dataset: The run's samples, as thumbnails.
        features: Feature vectors, shape (n_samples, n_features).
        labels: Cluster index of each sample, shape (n_samples,).
        settings: The run's stored settings.
        weights: The network's stored state dict.
    """

    dataset: ImageSet
    features: np.ndarray
    labels: np.ndarray
    settings: dict[str, Any]
    weights: dict[str, np.ndarray]


@dataclass(frozen=True, kw_only=True)
class ModelView:
    """One view.

    Attributes:
        id: The stable name that lessons and URLs use.
        title: The displayed heading.
        page: The page that displays it.
        build: Takes the run, the index of each selected image and an instance of `controls_class`.
        image_labels: The label of each image selector.
        controls_class: Its sliders. One that is named like a setting starts at the run's value.
        get_maxima: Returns the maximum of each slider whose range depends on the run, or on the
            values of earlier sliders, which it receives as an instance of `controls_class`.
    """

    id: str
    title: str
    page: ViewPage
    build: Callable[[ModelViewContext, list[int], Any], Sequence[Artifact]]
    image_labels: tuple[str, ...] = ()
    controls_class: type[Settings] = Settings
    get_maxima: Callable[[ModelViewContext, Any], dict[str, int]] = lambda context, controls: {}


def make_feature_map_view(
    build: Callable[[ModelViewContext, list[int], Any], Sequence[Artifact]],
) -> ModelView:
    """Return the view of one image's feature maps, which every convolutional network has."""
    return ModelView(
        id="feature_maps",
        title="Feature maps",
        page=ViewPage.FILTERS,
        build=build,
        image_labels=("Image",),
    )
