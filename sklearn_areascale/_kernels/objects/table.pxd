"""The columns of the table that sums.pyx fills and features.pyx reads. It has a row for each region."""

cdef enum:
    # The maps at each pixel, as in morphology/_objects/nodes/octaves.py.
    FINE, MEDIUM, COARSE, ROUGHNESS, FINE_SLOPE, SLOPE, CURVATURE, RIDGE, N_MAPS

cdef enum:
    # Sums over the pixels: of the maps, of two squares, of |medium - coarse|, and of 1.
    FINE_SQUARED = N_MAPS
    SLOPE_SQUARED, BAND, ONE, OUTLINE

cdef enum:
    # From OUTLINE on, the same sums over the faces between unmasked pixels, by their areas; and then these.
    SLOPE_ROOT = OUTLINE
    ABSOLUTE_FINE_DROP, ABSOLUTE_MEDIUM_DROP
    # The area of the other faces, on the border or the mask.
    BORDER
    # The fall across a face of each of the first six maps. Over the slope, the falls of the first two give
    # the cosine between the gradient and the face's normal: the alignment.
    DROPS
    ALIGNMENTS = DROPS + 6
    N_OUTLINE = ALIGNMENTS + 2

cdef enum:
    # With c for the coordinates and f for the fine map: the sums of c[i], of f c[i], of f c[i]^2 and of
    # c[i] c[j]. From `first_maximum` on: the maxima of f and -f, then of each c[i] and -c[i].
    MOMENTS = OUTLINE + N_OUTLINE
    # Each kind of sum fills whole vectors of this many columns.
    LANES = 4


cdef inline Py_ssize_t first_maximum(Py_ssize_t ndim) noexcept nogil:
    return MOMENTS + (ndim * (3 + ndim) + LANES - 1) // LANES * LANES
