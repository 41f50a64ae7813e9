"""What training on a GPU requires of every network."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from clustering import load
from clustering.datasets.image_set import ImageSet
from clustering.exceptions import DeviceMemoryError
from clustering.methods.registry import METHODS
from clustering.nn.cuda_graphs import ReplayableStep, release_graph_memory
from tests.helpers.constants import MINIMAL_SETTINGS
from tests.helpers.devices import requires_cuda
from tests.helpers.synthetic_datasets import select_classes

NETWORK_SETTINGS = MINIMAL_SETTINGS | {"auto": {"checks": 0, "rounds": 1}}

# Operators that copy from or to the host, or whose output shape depends on the values.
SYNCHRONIZING_OPERATORS = {"_local_scalar_dense", "lift_fresh", "nonzero", "masked_select", "equal"}


class OperatorRecorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = set()

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.names.add(operator.overloadpacket.__name__)
        return operator(*args, **(kwargs or {}))


def fit_network(method_name, device):
    digits = select_classes(load("mnist-test"), {0: 60, 1: 60})
    estimator_class = METHODS[method_name].estimator_class
    return estimator_class(2, device=device, **NETWORK_SETTINGS[method_name]).fit(digits)


@pytest.mark.slow
@pytest.mark.parametrize("method_name", NETWORK_SETTINGS)
def test_training_step_never_synchronizes_with_the_host(method_name, monkeypatch):
    recorder = OperatorRecorder()
    call_counts = {}
    call_step = ReplayableStep.__call__

    def record_second_call(step, *inputs):
        call_counts[step] = call_counts.get(step, 0) + 1
        if call_counts[step] != 2:  # The first call creates the optimizer's state.
            return call_step(step, *inputs)
        with recorder:
            return call_step(step, *inputs)

    monkeypatch.setattr(ReplayableStep, "__call__", record_second_call)
    fit_network(method_name, "cpu")
    assert "_fused_adam_" in recorder.names
    assert not recorder.names & SYNCHRONIZING_OPERATORS


@requires_cuda
@pytest.mark.parametrize("method_name", NETWORK_SETTINGS)
def test_every_step_is_captured_as_a_cuda_graph(method_name, monkeypatch):
    call_counts = {}
    call_step = ReplayableStep.__call__

    def count_call(step, *inputs):
        call_counts[step] = call_counts.get(step, 0) + 1
        return call_step(step, *inputs)

    monkeypatch.setattr(ReplayableStep, "__call__", count_call)
    fit_network(method_name, "cuda")
    assert len(call_counts) > 1
    assert all(step.is_captured for step in call_counts)


@pytest.mark.parametrize(
    ("method_name", "setting"), [("dual-ae", r"batch_size \(now 64\)"), ("ae-cnn", "patches")]
)
def test_out_of_memory_in_training_names_a_setting(method_name, setting, monkeypatch):
    def exhaust_memory(step, *inputs):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(ReplayableStep, "__call__", exhaust_memory)
    with pytest.raises(DeviceMemoryError, match=setting):
        fit_network(method_name, "cpu")


@pytest.fixture
def limit_gpu_memory():
    """Return a function that caps torch's allocator at a number of gigabytes."""

    def set_limit(gigabytes):
        release_graph_memory()
        torch.cuda.empty_cache()
        total_bytes = torch.cuda.get_device_properties(0).total_memory
        torch.cuda.set_per_process_memory_fraction(min(1.0, gigabytes * 1e9 / total_bytes))

    yield set_limit
    torch.cuda.set_per_process_memory_fraction(1.0)


@pytest.fixture(scope="module")
def large_dataset():
    """70,000 unique digits: the bundled 10,000, each at seven horizontal offsets."""
    digits = load("mnist-test")
    images = torch.cat([torch.tensor(digits.values).roll(shift, dims=2) for shift in range(-3, 4)])
    return ImageSet.from_array(images.numpy(), labels=digits.labels.tolist() * 7)


@requires_cuda
@pytest.mark.slow
@pytest.mark.parametrize("method_name", NETWORK_SETTINGS)
def test_70000_images_fit_an_8_gb_card(method_name, large_dataset, limit_gpu_memory):
    limit_gpu_memory(6.5)  # The rest is for the CUDA context and the display.
    estimator = METHODS[method_name].estimator_class(
        10, device="cuda", **MINIMAL_SETTINGS[method_name]
    )
    # Few labels keep the SVM, which runs on the CPU, short.
    labels = [label if index < 2000 else -1 for index, label in enumerate(large_dataset.labels)]
    assert estimator.fit(large_dataset.values, labels).labels_.shape == (70_000,)


@requires_cuda
@pytest.mark.slow
def test_smaller_batches_under_a_memory_cap_give_the_same_clusters(large_dataset, limit_gpu_memory):
    estimator = METHODS["auto"].estimator_class(10, checks=0, device="cuda")
    expected = estimator.fit(large_dataset).labels_
    limit_gpu_memory(0.8)  # Less than one block of the neighbor search.
    assert (estimator.fit(large_dataset).labels_ == expected).all()
