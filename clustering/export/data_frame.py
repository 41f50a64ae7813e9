"""A run's samples as a data frame. Unlike in the CSV exports, no text is escaped."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from clustering.export.assignments import METADATA_COLUMN_SUFFIX
from clustering.runs.result import RunResult

# An identifier that a float would alter: it has a leading zero, or over 15 digits.
_IDENTIFIER_PATTERN = r"0\d+|\d{16,}"


def build_data_frame(result: RunResult, cluster_names: Sequence[str] = ()) -> pd.DataFrame:
    """Return one row for each sample, in input order; see `StoredRun.to_frame`."""
    dataset = result.dataset
    frame = pd.DataFrame(
        {
            "item": dataset.names.tolist(),
            "cluster": result.cluster_labels,
            "x": result.embedding[:, 0],
            "y": result.embedding[:, 1],
            "confidence": result.get_confidence(),
        }
    )
    if cluster_names:
        frame["cluster_name"] = _look_up_names(result.cluster_labels, cluster_names)
    if result.is_labeled is not None:
        sources = pd.Series(result.get_label_sources(cluster_names))
        frame["label_source"] = sources.mask(sources == "")
    if result.is_test is not None:
        frame["split"] = np.where(result.is_test, "test", "train")
    if result.predicted_classes is not None:
        frame["predicted_class"] = _look_up_names(result.predicted_classes, dataset.class_names)
    if dataset.labels is not None:
        frame["label"] = _look_up_names(dataset.labels, dataset.class_names)

    for name, cells in dataset.get_columns().items():
        unique_name = name
        while unique_name in frame:
            unique_name += METADATA_COLUMN_SUFFIX
        frame[unique_name] = _parse_metadata_column(cells)
    return frame


def _look_up_names(indices: np.ndarray, names: Sequence[str]) -> pd.Series:
    """Return the name at each index. `NO_LABEL` and an empty name give a missing value."""
    return pd.Series(indices).map({index: name for index, name in enumerate(names) if name})


def _parse_metadata_column(cells: np.ndarray) -> pd.Series:
    """Return numbers if that loses no information, and otherwise text. "" is a missing value."""
    text = pd.Series([cell or None for cell in cells.tolist()], dtype="str")
    numbers = pd.to_numeric(text, errors="coerce")
    is_lossless = numbers.nunique() == text.nunique() and numbers.count() == text.count()
    return numbers if is_lossless and not text.str.fullmatch(_IDENTIFIER_PATTERN).any() else text
