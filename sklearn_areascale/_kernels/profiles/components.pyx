"""What hat profiles measure of a max-tree's components, in one pass over pixels and one over nodes.

Every measure is made of sums over a component's pixels. A face between unequal levels is on the outlines from
the higher pixel's node up to, but not including, the lower one's. So the higher pixel adds it, and the lower
takes it away again. In the signal 1 5 3, the pixels add the drops -4, 4 + 2 and -2, so the components (5),
(5, 3) and (1, 5, 3) have 6, 4 and 0.
"""

import numpy as np

from libc.math cimport pow, sqrt
from libc.string cimport memset

from ..common cimport index_t, prefetch
from ..vectors cimport vectorised
from .maps cimport aligned_zeros

# A node's sums. The outline has a pixel beyond it, and the border has none. Then come the sums of the indices
# and of their squares, for each axis.
cdef enum:
    OUTLINE, DROP, BORDER, COUNT, MOMENTS


def measure_components(
    const int[:, ::1] levels,
    const index_t[:, ::1] node_map,
    const Py_ssize_t[::1] shape,
    const double[::1] sides,
    const index_t[::1] parent,
    const int[::1] level,
    double step,
    double least_inertia,
):
    """Return each node's pixel count, its slice's thickness, its shapes, and the pixel at its centroid.

    The image comes as lines, and its levels are `step` apart. The shapes are roundness, which is a ball's
    `least_inertia` over the component's; sharpness; peak; and compactness.
    """
    cdef Py_ssize_t ndim = shape.shape[0], n_nodes = parent.shape[0], node, up, a
    cdef double volume = np.prod(sides), least_face = volume / np.max(sides), count, mean, spread, side
    # In 2-D a node's sums fill one line of the cache.
    cdef Py_ssize_t width = MOMENTS + 2 * ndim
    memory = np.asarray(aligned_zeros(2 * n_nodes * width))[:2 * n_nodes * width]
    cdef double[:, ::1] sums = memory.view(np.float64).reshape(n_nodes, width)
    cdef int[::1] top = np.array(level)
    cdef float[::1] n_pixels = np.empty(n_nodes, np.float32), thickness = np.empty(n_nodes, np.float32)
    cdef float[:, ::1] shapes = np.empty((n_nodes, 4), np.float32)
    cdef int[:, ::1] centres = np.empty((ndim, n_nodes), np.int32)
    cdef double* own
    if n_nodes:
        sum_own_pixels(levels, node_map, shape, volume / np.asarray(sides), sums)
    with nogil:
        for node in range(n_nodes):
            own, up = &sums[node, 0], parent[node]
            prefetch(&sums[0, 0], parent[min(node + 8, n_nodes - 1)] * sums.strides[0])
            if up >= 0:
                for a in range(sums.shape[1]):
                    sums[up, a] += own[a]
                top[up] = max(top[up], top[node])
            else:
                up = node
            count, spread = own[COUNT], 0
            for a in range(ndim):
                mean = own[MOMENTS + 2 * a] / count
                spread += sides[a] * sides[a] * (own[MOMENTS + 2 * a + 1] / count - mean * mean + 1.0 / 12)
                # Symmetric shapes have whole or half centroids. This keeps those from a rounding boundary.
                centres[a, node] = <int>(mean + 0.2501)
            side = sqrt(count * volume) if ndim == 2 else pow(count * volume, 1.0 / ndim)
            n_pixels[node], thickness[node] = count, step * (level[node] - level[up])
            shapes[node, 0] = least_inertia * side * side / spread
            # An outline is a whole number of faces, so less than half of one is rounding.
            shapes[node, 1] = step * max(own[DROP], 0) / own[OUTLINE] if own[OUTLINE] > least_face / 2 else 0
            shapes[node, 2] = step * (top[node] - level[up])
            shapes[node, 3] = 2 * ndim * count * volume / (side * (own[OUTLINE] + own[BORDER]))
    return n_pixels.base, thickness.base, shapes.base, centres.base


cdef sum_own_pixels(const int[:, ::1] levels, const index_t[:, ::1] node_map, const Py_ssize_t[::1] shape,
                    const double[::1] face_sizes, double[:, ::1] sums):
    cdef Py_ssize_t last = shape.shape[0] - 1, n = shape[last], line, rest, stride, a, i, way
    cdef double[:, ::1] faces = np.empty((COUNT, n))
    cdef double[::1] at = np.empty(last + 1)
    cdef const int* own
    cdef const index_t* nodes
    cdef double* total
    with nogil:
        for line in range(levels.shape[0]):
            own, nodes, rest, stride = &levels[line, 0], &node_map[line, 0], line, n
            memset(&faces[0, 0], 0, COUNT * n * sizeof(double))
            for a in range(last - 1, -1, -1):
                at[a], rest = rest % shape[a], rest // shape[a]
                for way in range(-1, 2, 2):
                    if 0 <= at[a] + way < shape[a]:
                        add_faces(own, nodes, way * stride, n, face_sizes[a], &faces[0, 0], n)
                    else:
                        for i in range(n):
                            faces[BORDER, i] += face_sizes[a]
                stride *= shape[a]
            add_faces(own, nodes, 1, n - 1, face_sizes[last], &faces[0, 0], n)
            add_faces(own + 1, nodes + 1, -1, n - 1, face_sizes[last], &faces[0, 0] + 1, n)
            faces[BORDER, 0] += face_sizes[last]
            faces[BORDER, n - 1] += face_sizes[last]

            for i in range(n):
                if nodes[i] >= 0:
                    prefetch(&sums[0, 0], nodes[min(i + 16, n - 1)] * sums.strides[0])
                    total = &sums[nodes[i], 0]
                    for a in range(COUNT):
                        total[a] += faces[a, i]
                    total[COUNT] += 1
                    for a in range(last):
                        total[MOMENTS + 2 * a] += at[a]
                        total[MOMENTS + 2 * a + 1] += at[a] * at[a]
                    total[MOMENTS + 2 * last] += <double>i
                    total[MOMENTS + 2 * last + 1] += <double>i * <double>i


cdef vectorised add_faces(const int* levels, const index_t* nodes, Py_ssize_t step, Py_ssize_t n, double size,
                          double* faces, Py_ssize_t stride) noexcept nogil:
    """Add the faces between some pixels and those `step` on. Masked pixels have the node -1."""
    cdef Py_ssize_t i
    cdef int is_masked, drop
    for i in range(n):
        is_masked = nodes[i + step] < 0
        drop = (levels[i] - levels[i + step]) & (is_masked - 1)
        faces[OUTLINE * stride + i] += size * min(max(drop, <int>-1), <int>1)
        faces[DROP * stride + i] += size * drop
        faces[BORDER * stride + i] += size * is_masked
