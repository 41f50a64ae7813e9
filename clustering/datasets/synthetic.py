"""Small synthetic point sets on which clustering methods disagree, or t-SNE misleads."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from clustering.datasets.image_set import ImageSet

_POINTS_PER_GAUSSIAN = 200
_POINTS_PER_CURVE = 250
_HIGH_DIMENSION = 10  # Of "uneven" and "noise".


def generate_points(name: str) -> ImageSet:
    """Generate the named dataset of the catalog, with a fixed seed."""
    return _GENERATORS[name](np.random.default_rng(0))


def _generate_blobs(rng: Generator) -> ImageSet:
    centers = [(0, 0), (6, 1), (2, 6), (9, 7), (-4, 5)]
    clusters = [np.tile(center, (_POINTS_PER_GAUSSIAN, 1)) for center in centers]
    return _add_noise(clusters, rng, std=0.8)


def _generate_moons(rng: Generator) -> ImageSet:
    # The points are densest in the middle, so that each arc has a single density peak.
    angles = np.arccos(1 - 2 * _make_curve_parameter())
    upper_arc = _convert_polar(1, angles)
    lower_arc = (1, 0.4) - upper_arc
    return _add_noise([upper_arc, lower_arc], rng, std=0.05)


def _generate_rings(rng: Generator) -> ImageSet:
    angles = 2 * np.pi * _make_curve_parameter()
    rings = [_convert_polar(radius, angles) for radius in (1, 2, 3)]
    return _add_noise(rings, rng, std=0.07)


def _generate_spirals(rng: Generator) -> ImageSet:
    arm_count = 3
    parameter = _make_curve_parameter()
    radii = 0.8 + 3 * parameter
    arms = [
        _convert_polar(radii, 5 * parameter + arm * 2 * np.pi / arm_count)
        for arm in range(arm_count)
    ]
    return _add_noise(arms, rng, std=0.03)


def _generate_uneven(rng: Generator) -> ImageSet:
    # Class name: (offset along the first axis, standard deviation).
    gaussians = {"tight": (0, 0.3), "wide": (25, 3), "far": (200, 1)}
    first_axis = np.eye(_HIGH_DIMENSION)[0]
    clusters = [
        offset * first_axis + rng.normal(scale=std, size=(_POINTS_PER_GAUSSIAN, _HIGH_DIMENSION))
        for offset, std in gaussians.values()
    ]
    labels = np.repeat(list(gaussians), _POINTS_PER_GAUSSIAN)
    return ImageSet.from_array(np.concatenate(clusters), labels)


def _generate_noise(rng: Generator) -> ImageSet:
    return ImageSet.from_array(rng.normal(size=(600, _HIGH_DIMENSION)))


def _make_curve_parameter() -> np.ndarray:
    """Return evenly spaced values in [0, 1), one for each point of a curve."""
    return np.linspace(0, 1, _POINTS_PER_CURVE, endpoint=False)


def _convert_polar(radii: float | np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Convert polar coordinates to Cartesian coordinates, shape (n_points, 2)."""
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


def _add_noise(clusters: list[np.ndarray], rng: Generator, std: float) -> ImageSet:
    """Build a dataset with one class for each array of points, plus Gaussian noise."""
    points = np.concatenate(clusters)
    labels = np.repeat(np.arange(len(clusters)), [len(cluster) for cluster in clusters])
    return ImageSet.from_array(points + rng.normal(scale=std, size=points.shape), labels)


_GENERATORS: dict[str, Callable[[Generator], ImageSet]] = {
    "blobs": _generate_blobs,
    "moons": _generate_moons,
    "rings": _generate_rings,
    "spirals": _generate_spirals,
    "uneven": _generate_uneven,
    "noise": _generate_noise,
}
