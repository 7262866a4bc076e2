"""Fuzzy c-means on blocks of rows.

A block is copied feature by feature into a scratch array that fits the cache, so that every inner loop runs
over BLOCK adjacent doubles and the compiler vectorises it. Sums are kept in LANES separate parts, because a
compiler may not reorder one floating-point sum.

A "cost" is what the objective weighs: the squared Euclidean distance, or the Manhattan distance. A "pull" is
a row's weight times its membership to the power m. Rows are multiplied by `scale`, a power of two that keeps
costs from overflowing or vanishing; centres, costs and objectives are in those scaled units.

Invariant: a row's memberships sum to 1. At m = 2 they go as the inverse costs: a row at 1, with centres at 0
and 3, has costs 1 and 4 and memberships 0.8 and 0.2. At weight 1 it pulls them by 0.64 and 0.04, and adds
0.64 * 1 + 0.04 * 4 to the objective. That is one over the sum of the inverse costs, so it comes for nothing.
"""

cimport cython
from cython cimport floating
from libc.math cimport fabs, pow, sqrt
from libc.stdint cimport int32_t

from ..common cimport check_interrupt

import numpy as np

cdef enum:
    BLOCK = 128
    LANES = 8

# Added to costs before dividing by them: a row on a centre then belongs to it alone, without a branch.
cdef double TINY = 1e-290


