"""Run the three main jobs on the installed package, and check that it came with its stubs and data."""

import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import numpy as np
from skimage import data
from skimage.util import view_as_blocks
from sklearn.model_selection import cross_val_score

import sklearn_areascale
from sklearn_areascale import ObjectSegmenter, PixelClassifier, SizeSegmenter, TextureClassifier
from sklearn_areascale.datasets import make_coins


def check_files() -> None:
    package = Path(sklearn_areascale.__file__).resolve().parent
    assert package.is_relative_to(Path(sys.prefix).resolve()), f"{package} is not an installed copy"
    kernels = list((package / "_kernels").rglob(f"[!_]*{EXTENSION_SUFFIXES[0]}"))
    assert kernels, "no compiled kernels"
    stubs = [kernel.with_name(kernel.name.split(".")[0] + ".pyi") for kernel in kernels]
    checksums = [f"datasets/{name}_checksums.txt" for name in ("brodatz", "superalloy")]
    for name in ["py.typed", "morphology/_objects/networks.npz", *checksums, *stubs]:
        assert (package / name).is_file(), f"{name} was not installed"


def objects_by_size() -> float:
    image, truth = make_coins(random_state=0)
    return np.mean(SizeSegmenter(n_sizes=2).fit_predict(image) == truth)


def taught_objects() -> float:
    (image, truth), (other_image, other_truth) = make_coins(random_state=0), make_coins(random_state=1)
    return ObjectSegmenter().fit(image, truth == 1).score(other_image, other_truth == 1)


def scribbles() -> float:
    (image, truth), (other_image, other_truth) = make_coins(random_state=0), make_coins(random_state=1)
    strokes = np.zeros_like(truth)
    strokes[::8] = truth[::8] + 1
    return np.mean(PixelClassifier(unlabeled=0).fit(image, strokes).predict(other_image) == other_truth + 1)


def textures() -> float:
    photographs = [data.brick(), data.grass(), data.gravel()]
    tiles = np.concatenate([view_as_blocks(one, (128, 128)).reshape(-1, 128, 128) for one in photographs])
    y = np.repeat(["brick", "grass", "gravel"], 16)
    return cross_val_score(TextureClassifier(random_state=0), tiles, y, error_score="raise").mean()


if __name__ == "__main__":
    check_files()
    for job in (objects_by_size, taught_objects, scribbles, textures):
        accuracy = job()
        print(f"{job.__name__}: {accuracy:.1%}")
        assert accuracy >= 0.95, "the accuracy is too low"
