"""The area opening of a set of basins, by union-find from the highest level down.

The opening cuts each basin off at one level, its cap: the level at which its component reaches the
threshold. A component that has reached it is full, and is never merged again, so the sets stay small.

Basins with a pixel on a seam are ports. What a port's component gains before it is full may not be all
that it has, so it is logged. The logs of all tiles are a smaller problem of the same form, whose basins are
the ports.
"""

import numpy as np

from .common cimport area_t, choose, find_root, index_t, key_t


cdef struct Sets:
    index_t* root_of
    # The area that a set lacks to be full.
    area_t* lack
    # Each basin's own port number, or -1. A set with a port has one as its root.
    index_t* port
    # Unions in order, as pairs (absorbed root, surviving root).
    index_t* unions
    Py_ssize_t n_unions
    area_t threshold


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
    const index_t[::1] basins,
    const area_t[::1] areas,
    const key_t[::1] link_levels,
    const index_t[:, ::1] link_ends,
    index_t[::1] port,
    index_t n_ports,
    area_t threshold,
):
    """Return each basin's cap, and the ports' log as (levels, ports, areas, link levels, link ends).

    Masses (`levels`, `basins`, `areas`) and links come sorted, highest first; `areas` is None if all are 1.
    `port` numbers the ports, and is -1 elsewhere. On return it names, for each basin, the port whose cap
    also bounds that basin, if any.
    """
    cdef Py_ssize_t n_masses = levels.shape[0], n_basins = port.shape[0]
    cdef Py_ssize_t log_size = n_masses + 2 * n_basins if n_ports else 0
    key_type = np.dtype(f"u{sizeof(key_t)}")
    caps = np.full(n_basins, np.iinfo(key_type).max, key_type)
    cdef key_t[::1] cap = caps
    cdef index_t[::1] root_of = np.arange(n_basins, dtype=np.int32)
    cdef area_t[::1] lack = np.full(n_basins, threshold, np.int64)
    cdef index_t[::1] unions = np.empty(2 * n_basins, np.int32)
    # One spare element each, so that every array has an address.
    cdef key_t[::1] log_levels = np.empty(log_size + 1, key_type)
    cdef index_t[::1] log_ports = np.empty(log_size + 1, np.int32)
    cdef area_t[::1] log_areas = np.empty(log_size + 1, np.int64)
    cdef Py_ssize_t[::1] latest = np.full(n_ports + 1, -1, np.intp)
    cdef key_t[::1] log_link_levels = np.empty(n_ports + 1, key_type)
    cdef index_t[:, ::1] log_ends = np.empty((n_ports + 1, 2), np.int32)
    cdef Log log = Log(&log_ports[0], &log_areas[0], 0, &latest[0], &log_ends[0, 0], 0, &log_levels[0],
                       &log_link_levels[0])
    cdef Sets sets
    cdef Py_ssize_t i = 0, link = 0, n_links = link_levels.shape[0]
    cdef key_t level
    cdef const area_t* mass_areas = NULL

    if n_masses:
        if areas is not None:
            mass_areas = &areas[0]
        sets = Sets(&root_of[0], &lack[0], &port[0], &unions[0], 0, threshold)
        with nogil:
            while i < n_masses:
                level = link_levels[link] if link < n_links else 0
                if areas is None and n_ports == 0:
                    i = add_pixels(&sets, &levels[0], &basins[0], i, n_masses, level, &cap[0])
                else:
                    i = add_masses(&sets, &log, &levels[0], &basins[0], mass_areas, i, n_masses, level, &cap[0])
                while link < n_links and link_levels[link] == level:
                    add_link(&sets, &log, link_ends[link, 0], link_ends[link, 1], level, &cap[0])
                    link += 1
            while link < n_links:
                add_link(&sets, &log, link_ends[link, 0], link_ends[link, 1], link_levels[link], &cap[0])
                link += 1
            flatten_small_regions(&sets, n_basins, &levels[0], &basins[0], n_masses, &cap[0])
            pass_caps_down(&sets, &cap[0])
    return caps, (
        np.array(log_levels[:log.n_masses]), np.array(log_ports[:log.n_masses]),
        np.array(log_areas[:log.n_masses]), np.array(log_link_levels[:log.n_links]),
        np.array(log_ends[:log.n_links]),
    )


def apply_caps(const key_t[::1] keys, const index_t[::1] basins, const key_t[::1] caps):
    """Each key, lowered to its basin's cap."""
    result = np.empty(keys.shape[0], f"u{sizeof(key_t)}")
    cdef key_t[::1] out = result
    with nogil:
        lower_keys(&keys[0], &basins[0], &caps[0], &out[0], keys.shape[0])
    return result


