"""Reading the pages of image files other than TIFF."""

import warnings
from typing import IO

import imagecodecs
import numpy as np
import pillow_heif
from PIL import ExifTags, Image

from clustering.datasets.image_ops import fit_size
from clustering.datasets.readers.image_pages import (
    MAX_PIXEL_COUNT,
    RawPage,
    convert_pillow_image,
    validate_pixel_count,
)

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "GIF", "WEBP", "PPM", "AVIF", "HEIF")
# Decoding threads contend for the GIL between blocks, so blocks exceed Pillow's default of 64 kB.
_DECODER_BLOCK_BYTES = 2**22

_AVIF_SIGNATURE = b"ftypavi"
_AVIF_SIGNATURE_OFFSET = 4

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_HEADER_BYTES = 26
_PNG_BIT_DEPTH_OFFSET = 24
_PNG_COLOR_TYPE_OFFSET = 25
_PNG_GRAYSCALE_COLOR_TYPE = 0
_PNG_PIXEL_CHUNK_TYPES = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")

pillow_heif.register_heif_opener()
if Image.MAX_IMAGE_PIXELS:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXEL_COUNT)
# Such files are listed in `ImageSet.skipped`.
warnings.filterwarnings("ignore", f".* limit of {MAX_PIXEL_COUNT} ", Image.DecompressionBombWarning)


class PillowReader:
    """A `PageReader` for the formats in `_FORMATS`.

    Args:
        file: The image file.
        keep_alpha: Whether to return an alpha channel instead of compositing the image.
    """

    def __init__(self, file: IO[bytes], *, keep_alpha: bool) -> None:
        self._file = file
        self._keep_alpha = keep_alpha
        file.seek(0)
        self._header = file.read(_PNG_HEADER_BYTES)
        self._image = image = Image.open(file, formats=_FORMATS)
        validate_pixel_count(image.width, image.height)
        # The further frames of a camera's MPO file are previews.
        self.page_count: int = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)

    def read_page(self, index: int, max_size: int) -> RawPage:
        """Decode the page at `index`, which may be reduced to `max_size` pixels an edge."""
        image = self._image
        image.seek(index)
        if image.format == "PNG" and _is_16_bit_multichannel_png(self._header):
            # Pillow would truncate the samples to 8 bits.
            self._file.seek(0)
            pixels = imagecodecs.png_decode(self._file.read())
        elif self._keep_alpha and image.mode in ("LA", "RGBA"):
            pixels = np.asarray(image)
        else:
            # The per-image form of ImageFile.MAXBLOCK, which would also affect saving.
            image.decodermaxblock = _DECODER_BLOCK_BYTES
            image.draft(None, fit_size(*image.size, max_size))  # JPEG decodes smaller.
            pixels = convert_pillow_image(image, max_size)

        alpha_mode = "straight" if pixels.shape[2] in (2, 4) else ""
        return RawPage(pixels, alpha_mode=alpha_mode, orientation=_read_orientation(image))


def read_without_metadata(file: IO[bytes]) -> bytes | None:
    """Return a PNG or AVIF file's content without its metadata, or None for other formats.

    In these formats, malformed or oversized metadata makes Pillow reject the whole file.
    """
    file.seek(0)
    header = file.read(_PNG_HEADER_BYTES)
    if header.startswith(_PNG_SIGNATURE):
        return _remove_png_metadata(header + file.read())
    if header.startswith(_AVIF_SIGNATURE, _AVIF_SIGNATURE_OFFSET):
        # The first match is the type of the EXIF item. The decoder ignores unknown types.
        return (header + file.read()).replace(b"\0\0Exif", b"\0\0skip", 1)
    return None


def _remove_png_metadata(content: bytes) -> bytes:
    chunks = [_PNG_SIGNATURE]
    start = len(_PNG_SIGNATURE)
    while start < len(content):
        # A chunk is a 4-byte data length, a 4-byte type, the data and a 4-byte checksum.
        end = start + 12 + int.from_bytes(content[start : start + 4])
        if content[start + 4 : start + 8] in _PNG_PIXEL_CHUNK_TYPES:
            chunks.append(content[start:end])
        start = end
    return b"".join(chunks)


def _is_16_bit_multichannel_png(header: bytes) -> bool:
    is_grayscale = header[_PNG_COLOR_TYPE_OFFSET] == _PNG_GRAYSCALE_COLOR_TYPE
    return header[_PNG_BIT_DEPTH_OFFSET] == 16 and not is_grayscale


def _read_orientation(image: Image.Image) -> object:
    try:
        return image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # Malformed EXIF data raises many exception types.
        return None
