"""Downloads from a local HTTP server."""

import gzip
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import Mock

import numpy as np
import pytest
import requests

from clustering import InputError, load
from clustering.datasets.catalog import CATALOG, Origin
from clustering.datasets.download import DOWNLOADS, download_file
from tests.helpers.images import GRAYSCALE_IMAGES


def encode_idx(array):
    header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
    return gzip.compress(header + array.tobytes())


LABELS = np.arange(6, dtype=np.uint8)
FILES = {
    "/train-images": encode_idx(GRAYSCALE_IMAGES[:4]),
    "/train-labels": encode_idx(LABELS[:4]),
    "/test-images": encode_idx(GRAYSCALE_IMAGES[4:]),
    "/test-labels": encode_idx(LABELS[4:]),
}


class FaultInjectingHandler(BaseHTTPRequestHandler):
    """Serves `FILES`, applying `server.fault` to the third one."""

    def do_GET(self):
        self.server.request_count += 1
        content = FILES[self.path]
        fault = self.server.fault if self.path == "/test-images" else None
        self.send_response(404 if fault == "missing" else 200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        faulty_contents = {"truncated": content[:40], "modified": content[::-1]}
        self.wfile.write(faulty_contents.get(fault, content))


@pytest.fixture
def server(monkeypatch):
    """A local server that replaces the URLs of kmnist."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), FaultInjectingHandler) as server:
        server.fault = None
        server.request_count = 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        base_url = f"http://127.0.0.1:{server.server_port}"
        checksums = {
            base_url + path: f"md5:{hashlib.md5(content).hexdigest()}"
            for path, content in FILES.items()
        }
        monkeypatch.setitem(DOWNLOADS, "kmnist", DOWNLOADS["kmnist"]._replace(checksums=checksums))
        yield server
        server.shutdown()


def test_download_provides_images_split_and_class_names(server):
    dataset = load("kmnist")
    np.testing.assert_array_equal(dataset.values, GRAYSCALE_IMAGES)
    assert dataset.split.tolist() == [0, 0, 0, 0, 1, 1]
    assert dataset.get_class_name(1) == "ki"


def test_progress_is_the_fraction_of_all_bytes(server):
    fractions = []
    load("kmnist", progress=fractions.append)
    byte_counts = np.cumsum([len(content) for content in FILES.values()])
    assert fractions == pytest.approx(byte_counts / (DOWNLOADS["kmnist"].megabytes * 1e6))


def test_dataset_is_downloaded_once(server):
    fingerprint = load("kmnist").fingerprint
    assert load("kmnist").fingerprint == fingerprint
    assert server.request_count == len(FILES)


@pytest.mark.parametrize("fault", ["missing", "truncated", "modified"])
def test_failed_download_leaves_no_files_and_can_be_retried(server, home_directory, fault):
    server.fault = fault
    with pytest.raises(
        InputError, match=r"could not be downloaded: .* try again, or .*kmnist\.npz"
    ):
        load("kmnist")
    assert not list(home_directory.rglob("*"))

    server.fault = None
    assert len(load("kmnist")) == len(GRAYSCALE_IMAGES)


def test_certificate_error_is_named(server, monkeypatch):
    monkeypatch.setattr(requests, "get", Mock(side_effect=requests.exceptions.SSLError("expired")))
    with pytest.raises(InputError, match=r"TLS certificate .*expired.*REQUESTS_CA_BUNDLE"):
        load("kmnist")


def test_file_is_downloaded_without_a_progress_bar(server):
    url, checksum = next(iter(DOWNLOADS["kmnist"].checksums.items()))
    assert download_file(url, checksum) == FILES["/train-images"]


def test_downloads_match_the_catalog():
    expected = {name for name, info in CATALOG.items() if info.origin == Origin.DOWNLOAD}
    assert set(DOWNLOADS) == expected
