"""The components of one tree that are objects, and the evidence that they are not the background."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..._core.arrays import Floats
from ..._core.border import border_pixels
from ..._core.image import Image
from ..._kernels.tree.objects import best_nodes
from .._component_tree import component_tree
from .edges import Edges
from .levels import Levels
from .lightness import blur_fully, divergence

# Each object pays for this much more outline than it has, in blurs, since short ones are steep by chance.
OVERHEAD = 3.0
# Nested components compete by their score times their thickness to this power, so that a textured object
# beats the long outlines of its own relief.
THICKNESS = 0.2
# An object rises above its outline by at least the threshold slope over this many blurs.
LEAST_HEIGHT = 1.0
# The share of the objects' pixels that keep their level when dim neighbours are sought.
UNDIMMED = 0.8


class Selection(NamedTuple):
    """The objects of one polarity."""

    polarity: str
    labels: NDArray[np.int32]
    # How good an outline each has.
    scores: NDArray[np.float64]


def select_components(
    flat: Floats, levels: Levels, edges: Edges, polarity: str, connectivity: int, n_jobs: int
) -> Selection:
    """The components, none inside another, whose outlines drop the most beyond the threshold slope."""
    values = flat if polarity == "top" else -flat
    # Finer levels would move no edge by a pixel, and multiply the nodes.
    unit = np.float32(max(edges.threshold / 2, float(np.ptp(values)) / 65000))
    keys = np.rint((values - values.min()) / unit).astype(np.uint16)
    tree = component_tree(Image(keys, levels.valid), "top", connectivity, n_jobs=n_jobs)
    # A ragged outline through noise drops at every step, but not in a more blurred image.
    values = blur_fully(values, levels, edges)
    # With a ceiling, one very steep stretch does not pay for a long outline that follows no edge.
    drops = tree.accumulate_pixels(divergence(values, levels.valid, max(edges.ceiling, 2 * edges.threshold)))
    # A root has no outline, and so no score.
    outline = tree.perimeter - tree.border
    overhead = OVERHEAD * edges.sigma ** (flat.ndim - 1) if flat.ndim > 1 else 0
    scores = drops - edges.threshold * (outline + overhead)
    # A gap among objects of the other polarity has steep sides in places, but is level with the background.
    scores[tree.height < LEAST_HEIGHT * edges.threshold * edges.sigma / unit] = 0
    # What holds most of the image's border is background, though it has every object's outline.
    inland = (1 - tree.border / tree.propagate(tree.border, "max")) ** 2
    best = best_nodes(tree.parent, scores * inland * (tree.area / tree.perimeter) ** THICKNESS)
    best &= tree.propagate(best, "sum") == 1
    return Selection(polarity, np.asarray(tree.labels(best)), scores[best])


def with_dim_neighbours(
    labels: NDArray[np.int32], values: Floats, levels: Levels, edges: Edges, connectivity: int, n_jobs: int
) -> NDArray[np.int32]:
    """The objects, bright in `values`, and those that appear once the brightest are dimmed to the rest.

    A dim object in the glow of a bright one is in no component without it, and the bright one's own outline
    is the steeper.
    """
    inside = labels > 0
    if not inside.any():
        return labels
    dimmed = np.minimum(values, np.float32(np.quantile(values[inside], UNDIMMED)))
    inside |= select_components(dimmed, levels, edges, "top", connectivity, n_jobs).labels > 0
    return label_pixels(inside, connectivity)


def select_level(levels: Levels, polarity: str, connectivity: int) -> Selection:
    """The components of a binary image, which leaves nothing to choose."""
    inside = levels.values == (polarity == "top")
    labels = label_pixels(inside if levels.valid is None else inside & levels.valid, connectivity)
    outlines = divergence(inside.astype(np.float32), levels.valid)
    return Selection(polarity, labels, np.bincount(labels.ravel(), outlines.ravel())[1:].astype(float))


def label_pixels(inside: NDArray[np.bool_], connectivity: int) -> NDArray[np.int32]:
    """Number the connected sets of pixels, in the order of their first."""
    structure = ndimage.generate_binary_structure(inside.ndim, connectivity)
    return ndimage.label(inside, structure, np.int32)[0]


def evidence(selection: Selection, counts: NDArray[np.bool_], valid: NDArray[np.bool_] | None) -> float:
    """The total score of the objects that count, as far as they look like objects.

    The background has the same outlines, and as great a score, but it reaches across the image and holds its
    border. The relief within objects is of both polarities, so larger components weigh a little more.
    """
    labels, border = selection.labels, border_pixels(selection.labels.shape, valid)
    on_border = np.bincount(labels[border], minlength=len(counts) + 1)[1:]
    whole_box: Any
    whole_border: Any
    if valid is None:
        whole_box, whole_border = labels.size, np.count_nonzero(border)
    else:
        # Each region that a mask leaves is an image of its own.
        regions, home = label_pixels(valid, labels.ndim), np.zeros(len(counts) + 1, np.int32)
        home[labels] = regions
        whole_box, whole_border = _box_sizes(regions)[home[1:] - 1], np.bincount(regions[border])[home[1:]]
    weights = (1 - _box_sizes(labels) / whole_box) * (1 - on_border / whole_border) ** 2
    # A signal's background is in pieces too, and only its greater length gives it away.
    weights *= np.bincount(labels.ravel())[1:] ** (THICKNESS if labels.ndim > 1 else -THICKNESS)
    return float((selection.scores * weights)[counts].sum())


def _box_sizes(labels: NDArray[np.integer]) -> NDArray[np.int64]:
    boxes = ndimage.find_objects(labels)
    return np.array([math.prod(side.stop - side.start for side in box) for box in boxes], np.int64)
