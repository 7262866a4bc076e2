"""Land cover on Indian Pines: `python -m benchmarks.indian_pines`.

Reads Indian_pines_corrected.npy and Indian_pines_gt.npy from indian_pines/ in the folder named by
SKLEARN_AREASCALE_DATA. The data are by Baumgardner, Biehl and Landgrebe (doi:10.4231/R7RX991C, CC BY 3.0).
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.feature import multiscale_basic_features
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline, make_union

from sklearn_areascale import (
    AOCScaleSpace,
    ChannelTransformer,
    GaussianFeatures,
    HatProfiles,
    PixelClassifier,
    PixelFeatures,
)

from .real_sets import data_folder
from .tables import write_table

SCALES = (0, 25, 100, 500, 1000, 5000)
N_DRAWS = 5
# The scene is 5 x 5 blocks. Test pixels are more than GAP pixels from any training block.
BLOCK, GAP = 29, 4

Split = tuple[NDArray[np.bool_], NDArray[np.bool_]]


def load() -> tuple[NDArray[Any], NDArray[Any]]:
    """The 145 x 145 x 200 cube and its label map, in which 0 is unlabelled."""
    folder = data_folder("indian_pines")
    return np.load(folder / "Indian_pines_corrected.npy"), np.load(folder / "Indian_pines_gt.npy")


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


def after_pca(transformer: Any, estimator: Any = None) -> PixelClassifier:
    """A model whose spatial step gets the first four principal components."""
    steps = make_pipeline(ChannelTransformer(PCA(4, svd_solver="covariance_eigh")), transformer)
    return PixelClassifier(steps, estimator, unlabeled=0)


def spread(shares: list[float]) -> str:
    return f"{100 * np.mean(shares):.1f} ± {100 * np.std(shares):.1f}"


def main() -> None:
    """Tabulate the mean accuracy and its deviation, for each model and each kind of split."""
    cube, labels = load()
    forest, own_values = RandomForestClassifier(random_state=0), PixelFeatures(np.asarray)
    bank = PixelFeatures(partial(multiscale_basic_features, channel_axis=-1))
    ours = make_union(HatProfiles(), GaussianFeatures())
    models = {
        "4 components alone, forest": after_pca(own_values, forest),
        "all 200 bands alone, forest": PixelClassifier(own_values, forest, unlabeled=0),
        "AOCScaleSpace, forest": after_pca(AOCScaleSpace(SCALES), forest),
        "multiscale_basic_features, forest": after_pca(bank, forest),
        "the default features, forest": after_pca(ours, forest),
        "the default features and classifier": after_pca(ours),
        "PixelClassifier() on all 200 bands": PixelClassifier(unlabeled=0),
    }
    kinds = [list(random_splits(labels)), list(blocked_splits(labels))]
    rows = [["accuracy, %", "random split", "blocked split"]]
    for name, model in models.items():
        scores = [[model.fit(cube, labels * a).score(cube, labels * b) for a, b in kind] for kind in kinds]
        rows.append([name, *map(spread, scores)])
    seen = [[np.isin(labels[b & (labels > 0)], labels[a]).mean() for a, b in kind] for kind in kinds]
    write_table("indian_pines.csv", [*rows, ["test pixels whose class was trained on", *map(spread, seen)]])


if __name__ == "__main__":
    main()
