"""Pipelines and FeatureUnions of pixel transformers, opened up so that they too can be read in blocks.

A Pipeline is cut in three: steps from images to images, the step that makes rows, and steps from rows to
rows. Only scikit-learn's own two classes are opened. Anything else is foreign, and is run whole.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline

from .._base.parts import set_channel_axis
from .._base.steps import active_steps, chain, gives, gives_pixel_rows, image_layout, row_mixer
from .._core.channels import ChannelImage
from .._inputs.axes import Layout, extra_axes
from .._inputs.images import ImageBatch, read_images
from .contract import OwnRows, PixelTransformer
from .foreign import ForeignRows
from .windows import Box, Region

Source = OwnRows | ForeignRows
# Where a crop lies, and the shape of the image that it was cut from.
Place = tuple[Box, tuple[int, ...]]


class Cut(NamedTuple):
    """A Pipeline's steps on images, its step from images to rows, and its steps on rows."""

    before: list[Any]
    middle: Any
    after: list[Any]


def _cut(transformer: Any) -> Cut | None:
    if type(transformer) is not Pipeline or not gives_pixel_rows(transformer):
        return None
    steps = chain(transformer)
    at = next(index for index, step in enumerate(steps) if gives_pixel_rows(step))
    if at and (image_layout(steps[at]) or Layout()).image_shape is not None:
        return None
    if row_mixer(steps[at + 1 :]) is None:
        return Cut(steps[:at], steps[at], steps[at + 1 :])
    return Cut(steps[:at], make_pipeline(*steps[at:]), []) if at else None


def _parts(transformer: Any) -> list[tuple[str, Any]]:
    """The parts of a FeatureUnion that can be opened; otherwise none."""
    if type(transformer) is not FeatureUnion or not gives_pixel_rows(transformer):
        return []
    return active_steps(transformer)


