"""The pretrained network that extracts features: DINOv2-small, or any other model of timm."""

import textwrap
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import nn

from clustering.core.progress import NULL_PROGRESS, ProgressReporter
from clustering.core.weights_files import WEIGHTS_SUFFIX, hash_weights_file
from clustering.exceptions import InputError, make_unknown_name_error
from clustering.features.hub import download_hub_file
from clustering.nn.devices import seed_torch

DEFAULT_NAME = "vit_small_patch14_dinov2.lvd142m"
DEFAULT_REVISION = "4610ca143709d58a633b6397a74412c2c3842454"
DEFAULT_CITATION_KEY = "oquab2024"  # in assets/references.bib
HUB_PREFIX = "hf-hub:"
WEIGHTS_FILENAME = "model.safetensors"
CONFIG_FILENAME = "config.json"
MAX_CAUSE_LENGTH = 300  # In characters.


@dataclass(frozen=True)
class Backbone:
    """A pretrained network. Its weights are only ever read from a safetensors file.

    Attributes:
        name: A timm model name, or "hf-hub:OWNER/MODEL". If empty, the architecture is in the
            config.json beside `local_weights` or, without that file, is DINOv2-small.
        local_weights: Path of a safetensors file; if empty, the weights are downloaded.
    """

    name: str = ""
    local_weights: str = ""

    def __post_init__(self) -> None:
        if self.local_weights and not self.local_weights.endswith(WEIGHTS_SUFFIX):
            raise InputError(
                f"weights must be a {WEIGHTS_SUFFIX} file, got {self.label}; convert it with "
                "safetensors.torch.save_file."
            )

    @property
    def is_default(self) -> bool:
        """Whether this is DINOv2-small with its published weights."""
        return self.name in ("", DEFAULT_NAME) and not self.local_weights

    @property
    def label(self) -> str:
        """The name in a description of the result. It contains no directory."""
        if self.is_default:
            return "DINOv2-small"
        return Path(self.local_weights).name or self.name

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the weights. That of the pinned default needs no download."""
        return DEFAULT_REVISION if self.is_default else hash_weights_file(self.fetch_weights())

    def fetch_weights(self, progress: ProgressReporter = NULL_PROGRESS) -> str:
        """Return the path of the weights, after downloading them if necessary.

        Raises:
            DownloadError: The weights are not cached, and the hub did not supply them.
        """
        if self.local_weights:
            return self.local_weights
        if self.is_default:
            repository = f"timm/{DEFAULT_NAME}"
            return download_hub_file(repository, WEIGHTS_FILENAME, DEFAULT_REVISION, progress)
        return download_hub_file(self._find_repository(), WEIGHTS_FILENAME, progress=progress)

    def find_timm_name(self) -> str:
        """Return the name from which timm builds the architecture, with no network request."""
        if self.is_default:
            return DEFAULT_NAME
        if self.name.startswith(HUB_PREFIX):
            config_path = Path(download_hub_file(self._find_repository(), CONFIG_FILENAME))
        elif self.name:
            _validate_model_name(self.name)
            return self.name
        else:
            config_path = Path(self.local_weights).with_name(CONFIG_FILENAME)
        if not config_path.is_file():
            raise InputError(
                f"The architecture of {self.label} is unknown, as no {CONFIG_FILENAME} of timm is "
                "beside it; set backbone to the timm model name, and weights to this file."
            )
        return f"local-dir:{config_path.parent}"

    def _find_repository(self) -> str:
        if self.name.startswith(HUB_PREFIX):
            return self.name.removeprefix(HUB_PREFIX)
        import timm  # The import takes seconds.

        _validate_model_name(self.name)
        config = timm.get_pretrained_cfg(self.name)
        if not (config and config.hf_hub_id):
            raise InputError(
                f"timm publishes no weights for the backbone {self.name}; set weights to a "
                f"{WEIGHTS_SUFFIX} file."
            )
        return config.hf_hub_id


@lru_cache(maxsize=1)
def load_network(
    backbone: Backbone, fingerprint: str, image_size: int, device: str, dtype: torch.dtype
) -> Any:
    """Build the timm model in evaluation mode, without a classifier.

    Args:
        backbone: The architecture and the weights.
        fingerprint: Part of the cache key, so that a file that was replaced is read again.
        image_size: The input size, to which a transformer's position embedding is resampled.
        device: The torch device of the model.
        dtype: The precision of the model.
    """
    weights_path = backbone.fetch_weights()
    timm_name = backbone.find_timm_name()
    try:
        if backbone.is_default:
            network = _create_default_model(weights_path, image_size)
        else:
            network = _create_verified_model(timm_name, weights_path, image_size)
    except (RuntimeError, SafetensorError, KeyError, ValueError) as error:
        cause = textwrap.shorten(str(error), MAX_CAUSE_LENGTH)
        raise InputError(
            f"The backbone {backbone.label} cannot be loaded at {image_size} pixels ({cause}); "
            "check that backbone is the architecture of the weights."
        ) from error
    return network.eval().to(device, dtype)


def _create_default_model(weights_path: str, image_size: int) -> nn.Module:
    """Build DINOv2-small. Of its last block's output, only the class token is valid."""
    network: Any = _create_model(
        DEFAULT_NAME, weights_path, seed=0, img_size=image_size, weight_init="skip"
    )
    # These layers treat each token separately, so omitting the patch tokens only saves time.
    last_block = network.blocks[-1]
    for layer in (last_block.attn.proj, last_block.mlp):
        layer.register_forward_pre_hook(lambda _layer, inputs: inputs[0][:, :1])
    return network


def _create_verified_model(timm_name: str, weights_path: str, image_size: int) -> nn.Module:
    """Build any model, and raise ValueError if the file lacks one of its parameters."""
    import timm

    with seed_torch(0, "cpu"), torch.device("meta"):
        config: Any = timm.create_model(timm_name).pretrained_cfg
    img_size = image_size if config["fixed_input_size"] else None
    # timm leaves a parameter random if the file lacks it, and then it depends on the seed.
    network = _create_model(timm_name, weights_path, seed=0, img_size=img_size)
    other_network = _create_model(timm_name, weights_path, seed=1, img_size=img_size)
    for name, parameter in network.named_parameters():
        if not torch.equal(parameter, other_network.get_parameter(name)):
            raise ValueError(f"the file has no weights for {name}")
    return network


def _create_model(timm_name: str, weights_path: str, seed: int, **options: Any) -> nn.Module:
    import timm

    with seed_torch(seed, "cpu"):  # The random initialization must not advance the generator.
        return timm.create_model(
            timm_name,
            pretrained=True,
            # These keys make timm read only this file, as safetensors.
            pretrained_cfg_overlay={"file": weights_path, "source": "", "custom_load": False},
            num_classes=0,
            **options,
        )


def _validate_model_name(name: str) -> None:
    import timm

    architecture, _, tag = name.partition(".")
    if not timm.is_model(architecture):
        nearest_names = get_close_matches(architecture, timm.list_models(), n=1)
        fix = f"did you mean '{nearest_names[0]}'?" if nearest_names else "see timm.list_models()."
        raise InputError(f"timm has no backbone {name!r}; {fix}")
    valid_names = timm.list_pretrained(f"{architecture}.*")
    if tag and name not in valid_names:
        raise make_unknown_name_error("backbone", name, valid_names)
