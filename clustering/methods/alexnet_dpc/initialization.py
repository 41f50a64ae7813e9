"""The alternatives to He initialization. Both rescale its weights, and keep their directions.

Neither requires weight normalization, so its effect can be measured separately from theirs.
"""

from torch import Tensor, nn
from torch.nn.utils.parametrize import is_parametrized

from clustering.core.arrays import sample_indices
from clustering.nn.batching import evaluation_mode

BATCH_SIZE = 100
MIN_OUTPUT_STD = 1e-3  # Limits the scale of a unit whose output is constant on the batch.
# PyTorch's default variance is 1 / (3 · fan-in), and He's is 2 / fan-in.
SMALL_WEIGHT_FACTOR = 6**-0.5


def apply_small_initialization(network: nn.Module) -> None:
    """Reduce the weights in place to the scale of torchvision's untrained AlexNet."""
    for layer in _list_weight_layers(network):
        layer.weight.data *= SMALL_WEIGHT_FACTOR


def apply_data_initialization(network: nn.Module, images: Tensor, seed: int) -> None:
    """Rescale each layer in place, so that its units have mean 0 and variance 1 on one batch.

    This is the data-dependent initialization of Salimans and Kingma (2016). One forward pass is
    enough, because each layer passes on its standardized output.

    Args:
        network: The network, with or without weight normalization.
        images: The uint8 images from which the batch is drawn.
        seed: Selects the batch.
    """
    batch = images[sample_indices(len(images), BATCH_SIZE, seed)] / 255
    layers = _list_weight_layers(network)
    hooks = [layer.register_forward_hook(_standardize_layer) for layer in layers]
    with evaluation_mode(network):
        network(batch)
    for hook in hooks:
        hook.remove()


def _list_weight_layers(network: nn.Module) -> list[nn.Conv2d | nn.Linear]:
    return [layer for layer in network.modules() if isinstance(layer, nn.Conv2d | nn.Linear)]


def _standardize_layer(
    layer: nn.Conv2d | nn.Linear, inputs: tuple[Tensor], output: Tensor
) -> Tensor:
    """Set g ← g / σ and b ← (b − μ) / σ, and return the layer's new output."""
    unit_outputs = output.transpose(0, 1).flatten(start_dim=1)  # (n_units, n_values)
    mean = unit_outputs.mean(dim=1)
    std = unit_outputs.std(dim=1, correction=0).clamp_min(MIN_OUTPUT_STD)

    # Without weight normalization, dividing w has the same effect as dividing g.
    scale = layer.get_parameter(
        "parametrizations.weight.original0" if is_parametrized(layer) else "weight"
    )
    scale.movedim(0, -1).div_(std)
    if layer.bias is not None:
        layer.bias.sub_(mean).div_(std)
    return layer.forward(*inputs)
