"""Join the trees of an image's strips into the tree of the whole.

A node whose component touches no seam is a node of the whole tree as it is. The other, *seam nodes* are a
smaller problem of the same form: each is a hill of one pixel, linked to its parent and across the seams.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..._core.keys import Keys
from ..._core.threads import Mapper
from ..._kernels.sorting import number_in_order, sort_descending
from ..._kernels.tree.grow import grow_tree
from .._hills import Face, Indices, Links, link_faces
from .._look_up import look_up
from .passes import accumulate


class Nodes(NamedTuple):
    """The bare tree. Nodes are in order of level, from the leaves' end, and then of their first pixels."""

    # For each pixel, in the image's shape: the smallest component that holds it, or -1 if it is masked.
    node_map: Indices
    # For each node: the next larger component, or -1 at a root.
    parent: Indices
    # The flat index of the first pixel at the node's own level.
    pixel: Indices


class _Seams(NamedTuple):
    """A strip's seam nodes, numbered among themselves."""

    nodes: Indices
    to_parents: Links
    first_row: Face
    last_row: Face


def join_strips(
    keys: Keys, node_map: Indices, cuts: list[slice], strips: list[Nodes], connectivity: int, mapper: Mapper
) -> Nodes:
    """`strips` are the trees of the rows in `cuts`. Their maps, parts of `node_map`, are rewritten."""
    # Until the end, nodes are counted strip after strip.
    starts = np.cumsum([0, *(len(strip.parent) for strip in strips)]).tolist()
    own = [slice(*ends) for ends in pairwise(starts)]
    levels = np.empty(starts[-1], keys.dtype)

    def find_seams(at: int) -> _Seams:
        look_up(keys[cuts[at]].reshape(-1), strips[at].pixel, out=levels[own[at]])
        return _find_seams(keys[cuts[at]], strips[at], levels[own[at]])

    seams = list(mapper(find_seams, range(len(strips))))
    seam_nodes = np.concatenate([seam.nodes + start for seam, start in zip(seams, starts, strict=False)])
    stages = [
        lambda: _merge_seams(seams, levels[seam_nodes], connectivity),
        lambda: sort_descending(levels, np.arange(len(levels), dtype=np.int32)),
    ]
    merged, (_, order) = mapper(lambda stage: stage(), stages)
    # Of the seam nodes that became one, the first represents them all.
    firsts = seam_nodes[merged.pixel]
    stays = np.ones(len(levels), bool)
    stays[seam_nodes], stays[firsts] = False, True
    number = number_in_order(order, stays.view(np.uint8))
    number[seam_nodes] = number[firsts][merged.node_map]
    parent, pixel = np.empty((2, np.count_nonzero(stays)), np.int32)

    def renumber(at: int) -> None:
        strip, numbers, kept = strips[at], number[own[at]], stays[own[at]]
        slots = numbers[kept].astype(np.intp)
        parent[slots] = look_up(numbers, strip.parent[kept], fill=-1)
        pixel[slots] = strip.pixel[kept] + cuts[at].start * keys[0].size
        look_up(numbers, strip.node_map, fill=-1, out=strip.node_map)

    list(mapper(renumber, range(len(strips))))
    parent[number[firsts]] = look_up(number[firsts], merged.parent, fill=-1)
    return Nodes(node_map, parent, pixel)


def _find_seams(keys: Keys, strip: Nodes, levels: Keys) -> _Seams:
    # The spare last slots are where the -1 of masked pixels and of roots' parents points.
    touches = np.zeros(len(levels) + 1, bool)
    touches[strip.node_map[[0, -1]]] = True
    nodes = np.flatnonzero(accumulate(strip.parent, touches[:-1], "max")).astype(np.int32)
    number = np.full(len(levels) + 1, -1, np.int32)
    number[nodes] = np.arange(len(nodes))
    children = nodes[strip.parent[nodes] >= 0]
    parents = strip.parent[children]
    faces = (Face(keys[[end]], number[strip.node_map[[end]]]) for end in (0, -1))
    return _Seams(nodes, Links(levels[parents], np.column_stack([number[children], number[parents]])), *faces)


def _merge_seams(seams: list[_Seams], levels: Keys, connectivity: int) -> Nodes:
    """The tree whose pixels are the seam nodes, strip after strip."""
    links, start, above = [], 0, None
    for seam in seams:
        links.append(Links(seam.to_parents.levels, seam.to_parents.ends + start))
        if above is not None:
            links += link_faces(above, seam.first_row.shifted(start), 0, connectivity)
        above, start = seam.last_row.shifted(start), start + len(seam.nodes)
    merged = np.arange(start, dtype=np.int32)
    order = sort_descending(levels, merged)
    return Nodes(merged, *grow_tree(*order, *Links.join(links).sorted(), merged, start))
