"""Find the objects of a batch of images by one standard."""

import warnings
from collections import Counter
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.estimators import ImageEstimator, map_images
from .._core.arrays import Doubles
from .._core.channel_mix import contrast_weights, mix_channels
from .._core.channels import ChannelImage
from .._core.threads import count_threads
from .._inputs.images import ImageBatch
from ..morphology._objects.finder import Objects, find_objects
from ..morphology._objects.steering import SIGN_OF_POLARITY, Steering, check_steering


class BatchFinder(ImageEstimator):
    """Base of the estimators that find objects."""

    polarity: str
    min_area: float | None
    max_area: float | None
    threshold: float
    n_jobs: int | None
    verbose: bool

    _grey_levels = "any"
    _needs_finite = True

    def _learn_standard(self, batch: ImageBatch, stacklevel: int) -> list[Objects] | None:
        """Judge each image alone, and keep what they share. Return the objects if `_find` would give them.

        `stacklevel` is the caller's, for the warning.
        """
        self.channel_weights_ = contrast_weights([image.channels for image in batch.images])
        is_final = len(batch.images) == 1 and self.min_area is None and self.max_area is None
        find = self._finder(batch, self.n_jobs, self.polarity)
        found = map_images(
            find if is_final else partial(_summary, find), batch.images, self.n_jobs, self.verbose
        )
        self.polarity_ = _commonest_polarity(found) if self.polarity == "auto" else self.polarity
        sign = SIGN_OF_POLARITY[self.polarity_]
        others = [at for at, each in enumerate(found) if sign * SIGN_OF_POLARITY[each.polarity] < 0]
        if others:
            warnings.warn(
                f"The objects of most images are {'bright' if sign > 0 else 'dark'}, so only such objects "
                f"are found, but those of image {others[0]} seem not to be ({len(others)} of {len(found)} "
                "images). Invert those images, or fit on them apart; if they are blank, set polarity.",
                stacklevel=stacklevel + 1,
            )
        # The last network has only seen standards of the sign that it is told.
        alike = [each for each in found if len(each.scores) and each.polarity == self.polarity_]
        standards = [each.standard for each in alike if each.standard is not None]
        self.standard_ = np.mean(standards, axis=0) if standards else None
        return found if is_final else None

    def _find(self, batch: ImageBatch, n_jobs: int | None, verbose: bool) -> list[Objects]:
        # A polarity that was learnt leaves the other's candidates in the context, as they were at `fit`.
        find = self._finder(batch, n_jobs, "auto" if self.polarity == "auto" else self.polarity_)
        find = partial(find, standard=self.standard_, sign=SIGN_OF_POLARITY[self.polarity_])
        return map_images(find, batch.images, n_jobs, verbose)

    def _finder(self, batch: ImageBatch, n_jobs: int | None, polarity: str) -> partial[Objects]:
        steering = check_steering(
            batch.ndim,
            polarity,
            self.connectivity,
            self.min_area,
            self.max_area,
            self.threshold,
            self.spacing,
        )
        n_threads = count_threads(n_jobs) if len(batch.images) == 1 else 1
        return partial(_find, self.channel_weights_, steering, n_threads=n_threads)

    @staticmethod
    def _as_given(batch: ImageBatch, maps: list[NDArray[np.int32]]) -> Any:
        pairs = zip(batch.images, maps, strict=True)
        return batch.as_given([image.to_map(image.to_rows(labels), -1) for image, labels in pairs])


def _find(weights: Doubles, steering: Steering, image: ChannelImage, **options: Any) -> Objects:
    return find_objects(mix_channels(image.channels, weights), steering, **options)


def _summary(find: partial[Objects], image: ChannelImage) -> Objects:
    """The objects without their label image, so that memory does not grow with the batch."""
    return find(image)._replace(labels=np.empty(0, np.int32))


def _commonest_polarity(found: list[Objects]) -> str:
    """That of most of the images that have objects, and in a tie that of the greater total score."""
    counts = Counter(each.polarity for each in found if len(each.scores))
    totals = {name: sum(each.scores.sum() for each in found if each.polarity == name) for name in counts}
    return max(sorted(counts), key=lambda name: (counts[name], totals[name]), default="auto")
