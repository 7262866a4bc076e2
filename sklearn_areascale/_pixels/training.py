"""Fitting a pixel transformer and a classifier to scribbles, reading only the rows that are needed."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from .._base.parts import fit_earlier_steps
from .._base.steps import chain
from .._core.channels import spatial_shape, split_channels
from .._core.image import holds_lazy, is_on_disk
from .._inputs.axes import Layout, listed
from .._inputs.images import ImageBatch, list_images, read_images, sample_pixels
from .._inputs.labels import (
    Scribbles,
    ask_for_blank,
    check_learnable,
    marks_blanks,
    read_label_maps,
    read_scribbles,
    thin_out,
)
from .composites import Opener, Source, entries, has_row_steps, is_own
from .contract import OwnRows, to_mask
from .crops import Crops, frame_round, labelled_corners
from .driver import Driver
from .warm import FeatureCache
from .windows import Grid, Pixels, Region, relative, whole_box

# A semi-supervised classifier gets this many labelled rows at most, and this many of the images at large.
MAX_LABELLED_ROWS, N_IMAGE_ROWS = 100_000, 6000
# Steps such as StandardScaler are fitted on this many pixels at most.
N_STEP_ROWS = 2**18


class Training(NamedTuple):
    """What is in memory at fit: the images, or `crops` of them round their labels."""

    batch: ImageBatch
    scribbles: Scribbles
    crops: Crops | None

    @classmethod
    def read(
        cls,
        transformer: Any,
        X: Any,
        y: Any,
        layout: Layout,
        unlabeled: Any,
        ask: bool,
        params: dict[str, Any],
    ) -> "Training":
        """Read X and y, of which only crops if X is Dask's, or is on disk and the transformer allows.

        With `ask`, the user has not said what marks a pixel without a label.
        """
        if (crops := _crops(transformer, X, y, layout, unlabeled)) is not None:
            batch, y, params = crops.read(y, params)
        else:
            batch = read_images(X, layout, y)
        maps = read_label_maps(batch, y)
        scribbles = read_scribbles(batch, maps, unlabeled, params)
        if ask and not (marks_blanks(maps) if crops is None else crops.has_blanks):
            ask_for_blank(scribbles.labels)
        check_learnable(batch, scribbles, unlabeled)
        return cls(batch, scribbles, crops)

    def sources(self, transformer: Any, axis: int | None, fit: bool) -> list[Source]:
        """The sources of the images' rows. With `fit`, the steps that are handed images are fitted first."""
        if self.crops is not None:
            sources = Opener(fit, places=self.crops.places).sources(transformer, self.batch, axis)
            return _exact_on_crops(transformer, sources, self.crops)
        margins = _margins(transformer, self.batch.ndim)
        if not fit or None in margins or self.batch.table is not None:
            return Opener(fit).sources(transformer, self.batch, axis)
        # Steps that work in windows learn from the same pixels as they would if the images were on disk.
        crops = []
        for image, pixels in zip(self.batch.images, self.scribbles.pixels, strict=True):
            grid = Grid(image.shape)
            corners = labelled_corners(to_mask(pixels, image.shape), whole_box(image.shape), grid)
            crops += [image.crop(frame_round(grid, *pair, max(margins))) for pair in corners.items()]
        Opener(fit=True).sources(transformer, replace(self.batch, images=crops, form="list"), axis)
        return Opener(fit=False).sources(transformer, self.batch, axis)

    def fit_rows(self, driver: Driver, classifier: Any, cache: FeatureCache | None) -> Any:
        """Fit the steps on rows and the classifier, and return the labelled rows.

        A classifier whose `fit` takes `image_rows` is semi-supervised, also at the end of a Pipeline. It gets
        a sample of all the pixels there, and in `altered_rows` the same pixels of augmented images.
        """
        if has_row_steps(driver.transformer):
            driver.rows(self._sample(N_STEP_ROWS), fit=True)
        scribbles, weights, sample = self.scribbles, None, list[Pixels]()
        if has_fit_parameter(chain(classifier)[-1], "image_rows"):
            scribbles, weights = thin_out(scribbles, MAX_LABELLED_ROWS)
            sample = sample_near(self._regions(), self.scribbles.pixels, N_IMAGE_ROWS)
        # Both are read in one pass.
        pixels = list(map(np.union1d, scribbles.pixels, sample)) if sample else scribbles.pixels
        table, starts = driver.rows(pixels), np.cumsum([0, *map(len, pixels)])

        def rows_of(chosen: list[Pixels]) -> Any:
            if chosen is pixels and self.crops is None:
                return table
            places = np.concatenate(list(map(np.add, starts, map(np.searchsorted, pixels, chosen))))
            return _safe_indexing(table, places[self._order(chosen)])

        rows, order = rows_of(scribbles.pixels), self._order(scribbles.pixels)
        params: dict[str, Any] = {key: value[order] for key, value in scribbles.metadata.items()}
        last, X, params = fit_earlier_steps(classifier, rows, scribbles.labels[order], params)
        tables = {"image_rows": rows_of(sample)} if sample else {}
        if sample and has_fit_parameter(last, "altered_rows") and (augmented := _on_augmented_images(driver)):
            read = partial(augmented.rows, sample)
            altered = read() if cache is None else cache.get(joblib.hash(sample), read)
            tables["altered_rows"] = _safe_indexing(altered, self._order(sample))
        for step in chain(classifier)[:-1]:
            tables = {name: step.transform(each) for name, each in tables.items()}
        if weights is not None:
            params["sample_weight"] = weights[order] * params.get("sample_weight", 1)
        if sample and has_fit_parameter(last, "image_indices"):
            params["image_indices"] = self._image_indices(scribbles.pixels), self._image_indices(sample)
        if has_fit_parameter(last, "column_scales"):
            params["column_scales"] = _column_scales(driver, X.shape[1])
        last.fit(X, scribbles.labels[order], **params, **tables)
        return rows

    def _order(self, pixels: list[Pixels]) -> Pixels | slice:
        return slice(None) if self.crops is None else self.crops.order(pixels)

    def _image_indices(self, pixels: list[Pixels]) -> Pixels:
        images = range(len(pixels)) if self.crops is None else [crop.image for crop in self.crops.crops]
        return np.repeat(images, list(map(len, pixels)))[self._order(pixels)]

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


