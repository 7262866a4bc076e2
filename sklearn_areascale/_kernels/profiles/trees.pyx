"""Add up the scores that complete binary trees give to rows.

A tree's nodes are numbered level by level, so the children of node n are 2n + 1 and 2n + 2, and every row
takes as many steps. In a tree of depth 2, a row that goes right and then left passes nodes 0, 2 and 5, and
ends in leaf 5 - 3 = 2.
"""

# This many rows descend a tree together, so that none waits for its own last comparison.
cdef enum:
    RUN = 64


def add_scores(
    const float[:, ::1] rows,
    const int[:, ::1] columns,
    const float[:, ::1] thresholds,
    const float[:, :, ::1] leaves,
    float[:, ::1] scores,
):
    """Add each row's leaf of each tree to its scores. It goes right where its value exceeds the threshold."""
    cdef Py_ssize_t width = rows.shape[1], n_inner = columns.shape[1], n_classes = leaves.shape[2]
    cdef Py_ssize_t start = 0, count, tree, level_start, i, k, node
    cdef Py_ssize_t nodes[RUN]
    cdef const float* run
    cdef const int* asked
    cdef const float* limits
    cdef const float* values
    cdef float* sums
    with nogil:
        while start < rows.shape[0]:
            count = min(<Py_ssize_t>RUN, rows.shape[0] - start)
            run, sums = &rows[start, 0], &scores[start, 0]
            for tree in range(columns.shape[0]):
                asked, limits, values = &columns[tree, 0], &thresholds[tree, 0], &leaves[tree, 0, 0]
                for i in range(count):
                    nodes[i] = 1 + (run[i * width + asked[0]] > limits[0])
                level_start = 1
                while level_start < n_inner:
                    for i in range(count):
                        node = nodes[i]
                        nodes[i] = 2 * node + 1 + (run[i * width + asked[node]] > limits[node])
                    level_start = 2 * level_start + 1
                for k in range(n_classes):
                    for i in range(count):
                        sums[i * n_classes + k] += values[(nodes[i] - n_inner) * n_classes + k]
            start += count
