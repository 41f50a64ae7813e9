"""Parsers for the file formats of public datasets."""

import bz2
import io
import tarfile

import numpy as np
from scipy.io import savemat

from clustering.datasets.readers.public_formats import parse_cifar, parse_olivetti, parse_usps

IMAGE = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)


def test_cifar_records_are_parsed():
    record = bytes([7]) + np.moveaxis(IMAGE, 2, 0).tobytes()
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name in ("test_batch.bin", "data_batch_1.bin", "data_batch_2.bin"):
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}")
            member.size = len(record)
            archive.addfile(member, io.BytesIO(record))

    arrays = parse_cifar([buffer.getvalue()])

    np.testing.assert_array_equal(arrays["images"], [IMAGE] * 3)
    assert arrays["labels"].tolist() == [7, 7, 7]
    assert arrays["split"].tolist() == [0, 0, 1]


def test_usps_lines_are_parsed():
    image = IMAGE[:16, :16, 0]
    pixels = image.ravel() / 127.5 - 1
    features = " ".join(f"{index}:{pixel:.6f}" for index, pixel in enumerate(pixels, start=1))
    content = bz2.compress(f"4 {features} \n".encode())

    arrays = parse_usps([content, content])

    np.testing.assert_array_equal(arrays["images"], [image] * 2)
    assert arrays["labels"].tolist() == [3, 3]


def test_olivetti_columns_are_parsed():
    image = np.tile(IMAGE[..., 0], (2, 2))
    buffer = io.BytesIO()
    savemat(buffer, {"faces": image.T.reshape(4096, 1)})
    np.testing.assert_array_equal(parse_olivetti([buffer.getvalue()])["images"], [image])
