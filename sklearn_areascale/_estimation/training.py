"""Fitting a pixel transformer and a classifier to scribbles, reading only the rows that are needed."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import _safe_indexing

from .._core.image import holds_lazy, is_on_disk
from .composites import Opener, Source, entries
from .crops import Crops, frame_round, labelled_corners
from .driver import Driver
from .images import ImageBatch, list_images, read_images, split_channels
from .pixels import OwnRows, PixelTransformer, to_mask
from .samples import sample_near, sample_pixels
from .scribbles import Scribbles, check_learnable, read_scribbles, thin_out
from .shapes import listed, spatial_shape
from .windows import Grid, Pixels, Region, whole_box


class Training(NamedTuple):
    """What is in memory at fit: the images, or `crops` of them round their labels."""

    batch: ImageBatch
    scribbles: Scribbles
    crops: Crops | None

    @classmethod
    def read(
        cls, transformer: Any, X: Any, y: Any, layout: dict[str, Any], unlabeled: Any, params: dict[str, Any]
    ) -> "Training":
        """Read X and y, of which only crops if X is Dask's, or is on disk and the transformer allows."""
        if (crops := _crops(transformer, X, y, layout, unlabeled)) is not None:
            batch, y = crops.images(), crops.labels(y)
            params = {key: crops.metadata(value) for key, value in params.items()}
        else:
            batch = read_images(X, **layout, y=y)
        scribbles = read_scribbles(batch, y, unlabeled, params)
        check_learnable(batch, scribbles, unlabeled)
        return cls(batch, scribbles, crops)

    def fit_images(self, transformer: Any, axis: int | None) -> list[Source]:
        """Fit the steps that are handed images, and return the sources of their rows."""
        if self.crops is not None:
            sources = Opener(fit=True, places=self.crops.places).sources(transformer, self.batch, axis)
            return _exact_on_crops(transformer, sources, self.crops)
        margins = _margins(transformer, self.batch.ndim)
        if None in margins or self.batch.table is not None:
            return Opener(fit=True).sources(transformer, self.batch, axis)
        # Steps that work in windows learn from the same pixels as they would if the images were on disk.
        crops = []
        for image, pixels in zip(self.batch.images, self.scribbles.pixels, strict=True):
            grid = Grid(image.shape)
            corners = labelled_corners(to_mask(pixels, image.shape), whole_box(image.shape), grid)
            crops += [image.crop(frame_round(grid, *pair, max(margins))) for pair in corners.items()]
        Opener(fit=True).sources(transformer, replace(self.batch, images=crops, form="list"), axis)
        return Opener(fit=False).sources(transformer, self.batch, axis)

    def fit_rows(self, driver: Driver, classifier: Any) -> Any:
        """Fit the steps on rows and the classifier, and return the labelled rows.

        A classifier may set `_max_rows`, if it gains nothing from more; and `_n_sample_rows`, to be given
        that many `image_rows`, labelled or not. If the transformers can describe a window in an altered copy,
        it then also gets the same pixels' `altered_rows`.
        """
        driver.fit_row_steps(self._sample)
        scribbles = thin_out(self.scribbles, getattr(classifier, "_max_rows", len(self.scribbles.labels)))
        size = getattr(classifier, "_n_sample_rows", 0)
        sample = sample_near(self._regions(), self.scribbles.pixels, size) if size else []
        # Both are read in one pass.
        pixels = list(map(np.union1d, scribbles.pixels, sample)) if size else scribbles.pixels
        table, starts = driver.rows(pixels), np.cumsum([0, *map(len, pixels)])

        def rows_of(chosen: list[Pixels]) -> Any:
            if chosen is pixels and self.crops is None:
                return table
            places = np.concatenate(list(map(np.add, starts, map(np.searchsorted, pixels, chosen))))
            return _safe_indexing(table, places[self._order(chosen)])

        rows, order = rows_of(scribbles.pixels), self._order(scribbles.pixels)
        params = {key: value[order] for key, value in scribbles.metadata.items()}
        if size:
            params["image_rows"] = rows_of(sample)
            if altered := _on_altered_copies(driver):
                params["altered_rows"] = _safe_indexing(altered.rows(sample), self._order(sample))
        classifier.fit(rows, scribbles.labels[order], **params)
        return rows

    def _order(self, pixels: list[Pixels]) -> Pixels | slice:
        return slice(None) if self.crops is None else self.crops.order(pixels)

    def _regions(self) -> list[Region]:
        if self.crops is None:
            return list(map(Region.whole, self.batch.images))
        return [
            Region(image, *place) for image, place in zip(self.batch.images, self.crops.places, strict=True)
        ]

    def _sample(self, size: int) -> list[Pixels]:
        """Of all the pixels of small images; of larger ones, only where windows are described anyway."""
        images = self.batch.images
        one_block_each = all(len(edges) == 2 for image in images for edges in Grid(image.shape).edges)
        if self.crops is None and one_block_each:
            return sample_pixels(images, size)
        return sample_near(self._regions(), self.scribbles.pixels, size)


def _on_altered_copies(driver: Driver) -> Driver | None:
    sources: list[Any] = driver.sources
    if not all(isinstance(each, OwnRows) and hasattr(each.step, "_describe_altered") for each in sources):
        return None
    altered: list[Source] = [
        OwnRows(each.step, each.regions, each.step._describe_altered) for each in sources
    ]
    return driver._replace(sources=altered)


def _margins(transformer: Any, ndim: int) -> list[Any]:
    """The margin of each step that makes rows, or None if it needs whole images."""
    margins = []
    for before, step in entries(transformer):
        if isinstance(step, PixelTransformer) and all(hasattr(each, "_convert_image") for each in before):
            # A margin may depend on this, which is otherwise learnt at fit.
            step.n_dims_in_ = ndim
            margins.append(step._margin())
        else:
            margins.append(None)
    return margins


def _crops(transformer: Any, X: Any, y: Any, layout: dict[str, Any], unlabeled: Any) -> Crops | None:
    lazy, axis = holds_lazy(X), layout["channel_axis"]
    if layout["image_shape"] is not None or not (lazy or any(map(is_on_disk, listed(X) or [X]))):
        return None
    form, arrays = list_images(X, **layout, y=y, settled=False)
    margins = _margins(transformer, len(spatial_shape(arrays[0].shape, axis)))
    if lazy:
        from .lazy_pixels import check_lazy  # Dask is optional.

        check_lazy(transformer)
    elif None in margins:
        return None
    return Crops.round_labels(arrays, form, axis, y, unlabeled, max(margin or 0 for margin in margins))


def _exact_on_crops(transformer: Any, sources: list[Source], crops: Crops) -> list[Source]:
    """Scale spaces reach beyond any crop, so theirs are cut from the lazy ones of the whole images."""
    for at, (before, step) in enumerate(entries(transformer)):
        if step._margin() is None:
            from .lazy_pixels import lazy_input, lazy_source

            spaces = crops.load(
                [lazy_input(each, crops.channel_axis, before, step) for each in crops.arrays], 0
            )
            pairs = zip(spaces, crops.places, strict=True)
            sources[at] = lazy_source(
                step, [Region(split_channels(space, 0), *place) for space, place in pairs]
            )
    return sources
