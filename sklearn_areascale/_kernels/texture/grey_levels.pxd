from libc.stdint cimport uint8_t

from .relief cimport Relief


cdef double high_pass(const Relief* relief, float deviation, uint8_t* scaled) except -1 nogil
cdef double gradient(const Relief* relief, float unit, uint8_t* scaled) except -1 nogil
