"""The time to label one image, features included, on one thread: `python -m benchmarks.scribbles_speed`."""

from functools import partial
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

from sklearn_areascale import PixelClassifier

from .real_sets import load_set
from .tables import write_table
from .timing import best_times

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


def main() -> None:
    rows: list[Any] = [("work", "scikit-image and 100 trees, ms", "PixelClassifier(), ms", "ratio")]
    for name in SETS:
        data = load_set(name)
        training, image = (data.images[:5], data.training[:5]), data.images[5]
        widths = [(0, 512 - side) for side in image.shape[:2]] + [(0, 0)] * (image.ndim - 2)
        image = np.pad(image, widths, "reflect")
        forest, model = fit_forest(*training), PixelClassifier(unlabeled=0).fit(*training)
        work = {f"predict {name}": (partial(predict_forest, forest, image), partial(model.predict, image))}
        if name == SETS[0]:
            work[f"fit {name}, five images"] = (partial(fit_forest, *training), partial(model.fit, *training))
        for label, runs in work.items():
            theirs, ours = best_times(*runs)
            rows.append((label, round(1e3 * theirs), round(1e3 * ours), theirs / ours))
    write_table("scribbles_speed.csv", rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
