"""Reading the pages of a TIFF file, including ImageJ, OME and GeoTIFF files."""

import logging
import math
from contextlib import suppress
from functools import cached_property
from typing import IO

import numpy as np
import tifffile
from PIL import Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from clustering.datasets.image_ops import scale_to_uint8
from clustering.datasets.readers.image_pages import (
    RawPage,
    convert_pillow_image,
    validate_pixel_count,
)
from clustering.datasets.readers.pillow_reader import PillowReader

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

# Color spaces that need no conversion by Pillow.
_DIRECT_PHOTOMETRICS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB)
# Color spaces that Pillow converts only in 8 bits. Its mode names have a letter for each channel.
_PILLOW_MODES: dict[int, str] = {PHOTOMETRIC.SEPARATED: "CMYK", PHOTOMETRIC.CIELAB: "LAB"}
_SENSOR_PHOTOMETRICS = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
_CR2_SIGNATURE = b"CR\x02\0"
_CR2_SIGNATURE_OFFSET = 8
_ALPHA_MODES: dict[int, str] = {
    EXTRASAMPLE.UNASSALPHA: "straight",
    EXTRASAMPLE.ASSOCALPHA: "premultiplied",
}
_MAX_TRAILING_CHANNEL_COUNT = 8

# By default, tifffile logs each metadata problem that it recovers from.
tifffile.logger().setLevel(logging.CRITICAL)


def open_tiff(file: IO[bytes]) -> tifffile.TiffFile:
    """Open a TIFF without following its metadata's links to other files."""
    return tifffile.TiffFile(
        file, name="image", _multifile=False, is_mmstack=False, is_ndtiff=False
    )


class TiffReader:
    """A `PageReader` for TIFF. A page has all channels of one plane, in one frame or several."""

    def __init__(self, tiff: tifffile.TiffFile, file: IO[bytes]) -> None:
        self._file = file
        all_series = _list_series(tiff)
        if _is_camera_raw(all_series, file):
            raise ValueError("it is a camera RAW file; export it as JPEG or TIFF")

        # Reduced series are thumbnails.
        full_series = [series for series in all_series if not series.keyframe.is_reduced]
        first_series, *other_series = full_series or all_series
        self._pages = _list_pages(first_series)
        if len(self._pages) == 1:
            self._pages += [page for series in other_series for page in _list_pages(series)]
        self.page_count = len(self._pages)

    @cached_property
    def _pillow_reader(self) -> PillowReader:
        return PillowReader(self._file, keep_alpha=False)

    def split_channel_frames(self) -> None:
        """Make each frame a page, if the file has only one page."""
        if self.page_count == 1:
            series, frame_indices = self._pages[0]
            if not _has_trailing_channel_axis(series):
                self._pages = [(series, [index]) for index in frame_indices]
                self.page_count = len(self._pages)

    def read_page(self, index: int, max_size: int) -> RawPage:
        """Decode the page at `index`, which may be reduced to `max_size` pixels an edge."""
        series, frame_indices = self._pages[index]
        keyframe = series.keyframe
        sample_count = keyframe.samplesperpixel * len(frame_indices)
        validate_pixel_count(keyframe.imagewidth, keyframe.imagelength, sample_count)
        needs_conversion = keyframe.photometric not in _DIRECT_PHOTOMETRICS
        # Pillow finds only the frames that have a directory entry.
        if needs_conversion and keyframe.dtype == np.uint8 and not series.is_truncated:
            return self._pillow_reader.read_page(index, max_size)

        if _has_trailing_channel_axis(series):
            pixels = series.asarray()
        else:
            frames = [_read_frame(series, frame_index) for frame_index in frame_indices]
            pixels = np.concatenate(frames, axis=2)
        pixels = _convert_color_space(pixels, keyframe, max_size)

        has_extra_sample = keyframe.extrasamples and pixels.shape[2] in (2, 4)
        return RawPage(
            pixels,
            is_rgb=keyframe.photometric not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE),
            alpha_mode=_ALPHA_MODES.get(keyframe.extrasamples[-1], "") if has_extra_sample else "",
            orientation=keyframe.tags.valueof("Orientation"),
            # In 8 bits, a no-data value is black or white, and does not affect any scale.
            nodata_value=None if pixels.dtype == np.uint8 else _read_nodata_value(keyframe),
        )


def _list_series(tiff: tifffile.TiffFile) -> list[tifffile.TiffPageSeries]:
    """Return the series that the metadata describes or, if it is wrong, the frames by shape."""
    with suppress(Exception):  # Each metadata format has its own exception types.
        all_series = list(tiff.series)
        if all_series and all(_is_complete(series) for series in all_series):
            return all_series
    all_series = list(tiff.series(kind="generic"))
    if not all_series:
        raise ValueError("it has no pages")
    return all_series


def _is_complete(series: tifffile.TiffPageSeries) -> bool:
    return series.dataoffset is not None or all(frame is not None for frame in series)


