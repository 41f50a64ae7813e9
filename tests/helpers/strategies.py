"""Hypothesis strategies that several test modules use."""

import numpy as np
from hypothesis import strategies as st

# Two labelings of the same samples, shape (2, n_samples).
LABELING_PAIRS = st.lists(
    st.tuples(st.integers(0, 4), st.integers(0, 6)), min_size=1, max_size=60
).map(np.transpose)