cdef inline double dot(const double* a, const double* b) noexcept nogil:
    cdef double part[LANES]
    cdef Py_ssize_t group, lane
    for lane in range(LANES):
        part[lane] = 0
    for group in range(BLOCK // LANES):
        for lane in range(LANES):
            part[lane] += a[group * LANES + lane] * b[group * LANES + lane]
    return ((part[0] + part[2]) + (part[4] + part[6])) + ((part[1] + part[3]) + (part[5] + part[7]))


cdef inline void raise_to(double* values, double exponent) noexcept nogil:
    cdef Py_ssize_t i
    if exponent == 2:
        for i in range(BLOCK):
            values[i] *= values[i]
    elif exponent == 0.5:
        for i in range(BLOCK):
            values[i] = sqrt(values[i])
    elif exponent != 1:
        for i in range(BLOCK):
            if values[i] != 1:
                values[i] = pow(values[i], exponent)


@cython.internal
@cython.auto_pickle(False)
cdef class Block:
    """BLOCK rows, their weights, and their cost to each centre."""

    cdef const double[:, ::1] centres
    cdef double scale
    cdef bint manhattan
    cdef Py_ssize_t n_clusters, n_features
    # One row for each feature, then a row of ones.
    cdef double[:, ::1] x
    # Costs at first; then, in place, memberships or pulls. One row for each cluster.
    cdef double[:, ::1] cost
    cdef double[:, ::1] spare
    cdef double weight[BLOCK]

    def __init__(self, const double[:, ::1] centres, double scale, bint manhattan):
        self.centres, self.scale, self.manhattan = centres, scale, manhattan
        self.n_clusters, self.n_features = centres.shape[0], centres.shape[1]
        self.x = np.ones((self.n_features + 1, BLOCK))
        self.cost = np.empty((self.n_clusters, BLOCK))
        self.spare = np.empty((self.n_clusters, BLOCK))


cdef Py_ssize_t load(Block block, const floating[:, :] rows, Py_ssize_t start) noexcept nogil:
    """Take the rows from `start` on, and return how many. Past the table's end, earlier rows stay."""
    cdef Py_ssize_t size = min(<Py_ssize_t>BLOCK, rows.shape[0] - start), feature, group, i
    cdef double scale = block.scale
    cdef double* x
    # A few rows at a time, so that the table is read in order whichever way it is laid out.
    for group in range(size // LANES):
        for feature in range(block.n_features):
            x = &block.x[feature, group * LANES]
            for i in range(LANES):
                x[i] = rows[start + group * LANES + i, feature] * scale
    for i in range(size - size % LANES, size):
        for feature in range(block.n_features):
            block.x[feature, i] = rows[start + i, feature] * scale
    return size


cdef inline double gap(double a, double b, bint manhattan) noexcept nogil:
    return fabs(a - b) if manhattan else (a - b) * (a - b)


cdef inline void add_gaps(Block block, bint manhattan, bint invert) noexcept nogil:
    cdef Py_ssize_t cluster, group, feature, lane
    cdef double part[LANES]
    cdef double tiny = TINY
    cdef double* cost
    cdef const double* centre
    cdef const double* x
    for cluster in range(block.n_clusters):
        cost, centre = &block.cost[cluster, 0], &block.centres[cluster, 0]
        for group in range(BLOCK // LANES):
            # LANES costs stay in registers while the features go by.
            x = &block.x[0, group * LANES]
            for lane in range(LANES):
                part[lane] = gap(x[lane], centre[0], manhattan)
            for feature in range(1, block.n_features):
                x += BLOCK
                for lane in range(LANES):
                    part[lane] += gap(x[lane], centre[feature], manhattan)
            for lane in range(LANES):
                cost[group * LANES + lane] = 1 / (part[lane] + tiny) if invert else part[lane]


cdef inline void find_costs(Block block, bint invert) noexcept nogil:
    """Set the costs, or their inverses: the slow divisions then overlap with the other arithmetic."""
    # Constant arguments, so that each loop is compiled without the branches.
    if block.manhattan:
        add_gaps(block, True, invert)
    else:
        add_gaps(block, False, invert)


cdef void find_least(Block block, double* least) noexcept nogil:
    cdef Py_ssize_t cluster, i
    cdef const double* cost = &block.cost[0, 0]
    find_costs(block, False)
    for i in range(BLOCK):
        least[i] = cost[i]
    for cluster in range(1, block.n_clusters):
        cost = &block.cost[cluster, 0]
        for i in range(BLOCK):
            least[i] = cost[i] if cost[i] < least[i] else least[i]


cdef void find_shares(Block block, double m, double* least, double* total) noexcept nogil:
    """Set `cost` to memberships times `total`, and `spare` to least / cost. No power exceeds 1."""
    cdef Py_ssize_t cluster, i
    cdef double* share
    cdef double* ratio
    find_least(block, least)
    for i in range(BLOCK):
        total[i] = 0
    for cluster in range(block.n_clusters):
        share, ratio = &block.cost[cluster, 0], &block.spare[cluster, 0]
        for i in range(BLOCK):
            ratio[i] = least[i] / share[i]
        for i in range(BLOCK):
            # 0 / 0 on a centre, and inf / inf beyond them all, are ties with the nearest.
            ratio[i] = ratio[i] if ratio[i] == ratio[i] else 1
            share[i] = ratio[i]
        raise_to(share, 1 / (m - 1))
        for i in range(BLOCK):
            total[i] += share[i]


cdef void load_weights(
    Block block, const double[:] weights, Py_ssize_t start, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t i
    # One weight that is broadcast over all rows is still there from the block before.
    if weights.strides[0] or not start:
        for i in range(size):
            block.weight[i] = weights[start + i]
    for i in range(size, BLOCK):
        block.weight[i] = 0


cdef double find_pulls(Block block, double m) noexcept nogil:
    """Set `cost` to the pulls, and return the block's part of the objective."""
    cdef Py_ssize_t cluster, group, lane, i
    cdef double part[LANES]
    cdef const double* weight = block.weight
    cdef double total[BLOCK]
    cdef double least[BLOCK]
    cdef double objective, membership
    cdef double* pull
    cdef const double* ratio
    if m == 2:
        find_costs(block, True)
        for group in range(BLOCK // LANES):
            for lane in range(LANES):
                part[lane] = TINY
            for cluster in range(block.n_clusters):
                pull = &block.cost[cluster, group * LANES]
                for lane in range(LANES):
                    part[lane] += pull[lane]
            for lane in range(LANES):
                total[group * LANES + lane] = 1 / part[lane]
        for cluster in range(block.n_clusters):
            pull = &block.cost[cluster, 0]
            for group in range(BLOCK // LANES):
                for lane in range(LANES):
                    i = group * LANES + lane
                    membership = pull[i] * total[i]
                    pull[i] = membership * membership * weight[i]
        return dot(weight, total)

    # share^m = share * ratio, which saves a power for each cluster.
    find_shares(block, m, least, total)
    for i in range(BLOCK):
        least[i] *= total[i]
    raise_to(total, m)
    for i in range(BLOCK):
        total[i] = weight[i] / total[i]
    objective = dot(total, least)
    for cluster in range(block.n_clusters):
        pull, ratio = &block.cost[cluster, 0], &block.spare[cluster, 0]
        for i in range(BLOCK):
            pull[i] *= ratio[i] * total[i]
    return objective


def pulled_sums(
    const floating[:, :] rows,
    const double[:] weights,
    const double[:, ::1] centres,
    double scale,
    bint manhattan,
    double m,
    double[:, ::1] sums,
):
    """Add each cluster's sum of pull * row, then of pulls, to its row of `sums`. Return the objective."""
    cdef Block block = Block(centres, scale, manhattan)
    cdef Py_ssize_t start = 0, size, cluster, feature
    cdef double objective = 0
    with nogil:
        while start < rows.shape[0]:
            size = load(block, rows, start)
            load_weights(block, weights, start, size)
            objective += find_pulls(block, m)
            for cluster in range(block.n_clusters):
                for feature in range(block.n_features + 1):
                    sums[cluster, feature] += dot(&block.cost[cluster, 0], &block.x[feature, 0])
            start += size
    return objective


def pulls(
    const floating[:, :] rows,
    const double[:] weights,
    const double[:, ::1] centres,
    double scale,
    bint manhattan,
    double m,
    double[:, ::1] out,
):
    """Write each row's pull on each cluster."""
    cdef Block block = Block(centres, scale, manhattan)
    cdef Py_ssize_t start = 0, size, cluster, i
    with nogil:
        while start < rows.shape[0]:
            size = load(block, rows, start)
            load_weights(block, weights, start, size)
            find_pulls(block, m)
            for cluster in range(block.n_clusters):
                for i in range(size):
                    out[start + i, cluster] = block.cost[cluster, i]
            start += size


def median_rows(const Py_ssize_t[::1] order, const double[:, ::1] pulls, const double[::1] halves):
    """For each cluster, the first row in `order` at which its pulls add up to its half."""
    cdef Py_ssize_t n_clusters = pulls.shape[1], n_left = n_clusters, rank = 0, row, cluster
    medians = np.full(n_clusters, order[order.shape[0] - 1], dtype=np.intp)
    cdef Py_ssize_t[::1] median = medians
    cdef double[::1] missing = np.array(halves)
    cdef double never = np.inf
    with nogil:
        while n_left and rank < order.shape[0]:
            row = order[rank]
            rank += 1
            if not rank % (1 << 20):
                check_interrupt()
            for cluster in range(n_clusters):
                missing[cluster] -= pulls[row, cluster]
                if missing[cluster] <= 0:
                    median[cluster], missing[cluster] = row, never
                    n_left -= 1
    return medians


def memberships(
    const floating[:, :] rows,
    const double[:, ::1] centres,
    double scale,
    bint manhattan,
    double m,
    double[:, ::1] out,
):
    """Write each row's membership of each cluster."""
    cdef Block block = Block(centres, scale, manhattan)
    cdef Py_ssize_t start = 0, size, cluster, i
    cdef double total[BLOCK]
    cdef double least[BLOCK]
    with nogil:
        while start < rows.shape[0]:
            size = load(block, rows, start)
            find_shares(block, m, least, total)
            for cluster in range(block.n_clusters):
                for i in range(size):
                    out[start + i, cluster] = block.cost[cluster, i] / total[i]
            start += size


def costs(
    const floating[:, :] rows, const double[:, ::1] centres, double scale, bint manhattan, double[:, ::1] out
):
    """Write each row's cost to each centre."""
    cdef Block block = Block(centres, scale, manhattan)
    cdef Py_ssize_t start = 0, size, cluster, i
    with nogil:
        while start < rows.shape[0]:
            size = load(block, rows, start)
            find_costs(block, False)
            for cluster in range(block.n_clusters):
                for i in range(size):
                    out[start + i, cluster] = block.cost[cluster, i]
            start += size


def nearest(
    const floating[:, :] rows, const double[:, ::1] centres, double scale, bint manhattan, int32_t[::1] out
):
    """Write each row's nearest centre: the first, if several are."""
    cdef Block block = Block(centres, scale, manhattan)
    cdef Py_ssize_t start = 0, size, cluster, i
    cdef double least[BLOCK]
    # Doubles, so that choosing by a comparison of doubles vectorises.
    cdef double label[BLOCK]
    cdef double number, offer, last = <double>(block.n_clusters - 1)
    cdef const double* cost
    with nogil:
        while start < rows.shape[0]:
            size = load(block, rows, start)
            find_least(block, least)
            for i in range(BLOCK):
                label[i] = last
            for cluster in range(block.n_clusters - 1):
                cost, number = &block.cost[cluster, 0], <double>cluster
                for i in range(BLOCK):
                    offer = number if cost[i] == least[i] else last
                    label[i] = offer if offer < label[i] else label[i]
            for i in range(size):
                out[start + i] = <int32_t>label[i]
            start += size
