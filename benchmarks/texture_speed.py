"""Texture features and classes against their peers, on one thread: python -m benchmarks.texture_speed"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from skimage import data
from skimage.util import img_as_float32, img_as_uint, view_as_blocks, view_as_windows
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import threadpool_limits

from sklearn_areascale import HatFeatures, TextureClassifier
from sklearn_areascale.morphology import component_tree

from .texture_features import local_binary_patterns
from .timing import Row, best_times, print_rows

# Some of what the spectrum needs of each node.
ATTRIBUTES = ("area", "perimeter", "inertia", "elongation", "sharpness", "height", "volume")


def measure_stored_trees(tiles):
    for tile in tiles:
        for polarity in ("top", "bottom"):
            tree = component_tree(tile, polarity)
            for name in ATTRIBUTES:
                getattr(tree, name)


def measure() -> Iterator[Row]:
    """Seconds for each 128 x 128 tile of the bundled textures. LBP gets 8 bits, which it is made for."""
    textures = np.concatenate([data.brick(), data.grass(), data.gravel()])
    tiles, y = view_as_blocks(textures, (128, 128)).reshape(-1, 128, 128), np.repeat([0, 1, 2], 16)

    def row(work, peer, theirs, ours, our_tiles=tiles, their_tiles=tiles):
        with threadpool_limits(1):
            times = best_times(partial(theirs, their_tiles), partial(ours, our_tiles), seconds=4)
        return Row(work, peer, *(seconds / len(our_tiles) for seconds in times))

    for ours in (tiles, img_as_uint(tiles), img_as_float32(tiles)):
        work = f"HatFeatures, 128 x 128, {ours.dtype}"
        yield row(work, "scikit-image LBP", local_binary_patterns, HatFeatures().fit_transform, ours)

    lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1)
    peer = make_pipeline(FunctionTransformer(local_binary_patterns), StandardScaler(), lda).fit(tiles, y)
    model = TextureClassifier().fit(tiles, y)
    yield row("TextureClassifier.predict, 128 x 128", "LBP and LDA", peer.predict, model.predict)

    # The three textures hold only 48 whole tiles, so these overlap.
    corners, classes = np.random.default_rng(0).integers(385, size=(200, 2)), np.arange(200) % 3
    many = view_as_windows(textures, 128)[512 * classes + corners[:, 0], corners[:, 1]]
    fit = partial(TextureClassifier().fit, y=classes)
    yield row(
        "TextureClassifier.fit, 200 of 128 x 128", "one pass of LBP", local_binary_patterns, fit, many, many
    )

    unstored = HatFeatures(sources="image").fit_transform
    yield row("HatFeatures of one source, 128 x 128", "our ComponentTree", measure_stored_trees, unstored)


if __name__ == "__main__":
    print_rows(measure())
