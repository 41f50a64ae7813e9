"""Data augmentation by a different random affine transform for each image."""

import torch
import torch.nn.functional as F
from torch import Tensor

# The ranges at strength 1.
MAX_ROTATION = 0.35  # Radians, or 20°.
MAX_LOG_SCALE = 0.15  # A factor of 1.16.
MAX_SHEAR = 0.25
MAX_TRANSLATION = 0.15  # The image spans -1 to 1, so this is 7.5% of its size.


def apply_random_affine(images: Tensor, strength: float) -> Tensor:
    """Rotate, scale, shear and translate each image at random.

    Args:
        images: Shape (batch, channels, height, width).
        strength: Factor on the range of every parameter. 0 returns `images` unchanged.
    """
    if not strength:
        return images
    batch_size, _, height, width = images.shape
    aspect_ratio = height / width
    uniform = strength * (2 * torch.rand(6, batch_size, device=images.device) - 1)

    angle = MAX_ROTATION * uniform[0]
    scale_x = (MAX_LOG_SCALE * uniform[1]).exp()
    scale_y = (MAX_LOG_SCALE * uniform[2]).exp()
    shear = MAX_SHEAR * uniform[3]
    translation_x = MAX_TRANSLATION * uniform[4]
    translation_y = MAX_TRANSLATION * uniform[5]
    cos = angle.cos()
    sin = angle.sin()

    row_x = torch.stack([scale_x * cos, (shear - sin) * aspect_ratio, translation_x], dim=1)
    row_y = torch.stack([sin / aspect_ratio, scale_y * cos, translation_y], dim=1)
    matrices = torch.stack([row_x, row_y], dim=1)  # (batch, 2, 3)
    grid = F.affine_grid(matrices, list(images.shape), align_corners=False)

    # Clamping with reflection equals padding_mode="border", which MPS lacks.
    return F.grid_sample(images, grid.clamp(-1, 1), padding_mode="reflection", align_corners=False)
