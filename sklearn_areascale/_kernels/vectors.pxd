"""Loops in wider vector instructions, on the processors that have them.

A function that returns `vectorised` in place of `void` is compiled twice on x86-64 with glibc, and the loader
picks the AVX2 copy if it can run. Neither copy fuses or reorders arithmetic, so both give the same bits.
"""

cdef extern from *:
    """
    #include <limits.h>
    #if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__) && !defined(__clang__)
    #define AREASCALE_VECTORISED __attribute__((target_clones("avx2", "default"))) void
    #else
    #define AREASCALE_VECTORISED void
    #endif
    """
    ctypedef void vectorised "AREASCALE_VECTORISED"
