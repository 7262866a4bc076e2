"""All that GranulometrySampler reads from one channel of one image, in one pass."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.image import Image, check_finite
from ..morphology import area_scale_space, component_tree
from .gains import Variation, measure_variation, pool_variations
from .granulometry import Branches, Objects, clear_objects


class Survey(NamedTuple):
    """One channel's measurements. The granulometry is stored sparsely, as `changes` at `areas`."""

    areas: NDArray[np.intp]
    changes: NDArray[np.floating[Any]]
    objects: Objects
    variation: Variation
    n_pixels: int


class Surveyor(NamedTuple):
    """The settings that all images share."""

    order: str
    connectivity: int
    n_threads: int

    def has_specks(self, image: Image) -> bool:
        """Whether any single pixel is brighter or darker than all of its neighbours."""
        # The first 32 rows nearly always have a speck. Cropping can affect the last two, so they are ignored.
        top = Image(image.data[:32], None if image.valid is None else image.valid[:32])
        return any(
            (self._without_specks(part, 2).data != part.data)[rows].any(
                where=True if part.valid is None else part.valid[rows]
            )
            for part, rows in ((top, slice(30)), (image, slice(None)))
        )

    def survey(self, image: Image, min_area: int, max_area: int) -> Survey:
        """Measure the components with ``min_area <= area < max_area``, in pixels."""
        check_finite(image, "the granulometry")
        image, n_pixels = self._without_specks(image, min_area), image.n_pixels
        sides = [
            Branches(component_tree(image, polarity, self.connectivity, n_jobs=self.n_threads))
            for polarity in ("top", "bottom")
        ]
        areas, changes = map(
            np.concatenate, zip(*(side.curve(max_area, n_pixels) for side in sides), strict=True)
        )
        objects = clear_objects(*sides)
        # Among images of several sizes, a small one's background must not pass for an object.
        objects = objects.where(objects.size < np.log(min(max_area, n_pixels / 2)))
        return Survey(areas, changes, objects, measure_variation(image), n_pixels)

    def _without_specks(self, image: Image, min_area: int) -> Image:
        space = area_scale_space(
            image, [min_area], order=self.order, connectivity=self.connectivity, n_jobs=self.n_threads
        )
        return Image(np.ma.getdata(space)[0], image.valid)


def pool_surveys(
    surveys: list[Survey], n_channels: int, length: int
) -> tuple[NDArray[np.floating[Any]], Objects, Variation]:
    """The granulometry averaged over all pixels, all the objects, and the variation of the whole."""
    _, changes, objects, variations, n_pixels = zip(*surveys, strict=True)
    shares = np.divide(n_pixels, sum(n_pixels))
    curve = np.zeros(length, np.result_type(*{part.dtype for part in changes}))
    for survey, share in zip(surveys, shares, strict=True):
        np.add.at(curve, survey.areas, survey.changes * share)
    return curve, Objects.join(objects), pool_variations(variations, shares.reshape(-1, n_channels))
