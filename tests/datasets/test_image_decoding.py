"""Image formats, orientations, pixel depths, pages and channels."""

import os
import struct
import zlib

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import ExifTags, Image, ImageOps, PngImagePlugin

from clustering import InputError, load
from tests.helpers.images import GRAYSCALE_IMAGES

pillow_heif.register_heif_opener()  # For saving .heic files.

# Red increases to the right and green downward, shape (32, 48, 3).
GRADIENT = np.stack(
    np.broadcast_arrays(np.arange(48) * 5, np.arange(32)[:, None] * 8, 255), axis=2
).astype(np.uint8)

# Shape (page, channel, height, width).
IMAGE_STACK = np.random.default_rng(0).integers(256, size=(3, 5, 8, 9), dtype=np.uint8)


@pytest.fixture(
    params=["imagej", "imagej with one IFD", "ome", "one series", "one series per page"]
)
def stack_directory(request, tmp_path):
    """A directory with `IMAGE_STACK` as one TIFF file, in each layout."""
    path = tmp_path / "a.tif"
    if request.param.startswith("imagej"):
        truncate = request.param != "imagej"
        metadata = {"axes": "ZCYX"}
        tifffile.imwrite(path, IMAGE_STACK, imagej=True, truncate=truncate, metadata=metadata)
        return tmp_path
    if request.param == "ome":
        tifffile.imwrite(path, IMAGE_STACK.swapaxes(0, 1), ome=True, metadata={"axes": "CZYX"})
        return tmp_path
    series_list = [IMAGE_STACK] if request.param == "one series" else IMAGE_STACK
    for series in series_list:
        tifffile.imwrite(
            path, series, photometric="minisblack", planarconfig="separate", append=True
        )
    return tmp_path


def compute_mean_errors(dataset, expected):
    """Return the mean absolute pixel error of each image, by name."""
    errors = np.abs(dataset.values - expected.astype(int)).reshape(len(dataset), -1).mean(axis=1)
    return dict(zip(dataset.names.tolist(), errors, strict=True))


def test_orientation_depth_transparency_and_size_are_normalized(tmp_path):
    expected = np.kron([[0, 255], [255, 255]], np.ones((5, 7))).astype(np.uint8)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(expected)).save(tmp_path / "rotated.png", exif=exif)
    Image.fromarray(expected.astype(np.uint16) * 16).save(tmp_path / "12 bits.png")
    black = np.zeros_like(expected)
    transparent = np.dstack([black, black, black, 255 - expected])
    Image.fromarray(transparent).save(tmp_path / "transparent.png")
    enlarged = expected.repeat(30, axis=0).repeat(30, axis=1)
    Image.fromarray(enlarged).convert("CMYK").save(tmp_path / "large.JPG")

    dataset = load(tmp_path)

    assert dataset.values.shape == (4, 10, 14)
    assert max(compute_mean_errors(dataset, expected).values()) < 8


def test_every_format_decodes_to_the_same_image(tmp_path):
    image = Image.fromarray(GRADIENT)
    for name in ("a.bmp", "b.gif", "c.webp", "d.ppm", "e.heic", "图 ü, 1.JPG"):
        image.save(tmp_path / name, quality=95)
    image.save(tmp_path / "f.tif")
    image.save(tmp_path / "no extension", format="PNG")
    image.save(tmp_path / "wrong extension.jpg", format="PNG")
    image.convert("CMYK").save(tmp_path / "cmyk.tif")
    image.quantize().save(tmp_path / "palette.tif")
    image.convert("RGBA").save(tmp_path / "opaque.tif", compression="tiff_lzw")
    image.resize((960, 640)).save(tmp_path / "large.png")
    uint16_pixels = GRADIENT.astype(np.uint16) * 16
    (tmp_path / "uint16.png").write_bytes(imagecodecs.png_encode(uint16_pixels))
    tifffile.imwrite(tmp_path / "uint16.tif", uint16_pixels, compression="lzw")
    planes = np.moveaxis(uint16_pixels, 2, 0)
    tifffile.imwrite(tmp_path / "planar.tif", planes, photometric="rgb", planarconfig="separate")
    tifffile.imwrite(tmp_path / "float.tif", (GRADIENT / 255).astype(np.float32), photometric="rgb")

    dataset = load(tmp_path)

    errors = compute_mean_errors(dataset, GRADIENT)
    assert not dataset.skipped
    assert len(errors) == 17
    assert max(errors.values()) < 5
    for name in ("uint16.png", "uint16.tif", "planar.tif", "float.tif"):
        assert errors[name] == 0


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("file_name", ["a.png", "a.tif"])
def test_orientation_matches_pillow(tmp_path, orientation, file_name):
    image = Image.fromarray(GRADIENT)
    image.getexif()[ExifTags.Base.Orientation] = orientation
    image.save(tmp_path / file_name, exif=image.getexif())
    np.testing.assert_array_equal(load(tmp_path).values[0], ImageOps.exif_transpose(image))


