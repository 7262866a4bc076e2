"""The area opening of a set of hills, by merging them from the highest level down.

The opening cuts each hill off at one level, its cap: the level at which its component reaches the
threshold. A set that has reached it is full, and is never merged again. So sets stay small, and each hill
can point straight at its set's root: a merge renames the members of the smaller set.

Hills with a pixel on a seam are ports. What a port's component gains before it is full may not be all
that it has, so it is logged. The logs of all tiles are a smaller problem of the same form, whose hills are
the ports.
"""

import numpy as np

from libc.stdint cimport uint64_t

from ..common cimport area_t, choose, index_t, key_t

cdef enum:
    BATCH = 64


cdef struct Sets:
    # For each hill: its set's root, the next member round a ring, and the port whose cap bounds it, or -1.
    index_t* root_of
    index_t* next_member
    index_t* bound
    # For each root: its number of members, the area that they lack to be full, and the port that logs them
    # until then, or -1.
    index_t* n_members
    area_t* lack
    index_t* port
    area_t threshold
    bint has_ports


cdef struct Log:
    index_t* ports
    area_t* areas
    Py_ssize_t n_masses
    # Each port's latest mass, or -1.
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
    const key_t[::1] link_levels,
    const index_t[:, ::1] link_ends,
    index_t[::1] ports,
    index_t n_ports,
    area_t threshold,
):
    """Return each hill's cap, and the ports' log as (levels, ports, areas, link levels, link ends).

    Masses (`levels`, `hills`, `areas`) and links come sorted, highest first; `areas` is None if all are 1.
    `ports` numbers the ports, and is -1 elsewhere. On return it names, for each hill, the port whose cap
    also bounds that hill, if any.
    """
    cdef Py_ssize_t n_masses = levels.shape[0], n_hills = ports.shape[0], n_links = link_levels.shape[0]
    cdef Py_ssize_t log_size = n_masses + 2 * n_hills if n_ports else 0
    key_type = f"u{sizeof(key_t)}"
    caps = np.full(n_hills, <key_t>-1, key_type)
    cdef key_t[::1] cap = caps
    cdef index_t[::1] root_of = np.arange(n_hills, dtype=np.int32)
    cdef index_t[::1] next_member = root_of.base.copy()
    cdef index_t[::1] n_members = np.ones(n_hills, np.int32)
    cdef area_t[::1] lack = np.full(n_hills, threshold, np.int64)
    cdef index_t[::1] set_port = ports.base.copy()
    # One spare element each, so that every array has an address.
    cdef key_t[::1] log_levels = np.empty(log_size + 1, key_type)
    cdef index_t[::1] log_ports = np.empty(log_size + 1, np.int32)
    cdef area_t[::1] log_areas = np.empty(log_size + 1, np.int64)
    cdef Py_ssize_t[::1] latest = np.full(<Py_ssize_t>n_ports + 1, -1, np.intp)
    cdef key_t[::1] log_link_levels = np.empty(latest.shape[0], key_type)
    cdef index_t[:, ::1] log_ends = np.empty((latest.shape[0], 2), np.int32)
    cdef Log log = Log(&log_ports[0], &log_areas[0], 0, &latest[0], &log_ends[0, 0], 0, &log_levels[0],
                       &log_link_levels[0])
    cdef Sets sets
    cdef const area_t* mass_areas = NULL
    cdef const key_t* first_level = NULL
    cdef const index_t* first_end = NULL

    if n_masses:
        sets = Sets(&root_of[0], &next_member[0], &ports[0], &n_members[0], &lack[0], &set_port[0], threshold,
                    n_ports > 0)
        if areas is not None:
            mass_areas = &areas[0]
        if n_links:
            first_level, first_end = &link_levels[0], &link_ends[0, 0]
        with nogil:
            add_all(sets, &log, &levels[0], &hills[0], mass_areas, n_masses, first_level, first_end, n_links,
                    &cap[0])
            share_caps(&sets, n_hills, &levels[0], &hills[0], n_masses, &cap[0])
    return caps, (
        log_levels.base[:log.n_masses].copy(), log_ports.base[:log.n_masses].copy(),
        log_areas.base[:log.n_masses].copy(), log_link_levels.base[:log.n_links], log_ends.base[:log.n_links],
    )


def apply_caps(const key_t[::1] keys, const index_t[::1] hills, const key_t[::1] caps):
    """Each key, lowered to its hill's cap."""
    result = np.empty(keys.shape[0], f"u{sizeof(key_t)}")
    cdef key_t[::1] out = result
    with nogil:
        lower_keys(&keys[0], &hills[0], &caps[0], &out[0], keys.shape[0])
    return result


