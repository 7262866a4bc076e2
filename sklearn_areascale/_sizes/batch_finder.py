"""Find the objects of a batch of images by one standard, or by a lesson."""

import warnings
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from .._base.estimators import ImageEstimator, map_images
from .._core.arrays import Doubles, Floats
from .._core.channel_mix import contrast_weights, mix_channels
from .._core.channels import Box, ChannelImage, spatial_shape
from .._core.image import holds_lazy
from .._core.threads import count_threads
from .._inputs.images import ImageBatch, as_given, list_images
from .._inputs.labels import read_label_maps
from .._inputs.objects import Labels, areas_of, read_marks
from ..morphology._objects.finder import Objects, find_objects
from ..morphology._objects.steering import SIGN_OF_POLARITY, Steering, check_steering
from ..morphology._objects.teaching.lesson import Lesson, teach
from .tiles import Runs, Tiling, assemble, offer, widest_whole, widths_of

Finder = Callable[..., Objects]


class BatchFinder(ImageEstimator):
    """Base of the estimators that find objects."""

    polarity: str
    min_area: float | None
    max_area: float | None
    threshold: float
    n_jobs: int | None
    verbose: bool
    lesson_: Any
    regressor_: Any

    _grey_levels = "any"
    _needs_finite = True

    def _learn_standard(self, batch: ImageBatch, stacklevel: int) -> list[Labels] | None:
        """Judge each image alone, and keep what they share. Return the objects if `_find` would give them.

        `stacklevel` is the caller's, for the warning.
        """
        self.channel_weights_ = contrast_weights([image.channels for image in batch.images])
        is_final = len(batch.images) == 1 and self.min_area is None and self.max_area is None
        n_threads = count_threads(self.n_jobs) if len(batch.images) == 1 else 1
        steering = self._steering(batch.ndim, self.polarity)
        find = partial(_find, self.channel_weights_, steering, n_threads=n_threads)
        measured = map_images(partial(_measure, find, is_final), batch.images, self.n_jobs, self.verbose)
        found = [each for each, _ in measured]
        self.max_width_ = widest_whole(np.max([widths for _, widths in measured], axis=0))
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
        is_one_tile = len(Tiling(batch.images[0].shape, self.max_width_).tiles) == 1
        return [found[0].labels] if is_final and is_one_tile else None

    def _learn_lesson(self, batch: ImageBatch, y: Any, are_dots: bool, regressor: Any) -> tuple[Any, Any]:
        """The lesson, as plain arrays, and the fitted regressor. A large image is cut as `_find` cuts it."""
        marks = read_marks(batch.images, read_label_maps(batch, y), are_dots)
        max_width = widest_whole(np.max(list(map(widths_of, marks)), axis=0))
        parts = [
            (image.crop(tiling.frame(tile)), own[tiling.frame(tile)])
            for image, own in zip(batch.images, marks, strict=True)
            for tiling in [Tiling(image.shape, max_width)]
            for tile in tiling.tiles
            if (own[tiling.core(tile)] >= 0).any()
        ]
        mapper = partial(_map_threads, count_threads(self.n_jobs), self.verbose)
        images, marks = map(list, zip(*parts, strict=True))
        own = None if regressor is None else clone(regressor)
        taught = teach(images, marks, are_dots, self._steering(batch.ndim, self.polarity), own, mapper)
        self.polarity_ = taught.polarity if self.polarity == "auto" else self.polarity
        self.channel_weights_, self.standard_ = taught.lesson.depths.mixes[0], None
        self.max_width_ = widest_whole(np.max(list(map(widths_of, taught.labels)), axis=0))
        area = np.median(np.concatenate(list(map(areas_of, taught.labels))))
        return taught.lesson.to_arrays() | {"area": area}, taught.regressor

    def _fitted_finder(self) -> Finder:
        if getattr(self, "lesson_", None) is not None:
            steering = self._steering(self.n_dims_in_, self.polarity)
            return partial(Lesson.from_arrays(self.lesson_).find, self.regressor_, steering)
        # A polarity that was learnt leaves the other's candidates in the context, as they were at `fit`.
        steering = self._steering(self.n_dims_in_, "auto" if self.polarity == "auto" else self.polarity_)
        sign = SIGN_OF_POLARITY[self.polarity_]
        return partial(_find, self.channel_weights_, steering, standard=self.standard_, sign=sign)

    def _steering(self, ndim: int, polarity: str) -> Steering:
        return check_steering(
            ndim, polarity, self.connectivity, self.min_area, self.max_area, self.threshold, self.spacing
        )

    def _source(self) -> "BatchFinder":
        """The fitted estimator that decides which objects there are."""
        return self

    def _find(self, batch: ImageBatch, classify: Any = None) -> list[tuple[Labels, Floats]]:
        """Each image's map of its objects' numbers, or of the classes of their areas; and their scores."""
        source = self._source()
        source._check_kind(batch.ndim, batch.n_channels)
        tilings = [Tiling(image.shape, source.max_width_) for image in batch.images]
        tasks = [
            (tiling.core(tile), tiling.frame(tile), image.shape, image.crop(tiling.frame(tile)))
            for image, tiling in zip(batch.images, tilings, strict=True)
            for tile in tiling.tiles
        ]
        n_threads = count_threads(self.n_jobs) if len(tasks) == 1 else 1
        find = partial(source._fitted_finder(), n_threads=n_threads)
        unit = "image" if len(tasks) == len(tilings) else "tile"
        offers, found = iter(map_images(partial(_offer, find), tasks, self.n_jobs, self.verbose, unit)), []
        for tiling in tilings:
            blocks, scores = assemble(tiling, list(islice(offers, len(tiling.tiles))), classify)
            labels = np.empty(tiling.shape, np.int32)
            for tile in reversed(tiling.tiles):
                labels[tiling.core(tile)] = blocks.pop().clip(0)
            found.append((labels, scores))
        return found

    def _predict(self, X: Any, classify: Any = None) -> tuple[Any, Any]:
        """What `_find` gives, arranged as X is, and lazy if X is."""
        if not holds_lazy(X):
            batch = self._read_images(X, reset=False)
            maps, scores = map(list, zip(*self._find(batch, classify), strict=True))
            return self._as_given(batch, maps), scores[0] if batch.form == "single" else scores
        from .lazy import find_lazily  # Dask is optional.

        check_is_fitted(self)
        layout, source = self._layout(True), self._source()
        if layout.image_shape is not None:
            raise TypeError("With image_shape, X cannot be a Dask array. Pass a part: X[:1000].compute().")
        form, arrays, frames = list_images(X, layout)
        ndim = len(spatial_shape(arrays[0].shape, layout.channel_axis))
        source._check_kind(ndim, 1 if layout.channel_axis is None else arrays[0].shape[layout.channel_axis])
        find = partial(source._fitted_finder(), n_threads=1)
        found = [find_lazily(each, layout.channel_axis, find, source.max_width_, classify) for each in arrays]
        maps, scores = map(list, zip(*found, strict=True))
        return as_given(form, frames, maps), scores[0] if form == "single" else scores

    @staticmethod
    def _as_given(batch: ImageBatch, maps: list[Labels]) -> Any:
        pairs = zip(batch.images, maps, strict=True)
        return batch.as_given([image.to_map(image.to_rows(labels), -1) for image, labels in pairs])


def _find(weights: Doubles, steering: Steering, image: ChannelImage, **options: Any) -> Objects:
    return find_objects(mix_channels(image.channels, weights), steering, **options)


def _offer(find: Finder, task: tuple[Box, Box, tuple[int, ...], ChannelImage]) -> Runs:
    return offer(find, *task)


def _measure(find: Finder, keeps_labels: bool, image: ChannelImage) -> tuple[Objects, NDArray[np.int64]]:
    """The objects and their widths. Without the label images, memory does not grow with the batch."""
    found = find(image)
    return found if keeps_labels else found._replace(labels=np.empty(0, np.int32)), widths_of(found.labels)


def _map_threads(n_threads: int, verbose: bool, function: Any, items: Any) -> list[Any]:
    return map_images(function, items, n_threads, verbose, "step", require="sharedmem")


def _commonest_polarity(found: list[Objects]) -> str:
    """That of most of the images that have objects, and in a tie that of the greater total score."""
    counts = Counter(each.polarity for each in found if len(each.scores))
    totals = {name: sum(each.scores.sum() for each in found if each.polarity == name) for name in counts}
    return max(sorted(counts), key=lambda name: (counts[name], totals[name]), default="auto")
