"""Hypothesis strategies for small images of every dtype, dimension and connectivity."""

import numpy as np
from hypothesis import strategies as st

DTYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "g", ">u2", ">i4", ">f8"]
MAX_SIDE = {1: 40, 2: 10, 3: 5, 4: 3}


def extreme_values(dtype, finite=False):
    """The values of a dtype that careless code confuses or rounds."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        info = np.finfo(dtype)
        values = [info.min, -1, -info.smallest_subnormal, -0.0, 0.0, info.smallest_subnormal, 1, info.max]
        return np.array([*values, 1 + info.eps, *([] if finite else [-np.inf, np.inf])], dtype=dtype)
    info = np.iinfo(dtype)
    return np.array([info.min, info.min + 1, 0, 1, info.max // 2, info.max - 1, info.max], dtype=dtype)


@st.composite
def images(draw, dtypes=DTYPES, extremes=True, finite=False, masks=True):
    """A pair (image, connectivity). Without `extremes`, values are small whole numbers."""
    ndim = draw(st.sampled_from([2, 2, 1, 3, 2, 3, 4]))
    dtype = np.dtype(draw(st.sampled_from(dtypes)))
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    shape = tuple(rng.integers(1, MAX_SIDE[ndim] + 1, ndim))
    if extremes and draw(st.booleans()):
        image = rng.choice(extreme_values(dtype, finite), shape).astype(dtype)
    else:
        n_levels = 2 if dtype.kind == "b" else draw(st.sampled_from([5, 2, 3, 12, 100]))
        image = (rng.integers(0, n_levels, shape) - (dtype.kind in "if") * (n_levels // 2)).astype(dtype)
    if masks and draw(st.booleans()):
        image = np.ma.MaskedArray(image, mask=rng.random(shape) < draw(st.sampled_from([0.1, 0.4, 0.9])))
    return image, draw(st.integers(1, ndim))