cdef void lower_keys(
    const key_t* keys, const index_t* basins, const key_t* caps, key_t* out, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = min(keys[i], caps[basins[i]])


cdef inline Py_ssize_t add_pixels(
    Sets* sets, const key_t* levels, const index_t* basins, Py_ssize_t i, Py_ssize_t n, key_t lowest, key_t* cap
) noexcept nogil:
    """`add_masses` for single pixels and no ports."""
    cdef index_t* root_of = sets.root_of
    cdef area_t* lack = sets.lack
    cdef index_t root
    while i < n and levels[i] >= lowest:
        root = find_root(root_of, basins[i])
        lack[root] -= 1
        if lack[root] == 0:
            cap[root] = levels[i]
        i += 1
    return i


cdef inline Py_ssize_t add_masses(
    Sets* sets, Log* log, const key_t* levels, const index_t* basins, const area_t* areas, Py_ssize_t i,
    Py_ssize_t n, key_t lowest, key_t* cap,
) noexcept nogil:
    """Add the masses from `i` on, down to level `lowest`, and return where that ends."""
    cdef index_t* root_of = sets.root_of
    cdef const index_t* port = sets.port
    cdef area_t* lack = sets.lack
    cdef index_t root
    cdef area_t area, lacked
    while i < n and levels[i] >= lowest:
        root = find_root(root_of, basins[i])
        area = 1 if areas == NULL else areas[i]
        lacked = lack[root]
        lack[root] = max(lacked - area, 0)
        if (lacked > 0) & ((lacked <= area) | (port[root] >= 0)):
            if port[root] >= 0:
                log_mass(log, port[root], area, levels[i])
            else:
                cap[root] = levels[i]
        i += 1
    return i


cdef inline void add_link(Sets* sets, Log* log, index_t a, index_t b, key_t level, key_t* cap) noexcept nogil:
    a, b = find_root(sets.root_of, a), find_root(sets.root_of, b)
    cdef area_t lack_a = sets.lack[a], lack_b = sets.lack[b]
    if (a == b) | ((lack_a <= 0) & (lack_b <= 0)):
        return
    cdef area_t joint_lack = lack_a + lack_b - sets.threshold
    if joint_lack <= 0:
        fill(sets, log, choose(lack_a > 0, a, b), level, cap)
        if (lack_a > 0) & (lack_b > 0):
            fill(sets, log, b, level, cap)
        return

    cdef bint a_is_port = sets.port[a] >= 0, b_is_port = sets.port[b] >= 0
    cdef index_t root = choose((a_is_port > b_is_port) | ((a_is_port == b_is_port) & (lack_a <= lack_b)), a, b)
    cdef index_t other = a ^ b ^ root
    if a_is_port & b_is_port:
        (<key_t*>log.link_levels)[log.n_links] = level
        log.ends[2 * log.n_links], log.ends[2 * log.n_links + 1] = sets.port[a], sets.port[b]
        log.n_links += 1
    else:
        if a_is_port | b_is_port:
            log_mass(log, sets.port[root], sets.threshold - sets.lack[other], level)
        cap[other] = level
        sets.unions[2 * sets.n_unions], sets.unions[2 * sets.n_unions + 1] = other, root
        sets.n_unions += 1
    sets.root_of[other] = root
    sets.lack[root] = joint_lack


cdef inline void fill(Sets* sets, Log* log, index_t root, key_t level, key_t* cap) noexcept nogil:
    if sets.port[root] >= 0:
        log_mass(log, sets.port[root], sets.lack[root], level)
    else:
        cap[root] = level
    sets.lack[root] = 0


cdef inline void log_mass(Log* log, index_t port, area_t area, key_t level) noexcept nogil:
    cdef key_t* levels = <key_t*>log.levels
    cdef Py_ssize_t at = log.latest[port]
    if at >= 0 and levels[at] == level:
        log.areas[at] += area
        return
    at = log.latest[port] = log.n_masses
    levels[at], log.ports[at], log.areas[at] = level, port, area
    log.n_masses += 1


cdef void flatten_small_regions(
    Sets* sets, Py_ssize_t n_basins, const key_t* levels, const index_t* basins, Py_ssize_t n_masses, key_t* cap
) noexcept nogil:
    """Cap each whole region that is smaller than the threshold at its lowest level."""
    cdef Py_ssize_t i
    cdef index_t root
    cdef bint any_small = False
    for i in range(n_basins):
        any_small |= (sets.root_of[i] == i) & (sets.lack[i] > 0) & (sets.port[i] < 0)
    if not any_small:
        return
    for i in range(n_masses):
        root = find_root(sets.root_of, basins[i])
        if (sets.lack[root] > 0) & (sets.port[root] < 0):
            cap[root] = levels[i]


cdef void pass_caps_down(Sets* sets, key_t* cap) noexcept nogil:
    """An absorbed set is cut off no higher than the set that absorbed it."""
    cdef Py_ssize_t i
    cdef index_t other, root
    for i in range(sets.n_unions - 1, -1, -1):
        other, root = sets.unions[2 * i], sets.unions[2 * i + 1]
        cap[other] = min(cap[other], cap[root])
        sets.port[other] = sets.port[root]
