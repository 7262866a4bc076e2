"""The time to label an image, and to correct it, on one thread: `python -m benchmarks.scribbles_speed`."""

from collections.abc import Iterator
from functools import partial
from inspect import signature
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

from sklearn_areascale import PixelClassifier

from .real_sets import load_set
from .scribbles import load_with_strokes
from .tables import write_table
from .timing import Row, best_times, print_rows

# The sets of 512 x 512 images, and the one in colour, whose images are mirrored out to that size.
SETS = ("superalloy", "ebc", "isbi2012", "wbc")
# scikit-image renamed this parameter in 0.26.
ONE_THREAD = {"workers" if "workers" in signature(multiscale_basic_features).parameters else "num_workers": 1}


def features(image: NDArray[Any]) -> NDArray[Any]:
    maps = multiscale_basic_features(image, channel_axis=-1 if image.ndim == 3 else None, **ONE_THREAD)
    return maps.reshape(-1, maps.shape[-1])


def fit_forest(images: list[NDArray[Any]], maps: list[NDArray[Any]]) -> RandomForestClassifier:
    rows = [features(image)[labels.ravel() > 0] for image, labels in zip(images, maps, strict=True)]
    return RandomForestClassifier(random_state=0).fit(np.vstack(rows), np.hstack([m[m > 0] for m in maps]))


def predict_forest(forest: RandomForestClassifier, image: NDArray[Any]) -> NDArray[Any]:
    return forest.predict(features(image)).reshape(image.shape[:2])


def corrections() -> None:
    """One round of fitting and predicting on 1.5 megapixels, after the strokes have changed."""
    rows: list[Any] = [("1104 x 1376 pixels", "fresh, s", "warm, s", "ratio", "kept, MiB")]
    for name, label in (("wbc", "colour"), ("superalloy", "grey")):
        data = load_with_strokes(name)
        # The set's images side by side, cut to the smallest, and over again until the field is full.
        height, width = np.min([each.shape for each in data.labels], axis=0)
        places = np.arange((1104 // height + 1) * (1376 // width + 1)).reshape(1104 // height + 1, -1) % 10
        image, strokes = (
            np.vstack([np.hstack([part[k][:height, :width] for k in row]) for row in places])[:1104, :1376]
            for part in (data.images, data.training)
        )
        warm = PixelClassifier(unlabeled=0, warm_start=True)
        drawings = [strokes * (np.arange(1376) < end) for end in (800, 1100, 1376)]
        warm.fit(image, drawings[0]).predict(image)
        fresh, again = best_times(
            *(
                partial(correct, model, image, cycle(drawings[1:]))
                for model in (PixelClassifier(unlabeled=0), warm)
            )
        )
        rows.append((label, fresh, again, fresh / again, round(warm._cache.n_bytes / 2**20)))
    write_table("scribbles_corrections.csv", rows)


def correct(model: PixelClassifier, image: NDArray[Any], drawings: Iterator[NDArray[Any]]) -> None:
    model.fit(image, next(drawings)).predict(image)


def measure() -> Iterator[Row]:
    """Each is fitted on five images of a set, and predicts the sixth."""
    for name in SETS:
        data = load_set(name)
        training, image = (data.images[:5], data.training[:5]), data.images[5]
        widths = [(0, 512 - side) for side in image.shape[:2]] + [(0, 0)] * (image.ndim - 2)
        image, kind = np.pad(image, widths, "reflect"), "colour" if image.ndim == 3 else "grey"
        forest, model = fit_forest(*training), PixelClassifier(unlabeled=0).fit(*training)
        work = {
            f"predict, {kind}, {name}": (
                partial(predict_forest, forest, image),
                partial(model.predict, image),
            )
        }
        if name == SETS[0]:
            work[f"fit, five images, {name}"] = (
                partial(fit_forest, *training),
                partial(model.fit, *training),
            )
        for label, runs in work.items():
            with threadpool_limits(1):
                times = best_times(*runs, seconds=4)
            yield Row(f"PixelClassifier.{label}", "scikit-image, 100 trees", *times)


if __name__ == "__main__":
    print_rows(measure())
    with threadpool_limits(1):
        corrections()
