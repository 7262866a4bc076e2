from .relief cimport Relief


cdef int flood_hats(const Relief* relief) except -1 nogil
