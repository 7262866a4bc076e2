"""The area opening of a set of hills, by joining them from the highest level down.

An opening cuts the top off each hill, at the level where the hill's component first has `threshold` pixels:
its *cutoff*. The area comes in *layers*, each saying that a hill grows by so many pixels at a level. A set of
hills is *active* while its area is below the threshold.

Invariant: when all layers and links down to a level have been added, each active set is a component of the
image at that level, and knows its area. Any other set has its cutoff, and is never joined again. So sets stay
small.

Example, with a threshold of 4: the signal 9 7 3 5 1 has the hills A = (9, 7, 3) and B = (5, 1), linked at
level 3. Once that level's layers are in, A has 3 pixels and B has 1. The link makes 4, so both get the cutoff
3, and the opening is min(signal, 3) = 3 3 3 3 1.

In a tile, a hill on a seam may have more area beyond it. How the set of such a *seam hill* grows while it is
active is written to a log, as layers and links of the seam hills. The logs of all tiles are a smaller problem
of the same form, and its cutoffs lower those of the hills that joined these sets.
"""

import numpy as np

from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from ..common cimport area_t, check_interrupt, choose, index_t, key_t
from ..rings cimport Rings, join
from .runs cimport HILL_BITS, HILL_MASK

cdef enum:
    BATCH = 64
    STRAND = 32
    LINKS_BETWEEN_INTERRUPTS = 1048576


cdef struct Sets:
    Rings rings
    # For each root: the area that it needs to reach the threshold. It is active while that is positive.
    area_t* needed
    area_t threshold
    # For each active root: the seam hill under which its growth is logged, or -1.
    index_t* logged_as
    # For each hill: the seam hill whose cutoff may lower its own, or -1.
    index_t* follows
    bint has_seams
    # The bits that hold a layer's hill: all, unless it is a run.
    index_t hill_mask


cdef struct Log:
    index_t* hills
    area_t* areas
    Py_ssize_t n_layers
    # Each seam hill's latest layer, or -1.
    Py_ssize_t* latest
    index_t* ends
    Py_ssize_t n_links
    # These two hold keys.
    void* levels
    void* link_levels


def sweep(
    const key_t[::1] levels,
    const index_t[::1] hills,
    const area_t[::1] areas,
    bint are_runs,
    const key_t[::1] link_levels,
    const index_t[:, ::1] link_ends,
    index_t[::1] follows,
    index_t n_seam_hills,
    area_t threshold,
):
    """Return each hill's cutoff, and the log as (levels, seam hills, areas, link levels, link ends).

    Layers (`levels`, `hills`, `areas`) and links come sorted, highest first. Without `areas`, the layers are
    pixels, or runs (runs.pyx). `follows` numbers the seam hills, and is -1 elsewhere. On return it names, for
    each hill, the seam hill whose cutoff may lower that hill's, if any.
    """
    cdef Py_ssize_t n_layers = levels.shape[0], n_hills = follows.shape[0], n_links = link_levels.shape[0]
    cdef Py_ssize_t log_size = n_layers + 2 * n_hills if n_seam_hills else 0
    key_type = f"u{sizeof(key_t)}"
    cutoffs = np.empty(n_hills, key_type)
    cdef key_t[::1] cutoff = cutoffs
    # The three rows of `Rings`, and `logged_as`.
    cdef index_t[:, ::1] table = np.empty((4, n_hills), np.int32)
    cdef area_t[::1] needed = np.empty(n_hills, np.int64)
    # One spare element each, so that every array has an address.
    cdef key_t[::1] log_levels = np.empty(log_size + 1, key_type)
    cdef index_t[::1] log_hills = np.empty(log_size + 1, np.int32)
    cdef area_t[::1] log_areas = np.empty(log_size + 1, np.int64)
    cdef Py_ssize_t[::1] latest = np.empty(<Py_ssize_t>n_seam_hills + 1, np.intp)
    latest[:] = -1
    cdef key_t[::1] log_link_levels = np.empty(latest.shape[0], key_type)
    cdef index_t[:, ::1] log_ends = np.empty((latest.shape[0], 2), np.int32)
    cdef Log log = Log(&log_hills[0], &log_areas[0], 0, &latest[0], &log_ends[0, 0], 0, &log_levels[0],
                       &log_link_levels[0])
    cdef Sets sets
    cdef const area_t* layer_areas = NULL
    cdef const key_t* first_level = NULL
    cdef const index_t* first_end = NULL

    if n_hills:
        sets = Sets(Rings(&table[0, 0], &table[1, 0], &table[2, 0]), &needed[0], threshold, &table[3, 0],
                    &follows[0], n_seam_hills > 0, HILL_MASK if are_runs else -1)
        start_sets(&sets, n_hills, &cutoff[0])
    if n_layers:
        if areas is not None:
            layer_areas = &areas[0]
        if n_links:
            first_level, first_end = &link_levels[0], &link_ends[0, 0]
        with nogil:
            add_all(sets, &log, &levels[0], &hills[0], layer_areas, n_layers, first_level, first_end, n_links,
                    &cutoff[0])
            share_cutoffs(&sets, n_hills, &levels[0], &hills[0], n_layers, &cutoff[0])
    return cutoffs, (
        log_levels.base[:log.n_layers].copy(), log_hills.base[:log.n_layers].copy(),
        log_areas.base[:log.n_layers].copy(), log_link_levels.base[:log.n_links], log_ends.base[:log.n_links],
    )


