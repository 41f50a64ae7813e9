"""Downloading a public dataset into an .npz file in the data directory."""

import logging
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pooch
import requests

from clustering.core.arrays import ArrayDict
from clustering.core.atomic_io import open_atomic
from clustering.datasets.readers.public_formats import (
    parse_cifar,
    parse_idx,
    parse_olivetti,
    parse_usps,
)
from clustering.exceptions import InputError

_TIMEOUT_SECONDS = 20
_CHUNK_BYTES = 2**18

pooch.get_logger().setLevel(logging.WARNING)  # By default, it prints a line for each file.


class Download(NamedTuple):
    """How to download one dataset.

    Attributes:
        checksums: The checksum of each URL, as "algorithm:digest", in the order for `parse`.
        megabytes: The approximate total size, for progress reports.
        parse: Converts the files' contents to the arrays of an .npz dataset.
        class_names: The name of each label, if the labels are not their own names.
    """

    checksums: dict[str, str]
    megabytes: int
    parse: Callable[[list[bytes]], ArrayDict]
    class_names: tuple[str, ...] = ()


def download_dataset(
    download: Download, output_path: Path, progress: Callable[[float], object]
) -> None:
    """Download, verify and convert a dataset, and write it to `output_path` atomically.

    Args:
        download: The dataset's entry in `DOWNLOADS`.
        output_path: The .npz file to create.
        progress: Called with the downloaded fraction.
    """
    contents: list[bytes] = []
    for url, checksum in download.checksums.items():
        progress_bar = _ProgressBar(
            progress,
            previous_bytes=sum(len(content) for content in contents),
            dataset_bytes=download.megabytes * 10**6,
        )
        try:
            contents.append(download_file(url, checksum, progress_bar))
        except OSError as error:
            raise InputError(
                f"{url} could not be downloaded: {error}, or save the dataset manually as "
                f"{output_path} with the arrays 'images' and 'labels'."
            ) from None

    arrays: dict[str, Any] = download.parse(contents)
    if download.class_names:
        arrays["class_names"] = np.array(download.class_names)
    try:
        output_path.parent.mkdir(parents=True, exist_ok=True)
        with open_atomic(output_path) as file:
            np.savez(file, **arrays)
    except OSError as error:
        raise InputError(
            f"{output_path} cannot be written ({error.strerror}); "
            "free disk space or set CLUSTERLAB_DATA."
        ) from None


class _ProgressBar:
    """Adapts pooch's progress bar protocol, for one file, to a fraction of the whole dataset."""

    def __init__(
        self, progress: Callable[[float], object], previous_bytes: int, dataset_bytes: int
    ) -> None:
        self.total = 0  # pooch sets this to the Content-Length header, or to 0.
        self._progress = progress
        self._previous_bytes = previous_bytes
        self._dataset_bytes = dataset_bytes
        self._file_bytes = 0
        self._is_complete = False

    def update(self, byte_count: int) -> None:
        if self._is_complete:
            return
        self._file_bytes += byte_count
        if self.total:  # pooch reports a full chunk even for the last one.
            self._file_bytes = min(self._file_bytes, self.total)
        self._progress(min(1, (self._previous_bytes + self._file_bytes) / self._dataset_bytes))

    def reset(self) -> None:
        self._is_complete = True  # pooch calls this after the last chunk, and then `update(total)`.

    def close(self) -> None:
        pass


