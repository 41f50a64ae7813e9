"""Small test images, in memory and as files."""

import numpy as np
from PIL import Image

GRAYSCALE_IMAGES = np.random.default_rng(0).integers(256, size=(6, 10, 14), dtype=np.uint8)


def write_class_directories(directory):
    """Write `GRAYSCALE_IMAGES` as wrapper/café/{0..3}.png and wrapper/dog/{4,5}.png."""
    for index, image in enumerate(GRAYSCALE_IMAGES):
        class_name = "café" if index < 4 else "dog"
        path = directory / "wrapper" / class_name / f"{index}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
    return directory
