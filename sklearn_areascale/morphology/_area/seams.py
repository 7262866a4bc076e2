"""Open an image block by block, exactly, by merging what the blocks report about their seams.

A block's summary holds its faces, and how the components that touch them grow until they reach the
threshold. The summaries of a grid of blocks merge into a summary of the whole grid, so the same step joins
tiles into a chunk and chunks into an image.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.grid import neighbour_steps
from ..._core.image import MAX_PIXELS
from ..._core.keys import Keys
from ..._kernels.area.sweep import sweep
from ..._kernels.sorting import sort_descending
from .._hills import Indices, Links, label_hills

# An axis, and 0 for the first face along it or -1 for the last.
Side = tuple[int, int]


class Masses(NamedTuple):
    """The areas that hills gain at each level."""

    levels: Keys
    hills: Indices
    # None if each is one pixel.
    areas: NDArray[np.int64] | None


class Face(NamedTuple):
    """The outermost pixels on one side of a block."""

    keys: Keys
    # -1 where masked.
    hills: Indices


class Summary(NamedTuple):
    """All that the rest of the image needs to know of a block. Its hills are the block's ports."""

    n_ports: int
    masses: Masses
    links: Links
    faces: dict[Side, Face]


class Caps(NamedTuple):
    """Where a block's hills are cut off, as far as the block itself can tell."""

    levels: Keys
    # The port whose cap may be lower still, or -1.
    ports: Indices

    def given(self, port_caps: Keys | None) -> Keys:
        """The final caps, once those of the ports are known."""
        if port_caps is None:
            return self.levels
        unbounded = np.array([np.iinfo(port_caps.dtype).max], dtype=port_caps.dtype)
        return np.minimum(self.levels, np.concatenate([port_caps, unbounded]).take(self.ports))


def inner_sides(index: tuple[int, ...], grid: tuple[int, ...]) -> list[Side]:
    """The sides on which the block at `index` meets another block of the grid."""
    firsts = [(axis, 0) for axis, at in enumerate(index) if at > 0]
    return firsts + [(axis, -1) for axis, at in enumerate(index) if at < grid[axis] - 1]


def find_caps(
    masses: Masses, links: Links, n_hills: int, threshold: int, faces: dict[Side, Face]
) -> tuple[Caps, Summary]:
    """Sweep sorted masses and links, leaving open the hills that lie on `faces`."""
    # The spare last element is where the -1 of masked pixels points.
    ports = np.full(n_hills + 1, -1, dtype=np.int32)
    n_ports = 0
    if faces:
        ports[np.concatenate([face.hills for face in faces.values()], axis=None)] = 0
        on_faces = np.flatnonzero(ports[:-1] == 0)
        n_ports = len(on_faces)
        ports[on_faces], ports[-1] = np.arange(n_ports), -1
    port_faces = {side: Face(face.keys, ports.take(face.hills)) for side, face in faces.items()}
    levels, log = sweep(*masses, *links, ports[:-1], n_ports, threshold)
    return Caps(levels, ports[:-1]), Summary(n_ports, Masses(*log[:3]), Links(*log[3:]), port_faces)


def summarise_tile(
    keys: Keys,
    valid: NDArray[np.bool_] | None,
    connectivity: int,
    threshold: int,
    sides: list[Side],
    hills: Indices,
) -> tuple[Caps, Summary]:
    """Label a tile's `hills`; return their caps, and the tile's summary with seams on the given `sides`."""
    n_hills, links = label_hills(keys, valid, connectivity, hills)
    links = links.sorted()
    faces = {}
    for axis, end in sides:
        on_face = hills.take([end], axis)
        if valid is not None:
            on_face[~valid.take([end], axis)] = -1
        faces[axis, end] = Face(keys.take([end], axis), on_face)
    masses = Masses(*sort_descending(keys.reshape(-1), hills.reshape(-1)), None)
    return find_caps(masses, links, n_hills, threshold, faces)


def merge_summaries(
    summaries: list[Summary], grid: tuple[int, ...], connectivity: int, threshold: int, sides: list[Side]
) -> tuple[list[Caps], Summary]:
    """Join a grid of blocks, listed in C order, into one block with seams on the given `sides`.

    Returns the caps of each block's ports, and the summary of the whole.
    """
    starts = np.cumsum([0, *(summary.n_ports for summary in summaries)]).tolist()
    if starts[-1] > MAX_PIXELS:
        raise ValueError(f"The seams hold more than {MAX_PIXELS:,} components. Use larger chunks.")
    blocks = np.arange(len(summaries)).reshape(grid)

    def plane(axis: int, at: int, end: int) -> Face:
        """The faces of one layer of blocks, side by side."""
        layer = blocks.take([at], axis)
        faces = {block: summaries[block].faces[axis, end] for block in layer.ravel().tolist()}
        keys = [face.keys for face in faces.values()]
        ports = [np.where(own < 0, own, own + starts[block]) for block, (_, own) in faces.items()]
        return Face(_join(keys, layer.shape), _join(ports, layer.shape))

    numbered = list(zip(summaries, starts, strict=False))
    links = [Links(summary.links.levels, summary.links.ends + start) for summary, start in numbered]
    for axis, n_layers in enumerate(grid):
        for at in range(1, n_layers):
            links += _link_faces(plane(axis, at - 1, -1), plane(axis, at, 0), axis, connectivity)
    levels, order = sort_descending(
        levels := np.concatenate([summary.masses.levels for summary in summaries]),
        np.arange(len(levels), dtype=np.int64),
    )
    masses = Masses(
        levels,
        np.concatenate([summary.masses.hills + start for summary, start in numbered]).take(order),
        np.concatenate([summary.masses.areas for summary in summaries]).take(order),
    )
    faces = {(axis, end): plane(axis, end, end) for axis, end in sides}
    all_links = Links(*map(np.concatenate, zip(*links, strict=True))).sorted()
    caps, summary = find_caps(masses, all_links, starts[-1], threshold, faces)
    cuts = starts[1:-1]
    return list(map(Caps, np.split(caps.levels, cuts), np.split(caps.ports, cuts))), summary


def _join(parts: list[NDArray[Any]], grid: tuple[int, ...]) -> NDArray[Any]:
    """`numpy.block` for parts listed in C order, without its checks, which would take most of the time."""
    for axis, count in reversed(list(enumerate(grid))):
        if count > 1:
            parts = [np.concatenate(parts[at : at + count], axis) for at in range(0, len(parts), count)]
    return parts[0]


def _link_faces(before: Face, after: Face, axis: int, connectivity: int) -> list[Links]:
    """A link for each pair of unmasked neighbours across a seam."""
    steps = neighbour_steps(before.keys.ndim, connectivity)
    window = {-1: slice(1, None), 0: slice(None), 1: slice(None, -1)}
    links = []
    for step in steps[steps[:, axis] == 1].tolist():
        step[axis] = 0
        here: Any = tuple(window[move] for move in step)
        there: Any = tuple(window[-move] for move in step)
        a, b = before.hills[here], after.hills[there]
        unmasked = (a >= 0) & (b >= 0)
        levels = np.minimum(before.keys[here], after.keys[there])
        links.append(Links(levels[unmasked], np.stack([a[unmasked], b[unmasked]], axis=1)))
    return links
