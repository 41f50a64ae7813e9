"""Labeled synthetic point clouds, for testing the estimation of K."""

import numpy as np
from sklearn.datasets import make_circles, make_moons

from clustering import ImageSet
from clustering.core.arrays import normalize_rows

# The halves of `generate_scale_benchmark`. Never tune a rule on the held-out seeds.
DEVELOPMENT_SEEDS = range(5)
HELD_OUT_SEEDS = range(100, 105)


def sample_gaussians(rng, centers, sizes, stds=1.0):
    """Return the points and labels of isotropic Gaussians. `sizes` and `stds` are broadcast."""
    centers = np.array(centers, dtype=float)
    labels = np.repeat(np.arange(len(centers)), sizes)
    point_stds = np.broadcast_to(stds, len(centers))[labels, None]
    noise = rng.normal(size=(len(labels), centers.shape[1]))
    return centers[labels] + point_stds * noise, labels


def sample_jittered_grid(rng, grid_size, n_dimensions, spacing):
    """Return `grid_size ** n_dimensions` grid points, each displaced by up to 10% of `spacing`."""
    cells = np.indices([grid_size] * n_dimensions).reshape(n_dimensions, -1).T
    return spacing * (cells + rng.uniform(-0.1, 0.1, cells.shape))


def sample_uniform_disk(rng, n_samples):
    """Return the points and labels of one cluster of constant density."""
    radii = np.sqrt(rng.random(n_samples))
    angles = rng.uniform(0, 2 * np.pi, n_samples)
    return _convert_polar(radii, angles), np.zeros(n_samples, dtype=int)


def generate_point_clouds(seed):
    """Return 18 labeled datasets by name, of 1 to 49 clusters in 2 to 20 dimensions."""
    rng = np.random.default_rng(seed)

    def sample_blobs(centers, sizes, stds=1.0):
        return sample_gaussians(rng, centers, sizes, stds)

    def sample_grid_blobs(grid_size, n_dimensions, spacing, size):
        return sample_blobs(sample_jittered_grid(rng, grid_size, n_dimensions, spacing), size)

    stripe_points, stripe_labels = sample_blobs([[0, 0], [0, 7], [0, 14]], sizes=500)
    pair_centers = [[0, 0], [4.2, 0], [0, 14], [4.2, 14], [16, 5], [16, 9.2]]
    point_clouds = {
        "25 on a grid": sample_grid_blobs(grid_size=5, n_dimensions=2, spacing=7, size=100),
        "49 on a grid": sample_grid_blobs(grid_size=7, n_dimensions=2, spacing=8, size=80),
        "uneven sizes": sample_blobs([[0, 0], [9, 0], [0, 9], [9, 9]], sizes=[1500, 600, 200, 80]),
        "uneven spreads": sample_blobs([[0, 0], [11, 0], [5, 11]], sizes=500, stds=[0.6, 1.2, 2]),
        "touching pairs": sample_blobs(pair_centers, sizes=400),
        "a few points": sample_blobs([[0, 0], [8, 0], [4, 8]], sizes=40),
        "stripes": (stripe_points * [6, 1], stripe_labels),
        "moons": make_moons(1000, noise=0.06, random_state=seed),
        "circles": make_circles(1500, noise=0.04, factor=0.5, random_state=seed),
        "8 in 3-D": sample_grid_blobs(grid_size=2, n_dimensions=3, spacing=7, size=250),
        "27 in 3-D": sample_grid_blobs(grid_size=3, n_dimensions=3, spacing=8, size=120),
        "uneven in 3-D": sample_blobs([[0, 0, 0], [8, 0, 0], [0, 8, 3]], sizes=[1200, 400, 150]),
        "6 in 10-D": sample_blobs(7 * np.eye(6, 10), sizes=300),
        "one small blob": sample_blobs([[0, 0]], sizes=200),
        "one large blob": sample_blobs([[0, 0]], sizes=5000),
        "one blob in 3-D": sample_blobs([[0, 0, 0]], sizes=1000),
        "one blob in 20-D": sample_blobs(np.zeros((1, 20)), sizes=1000),
        "one even disc": sample_uniform_disk(rng, n_samples=1500),
    }
    return _build_datasets(point_clouds)


