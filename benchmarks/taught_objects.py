"""Objects taught from two images, beside two pixel classifiers: `python -m benchmarks.taught_objects`."""

from collections.abc import Callable
from functools import partial

import joblib
import numpy as np
from scipy import ndimage
from skimage.feature import multiscale_basic_features
from skimage.segmentation import find_boundaries, watershed
from sklearn.ensemble import RandomForestClassifier

from sklearn_areascale import ObjectSegmenter, PixelClassifier
from sklearn_areascale.metrics import object_f1
from sklearn_areascale.morphology import label_objects

from .object_counts import CONSULTED, OVULE_SPACING, SET_ASIDE, Array, by_group, load
from .tables import write_table

BACKGROUND, INSIDE, OUTLINE = range(3)
N_PIXELS, COUNTS = 2000, (10, 30, 100)
Predictor = Callable[[Array], Array]


def innermost(truth: Array) -> Array:
    """A dot on each object."""
    dots = np.zeros_like(truth)
    for number, box in enumerate(ndimage.find_objects(truth), 1):
        if box:
            depth = ndimage.distance_transform_edt(np.pad(truth[box] == number, 1))
            dots[box][*np.subtract(np.unravel_index(depth.argmax(), depth.shape), 1)] = number
    return dots


def corner(truth: Array, count: int) -> Array:
    """The least square in the first corner that holds that many whole objects, and -1 beyond it."""
    sides = sorted(max(side.stop for side in box) for box in ndimage.find_objects(truth) if box)
    box, seen = (
        (slice(sides[count - 1] if count < len(sides) else None),) * truth.ndim,
        np.full(truth.shape, -1),
    )
    seen[box] = truth[box]
    return seen


def scribbles(truth: Array) -> Array:
    """Some pixels of the background, the insides and the outlines, and -1 on the rest."""
    classes, rng = np.where(find_boundaries(truth), OUTLINE, truth > 0), np.random.default_rng(0)
    drawn = np.full(truth.shape, -1)
    for kind in (BACKGROUND, INSIDE, OUTLINE):
        drawn.flat[rng.permutation(np.flatnonzero(classes == kind))[:N_PIXELS]] = kind
    return drawn


def forest(images: list[Array], drawn: list[Array]) -> Predictor:
    describe = partial(multiscale_basic_features, channel_axis=-1, workers=1)
    rows = np.concatenate([describe(image)[own >= 0] for image, own in zip(images, drawn, strict=True)])
    model = RandomForestClassifier(50, max_depth=12, random_state=0)
    model.fit(rows, np.concatenate([own[own >= 0] for own in drawn]))
    return lambda image: model.predict_proba(describe(image).reshape(-1, rows.shape[1])).reshape(
        *image.shape[:-1], -1
    )


def network(images: list[Array], drawn: list[Array]) -> Predictor:
    return PixelClassifier(channel_axis=-1).fit(images, drawn).predict_proba


def flood(chances: Array, threshold: float, least_area: float) -> Array:
    seeds = ndimage.label(chances[..., INSIDE] > threshold)[0]
    seeds *= (np.bincount(seeds.ravel()) >= least_area / 4)[seeds]
    labels = watershed(-chances[..., INSIDE], seeds, mask=chances[..., BACKGROUND] < 0.5)
    return labels * (np.bincount(labels.ravel()) >= least_area)[labels]


def score(name: str) -> list[float]:
    """F1 with no labels, dots, each count of outlines and all of them; then that of the two baselines."""
    images, truths = load(name)
    shown, outlines = ([each.pop(len(each) // 2), each.pop(0)][::-1] for each in (images, truths))

    def ours(y: list[Array], annotations: str = "outlines") -> float:
        return ObjectSegmenter(annotations=annotations, channel_axis=-1).fit(shown, y).score(images, truths)

    def baseline(fit: Callable[[list[Array], list[Array]], Predictor]) -> float:
        chances = list(map(fit(shown, list(map(scribbles, outlines))), images))
        areas = np.concatenate([np.unique(each[each > 0], return_counts=True)[1] for each in outlines])
        least_area = max(np.quantile(areas, 0.1) / 2, 6)
        return max(
            object_f1(truths, [flood(each, cut, least_area) for each in chances]) for cut in (0.5, 0.7)
        )

    whole = ours(outlines)
    parts = ([corner(each, count // 2) for each in outlines] for count in COUNTS)
    figures = [
        object_f1(truths, [label_objects(image, channel_axis=-1) for image in images]),
        ours(list(map(innermost, outlines)), "dots"),
        *(ours(y) if min(map(np.min, y)) < 0 else whole for y in parts),
        whole,
        *map(baseline, (forest, network)),
    ]
    return [100 * each for each in figures]


def score_volume() -> list[float]:
    (shown, image), (outlines, truth) = load("ovule_3d")
    finder = partial(ObjectSegmenter, spacing=OVULE_SPACING, channel_axis=-1, n_jobs=-1)
    return [
        100 * object_f1([truth], [label_objects(image, spacing=OVULE_SPACING, channel_axis=-1, n_jobs=-1)]),
        100 * finder(annotations="dots").fit([shown], [innermost(outlines)]).score([image], [truth]),
        100 * finder().fit([shown], [outlines]).score([image], [truth]),
    ]


def accuracy() -> None:
    names = (*SET_ASIDE, *CONSULTED)
    figures = dict(zip(names, joblib.Parallel(-1)(map(joblib.delayed(score), names)), strict=True))
    header = ["no labels", "dots", *(f"{count} outlines" for count in COUNTS), "all outlines"]
    write_table("taught_objects.csv", [["set", *header, "forest", "PixelClassifier"], *by_group(figures)])
    write_table("taught_volume.csv", [["set", *header[:2], header[-1]], ["ovule_3d", *score_volume()]])


if __name__ == "__main__":
    accuracy()
