"""Refusals that depend on which of scikit-learn's tools is calling, since those give no hook.

Searches, cross-validation and a caching Pipeline all clone an estimator before they fit it. `refuse_misuse`
runs then, finds such a caller on the stack, and reads its documented arguments. This is the only module that
looks at the stack; tests/estimation/test_callers.py fails if scikit-learn renames what it looks for.
"""

import inspect
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from .._core.image import shape_of
from .shapes import listed
from .steps import active_steps, gives_pixel_rows, image_layout, leaves, searched

SCORING_TOOLS = (
    "cross_val_score",
    "cross_validate",
    "learning_curve",
    "validation_curve",
    "permutation_test_score",
)


def _callers() -> Iterator[tuple[str, dict[str, Any]]]:
    """The name and the variables of each of the functions of model selection or Pipelines on the stack."""
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_globals.get("__name__", "").startswith(("sklearn.model_selection.", "sklearn.pipeline")):
            yield frame.f_code.co_name, frame.f_locals
        frame = frame.f_back


def in_cross_val_predict() -> bool:
    """Whether a prediction is for one fold of `cross_val_predict`, perhaps in another process."""
    return any(name == "_fit_and_predict" for name, _ in _callers())


def refuse_misuse() -> None:
    """Refuse a call of one of scikit-learn's tools that would give a wrong result in silence."""
    for name, given in _callers():
        caller: Any = given.get("self")
        X, y = given.get("X"), given.get("y")
        if isinstance(caller, Pipeline) and name == "_fit":
            _refuse_cached_masks(caller, X)
            _refuse_lost_channels(caller, y)
        elif name == "cross_val_predict":
            _refuse_strips(given["estimator"], X, y)
            _refuse_rows_as_images(given["estimator"])
            _refuse_probability_maps(given["method"], y)
        elif name in SCORING_TOOLS:
            _refuse_strips(given["estimator"], X, y)
            _refuse_failing_scores(given["estimator"], given["scoring"], y)
            _refuse_distances(given["estimator"], given["scoring"], y, [given.get("param_name")])
        elif name == "fit" and hasattr(caller, "scoring") and hasattr(caller, "estimator"):
            _refuse_strips(caller.estimator, X, y)
            _refuse_failing_scores(caller.estimator, caller.scoring, y)
            grids = getattr(caller, "param_grid", getattr(caller, "param_distributions", []))
            varied = [key for grid in ([grids] if isinstance(grids, dict) else grids) for key in grid]
            _refuse_distances(caller.estimator, caller.scoring, y, varied)


def _refuse_cached_masks(pipeline: Pipeline, X: Any) -> None:
    cached = getattr(pipeline.memory, "location", pipeline.memory) is not None
    if cached and any(map(np.ma.isMaskedArray, listed(X) or [X])):
        raise ValueError(
            "A Pipeline with memory cannot take masked images: joblib's cache does not see masks, and would "
            "return another mask's result. Set memory=None."
        )


def _refuse_lost_channels(pipeline: Pipeline, y: Any) -> None:
    for (_, step), (name, following) in pairwise(active_steps(pipeline)):
        if hasattr(step, "_convert_image") and image_layout(following).get("channel_axis", 0) is None:
            # PixelClassifier finds them from the label maps.
            if y is not None and hasattr(following, "_image_layout"):
                continue
            raise ValueError(
                f"{type(step).__name__} gives images with channels, but the next step, {name}, would take "
                f"them for stacks or volumes. Set its channel_axis={step.channel_axis}."
            )


def _refuse_failing_scores(estimator: Any, scoring: Any, y: Any) -> None:
    """A score that fails becomes NaN with a mere warning, and a search then picks its first candidate."""
    last = list(leaves(searched(estimator)))[-1]
    gives_maps = bool(image_layout(last)) and hasattr(last, "predict") and not is_classifier(last)
    ours = getattr(scoring, "__module__", "").startswith("sklearn_areascale.")
    if y is None and (ours or (gives_maps and scoring is None)):
        raise ValueError("Scores compare labels with the true ones, but y is None. Pass the label maps as y.")
    names = [*scoring.values()] if isinstance(scoring, dict) else listed(scoring) or [scoring]
    has_maps = len(shape_of(listed(y) or y)) > 2 and (gives_maps or gives_pixel_rows(estimator))
    if has_maps and any(map(_is_flat_metric, names)):
        raise ValueError(
            f"scoring={scoring!r} cannot read label maps. Use mean_iou_scorer or clustering_accuracy_scorer, "
            "from sklearn_areascale.metrics."
        )


def _is_flat_metric(scoring: Any) -> bool:
    """Whether this is one of scikit-learn's metrics, by name or in `make_scorer`."""
    held = filter(inspect.isfunction, getattr(scoring, "__dict__", {}).values())
    return isinstance(scoring, str) or any(each.__module__.startswith("sklearn.metrics") for each in held)


def _refuse_strips(estimator: Any, X: Any, y: Any) -> None:
    layout, shape = image_layout(estimator), shape_of(X)
    if not layout or layout["image_shape"] is not None or listed(X) is not None:
        return
    coloured = layout["channel_axis"] is not None or shape_of(y) == shape[:2]
    if len(shape) == 2 + (coloured and len(shape) == 3):
        raise ValueError(
            f"X has shape {shape}, which is one image, and cross-validation would cut it into strips of "
            "rows. Pass a list of images and one of label maps; for one image, [image] with cv=[([0], [0])]. "
            "If the rows are flattened images, set image_shape."
        )


def _refuse_rows_as_images(estimator: Any) -> None:
    if gives_pixel_rows(estimator):
        raise ValueError(
            "cross_val_predict needs one result for each image, but this estimator gives one for each pixel. "
            "Use PixelClassifier(transformer, estimator) in place of the Pipeline: it gives whole label maps."
        )


def _refuse_probability_maps(method: str, y: Any) -> None:
    if method == "predict_proba" and len(shape_of(listed(y) or y)) > 2:
        raise ValueError(
            "cross_val_predict cannot join maps of probabilities. Call cross_validate with "
            "return_estimator=True and return_indices=True, and each fold's predict_proba on its test images."
        )


def _refuse_distances(estimator: Any, scoring: Any, y: Any, varied: list[Any]) -> None:
    """A clusterer's own score measures distances between rows, so it cannot compare different features."""
    if scoring is not None or not isinstance(estimator, Pipeline):
        return
    *earlier, (name, last) = active_steps(estimator)
    if image_layout(last) or not any(image_layout(leaf) for _, step in earlier for leaf in leaves(step)):
        return
    kind = get_tags(last).estimator_type if hasattr(last, "__sklearn_tags__") else None
    if kind not in ("clusterer", "density_estimator", "DensityEstimator"):
        return
    features_vary = any(key and not key.startswith(f"{name}__") for key in varied)
    if features_vary or (y is not None and gives_pixel_rows(estimator)):
        fix = "clustering_accuracy_scorer (from sklearn_areascale.metrics)"
        raise ValueError(
            f"Without scoring, this would use {type(last).__name__}.score, which ignores y and prefers the "
            f"features that flatten the images most. Pass the true labels as y, and scoring={fix}."
        )