def _is_camera_raw(all_series: list[tifffile.TiffPageSeries], file: IO[bytes]) -> bool:
    """Return whether the file has sensor data, of which its first image is only a preview."""
    file.seek(_CR2_SIGNATURE_OFFSET)
    if file.read(len(_CR2_SIGNATURE)) == _CR2_SIGNATURE:
        return True
    has_sensor_data = any(
        series.keyframe.photometric in _SENSOR_PHOTOMETRICS for series in all_series
    )
    return has_sensor_data and (len(all_series) > 1 or all_series[0].keyframe.is_dng)


def _has_trailing_channel_axis(series: tifffile.TiffPageSeries) -> bool:
    """Return whether tifffile wrote a (height, width, channels) array as one frame for each row."""
    if series.kind != "shaped" or series.axes != "QYX":
        return False
    height, width, channel_count = series.shape
    return channel_count <= _MAX_TRAILING_CHANNEL_COUNT and 2 * channel_count < min(height, width)


def _list_pages(
    series: tifffile.TiffPageSeries,
) -> list[tuple[tifffile.TiffPageSeries, list[int]]]:
    """Return the series and the frame indices of each page."""
    frame_count = series.size // series.keyframe.size
    indices: np.ndarray = np.arange(frame_count).reshape(-1, 1)
    if _has_trailing_channel_axis(series):
        indices = indices.T
    elif "C" in series.axes:
        channel_axis = series.axes.index("C")
        outer_count = math.prod(series.shape[:channel_axis])
        channel_count = series.shape[channel_axis]
        # Otherwise, the channels are the samples within a frame.
        if outer_count * channel_count <= frame_count:
            indices = indices.reshape(outer_count, channel_count, -1).swapaxes(1, 2)
            indices = indices.reshape(-1, channel_count)
    return [(series, frame_indices) for frame_indices in indices.tolist()]


def _read_frame(series: tifffile.TiffPageSeries, index: int) -> np.ndarray:
    """Return a frame's pixels, shape (height, width, channels)."""
    keyframe = series.keyframe
    if keyframe.axes not in ("YX", "YXS", "SYX"):
        raise ValueError("its pages are not 2-D images")
    if series.is_truncated and series.dataoffset is not None:
        # Only the first frame has a directory entry, and the others follow its pixels.
        tiff = keyframe.parent
        tiff.filehandle.seek(series.dataoffset + index * keyframe.nbytes)
        pixels = tiff.filehandle.read_array(tiff.byteorder + series.dtype.char, keyframe.size)
        pixels = pixels.reshape(keyframe.shape)
    else:
        frame = series[index]
        assert frame is not None
        pixels = frame.asarray()
    return np.moveaxis(pixels, 0, 2) if keyframe.axes == "SYX" else np.atleast_3d(pixels)


def _convert_color_space(
    pixels: np.ndarray, keyframe: tifffile.TiffPage, max_size: int
) -> np.ndarray:
    """Convert samples to intensities, and those of fewer than 8 bits to uint8."""
    if pixels.dtype == bool:
        pixels = pixels.astype(np.uint8)
    colormap = keyframe.colormap if keyframe.photometric == PHOTOMETRIC.PALETTE else None
    if colormap is not None and pixels.shape[2] <= 1 + len(keyframe.extrasamples):
        # The standard requires 16-bit entries, but some writers store 8-bit ones.
        palette = colormap >> 8 if colormap.max() > 255 else colormap
        return palette.T.astype(np.uint8)[pixels[..., 0]]

    # RGB565 has a tuple of bit counts, and tifffile converts it to 8 bits.
    bit_count = keyframe.bitspersample if isinstance(keyframe.bitspersample, int) else 8
    white = 2**bit_count - 1 if pixels.dtype.kind == "u" else 1
    if keyframe.photometric == PHOTOMETRIC.MINISWHITE:
        pixels = pixels.copy()
        color_count = pixels.shape[2] - len(keyframe.extrasamples)
        pixels[..., :color_count] = white - pixels[..., :color_count]
    if bit_count < 8:
        return scale_to_uint8(pixels, black=0, white=white)

    mode = _PILLOW_MODES.get(keyframe.photometric)
    if mode is None:
        return pixels
    pixels = pixels[..., : len(mode)]
    if pixels.dtype.kind == "f":
        levels = scale_to_uint8(pixels, black=0, white=white)
    else:
        levels = (pixels >> (bit_count - 8)).astype(np.uint8)
    height, width = levels.shape[:2]
    return convert_pillow_image(Image.frombytes(mode, (width, height), levels.tobytes()), max_size)


def _read_nodata_value(keyframe: tifffile.TiffPage) -> float | None:
    # `keyframe.nodata` is 0 both for a declared 0 and without the tag.
    try:
        return float(keyframe.tags.valueof("GDAL_NODATA"))
    except (TypeError, ValueError):
        return None
