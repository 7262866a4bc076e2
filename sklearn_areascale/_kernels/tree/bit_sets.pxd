"""A set of integers that finds its next member, up or down, in a few steps however far away that is.

It is a pyramid of bits. Invariant: a bit is set if and only if the word below it is not zero.
"""

from libc.stdint cimport uint64_t

cdef extern from *:
    """
    #if defined(_MSC_VER)
    #include <intrin.h>
    static int areascale_lowest_bit(uint64_t w) { unsigned long at; _BitScanForward64(&at, w); return at; }
    static int areascale_highest_bit(uint64_t w) { unsigned long at; _BitScanReverse64(&at, w); return at; }
    #else
    #define areascale_lowest_bit(word) __builtin_ctzll(word)
    #define areascale_highest_bit(word) (63 - __builtin_clzll(word))
    #endif
    """
    int lowest_bit "areascale_lowest_bit"(uint64_t word) noexcept nogil
    int highest_bit "areascale_highest_bit"(uint64_t word) noexcept nogil

cdef enum:
    # Enough for 2^36 members.
    N_TIERS = 6


cdef struct BitSet:
    uint64_t* tiers[N_TIERS]


cdef inline Py_ssize_t words_for(Py_ssize_t greatest) noexcept nogil:
    """Enough words for `empty_set`."""
    return greatest // 63 + 2 * N_TIERS


cdef inline BitSet empty_set(uint64_t* zeros, Py_ssize_t greatest) noexcept nogil:
    cdef BitSet bits
    cdef int tier
    for tier in range(N_TIERS):
        greatest >>= 6
        bits.tiers[tier] = zeros
        zeros += greatest + 1
    return bits


cdef inline void insert(const BitSet* bits, Py_ssize_t member) noexcept nogil:
    cdef uint64_t before
    cdef int tier
    for tier in range(N_TIERS):
        before = bits.tiers[tier][member >> 6]
        bits.tiers[tier][member >> 6] = before | (1ULL << (member & 63))
        member >>= 6
        # The lowest tier's words are empty too often for a branch to guess.
        if tier and before:
            return


cdef inline void remove(const BitSet* bits, Py_ssize_t member) noexcept nogil:
    cdef int tier
    for tier in range(N_TIERS):
        bits.tiers[tier][member >> 6] &= ~(1ULL << (member & 63))
        member >>= 6
        if bits.tiers[tier][member]:
            return


cdef inline Py_ssize_t next_above(const BitSet* bits, Py_ssize_t start) noexcept nogil:
    """The least member above `start`, or -1."""
    cdef uint64_t word
    cdef int tier, lower
    for tier in range(N_TIERS):
        word = bits.tiers[tier][start >> 6] & (~1ULL << (start & 63))
        if word:
            start = (start & ~63) + lowest_bit(word)
            for lower in range(tier - 1, -1, -1):
                start = 64 * start + lowest_bit(bits.tiers[lower][start])
            return start
        start >>= 6
    return -1


cdef inline Py_ssize_t next_below(const BitSet* bits, Py_ssize_t start) noexcept nogil:
    """The greatest member below `start`, or -1."""
    cdef uint64_t word
    cdef int tier, lower
    for tier in range(N_TIERS):
        word = bits.tiers[tier][start >> 6] & ((1ULL << (start & 63)) - 1)
        if word:
            start = (start & ~63) + highest_bit(word)
            for lower in range(tier - 1, -1, -1):
                start = 64 * start + highest_bit(bits.tiers[lower][start])
            return start
        start >>= 6
    return -1
