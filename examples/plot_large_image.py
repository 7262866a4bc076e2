"""
A large image on Dask
=====================

The area filters take a Dask array and return a lazy one, equal bit for bit to the result in memory. This
example starts a small cluster and filters a Zarr image from disk to disk. Only the sizes need changing for
an image of many gigapixels: chunks of 4096 x 4096 then suit well.
"""

import tempfile
from pathlib import Path

import dask.array as da
import matplotlib.pyplot as plt
import numpy as np
from distributed import Client, LocalCluster
from skimage import data

from sklearn_areascale.morphology import area_open_close

# %%
# The kernels release the GIL, so workers can be threads of this process, as here. For workers in processes
# of their own, each with a memory cap, put the script's body under ``if __name__ == "__main__":`` and use
# ``LocalCluster(n_workers=2, threads_per_worker=1, memory_limit="1.5GiB")``.
image = np.tile(data.coins(), (6, 5))

with (
    tempfile.TemporaryDirectory() as folder,
    LocalCluster(
        n_workers=2, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster,
    Client(cluster),
):
    source, target = Path(folder, "image.zarr"), Path(folder, "filtered.zarr")
    da.from_array(image, chunks=500).to_zarr(source)

    area_open_close(da.from_zarr(source), 900).to_zarr(target)

    filtered = da.from_zarr(target).compute()

print("Equal to the filter in memory:", np.array_equal(filtered, area_open_close(image, 900)))

# %%
# A coin that a seam cuts in two is still measured whole. Filtering each chunk alone would remove it.
by_chunk = da.from_array(image, chunks=500).map_blocks(area_open_close, 900, dtype=image.dtype).compute()

_, axes = plt.subplots(1, 3, figsize=(10, 3.8), layout="constrained")
panels = {"Image": image, "Seams merged: exact": filtered, "Each chunk alone: wrong": by_chunk}
for ax, (title, panel) in zip(axes, panels.items(), strict=True):
    ax.imshow(panel, cmap="gray", vmin=0, vmax=255)
    ax.axhline(499.5, color="#E69F00", linestyle="--", linewidth=1)
    ax.axvline(499.5, color="#E69F00", linestyle="--", linewidth=1)
    ax.set(title=title, xlim=(330, 770), ylim=(640, 280), xlabel="column", ylabel="row")
plt.show()
