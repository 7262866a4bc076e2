"""Parts of a meta-estimator that are None by default, and can be searched all the same."""

from collections.abc import Callable
from typing import Any, Self

from sklearn.base import BaseEstimator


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
