"""The layers of AlexNet at any width and of ResNet-18, in the order and naming of torchvision."""

from collections import OrderedDict
from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from clustering.methods.alexnet_dpc.settings import LARGE_IMAGE_SIZE

# At full width.
ALEXNET_FILTER_COUNTS = (64, 192, 384, 256, 256)
ALEXNET_HIDDEN_SIZE = 4096
RESNET18_FEATURE_COUNT = 512
DROPOUT_PROBABILITY = 0.5


class LocalResponseNorm(nn.LocalResponseNorm):
    """Torch's LRN, with a deterministic gradient on a GPU.

    For 4-D input torch uses `avg_pool3d`, whose CUDA gradient is nondeterministic. For 3-D input
    it computes the same values with `avg_pool2d`.
    """

    def forward(self, feature_maps: Tensor) -> Tensor:
        """Normalize across the channels of shape (batch, channels, height, width)."""
        if feature_maps.is_cpu:
            return super().forward(feature_maps)
        return super().forward(feature_maps.flatten(start_dim=2)).view_as(feature_maps)


def build_alexnet_convolutions(
    input_shape: Sequence[int], *, width: float, use_lrn: bool
) -> nn.Sequential:
    """Build AlexNet's five convolutional layers (torchvision's `features`).

    Args:
        input_shape: (channels, height, width). Small images get a first layer with stride 1.
        width: Multiplier of the number of filters in each layer.
        use_lrn: Whether local response normalization follows the first two layers.
    """
    in_channels, *image_size = input_shape
    channels = [round(width * filter_count) for filter_count in ALEXNET_FILTER_COUNTS]
    if min(image_size) >= LARGE_IMAGE_SIZE:
        first_layer = nn.Conv2d(in_channels, channels[0], kernel_size=11, stride=4, padding=2)
        pool_padding = 0
    else:
        first_layer = nn.Conv2d(in_channels, channels[0], kernel_size=5, stride=1, padding=2)
        pool_padding = 1

    layers = nn.Sequential(
        first_layer,
        _build_activation(use_lrn=use_lrn),
        nn.MaxPool2d(kernel_size=3, stride=2, padding=pool_padding),
        nn.Conv2d(channels[0], channels[1], kernel_size=5, padding=2),
        _build_activation(use_lrn=use_lrn),
        nn.MaxPool2d(kernel_size=3, stride=2, padding=pool_padding),
        nn.Conv2d(channels[1], channels[2], kernel_size=3, padding=1),
        nn.ReLU(inplace=True),
        nn.Conv2d(channels[2], channels[3], kernel_size=3, padding=1),
        nn.ReLU(inplace=True),
        nn.Conv2d(channels[3], channels[4], kernel_size=3, padding=1),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(kernel_size=3, stride=2, padding=pool_padding),
    )
    _apply_he_initialization(layers)
    return layers


def build_alexnet_dense_layers(in_features: int, *, width: float) -> nn.Sequential:
    """Build AlexNet's two hidden fully connected layers (torchvision's `classifier[:-1]`).

    The output layer is not included, because each round of training creates a new one.
    """
    hidden_size = round(width**2 * ALEXNET_HIDDEN_SIZE)
    layers = nn.Sequential(
        nn.Dropout(p=DROPOUT_PROBABILITY * width),
        nn.Linear(in_features, hidden_size),
        nn.ReLU(inplace=True),
        nn.Dropout(p=DROPOUT_PROBABILITY * width),
        nn.Linear(hidden_size, hidden_size),
        nn.ReLU(inplace=True),
    )
    _apply_he_initialization(layers)
    return layers


def build_resnet18_convolutions(in_channels: int, *, use_lrn: bool) -> nn.Sequential:
    """Build ResNet-18 up to its global average pooling. LRN follows the first layer only."""
    from torchvision.models import resnet18  # The import takes a second.

    named_layers = OrderedDict(resnet18().named_children())
    del named_layers["fc"]
    named_layers["conv1"] = nn.Conv2d(
        in_channels, out_channels=64, kernel_size=7, stride=2, padding=3, bias=False
    )
    named_layers["relu"] = _build_activation(use_lrn=use_lrn)
    return nn.Sequential(named_layers)


def build_resnet18_dense_layers() -> nn.Sequential:
    """Build a linear layer that starts as the identity.

    ResNet has no hidden fully connected layer, so a frozen one would have nothing to train.
    """
    linear = nn.Linear(RESNET18_FEATURE_COUNT, RESNET18_FEATURE_COUNT, bias=False)
    nn.init.eye_(linear.weight)
    return nn.Sequential(nn.Dropout(p=DROPOUT_PROBABILITY), linear)


def apply_weight_normalization(network: nn.Module) -> None:
    """Reparameterize each layer's weights as w = g·v/‖v‖ (eq. 1), in place.

    g starts at ‖w‖, so the network's outputs do not change.
    """
    for layer in list(network.modules()):
        if isinstance(layer, nn.Conv2d | nn.Linear):
            weight_norm(layer)


def _build_activation(*, use_lrn: bool) -> nn.Module:
    """Build a ReLU, optionally followed by LRN with the constants of Krizhevsky et al. (2012)."""
    if not use_lrn:
        return nn.ReLU(inplace=True)
    size = 5
    return nn.Sequential(
        nn.ReLU(),
        # torch divides alpha by size, and the original does not.
        LocalResponseNorm(size=size, alpha=size * 1e-4, beta=0.75, k=2),
    )


def _apply_he_initialization(layers: nn.Sequential) -> None:
    """Draw weights that preserve the variance of the activations through ReLU layers."""
    for layer in layers:
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight)
            nn.init.zeros_(layer.get_parameter("bias"))