def entries(transformer: Any, before: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """The steps that make rows, in the order of their columns, each after the image steps that lead to it."""
    if cut := _cut(transformer):
        yield from entries(cut.middle, (*before, *cut.before))
    elif parts := _parts(transformer):
        for _, part in parts:
            yield from entries(part, before)
    else:
        yield before, transformer


def is_own(before: Sequence[Any], step: Any) -> bool:
    """Whether one of the `entries` has no foreign step."""
    return isinstance(step, PixelTransformer) and all(gives(each, "images") for each in before)


def _fit(step: Any, X: Any) -> Any:
    return step if isinstance(step, FrozenEstimator) else step.fit(X)


def has_row_steps(transformer: Any) -> bool:
    """Whether there are steps that `combine` has to fit."""
    if cut := _cut(transformer):
        return bool(cut.after) or has_row_steps(cut.middle)
    return any(has_row_steps(part) for _, part in _parts(transformer))


def is_plain(transformer: Any) -> bool:
    """Whether `combine` only puts the tables side by side."""
    if cut := _cut(transformer):
        return not cut.after and is_plain(cut.middle)
    parts = _parts(transformer)
    return not parts or (not transformer.transformer_weights and all(is_plain(part) for _, part in parts))


class Opener(NamedTuple):
    """Takes images through a transformer's image steps, to a source of rows for each of its `entries`."""

    fit: bool
    # False only in models stored by 0.1.0, whose foreign steps get X in the form that it came in.
    hands_lists: bool = True
    # If the images are crops of larger ones.
    places: list[Place] | None = None

    def sources(self, transformer: Any, batch: ImageBatch, axis: int | None) -> list[Source]:
        """`axis` is where the images' channels are for those who get them as arrays."""
        if cut := _cut(transformer):
            for step, following in zip(cut.before, [*cut.before, cut.middle][1:], strict=True):
                batch, axis = self._through(step, following, batch, axis)
            return self.sources(cut.middle, batch, axis)
        if parts := _parts(transformer):
            return [source for _, part in parts for source in self.sources(part, batch, axis)]
        if not isinstance(transformer, PixelTransformer):
            return [ForeignRows(self._call(transformer, batch, axis), batch.images)]
        if self.fit:
            transformer.fit(batch)
        images = transformer._read_images(batch, reset=False).images
        if self.places is None:
            return [OwnRows(transformer, list(map(Region.whole, images)))]
        return [OwnRows(transformer, [Region(a, *b) for a, b in zip(images, self.places, strict=True)])]

    def _through(
        self, step: Any, following: Any, batch: ImageBatch, axis: int | None
    ) -> tuple[ImageBatch, int | None]:
        if gives(step, "images"):
            own = (step.fit(batch) if self.fit else step)._read_images(batch, reset=False)
            images = list(map(step._convert_image, own.images))
        else:
            arrays = self._call(step, batch, axis)
            arrays = [arrays] if batch.form == "single" and not self.hands_lists else list(arrays)
            if (axis := (image_layout(following) or Layout()).channel_axis) is None:
                shape, spatial = np.shape(arrays[0]), batch.images[0].shape
                axis = next(iter(extra_axes(shape, spatial)), None) if shape != spatial else None
            images = _same_pixels(step, read_images(arrays, Layout(axis, settled=True)), batch)
        if self.fit:
            set_channel_axis(following, axis)
        return replace(batch, images=images, table=None), axis

    def _call(self, step: Any, batch: ImageBatch, axis: int | None) -> Any:
        arrays = [image.to_array(axis) for image in batch.images]
        X = arrays if self.hands_lists else replace(batch, frames=()).as_given(arrays)
        X = X if batch.table is None else batch.table
        try:
            if self.fit and hasattr(step, "fit_transform"):
                return step.fit_transform(X)
            return (_fit(step, X) if self.fit else step).transform(X)
        except (AttributeError, TypeError, ValueError) as error:
            error.add_note(
                f"PixelClassifier hands {type(step).__name__} a list of images, and needs one row for each "
                "pixel. For a function from one image to feature maps, use PixelFeatures(function)."
            )
            raise


def _same_pixels(step: Any, made: ImageBatch, given: ImageBatch) -> list[ChannelImage]:
    """The images that a foreign step made, under the masks that most functions drop."""
    if [image.shape for image in made.images] != [image.shape for image in given.images]:
        raise ValueError(
            f"{type(step).__name__} turned an image of shape {given.images[0].shape} into one of shape "
            f"{made.images[0].shape}, but PixelClassifier needs one row for each pixel of X."
        )
    pairs = list(zip(made.images, given.images, strict=True))
    if any(new.valid is not None and not old.to_rows(new.valid).all() for new, old in pairs):
        raise ValueError(f"{type(step).__name__} masked pixels. Mask them in X instead.")
    return [ChannelImage(new.data, old.valid) for new, old in pairs]


def combine(transformer: Any, tables: Iterator[Any], fit: bool = False) -> Any:
    """What `transformer.transform` gives, from the table of each of its `entries`."""
    if cut := _cut(transformer):
        rows = combine(cut.middle, tables, fit)
        for step in cut.after:
            rows = (_fit(step, rows) if fit else step).transform(rows)
        return rows
    if not (parts := _parts(transformer)):
        return next(tables)
    weights, columns = transformer.transformer_weights or {}, []
    for name, part in parts:
        rows = combine(part, tables, fit)
        columns.append(rows * weights[name] if name in weights else rows)
    if any(map(scipy.sparse.issparse, columns)):
        return scipy.sparse.hstack(columns).tocsr()
    rows = np.hstack(columns)
    if not all(hasattr(part, "columns") for part in columns):
        return rows
    prefixes = [f"{name}__" * getattr(transformer, "verbose_feature_names_out", True) for name, _ in parts]
    names = [f"{a}{name}" for a, part in zip(prefixes, columns, strict=True) for name in part.columns]
    return as_frame(rows, type(columns[0]), names)


def as_frame(rows: Any, kind: type, names: Sequence[str]) -> Any:
    """Rows as a DataFrame of pandas or of polars."""
    return kind(dict(zip(names, np.asarray(rows).T, strict=True)))
