"""The passes from which every attribute of a component tree is made.

Children come before their parents, so a loop up the node numbers has finished a node's subtree when it
reaches the node, and a loop down them has finished its ancestors. With parents [2, 2, -1] and values
[1, 2, 4], summing up gives [1, 2, 7] and summing down gives [5, 6, 4].
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint64_t

from ..common cimport index_t

# Integer sums wrap, so signed ones come here as unsigned.
ctypedef fused value_t:
    int32_t
    int64_t
    uint64_t
    double
    long double

cdef enum:
    # As in the table of operations in morphology/_tree/passes.py.
    SUM, MIN, MAX


def scatter(const index_t[::1] target, const value_t[:] values, value_t[::1] totals, int operation):
    """Combine each value, in order, into the total of its target, unless that is -1.

    With parents as the targets, and one array as both values and totals, this is the pass up the tree.
    """
    cdef Py_ssize_t i
    with nogil:
        for i in range(target.shape[0]):
            if target[i] >= 0:
                combine(&totals[target[i]], values[i], operation)


def pass_down(const index_t[::1] parent, value_t[::1] values, int operation):
    """Combine each node's value with those of all its ancestors, in place."""
    cdef Py_ssize_t node
    with nogil:
        for node in range(parent.shape[0] - 1, -1, -1):
            if parent[node] >= 0:
                combine(&values[node], values[parent[node]], operation)


cdef inline void combine(value_t* total, value_t value, int operation) noexcept nogil:
    if operation == SUM:
        total[0] += value
    elif operation == MIN:
        total[0] = min(total[0], value)
    else:
        total[0] = max(total[0], value)


def preorder(const index_t[::1] parent):
    """Number the nodes so that each subtree is a run. Return each node's number, and the end of its run."""
    cdef Py_ssize_t n_nodes = parent.shape[0], node
    starts, stops = np.empty(n_nodes, np.int32), np.ones(n_nodes, np.int32)
    # `stop` holds a subtree's size, then the next number free inside it, which ends as the end of its run.
    cdef index_t[::1] start = starts, stop = stops
    cdef index_t next_root = 0
    cdef index_t* next_free
    with nogil:
        for node in range(n_nodes):
            if parent[node] >= 0:
                stop[parent[node]] += stop[node]
        for node in range(n_nodes - 1, -1, -1):
            next_free = &next_root if parent[node] < 0 else &stop[parent[node]]
            start[node] = next_free[0]
            next_free[0] += stop[node]
            stop[node] = start[node] + 1
    return starts, stops
