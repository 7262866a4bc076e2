"""Open the files of `save_image` in ImageJ itself, and ImageJ's copies of them in `load_image`.

It needs the package installed, a JDK, and ImageJ's jar, which is Debian's libij-java.
"""

import argparse
import tempfile
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from environments import CHECKOUT, run
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_areascale.datasets import load_image, save_image

# Shapes with their channel axis. Sides of 1, 3 and 4 are those that TIFF writers take for colours.
LAYOUTS = [
    *(
        (shape, None)
        for shape in [(9,), (7, 9), (7, 1), (7, 3), (3, 7, 9), (4, 7, 9), (6, 7, 3), (2, 5, 7, 9)]
    ),
    *(((7, 9, n), -1) for n in (2, 3, 4, 9)),
    *[((3, 7, 9), 0), ((5, 7, 9, 3), -1), ((5, 2, 7, 9), 1), ((2, 5, 7, 9, 4), -1)],
]
# Each dtype, with the least and the greatest value.
RANGES = [
    *[("?", 0, 1), ("u1", 0, 255), ("i1", -128, 127), ("u2", 0, 65535), ("i2", -9999, 9999), ("i8", 0, 3)],
    *[("i8", -1, 300), ("i4", 0, 70_000), ("u4", 0, 2**24), ("f2", 0, 1), ("f4", -1e9, 1e9), ("f8", 0, 1)],
]
UNITS = {"um": "µm", "nm": "nm", "m": "m", "Å": "Å"}


def check(path: Path, image: Any, axis: int | None, spacing: Any, unit: str) -> None:
    seen = np.fromfile(f"{path}.seen", ">f8")
    (width, height, n_channels, n_slices, n_frames), sides = seen[:5].astype(int), seen[5:8]
    channels = image[..., np.newaxis] if axis is None else np.moveaxis(image, axis, -1)
    channels = channels.reshape(*[1] * (5 - channels.ndim), *channels.shape)
    is_rgb = image.dtype == np.uint8 and channels.shape[-1] == 3
    expected = channels @ [[65536], [256], [1]] if is_rgb else channels.astype(np.float32)
    values = seen[8:].reshape(n_frames, n_slices, n_channels, height, width)
    assert_array_equal(values, np.moveaxis(expected, -1, 2), str(path))
    known = min(len(spacing), 3)
    assert_allclose(sides[-known:], spacing[-known:], 1e-6, err_msg=str(path))
    assert Path(f"{path}.unit").read_text("utf-8") == UNITS[unit], path

    again = load_image(f"{path}.again.tif")
    assert again.unit == unit, path
    # ImageJ stores six decimals of the pixels in a unit.
    assert_allclose(again.spacing[-known:], spacing[-known:], 1e-4, err_msg=str(path))
    assert_array_equal(again.image.reshape(channels.shape), channels.astype(np.float32), str(path))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jar", nargs="?", default="/usr/share/java/ij.jar", type=Path)
    jar, random, cases = parser.parse_args().jar.resolve(), np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as temporary:
        for (shape, axis), (dtype, low, high) in product(LAYOUTS, RANGES):
            values = random.uniform(low, high, shape)
            image = (values if "f" in dtype else values.round()).astype(dtype)
            spacing = 10 ** random.uniform(-3, 1.5, len(shape) - (axis is not None))
            path, unit = Path(temporary, f"{len(cases)}.tif"), str(random.choice(list(UNITS)))
            save_image(path, image, spacing=spacing, unit=unit, channel_axis=axis)
            cases.append((path, image, axis, spacing, unit))
        java = "java", "-Djava.awt.headless=true", "-cp", jar, CHECKOUT / "ci" / "Dump.java"
        run(*java, *(path.name for path, *_ in cases), cwd=Path(temporary))
        for case in cases:
            check(*case)
    print(f"ImageJ sees the axes, values and calibration of all {len(cases)} files.")


if __name__ == "__main__":
    main()
