"""How a composite estimator reads its images."""

from collections.abc import Iterator
from typing import Any

from sklearn.pipeline import FeatureUnion, Pipeline


def active_steps(estimator: Pipeline | FeatureUnion) -> list[tuple[str, Any]]:
    """The named parts that do something."""
    parts = estimator.steps if isinstance(estimator, Pipeline) else estimator.transformer_list
    return [(name, part) for name, part in parts if part is not None and not isinstance(part, str)]


def leaves(estimator: Any, first_only: bool = False) -> Iterator[Any]:
    """The steps within Pipelines and FeatureUnions; with `first_only`, just those that are handed X."""
    if not isinstance(estimator, Pipeline | FeatureUnion):
        yield estimator
        return
    parts = [part for _, part in active_steps(estimator)]
    for part in parts[:1] if first_only and isinstance(estimator, Pipeline) else parts:
        yield from leaves(part, first_only)


def searched(estimator: Any) -> Any:
    """The estimator within a search, fitted if the search is."""
    while hasattr(estimator, "scoring") and hasattr(estimator, "estimator"):
        estimator = getattr(estimator, "best_estimator_", estimator.estimator)
    return estimator


def gives_pixel_rows(estimator: Any) -> bool:
    """Whether one of the steps turns images into a row for each pixel."""
    return any(getattr(step, "_row_per_pixel", False) for step in leaves(searched(estimator)))


def image_layout(estimator: Any) -> dict[str, Any]:
    """The `channel_axis` and `image_shape` of the steps that are handed X; empty if those have none."""
    layouts = list(filter(None, map(_own_layout, leaves(searched(estimator), first_only=True))))
    if any(layout != layouts[0] for layout in layouts):
        raise ValueError(f"The parts of a FeatureUnion must read X alike, but they have {layouts}.")
    return layouts[0] if layouts else {}


def _own_layout(step: Any) -> dict[str, Any]:
    if hasattr(step, "_image_layout"):
        return step._image_layout()
    if not hasattr(step, "channel_axis"):
        return {}
    shape = getattr(step, "image_shape", None)
    return {"channel_axis": step.channel_axis, "image_shape": None if shape is None else tuple(shape)}


def set_channel_axis(estimator: Any, channel_axis: int | None) -> None:
    """Tell the steps that are handed X where its channels are, unless they have been told."""
    for step in leaves(estimator, first_only=True):
        if channel_axis is not None and getattr(step, "channel_axis", 0) is None:
            step.set_params(channel_axis=channel_axis)