def download_file(url: str, checksum: str, progress_bar: _ProgressBar | None = None) -> bytes:
    """Return the verified content of `url`.

    Raises:
        OSError: Any failure. The message has the cause and the remedy, without a final period.
    """
    if os.environ.get("CLUSTERLAB_OFFLINE") == "1":
        raise OSError("CLUSTERLAB_OFFLINE is 1; download it in an ordinary run")
    downloader = pooch.HTTPDownloader(
        progressbar=progress_bar or False,
        chunk_size=_CHUNK_BYTES,
        timeout=_TIMEOUT_SECONDS,
        headers={"Accept-Encoding": "identity"},  # The files are already compressed.
    )
    with tempfile.TemporaryDirectory() as directory:
        try:
            path = pooch.retrieve(url, known_hash=checksum, path=directory, downloader=downloader)
        except requests.exceptions.SSLError as error:
            raise OSError(
                f"the server's TLS certificate could not be verified ({error}); if a proxy "
                "inspects your traffic, set REQUESTS_CA_BUNDLE to its CA certificate and try again"
            ) from None
        except OSError as error:  # Some exceptions of requests are also ValueErrors.
            raise OSError(f"{error}; check the connection and try again") from None
        except ValueError:
            raise OSError(
                "checksum mismatch, so the file is truncated or has changed; try again"
            ) from None
        return Path(path).read_bytes()


def _make_idx_checksums(base_url: str, md5_digests: list[str]) -> dict[str, str]:
    file_names = (
        "train-images-idx3-ubyte.gz",
        "train-labels-idx1-ubyte.gz",
        "t10k-images-idx3-ubyte.gz",
        "t10k-labels-idx1-ubyte.gz",
    )
    return {
        base_url + file_name: f"md5:{digest}"
        for file_name, digest in zip(file_names, md5_digests, strict=True)
    }


_LIBSVM_URL = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/"

DOWNLOADS = {
    "mnist": Download(
        checksums=_make_idx_checksums(
            "https://ossci-datasets.s3.amazonaws.com/mnist/",
            [
                "f68b3c2dcbeaaa9fbdd348bbdeb94873",
                "d53e105ee54ea40749a09fcbcd1e9432",
                "9fb629c4189551a2d022fa330f9573f3",
                "ec29112dd5afa0611ce80d1b7f02629c",
            ],
        ),
        megabytes=12,
        parse=parse_idx,
    ),
    "fashion": Download(
        checksums=_make_idx_checksums(
            "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
            [
                "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
                "25c81989df183df01b3e8a0aad5dffbe",
                "bef4ecab320f06d8554ea6380940ec79",
                "bb300cfdad3c16e7a12a480ee83cd310",
            ],
        ),
        megabytes=31,
        parse=parse_idx,
        class_names=(
            "T-shirt/top",
            "Trouser",
            "Pullover",
            "Dress",
            "Coat",
            "Sandal",
            "Shirt",
            "Sneaker",
            "Bag",
            "Ankle boot",
        ),
    ),
    "kmnist": Download(
        checksums=_make_idx_checksums(
            "http://codh.rois.ac.jp/kmnist/dataset/kmnist/",
            [
                "bdb82020997e1d708af4cf47b453dcf7",
                "e144d726b3acfaa3e44228e80efcd344",
                "5c965bf0a639b31b8f53240b1b52f4d7",
                "7320c461ea6c1c855c0b718fb2a4b134",
            ],
        ),
        megabytes=22,
        parse=parse_idx,
        class_names=("o", "ki", "su", "tsu", "na", "ha", "ma", "ya", "re", "wo"),
    ),
    "usps": Download(
        checksums={
            f"{_LIBSVM_URL}usps.bz2": "md5:ec16c51db3855ca6c91edd34d0e9b197",
            f"{_LIBSVM_URL}usps.t.bz2": "md5:8ea070ee2aca1ac39742fdd1ef5ed118",
        },
        megabytes=9,
        parse=parse_usps,
    ),
    "cifar10": Download(
        checksums={
            "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz": (
                "md5:c32a1d4ab5d03f1284b67883e8d87530"
            )
        },
        megabytes=170,
        parse=parse_cifar,
        class_names=(
            "airplane",
            "automobile",
            "bird",
            "cat",
            "deer",
            "dog",
            "frog",
            "horse",
            "ship",
            "truck",
        ),
    ),
    "orl": Download(
        checksums={
            "https://ndownloader.figshare.com/files/5976027": (
                "sha256:b612fb967f2dc77c9c62d3e1266e0c73d5fca46a4b8906c18e454d41af987794"
            )
        },
        megabytes=2,
        parse=parse_olivetti,
    ),
}
