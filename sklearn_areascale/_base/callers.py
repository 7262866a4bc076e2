"""The rule for the caller: calls of scikit-learn's tools that it lets pass in silence, and that are wrong.

The tools give no hook, so `refuse_misuse` finds them on the stack whenever an estimator is cloned or reads
images. It may refuse, and never changes a result. Its tests fail if scikit-learn renames what it looks for.
"""

import inspect
import re
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from .._core.image import shape_of
from .._core.named import is_named
from .._inputs.axes import listed, settle_by_labels
from .._inputs.names import settle_by_names
from .steps import ImageStep, chain, gives, gives_pixel_rows, image_layout, inner_leaves, row_mixer, unwrapped


def refuse_misuse() -> None:
    """Look at each of scikit-learn's functions on the stack."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_code is not _refuse_rows_as_images.__code__:
        if frame.f_globals.get("__name__", "").startswith(("sklearn.model_selection.", "sklearn.pipeline")):
            _check_call(frame.f_code.co_name, frame.f_locals)
        frame = frame.f_back


def _check_call(name: str, given: dict[str, Any]) -> None:
    caller: Any = given.get("self")
    estimator, X, y = given.get("estimator"), given.get("X"), given.get("y")
    if name == "_fit" and isinstance(caller, Pipeline):
        _refuse_cached_masks(caller, X)
        _refuse_misread_output(caller, y)
    # A search's candidate has its parameters once X has been split.
    if re.fullmatch("cross_val.*|.*_curve|permutation_test_score", name) or "X_train" in given:
        _refuse_strips(estimator, X, y)
    if name == "cross_val_predict" or (name == "_fit_and_predict" and "func" in given):
        _refuse_rows_as_images(estimator, given.get("X_test"))
    if name == "_fit_and_score" and type(given["scorer"]).__name__ == "_PassthroughScorer":
        _refuse_distances(estimator, {key: [value] for key, value in (given["parameters"] or {}).items()})
    elif name == "validation_curve" and given["scoring"] is None:
        _refuse_distances(estimator, {given["param_name"]: given["param_range"]})
    elif name == "fit" and getattr(caller, "scoring", 0) is None:
        grids = getattr(caller, "param_grid", getattr(caller, "param_distributions", []))
        for grid in [grids] if isinstance(grids, dict) else grids:
            _refuse_distances(caller.estimator, grid)


def _refuse_cached_masks(pipeline: Pipeline, X: Any) -> None:
    cached = getattr(pipeline.memory, "location", pipeline.memory) is not None
    if cached and any(map(np.ma.isMaskedArray, listed(X) or [X])):
        raise ValueError(
            "A Pipeline with memory cannot take masked images: joblib's cache does not see masks, and would "
            "return another mask's result. Set memory=None."
        )


def _refuse_misread_output(pipeline: Pipeline, y: Any) -> None:
    for step, following in pairwise(chain(Pipeline(pipeline.steps))):
        for reader in inner_leaves(following, first_only=True):
            if not isinstance(reader, ImageStep) or (layout := reader._layout()).image_shape is not None:
                continue
            name, finds_channels = type(reader).__name__, reader._finds_channels and y is not None
            if gives_pixel_rows(step):
                raise ValueError(
                    f"{name} would take the pixel table of the step before for an image. Set them side by "
                    "side, with make_union. If each row is meant as a signal, set image_shape=(-1,)."
                )
            if gives(unwrapped(step), "images") and layout.channel_axis is None and not finds_channels:
                raise ValueError(
                    f"ChannelTransformer gives images with channels, but {name} would take them for stacks "
                    f"or volumes. Set its channel_axis={step.channel_axis}."
                )


def _refuse_strips(estimator: Any, X: Any, y: Any) -> None:
    if not (layout := image_layout(estimator)) or layout.image_shape is not None or listed(X) is not None:
        return
    layout = settle_by_labels(settle_by_names(layout, X, y), X, y, find_channels=True)
    if layout.names and is_named(X):
        if X.dims[0] == layout.names[0] or X.dims[0] in layout.names[1]:
            raise ValueError(
                f"Cross-validation would cut X along {X.dims[0]!r}, which does not run over images. Put the "
                "dimension that does first, or pass a list of images and one of label maps."
            )
    elif layout.is_one_image(shape_of(X)):
        raise ValueError(
            f"X has shape {shape_of(X)}, which is one image, and cross-validation would cut it into strips. "
            "Pass a list of images and one of label maps; for one image, [image] with cv=[([0], [0])]. If "
            "the rows are flattened images, set image_shape."
        )


def _refuse_rows_as_images(estimator: Any, X_test: Any) -> None:
    """Unknown steps may pool the rows of each image. Once they are fitted, their answers are counted."""
    if not gives_pixel_rows(estimator):
        return
    unknown = row_mixer(step for step in inner_leaves(estimator) if not isinstance(step, ImageStep))
    if unknown is None or (X_test is not None and len(estimator.predict(X_test)) != shape_of(X_test)[0]):
        raise ValueError(
            "cross_val_predict needs one result for each image, but this estimator gives one for each pixel. "
            "Use PixelClassifier(transformer, estimator) in place of the Pipeline: it gives whole label maps."
        )


def _refuse_distances(estimator: Any, grid: dict[str, Any], features_vary: bool = False) -> None:
    """A clusterer's own score measures distances between rows, so it cannot compare different features."""
    if isinstance(estimator, Pipeline):
        name, template = estimator.steps[-1]
        features_vary |= any(key.partition("__")[0] != name for key in grid)
        inner = {key.removeprefix(f"{name}__"): grid[key] for key in grid if key.startswith(f"{name}__")}
        for last in grid.get(name, [template]):
            _refuse_distances(last, inner, features_vary or (name in grid and len(chain(last)) > 1))
        return
    kind = get_tags(estimator).estimator_type if hasattr(estimator, "__sklearn_tags__") else None
    if features_vary and kind in ("clusterer", "density_estimator", "DensityEstimator"):
        raise ValueError(
            f"Without scoring, this would use {type(estimator).__name__}.score, which ignores y and prefers "
            "the features that flatten the images most. Pass the true labels as y, and "
            "scoring=clustering_accuracy_scorer (from sklearn_areascale.metrics), or one of your own."
        )
