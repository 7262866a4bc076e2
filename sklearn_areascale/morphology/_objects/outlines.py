"""Draw chosen candidates at the image's resolution, with their outlines at the edge and no pinholes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..._core.arrays import Doubles, Floats
from ..._core.border import border_pixels
from ..._core.grid import padded_grid
from ..._kernels.objects.outlines import find_moves
from .._hills import Indices
from .candidates import Candidates
from .nodes.octaves import FINE, Octave

# The most pixels that an outline moves in each octave, and how far to each side levels are compared.
N_MOVES, REACH = 4, 2
# An outline lies this far up from the background's level to the object's: just under half, since objects vary
# more than their background.
SHARE = 0.45
# The weight of a smooth outline against the levels.
STIFFNESS = 3.0
# A hole that is under this share as thick as the object around it is a shadow in its relief.
PINHOLE = 0.4
# Pixels in one call of the kernel, so that Ctrl-C is heard.
_BLOCK = 2**20


def draw(octaves: Sequence[Octave], chosen: Candidates, painted: Indices) -> Indices:
    """Each object enters in its own octave, and its outline is moved in that one and in every finer one."""
    canvas, signs = chosen.canvas, np.append(0, chosen.sign).astype(np.float32)
    home, painted = np.append(-1, chosen.octave), painted.reshape(canvas.shape)
    start = max(home.max(), 0)
    labels, last = np.zeros(octaves[start].shape, np.int32), octaves[start].block
    for octave in octaves[start::-1]:
        for axis, (step, side) in enumerate(
            zip(np.floor_divide(last, octave.block), octave.shape, strict=True)
        ):
            labels = labels.take(np.arange(side) // step, axis)
        own = painted[
            tuple(slice(0, side * step, step) for side, step in zip(octave.shape, octave.block, strict=True))
        ]
        labels = np.where(home[own] == octave.number, own, labels)
        labels, last = move_outlines(labels, octave, signs), octave.block
    return labels


def move_outlines(labels: Indices, octave: Octave, signs: Floats) -> Indices:
    grid = padded_grid(labels.shape, 1, REACH)
    padded = grid.pad(labels if octave.valid is None else np.where(octave.valid, labels, -1), -1, np.int32)
    levels = grid.pad(octave.maps[..., FINE], 0, np.float32)
    reaches = np.minimum(REACH, np.array(labels.shape) - 1)
    offsets = [
        stride * np.arange(-reach, reach + 1) for stride, reach in zip(grid.strides, reaches, strict=True)
    ]
    window, neighbours = np.ravel(sum(np.ix_(*offsets))).astype(np.intp), grid.neighbours.astype(np.intp)
    unsettled = padded >= 0
    for _ in range(N_MOVES):
        found = [
            find_moves(
                padded,
                levels,
                start + np.flatnonzero(unsettled[start : start + _BLOCK]),
                neighbours,
                window,
                signs,
                SHARE,
                STIFFNESS,
            )
            for start in range(0, len(padded), _BLOCK)
        ]
        moves, targets = map(np.concatenate, zip(*found, strict=True))
        padded[moves] = targets
        # Only a pixel whose window has changed can change its side.
        unsettled[:] = False
        for offset in window:
            unsettled[moves + offset] = True
    return grid.inside(padded).clip(0)


def fill_pinholes(labels: Indices, valid: NDArray[np.bool_] | None) -> Indices:
    """Give each small hole to the object that surrounds it. A gap in a signal is no hole."""
    if labels.ndim == 1:
        return labels
    holes, n_holes = ndimage.label(labels == 0 if valid is None else (labels == 0) & valid)
    lowest, highest = np.full(n_holes + 1, labels.max()), np.zeros(n_holes + 1, np.int32)
    for axis in range(labels.ndim):
        inner, outer = np.moveaxis(holes, axis, 0), np.moveaxis(labels, axis, 0)
        for here, there in ((inner[1:], outer[:-1]), (inner[:-1], outer[1:])):
            touch = (here > 0) & (there > 0)
            np.minimum.at(lowest, here[touch], there[touch])
            np.maximum.at(highest, here[touch], there[touch])
    is_filled = (lowest == highest) & (_thickness(holes) < PINHOLE * _thickness(labels)[highest])
    is_filled[holes[border_pixels(labels.shape, valid)]] = False
    return labels + (highest * is_filled)[holes]


def _thickness(labels: Indices) -> Doubles:
    """Each label's area over its perimeter."""
    areas = np.bincount(labels.ravel())
    faces = np.zeros(len(areas))
    for axis in range(labels.ndim):
        lines = np.moveaxis(labels, axis, 0)
        # Each run of pixels along the axis has two ends.
        starts = np.append(lines[0], lines[1:][lines[1:] != lines[:-1]])
        faces += 2 * np.bincount(starts, minlength=len(areas))
    return areas / faces.clip(1)
