"""Dask reads this setting once, on import, so the check runs in a process of its own."""

import os
import subprocess
import sys
import weakref
from importlib.util import find_spec

import dask.array as da
import numpy as np
import pytest

from sklearn_areascale import morphology

IMAGE = np.random.default_rng(0).integers(0, 9, (64, 64))


ALIVE, COUNTS = weakref.WeakValueDictionary(), []


class Source:
    shape, dtype, ndim = IMAGE.shape, IMAGE.dtype, IMAGE.ndim

    def __getitem__(self, window):
        chunk = IMAGE[window].copy()
        ALIVE[id(chunk)] = chunk
        COUNTS.append(len(ALIVE))
        return chunk


def check_lazy_filters():
    masked = np.ma.masked_equal(IMAGE, 3)
    for lazy, image in [
        ((da.from_array(IMAGE, 50)[1:] + 1).rechunk(30), IMAGE[1:] + 1),
        (da.from_array(IMAGE, 20).persist(), IMAGE),
        (da.from_array(masked, 40, asarray=False), masked),
    ]:
        actual = morphology.area_scale_space(lazy, (3, 9)).compute()
        assert actual.tolist() == morphology.area_scale_space(image, (3, 9)).tolist()
    total = morphology.area_open_close(da.from_array(Source(), 8), 30).sum().compute(scheduler="sync")
    assert total == morphology.area_open_close(IMAGE, 30).sum()
    assert max(COUNTS) <= 8, max(COUNTS)


@pytest.mark.skipif(not find_spec("dask.array._array_expr"), reason="this Dask has no query planning")
def test_lazy_filters_hold_no_chunks_under_query_planning():
    code = f"import {__name__} as test; test.check_lazy_filters()"
    settings = {**os.environ, "DASK_ARRAY__QUERY_PLANNING": "True"}
    result = subprocess.run([sys.executable, "-c", code], env=settings, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
