"""Additions of four numbers at once. Compilers do not find these vectors by themselves."""

from libc.stdint cimport int32_t

cdef extern from *:
    """
    #include <stdint.h>
    #if defined(__GNUC__)
    typedef double areascale_doubles __attribute__((vector_size(32), aligned(8), may_alias));
    typedef int32_t areascale_ints __attribute__((vector_size(16), aligned(4), may_alias));
    #define add_doubles(to, a, b, c, d) (*(areascale_doubles*)(to) += (areascale_doubles){a, b, c, d})
    #define add_ints(to, a, b, c, d) (*(areascale_ints*)(to) += (areascale_ints){a, b, c, d})
    #else
    #define add_doubles(to, a, b, c, d) ((to)[0] += (a), (to)[1] += (b), (to)[2] += (c), (to)[3] += (d))
    #define add_ints add_doubles
    #endif
    """
    void add_doubles(double* to, double a, double b, double c, double d) noexcept nogil
    void add_ints(int32_t* to, int32_t a, int32_t b, int32_t c, int32_t d) noexcept nogil
