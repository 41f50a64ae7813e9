"""Markers for tests that need a GPU."""

import pytest
import torch

requires_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

CPU_AND_CUDA = ["cpu", pytest.param("cuda", marks=requires_cuda)]