def test_page_and_single_channel_are_selected(stack_directory):
    dataset = load(stack_directory, page=2, channels=[4])
    np.testing.assert_array_equal(dataset.values[0], IMAGE_STACK[2, 4])


def test_three_channels_are_read_as_rgb(stack_directory):
    dataset = load(stack_directory, channels=[3, 0, 1])
    np.testing.assert_array_equal(dataset.values[0], np.moveaxis(IMAGE_STACK[0, [3, 0, 1]], 0, 2))


def test_notes_report_page_and_channel_counts(stack_directory):
    page_note, channel_note = load(stack_directory).notes
    assert "up to 3 pages" in page_note
    assert "up to 5" in channel_note


def test_page_out_of_range_is_rejected(stack_directory):
    with pytest.raises(InputError, match="no page 3"):
        load(stack_directory, page=3)


@pytest.mark.parametrize("file_name", ["a.jpg", "a.tif", "a.webp", "a.heic", "a.bmp"])
def test_truncated_file_is_skipped(image_directory, file_name):
    path = image_directory / file_name
    noise = np.random.default_rng(0).integers(256, size=(90, 90, 3), dtype=np.uint8)
    Image.fromarray(noise).save(path)
    os.truncate(path, path.stat().st_size // 2)
    assert [entry["item"] for entry in load(image_directory).skipped] == [file_name]


def test_oversized_image_is_skipped_by_its_header(image_directory):
    png = bytearray((image_directory / "wrapper/dog/5.png").read_bytes())
    png[16:24] = struct.pack(">II", 30_000, 30_000)  # Width and height in the IHDR chunk.
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (image_directory / "huge.png").write_bytes(png)
    expected = [{"item": "huge.png", "reason": "larger than 250 megapixels"}]
    assert load(image_directory).skipped == expected


@pytest.mark.parametrize("suffix", ["png", "webp", "jpg"])
@pytest.mark.parametrize("exif", [b"Exif\0\0not a header", b"Exif\0\0II*\0\xff\xff\xff\x7f"])
@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_malformed_exif_is_ignored(tmp_path, suffix, exif):
    image = Image.fromarray(GRADIENT)
    image.save(tmp_path / f"clean.{suffix}", lossless=True)
    image.save(tmp_path / f"malformed.{suffix}", lossless=True, exif=exif)
    clean, malformed = load(tmp_path).values
    np.testing.assert_array_equal(malformed, clean)


@pytest.mark.parametrize("suffix", ["avif", "heic"])
def test_exif_item_with_an_invalid_header_is_ignored(tmp_path, suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "camera"
    path = tmp_path / f"clean.{suffix}"
    Image.fromarray(GRADIENT).save(path, exif=exif.tobytes())
    assert b"MM\0*" in path.read_bytes()
    path.with_stem("malformed").write_bytes(path.read_bytes().replace(b"MM\0*", b"????"))
    clean, malformed = load(tmp_path).values
    np.testing.assert_array_equal(malformed, clean)


@pytest.mark.parametrize("fault", ["wrong checksum", "oversized"])
def test_invalid_png_text_chunk_is_ignored(tmp_path, fault):
    metadata = PngImagePlugin.PngInfo()
    text = "x" * 2 * PngImagePlugin.MAX_TEXT_CHUNK if fault == "oversized" else "original"
    metadata.add_text("Comment", text, zip=fault == "oversized")
    path = tmp_path / "a.png"
    Image.fromarray(GRADIENT).save(path, pnginfo=metadata)
    path.write_bytes(path.read_bytes().replace(b"original", b"modified"))
    np.testing.assert_array_equal(load(tmp_path).values[0], GRADIENT)


@pytest.mark.parametrize(
    "write_options",
    [
        {"extratags": [(274, "H", 1, 9)]},
        {"extratags": [(274, "s", 0, "up")]},
        {"extratags": [(42113, "s", 0, "none")]},
        {"description": '{"shape": [7, "x"'},
        {"description": '{"shape": [7, 5, 3]}'},
        {"description": "ImageJ=1.53\nimages=9\nslices=nine\n"},
        {"description": "<?xml version='1.0'?><OME><Image></OME>"},
    ],
)
def test_invalid_tiff_metadata_is_ignored(tmp_path, write_options):
    pixels = GRADIENT.astype(np.uint16) * 257
    tifffile.imwrite(tmp_path / "a.tif", pixels, metadata=None, **write_options)
    np.testing.assert_array_equal(load(tmp_path).values[0], GRADIENT)


@pytest.mark.parametrize("working_directory", [".", "frames"])
def test_each_file_of_an_ome_set_gives_its_own_plane(tmp_path, monkeypatch, working_directory):
    links = "".join(
        f'<TiffData FirstC="{index}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="{index}.ome.tif">urn:uuid:{index}</UUID></TiffData>'
        for index in range(6)
    )
    (tmp_path / "frames").mkdir()
    for index, image in enumerate(GRAYSCALE_IMAGES):
        description = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{index}"><Image ID="Image:0"><Pixels DimensionOrder="XYZCT" '
            'Type="uint8" SizeX="14" SizeY="10" SizeZ="1" SizeC="6" SizeT="1">'
            f"{links}</Pixels></Image></OME>"
        )
        path = tmp_path / "frames" / f"{index}.ome.tif"
        tifffile.imwrite(path, image, description=description, metadata=None)
    monkeypatch.chdir(tmp_path / working_directory)
    np.testing.assert_array_equal(load(tmp_path / "frames").values, GRAYSCALE_IMAGES)


def test_tiff_color_spaces_and_depths_equal_their_8_bit_equivalents(tmp_path):
    levels = GRAYSCALE_IMAGES[0] // 16
    expected = levels * 17
    deep = expected.astype(np.uint16) * 257
    zeros = np.zeros_like(deep)
    colormap = np.tile(np.arange(2**16, dtype=np.uint16)[::-1], (3, 1))
    cmyk = np.dstack([zeros, zeros, zeros, ~deep])
    tifffile.imwrite(tmp_path / "cmyk.tif", cmyk, photometric="separated")
    tifffile.imwrite(tmp_path / "4 bits.tif", levels, bitspersample=4)
    tifffile.imwrite(tmp_path / "inverted.tif", ~deep, photometric="miniswhite")
    tifffile.imwrite(tmp_path / "inverted 8.tif", ~expected, photometric="miniswhite")
    tifffile.imwrite(tmp_path / "palette.tif", ~deep, photometric="palette", colormap=colormap)
    errors = compute_mean_errors(load(tmp_path), expected)
    assert list(errors.values()) == [0] * 5


@pytest.mark.parametrize("gain", [np.uint8(1), np.uint16(257)])
def test_premultiplied_alpha_is_blended_once(tmp_path, gain):
    alpha = np.linspace(0, 255, 48).round() * np.ones((32, 1))
    straight = np.dstack([GRADIENT, alpha]).astype(np.uint8)
    premultiplied = np.dstack([GRADIENT * alpha[..., None] / 255, alpha]).round().astype(np.uint8)
    Image.fromarray(straight).save(tmp_path / "a.png")
    tifffile.imwrite(tmp_path / "b.tif", premultiplied * gain, extrasamples=["assocalpha"])
    tifffile.imwrite(tmp_path / "c.tif", straight * gain, extrasamples=["unassalpha"])
    dataset = load(tmp_path)
    assert len(dataset) == 3
    assert max(compute_mean_errors(dataset, dataset.values[0]).values()) < 1


@pytest.mark.parametrize("channel_count", [2, 4, 5])
@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
@pytest.mark.filterwarnings("ignore:.*stored as RGB:DeprecationWarning")
def test_channels_of_an_untagged_array_are_read_as_data(tmp_path, channel_count, dtype):
    planes = np.random.default_rng(0).integers(256, size=(40, 48, channel_count))
    tifffile.imwrite(tmp_path / "a.tif", (planes * 8).astype(dtype))
    dataset = load(tmp_path)
    np.testing.assert_array_equal(dataset.values[0, ..., :2], planes[..., :2])
    assert any("declared as alpha" in note for note in dataset.notes) == (channel_count == 4)
    last_channel = load(tmp_path, channels=[channel_count - 1])
    np.testing.assert_array_equal(last_channel.values[0], planes[..., -1])


def test_16_bit_lab_tiff_equals_its_8_bit_equivalent(tmp_path):
    Image.fromarray(GRADIENT).convert("LAB").save(tmp_path / "a.tif")
    deep = tifffile.imread(tmp_path / "a.tif").astype(np.uint16) << 8
    tifffile.imwrite(tmp_path / "b.tif", deep, photometric="cielab")
    expected, converted = load(tmp_path).values
    np.testing.assert_array_equal(converted, expected)


def test_camera_raw_file_is_skipped(image_directory):
    with tifffile.TiffWriter(image_directory / "a.dng") as writer:
        writer.write(GRADIENT, subfiletype=1, subifds=1, metadata=None)
        writer.write(np.zeros((320, 480), np.uint16), photometric="cfa", metadata=None)
    (entry,) = load(image_directory).skipped
    assert "camera RAW" in entry["reason"]
