"""The convolutional layers of the encoder and the decoder (table 2)."""

from typing import NamedTuple

from torch import nn

LEAKY_RELU_SLOPE = 0.2


class Layout(NamedTuple):
    """The hyperparameters that the encoder and the decoder share."""

    channels: int  # Of an image.
    filter_count: int  # At half resolution. There are twice as many at quarter resolution.
    kernel_size: int
    has_four_layers: bool  # Otherwise the two layers with stride 1 are omitted.
    is_wide: bool  # The authors' code has leaky ReLU and no batch normalization.


def build_encoder(layout: Layout) -> nn.Sequential:
    """Return the layers from images to feature maps at quarter resolution."""
    channels, filters, kernel_size, has_four_layers, is_wide = layout
    convolutions = [
        # input channels, output channels, stride
        (channels, filters, 2),
        (filters, filters, 1),
        (filters, 2 * filters, 2),
        (2 * filters, 2 * filters, 1),
    ]
    if not has_four_layers:
        convolutions = convolutions[::2]

    encoder = nn.Sequential()
    for in_channels, out_channels, stride in convolutions:
        encoder.append(
            nn.Conv2d(
                in_channels, out_channels, kernel_size, stride, kernel_size // 2, bias=is_wide
            )
        )
        if not is_wide:
            encoder.append(nn.BatchNorm2d(out_channels))
        encoder.append(_create_activation(layout))
    return encoder


def build_decoder(layout: Layout) -> nn.Sequential:
    """Return the layers from feature maps at quarter resolution to images."""
    channels, filters, kernel_size, has_four_layers, _ = layout
    padding = kernel_size // 2

    decoder = nn.Sequential(_create_activation(layout, inplace=False))
    if has_four_layers:
        decoder.append(nn.Conv2d(2 * filters, 2 * filters, kernel_size, padding=padding))
        decoder.append(_create_activation(layout))
    decoder.append(
        nn.ConvTranspose2d(
            2 * filters, filters, kernel_size, stride=2, padding=padding, output_padding=1
        )
    )
    decoder.append(_create_activation(layout))
    if has_four_layers:
        decoder.append(nn.Conv2d(filters, filters, kernel_size, padding=padding))
        decoder.append(_create_activation(layout))
    decoder.append(nn.Conv2d(filters, 4 * channels, kernel_size, padding=padding))
    decoder.append(nn.PixelShuffle(upscale_factor=2))
    return decoder


def _create_activation(layout: Layout, *, inplace: bool = True) -> nn.Module:
    return nn.LeakyReLU(LEAKY_RELU_SLOPE, inplace) if layout.is_wide else nn.ReLU(inplace)
