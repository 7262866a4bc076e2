"""Disjoint sets of hills in which every member points straight at its root.

Pixels look a root up ten times as often as links join two sets, so the work is put into joining: the members
of a set form a ring, and those of the smaller set are renamed. That renames a hill at most log2(n) times.
"""

from .common cimport choose, index_t


cdef struct Rings:
    # For each hill: its set's root, and the next member round the ring.
    index_t* root_of
    index_t* next_member
    # For each root.
    index_t* n_members


cdef inline void join(Rings* rings, index_t a, index_t b) noexcept nogil:
    """Join the sets of two different roots. Either may be the root of both."""
    cdef index_t small = choose(rings.n_members[a] <= rings.n_members[b], a, b), root = a ^ b ^ small
    cdef index_t n_moved = rings.n_members[small]
    cdef index_t first = rings.next_member[small], member = rings.next_member[first]
    # Most sets have three members at most. Renaming some twice is quicker than a mispredicted loop.
    rings.root_of[small] = rings.root_of[first] = rings.root_of[member] = root
    if n_moved > 3:
        while member != small:
            rings.root_of[member] = root
            member = rings.next_member[member]
    rings.next_member[small] = rings.next_member[root]
    rings.next_member[root] = first
    rings.n_members[root] += n_moved