def _on_augmented_images(driver: Driver) -> Driver | None:
    sources: list[Any] = driver.sources
    if not all(isinstance(each, OwnRows) and each.step._describe_augmented for each in sources):
        return None
    return driver._replace(sources=[OwnRows(s.step, s.regions, s.step._describe_augmented) for s in sources])


def _column_scales(driver: Driver, n_columns: int) -> NDArray[np.float64] | None:
    """Those of the transformer's steps, unless later steps have changed the number of columns."""
    scales = np.concatenate(
        [
            each.step._column_scales() if isinstance(each, OwnRows) else np.full(each.rows.shape[1], np.inf)
            for each in driver.sources
        ]
    )
    return scales if len(scales) == n_columns else None


def _margins(transformer: Any, ndim: int) -> list[Any]:
    """The margin of each step that makes rows, or None if it needs whole images."""
    margins = []
    for before, step in entries(transformer):
        if is_own(before, step):
            # A margin may depend on this, which is otherwise learnt at fit.
            step.n_dims_in_ = ndim
            margins.append(step._margin())
        else:
            margins.append(None)
    return margins


def _crops(transformer: Any, X: Any, y: Any, layout: Layout, unlabeled: Any) -> Crops | None:
    lazy, axis = holds_lazy(X), layout.channel_axis
    if layout.image_shape is not None or not (lazy or any(map(is_on_disk, listed(X) or [X]))):
        return None
    images = list_images(X, layout, y)
    margins = _margins(transformer, len(spatial_shape(images[1][0].shape, axis)))
    if lazy:
        from .lazy import check_lazy  # Dask is optional.

        check_lazy(transformer)
    elif None in margins:
        return None
    return Crops.round_labels(images, axis, y, unlabeled, max(margin or 0 for margin in margins))


def _exact_on_crops(transformer: Any, sources: list[Source], crops: Crops) -> list[Source]:
    """Scale spaces reach beyond any crop, so theirs are cut from the lazy ones of the whole images."""
    for at, (before, step) in enumerate(entries(transformer)):
        if step._margin() is None:
            from .lazy import lazy_input, lazy_source

            spaces = crops.load(
                [lazy_input(each, crops.channel_axis, before, step) for each in crops.arrays], 0
            )
            pairs = zip(spaces, crops.places, strict=True)
            sources[at] = lazy_source(
                step, [Region(split_channels(space, 0), *place) for space, place in pairs]
            )
    return sources


def sample_near(regions: list[Region], labelled: list[Pixels], size: int) -> list[Pixels]:
    """A sample of the blocks that hold labels, without their fades, so that it needs no other window.

    It is the same whether the regions are whole images or crops round those blocks.
    """
    blocks = []
    for index, (region, pixels) in enumerate(zip(regions, labelled, strict=True)):
        grid = Grid(region.shape)
        for block in grid.blocks(region.frame, to_mask(pixels, region.image.shape)):
            sides = [slice(side.start + grid.fade * (side.start > 0), side.stop) for side in block.box]
            blocks.append((index, relative(tuple(sides), region.frame)))
    parts = [regions[index].image.crop(box) for index, box in blocks]
    found: list[list[Pixels]] = [[np.empty(0, np.intp)] for _ in regions]
    for (index, box), part, own in zip(blocks, parts, sample_pixels(parts, size), strict=True):
        places = [at + side.start for at, side in zip(np.unravel_index(own, part.shape), box, strict=True)]
        found[index].append(np.ravel_multi_index(places, regions[index].image.shape))
    return [np.sort(np.concatenate(each)) for each in found]
