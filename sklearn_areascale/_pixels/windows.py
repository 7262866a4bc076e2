"""The fixed grid of blocks in which images are worked through, and features defined on windows round them.

The grid is anchored at the origin and depends on the image's shape alone, so that no result depends on
threads or chunks. A block's window is the block, a `fade` into the next blocks, and a margin of context.
Across the fade, rows pass linearly from one window's to the next's, so a seam has no step. In 1-D, with
blocks of 8, a fade of 2 and a margin of 1:

    pixel      0 1 2 3 4 5 6 7  8   9  10 11 ...
    window 0   1 1 1 1 1 1 1 1 3/4 1/4  .            (numbers are weights, and dots are context)
    window 1                 . 1/4 3/4  1  1 ...
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config, set_config

from .._core.channels import Box, ChannelImage
from .._core.threads import Mapper, thread_map

BLOCK_PIXELS = 2**18

Pixels = NDArray[np.intp]
Index = tuple[int, ...]
# From ascending flat indices of an image's pixels to a new table with a row for each.
ReadPixels = Callable[[Pixels], NDArray[Any]]
# From a run of a block's wanted pixels to their rows.
ReadRun = Callable[[slice], Any]


class Block(NamedTuple):
    """A box of an image, and the pixels in it whose rows are wanted."""

    position: Index
    box: Box
    # Of the box's shape, or None for all.
    wanted: NDArray[np.bool_] | None

    def pixels(self, frame: Box) -> Pixels:
        """The wanted pixels' flat indices in a `frame` that holds them."""
        if self.wanted is None and self.box == frame:
            return np.arange(math.prod(box_shape(frame)))
        indices = np.zeros((), np.intp)
        for side, span in zip(relative(self.box, frame), box_shape(frame), strict=True):
            indices = indices[..., np.newaxis] * span + np.arange(side.start, side.stop)
        return indices.ravel() if self.wanted is None else indices[self.wanted]


class Grid:
    """The blocks of an image: 512 x 512, or 64 x 64 x 64. The last along an axis has 1/2 to 3/2 of that."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self.side = round(BLOCK_PIXELS ** (1 / len(shape)))
        self.fade = min(max(self.side // 8, 1), 32)
        self.edges = [[*range(0, max(length - self.side // 2 + 1, 1), self.side), length] for length in shape]

    def positions(self, frame: Box) -> Iterator[Index]:
        """The blocks that meet a box, in C order."""
        ends = [
            np.searchsorted(edges[1:], [side.start, side.stop - 1], "right")
            for edges, side in zip(self.edges, frame, strict=True)
        ]
        return product(*(range(first, last + 1) for first, last in ends))

    def box(self, position: Index, before: int = 0, after: int = 0) -> Box:
        """A block, widened as far as the image allows."""
        return tuple(
            slice(max(edges[at] - before, 0), min(edges[at + 1] + after, edges[-1]))
            for edges, at in zip(self.edges, position, strict=True)
        )

    def window(self, position: Index, margin: int) -> Box:
        """What a block's features are computed on."""
        return self.box(position, margin, self.fade + margin)

    def blocks(self, frame: Box, wanted: NDArray[np.bool_] | None, within: Box | None = None) -> list[Block]:
        """The blocks with a pixel that is `wanted`, which is a map of the `frame`."""
        blocks = []
        for position in self.positions(within or frame):
            box = overlap(self.box(position), frame)
            if wanted is None:
                blocks.append(Block(position, box, None))
            elif (part := wanted[relative(box, frame)]).any():
                blocks.append(Block(position, box, part))
        return blocks

    def fading_in(self, block: Block) -> Iterator[tuple[Index, Block]]:
        """The earlier windows that have a share in the block's wanted pixels, each with those pixels."""
        for position in product(*(range(max(at - 1, 0), at + 1) for at in block.position)):
            box = overlap(self.box(position, after=self.fade), block.box)
            if position != block.position and min(box_shape(box)) > 0:
                wanted = None if block.wanted is None else block.wanted[relative(box, block.box)]
                if wanted is None or wanted.any():
                    yield position, Block(block.position, box, wanted)

    def in_fade(self, block: Block) -> NDArray[np.bool_]:
        """Whether several windows share each wanted pixel of a block."""
        sides = [
            (np.arange(side.start, side.stop) < edges[own] + self.fade) & (own > 0)
            for own, edges, side in zip(block.position, self.edges, block.box, strict=True)
        ]
        shared = reduce(np.logical_or.outer, sides)
        return shared.ravel() if block.wanted is None else shared[block.wanted]

    def weights(self, position: Index, block: Block) -> NDArray[np.float32]:
        """A window's share in each wanted pixel of a block."""
        sides = []
        for at, own, edges, side in zip(position, block.position, self.edges, block.box, strict=True):
            rising = np.minimum((np.arange(side.start, side.stop) - edges[own] + 0.5) / self.fade, 1)
            sides.append(np.ones_like(rising) if own == 0 else rising if at == own else 1 - rising)
        weights = reduce(np.multiply.outer, sides).astype(np.float32)
        return weights.ravel() if block.wanted is None else weights[block.wanted]


