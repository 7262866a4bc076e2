"""Cut images to the size of the training images, since features of large structures depend on that size."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from .._core.channels import ChannelImage
from .fourier_bands import block_starts
from .levels import unmasked_box

# An axis is left whole up to this many times a tile's side.
SLACK = 1.25


def trimmed(image: ChannelImage) -> ChannelImage:
    """The image without its masked frame."""
    return image if image.valid is None else image.crop(unmasked_box(image.valid))


def typical_shape(images: Sequence[ChannelImage], may_turn: bool) -> tuple[int, ...]:
    """The median length of each axis; or, if images `may_turn`, of the shortest side, the next and so on."""
    shapes = np.array([trimmed(image).shape for image in images])
    sides = np.quantile(np.sort(shapes) if may_turn else shapes, 0.5, axis=0, method="higher")
    return tuple(sides.tolist())


def tiles(image: ChannelImage, shape: Sequence[int], may_turn: bool) -> list[ChannelImage]:
    """Tiles of this shape, spread evenly over the image, but for those that are all masked.

    They are placed symmetrically, so a flipped image has the same tiles.
    """
    if max(image.shape) <= SLACK * min(shape):
        return [image]
    inner = trimmed(image)
    sides = np.array(shape)[np.argsort(np.argsort(inner.shape))].tolist() if may_turn else shape
    boxes = list(product(*map(_cuts, inner.shape, sides)))
    shown = [tile for tile in map(inner.crop, boxes) if tile.n_pixels] if len(boxes) > 1 else []
    return shown or [image]


def _cuts(length: int, side: int) -> list[slice]:
    if length <= SLACK * side:
        return [slice(None)]
    return [slice(start, start + side) for start in block_starts(length, side)]
