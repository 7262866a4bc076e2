"""Cut images to the size of the training images, since features of large structures depend on that size."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from .._core.channels import ChannelImage
from .levels import unmasked_box


def trimmed(image: ChannelImage) -> ChannelImage:
    """The image without its masked frame."""
    return image if image.valid is None else image.crop(unmasked_box(image.valid))


def typical_shape(images: Sequence[ChannelImage], may_turn: bool) -> tuple[int, ...]:
    """The median length of each axis; or, if images `may_turn`, of the shortest side, the next and so on."""
    shapes = np.array([trimmed(image).shape for image in images])
    sides = np.quantile(np.sort(shapes) if may_turn else shapes, 0.5, axis=0, method="higher")
    return tuple(sides.tolist())


def tiles(image: ChannelImage, shape: Sequence[int], may_turn: bool = False) -> list[ChannelImage]:
    """Equal tiles that cover the image, as near to `shape` as can be. Those that are all masked are left out.

    They are placed symmetrically, so a flipped image has the same tiles. One that needs no cut comes as it is.
    """
    inner = trimmed(image)
    sides = np.array(shape)[np.argsort(np.argsort(inner.shape))] if may_turn else shape
    boxes = list(product(*map(_cuts, inner.shape, sides)))
    if len(boxes) == 1 or not inner.n_pixels:
        return [image]
    return [tile for tile in map(inner.crop, boxes) if tile.n_pixels]


def _cuts(length: int, side: int) -> list[slice]:
    """Slices of one length that overlap by at most a few pixels."""
    count = max(round(length / side), 1)
    size = -(-length // count)
    # A tile in the middle needs equal room on both sides.
    size += count % 2 * ((length - size) % 2)
    first_half = [-(-index * (length - size) // max(count - 1, 1)) for index in range((count + 1) // 2)]
    starts = {*first_half, *(length - size - start for start in first_half)}
    return [slice(start, start + size) for start in sorted(starts)]
