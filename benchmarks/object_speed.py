"""From an image to its objects, on one thread: `python -m benchmarks.object_speed`."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from skimage import data
from threadpoolctl import threadpool_limits

from sklearn_areascale import ObjectSegmenter, SizeSegmenter
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.morphology import label_objects, split_objects

from .object_counts import Array, recipe
from .objects import split_by_area
from .photographs import mirrored, photographs
from .taught_objects import flood, forest, innermost, scribbles
from .timing import Row, best_times, print_rows

SIDE, DIAMETER = 1024, 25
RECIPE, FOREST = "threshold and watershed", "features and a forest"


def watershed_recipe(image: Array) -> Array:
    return recipe(image.astype(np.float32), DIAMETER, flatten=False, split=True)


def untaught() -> Iterator[Row]:
    generated = make_coins((SIDE, SIDE), random_state=0)[0]
    images = {name: mirrored(image, SIDE) for name, image in {"coins": data.coins(), **photographs()}.items()}
    for name, image in {"generated coins": generated, **images}.items():
        times = best_times(partial(watershed_recipe, image), partial(label_objects, image), seconds=4)
        yield Row(f"label_objects, 1 megapixel, {name}", RECIPE, *times)
    sizes = partial(SizeSegmenter(2).fit_predict, generated)
    times = best_times(lambda: split_by_area(watershed_recipe(generated)), sizes, seconds=4)
    yield Row("SizeSegmenter.fit_predict, 1 megapixel", RECIPE, *times)


def taught() -> Iterator[Row]:
    images, classes = zip(*(make_coins((512, 512), random_state=seed) for seed in range(3)), strict=True)
    (*shown, image), outlines = [each[..., None] for each in images], list(map(split_objects, classes[:2]))
    theirs = partial(forest, shown, list(map(scribbles, outlines)))
    finder = ObjectSegmenter(channel_axis=-1)
    for annotations, y in (("dots", list(map(innermost, outlines))), ("outlines", outlines)):
        times = best_times(
            theirs, partial(finder.set_params(annotations=annotations).fit, shown, y), rounds=2
        )
        yield Row(f"ObjectSegmenter.fit, {annotations} in two images", FOREST, *times)
    # The finder is left fitted on the outlines.
    predict = theirs()
    times = best_times(lambda: flood(predict(image), 0.5, 6), partial(finder.predict, image))
    yield Row("ObjectSegmenter.predict, taught", FOREST, *times)


def measure() -> Iterator[Row]:
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        yield from untaught()
        yield from taught()


if __name__ == "__main__":
    print_rows(measure())
