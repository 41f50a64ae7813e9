"""The static preview image of a run."""

import io

import numpy as np
import pytest
from PIL import Image, ImageColor

from clustering.plotting.run_preview import render_run_preview
from clustering.plotting.style import get_color


@pytest.mark.parametrize("has_images", [False, True])
def test_preview_shows_cluster_colors_and_optional_thumbnails(has_images):
    embedding = np.random.default_rng(0).normal(size=(30, 2))
    images = np.full((30, 8, 8), 77, dtype=np.uint8) if has_images else None

    preview = Image.open(io.BytesIO(render_run_preview(embedding, np.arange(30) % 3, images)))

    colors = {
        color for _, color in preview.convert("RGB").getcolors(preview.width * preview.height)
    }
    assert {ImageColor.getrgb(get_color(cluster)) for cluster in range(3)} <= colors
    assert ((77, 77, 77) in colors) == has_images
