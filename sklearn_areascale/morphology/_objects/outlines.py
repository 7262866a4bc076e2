"""Draw chosen candidates at the image's resolution, with their outlines at the edge and no pinholes."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..._core.arrays import Floats
from ..._core.border import border_pixels
from ..._core.grid import padded_grid
from ..._core.threads import Mapper
from ..._kernels.objects.outlines import SPARE, find_moves
from .._hills import Indices
from .._look_up import look_up
from .candidates import Candidates
from .nodes.octaves import FINE, Octave
from .zones import count_labels, label_zones

# The most pixels that an outline moves in each octave, and how far to each side levels are compared.
N_MOVES, REACH = 4, 2
# An outline lies this far up from the background's level to the object's: just under half, since objects vary
# more than their background.
SHARE = 0.48
# The weight of a smooth outline against the levels.
STIFFNESS = 2.0
# A hole that is under this share as thick as the object around it is a shadow in its relief.
PINHOLE = 0.4
# Pixels in one call of the kernel, so that Ctrl-C is heard.
_BLOCK = 2**20


def draw(octaves: Sequence[Octave], chosen: Candidates, painted: Indices, mapper: Mapper = map) -> Indices:
    """Each object enters in its own octave, and its outline is moved in that one and in every finer one.

    `painted` is overwritten.
    """
    canvas, signs = chosen.canvas, np.append([0], chosen.sign).astype(np.float32)
    painted, start = painted.reshape(canvas.shape), chosen.octave.max(initial=0)
    labels, last = np.zeros(octaves[start].shape, np.int32), octaves[start].block
    for octave in octaves[start::-1]:
        for axis in np.flatnonzero(np.not_equal(last, octave.block))[::-1]:
            labels = labels.repeat(2, axis)
        own = painted[canvas.image][*(np.s_[::n] for n in octave.block)]
        # Only the finer octaves need the canvas, so the last can work on it.
        own = own.copy() if octave.number else own
        is_earlier = np.append(True, chosen.octave != octave.number)
        np.copyto(own, labels[*map(slice, octave.shape)], where=look_up(is_earlier, own))
        del labels
        labels, last = move_outlines(own, octave, signs, mapper), octave.block
    return np.ascontiguousarray(labels)


def move_outlines(labels: Indices, octave: Octave, signs: Floats, mapper: Mapper = map) -> Indices:
    """The labels are changed in place."""
    grid = padded_grid(labels.shape, 1, REACH)
    padded = grid.pad(
        labels if octave.valid is None else np.where(octave.valid, labels, -1), -1, np.int32, SPARE
    )
    # The window is a cube in space, so it does not reach across very thick slices.
    reaches = np.minimum(
        np.rint(REACH * octave.sides.min() / octave.sides).astype(int), np.array(labels.shape) - 1
    )
    offsets = [
        stride * np.arange(-reach, reach + 1) for stride, reach in zip(grid.strides, reaches, strict=True)
    ]
    window = np.asarray(sum(np.ix_(*offsets)))
    rows, neighbours = np.ravel(window[..., 0]), np.intersect1d(grid.neighbours, window).astype(np.intp)
    unsettled = _beside_a_change(padded == 0, neighbours[neighbours > 0])
    levels = grid.pad(octave.maps[..., FINE], 0, np.float32, SPARE)

    def moves_from(start: int) -> tuple[NDArray[np.intp], Indices]:
        pixels = start + np.flatnonzero(unsettled[start : start + _BLOCK])
        return find_moves(padded, levels, pixels, neighbours, rows, window.shape[-1], signs, SHARE, STIFFNESS)

    for _ in range(N_MOVES):
        found = list(mapper(moves_from, range(0, len(padded), _BLOCK)))
        moves, targets = map(np.concatenate, zip(*found, strict=True))
        padded[moves] = targets
        # An outline goes on only where it has just moved.
        unsettled[:] = False
        for offset in neighbours:
            unsettled[moves + offset] = True
    return np.maximum(grid.inside(padded), 0, out=labels)


def _beside_a_change(flags: NDArray[np.bool_], steps: NDArray[np.intp]) -> NDArray[np.bool_]:
    found = np.zeros_like(flags)
    for step in steps:
        differs = flags[step:] != flags[:-step]
        found[step:] |= differs
        found[:-step] |= differs
    return found


def fill_pinholes(labels: Indices, valid: NDArray[np.bool_] | None) -> Indices:
    """Give each small hole to the object that surrounds it. A gap in a signal is no hole."""
    if labels.ndim == 1:
        return labels
    holes = label_zones(labels, labels == 0 if valid is None else (labels == 0) & valid, 1)
    areas, hole_areas = count_labels(labels), count_labels(holes)
    lowest, highest = np.full(len(hole_areas), len(areas), np.int32), np.zeros(len(hole_areas), np.int32)
    for axis in range(labels.ndim):
        here, there = _across_faces(labels, axis)
        for hole, label in ((holes.take(here), labels.take(there)), (holes.take(there), labels.take(here))):
            np.minimum.at(lowest, hole, np.where(label > 0, label, len(areas)))
            np.maximum.at(highest, hole, label)
    is_filled = (lowest == highest) & (
        hole_areas / _faces(holes) < PINHOLE * (areas / _faces(labels))[highest]
    )
    is_filled[0] = is_filled[holes[border_pixels(labels.shape, valid)]] = False
    return labels + look_up(highest * is_filled, holes)


def _across_faces(labels: Indices, axis: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The flat indices of the pixels whose next along the axis has another label, and of those next ones."""
    flat, step = labels.ravel(), math.prod(labels.shape[axis + 1 :])
    here = np.flatnonzero(flat[:-step] != flat[step:])
    here = here[here // step % labels.shape[axis] < labels.shape[axis] - 1]
    return here, here + step


def _faces(labels: Indices) -> NDArray[np.intp]:
    """Each label's perimeter, or 1 if it has no pixels."""
    # Each run of pixels along an axis has two ends.
    starts = [labels.take(0, axis).ravel() for axis in range(labels.ndim)]
    starts += [labels.take(_across_faces(labels, axis)[1]) for axis in range(labels.ndim)]
    return np.maximum(2 * np.bincount(np.concatenate(starts)), 1)
