from .relief cimport Relief

# Up to this side s, hills (at most s^2 / 2) can be numbered in 16 bits. With coordinates that count from the
# centre, the greatest sums (s^4 / 12 and 255 s^3 / 8) fit in 32.
cdef enum:
    MAX_SIDE = 360


cdef int merge_hats(const Relief* relief) except -1 nogil
