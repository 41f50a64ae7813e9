"""Serve files to the browser by URL, so that a rerun does not send their content again.

Streamlit has no public function that returns a media URL, and a custom Starlette route would not
exist under `streamlit run app.py`. `serve_bytes` is therefore the only caller of Streamlit's
internal media file manager. tests/ui/test_media.py and tests/e2e/test_server.py test its contract.
"""

import hashlib
from functools import cache
from importlib.resources import files
from typing import cast

import numpy as np
import streamlit
from streamlit import runtime

from clustering.exceptions import InputError

TESTED_STREAMLIT_VERSION = "1.69"
BINARY_MEDIA_TYPE = "application/octet-stream"


def serve_bytes(
    content: bytes | memoryview, media_type: str, key: str, *, content_id: str | None = None
) -> str:
    """Return a relative URL for `content`.

    The URL expires when the session completes a full page run that does not serve it again.

    Args:
        content: The response body.
        media_type: The response's MIME type.
        key: Identifies the file in the session. New content with the same key replaces the old.
        content_id: Identifies `content` among all sessions' files. The default is its hash.
            Streamlit's own ID covers only three parts of a file larger than 1 MB.

    Raises:
        InputError: The installed Streamlit has another internal API. Every page checks this first.
    """
    content_id = content_id or hashlib.sha256(content).hexdigest()
    try:
        # The manager only slices `content`, so a memoryview avoids a copy.
        manager = runtime.get_instance().media_file_mgr
        url = manager.add(cast("bytes", content), media_type, key, file_name=content_id)
    except (AttributeError, TypeError) as error:
        raise InputError(
            f"Streamlit {streamlit.__version__} has an incompatible media file manager; upgrade "
            f'ClusterLab, or run: pip install "streamlit=={TESTED_STREAMLIT_VERSION}.*"'
        ) from error
    return url.lstrip("/")


def serve_int32_array(values: np.ndarray, key: str) -> str:
    """Return a relative URL for `values` in the layout of a JavaScript `Int32Array`."""
    return serve_bytes(values.astype("<i4").tobytes(), BINARY_MEDIA_TYPE, key)


def serve_float64_array(values: np.ndarray, key: str) -> str:
    """Return a relative URL for `values` in the layout of a JavaScript `Float64Array`."""
    return serve_bytes(values.astype("<f8").tobytes(), BINARY_MEDIA_TYPE, key)


@cache
def read_package_text(package: str, *file_names: str) -> str:
    """Return the concatenated text of files in `package`, such as a component's scripts."""
    directory = files(package)
    return "".join(directory.joinpath(name).read_text(encoding="utf-8") for name in file_names)