cdef void start_sets(Sets* sets, Py_ssize_t n_hills, key_t* cutoff) noexcept nogil:
    cdef Sets own = sets[0]
    cdef Py_ssize_t i
    for i in range(n_hills):
        own.rings.root_of[i] = own.rings.next_member[i] = <index_t>i
    for i in range(n_hills):
        own.rings.n_members[i], own.needed[i] = 1, own.threshold
    memcpy(own.logged_as, own.follows, n_hills * sizeof(index_t))
    memset(cutoff, 255, n_hills * sizeof(key_t))


cdef int add_all(
    Sets sets, Log* log, const key_t* levels, const index_t* hills, const area_t* areas, Py_ssize_t n_layers,
    const key_t* link_levels, const index_t* ends, Py_ssize_t n_links, key_t* cutoff,
) except -1 nogil:
    """Add the layers and the links, level by level."""
    cdef Py_ssize_t live[BATCH]
    cdef Py_ssize_t layer = 0, start = 0, i, link
    cdef key_t level
    while start < n_links:
        for i in range(list_live_links(&sets, ends, start, min(start + BATCH, n_links), live)):
            link = live[i]
            level = link_levels[link]
            if layer < n_layers and levels[layer] >= level:
                layer = add_layers(&sets, log, levels, hills, areas, layer, n_layers, level, cutoff)
            add_link(&sets, log, ends[2 * link], ends[2 * link + 1], level, cutoff)
        start += BATCH
        if start % LINKS_BETWEEN_INTERRUPTS == 0:
            check_interrupt()
    level = 0
    add_layers(&sets, log, levels, hills, areas, layer, n_layers, level, cutoff)
    return 0


cdef inline Py_ssize_t list_live_links(
    const Sets* sets, const index_t* ends, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t* live
) noexcept nogil:
    """List, without a branch, the few links that join two different sets, one of them active."""
    cdef Py_ssize_t link, n_live = 0
    cdef index_t a, b
    for link in range(start, stop):
        a, b = sets.rings.root_of[ends[2 * link]], sets.rings.root_of[ends[2 * link + 1]]
        live[n_live] = link
        n_live += (a != b) & (max(sets.needed[a], sets.needed[b]) > 0)
    return n_live


cdef inline Py_ssize_t add_layers(
    Sets* sets, Log* log, const key_t* levels, const index_t* hills, const area_t* areas, Py_ssize_t start,
    Py_ssize_t n, key_t lowest, key_t* cutoff,
) noexcept nogil:
    """Add the layers from `start` on, down to level `lowest`, and return where they end."""
    cdef const index_t* root_of = sets.rings.root_of
    cdef index_t* logged_as = sets.logged_as
    cdef area_t* needed = sets.needed
    cdef Py_ssize_t i, strand, stop = start
    cdef index_t root
    cdef area_t area
    while stop + 256 <= n and levels[stop + 255] >= lowest:
        stop += 256
    while stop + 16 <= n and levels[stop + 15] >= lowest:
        stop += 16
    while stop < n and levels[stop] >= lowest:
        stop += 1
    # The loops do the same, but each is compiled without the tests that it does not need.
    if sets.has_seams:
        for i in range(start, stop):
            root = root_of[hills[i] & sets.hill_mask]
            area = ((hills[i] & ~sets.hill_mask) >> HILL_BITS) + 1 if areas == NULL else areas[i]
            if logged_as[root] >= 0:
                log_layer(log, logged_as[root], area, levels[i])
                if reaches_threshold(needed, root, area):
                    logged_as[root] = -1
            elif reaches_threshold(needed, root, area):
                cutoff[root] = levels[i]
    elif areas != NULL:
        for i in range(start, stop):
            root = root_of[hills[i]]
            if reaches_threshold(needed, root, areas[i]):
                cutoff[root] = levels[i]
    elif sets.hill_mask == HILL_MASK:
        for i in range(start, stop):
            root = root_of[hills[i] & HILL_MASK]
            if reaches_threshold(needed, root, (hills[i] >> HILL_BITS) + 1):
                cutoff[root] = levels[i]
    else:
        # Successive pixels often wait for the same set's area, so those of one level go in four strands.
        while start + 4 * STRAND <= stop and levels[start] == levels[start + 4 * STRAND - 1]:
            for i in range(start, start + STRAND):
                for strand in range(4):
                    root = root_of[hills[i + strand * STRAND]]
                    if reaches_threshold(needed, root, 1):
                        cutoff[root] = levels[i]
            start += 4 * STRAND
        for i in range(start, stop):
            root = root_of[hills[i]]
            if reaches_threshold(needed, root, 1):
                cutoff[root] = levels[i]
    return stop


