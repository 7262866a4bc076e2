"""From a 4-megapixel image to labels, with automatic scales: `python -m benchmarks.whole_job`.

It is timed against the peers, and against release 0.1.0, which is built from this clone's history.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import skfuzzy
from numpy.typing import NDArray
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from sklearn_areascale import FuzzyCMeans, GranulometrySampler
from sklearn_areascale.metrics import clustering_accuracy

from .filters import pylena_cascade
from .photographs import photographs
from .timing import Row, best_times, print_rows

Array = NDArray[Any]
CHECKOUT = Path(__file__).parents[1]
RELEASE, RELEASE_COMMIT = CHECKOUT / "build" / "0.1.0", "cb91746"
# It runs in the folder of the version to be timed.
JOB = """
import sys, timeit, numpy, threadpoolctl
from sklearn.pipeline import make_pipeline
from sklearn_areascale import FuzzyCMeans, GranulometrySampler
image, model = numpy.load(sys.argv[1]), make_pipeline(GranulometrySampler(3), FuzzyCMeans(3, random_state=0))
with threadpoolctl.threadpool_limits(1):
    print(min(timeit.repeat(lambda: model.fit_predict(image), number=1, repeat=2)))
"""


def enlarged(photograph: Array) -> Array:
    """Sixteen tiles. The noise keeps them from being copies of each other."""
    noise = np.random.default_rng(0).normal(0, 2, (2048, 2048))
    return (np.tile(photograph, (4, 4)) + noise).clip(0, 255).astype(np.uint8)


def against_peers(name: str, image: Array) -> Row:
    """No peer chooses scales, so they are given ours for nothing."""
    model = make_pipeline(GranulometrySampler(3), FuzzyCMeans(3, random_state=0))
    labels, sampler = model.fit_predict(image), model[0]
    # Each column is a fixed mix of the scales.
    rows = slice(None, None, 101)
    space = np.reshape(pylena_cascade(image, sampler.scales_), (len(sampler.scales_), -1))
    mix = np.linalg.lstsq(space.T[rows].astype(float), sampler.transform(image)[rows], rcond=None)[0].T

    def theirs() -> Array:
        table = mix @ np.reshape(pylena_cascade(image, sampler.scales_), space.shape)
        # The peer bounds the norm of the change in all memberships: this is 1e-4 for each pixel.
        return skfuzzy.cmeans(table, 3, 2, 1e-4 * image.size**0.5, 300, seed=0)[1].argmax(axis=0)

    assert clustering_accuracy(theirs(), labels) > 0.999
    times = best_times(theirs, partial(model.fit_predict, image), rounds=1)
    return Row(f"whole job, {name}", "Pylena + scikit-fuzzy", *times)


def against_release(name: str, image: Array) -> Row:
    if not RELEASE.exists():
        source = f"git+{CHECKOUT.as_uri()}@{RELEASE_COMMIT}"
        install = [
            "install",
            "--quiet",
            "--no-deps",
            "--no-build-isolation",
            "--target",
            str(RELEASE),
            source,
        ]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "image.npy"), image)
        command = [sys.executable, "-W", "ignore", "-c", JOB, str(path)]
        times = [float(subprocess.check_output(command, cwd=version)) for version in (RELEASE, CHECKOUT)]
    return Row(f"whole job, {name}", "release 0.1.0", *times)


def measure() -> Iterator[Row]:
    images = {name: enlarged(photograph) for name, photograph in photographs().items()}
    with threadpool_limits(1):
        yield against_peers("camera", images["camera"])
    yield from map(against_release, images, images.values())


if __name__ == "__main__":
    print_rows(measure())
