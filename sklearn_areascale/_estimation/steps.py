"""How a composite estimator reads its images."""

from typing import Any

from sklearn.pipeline import FeatureUnion, Pipeline


def active_steps(estimator: Pipeline | FeatureUnion) -> list[tuple[str, Any]]:
    """The named parts that do something."""
    parts = estimator.steps if isinstance(estimator, Pipeline) else estimator.transformer_list
    return [(name, part) for name, part in parts if part is not None and not isinstance(part, str)]


def image_layout(estimator: Any) -> dict[str, Any]:
    """The `channel_axis` and `image_shape` of the steps that are handed X; empty if those have none."""
    if isinstance(estimator, Pipeline | FeatureUnion):
        parts = [part for _, part in active_steps(estimator)]
        layouts = list(
            filter(None, map(image_layout, parts[:1] if isinstance(estimator, Pipeline) else parts))
        )
        if any(layout != layouts[0] for layout in layouts):
            raise ValueError(f"The parts of a FeatureUnion must read X alike, but they have {layouts}.")
        return layouts[0] if layouts else {}
    if hasattr(estimator, "best_estimator_"):
        return image_layout(estimator.best_estimator_)
    if not hasattr(estimator, "channel_axis"):
        return {}
    shape = getattr(estimator, "image_shape", None)
    return {"channel_axis": estimator.channel_axis, "image_shape": None if shape is None else tuple(shape)}
