"""Passes over a component tree, whose parents come after their children, for measures of objects."""

import numpy as np

from .common cimport index_t


def first_leaves(const index_t[::1] parent):
    """The lowest node number in each subtree, which is that of its most extreme leaf."""
    leaves = np.arange(parent.shape[0], dtype=np.int32)
    cdef index_t[::1] leaf = leaves
    cdef Py_ssize_t node
    with nogil:
        for node in range(parent.shape[0]):
            if parent[node] >= 0:
                leaf[parent[node]] = min(leaf[parent[node]], leaf[node])
    return leaves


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
