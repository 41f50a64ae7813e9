"""Derived and generated datasets, which test a method away from the standard benchmarks."""

import numpy as np
from PIL import Image, ImageDraw

from clustering import ImageSet

GLYPH_CLASS_COUNT = 12
GLYPH_VERTEX_COUNT = 6


def select_classes(dataset, class_sizes):
    """Return the first `size` samples of each class in `class_sizes`, a dict of label to size."""
    indices = [
        np.flatnonzero(dataset.labels == label)[:size] for label, size in class_sizes.items()
    ]
    return dataset.take(np.concatenate(indices))


def transform_images(dataset, transform):
    """Return the dataset with `transform(pil_image, rng)` applied to each image."""
    rng = np.random.default_rng(0)
    images = [np.asarray(transform(Image.fromarray(image), rng)) for image in dataset.values]
    return ImageSet.from_array(images, dataset.labels)


def shift_off_center(image, rng):
    """Paste a 28-pixel image at a random position on a 44-pixel black background."""
    background = Image.new("L", (44, 44))
    background.paste(image, tuple(rng.integers(0, 17, size=2).tolist()))
    return background


def enlarge_image(image, rng):
    """Resize to 64 pixels."""
    return image.resize((64, 64), Image.Resampling.BICUBIC)


def invert_contrast(image, rng):
    """Make the image dark on light."""
    return 235 - 0.8 * np.asarray(image)


def rotate_randomly(image, rng):
    """Enlarge onto a 96-pixel background, rotate by any angle, and shift by up to 4 pixels."""
    background = Image.new("L", (96, 96))
    background.paste(enlarge_image(image, rng), (16, 16))
    angle = rng.uniform(0, 360)
    shift = rng.integers(-4, 5, size=2).tolist()
    return background.rotate(angle, Image.Resampling.BICUBIC, translate=shift)


def save_glyphs(path, n_samples):
    """Write an .npz file of 12 random five-stroke characters with jitter, at 28 pixels.

    Returns `path`.
    """
    rng = np.random.default_rng(7)
    prototypes = rng.uniform(10, 46, size=(GLYPH_CLASS_COUNT, GLYPH_VERTEX_COUNT, 2))
    labels = rng.integers(GLYPH_CLASS_COUNT, size=n_samples)
    images = np.empty((n_samples, 28, 28), np.uint8)
    for index, label in enumerate(labels):
        jitter = rng.normal(0, 2.2, size=(GLYPH_VERTEX_COUNT, 2))
        shift = rng.normal(0, 1.5, size=2)
        vertices = prototypes[label] + jitter + shift
        stroke_width = int(rng.integers(2, 6))

        image = Image.new("L", (56, 56))
        ImageDraw.Draw(image).line(vertices.ravel().tolist(), fill=255, width=stroke_width)
        images[index] = image.reduce(2)
    np.savez(path, images=images, labels=labels)
    return path