cdef void lower_keys(
    const key_t* keys, const index_t* hills, const key_t* caps, key_t* out, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = min(keys[i], caps[hills[i]])


cdef void add_all(
    Sets sets, Log* log, const key_t* levels, const index_t* hills, const area_t* areas, Py_ssize_t n_masses,
    const key_t* link_levels, const index_t* ends, Py_ssize_t n_links, key_t* cap,
) noexcept nogil:
    """Add the masses and the links, level by level."""
    cdef Py_ssize_t live[BATCH]
    cdef Py_ssize_t mass = 0, start = 0, i, link
    cdef key_t level
    while start < n_links:
        for i in range(list_live_links(&sets, ends, start, min(start + BATCH, n_links), live)):
            link = live[i]
            level = link_levels[link]
            if mass < n_masses and levels[mass] >= level:
                mass = add_masses(&sets, log, levels, hills, areas, mass, n_masses, level, cap)
            add_link(&sets, log, ends[2 * link], ends[2 * link + 1], level, cap)
        start += BATCH
    level = 0
    add_masses(&sets, log, levels, hills, areas, mass, n_masses, level, cap)


cdef inline Py_ssize_t list_live_links(
    const Sets* sets, const index_t* ends, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t* live
) noexcept nogil:
    """Sift out, without a branch, the links that can change nothing any more: most of them."""
    cdef Py_ssize_t link, n_live = 0
    cdef index_t a, b
    for link in range(start, stop):
        a, b = sets.root_of[ends[2 * link]], sets.root_of[ends[2 * link + 1]]
        live[n_live] = link
        n_live += (a != b) & (max(sets.lack[a], sets.lack[b]) > 0)
    return n_live


cdef inline Py_ssize_t add_masses(
    Sets* sets, Log* log, const key_t* levels, const index_t* hills, const area_t* areas, Py_ssize_t i,
    Py_ssize_t n, key_t lowest, key_t* cap,
) noexcept nogil:
    """Add the masses from `i` on, down to level `lowest`, and return where they end."""
    cdef const index_t* root_of = sets.root_of
    cdef const index_t* port = sets.port
    cdef area_t* lack = sets.lack
    cdef index_t root
    cdef area_t area, lacked
    if areas == NULL and not sets.has_ports:
        while i < n and levels[i] >= lowest:
            root = root_of[hills[i]]
            lack[root] -= 1
            if lack[root] == 0:
                cap[root] = levels[i]
            i += 1
    while i < n and levels[i] >= lowest:
        root = root_of[hills[i]]
        area = 1 if areas == NULL else areas[i]
        lacked = lack[root]
        lack[root] = lacked - area
        if port[root] >= 0:
            log_mass(log, port[root], area, levels[i])
            if lacked <= area:
                sets.port[root] = -1
        elif <uint64_t>(lacked - 1) < <uint64_t>area:
            cap[root] = levels[i]
        i += 1
    return i


cdef inline void add_link(Sets* sets, Log* log, index_t a, index_t b, key_t level, key_t* cap) noexcept nogil:
    a, b = sets.root_of[a], sets.root_of[b]
    cdef index_t small = choose(sets.lack[a] >= sets.lack[b], a, b), large = a ^ b ^ small
    if (a == b) | (sets.lack[small] <= 0):
        return
    cdef area_t joint_lack = sets.lack[small] - sets.threshold + sets.lack[large]
    if joint_lack <= 0:
        fill(sets, log, small, level, cap)
        if sets.lack[large] > 0:
            fill(sets, log, large, level, cap)
        return

    small = choose(sets.n_members[a] <= sets.n_members[b], a, b)
    large = a ^ b ^ small
    sets.n_members[large] += sets.n_members[small]
    if sets.has_ports and (sets.port[small] >= 0) | (sets.port[large] >= 0):
        log_merge(sets, log, small, large, level, cap)
    cdef index_t member = small
    while True:
        sets.root_of[member] = large
        member = sets.next_member[member]
        if member == small:
            break
    sets.next_member[small], sets.next_member[large] = sets.next_member[large], sets.next_member[small]
    sets.lack[large] = joint_lack


cdef inline void fill(Sets* sets, Log* log, index_t root, key_t level, key_t* cap) noexcept nogil:
    if sets.has_ports and sets.port[root] >= 0:
        log_mass(log, sets.port[root], sets.lack[root], level)
        sets.port[root] = -1
    else:
        cap[root] = level
    sets.lack[root] = 0


cdef void log_merge(
    Sets* sets, Log* log, index_t small, index_t large, key_t level, key_t* cap
) noexcept nogil:
    """Log the merge of two sets of which at least one has a port."""
    cdef index_t port = max(sets.port[small], sets.port[large])
    cdef index_t inner = small if sets.port[small] < 0 else large, member = inner
    if sets.port[inner] >= 0:
        (<key_t*>log.link_levels)[log.n_links] = level
        log.ends[2 * log.n_links], log.ends[2 * log.n_links + 1] = sets.port[small], sets.port[large]
        log.n_links += 1
        return
    log_mass(log, port, sets.threshold - sets.lack[inner], level)
    while sets.bound[member] < 0:
        cap[member], sets.bound[member] = level, port
        member = sets.next_member[member]
    sets.port[large] = port


cdef inline void log_mass(Log* log, index_t port, area_t area, key_t level) noexcept nogil:
    cdef key_t* levels = <key_t*>log.levels
    cdef Py_ssize_t at = log.latest[port]
    if at >= 0 and levels[at] == level:
        log.areas[at] += area
        return
    at = log.latest[port] = log.n_masses
    levels[at], log.ports[at], log.areas[at] = level, port, area
    log.n_masses += 1


cdef void share_caps(
    const Sets* sets, Py_ssize_t n_hills, const key_t* levels, const index_t* hills, Py_ssize_t n_masses,
    key_t* cap,
) noexcept nogil:
    """Give the hills that no port bounds their set's cap: its lowest level, if it never filled."""
    cdef Py_ssize_t i
    cdef index_t root
    cdef bint any_small = False
    for i in range(n_hills):
        any_small |= (sets.lack[sets.root_of[i]] > 0) & (sets.bound[i] < 0)
    if any_small:
        for i in range(n_masses):
            root = sets.root_of[hills[i]]
            if (sets.lack[root] > 0) & (sets.bound[root] < 0):
                cap[root] = levels[i]
    for i in range(n_hills):
        if sets.bound[i] < 0:
            cap[i] = cap[sets.root_of[i]]
