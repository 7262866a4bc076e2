"""Texture classification on the Brodatz album: python -m benchmarks.textures

All features meet the same classifiers on the same splits. The bagged trees on the whole album take most of
the time; --protocols and --features pick out parts of the table.
"""

import argparse
from functools import cache

import numpy as np
from PIL import Image
from skimage.exposure import equalize_hist
from skimage.util import img_as_ubyte
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from sklearn_areascale import HatFeatures
from sklearn_areascale.datasets import fetch_brodatz

from .texture_features import co_occurrence, local_binary_patterns

# Mostly even textures.
PLATES_32 = (1, 3, 4, 5, 6, 9, 10, 11, 12, 15, 16, 17, 19, 20, 21, 24)
PLATES_32 += (28, 29, 37, 38, 51, 52, 55, 57, 68, 75, 77, 82, 84, 92, 95, 112)
# No features learn from the images, so each is computed once, outside the splits.
FEATURES = {
    "hats": HatFeatures().fit_transform,
    "mean-shift": HatFeatures("mean_shift").fit_transform,
    "lbp": local_binary_patterns,
    "co-occurrence": co_occurrence,
}


def folds(y):
    return list(StratifiedKFold(5, shuffle=True, random_state=0).split(y, y))


def draws(y, places, n_training):
    """Ten splits, each training on whatever comes from `n_training` random places on each plate."""
    rng = np.random.default_rng(0)
    splits = []
    for _ in range(10):
        training = np.zeros(len(y), dtype=bool)
        for plate in np.unique(y):
            training |= (y == plate) & np.isin(
                places, rng.choice(np.unique(places), n_training, replace=False)
            )
        splits.append((np.flatnonzero(training), np.flatnonzero(~training)))
    return splits


@cache
def album(plates=None):
    tiles, y = fetch_brodatz(plates=plates, tile_size=128, return_X_y=True)
    return tiles, y, folds(y)


def album_32():
    return album(PLATES_32)


@cache
def few_shot():
    tiles = fetch_brodatz(tile_size=213)
    return tiles.images, tiles.target, draws(tiles.target, tiles.groups, 3)


@cache
def equalised_32():
    samples = []
    for plate, number in zip(*fetch_brodatz(plates=PLATES_32, return_X_y=True), strict=True):
        for place in range(16):
            row, column = 192 + 64 * np.array(divmod(place, 4))
            tile = plate[row : row + 64, column : column + 64]
            centre = Image.fromarray(tile[9:54, 9:54])
            enlarged = np.asarray(centre.resize((64, 64), Image.Resampling.BILINEAR))
            for form in (tile, np.rot90(tile), enlarged, np.rot90(enlarged)):
                samples.append((img_as_ubyte(equalize_hist(form)), number, place))
    tiles, y, places = map(np.array, zip(*samples, strict=True))
    return tiles, y, draws(y, places, 8)


def lda():
    return make_pipeline(StandardScaler(), LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1))


def bagged(n_trees):
    return BaggingClassifier(DecisionTreeClassifier(criterion="entropy"), n_trees, random_state=0)


PROTOCOLS = {
    "album-lda": (album, lda()),
    "few-shot-lda": (few_shot, lda()),
    "equalised-32-lda": (equalised_32, lda()),
    "album-32-bagged": (album_32, bagged(50)),
    "album-bagged": (album, bagged(25)),
}


@cache
def feature_table(features, load):
    return FEATURES[features](load()[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--protocols", nargs="+", choices=PROTOCOLS, default=list(PROTOCOLS))
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=list(FEATURES))
    parser.add_argument("--n-jobs", type=int, default=-1, help="how many splits to run at once")
    options = parser.parse_args()
    print(f"{'accuracy, %':18}" + "".join(f"{features:>16}" for features in options.features))
    for protocol in options.protocols:
        load, classifier = PROTOCOLS[protocol]
        _, y, splits = load()
        print(f"{protocol:18}", end="")
        for features in options.features:
            table = feature_table(features, load)
            scores = 100 * cross_val_score(classifier, table, y, cv=splits, n_jobs=options.n_jobs)
            print(f"{scores.mean():9.1f} +- {scores.std():3.1f}", end="", flush=True)
        print()


if __name__ == "__main__":
    main()
