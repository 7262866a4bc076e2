"""Random pixels, drawn alike on every run, for steps that need not see all."""

import numpy as np

from .images import ChannelImage
from .pixels import to_mask
from .windows import Grid, Pixels, Region, relative


def sample_near(regions: list[Region], labelled: list[Pixels], size: int) -> list[Pixels]:
    """A sample of the blocks that hold labels, without their fades, so that it needs no other window.

    It is the same whether the regions are whole images or crops round those blocks.
    """
    blocks = []
    for index, (region, pixels) in enumerate(zip(regions, labelled, strict=True)):
        grid = Grid(region.shape)
        for block in grid.blocks(region.frame, to_mask(pixels, region.image.shape)):
            sides = [slice(side.start + grid.fade * (side.start > 0), side.stop) for side in block.box]
            blocks.append((index, relative(tuple(sides), region.frame)))
    parts = [regions[index].image.crop(box) for index, box in blocks]
    found: list[list[Pixels]] = [[np.empty(0, np.intp)] for _ in regions]
    for (index, box), part, own in zip(blocks, parts, sample_pixels(parts, size), strict=True):
        places = [at + side.start for at, side in zip(np.unravel_index(own, part.shape), box, strict=True)]
        found[index].append(np.ravel_multi_index(places, regions[index].image.shape))
    return [np.sort(np.concatenate(each)) for each in found]


def sample_pixels(images: list[ChannelImage], size: int) -> list[Pixels]:
    """The same random draw on every run, from the unmasked pixels of all the images. All, if they are few."""
    starts = np.cumsum([0, *(image.n_pixels for image in images)])
    rows = np.sort(np.random.default_rng(0).choice(starts[-1], min(size, starts[-1]), replace=False))
    parts = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    return [
        part - start if image.valid is None else np.flatnonzero(image.valid)[part - start]
        for image, part, start in zip(images, parts, starts, strict=False)
    ]
