"""Eight floats that are worked on together, for sums that must stay in registers.

Compilers vectorise long loops by themselves, but not these. Clang gets its own vector type, and so does GCC
where it makes an AVX2 copy, since it is slow on narrower vectors. Others get loops. All give the same bits.
"""

cdef extern from *:
    """
    #include <limits.h>
    #if defined(__clang__) || (defined(__GNUC__) && defined(__x86_64__) && defined(__GLIBC__))
    typedef float areascale_lanes __attribute__((vector_size(32), aligned(4), may_alias));
    #define areascale_plus(a, b) ((a) + (b))
    #define areascale_product(a, b) ((a) * (b))
    #define areascale_all(x) ((areascale_lanes){x, x, x, x, x, x, x, x})
    #else
    typedef struct { float lane[8]; } areascale_lanes;
    #define AREASCALE_EACH(value) \
        { areascale_lanes r; int k; for (k = 0; k < 8; k++) r.lane[k] = value; return r; }
    static __inline areascale_lanes areascale_plus(areascale_lanes a, areascale_lanes b)
        AREASCALE_EACH(a.lane[k] + b.lane[k])
    static __inline areascale_lanes areascale_product(areascale_lanes a, areascale_lanes b)
        AREASCALE_EACH(a.lane[k] * b.lane[k])
    static __inline areascale_lanes areascale_all(float x) AREASCALE_EACH(x)
    #endif
    #define areascale_times(x, a) areascale_product(areascale_all(x), a)
    #define areascale_load(from) (*(const areascale_lanes*)(from))
    #define areascale_store(to, a) (*(areascale_lanes*)(to) = (a))
    """
    # No other pointer leads to what this one does, which lets a short loop be vectorised without a check.
    ctypedef float* unshared "float* __restrict"

    ctypedef struct lanes "areascale_lanes":
        pass

    lanes load "areascale_load"(const float* source) noexcept nogil
    void store "areascale_store"(float* target, lanes a) noexcept nogil
    lanes plus "areascale_plus"(lanes a, lanes b) noexcept nogil
    lanes product "areascale_product"(lanes a, lanes b) noexcept nogil
    lanes times "areascale_times"(float x, lanes a) noexcept nogil
    lanes all_lanes "areascale_all"(float x) noexcept nogil