def generate_benchmark_analogs(seed):
    """Return datasets with the geometry of the public Spiral, R15, S1 and D31 sets."""
    rng = np.random.default_rng(seed)

    # Three noiseless arms that are densest at their inner ends.
    arm_labels = np.repeat(np.arange(3), 104)
    arc_positions = np.tile(np.linspace(0, 1, 104), 3)
    angles = 2.3 * np.pi * arc_positions + 2 * np.pi / 3 * arm_labels
    spiral_points = _convert_polar(3 + 12 * arc_positions, angles)

    # One central cluster, a tight ring of seven, and a distant ring of seven.
    ring = _convert_polar(np.ones(7), 2 * np.pi * np.arange(7) / 7)
    r15_centers = np.concatenate([[[0, 0]], 2.1 * ring, 6.5 * ring])

    s1_centers = sample_jittered_grid(rng, grid_size=4, n_dimensions=2, spacing=2.2e5)[:15]
    s1_stds = rng.uniform(2.5e4, 3.5e4, size=15)
    d31_centers = sample_jittered_grid(rng, grid_size=6, n_dimensions=2, spacing=4.3)[:31]
    point_clouds = {
        "spiral": (spiral_points, arm_labels),
        "r15": sample_gaussians(rng, r15_centers, sizes=40, stds=0.3),
        "s1": sample_gaussians(rng, s1_centers, sizes=333, stds=s1_stds),
        "d31": sample_gaussians(rng, d31_centers, sizes=100, stds=0.75),
    }
    return _build_datasets(point_clouds)


def generate_scale_benchmark(seed):
    """Return 32 labeled datasets by name, whose parameters are drawn from `seed`.

    They have 1 to 64 clusters, size ratios up to 100, ratios of standard deviations up to 10,
    outliers, touching clusters, thin shapes, and 2 to 50 dimensions.
    """
    rng = np.random.default_rng(seed)
    return _build_datasets(
        _sample_single_clusters(rng) | _sample_mixtures(rng) | _sample_shapes(rng)
    )


def sample_mixture(rng, sizes, stds=1.0, n_dimensions=2, separation=6.0):
    """Return closely packed Gaussians, at least `separation` mean standard deviations apart."""
    stds = np.broadcast_to(stds, len(sizes))
    centers = np.zeros((1, n_dimensions))
    while len(centers) < len(sizes):
        min_distances = separation * (stds[: len(centers)] + stds[len(centers)]) / 2
        anchor = rng.integers(len(centers))
        offset = _sample_directions(rng, 1, n_dimensions) * min_distances[anchor]
        candidate = centers[anchor] + offset * rng.uniform(1, 1.4)
        if (np.linalg.norm(centers - candidate, axis=1) >= min_distances).all():
            centers = np.concatenate([centers, candidate])
    return sample_gaussians(rng, centers, sizes, stds)


def _sample_single_clusters(rng):
    def draw_size():
        return int(np.exp(rng.uniform(np.log(100), np.log(3000))))

    return {
        "one Gaussian": _label_parts(rng.normal(size=(draw_size(), 2)) * [1, rng.uniform(1, 5)]),
        "one Gaussian in 3-50-D": _label_parts(rng.normal(size=(draw_size(), rng.integers(3, 51)))),
        "one cube": _label_parts(rng.random((draw_size(), rng.integers(2, 6)))),
        "one ring": _label_parts(_sample_ring(rng, draw_size(), radius=1, std=0.03)),
        "one heavy tail": _label_parts(rng.standard_t(3, size=(draw_size(), 2))),
    }


