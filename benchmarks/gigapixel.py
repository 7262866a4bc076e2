"""Open a 1-gigapixel Zarr image, disk to disk, on two small workers: `python -m benchmarks.gigapixel`.

The second run loses a worker half way through. It needs about 2 GB in the temporary folder.
"""

import os
import pickle
import resource
import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import zarr
from distributed import Client, LocalCluster
from numpy.typing import NDArray
from skimage import data

from sklearn_areascale._core.image import Image
from sklearn_areascale.morphology import area_opening
from sklearn_areascale.morphology._area.seams import inner_sides
from sklearn_areascale.morphology._area.tiles import AreaFilter, TiledFilter

from .tables import write_table

SIDE, CHUNK, THRESHOLD = 32768, 4096, 200


def make_chunk(block_id: tuple[int, int]) -> NDArray[np.uint8]:
    """Photographs with noise, shifted so that objects straddle the seams."""
    mosaic = np.block([[data.camera(), data.moon()], [data.brick(), data.grass()]]) // 8 * 7
    tiled = np.roll(np.tile(mosaic, (CHUNK // 1024, CHUNK // 1024)), (200, 300), axis=(0, 1))
    return tiled + np.random.default_rng(block_id).integers(0, 8, tiled.shape, dtype=np.uint8)


@contextmanager
def small_cluster() -> Iterator[Client]:
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, memory_limit="1.5GiB", host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def store(client: Client, result: da.Array, target: Path, kill_after: float | None = None) -> float:
    """Seconds to compute `result` into `target`."""
    start = time.perf_counter()
    job = client.compute(result.to_zarr(target, compute=False))
    if kill_after is not None:
        victim = next(iter(client.run(os.getpid).values()))
        time.sleep(kill_after)
        assert not job.done()
        os.kill(victim, signal.SIGKILL)
    job.result()
    return time.perf_counter() - start


def check_corners(image: Any, opened: Any) -> None:
    """Compare with the filter in memory wherever four chunks meet. A margin of the threshold is exact."""
    for row in range(CHUNK, SIDE, CHUNK):
        for column in range(CHUNK, SIDE, CHUNK):
            window = np.s_[row - 512 : row + 512, column - 512 : column + 512]
            inside = np.s_[THRESHOLD:-THRESHOLD, THRESHOLD:-THRESHOLD]
            np.testing.assert_array_equal(
                opened[window][inside], area_opening(image[window], THRESHOLD)[inside]
            )


def write_seam_sizes() -> None:
    """The bytes that an inner chunk reports."""
    chunk = make_chunk((0, 0))
    images = chunk, (chunk + np.random.default_rng(0).random(chunk.shape)).astype(np.float32)
    rows = [["threshold", "uint8", "float32"]]
    for threshold in (200, 20_000, 20_000_000):
        step, sides = AreaFilter(threshold, closing=False, connectivity=1), inner_sides((1, 1), (3, 3))
        reports = [TiledFilter(Image(image, None), step, sides).summary for image in images]
        rows.append([f"{threshold:,}", *(f"{len(pickle.dumps(each)) / 1e6:.2f} MB" for each in reports)])
    write_table("seams.csv", rows)


def main() -> None:
    write_seam_sizes()
    with tempfile.TemporaryDirectory() as folder, small_cluster() as client:
        source, whole, disturbed = (Path(folder, name) for name in ("source", "whole", "disturbed"))
        chunks = ((CHUNK,) * (SIDE // CHUNK),) * 2
        da.map_blocks(make_chunk, chunks=chunks, meta=np.empty((0, 0), np.uint8)).to_zarr(source)

        opened = area_opening(da.from_zarr(source), THRESHOLD)
        seconds = store(client, opened, whole)
        peak = max(client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss).values())
        lossy_seconds = store(client, opened, disturbed, kill_after=seconds / 2)

        assert (da.from_zarr(whole) == da.from_zarr(disturbed)).all().compute()
        check_corners(zarr.open_array(source), zarr.open_array(disturbed))
    header = ["seconds", "a worker's peak, GiB", "seconds with a worker killed"]
    write_table("gigapixel.csv", [header, [seconds, f"{peak / 2**20:.2f}", lossy_seconds]])


if __name__ == "__main__":
    main()
