"""Training batches and batched inference."""

from itertools import chain, islice

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from clustering.nn.batching import apply_in_batches, generate_batch_indices, map_batches


@given(st.integers(1, 50), st.integers(1, 70))
def test_batches_are_full_and_use_every_sample_equally(n_samples, batch_size):
    batches = list(islice(generate_batch_indices(n_samples, batch_size, "cpu"), n_samples))
    assert {len(batch) for batch in batches} == {batch_size}
    assert set(torch.cat(batches).bincount().tolist()) == {batch_size}


def test_batched_inference_scales_images_and_preserves_their_order():
    images = torch.randint(256, (30, 1, 200, 200), dtype=torch.uint8)
    batch_sizes = []

    def select_corner(batch):
        batch_sizes.append(len(batch))
        return batch[:, 0, 0, 0]

    torch.testing.assert_close(apply_in_batches(select_corner, images), images[:, 0, 0, 0] / 255)
    assert len(batch_sizes) > 1


def make_limited_function(max_batch_size):
    """Return a function that lists its slice, and runs out of memory above `max_batch_size`."""

    def list_indices(batch):
        if batch.stop - batch.start > max_batch_size:
            raise torch.OutOfMemoryError
        return list(range(batch.start, batch.stop))

    return list_indices


@given(st.integers(1, 50), st.integers(1, 70), st.integers(1, 20))
def test_out_of_memory_is_retried_without_losing_or_repeating_samples(
    n_samples, batch_size, max_batch_size
):
    outputs = map_batches(make_limited_function(max_batch_size), n_samples, batch_size)
    assert list(chain(*outputs)) == list(range(n_samples))


def test_out_of_memory_on_a_single_sample_is_raised():
    with pytest.raises(torch.OutOfMemoryError):
        map_batches(make_limited_function(0), n_samples=8, batch_size=8)


def test_stochastic_function_is_not_retried():
    with pytest.raises(torch.OutOfMemoryError):
        map_batches(make_limited_function(4), n_samples=8, batch_size=8, is_stochastic=True)