class Region(NamedTuple):
    """The part of an image that is in memory."""

    image: ChannelImage
    # Where it lies, and the shape of the whole.
    frame: Box
    shape: tuple[int, ...]

    @classmethod
    def whole(cls, image: ChannelImage) -> "Region":
        """An image that is in memory altogether."""
        return cls(image, whole_box(image.shape), image.shape)


def whole_box(shape: tuple[int, ...]) -> Box:
    return tuple(slice(0, side) for side in shape)


def box_shape(box: Box) -> tuple[int, ...]:
    return tuple(side.stop - side.start for side in box)


def relative(box: Box, frame: Box) -> Box:
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(box, frame, strict=True))


def overlap(box: Box, other: Box) -> Box:
    return tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(box, other, strict=True))


def runs(length: int, size: int) -> list[slice]:
    """As `gen_batches`, whose checks would take longer than a small image's filters."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def read_run(read: ReadPixels, pixels: Pixels, run: slice) -> Any:
    return read(pixels[run])


class _Share(NamedTuple):
    """An earlier window's rows in a block's fade: which of the wanted pixels, their weights, and the rows."""

    places: Pixels
    weights: NDArray[np.float32]
    rows: NDArray[Any]


def read_windows(
    open_window: Callable[[Index], Callable[[Block], ReadRun]],
    region: Region,
    blocks: list[Block],
    mapper: Mapper,
    n_threads: int,
) -> Iterator[ReadRun]:
    """A reader for each of the blocks, which are in C order.

    Only windows with a share in a wanted pixel are opened, each once and `n_threads` at a time. What later
    blocks need of a window is read at once, so that the window can go when its own block is done.
    """
    grid = Grid(region.shape)
    owed: dict[Index, list[tuple[Block, Block]]] = defaultdict(list)
    for block in blocks:
        for position, part in grid.fading_in(block):
            owed[position].append((block, part))
    own = {block.position: block for block in blocks}

    def open_and_share(position: Index) -> tuple[Callable[[Block], ReadRun], list[_Share]]:
        reader = open_window(position)
        return reader, [
            _Share(
                np.searchsorted(block.pixels(block.box), part.pixels(block.box)),
                grid.weights(position, part),
                reader(part)(slice(None)),
            )
            for block, part in owed.get(position, [])
        ]

    shares: dict[Index, list[_Share]] = defaultdict(list)
    positions = sorted({*own, *owed})
    for group in runs(len(positions), n_threads):
        for position, (reader, given) in zip(
            positions[group], mapper(open_and_share, positions[group]), strict=True
        ):
            for (block, _), share in zip(owed.get(position, []), given, strict=True):
                shares[block.position].append(share)
            if position in own:
                yield partial(_read_faded, reader(own[position]), shares.pop(position, []))
            del reader


def _read_faded(read: ReadRun, shares: list[_Share], run: slice) -> NDArray[Any]:
    rows = read(run)
    # As differences from the block's own rows, so that windows that agree change no bit.
    changes = []
    for share in shares:
        part = slice(*np.searchsorted(share.places, [run.start, run.stop]))
        places = share.places[part] - run.start
        changes.append((places, share.weights[part, np.newaxis] * (share.rows[part] - rows[places])))
    for places, change in changes:
        rows[places] += change
    return rows


def visit(
    sources: Sequence[Callable[[list[Block], Mapper, int], Iterator[ReadRun]]],
    blocks: list[Block],
    region: Region,
    work: Callable[[Pixels, list[Any]], None],
    run_length: int,
    n_threads: int,
    progress: Callable[[float], None],
) -> None:
    """Call `work` on each run of the blocks' wanted pixels, with their indices in the region and their rows.

    Runs depend on the blocks alone, so even a matrix product gives the same bits on any number of threads.
    """

    def work_on(readers: list[ReadRun], pixels: Pixels, run: slice) -> None:
        work(pixels[run], [read(run) for read in readers])

    with thread_map(n_threads, partial(set_config, **get_config())) as mapper:
        streams = [source(blocks, mapper, n_threads) for source in sources]
        for block in blocks:
            pixels = block.pixels(region.frame)
            task = partial(work_on, [next(stream) for stream in streams], pixels)
            list(mapper(task, runs(len(pixels), run_length)))
            # The block's window must go before the next is described.
            del task
            progress(1 / len(blocks))
