"""The outlines of a 2-D label image, and colours that differ between objects that touch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ._drawing import COLOURS

# The palette without black, ordered so that the first few are the least alike.
OUTLINE_COLOURS = tuple(COLOURS[index] for index in (1, 4, 3, 2, 6, 0, 5))
# Each pixel beside the one below it, and beside the one to its right.
_NEIGHBOURS = (np.s_[:-1, :], np.s_[1:, :]), (np.s_[:, :-1], np.s_[:, 1:])


def outermost_pixels(labels: NDArray[Any]) -> NDArray[np.bool_]:
    """The pixels of objects that share a side with the background or with another object."""
    differs = np.zeros(labels.shape, bool)
    for here, there in _NEIGHBOURS:
        step = labels[here] != labels[there]
        differs[here] |= step
        differs[there] |= step
    return differs & (labels > 0)


def colour_objects(labels: NDArray[Any], outlined: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """A map with 0 off the outlines, and on them the number of the object's colour, from 1.

    The colouring is greedy: the objects with the most neighbours choose first, and each takes the first
    colour that the fewest of its neighbours have.
    """
    names, owners = np.unique(labels[outlined], return_inverse=True)
    pairs = []
    for here, there in _NEIGHBOURS:
        touch = outlined[here] & outlined[there] & (labels[here] != labels[there])
        pairs.append(np.searchsorted(names, [labels[here][touch], labels[there][touch]]))
    first, second = np.hstack(pairs)
    graph = sparse.csr_array((np.ones(len(first), bool), (first, second)), (len(names), len(names)))
    graph = graph + graph.T
    degrees = np.diff(graph.indptr)
    # An object that has yet to choose has colour 0.
    colours = (degrees == 0).astype(np.uint8)
    for index in np.argsort(-degrees, kind="stable")[: np.count_nonzero(degrees)]:
        taken = colours[graph.indices[graph.indptr[index] : graph.indptr[index + 1]]]
        colours[index] = 1 + np.bincount(taken, minlength=len(OUTLINE_COLOURS) + 1)[1:].argmin()
    outlines = np.zeros(labels.shape, np.uint8)
    outlines[outlined] = colours[owners]
    return outlines
