"""Run both main jobs on the installed package, and check that it came with its type stubs."""

import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import numpy as np
from skimage import data
from skimage.util import view_as_blocks
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import sklearn_areascale
from sklearn_areascale import FuzzyCMeans, GranulometrySampler, HatFeatures
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.metrics import clustering_accuracy

package = Path(sklearn_areascale.__file__).resolve().parent
assert package.is_relative_to(Path(sys.prefix).resolve()), f"{package} is not an installed copy"
kernels = [file.name.split(".")[0] for file in package.glob(f"_kernels/[!_]*{EXTENSION_SUFFIXES[0]}")]
assert kernels, "no compiled kernels"
for name in ["py.typed", "datasets/brodatz_checksums.txt", *(f"_kernels/{kernel}.pyi" for kernel in kernels)]:
    assert (package / name).is_file(), f"{name} was not installed"

image, truth = make_coins(random_state=0)
labels = make_pipeline(GranulometrySampler(n_classes=3), FuzzyCMeans(3, random_state=0)).fit_predict(image)
pixels = clustering_accuracy(truth.ravel(), labels)

photographs = [data.brick(), data.grass(), data.gravel()]
tiles = np.concatenate([view_as_blocks(photo, (128, 128)).reshape(-1, 128, 128) for photo in photographs])
model = make_pipeline(HatFeatures(), RandomForestClassifier(random_state=0))
textures = cross_val_score(model, tiles, np.repeat([0, 1, 2], 16)).mean()

print(f"{package}: pixels {pixels:.1%}, textures {textures:.1%}")
assert pixels >= 0.98 and textures >= 0.95, "accuracy is too low"
