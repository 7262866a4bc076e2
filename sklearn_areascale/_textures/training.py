"""What TextureClassifier hands to its parts: images, their augmented copies and their classes."""

import math
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_X_y

from .._base.estimators import ImageEstimator
from .._base.steps import inner_leaves, leaves, row_mixer
from .._core.channels import ChannelImage
from .._core.image import shape_of
from .._inputs.images import ImageBatch, stack
from .augmentation import altered_copies
from .tiles import tiles

# An image and its copies are described in groups of this many, which bounds the memory of each thread.
GROUP_SIZE = 12
TILES_AT_ONCE = 64


class ImageRows(NamedTuple):
    """A transformer, and the layout of the images that the user gave."""

    transformer: Any
    channel_axis: int | None
    flattened: bool
    # The arguments of `tiles`. With no shape, images are described whole.
    tile_shape: tuple[int, ...] | None
    may_turn: bool

    def of_images(self, images: list[ChannelImage]) -> NDArray[Any]:
        """One row for each image: the mean of its tiles' rows, weighted by their unmasked pixels."""
        if self.tile_shape is None:
            return self._of_whole(images)
        cut = [tiles(image, self.tile_shape, self.may_turn) for image in images]
        if all(len(parts) == 1 for parts in cut):
            return self._of_whole([tile for (tile,) in cut])
        return np.array([self._mean_row(parts) for parts in cut])

    def _mean_row(self, parts: list[ChannelImage]) -> NDArray[Any]:
        weights = np.array([part.n_pixels or 1 for part in parts])
        shares = weights / weights.sum()
        groups = gen_batches(len(parts), TILES_AT_ONCE)
        return np.asarray(sum(shares[group] @ self._of_whole(parts[group]) for group in groups))

    def _of_whole(self, images: list[ChannelImage]) -> NDArray[Any]:
        """Unknown steps get one image at a time, so that no row depends on the others."""
        others = (step for step in inner_leaves(self.transformer) if not isinstance(step, ImageEstimator))
        if len(images) > 1 and row_mixer(others) is not None:
            return np.concatenate([self._of_whole([image]) for image in images])
        rows = self.transformer.transform(self.hand_over(images))
        rows = rows.toarray() if issparse(rows) else np.asarray(rows)
        if rows.ndim != 2 or len(rows) != len(images):
            raise ValueError(
                f"The transformer gave shape {rows.shape} for {len(images)} images, but TextureClassifier "
                "needs one row for each image. To classify pixels, use PixelClassifier."
            )
        return rows

    def copies(self, image: ChannelImage, changes: tuple[str, ...], seed: int) -> Iterator[ChannelImage]:
        """Endless augmented copies. Only this library's transformers are known to take any size of image."""
        for copy in altered_copies(*image, changes, seed, keep_shape=not all(are_ours(self.transformer))):
            yield ChannelImage(*copy)

    def with_copies(
        self, image: ChannelImage, changes: tuple[str, ...], seed: int, count: int
    ) -> NDArray[Any]:
        """The row of the image, and then those of `count` copies."""
        images = chain([image], islice(self.copies(image, changes, seed), count))
        groups = iter(lambda: list(islice(images, GROUP_SIZE)), [])
        return np.concatenate(list(map(self.of_images, groups)))

    def hand_over(self, images: list[ChannelImage]) -> Any:
        """Others' transformers get a table if X was one; else a stack if the sizes allow, or a list."""
        if all(are_ours(self.transformer)):
            return ImageBatch(images, "list")
        arrays = [image.to_array(self.channel_axis) for image in images]
        if not self.flattened and (
            any(are_ours(self.transformer)) or len({array.shape for array in arrays}) > 1
        ):
            return arrays
        return stack(arrays).reshape(len(arrays), -1) if self.flattened else stack(arrays)


def are_ours(transformer: Any) -> list[bool]:
    """Whether each of the steps that are handed images is this library's."""
    return [isinstance(step, ImageEstimator) for step in leaves(transformer, first_only=True)]


def check_classes(y: Any, n_images: int) -> NDArray[Any]:
    """One class for each image."""
    if (shape := shape_of(y)) and (shape[0] != n_images or math.prod(shape[1:]) > 1):
        raise ValueError(
            f"X has {n_images} images but y has shape {shape}: give one class for each image. To classify "
            "pixels, use PixelClassifier."
        )
    y = check_X_y(np.zeros((n_images, 1)), y, estimator="TextureClassifier")[1]
    check_classification_targets(y)
    return y
