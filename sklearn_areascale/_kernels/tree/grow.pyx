"""Grow the component tree from hills and links, by joining them from the highest level down.

A level's links are added before its pixels. Invariant: the sets of hills are then the components at that
level, and each knows its *latest* node, the outermost that it has so far. A pixel whose set has no node at
its level yet starts one, which becomes the parent of the latest. When two sets join, their latest nodes are
siblings: they will share a parent that does not exist yet.

Example: the signal 9 3 5 has the hills A = (9, 3) and B = (5), linked at level 3. The pixels 9 and 5 start
the nodes 0 and 1. The link makes those siblings, and the pixel 3 starts node 2, the parent of both.
"""

import numpy as np

from ..common cimport check_interrupt, choose, index_t, key_t, prefetch
from ..rings cimport Rings, join

cdef enum:
    BATCH = 64
    PIXELS_BETWEEN_INTERRUPTS = 1048576


cdef struct Growth:
    Rings rings
    # For each root: its latest node, or -1 before its first pixel.
    index_t* latest
    # For each node: its first pixel, and the node that was its set's latest before it.
    index_t* first_pixel
    index_t* first_child
    index_t n_nodes
    # Pairs of a node and a later sibling.
    index_t* siblings
    Py_ssize_t n_siblings


def grow_tree(
    const key_t[::1] levels,
    index_t[::1] pixels,
    const key_t[::1] link_levels,
    const index_t[:, ::1] link_ends,
    index_t[::1] label,
    index_t n_hills,
):
    """Return (parent, first pixel) of each node, and turn `label` from the pixels' hills into their nodes.

    Pixels and links come sorted, highest first, and nodes are numbered in the order of their first pixels.
    Those are written over the `pixels` that have been read.
    """
    cdef Py_ssize_t n_pixels = pixels.shape[0], n_links = link_levels.shape[0]
    if not n_pixels:
        return np.empty(0, np.int32), np.empty(0, np.int32)
    cdef index_t[::1] root_of = np.arange(n_hills, dtype=np.int32)
    cdef index_t[::1] next_member = root_of.base.copy()
    cdef index_t[::1] n_members = np.ones(n_hills, np.int32)
    cdef index_t[::1] latest = np.full(n_hills, -1, np.int32)
    cdef index_t[::1] first_child = np.empty(n_pixels, np.int32)
    cdef index_t[:, ::1] siblings = np.empty((n_hills, 2), np.int32)
    cdef Growth growth = Growth(Rings(&root_of[0], &next_member[0], &n_members[0]), &latest[0],
                                &pixels[0], &first_child[0], 0, &siblings[0, 0], 0)
    cdef const key_t* first_level = NULL
    cdef const index_t* first_end = NULL
    if n_links:
        first_level, first_end = &link_levels[0], &link_ends[0, 0]
    with nogil:
        add_all(&growth, &levels[0], &pixels[0], n_pixels, first_level, first_end, n_links, &label[0])
    # The first slot absorbs the writes to node -1.
    cdef index_t[::1] parent = np.full(<Py_ssize_t>growth.n_nodes + 1, -1, np.int32)
    with nogil:
        find_parents(&growth, &parent[0] + 1)
    return parent.base[1:], pixels.base[:growth.n_nodes].copy()


cdef int add_all(
    Growth* growth, const key_t* levels, const index_t* pixels, Py_ssize_t n_pixels, const key_t* link_levels,
    const index_t* ends, Py_ssize_t n_links, index_t* label,
) except -1 nogil:
    cdef const index_t* root_of = growth.rings.root_of
    cdef Py_ssize_t live[BATCH]
    cdef Py_ssize_t done = 0, start = 0, i, link, n_live, root
    while start < n_links:
        # List, without a branch, the few links that join two different sets.
        n_live = 0
        for link in range(start, min(start + BATCH, n_links)):
            live[n_live] = link
            n_live += root_of[ends[2 * link]] != root_of[ends[2 * link + 1]]
        if sizeof(key_t) > 2:
            for i in range(2 * min(start + BATCH, n_links), 2 * min(start + 2 * BATCH, n_links)):
                prefetch(root_of, 4 * <Py_ssize_t>ends[i])
            for i in range(2 * n_live):
                root = root_of[ends[2 * live[i // 2] + i % 2]]
                prefetch(growth.latest + root, 0)
                prefetch(growth.rings.n_members + root, 0)
                prefetch(growth.rings.next_member + root, 0)
        for i in range(n_live):
            link = live[i]
            if levels[done] > link_levels[link]:
                done = add_pixels(growth, levels, pixels, done, n_pixels, link_levels + link, label)
            add_link(growth, root_of[ends[2 * link]], root_of[ends[2 * link + 1]])
        start += BATCH
    add_pixels(growth, levels, pixels, done, n_pixels, <const key_t*>NULL, label)
    return 0


cdef inline void add_link(Growth* growth, index_t a, index_t b) noexcept nogil:
    if a == b:
        return
    cdef index_t earlier = min(growth.latest[a], growth.latest[b])
    cdef index_t later = max(growth.latest[a], growth.latest[b])
    growth.siblings[2 * growth.n_siblings], growth.siblings[2 * growth.n_siblings + 1] = earlier, later
    growth.n_siblings += 1
    growth.latest[a] = growth.latest[b] = later
    join(&growth.rings, a, b)


cdef inline Py_ssize_t add_pixels(
    Growth* growth, const key_t* levels, const index_t* pixels, Py_ssize_t i, Py_ssize_t n,
    const key_t* floor, index_t* label,
) except -1 nogil:
    """Add the pixels from `i` on that are above the `floor`, if there is one, and return where they end."""
    cdef const index_t* root_of = growth.rings.root_of
    cdef index_t* latest = growth.latest
    cdef index_t* first_pixel = growth.first_pixel
    cdef index_t* first_child = growth.first_child
    cdef index_t n_nodes = growth.n_nodes, level_start, pixel, root, node
    cdef key_t level
    cdef bint is_new
    while i < n and (floor == NULL or levels[i] > floor[0]):
        level, level_start = levels[i], n_nodes
        while i < n and levels[i] == level:
            if sizeof(key_t) > 2:
                # Trees of so many levels are not built in strips, so their hills outgrow the cache too.
                prefetch(label, 4 * <Py_ssize_t>pixels[min(i + 48, n - 1)])
                prefetch(root_of, 4 * <Py_ssize_t>label[pixels[min(i + 24, n - 1)]])
                prefetch(latest, 4 * <Py_ssize_t>root_of[label[pixels[min(i + 8, n - 1)]]])
            else:
                prefetch(label, 4 * <Py_ssize_t>pixels[min(i + 16, n - 1)])
            pixel = pixels[i]
            root = root_of[label[pixel]]
            node = latest[root]
            # These two are overwritten unless the pixel starts a node.
            first_pixel[n_nodes], first_child[n_nodes] = pixel, node
            is_new = node < level_start
            label[pixel] = latest[root] = choose(is_new, n_nodes, node)
            n_nodes += is_new
            i += 1
            if i % PIXELS_BETWEEN_INTERRUPTS == 0:
                check_interrupt()
    growth.n_nodes = n_nodes
    return i


cdef void find_parents(const Growth* growth, index_t* parent) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(growth.n_nodes):
        parent[growth.first_child[i]] = <index_t>i
    # A later sibling's own parent is settled by a later pair.
    for i in range(growth.n_siblings - 1, -1, -1):
        parent[growth.siblings[2 * i]] = parent[growth.siblings[2 * i + 1]]
