"""HatFeatures against local binary patterns, on one thread: python -m benchmarks.texture_speed"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from skimage import data
from skimage.util import img_as_float32, img_as_uint, view_as_blocks

from sklearn_areascale import HatFeatures

from .texture_features import local_binary_patterns
from .timing import Row, best_times, print_rows


def measure() -> Iterator[Row]:
    """Seconds for each 128 x 128 tile of the bundled textures. The peer gets 8 bits, which it is made for."""
    textures = np.concatenate([data.brick(), data.grass(), data.gravel()])
    tiles = view_as_blocks(textures, (128, 128)).reshape(-1, 128, 128)
    for ours in (tiles, img_as_uint(tiles), img_as_float32(tiles)):
        times = best_times(partial(local_binary_patterns, tiles), partial(HatFeatures().fit_transform, ours))
        work = f"HatFeatures, 128 x 128, {ours.dtype}"
        yield Row(work, "scikit-image LBP", *(seconds / len(tiles) for seconds in times))


if __name__ == "__main__":
    print_rows(measure())
