"""What `PixelClassifier()` uses where it is given no transformer or no estimator."""

from typing import Any

from sklearn.ensemble import ExtraTreesClassifier

from ._aoc_scale_space import AOCScaleSpace


def default_transformer(channel_axis: int | None) -> Any:
    """An unfitted pixel transformer."""
    return AOCScaleSpace(channel_axis=channel_axis)


def default_estimator() -> Any:
    """An unfitted classifier that gives the same result on every run."""
    return ExtraTreesClassifier(random_state=0)
