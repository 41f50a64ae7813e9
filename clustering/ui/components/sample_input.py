"""Select a sample by its identifier, which is also the `item` column of exported tables.

The identifier is the sample's file path, or else its index in the whole dataset. It does not depend
on the subset that a run used.
"""

from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from clustering.core.formatting import replace_surrogates
from clustering.datasets.image_set import ImageSet
from clustering.exceptions import InputError
from clustering.ui.escaping import escape_markdown
from clustering.ui.query_params import MAX_INTEGER_DIGITS, read_query_param, write_query_param
from clustering.ui.session import SessionVariable

MAX_QUOTED_LENGTH = 60  # Characters of an unknown identifier that an error message repeats.

INPUT_TEXT = SessionVariable[str]("sample_text")
INPUT_ERROR = SessionVariable[str]("sample_error")


def format_sample_id(dataset: ImageSet, index: int | None) -> str:
    """Return the identifier of the sample at `index`, or "" for None."""
    return "" if index is None else replace_surrogates(str(dataset.names[index]))


def find_sample_index(dataset: ImageSet, text: str) -> int:
    """Return the index in `dataset` of the sample with the identifier `text`.

    A file is also found by its name without the directory if that is unique, or by its index.

    Raises:
        InputError: `dataset` has no such sample.
    """
    text = text.strip()
    number = int(text) if text.isdecimal() and len(text) < MAX_INTEGER_DIGITS else None
    if dataset.names.dtype.kind in "iu":
        nearest_index = int(np.abs(dataset.names.astype(np.int64) - (number or 0)).argmin())
        if dataset.names[nearest_index] == number:
            return nearest_index
        suggested_index = nearest_index
    else:
        sample_ids = [format_sample_id(dataset, index) for index in range(len(dataset))]
        if text in sample_ids:
            return sample_ids.index(text)
        matches = [index for index, path in enumerate(sample_ids) if path.endswith(f"/{text}")]
        if len(matches) == 1:
            return matches[0]
        if number is not None and number < len(dataset):
            return number
        suggested_index = matches[0] if matches else 0
    raise InputError(
        f"{text[:MAX_QUOTED_LENGTH]!r} identifies none of this run's {len(dataset):,} samples; "
        f"try {format_sample_id(dataset, suggested_index)}."
    )


def render_sample_input(
    param_name: str,
    label: str,
    dataset: ImageSet,
    variable: SessionVariable[int | None],
    *,
    default_index: int | None = None,
    **widget_options: Any,
) -> int | None:
    """Render an input that shows the selected sample's identifier, and return the sample's index.

    Args:
        param_name: The query parameter, which holds the identifier.
        label: The widget's label.
        dataset: The run's samples.
        variable: Holds the index in `dataset`. Callbacks of other widgets may assign it.
        default_index: Selected initially, and when the input is emptied.
        **widget_options: Passed to `st.text_input`.
    """
    text_variable = INPUT_TEXT.with_scope(variable.key)
    error_variable = INPUT_ERROR.with_scope(variable.key)

    def select_entered_sample() -> None:
        text = text_variable.get_required()
        try:
            variable.set(find_sample_index(dataset, text) if text.strip() else default_index)
        except InputError as error:
            error_variable.set(str(error))

    read_query_param(param_name, variable, partial(find_sample_index, dataset), default_index)
    index = variable.setdefault(default_index)
    sample_id = format_sample_id(dataset, index)
    if text_variable.get() != sample_id:
        text_variable.set(sample_id)
    st.text_input(
        label,
        key=text_variable.key,
        on_change=select_entered_sample,
        help="The sample's file name, or its index in the whole dataset, as in exported tables.",
        **widget_options,
    )
    if error_message := error_variable.get():
        st.warning(escape_markdown(error_message))
        error_variable.clear()
    write_query_param(param_name, sample_id, format_sample_id(dataset, default_index))
    return index
