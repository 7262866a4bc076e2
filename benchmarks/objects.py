"""Foregrounds and size classes, beside three thresholds: `python -m benchmarks.objects`."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from scipy import ndimage
from skimage import data
from skimage.filters import threshold_local, threshold_otsu
from skimage.transform import rescale
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline

from sklearn_areascale import FuzzyCMeans, GranulometrySampler, SizeSegmenter
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.metrics import mean_iou
from sklearn_areascale.morphology import label_objects

from .real_sets import data_folder, load_set
from .tables import write_table

Array = NDArray[Any]
# Images with their label maps, in which the background is 0.
Scenes = list[tuple[Array, Array]]
BLURS = (0, 1, 2)


def otsu(image: Array) -> Array:
    return image > threshold_otsu(image)


def local(image: Array, window: int, offset: float) -> Array:
    return image > threshold_local(image, window, "mean", offset=-offset * image.std())


def top_hat(image: Array, window: int) -> Array:
    return otsu(ndimage.white_tophat(image, window))


BASELINES: dict[str, list[Callable[[Array], Array]]] = {
    "Otsu": [otsu],
    "local threshold": [
        partial(local, window=window, offset=offset)
        for window, offset in product((31, 101, 301), (0, 0.25, 0.5, 1))
    ],
    "top-hat, then Otsu": [partial(top_hat, window=window) for window in (15, 45, 135, 255)],
}


def threshold(image: Array, truth: Array, blur: float, rule: Callable[[Array], Array]) -> Array:
    """A label image without specks. The polarity is read from the truth."""
    sign = 1 if image[truth > 0].mean() > image[truth == 0].mean() else -1
    labels = ndimage.label(rule(ndimage.gaussian_filter(sign * image.astype(np.float32), blur)))[0]
    return labels * (np.bincount(labels.ravel()) >= 6)[labels]


def split_by_area(labels: Array) -> Array:
    """Two classes, at Otsu's threshold of the objects' log areas."""
    areas = np.bincount(labels.ravel())[1:]
    logs = np.log(areas.clip(1))
    return np.append([0], 1 + (logs > threshold_otsu(logs[areas > 0])))[labels] if areas.any() else labels


def foreground_iou(truth: Array, labels: Array) -> float:
    return 100 * np.count_nonzero((truth > 0) & (labels > 0)) / np.count_nonzero((truth > 0) | (labels > 0))


def class_iou(truth: Array, classes: Array) -> float:
    return 100 * mean_iou(truth, classes.reshape(truth.shape), match=True)


def pixels_right(truth: Array, classes: Array) -> float:
    return 100 * float(np.mean(truth == classes))


def ours(scenes: Scenes, score: Callable[[Array, Array], float]) -> float:
    find = label_objects if score is foreground_iou else SizeSegmenter(2).fit_predict
    return float(np.mean([score(truth, find(image)) for image, truth in scenes]))


def best_baseline(scenes: Scenes, score: Callable[[Array, Array], float], name: str) -> float:
    """The mean score of whichever setting does best on these very scenes."""
    finish = np.asarray if score is foreground_iou else split_by_area
    return max(
        float(np.mean([score(truth, finish(threshold(image, truth, blur, rule))) for image, truth in scenes]))
        for blur, rule in product(BLURS, BASELINES[name])
    )


def labelled(name: str) -> Scenes:
    images, labels, _ = load_set(name)
    return [(image, truth.astype(int) - 1) for image, truth in zip(images, labels, strict=True)]


def other_nuclei() -> Scenes:
    """The uncut images, without the ten evenly spaced ones that the set of nuclei was cut from."""
    paths = sorted(data_folder("nuclei/images").glob("*.png"))
    taken = np.linspace(0, len(paths) - 1, 10).round()
    return [
        (
            np.asarray(PIL.Image.open(path).convert("L")),
            np.asarray(PIL.Image.open(path.parents[1] / "labels" / path.name)),
        )
        for index, path in enumerate(paths)
        if index not in taken
    ]


def changed(scenes: Scenes) -> Iterator[tuple[str, Scenes]]:
    rng = np.random.default_rng(0)
    for name, zoom in (("half the size", 0.5), ("twice the size", 2)):
        yield (
            name,
            [
                (rescale(image, zoom), ndimage.zoom(truth, zoom, order=0, grid_mode=True, mode="nearest"))
                for image, truth in scenes
            ],
        )
    yield (
        "noise of half the image's spread",
        [(rng.normal(image, image.std() / 2), truth) for image, truth in scenes],
    )
    yield "blur of 2 pixels", [(ndimage.gaussian_filter(image, 2), truth) for image, truth in scenes]
    yield (
        "light falling to 40 %",
        [(image * np.linspace(1, 0.4, image.shape[1]), truth) for image, truth in scenes],
    )


def accuracy() -> None:
    alloy = labelled("superalloy")
    coins = [make_coins(dark=seed % 2 == 1, random_state=seed) for seed in range(100, 120)]
    work = {
        "superalloy, mean IoU of three classes": (alloy, class_iou),
        "nuclei, IoU of the foreground": (labelled("nuclei"), foreground_iou),
        "the other 32 images of nuclei, the same": (other_nuclei(), foreground_iou),
        "dibco, the same": (labelled("dibco"), foreground_iou),
        "generated coins, pixels right": (coins, pixels_right),
    }
    rows = [
        [name, ours(*job), *(best_baseline(*job, each) for each in BASELINES)] for name, job in work.items()
    ]
    write_table("objects.csv", [["work", "ours", *BASELINES], *rows])

    pipeline = make_pipeline(GranulometrySampler(3), FuzzyCMeans(3, random_state=0))
    together = SizeSegmenter(2).fit_predict([image for image, _ in alloy])
    ways = {
        "SizeSegmenter(2), on each image": rows[0][1],
        "SizeSegmenter(2), on all ten at once": np.mean(
            [class_iou(truth, found) for (_, truth), found in zip(alloy, together, strict=True)]
        ),
        "GranulometrySampler(3) into FuzzyCMeans(3), on each image": np.mean(
            [class_iou(truth, pipeline.fit_predict(image)) for image, truth in alloy]
        ),
    }
    write_table("objects_superalloy.csv", [["method", "mean IoU"], *ways.items()])

    sets = {
        name: (changed(labelled(name)), class_iou if name == "superalloy" else foreground_iou)
        for name in ("superalloy", "nuclei", "dibco")
    }
    columns = [{change: ours(scenes, score) for change, scenes in copies} for copies, score in sets.values()]
    write_table(
        "objects_changed.csv",
        [["copy", *sets], *([change, *(column[change] for column in columns)] for change in columns[0])],
    )

    photo = data.coins()
    ramp = np.linspace(0, 1, photo.shape[1])
    copies = {
        "as it comes": photo,
        "inverted": 255 - photo,
        "plus a ramp of 150": photo + 150 * ramp,
        "light falling to 40 %": photo * (1 - 0.6 * ramp),
        "half the size": rescale(photo, 0.5),
        "three times the size": rescale(photo, 3),
        "framed": np.pad(photo, 10),
    }
    write_table(
        "objects_coins.csv",
        [["photograph", *copies], ["objects", *(label_objects(copy).max() for copy in copies.values())]],
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    accuracy()
