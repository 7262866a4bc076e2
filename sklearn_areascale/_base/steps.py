"""What is inside Pipelines, FeatureUnions, searches and frozen estimators, and how it reads its images."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count, product
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import check_random_state
from sklearn.utils.metadata_routing import process_routing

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


def merged_layout(own: Layout, transformer: Any) -> Layout:
    """A meta-estimator's layout, each part of which may be set on it or on its transformer."""
    inner = image_layout(transformer) or Layout()
    for name, first, second in zip(("channel_axis", "image_shape"), own, inner, strict=False):
        if first is not None and second is not None and not np.array_equal(first, second):
            raise ValueError(f"{name}={first}, but the transformer has {second}. Set it on one of them.")
    return inner._replace(**{name: value for name, value in own._asdict().items() if value is not None})


def set_channel_axis(estimator: Any, channel_axis: int | None) -> None:
    """Tell the steps that are handed X where its channels are, unless they have been told."""
    for step in leaves(estimator, first_only=True):
        if channel_axis is not None and vars(step).get("channel_axis", 0) is None:
            step.set_params(channel_axis=channel_axis)


def pass_down(owner: Any, transformer: Any, estimator: Any) -> None:
    """Give a meta-estimator's `spacing`, `connectivity` and `random_state` to its unfitted parts."""
    for step, name in product(leaves(transformer), ("spacing", "connectivity")):
        value = getattr(owner, name)
        if value is not None and isinstance(step, ImageStep) and name in vars(step):
            if (
                name == "spacing"
                and vars(step)[name] is not None
                and np.any(np.not_equal(vars(step)[name], value))
            ):
                raise ValueError(f"spacing={value}, but the transformer has another. Set it on one of them.")
            setattr(step, name, value)
    if (seed := owner.random_state) is not None:
        # Each part gets another seed, so that the members of an ensemble differ.
        seeds = count(
            int(seed) if isinstance(seed, Integral) else int(check_random_state(seed).randint(2**31 - 1))
        )
        for part in (estimator, transformer):
            unset = [key for key, value in part.get_params().items() if value is None]
            part.set_params(
                **{key: next(seeds) % 2**32 for key in unset if key.split("__")[-1] == "random_state"}
            )


def fit_earlier_steps(
    estimator: Any, X: Any, y: Any, params: dict[str, Any]
) -> tuple[Any, Any, dict[str, Any]]:
    """Fit all but the last step of a `chain`, and return that with the rows and parameters for its `fit`.

    Without metadata routing, it gets those that are not addressed to another step.
    """
    if type(estimator) is not Pipeline:
        return estimator, X, params
    earlier, (name, last) = estimator[:-1], estimator.steps[-1]
    if get_config()["enable_metadata_routing"]:
        theirs = earlier.get_metadata_routing().consumes("fit_transform", params) if earlier.steps else ()
        own = dict(process_routing(estimator, "fit", **params)[name]["fit"])
    else:
        theirs = [key for key in params if key.partition("__")[0] in earlier.named_steps]
        own = {key.removeprefix(f"{name}__"): params[key] for key in params if key not in theirs}
    if earlier.steps:
        X = earlier.fit_transform(X, y, **{key: params[key] for key in theirs})
        estimator.steps[:-1] = earlier.steps
    return fit_earlier_steps(last, X, y, own)


class DefaultPartsMixin(BaseEstimator):
    """Lets `transformer__areas` be read and set while `transformer` is None, and so stands for a default."""

    def _default_parts(self) -> dict[str, Any]:
        """A new, unfitted estimator for each parameter that may be None."""
        raise NotImplementedError

    def _part(self, name: str) -> Any:
        """The parameter of that name, or its default."""
        return self._default_parts()[name] if getattr(self, name) is None else getattr(self, name)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Give the parameters, with those of the default parts if `deep`."""
        params = super().get_params(deep)
        for name, part in self._default_parts().items() if deep else ():
            if params[name] is None:
                params |= {f"{name}__{key}": value for key, value in part.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A default part takes the place of None when one of its own is set."""
        for name, part in self._default_parts().items():
            if params.get(name, getattr(self, name)) is None and any(
                key.startswith(f"{name}__") for key in params
            ):
                params[name] = part
        return super().set_params(**params)


def estimator_has(method: str) -> Callable[[Any], bool]:
    """For `available_if`: whether the fitted estimator, or else the one that will be fitted, has a method."""
    return lambda self: hasattr(getattr(self, "estimator_", self._part("estimator")), method)
