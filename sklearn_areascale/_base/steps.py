"""What is inside Pipelines, FeatureUnions, searches and frozen estimators, and how it reads its images."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import check_is_fitted

from .._inputs.axes import Layout


class ImageStep:
    """What a composite needs to know of this library's estimators whose X is images."""

    # What `transform` gives, unless that is one row for each image.
    _output: Literal["pixel rows", "images"] | None = None
    # Whether label maps may show it where the channels are.
    _finds_channels = False

    def _layout(self, fitted: bool = False) -> Layout:
        """How X is read: by the parameters alone, or also by what `fit` saw."""
        raise NotImplementedError


def active_steps(estimator: Pipeline | FeatureUnion) -> list[tuple[str, Any]]:
    """The named parts that are estimators."""
    parts = estimator.steps if isinstance(estimator, Pipeline) else estimator.transformer_list
    return [(name, part) for name, part in parts if part is not None and not isinstance(part, str)]


def chain(estimator: Any) -> list[Any]:
    """The steps of nested Pipelines, in a row. A subclass may do anything, so it is one step."""
    if type(estimator) is not Pipeline:
        return [estimator]
    return [step for _, part in active_steps(estimator) for step in chain(part)]


def leaves(estimator: Any, first_only: bool = False) -> Iterator[Any]:
    """The steps within Pipelines and FeatureUnions; with `first_only`, just those that are handed X."""
    if not isinstance(estimator, Pipeline | FeatureUnion):
        yield estimator
        return
    parts = [part for _, part in active_steps(estimator)]
    for part in parts[:1] if first_only and isinstance(estimator, Pipeline) else parts:
        yield from leaves(part, first_only)


def unwrapped(estimator: Any) -> Any:
    """The estimator within a search, fitted if the search is, or within a FrozenEstimator."""
    if isinstance(estimator, FrozenEstimator):
        return unwrapped(estimator.estimator)
    if hasattr(estimator, "scoring") and hasattr(estimator, "estimator"):
        return unwrapped(getattr(estimator, "best_estimator_", estimator.estimator))
    return estimator


def inner_leaves(estimator: Any, first_only: bool = False) -> Iterator[Any]:
    """As `leaves`, but looking into searches and frozen estimators too."""
    for leaf in leaves(estimator, first_only):
        yield from [leaf] if unwrapped(leaf) is leaf else inner_leaves(unwrapped(leaf), first_only)


def gives(step: Any, output: str) -> bool:
    """Whether this is one of this library's steps, and has that `_output`."""
    return isinstance(step, ImageStep) and step._output == output


def gives_pixel_rows(estimator: Any) -> bool:
    """Whether one of the steps turns images into a row for each pixel."""
    return any(gives(step, "pixel rows") for step in inner_leaves(estimator))


def image_steps(estimator: Any) -> Iterator[Any]:
    """The estimator, and the steps and composites within it that may be handed images."""
    yield estimator
    for _, part in active_steps(estimator) if isinstance(estimator, Pipeline | FeatureUnion) else ():
        yield from image_steps(part)
        if isinstance(estimator, Pipeline) and gives_pixel_rows(part):
            return


def row_mixer(steps: Iterable[Any]) -> Any:
    """A step that might not treat each row alone, as scikit-learn's own and ours do. None if all do."""
    for step in steps:
        for part in (step, *step.get_params().values()):
            is_known = type(part).__module__.startswith(("sklearn.", "sklearn_areascale."))
            if isinstance(part, FunctionTransformer):
                is_known &= isinstance(part.func, np.ufunc | None)
            if isinstance(part, ImageStep) or (hasattr(part, "fit") and not is_known):
                return part
    return None


def image_layout(estimator: Any, fitted: bool = False) -> Layout | None:
    """That of the steps that are handed X. Those of other libraries have one if they have a channel_axis."""
    for step in inner_leaves(estimator, first_only=True):
        if fitted and isinstance(step, ImageStep):
            check_is_fitted(step)
    layouts = [
        step._layout(fitted)
        if isinstance(step, ImageStep)
        else Layout(step.channel_axis, getattr(step, "image_shape", None), settled=fitted)
        for step in inner_leaves(estimator, first_only=True)
        if hasattr(step, "channel_axis")
    ]
    given = [(each.channel_axis, np.ravel(each.image_shape).tolist()) for each in layouts]
    if any(each != given[0] for each in given):
        raise ValueError(
            f"The parts of a FeatureUnion must read X alike, but have channel_axis and image_shape {given}."
        )
    return max(layouts, key=lambda layout: layout.n_dims or 0, default=None)


def last_image_reader(estimator: Any, X: Any) -> tuple[Any, Any]:
    """A fitted Pipeline's last step and its input, if that step reads images. Otherwise the whole and X."""
    estimator = unwrapped(estimator)
    *earlier, last = chain(estimator)
    if last is estimator or not image_layout(last):
        return estimator, X
    for step in earlier:
        X = step.transform(X)
    return last_image_reader(last, X)
