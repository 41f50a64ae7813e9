"""Thumbnails of a dataset's samples.

An HTML gallery contains its own images. A chart fetches only the thumbnails that it shows, each as
a byte range of the dataset's pixels, so nothing is encoded in advance; see samples.js.
"""

import io
import json
from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Any

import numpy as np
import streamlit as st
from PIL import Image

from clustering.core.formatting import make_data_uri
from clustering.datasets.image_set import ImageSet
from clustering.ui.components.pagination import render_pagination
from clustering.ui.media import BINARY_MEDIA_TYPE, serve_bytes, serve_int32_array
from clustering.ui.session import make_key

DEFAULT_THUMBNAIL_SIZE = 48  # In CSS pixels, along the longer edge.


def encode_png(image: np.ndarray) -> bytes:
    """Encode a uint8 image of shape (height, width[, channels]), favoring speed over size."""
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, format="PNG", compress_level=1)
    return buffer.getvalue()


@st.cache_resource(
    max_entries=16, show_spinner=False, hash_funcs={ImageSet: lambda dataset: dataset.fingerprint}
)
def _serialize_sample_names(dataset: ImageSet) -> bytes:
    return json.dumps(dataset.names.tolist()).encode()


class Thumbnails:
    """Renders the samples of one dataset. Samples that are not images appear as their names."""

    def __init__(self, dataset: ImageSet) -> None:
        self.dataset = dataset

    def serve_samples(self) -> dict[str, Any]:
        """Return the URLs and sizes with which samples.js loads any sample's image and labels."""
        dataset = self.dataset
        fingerprint = dataset.fingerprint
        source: dict[str, Any] = {
            "namesUrl": serve_bytes(
                _serialize_sample_names(dataset),
                "application/json",
                make_key("names", fingerprint),
                content_id=fingerprint,
            ),
            "classNames": dataset.class_names,
        }
        if dataset.labels is not None:
            key = make_key("class_labels", fingerprint)
            source["classLabelsUrl"] = serve_int32_array(dataset.labels, key)
        if dataset.is_images:
            pixels = np.ascontiguousarray(dataset.values).data.cast("B")
            key = make_key("pixels", fingerprint)
            source["pixelsUrl"] = serve_bytes(
                pixels, BINARY_MEDIA_TYPE, key, content_id=fingerprint
            )
            source["imageShape"] = np.atleast_3d(dataset.values[0]).shape
        return source

    def render(
        self,
        indices: Iterable[int],
        *,
        size: int = DEFAULT_THUMBNAIL_SIZE,
        captions: Sequence[str] | None = None,
    ) -> None:
        """Render a gallery of the samples at `indices`, with one optional caption each."""
        st.html(self.build_html(indices, size=size, captions=captions))

    def render_paginated(
        self,
        indices: np.ndarray,
        key: str,
        *,
        get_caption: Callable[[int], str] | None = None,
        page_size: int = 42,
    ) -> None:
        """Render one page of a gallery. The default caption of a sample is its class name."""
        gallery_container = st.container()
        # The key depends on `indices`, so that a new selection starts on the first page.
        pagination_key = make_key(key, hash(indices.tobytes()))
        visible_indices = render_pagination(indices, page_size, pagination_key)
        if get_caption is None:
            captions = self.get_class_captions(visible_indices)
        else:
            captions = [get_caption(index) for index in visible_indices]
        with gallery_container:
            self.render(visible_indices, captions=captions)

    def get_class_captions(self, indices: Iterable[int]) -> list[str] | None:
        """Return the class name of each sample, or None if the dataset has no labels."""
        if self.dataset.labels is None:
            return None
        return [self.dataset.get_class_name(index) or "–" for index in indices]

    def describe_sample(self, index: int) -> str:
        """Return the sample's file name or number, followed by its class if it has one."""
        name = self.dataset.names[index]
        description = name if isinstance(name, str) else f"sample {name}"
        class_name = self.dataset.get_class_name(index)
        return f"{description}, class {class_name}" if class_name else description

    def build_html(
        self,
        indices: Iterable[int],
        *,
        size: int = DEFAULT_THUMBNAIL_SIZE,
        captions: Sequence[str] | None = None,
    ) -> str:
        """Return the HTML that `render` shows, for use inside other markup."""
        figures = []
        for position, index in enumerate(indices):
            description = escape(self.describe_sample(index))
            content = self._build_image_html(index, size, description)
            if captions and captions[position]:
                caption = escape(captions[position])
                attributes = f'style="max-width:{size}px" title="{caption}"'
                content += f"<figcaption {attributes}>{caption}</figcaption>"
            figures.append(f'<figure title="{description}">{content}</figure>')
        return f'<div class="cl-gallery">{"".join(figures)}</div>'

    def _build_image_html(self, index: int, size: int, escaped_description: str) -> str:
        if not self.dataset.is_images:
            return f'<span class="cl-chip">#{escape(str(self.dataset.names[index]))}</span>'
        image = self.dataset.values[index]
        scale = size / max(image.shape[:2])
        height, width = (max(1, round(length * scale)) for length in image.shape[:2])
        data_uri = make_data_uri(encode_png(image), "image/png")
        attributes = f'alt="{escaped_description}" width="{width}" height="{height}"'
        return f'<img class="cl-image" {attributes} src="{data_uri}">'
