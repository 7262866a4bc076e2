"""Grow the component tree from hills and links, by union-find from the highest level down."""

import numpy as np

from ..common cimport choose, find_root, index_t, key_t


def grow_tree(
    const key_t[::1] levels,
    const index_t[::1] pixels,
    const key_t[::1] link_levels,
    const index_t[:, ::1] link_ends,
    index_t[::1] label,
    index_t n_hills,
):
    """Return (parent, pixel, area) of each node, and turn `label` from the pixels' hills into their nodes.

    Pixels and links come sorted, highest first. A level's links are taken before its pixels, so each
    component gets one node at each level where it has pixels of its own, and none needs merging later.
    """
    cdef Py_ssize_t n_pixels = pixels.shape[0], n_links = link_levels.shape[0], i, link = 0
    cdef index_t[::1] root_of = np.arange(n_hills, dtype=np.int32)
    cdef index_t[::1] size = np.zeros(n_hills, np.int32)
    # The latest node of each set of hills, or -1 before its first pixel.
    cdef index_t[::1] latest = np.full(n_hills, -1, np.int32)
    # A node's parent is at [node + 1], so that node -1 has a slot. A node without a parent holds itself,
    # and one that will share the parent of a later node holds that node's complement.
    cdef index_t[::1] parent = np.empty(n_pixels + 1, np.int32)
    cdef index_t[::1] own_pixel = np.empty(n_pixels, np.int32)
    cdef index_t[::1] area = np.empty(n_pixels, np.int32)
    cdef index_t n_nodes = 0, first_at_level = 0, a, b, root, node, child, pixel
    cdef key_t level = levels[0] if n_pixels else 0
    cdef bint is_new

    with nogil:
        for i in range(n_pixels):
            first_at_level = choose(levels[i] != level, n_nodes, first_at_level)
            level = levels[i]
            while link < n_links and link_levels[link] >= level:
                a = find_root(&root_of[0], link_ends[link, 0])
                b = find_root(&root_of[0], link_ends[link, 1])
                link += 1
                if a != b:
                    root = choose(size[a] >= size[b], a, b)
                    root_of[a ^ b ^ root] = root
                    size[root] = size[a] + size[b]
                    node = max(latest[a], latest[b])
                    child = min(latest[a], latest[b])
                    parent[child + 1] = ~node
                    latest[root] = node

            pixel = pixels[i]
            root = find_root(&root_of[0], label[pixel])
            child = latest[root]
            is_new = child < first_at_level
            node = choose(is_new, n_nodes, child)
            n_nodes += is_new
            parent[child + 1] = node
            parent[node + 1] = node
            latest[root] = node
            size[root] += 1
            area[node] = size[root]
            own_pixel[node] = pixel
            label[pixel] = node

        for node in range(n_nodes - 1, -1, -1):
            a = parent[node + 1]
            a = parent[choose(a < 0, ~a, node) + 1]
            parent[node + 1] = choose(a == node, -1, a)
    return np.array(parent[1:][:n_nodes]), np.array(own_pixel[:n_nodes]), np.array(area[:n_nodes])
