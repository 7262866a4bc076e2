"""Number the objects of 256 megapixels, disk to disk, on two small workers: `python -m benchmarks.slide`.

The second run loses a worker half way through.
"""

import resource
import tempfile
from pathlib import Path

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from sklearn_areascale import ObjectSegmenter
from sklearn_areascale.datasets import make_coins

from .gigapixel import small_cluster, store
from .tables import write_table

SIDE, CHUNK, PERIOD, COUNTS = 16384, 2048, 1024, (200, 60, 10)


def make_chunk(block_id: tuple[int, int]) -> NDArray[np.uint8]:
    """A scene of coins, repeated, with noise of its own. Tiles are cut elsewhere, so objects lie on seams."""
    scene = make_coins((PERIOD, PERIOD), areas=(150, 800, 4000), counts=COUNTS, noise=0, random_state=0)[0]
    tiled = np.tile(scene, (CHUNK // PERIOD,) * 2)
    return np.random.default_rng(block_id).normal(tiled, 10).clip(0, 255).astype(np.uint8)


def main() -> None:
    finder = ObjectSegmenter("top").fit(make_chunk((0, 0))[:PERIOD, :PERIOD])
    with tempfile.TemporaryDirectory() as folder, small_cluster() as client:
        source, whole, disturbed = (Path(folder, name) for name in ("source", "whole", "disturbed"))
        chunks = ((CHUNK,) * (SIDE // CHUNK),) * 2
        da.map_blocks(make_chunk, chunks=chunks, meta=np.empty((0, 0), np.uint8)).to_zarr(source)

        seconds = store(client, finder.predict(da.from_zarr(source)), whole)
        peak = max(client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss).values())
        lossy_seconds = store(client, finder.predict(da.from_zarr(source)), disturbed, kill_after=seconds / 2)

        assert (da.from_zarr(whole) == da.from_zarr(disturbed)).all().compute()
        n_found = int(da.from_zarr(whole).max().compute())
    header = ["objects drawn", "found", "seconds", "a worker's peak, GiB", "seconds with a worker killed"]
    n_drawn = sum(COUNTS) * (SIDE // PERIOD) ** 2
    write_table("slide.csv", [header, [n_drawn, n_found, seconds, f"{peak / 2**20:.2f}", lossy_seconds]])


if __name__ == "__main__":
    main()
