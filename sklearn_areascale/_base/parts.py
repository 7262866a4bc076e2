"""How a meta-estimator sets up and fits its transformer and its estimator."""

from collections.abc import Callable
from itertools import count, pairwise, product
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state
from sklearn.utils.metadata_routing import process_routing

from .._inputs.axes import Layout
from .steps import ImageStep, chain, gives, image_layout, leaves


def merged_layout(own: Layout, transformer: Any) -> Layout:
    """A meta-estimator's layout, each part of which may be set on it or on its transformer."""
    inner = image_layout(transformer) or Layout()
    for name, first, second in zip(("channel_axis", "image_shape"), own, inner, strict=False):
        if first is not None and second is not None and not np.array_equal(first, second):
            raise ValueError(f"{name}={first}, but the transformer has {second}. Set it on one of them.")
    return inner._replace(**{name: value for name, value in own._asdict().items() if value is not None})


def set_channel_axis(estimator: Any, channel_axis: int | None) -> None:
    """Tell steps that get X, or a ChannelTransformer's images, where the channels are, if not told."""
    for step in leaves(estimator, first_only=True):
        if channel_axis is not None and vars(step).get("channel_axis", 0) is None:
            step.set_params(channel_axis=channel_axis)
    for step, following in pairwise(chain(estimator)):
        if gives(step, "images"):
            set_channel_axis(following, step.channel_axis)


def pass_down(owner: Any, transformer: Any, estimator: Any) -> None:
    """Give a meta-estimator's `spacing`, `connectivity` and `random_state` to its unfitted parts."""
    for step, name in product(leaves(transformer), ("spacing", "connectivity")):
        value = getattr(owner, name)
        if value is not None and isinstance(step, ImageStep) and name in vars(step):
            if name == "spacing" and (own := vars(step)[name]) is not None and np.not_equal(own, value).any():
                raise ValueError(f"spacing={value}, but the transformer has {own}. Set it on one of them.")
            setattr(step, name, value)
    if (seed := owner.random_state) is None:
        return
    # Each part gets another seed, so that the members of an ensemble differ.
    seeds = count(int(seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31 - 1)))
    for part in (estimator, transformer):
        for key, value in part.get_params().items():
            if value is None and key.split("__")[-1] == "random_state":
                part.set_params(**{key: next(seeds) % 2**32})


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
