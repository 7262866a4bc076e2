"""The logits of a network with one hidden layer, plus those of some trees, straight from feature maps.

No table of rows is made: each tile of pixels goes from the maps to its logits while it is in the cache. The
number of hidden units is a multiple of `CHUNK`.
"""

from libc.stdint cimport uint8_t
from libc.string cimport memchr, memcpy, memset

from ..common cimport check_interrupt
from ..lanes cimport all_lanes, lanes, load, plus, product, store
from ..vectors cimport vectorised
from .first_layer cimport Inputs
from .maps cimport CHUNK, PITCH, TILE, Reader, aligned_zeros, chain
from .trees cimport Forest


def find_logits(
    list features,
    Inputs inputs,
    list sums,
    const float[::1] bias,
    const float[:, ::1] class_weights,
    const float[::1] class_bias,
    list tree_features,
    Forest trees,
    const float[:, :, ::1] gains,
    uint8_t[::1] is_open,
    float[:, ::1] logits,
):
    """Write a row of `logits` for each of the readers' pixels.

    The `features` read the `inputs` into a tile, and the `tree_features` whatever else the trees ask about.
    The `sums` add what all other columns give to the hidden units. `class_weights` has a row for each class.

    Class b can gain at most `gains[0, a, b]` on class a after the network, and `gains[1, a, b]` after these
    trees. A pixel is *open* if it is marked so, or if its best class can still be overtaken. Trees are not
    asked about a tile with no open pixel. Those that are open in the end are marked.
    """
    cdef Py_ssize_t n_hidden = inputs.n_hidden, n_classes = logits.shape[1], start = 0, n, i, k
    cdef Reader maps = chain(features), tree_maps = chain(tree_features), terms = chain(sums)
    cdef float[::1] tile = aligned_zeros(sum([each.width for each in features]) * PITCH)
    cdef float[::1] hidden = aligned_zeros(TILE * n_hidden)
    cdef float[::1] scores = aligned_zeros(n_classes * TILE), leaves = aligned_zeros(TILE * trees.width)
    cdef uint8_t flags[TILE]
    with nogil:
        while start < logits.shape[0]:
            n = min(<Py_ssize_t>TILE, logits.shape[0] - start)
            maps.read_all(start, n, &tile[0])
            inputs.apply(&tile[0], TILE, &hidden[0])
            terms.add_all(start, n, &hidden[0])
            rectify(&hidden[0], &bias[0], n_hidden)
            for k in range(n_classes):
                second_layer(&hidden[0], n_hidden, &class_weights[k, 0], class_bias[k], &scores[k * TILE])

            memcpy(flags, &is_open[start], n)
            mark_open(&scores[0], n_classes, &gains[0, 0, 0], n, flags)
            if memchr(flags, 1, n):
                tree_maps.read_all(start, n, &tile[0])
                trees.score(&tile[0], &leaves[0])
                for k in range(n_classes):
                    for i in range(TILE):
                        scores[k * TILE + i] += leaves[i * trees.width + k]
                mark_open(&scores[0], n_classes, &gains[1, 0, 0], n, &is_open[start])
            for k in range(n_classes):
                for i in range(n):
                    logits[start + i, k] = scores[k * TILE + i]
            start += n
            if start % 16384 == 0:
                check_interrupt()


cdef vectorised rectify(float* hidden, const float* bias, Py_ssize_t n_hidden) noexcept nogil:
    cdef float own[CHUNK]
    cdef Py_ssize_t chunk, i, k
    cdef float* row
    for chunk in range(n_hidden // CHUNK):
        memcpy(own, bias + chunk * CHUNK, sizeof(own))
        for i in range(TILE):
            row = hidden + i * n_hidden + chunk * CHUNK
            for k in range(CHUNK):
                row[k] = max(row[k] + own[k], <float>0)


cdef vectorised second_layer(const float* hidden, Py_ssize_t n_hidden, const float* weights, float bias,
                             float* scores) noexcept nogil:
    # Each pixel has eight partial sums, which are halved three times.
    cdef float parts[TILE * 8]
    cdef float halves[TILE * 4]
    cdef float quarters[TILE * 2]
    cdef lanes total
    cdef Py_ssize_t chunk, i, k
    cdef const float* units
    for chunk in range(n_hidden // CHUNK):
        for i in range(TILE):
            units = hidden + i * n_hidden + chunk * CHUNK
            total = load(parts + 8 * i) if chunk else all_lanes(0)
            for k in range(CHUNK // 8):
                total = plus(total, product(load(units + 8 * k), load(weights + chunk * CHUNK + 8 * k)))
            store(parts + 8 * i, total)
    for k in range(TILE * 4):
        halves[k] = parts[2 * k] + parts[2 * k + 1]
    for k in range(TILE * 2):
        quarters[k] = halves[2 * k] + halves[2 * k + 1]
    for i in range(TILE):
        scores[i] = quarters[2 * i] + quarters[2 * i + 1] + bias


cdef vectorised mark_open(const float* scores, Py_ssize_t n_classes, const float* gains, Py_ssize_t n,
                          uint8_t* flags) noexcept nogil:
    """Mark the pixels at which every class has a rival that can reach it."""
    cdef int always[TILE]
    cdef int has_rival[TILE]
    cdef Py_ssize_t a, b, i
    for i in range(TILE):
        always[i] = 1
    for a in range(n_classes):
        memset(has_rival, 0, sizeof(has_rival))
        for b in range(n_classes):
            if b != a:
                for i in range(TILE):
                    has_rival[i] |= scores[b * TILE + i] + gains[a * n_classes + b] >= scores[a * TILE + i]
        for i in range(TILE):
            always[i] &= has_rival[i]
    for i in range(n):
        flags[i] |= always[i]
