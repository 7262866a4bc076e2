"""The one definition of squashing, so that rows and feature maps give the network the same inputs."""

from libc.math cimport fabsf


cdef inline float softsign(float value, float centre, float reach) noexcept nogil:
    return (value - centre) / (reach + fabsf(value - centre))
