"""The images that the speed benchmarks run on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage import color, data, util


def photographs() -> dict[str, NDArray[np.uint8]]:
    """From smooth to textured; all are 512 x 512 and grey."""
    astronaut = util.img_as_ubyte(color.rgb2gray(data.astronaut()))
    return {"moon": data.moon(), "camera": data.camera(), "astronaut": astronaut} | {
        name: getattr(data, name)() for name in ("brick", "gravel", "grass")
    }


def with_noise(image: NDArray[np.uint8], dtype: str) -> NDArray[Any]:
    """A uint16 or float copy, with noise below one grey level so that it uses its depth."""
    noisy = image + np.random.default_rng(0).random(image.shape)
    return (noisy * (256 if dtype == "uint16" else 1)).astype(dtype)


def mirrored(image: NDArray[Any], side: int) -> NDArray[Any]:
    """A larger, square image, without the seams that tiling would leave."""
    return np.pad(image, [(0, side - length) for length in image.shape], "symmetric")
