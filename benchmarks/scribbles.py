"""Label maps from a few labelled pixels: `python -m benchmarks.scribbles [pixels] [strokes] [parts] [seams]`.

With no argument, all four tables are made. Times are in `benchmarks.scribbles_speed`.
"""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt
from skimage.feature import multiscale_basic_features
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline, make_union

from sklearn_areascale import GaussianFeatures, HatProfiles, PixelClassifier, PixelFeatures, ScribbleNetwork
from sklearn_areascale.metrics import mean_iou

from .real_sets import MOSAICS, REAL_SETS, LabelledSet, load_set
from .tables import write_table

# From a set's first image to an unfitted model.
Method = Callable[[NDArray[Any]], PixelClassifier]
HEADER = ("mean IoU, %", *REAL_SETS, "mean", "mosaics")
# A class gets this many pixels of strokes in each image that has it.
STROKE, INK = 60, 120


def filter_bank(image: NDArray[Any], estimator: Any = None) -> PixelClassifier:
    """scikit-image's features at their defaults, with a forest of 100 trees unless told otherwise."""
    features = partial(multiscale_basic_features, channel_axis=-1 if image.ndim == 3 else None)
    estimator = RandomForestClassifier(random_state=0) if estimator is None else estimator
    return PixelClassifier(PixelFeatures(features), estimator, unlabeled=0)


def defaults(image: NDArray[Any], **params: Any) -> PixelClassifier:
    return PixelClassifier(unlabeled=0).set_params(**params)


def with_groups(image: NDArray[Any], groups: str) -> PixelClassifier:
    """The defaults, with only those hat columns whose names match `groups`."""
    names = HatProfiles(channel_axis=-1 if image.ndim == 3 else None).fit(image).get_feature_names_out()
    kept = [column for column, name in enumerate(names) if re.search(groups, name)]
    hats = make_pipeline(HatProfiles(), make_column_transformer(("passthrough", kept)))
    return PixelClassifier(make_union(hats, GaussianFeatures()), unlabeled=0)


def score(method: Method, data: LabelledSet) -> float:
    """Fit on each half of the images and predict the other, then pool the labelled pixels."""
    middle = len(data.images) // 2
    first, second = slice(middle), slice(middle, None)
    predicted = []
    for train, test in ((second, first), (first, second)):
        model = method(data.images[0]).fit(data.images[train], data.training[train])
        predicted += model.predict(data.images[test])
    return 100 * mean_iou(data.labels, predicted, unlabeled=0)


def row(name: str, method: Method, load: Callable[[str], LabelledSet] = load_set) -> list[Any]:
    print(name, file=sys.stderr)
    real, mosaics = ([score(method, load(each)) for each in sets] for sets in (REAL_SETS, MOSAICS))
    return [name, *real, float(np.mean(real)), float(np.mean(mosaics))]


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


def compare(table: str, load: Callable[[str], LabelledSet]) -> None:
    methods = {"multiscale_basic_features, 100 trees": filter_bank, "PixelClassifier()": defaults}
    write_table(table, [HEADER, *(row(name, method, load) for name, method in methods.items())])


def parts() -> None:
    """What each group of features adds, and whether the defaults would be chosen without the set at hand."""
    methods: dict[str, Method] = {
        "multiscale_basic_features": partial(filter_bank, estimator=ScribbleNetwork()),
        "HatProfiles alone": partial(defaults, transformer=HatProfiles()),
        "GaussianFeatures alone": partial(defaults, transformer=GaussianFeatures()),
        "... and through": partial(with_groups, groups="_through_"),
        "... and object": partial(with_groups, groups="_(through|object)_"),
        "... and around: the defaults": defaults,
        "the defaults, prevalence=0": partial(defaults, estimator__prevalence=0),
    }
    rows = [row(name, method) for name, method in methods.items()]
    scores = np.array([each[1:-2] for each in rows])
    others = scores.sum(axis=1, keepdims=True) - scores
    left_out = scores[others.argmax(axis=0), np.arange(len(REAL_SETS))]
    write_table(
        "scribbles_parts.csv",
        [HEADER, *rows, ["the best on the other seven", *left_out, left_out.mean(), ""]],
    )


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
