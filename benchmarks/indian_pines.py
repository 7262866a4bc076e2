"""Land cover on Indian Pines: `python -m benchmarks.indian_pines`.

Reads Indian_pines_corrected.npy and Indian_pines_gt.npy from indian_pines/ in the folder named by
SKLEARN_AREASCALE_DATA. The data are by Baumgardner, Biehl and Landgrebe (doi:10.4231/R7RX991C, CC BY 3.0).
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.feature import multiscale_basic_features
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_union
from sklearn.preprocessing import FunctionTransformer

from sklearn_areascale import AOCScaleSpace, PixelClassifier

SCALES = (0, 25, 100, 500, 1000, 5000)
N_DRAWS = 5
# The scene is 5 x 5 blocks. Test pixels are more than GAP pixels from any training block.
BLOCK, GAP = 29, 4

Split = tuple[NDArray[np.bool_], NDArray[np.bool_]]


def load() -> tuple[NDArray[Any], NDArray[Any]]:
    """The 145 x 145 x 200 cube and its label map, in which 0 is unlabelled."""
    folder = Path(os.environ.get("SKLEARN_AREASCALE_DATA", "")) / "indian_pines"
    files = [folder / "Indian_pines_corrected.npy", folder / "Indian_pines_gt.npy"]
    if not all(file.is_file() for file in files):
        sys.exit(__doc__)
    return np.load(files[0]), np.load(files[1])


def principal_components(cube: NDArray[Any]) -> NDArray[np.float64]:
    """The first four, as the channels of an image. No label is used."""
    return PCA(4, svd_solver="full").fit_transform(pixels(cube)).reshape(*cube.shape[:2], -1)


def pixels(image: NDArray[Any]) -> NDArray[Any]:
    """Each pixel's own channels."""
    return image.reshape(-1, image.shape[-1])


def gaussian_features(image: NDArray[Any]) -> NDArray[Any]:
    """scikit-image's features for trainable segmentation, at their defaults."""
    return pixels(multiscale_basic_features(image, channel_axis=-1))


def random_splits(labels: NDArray[Any]) -> Iterator[Split]:
    """A random tenth of the labelled pixels for training, and the rest for testing."""
    labelled = np.flatnonzero(labels)
    for seed in range(N_DRAWS):
        train = np.zeros(labels.shape, dtype=bool)
        train.flat[np.random.default_rng(seed).choice(labelled, len(labelled) // 10, replace=False)] = True
        yield train, ~train


def blocked_splits(labels: NDArray[Any]) -> Iterator[Split]:
    """As many training pixels, but all from a random half of the blocks, and tests away from those blocks."""
    for seed in range(N_DRAWS):
        rng = np.random.default_rng(seed)
        blocks = (rng.permutation(25) < 13).reshape(5, 5).repeat(BLOCK, axis=0).repeat(BLOCK, axis=1)
        train = np.zeros(labels.shape, dtype=bool)
        candidates = np.flatnonzero(blocks & (labels > 0))
        train.flat[rng.choice(candidates, np.count_nonzero(labels) // 10, replace=False)] = True
        yield train, ~ndimage.maximum_filter(blocks, 2 * GAP + 1)


def accuracy(transformer: Any, image: NDArray[Any], labels: NDArray[Any], split: Split) -> float:
    """Train a forest on one side of the split, and score it on the other."""
    model = PixelClassifier(transformer, RandomForestClassifier(random_state=0), unlabeled=0, channel_axis=-1)
    return model.fit(image, labels * split[0]).score(image, labels * split[1])


def main() -> None:
    """Print the mean accuracy and its deviation for each set of features and each kind of split."""
    cube, labels = load()
    components = principal_components(cube)
    area, gaussian = AOCScaleSpace(SCALES, channel_axis=-1), FunctionTransformer(gaussian_features)
    features = {
        "4 components alone": (FunctionTransformer(pixels), components),
        "all 200 bands alone": (FunctionTransformer(pixels), cube),
        "AOCScaleSpace": (area, components),
        "multiscale_basic_features": (gaussian, components),
        "both, in a FeatureUnion": (make_union(area, gaussian), components),
    }
    print(f"{'accuracy, %':28}{'random':>15}{'blocked':>15}")
    for name, (transformer, image) in features.items():
        print(f"{name:28}", end="")
        for splits in (random_splits, blocked_splits):
            scores = [100 * accuracy(transformer, image, labels, split) for split in splits(labels)]
            print(f"{np.mean(scores):7.1f} +- {np.std(scores):4.1f}", end="", flush=True)
        print()
    print(f"{'class seen in training':28}", end="")
    for splits in (random_splits, blocked_splits):
        seen = [np.isin(labels[test & (labels > 0)], labels[train]).mean() for train, test in splits(labels)]
        print(f"{100 * np.mean(seen):7.1f} +- {100 * np.std(seen):4.1f}", end="")
    print()


if __name__ == "__main__":
    main()
