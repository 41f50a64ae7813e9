"""Pretrained weights, from a download or from the user's file."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from clustering.core.atomic_io import write_bytes_atomic
from clustering.core.weights_files import hash_weights_file
from clustering.exceptions import InputError
from clustering.features.hub import describe_download_error, get_hub_download_errors
from clustering.methods.alexnet_dpc.settings import AlexNetDensityPeaksSettings
from clustering.paths import get_home_directory

# torchvision's AlexNet_Weights.IMAGENET1K_V1. The file name ends in the start of its digest.
ALEXNET_FILENAME = "alexnet-owt-7be5be79.pth"
ALEXNET_URL = f"https://download.pytorch.org/models/{ALEXNET_FILENAME}"
ALEXNET_SHA256 = "7be5be791159472b1fbf3c69796f7cb30dca7ad8466c2df70058c37116cdee02"
RESNET18_REPOSITORY = "timm/resnet18.a1_in1k"
RESNET18_REVISION = "491b427b45c94c7fb0e78b5474cc919aff584bbf"
RESNET18_FILENAME = "model.safetensors"


def load_pretrained_weights(
    convolutions: nn.Module, dense_layers: nn.Module, settings: AlexNetDensityPeaksSettings
) -> None:
    """Copy a state dict with torchvision's keys into the layers, without its ImageNet classifier.

    Raises:
        InputError: If the weights cannot be read or downloaded, or do not fit the backbone.
    """
    if settings.weights:
        source_state = _read_weights_file(Path(settings.weights))
    else:
        source_state = _download_weights(settings.backbone)

    if settings.backbone == "alexnet":
        target_state = convolutions.state_dict(prefix="features.")
        target_state |= dense_layers.state_dict(prefix="classifier.")
    else:
        target_state = convolutions.state_dict()

    for key, target in target_state.items():
        if not target.is_floating_point():  # batch normalization's num_batches_tracked
            continue
        source = source_state.get(key)
        if source is None or source.shape != target.shape or not source.isfinite().all():
            raise InputError(
                f"These weights are not torchvision's {settings.backbone}: '{key}' must be a "
                f"finite tensor of shape {tuple(target.shape)}. Choose another file (weights) or "
                "network (backbone)."
            )
        target.copy_(source)


def _read_weights_file(path: Path) -> dict[str, Tensor]:
    try:
        return load_file(path)
    except (OSError, SafetensorError):
        raise InputError(
            f"{path} is not a readable safetensors file; save the weights with "
            "safetensors.torch.save_file."
        ) from None


def _download_weights(backbone: str) -> dict[str, Tensor]:
    """Return the ImageNet weights, which are downloaded on first use."""
    directory = get_home_directory() / "weights"
    if backbone == "resnet18":
        return _download_resnet18_weights(directory / "resnet18")
    return _download_alexnet_weights(directory)


def _download_alexnet_weights(directory: Path) -> dict[str, Tensor]:
    path = directory / ALEXNET_FILENAME
    try:
        if not (path.exists() and hash_weights_file(str(path)) == ALEXNET_SHA256):
            # Imported here, so that training from random weights does not need pooch.
            from clustering.datasets.download import download_file

            content = download_file(ALEXNET_URL, f"sha256:{ALEXNET_SHA256}")
            directory.mkdir(parents=True, exist_ok=True)
            write_bytes_atomic(path, content)
    except OSError as error:
        raise _make_download_error("alexnet", directory, error) from error
    # torchvision publishes no safetensors file, so load only tensors, from the verified file.
    return torch.load(path, weights_only=True)


def _download_resnet18_weights(directory: Path) -> dict[str, Tensor]:
    from huggingface_hub import hf_hub_download

    path = directory / RESNET18_FILENAME
    try:
        if not path.exists():
            hf_hub_download(
                RESNET18_REPOSITORY,
                RESNET18_FILENAME,
                revision=RESNET18_REVISION,
                local_dir=directory,
            )
        return load_file(path)
    except get_hub_download_errors() as error:
        raise _make_download_error("resnet18", directory, error) from error
    except SafetensorError as error:
        raise _make_download_error("resnet18", directory, error) from error


def _make_download_error(backbone: str, directory: Path, cause: Exception) -> InputError:
    return InputError(
        f"The ImageNet weights of {backbone} could not be downloaded to {directory} "
        f"({describe_download_error(cause)}). To work offline, use a .safetensors file "
        "(weights=PATH) or random weights (pretrained=false)."
    )