cdef inline bint reaches_threshold(area_t* needed, index_t root, area_t area) noexcept nogil:
    """Add to a set's area, and say whether it has just reached the threshold."""
    cdef area_t before = needed[root]
    needed[root] = before - area
    return <uint64_t>(before - 1) < <uint64_t>area  # 0 < before <= area


cdef inline void add_link(
    Sets* sets, Log* log, index_t a, index_t b, key_t level, key_t* cutoff
) noexcept nogil:
    """Join two sets if they stay active together, and otherwise end those that are active."""
    a, b = sets.rings.root_of[a], sets.rings.root_of[b]
    cdef area_t needed_a = sets.needed[a], needed_b = sets.needed[b]
    cdef area_t needed = max(needed_a + needed_b - sets.threshold, 0)
    if a == b:
        return
    if sets.has_seams and max(sets.logged_as[a], sets.logged_as[b]) >= 0:
        log_link(sets, log, a, b, needed > 0, level, cutoff)
    else:
        # If the set stays active after all, its root's cutoff is written again when it ends.
        cutoff[a] ^= (cutoff[a] ^ level) & -<key_t>(needed_a > 0)
        cutoff[b] ^= (cutoff[b] ^ level) & -<key_t>(needed_b > 0)
    sets.needed[a] = sets.needed[b] = needed
    if needed > 0:
        join(&sets.rings, a, b)


cdef void log_link(
    Sets* sets, Log* log, index_t a, index_t b, bint stays_active, key_t level, key_t* cutoff
) noexcept nogil:
    """Log a link between two sets of which at least one is logged, before it is added."""
    cdef index_t logged = choose(sets.logged_as[a] >= 0, a, b), other = a ^ b ^ logged, member = other
    cdef index_t seam_hill = sets.logged_as[logged], other_seam_hill = sets.logged_as[other]
    if not stays_active:
        log_layer(log, seam_hill, sets.needed[logged], level)
        if other_seam_hill >= 0:
            log_layer(log, other_seam_hill, sets.needed[other], level)
        elif sets.needed[other] > 0:
            cutoff[other] = level
        sets.logged_as[a] = sets.logged_as[b] = -1
    elif other_seam_hill >= 0:
        (<key_t*>log.link_levels)[log.n_links] = level
        log.ends[2 * log.n_links], log.ends[2 * log.n_links + 1] = seam_hill, other_seam_hill
        log.n_links += 1
    else:
        log_layer(log, seam_hill, sets.threshold - sets.needed[other], level)
        while sets.follows[member] < 0:
            cutoff[member], sets.follows[member] = level, seam_hill
            member = sets.rings.next_member[member]
        sets.logged_as[other] = seam_hill


cdef inline void log_layer(Log* log, index_t seam_hill, area_t area, key_t level) noexcept nogil:
    cdef key_t* levels = <key_t*>log.levels
    cdef Py_ssize_t at = log.latest[seam_hill]
    if at >= 0 and levels[at] == level:
        log.areas[at] += area
        return
    at = log.latest[seam_hill] = log.n_layers
    levels[at], log.hills[at], log.areas[at] = level, seam_hill, area
    log.n_layers += 1


cdef void share_cutoffs(
    const Sets* sets, Py_ssize_t n_hills, const key_t* levels, const index_t* hills, Py_ssize_t n_layers,
    key_t* cutoff,
) noexcept nogil:
    """Give the hills that follow no seam hill their set's cutoff: its lowest level, if it is still active."""
    cdef const index_t* root_of = sets.rings.root_of
    cdef Py_ssize_t i
    cdef index_t root
    cdef bint any_active = False
    for i in range(n_hills):
        any_active |= (sets.needed[root_of[i]] > 0) & (sets.follows[i] < 0)
    if any_active:
        for i in range(n_layers):
            root = root_of[hills[i] & sets.hill_mask]
            if (sets.needed[root] > 0) & (sets.follows[root] < 0):
                cutoff[root] = levels[i]
    for i in range(n_hills):
        if sets.follows[i] < 0:
            cutoff[i] = cutoff[root_of[i]]
