"""Find every slice of a small 4-connected plane by union-find, a level at a time from the top down.

It gives the slices that flooding.pyx does. The flood branches on grey levels at every pixel, and spends most
of its time on mispredictions. Here each level is a few loops that do not, but they jump about the image, so
it must fit in the cache.

Pixels are taken in order of height, and then of position. The earlier pixels among the eight around one form
*arcs*, each of which is connected already. A pixel that touches no arc starts a *hill*. Any other joins the
hill of its first arc, and *links* that to the hills of the rest.

Invariant: between levels, each component of the pixels so far is one set of hills. Its root is the oldest,
which has the highest summit, and holds the component's sums. The component is a slice that is still open: it
closes onto the next level that touches it.

Example: in the row 0 2 5 3 6 0, the 6 and the 5 start hills. The 3 closes both onto its level, joins one and
links it to the other. The 2 closes 5 3 6, a fork, and at last 2 5 3 6 closes onto level 0.
"""

from libc.stdint cimport int16_t, int32_t, uint8_t, uint16_t
from libc.stdlib cimport calloc, free, malloc

from ..vectors cimport vectorised
from .fours cimport add_ints
from .relief cimport N_LEVELS, Outline, count_levels, find_outlines, rise_from
from .slices cimport (
    AREA, BASE, BATCH, DROP, IS_FORK, N_BINS, PERIMETER, POSITIONS, SUMMIT, SUMS, TOP,
    bin_slices, bin_width,
)

# A hill's sums, which are those of slices.pxd in another order.
cdef enum:
    ROWS, COLUMNS, FACES, DROPS
    ROWS_SQUARED, ROWS_BY_COLUMNS, COLUMNS_SQUARED, COUNT
    ABOVE, ROWS_ABOVE, COLUMNS_ABOVE
    # The number of slices that have closed onto the open one.
    N_CHILDREN
    HILL_WIDTH

ctypedef uint16_t hill_t

cdef struct Pixel:
    # From the centre.
    int16_t row
    int16_t column
    Outline outline

cdef struct Closing:
    hill_t root
    uint16_t top

cdef struct Link:
    int32_t pixel
    # The arcs that the pixel has yet to link.
    int32_t arcs

cdef struct Plane:
    int32_t stride
    int32_t n_cells
    # The step to the lowest of each set of arcs; none for the empty set.
    int32_t steps[16]
    int32_t centre
    # The valid pixels, by level.
    Pixel* pixels
    Pixel* starts[N_LEVELS]
    Pixel* ends[N_LEVELS]
    # Each pixel's arcs until its turn comes, and then its hill.
    hill_t* hill
    # For each hill. Number 0 is a spare, which takes the merges that are not wanted.
    Py_ssize_t n_hills
    int32_t* sums
    hill_t* parent
    # The upper levels of its first slice and of its open one. Both start at zero.
    uint8_t* summit
    uint8_t* top
    # For one level.
    Closing* closings
    Link* links
    hill_t* touched
    double* batch
    Py_ssize_t n_batched
    double* bins
    double mean
    double deviation


cdef int merge_hats(const Relief* relief) except -1 nogil:
    """As `flood_hats`, for a plane whose sides are 2 to MAX_SIDE."""
    cdef Py_ssize_t n = relief.n_cells, stride = relief.strides[0], polarity, arcs
    cdef Plane plane
    plane.stride, plane.n_cells, plane.pixels = stride, n, <Pixel*>relief.work
    plane.batch, plane.deviation, plane.steps[0] = relief.batch, relief.deviation, 0
    for arcs in range(1, 16):
        plane.steps[arcs] = -stride if arcs & 1 else 1 if arcs & 2 else stride if arcs & 4 else -1
    cdef Outline* outline = <Outline*>(plane.pixels + n)
    find_outlines(relief, outline)
    sort_pixels(&plane, relief.levels, relief.valid, outline)

    # The hills and heights take the place of the outlines.
    plane.hill = <hill_t*>outline
    cdef uint8_t* height = <uint8_t*>(plane.hill + n)
    cdef int floor, direction
    for polarity in range(2):
        floor, direction = relief.floors[polarity], 1 - 2 * polarity
        plane.mean = direction * (relief.mean - floor)
        plane.bins = relief.bins + polarity * N_BINS * bin_width(2)
        rise_from(floor, polarity, relief.levels, relief.valid, n, height)
        merge_all(&plane, height, floor, direction)
    return 0


