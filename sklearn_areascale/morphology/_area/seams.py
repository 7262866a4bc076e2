"""Open an image block by block, exactly, by merging what the blocks report about their seams.

A *seam* is where two blocks meet. A block's summary holds its faces, and how the components that touch them
grow until they reach the threshold, in the words of `_kernels/area/sweep.pyx`. Invariant: the summaries of a
grid of blocks merge into what the whole grid would have reported. So the same step joins tiles into a chunk,
and chunks into an image.

Example, with a threshold of 3: the signal 0 7 | 5 5 is cut at the bar. The left block reports that its seam
hill has one pixel at 7 and one at 0, and the right that its own has two at 5. Their faces link them at 5,
where they have 3 pixels together. So 5 is the cutoff of both, and the opening is 0 5 | 5 5.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.image import MAX_PIXELS
from ..._core.keys import Keys
from ..._kernels.area.runs import find_runs
from ..._kernels.area.sweep import sweep
from ..._kernels.sorting import sort_descending
from .._hills import Face, Indices, Links, label_hills, link_faces

# An axis, and 0 for the first face along it or -1 for the last.
Side = tuple[int, int]


class Layers(NamedTuple):
    """The areas by which hills grow at each level."""

    levels: Keys
    hills: Indices
    # None if each is one pixel, or if `hills` holds the runs that `find_runs` packs.
    areas: NDArray[np.int64] | None
    are_runs: bool = False


class Summary(NamedTuple):
    """All that the rest of the image needs to know of a block. Its hills are the block's seam hills."""

    n_seam_hills: int
    layers: Layers
    links: Links
    faces: dict[Side, Face]


class Cutoffs(NamedTuple):
    """Where a block's hills are cut off, as far as the block itself can tell."""

    levels: Keys
    # The seam hill whose cutoff may be lower still, or -1.
    follows: Indices

    def given(self, seam_cutoffs: Keys | None) -> Keys:
        """The final cutoffs, once those of the seam hills are known."""
        if seam_cutoffs is None:
            return self.levels
        unbounded = np.array([np.iinfo(seam_cutoffs.dtype).max], dtype=seam_cutoffs.dtype)
        return np.minimum(self.levels, np.concatenate([seam_cutoffs, unbounded]).take(self.follows))


def inner_sides(index: tuple[int, ...], grid: tuple[int, ...]) -> list[Side]:
    """The sides on which the block at `index` meets another block of the grid."""
    firsts = [(axis, 0) for axis, at in enumerate(index) if at > 0]
    return firsts + [(axis, -1) for axis, at in enumerate(index) if at < grid[axis] - 1]


def find_cutoffs(
    layers: Layers, links: Links, n_hills: int, threshold: int, faces: dict[Side, Face]
) -> tuple[Cutoffs, Summary]:
    """Sweep sorted layers and links, leaving open the hills that lie on `faces`."""
    # The spare last element is where the -1 of masked pixels points.
    follows = np.full(n_hills + 1, -1, dtype=np.int32)
    n_seam_hills = 0
    if faces:
        follows[np.concatenate([face.hills for face in faces.values()], axis=None)] = 0
        on_faces = np.flatnonzero(follows[:-1] == 0)
        n_seam_hills = len(on_faces)
        follows[on_faces], follows[-1] = np.arange(n_seam_hills), -1
    seam_faces = {side: Face(face.keys, follows.take(face.hills)) for side, face in faces.items()}
    levels, log = sweep(*layers, *links, follows[:-1], n_seam_hills, threshold)
    return Cutoffs(levels, follows[:-1]), Summary(n_seam_hills, Layers(*log[:3]), Links(*log[3:]), seam_faces)


def summarise_tile(
    keys: Keys,
    valid: NDArray[np.bool_] | None,
    connectivity: int,
    threshold: int,
    sides: list[Side],
    hills: Indices,
) -> tuple[Cutoffs, Summary]:
    """Label a tile's `hills`; return their cutoffs, and its summary with seams on the given `sides`."""
    n_hills, links = label_hills(keys, valid, connectivity, hills)
    links = links.sorted()
    faces = {}
    for axis, end in sides:
        on_face = hills.take([end], axis)
        if valid is not None:
            on_face[~valid.take([end], axis)] = -1
        faces[axis, end] = Face(keys.take([end], axis), on_face)
    pixels = keys.reshape(-1), hills.reshape(-1)
    runs = find_runs(*pixels)
    layers = Layers(*sort_descending(*runs or pixels), None, runs is not None)
    return find_cutoffs(layers, links, n_hills, threshold, faces)


def merge_summaries(
    summaries: list[Summary], grid: tuple[int, ...], connectivity: int, threshold: int, sides: list[Side]
) -> tuple[list[Cutoffs], Summary]:
    """Join a grid of blocks, listed in C order, into one block with seams on the given `sides`.

    Returns the cutoffs of each block's seam hills, and the summary of the whole.
    """
    starts = np.cumsum([0, *(summary.n_seam_hills for summary in summaries)]).tolist()
    if starts[-1] > MAX_PIXELS:
        raise ValueError(f"The seams hold more than {MAX_PIXELS:,} components. Use larger chunks.")
    blocks = np.arange(len(summaries)).reshape(grid)

    def plane(axis: int, at: int, end: int) -> Face:
        """The faces of one row of blocks, side by side."""
        row = blocks.take([at], axis)
        faces = [summaries[block].faces[axis, end].shifted(starts[block]) for block in row.ravel().tolist()]
        return Face(*(_join(list(parts), row.shape) for parts in zip(*faces, strict=True)))

    numbered = list(zip(summaries, starts, strict=False))
    links = [Links(summary.links.levels, summary.links.ends + start) for summary, start in numbered]
    for axis, n_rows in enumerate(grid):
        for at in range(1, n_rows):
            links += link_faces(plane(axis, at - 1, -1), plane(axis, at, 0), axis, connectivity)
    levels, order = sort_descending(
        levels := np.concatenate([summary.layers.levels for summary in summaries]),
        np.arange(len(levels), dtype=np.int64),
    )
    layers = Layers(
        levels,
        np.concatenate([summary.layers.hills + start for summary, start in numbered]).take(order),
        np.concatenate([summary.layers.areas for summary in summaries]).take(order),
    )
    faces = {(axis, end): plane(axis, end, end) for axis, end in sides}
    all_links = Links.join(links).sorted()
    cutoffs, summary = find_cutoffs(layers, all_links, starts[-1], threshold, faces)
    cuts = starts[1:-1]
    return list(map(Cutoffs, np.split(cutoffs.levels, cuts), np.split(cutoffs.follows, cuts))), summary


def _join(parts: list[NDArray[Any]], grid: tuple[int, ...]) -> NDArray[Any]:
    """`numpy.block` for parts listed in C order, without its checks, which would take most of the time."""
    for axis, count in reversed(list(enumerate(grid))):
        if count > 1:
            parts = [np.concatenate(parts[at : at + count], axis) for at in range(0, len(parts), count)]
    return parts[0]
