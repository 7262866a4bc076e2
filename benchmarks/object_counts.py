"""Objects of ten real sets, beside a threshold and a watershed: `python -m benchmarks.object_counts`."""

from itertools import product
from typing import Any

import numpy as np
import PIL.Image
import tifffile
from numpy.typing import NDArray
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.segmentation import watershed

from sklearn_areascale import ObjectSegmenter
from sklearn_areascale.metrics import object_f1
from sklearn_areascale.morphology import label_objects

from .real_sets import data_folder
from .tables import write_table

Array = NDArray[Any]
# Every third set, in the order of the alphabet, was put aside until the finder was final.
SET_ASIDE = ("gravel", "monuseg", "powder")
CONSULTED = ("ecoli", "emps", "hela_dic", "isbi2012", "nuclei", "nuclei_3t3", "superalloy")
OVULE_SPACING = (0.28, 0.127, 0.127)


def load(name: str) -> tuple[list[Array], list[Array]]:
    """Images with their channels last, even if there is one, and their label images."""
    paths = sorted(data_folder(f"objects/{name}/images").iterdir())
    read = tifffile.imread if paths[0].suffix == ".tif" else lambda path: np.asarray(PIL.Image.open(path))
    truths = [read(path.parents[1] / "labels" / path.name) for path in paths]
    return [read(path).reshape(*truth.shape, -1) for path, truth in zip(paths, truths, strict=True)], truths


def recipe(grey: Array, diameter: float, flatten: bool, split: bool, sides: Array | float = 1) -> Array:
    """Bright objects: a blur, perhaps less a local mean, Otsu's threshold, and perhaps a watershed."""
    widths = np.broadcast_to(diameter / sides, grey.ndim)
    smooth = ndimage.gaussian_filter(grey, np.maximum(widths / 15, 1 / sides))
    if flatten:
        smooth -= ndimage.uniform_filter(smooth, np.ceil(3 * widths).astype(int))
    inside = smooth > threshold_otsu(smooth.ravel())
    if split:
        depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(inside, sides), widths / 15)
        peaks = inside & (depth == ndimage.maximum_filter(depth, np.ceil(widths / 1.5).astype(int)))
        labels = watershed(-depth, ndimage.label(peaks)[0], mask=inside)
    else:
        labels = ndimage.label(inside)[0]
    return labels * (np.bincount(labels.ravel()) >= widths.prod() / 15)[labels]


def best_recipe(images: list[Array], truths: list[Array], spacing: Any) -> float:
    """The F1 of the best of its four forms, told each image's polarity and median diameter."""
    told, sides = [], np.divide(spacing or 1, np.min(spacing or 1))
    for image, truth in zip(images, truths, strict=True):
        grey = image.mean(axis=-1, dtype=np.float32)
        sign = 1 if grey[truth > 0].mean() > grey[truth == 0].mean() else -1
        area = np.median(np.unique(truth[truth > 0], return_counts=True)[1]) * sides.prod()
        told.append((sign * grey, (2 * truth.ndim / np.pi * area) ** (1 / truth.ndim)))
    return max(
        object_f1(truths, [recipe(*each, *form, sides) for each in told])
        for form in product((False, True), repeat=2)
    )


def score(name: str, spacing: Any = None) -> Array:
    images, truths = load(name)
    options = {"spacing": spacing, "channel_axis": -1, "n_jobs": -1}
    alone = [label_objects(image, **options) for image in images]
    together = ObjectSegmenter(**options).fit_predict(images)
    return 100 * np.array(
        [object_f1(truths, alone), object_f1(truths, together), best_recipe(images, truths, spacing)]
    )


def by_group(figures: dict[str, Any]) -> list[list[Any]]:
    """A row for each set, with the means of those set aside, of those consulted, and of all."""
    rows: list[list[Any]] = []
    for title, names in (("set aside", SET_ASIDE), ("consulted", CONSULTED)):
        rows += [[name, *figures[name]] for name in names]
        rows.append([f"**mean, {title}**", *np.mean([figures[name] for name in names], axis=0)])
    return [*rows, ["**mean of all ten**", *np.mean(list(figures.values()), axis=0)]]


def main() -> None:
    rows = by_group({name: score(name) for name in (*SET_ASIDE, *CONSULTED)})
    header = ["set", "label_objects", "ObjectSegmenter", "recipe"]
    write_table("object_counts.csv", [header, *rows, ["ovule_3d", *score("ovule_3d", OVULE_SPACING)]])


if __name__ == "__main__":
    main()