cdef void sort_pixels(
    Plane* plane, const uint8_t* level, const uint8_t* valid, const Outline* outline
) noexcept nogil:
    """A stable counting sort of the valid pixels."""
    cdef Py_ssize_t[N_LEVELS] count
    cdef Py_ssize_t stride = plane.stride, n_rows = plane.n_cells // stride, i, row, column
    cdef Pixel* pixel
    count_levels(level, plane.n_cells, &count[0])
    for i in range(N_LEVELS):
        plane.starts[i] = plane.ends[i] = plane.starts[i - 1] + count[i - 1] if i else plane.pixels
    plane.centre = n_rows // 2 * stride + stride // 2
    for row in range(-(n_rows // 2), n_rows - n_rows // 2):
        for column in range(-(stride // 2), stride - stride // 2):
            i = plane.centre + row * stride + column
            if valid[i]:
                pixel = plane.ends[level[i]]
                plane.ends[level[i]] = pixel + 1
                pixel.row, pixel.column, pixel.outline = row, column, outline[i]


cdef vectorised find_arcs(
    const uint8_t* height, Py_ssize_t stride, Py_ssize_t n, hill_t* arcs, Py_ssize_t* n_summits
) noexcept nogil:
    """Set a bit for each of north, east, south and west where an arc begins, going clockwise."""
    cdef uint8_t here, north, east, south, west, bits
    cdef int32_t count = 0
    cdef Py_ssize_t i
    for i in range(stride + 1, n - stride - 1):
        here = height[i]
        north, west = height[i - stride] >= here, height[i - 1] >= here
        south, east = height[i + stride] > here, height[i + 1] > here
        bits = (
            (north & ~(west & (height[i - stride - 1] >= here)))
            + 2 * (east & ~(north & (height[i - stride + 1] >= here)))
            + 4 * (south & ~(east & (height[i + stride + 1] > here)))
            + 8 * (west & ~(south & (height[i + stride - 1] > here)))
        )
        # A whole ring has no beginning.
        bits |= north & (bits == 0)
        arcs[i] = bits
        count += bits == 0
    n_summits[0] = count


cdef int merge_all(Plane* plane, const uint8_t* height, int floor, int direction) except -1 nogil:
    """Bin the slices of the pixels above height 0, whose levels are `floor + direction * height`."""
    cdef Py_ssize_t n_hills, most = 0, level, i, n_roots = 0
    cdef int here
    find_arcs(height, plane.stride, plane.n_cells, plane.hill, &n_hills)
    n_hills += 2
    for level in range(N_LEVELS):
        if direction * (level - floor) > 0:
            most = max(most, plane.ends[level] - plane.starts[level])
    plane.sums = <int32_t*>calloc(
        n_hills * (HILL_WIDTH * sizeof(int32_t) + sizeof(Closing) + sizeof(hill_t) + 2), 1
    )
    plane.links = <Link*>malloc((3 * most + 1) * sizeof(Link) + 4 * most * sizeof(hill_t))
    try:
        if plane.sums == NULL or plane.links == NULL:
            raise MemoryError
        plane.touched = <hill_t*>(plane.links + 3 * most + 1)
        plane.closings = <Closing*>(plane.sums + n_hills * HILL_WIDTH)
        plane.parent = <hill_t*>(plane.closings + n_hills)
        plane.summit = <uint8_t*>(plane.parent + n_hills)
        plane.top = plane.summit + n_hills
        for i in range(n_hills):
            plane.parent[i] = i
        plane.n_hills, plane.n_batched = 1, 0
        for here in range(floor if direction < 0 else N_LEVELS - 1 - floor, 0, -1):
            level = floor + direction * here
            if i := plane.ends[level] - plane.starts[level]:
                merge_level(plane, plane.starts[level], i, here)
        for i in range(1, plane.n_hills):
            plane.closings[n_roots] = Closing(i, plane.top[i])
            n_roots += plane.parent[i] == i
        close_slices(plane, n_roots, 0)
        bin_slices(plane.batch, plane.n_batched, 2, plane.mean, plane.deviation, plane.bins)
    finally:
        free(plane.sums)
        free(plane.links)
    return 0


cdef inline void merge_level(Plane* plane, const Pixel* pixels, Py_ssize_t n, int here) noexcept nogil:
    cdef Py_ssize_t n_links = follow_arcs(plane, pixels, n)
    close_slices(plane, list_closings(plane, n + n_links, here), here)
    add_pixels(plane.sums, plane.touched, pixels, n)
    join_hills(plane, plane.touched + n, n_links)


cdef inline size_t find_root(hill_t* parent, size_t start) noexcept nogil:
    # Short paths are left as they are: a store whose address comes late would hold up the next search.
    cdef size_t root = parent[start]
    while parent[root] != root:
        parent[root] = parent[parent[root]]
        parent[start] = root = parent[root]
    return root


cdef Py_ssize_t follow_arcs(Plane* plane, const Pixel* pixels, Py_ssize_t n) noexcept nogil:
    """List the hill that each pixel joins, and then those that the links lead to. Count the links.

    An entry is always written to the end of a list, which then grows only if the entry is wanted. A pixel
    may wait for the one before, so it takes just one step towards the root here.
    """
    cdef hill_t* hill = plane.hill
    cdef hill_t* touched = plane.touched
    cdef const hill_t* parent = plane.parent
    cdef Link* links = plane.links
    cdef size_t arcs, n_hills = plane.n_hills
    cdef Py_ssize_t i, pixel, n_links = 0, centre = plane.centre, stride = plane.stride
    for i in range(n):
        pixel = centre + pixels[i].row * stride + pixels[i].column
        arcs = hill[pixel]
        hill[pixel] = n_hills
        n_hills += arcs == 0
        hill[pixel] = touched[i] = parent[hill[pixel + plane.steps[arcs]]]
        arcs &= arcs - 1
        links[n_links] = Link(pixel, arcs)
        n_links += arcs != 0
    i = 0
    while i < n_links:
        pixel, arcs = links[i].pixel, links[i].arcs
        touched[n + i] = parent[hill[pixel + plane.steps[arcs]]]
        arcs &= arcs - 1
        links[n_links] = Link(pixel, arcs)
        n_links += arcs != 0
        i += 1
    plane.n_hills = n_hills
    return n_links


cdef Py_ssize_t list_closings(Plane* plane, Py_ssize_t n_touched, uint8_t here) noexcept nogil:
    """Replace the touched hills by their roots. List and count those whose slices are above this level."""
    cdef hill_t* touched = plane.touched
    cdef hill_t* parent = plane.parent
    cdef uint8_t* top = plane.top
    cdef Closing* closings = plane.closings
    cdef Py_ssize_t i, count = 0
    cdef size_t root, before
    for i in range(n_touched):
        touched[i] = root = find_root(parent, touched[i])
        before, top[root] = top[root], here
        closings[count] = Closing(root, before)
        count += before > here
    return count


cdef vectorised close_slices(Plane* plane, Py_ssize_t n, int base) noexcept nogil:
    """Put the slices that close in the batch. Each root goes on as the slice below."""
    cdef Py_ssize_t i, k, n_batched = plane.n_batched
    cdef Closing closing
    cdef int summit
    cdef int32_t* sums
    cdef double* piece
    for i in range(n):
        closing = plane.closings[i]
        sums, piece = plane.sums + closing.root * HILL_WIDTH, plane.batch + n_batched
        piece[TOP * BATCH], piece[BASE * BATCH] = closing.top, base
        plane.summit[closing.root] = summit = max(plane.summit[closing.root], closing.top)
        piece[SUMMIT * BATCH], piece[IS_FORK * BATCH] = summit, sums[N_CHILDREN] > 1
        piece[(SUMS + AREA) * BATCH] = sums[COUNT]
        piece[(SUMS + PERIMETER) * BATCH], piece[(SUMS + DROP) * BATCH] = sums[FACES], sums[DROPS]
        for k in range(2):
            piece[(SUMS + POSITIONS + k) * BATCH] = sums[ROWS + k]
        for k in range(3):
            piece[(SUMS + POSITIONS + 2 + k) * BATCH] = sums[ROWS_SQUARED + k]
            piece[(SUMS + POSITIONS + 5 + k) * BATCH] = sums[ABOVE + k]
        sums[ABOVE] += (closing.top - base) * sums[COUNT]
        sums[ROWS_ABOVE] += (closing.top - base) * sums[ROWS]
        sums[COLUMNS_ABOVE] += (closing.top - base) * sums[COLUMNS]
        sums[N_CHILDREN] = 1
        # A component without an outline is a whole region, and no part of a hat.
        n_batched += sums[FACES] != 0
        if n_batched == BATCH:
            bin_slices(plane.batch, BATCH, 2, plane.mean, plane.deviation, plane.bins)
            n_batched = 0
    plane.n_batched = n_batched


cdef vectorised add_pixels(
    int32_t* all_sums, const hill_t* roots, const Pixel* pixels, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t i
    cdef int16_t row, column
    cdef int32_t* sums
    for i in range(n):
        sums, row, column = all_sums + <size_t>roots[i] * HILL_WIDTH, pixels[i].row, pixels[i].column
        add_ints(sums + ROWS, row, column, pixels[i].outline.perimeter, pixels[i].outline.drop)
        add_ints(sums + ROWS_SQUARED, row * row, row * column, column * column, 1)


cdef vectorised join_hills(Plane* plane, const hill_t* others, Py_ssize_t n_links) noexcept nogil:
    cdef const hill_t* hill = plane.hill
    cdef const Link* links = plane.links
    cdef hill_t* parent = plane.parent
    cdef int32_t* sums = plane.sums
    cdef size_t first, second, older, younger
    cdef const int32_t* more
    cdef Py_ssize_t i, k
    for i in range(n_links):
        first, second = find_root(parent, hill[links[i].pixel]), find_root(parent, others[i])
        older, younger = min(first, second), max(first, second)
        parent[younger] = older
        more = sums + younger * (first != second) * HILL_WIDTH
        for k in range(0, <int>HILL_WIDTH, 4):
            add_ints(sums + older * HILL_WIDTH + k, more[k], more[k + 1], more[k + 2], more[k + 3])
