"""Label maps from a few labelled pixels: `python -m benchmarks.scribbles [table ...]`.

The tables are pixels, strokes, foregrounds, classifiers, parts and seams; by default all. Times against
scikit-image are in `benchmarks.scribbles_speed`.
"""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from sklearn_areascale import GaussianFeatures, HatProfiles, PixelClassifier, PixelFeatures, ScribbleNetwork
from sklearn_areascale.metrics import mean_iou

from .object_counts import load as load_objects
from .real_sets import MOSAICS, REAL_SETS, LabelledSet, load_set
from .tables import write_table

# From a set's first image to an unfitted model.
Method = Callable[[NDArray[Any]], PixelClassifier]
HEADER = ("mean IoU, %", *REAL_SETS, "mean", "sandstone", "mosaics")
FOREGROUNDS = ("ecoli", "emps", "hela_dic", "nuclei_3t3", "gravel", "monuseg", "powder")
# A class gets this many pixels of strokes in each image that has it.
STROKE, INK = 60, 120


def filter_bank(image: NDArray[Any], estimator: Any = None) -> PixelClassifier:
    """scikit-image's features at their defaults, with a forest of 100 trees unless told otherwise."""
    features = partial(multiscale_basic_features, channel_axis=-1 if image.ndim == 3 else None)
    estimator = RandomForestClassifier(random_state=0) if estimator is None else estimator
    return PixelClassifier(PixelFeatures(features), estimator, unlabeled=0)


def defaults(image: NDArray[Any], **params: Any) -> PixelClassifier:
    return PixelClassifier(unlabeled=0).set_params(**params)


def score(method: Method, data: LabelledSet, seconds: NDArray[Any] | None = None) -> float:
    """Fit on each half of the images and predict the other, then pool the labelled pixels.

    The processor's time to fit and to predict is added to `seconds`.
    """
    middle = len(data.images) // 2
    first, second = slice(middle), slice(middle, None)
    predicted = []
    for train, test in ((second, first), (first, second)):
        start = time.process_time()
        model = method(data.images[0]).fit(data.images[train], data.training[train])
        fitted = time.process_time()
        predicted += model.predict(data.images[test])
        if seconds is not None:
            seconds += fitted - start, time.process_time() - fitted
    return 100 * mean_iou(data.labels, predicted, unlabeled=0)


def row(name: str, method: Method, load: Callable[[str], LabelledSet] = load_set) -> list[Any]:
    print(name, file=sys.stderr)
    real, mosaics = ([score(method, load(each)) for each in sets] for sets in (REAL_SETS, MOSAICS))
    return [name, *real, float(np.mean(real)), score(method, load("sandstone")), float(np.mean(mosaics))]


def walk(inside: NDArray[np.bool_], rng: np.random.Generator) -> Iterator[tuple[int, int]]:
    """The pixels of one stroke, which wanders, and turns where it would leave `inside`."""
    point, heading = rng.choice(np.argwhere(inside)).astype(float), rng.uniform(0, 2 * np.pi)
    for _ in range(STROKE):
        yield int(point[0]), int(point[1])
        for turn in (0, 0.4, -0.4, 0.8, -0.8, 1.2, -1.2):
            ahead = point + np.array([np.sin(heading + turn), np.cos(heading + turn)])
            if (ahead >= 0).all() and (ahead < inside.shape).all() and inside[tuple(ahead.astype(int))]:
                point, heading = ahead, heading + turn + rng.normal(0, 0.05)
                break
        else:
            return


def load_with_strokes(name: str) -> LabelledSet:
    """The set, with generated strokes for training maps. They keep clear of the edges of their class."""
    data, rng, maps = load_set(name), np.random.default_rng(1), []
    for labels in data.labels:
        maps.append(strokes := np.zeros_like(labels))
        for label in np.unique(labels[labels > 0]):
            depth = distance_transform_edt(labels == label)
            inside = depth >= min(3, np.median(depth[depth > 0]))
            points = [point for _ in range(12) for point in walk(inside, rng)][:INK]
            strokes[tuple(np.transpose(points))] = label
    return data._replace(training=maps)


BOTH = {"multiscale_basic_features, 100 trees": filter_bank, "PixelClassifier()": defaults}