def _sample_mixtures(rng):
    def draw_sizes(min_count, max_count, min_size, max_size):
        return [rng.integers(min_size, max_size + 1)] * rng.integers(min_count, max_count + 1)

    def draw_range(low, high, count):
        return rng.permutation(np.geomspace(low, high, count))

    points, labels = sample_mixture(rng, draw_sizes(3, 8, 100, 300), separation=8)
    outliers = _sample_directions(rng, 3, 2) * [[1e2], [1e3], [1e5]]
    background = rng.uniform(points.min(axis=0), points.max(axis=0), (len(points) // 15, 2))

    def add_unlabeled(extra_points):
        return np.concatenate([points, extra_points]), [*labels] + [None] * len(extra_points)

    sheared_points, sheared_labels = sample_mixture(rng, draw_sizes(3, 9, 100, 300), separation=8)
    return {
        "few small": sample_mixture(rng, draw_sizes(2, 6, 15, 40), separation=9),
        "plain": sample_mixture(rng, draw_sizes(2, 10, 60, 400), separation=7),
        "20 to 40": sample_mixture(rng, draw_sizes(20, 40, 60, 150), separation=5),
        "41 to 64": sample_mixture(rng, draw_sizes(41, 64, 80, 150), separation=4.5),
        "touching": sample_mixture(rng, draw_sizes(4, 15, 250, 350), separation=3.5),
        "touching pair": sample_mixture(rng, draw_sizes(2, 2, 500, 2000), separation=3.3),
        "touching in 3-D": sample_mixture(rng, [100] * 4, n_dimensions=3, separation=4.5),
        "sizes 1:10": sample_mixture(rng, draw_range(80, 800, 6).astype(int)),
        "sizes 1:100": sample_mixture(rng, draw_range(30, 3000, 5).astype(int), separation=9),
        "spreads 1:10": sample_mixture(rng, [150] * 6, draw_range(1, 10, 6), separation=8),
        "small, spreads 1:10": sample_mixture(rng, [30] * 7, draw_range(1, 10, 7), 3, 10),
        "sizes and spreads": sample_mixture(rng, [1500] * 3 + [80] * 5, [1] * 3 + [4] * 5, 2, 8),
        "sheared": (sheared_points @ [[1, 0.8], [0, 0.6]], sheared_labels),
        "far outliers": add_unlabeled(outliers),
        "background noise": add_unlabeled(background),
        "rounded": (np.rint(points * rng.uniform(0.7, 2)), labels),
        "4-10-D": sample_mixture(rng, draw_sizes(3, 12, 80, 250), 1, rng.integers(4, 11)),
        "11-50-D": sample_mixture(rng, draw_sizes(3, 20, 50, 150), 1, rng.integers(11, 51), 8),
        "uneven in 11-50-D": sample_mixture(
            rng, draw_range(40, 800, 6).astype(int), draw_range(1, 3, 6), rng.integers(11, 51), 14
        ),
    }


def _sample_shapes(rng):
    size = rng.integers(150, 500)

    def sample_arm(phase):
        positions = np.sqrt(rng.uniform(0.05, 1, size))
        points = _convert_polar(4 * positions, 6 * positions + phase)
        return rng.normal(points, 0.04)

    def sample_box(corner, extent):
        return corner + rng.random((size, 2)) * extent

    links = [np.pad(_sample_ring(rng, size, 1, 0), ((0, 0), (0, 1))) for _ in range(2)]
    links[1] = links[1][:, [0, 2, 1]] + [1, 0, 0]
    shell = _sample_directions(rng, size, 3) * rng.normal(10, 0.4, (size, 1))
    lattice = sample_jittered_grid(rng, rng.integers(12, 22), n_dimensions=2, spacing=1)
    diamond = lattice @ [[1, 1], [1, -1]]
    diamond_offset = [np.ptp(diamond[:, 0]) + 1, 0]
    return {
        "moons": make_moons(2 * size, noise=0.07, random_state=rng.integers(1000)),
        "rings": _label_parts(*(_sample_ring(rng, size * r, r, std=0.07) for r in (1, 2, 3))),
        "spirals": _label_parts(*(sample_arm(2 * np.pi * arm / 3) for arm in range(3))),
        "linked rings": _label_parts(*(rng.normal(link, 0.05) for link in links)),
        "core and shell": _label_parts(rng.normal(size=(size, 3)), shell),
        "thin lines": _label_parts(*(sample_box([0, row], [10, 0.05]) for row in range(3))),
        "boxes and blob": _label_parts(
            sample_box([0, 0], [4, 1]),
            sample_box([0, 1.7], [1, 4]),
            rng.normal([3.3, 3.5], 0.4, (size // 2, 2)),
        ),
        "touching diamonds": _label_parts(diamond, diamond + diamond_offset),
    }


def _sample_directions(rng, n_samples, n_dimensions):
    return normalize_rows(rng.normal(size=(n_samples, n_dimensions)))


def _sample_ring(rng, n_samples, radius, std):
    return _convert_polar(rng.normal(radius, std, n_samples), rng.uniform(0, 2 * np.pi, n_samples))


def _label_parts(*parts):
    return np.concatenate(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def _convert_polar(radii, angles):
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


def _build_datasets(point_clouds):
    return {
        name: ImageSet.from_array(points, labels) for name, (points, labels) in point_clouds.items()
    }
