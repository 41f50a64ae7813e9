"""What the image decoders have in common: their interface, size limits and color conversion."""

from typing import NamedTuple, Protocol

import numpy as np
from PIL import Image, ImageStat

from clustering.datasets.image_ops import fit_size

MAX_IMAGE_SIZE = 224  # Longest edge of a decoded image, in pixels.
MAX_PIXEL_COUNT = 250_000_000  # Of an image file.

# A transparent image whose visible pixels are all brighter than this gets a black background.
_WHITE_FOREGROUND_THRESHOLD = 223


class RawPage(NamedTuple):
    """One page as its file stores it, before channels are selected.

    Attributes:
        pixels: Shape (height, width, channels).
        is_rgb: Whether the first three channels are red, green and blue.
        alpha_mode: How the file declares its last channel: "" (not as alpha), "straight" or
            "premultiplied".
        orientation: The value of the EXIF orientation tag, which may be invalid.
        nodata_value: The value that marks a missing pixel.
    """

    pixels: np.ndarray
    is_rgb: bool = True
    alpha_mode: str = ""
    orientation: object = None
    nodata_value: float | None = None


class PageReader(Protocol):
    """An open image file."""

    page_count: int

    def read_page(self, index: int, max_size: int) -> RawPage:
        """Decode the page at `index`, which may be reduced to `max_size` pixels an edge."""


def validate_pixel_count(width: int, height: int, samples_per_pixel: int = 1) -> None:
    """Apply `MAX_PIXEL_COUNT`, counting a pixel of more than 4 samples as several."""
    if width * height * max(1, samples_per_pixel / 4) > MAX_PIXEL_COUNT:
        raise Image.DecompressionBombError


def convert_pillow_image(image: Image.Image, max_size: int) -> np.ndarray:
    """Return an 8-bit image as downscaled grayscale or RGB, and a deeper one unchanged.

    The result has shape (height, width, 1 or 3).
    """
    if image.mode.startswith(("I", "F")):
        return np.atleast_3d(np.asarray(image))
    if image.has_transparency_data:
        image = _composite_on_background(image.convert("RGBA"))
    elif image.mode not in ("L", "RGB"):
        image = image.convert("RGB")
    size = fit_size(*image.size, max_size)
    return np.atleast_3d(np.asarray(image.resize(size, Image.Resampling.BILINEAR)))


def _composite_on_background(image: Image.Image) -> Image.Image:
    """Composite an RGBA image on white or, if its visible pixels are white, on black."""
    visible_statistics = ImageStat.Stat(image.convert("L"), mask=image.getchannel("A"))
    min_luminance, _ = visible_statistics.extrema[0]
    color = "black" if min_luminance > _WHITE_FOREGROUND_THRESHOLD else "white"
    background = Image.new("RGBA", image.size, color)
    return Image.alpha_composite(background, image).convert("RGB")