def compare(table: str, load: Callable[[str], LabelledSet]) -> None:
    write_table(table, [HEADER, *(row(name, method, load) for name, method in BOTH.items())])


def load_foreground(name: str) -> LabelledSet:
    """The first ten images of a set of objects, as background and object, with scattered training pixels."""
    images, objects = (part[:10] for part in load_objects(name))
    labels, rng, maps = [1 + (each > 0).astype(np.uint8) for each in objects], np.random.default_rng(0), []
    for each in labels:
        maps.append(training := np.zeros_like(each))
        pixels = {label: np.flatnonzero(each == label) for label in (1, 2)}
        total = sum(len(own) ** 0.5 for own in pixels.values())
        for label, own in pixels.items():
            training.flat[rng.permutation(own)[: int(1000 * len(own) ** 0.5 / total)]] = label
    return LabelledSet([image.squeeze() for image in images], labels, maps)


def foregrounds() -> None:
    sets = list(map(load_foreground, FOREGROUNDS))
    rows = [[name, *(score(method, data) for data in sets)] for name, method in BOTH.items()]
    write_table("scribbles_foregrounds.csv", [("mean IoU, %", *FOREGROUNDS), *rows])


def classifiers() -> None:
    """Other classifiers on the default features."""
    estimators = {
        "ScribbleNetwork": None,
        "RandomForestClassifier": RandomForestClassifier(),
        "HistGradientBoostingClassifier": HistGradientBoostingClassifier(max_iter=60, max_leaf_nodes=12),
        "MLPClassifier": make_pipeline(StandardScaler(), MLPClassifier(early_stopping=True)),
    }
    rows: list[Any] = [(*HEADER[:-1], "fit, s", "predict, s")]
    for name, estimator in estimators.items():
        seconds, method = np.zeros(2), partial(defaults, estimator=estimator)
        with threadpool_limits(1):
            *real, sandstone = (score(method, load_set(each), seconds) for each in (*REAL_SETS, "sandstone"))
        rows.append([name, *real, float(np.mean(real)), sandstone, *seconds / (2 * len(real) + 2)])
    write_table("scribbles_classifiers.csv", rows)


def parts() -> None:
    """The default classifier on other features."""
    methods: dict[str, Method] = {
        "multiscale_basic_features": partial(filter_bank, estimator=ScribbleNetwork()),
        "HatProfiles alone": partial(defaults, transformer=HatProfiles()),
        "GaussianFeatures alone": partial(defaults, transformer=GaussianFeatures(keep_channels=True)),
    }
    write_table("scribbles_parts.csv", [HEADER, *(row(name, method) for name, method in methods.items())])


def seams() -> None:
    """How often the label changes from one line of pixels to the next: at a block's edge, and beside it."""
    edge, rates = 512, []
    for name in REAL_SETS:
        data = load_set(name)
        model, changes = defaults(data.images[0]).fit(data.images[:5], data.training[:5]), []
        for image in data.images[5:7]:
            # Mirrored outwards, so that the blocks meet in the middle of the image itself.
            widths = [(edge - side // 2, edge // 2 + 32 - (side + 1) // 2) for side in image.shape[:2]]
            labels = model.predict(np.pad(image, widths + [(0, 0)] * (image.ndim - 2), "reflect"))
            changes += [(lines[1:] != lines[:-1]).mean(axis=1) for lines in (labels, labels.T)]
        change = 100 * np.mean(changes, axis=0)
        # The cross-fade runs over the 32 lines after the edge.
        rates.append([change[edge - 1], change[edge : edge + 32].mean(), change[edge - 33 : edge - 1].mean()])
    names = ("across the edge", "in the fade", "in the 32 lines before")
    rows = [[name, *own, float(own.mean())] for name, own in zip(names, np.transpose(rates), strict=True)]
    write_table("scribbles_seams.csv", [("label changes, %", *REAL_SETS, "mean"), *rows])


TABLES = {
    "pixels": partial(compare, "scribbles.csv", load_set),
    "strokes": partial(compare, "scribbles_strokes.csv", load_with_strokes),
    "foregrounds": foregrounds,
    "classifiers": classifiers,
    "parts": parts,
    "seams": seams,
}


def main(names: Sequence[str]) -> None:
    if not set(names) <= set(TABLES):
        sys.exit(__doc__)
    for name in names or TABLES:
        TABLES[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
