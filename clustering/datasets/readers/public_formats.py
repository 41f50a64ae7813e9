"""Parsers for the formats in which public datasets are distributed.

Each takes the contents of the downloaded files, and returns the arrays of an .npz dataset.
"""

import bz2
import gzip
import io
import tarfile
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from clustering.core.arrays import ArrayDict
from clustering.datasets.image_ops import scale_to_uint8

_USPS_IMAGE_SIZE = 16
_CIFAR_IMAGE_SIZE = 32
_OLIVETTI_IMAGE_SIZE = 64
_OLIVETTI_IMAGES_PER_PERSON = 10


class _Subset(NamedTuple):
    images: np.ndarray
    labels: np.ndarray


def parse_idx(contents: list[bytes]) -> ArrayDict:
    """Parse four gzipped IDX files: training images and labels, then test images and labels."""
    train_images, train_labels, test_images, test_labels = map(_parse_idx_array, contents)
    return _concatenate_subsets(
        train=_Subset(train_images, train_labels), test=_Subset(test_images, test_labels)
    )


def parse_usps(contents: list[bytes]) -> ArrayDict:
    """Parse USPS from two bzipped LIBSVM files: the training set and the test set."""
    train, test = map(_parse_usps_subset, contents)
    return _concatenate_subsets(train, test)


def parse_cifar(contents: list[bytes]) -> ArrayDict:
    """Parse the binary version of CIFAR-10. The more common Python version is a pickle."""
    batches = {}
    with tarfile.open(fileobj=io.BytesIO(contents[0])) as archive:
        for member in archive:
            file = archive.extractfile(member)
            if file is not None:
                batches[PurePosixPath(member.name).stem] = file.read()
    return _concatenate_subsets(
        train=_parse_cifar_subset(batches, prefix="data_batch"),
        test=_parse_cifar_subset(batches, prefix="test_batch"),
    )


def parse_olivetti(contents: list[bytes]) -> ArrayDict:
    """Parse the Olivetti faces from a MATLAB file, which has one column-major image a column."""
    from scipy.io import loadmat  # Slow to import.

    columns = loadmat(io.BytesIO(contents[0]))["faces"]
    images = columns.T.reshape(-1, _OLIVETTI_IMAGE_SIZE, _OLIVETTI_IMAGE_SIZE).transpose(0, 2, 1)
    return {"images": images, "labels": np.arange(len(images)) // _OLIVETTI_IMAGES_PER_PERSON}


def _parse_idx_array(compressed: bytes) -> np.ndarray:
    # A 4-byte magic number that ends with ndim, a big-endian uint32 for each axis, then the data.
    content = gzip.decompress(compressed)
    dimension_count = content[3]
    shape = np.frombuffer(content, dtype=">u4", count=dimension_count, offset=4).tolist()
    return np.frombuffer(content, dtype=np.uint8, offset=4 + 4 * dimension_count).reshape(shape)


def _parse_usps_subset(compressed: bytes) -> _Subset:
    # Each line is "label 1:pixel 2:pixel ...", with labels from 1 and pixels in [-1, 1].
    lines = bz2.decompress(compressed).splitlines()
    records = np.array(
        [[float(token.rpartition(b":")[2]) for token in line.split()] for line in lines]
    )
    pixels = records[:, 1:].reshape(-1, _USPS_IMAGE_SIZE, _USPS_IMAGE_SIZE)
    labels = records[:, 0].astype(int) - 1
    return _Subset(scale_to_uint8(pixels, black=-1, white=1), labels)


def _parse_cifar_subset(batches: dict[str, bytes], prefix: str) -> _Subset:
    # Each record is a label byte and an image with its channels first.
    content = b"".join(batches[name] for name in sorted(batches) if name.startswith(prefix))
    records = np.frombuffer(content, dtype=np.uint8).reshape(-1, 1 + 3 * _CIFAR_IMAGE_SIZE**2)
    images = records[:, 1:].reshape(-1, 3, _CIFAR_IMAGE_SIZE, _CIFAR_IMAGE_SIZE)
    return _Subset(images.transpose(0, 2, 3, 1), labels=records[:, 0])


def _concatenate_subsets(train: _Subset, test: _Subset) -> ArrayDict:
    labels = np.concatenate([train.labels, test.labels])
    is_test = np.arange(len(labels)) >= len(train.labels)
    return {
        "images": np.concatenate([train.images, test.images]),
        "labels": labels,
        "split": is_test.astype(np.uint8),
    }
