"""A generated scene whose classes differ in size alone."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .._base.estimators import own_random_state
from .._core.checks import check_non_negative
from .._core.image import check_size

_BACKGROUND, _COIN, _TEXTURE_GRAIN, _COVER = 70.0, 180.0, 1.5, 0.2
# Pixels between two coins, so that blur does not join them.
_GAP = 4
_LAYOUTS, _DRAWS = 100, 256


def make_coins(
    shape: Sequence[int] = (160, 160),
    *,
    areas: Sequence[float] = (290, 670),
    counts: int | Sequence[int] | None = None,
    dark: bool = False,
    texture: float = 12.0,
    blur: float = 1.0,
    noise: float = 4.0,
    impulse_noise: float = 0.0,
    random_state: int | np.random.RandomState | None = None,
) -> tuple[NDArray[np.uint8], NDArray[np.intp]]:
    """Generate equally bright coins of several sizes, with the class of every pixel.

    Grey level separates the coins from the background, but only area tells one kind from another.

    Parameters
    ----------
    shape : sequence of int, default=(160, 160)
        Shape of the image. In three dimensions the coins are balls.
    areas : sequence of float, default=(290, 670)
        Pixels in a coin of each kind.
    counts : int or sequence of int, optional
        Number of coins of every kind, or of each. By default the kinds share a fifth of the image equally.
    dark : bool, default=False
        Whether the coins are darker than the background. The contrast is 110 grey levels.
    texture, noise : float, default=12.0 and 4.0
        Standard deviations, in grey levels, of the coins' relief (the background has a quarter), and of the
        Gaussian noise that is added after the blur.
    blur : float, default=1.0
        Standard deviation, in pixels, of the Gaussian blur.
    impulse_noise : float, default=0.0
        Share of pixels replaced by 0 or 255 (salt and pepper).
    random_state : int, RandomState instance or None, default=None
        Pass an int for the same scene on every call.

    Returns
    -------
    image : ndarray of uint8
        The scene.
    labels : ndarray of int
        0 on the background, and ``i + 1`` on the coins of area ``areas[i]``.

    Examples
    --------
    >>> from sklearn_areascale.datasets import make_coins
    >>> image, labels = make_coins(random_state=0)
    >>> image.shape, image.dtype, int(labels.max())
    ((160, 160), dtype('uint8'), 2)
    """
    sides = _check_numbers(shape, "shape", "iu", least=1)
    check_size(tuple(sides.tolist()))
    sizes = _check_numbers(areas, "areas", "iuf", least=1)
    if counts is None:
        counts = [max(1, round(_COVER * math.prod(sides.tolist()) / len(sizes) / size)) for size in sizes]
    given = [counts] * len(sizes) if isinstance(counts, Integral) else counts
    numbers = _check_numbers(given, "counts", "iu", least=0)
    if len(numbers) != len(sizes):
        raise ValueError(f"counts has {len(numbers)} entries but areas has {len(sizes)}: give one for each.")
    for name, value in (("texture", texture), ("blur", blur), ("noise", noise)):
        check_non_negative(value, name)
    if not isinstance(impulse_noise, Real) or not 0 <= impulse_noise <= 1:
        raise ValueError(f"impulse_noise must be a share of the pixels, 0 to 1, not {impulse_noise!r}.")
    rng = own_random_state(random_state)

    labels = _draw_labels(sides, sizes, numbers, rng)
    relief = ndimage.gaussian_filter(rng.standard_normal(labels.shape), _TEXTURE_GRAIN)
    relief *= texture / (relief.std() or 1)
    scene = ndimage.gaussian_filter(np.where(labels > 0, _COIN + relief, _BACKGROUND + relief / 4), blur)
    scene += noise * rng.standard_normal(labels.shape)
    image = np.clip(np.rint(255 - scene if dark else scene), 0, 255).astype(np.uint8)
    hit = rng.random_sample(labels.shape) < impulse_noise
    image[hit] = 255 * rng.randint(2, size=np.count_nonzero(hit))
    return image, labels


def _check_numbers(values: Any, name: str, kinds: str, least: int) -> NDArray[Any]:
    array = np.asarray(values)
    if array.ndim != 1 or not array.size or array.dtype.kind not in kinds or not (array >= least).all():
        what = "numbers" if "f" in kinds else "integers"
        raise ValueError(f"{name} must be a sequence of {what}, each at least {least}, not {values!r}.")
    return array


def _draw_labels(
    sides: NDArray[Any], areas: NDArray[Any], counts: NDArray[Any], rng: np.random.RandomState
) -> NDArray[np.intp]:
    ndim = len(sides)
    unit_ball = math.pi ** (ndim / 2) / math.gamma(ndim / 2 + 1)
    centres = None
    if areas.astype(float) @ counts <= math.prod(sides.tolist()):
        largest_first = np.argsort(areas, kind="stable")[::-1]
        kinds = np.repeat(largest_first, counts[largest_first])
        radii = (areas[kinds] / unit_ball) ** (1 / ndim)
        layouts = (_scatter(sides, radii, rng) for _ in range(_LAYOUTS))
        centres = next((layout for layout in layouts if layout is not None), None)
    if centres is None:
        raise ValueError(
            f"Could not place {counts.tolist()} coins of areas {areas.tolist()} apart from each other in an "
            f"image of shape {tuple(sides.tolist())}. Enlarge shape, or ask for fewer or smaller coins."
        )
    labels = np.zeros(sides, dtype=np.intp)
    for kind, radius, centre in zip(kinds, radii, centres, strict=True):
        box = tuple(slice(math.ceil(middle - radius), math.floor(middle + radius) + 1) for middle in centre)
        distance = sum((axis - middle) ** 2 for axis, middle in zip(np.ogrid[box], centre, strict=True))
        labels[box][distance <= radius**2] = kind + 1
    return labels


def _scatter(
    sides: NDArray[Any], radii: NDArray[np.float64], rng: np.random.RandomState
) -> NDArray[np.float64] | None:
    """Random centres that keep the coins apart and off the border, or None if this attempt jams."""
    centres = np.empty((len(radii), len(sides)))
    for index, radius in enumerate(radii):
        margin = radius + _GAP / 2
        if (sides - 1 < 2 * margin).any():
            return None
        for _ in range(_DRAWS):
            centre = rng.uniform(margin, sides - 1 - margin)
            if (np.linalg.norm(centres[:index] - centre, axis=1) >= radii[:index] + radius + _GAP).all():
                centres[index] = centre
                break
        else:
            return None
    return centres
