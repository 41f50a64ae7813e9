"""The overlapping groups of hidden units (section 3.1, figure 3). Does not import torch."""

from itertools import pairwise

import numpy as np


def list_group_members(n_units: int, n_groups: int, overlap: float) -> list[np.ndarray]:
    """Return the indices of the units in each group.

    The units are divided into consecutive ranges whose sizes differ by at most 1. A group is one
    range and the first units of the next. The last group wraps around to the first.

    Args:
        n_units: The number of hidden units.
        n_groups: J. It is reduced to `n_units` if it is larger.
        overlap: The number of units taken from the next range, as a fraction of a range.
    """
    n_groups = min(n_groups, n_units)
    boundaries = np.arange(n_groups + 1) * n_units // n_groups
    overlap_size = int(overlap * n_units / n_groups + 0.5)
    members = []
    for start, end in pairwise(boundaries.tolist()):
        group_size = min(end - start + overlap_size, n_units)
        members.append((start + np.arange(group_size)) % n_units)
    return members


def build_group_membership(n_units: int, n_groups: int, overlap: float) -> np.ndarray:
    """Return a float32 matrix (n_units, n_groups) that is 1 where a unit belongs to a group."""
    groups = list_group_members(n_units, n_groups, overlap)
    membership = np.zeros((n_units, len(groups)), dtype=np.float32)
    for group_index, members in enumerate(groups):
        membership[members, group_index] = 1
    return membership
