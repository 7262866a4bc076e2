"""Fit and store the installed release's estimators, with their results: `python tests/stored/make.py`.

Run it once for each release. It never replaces a file. New cases go last, since the tests name
cases by their places.
"""

import operator
from pathlib import Path

import joblib
import numpy as np
import skops.io
from skimage.measure import label, regionprops
from sklearn.base import clone
from sklearn.cluster import AgglomerativeClustering
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import FeatureUnion, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import sklearn_areascale as areascale
from sklearn_areascale import (
    AOCScaleSpace,
    FuzzyCMeans,
    GranulometrySampler,
    HatFeatures,
    ICMSegmenter,
    PixelClassifier,
)
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.metrics import clustering_accuracy_scorer

FOLDER = Path(__file__).parent


def output(model, X):
    """The finest result that a model gives, as one array with 0 beneath any mask."""
    method = next(name for name in ("predict_proba", "predict", "transform") if hasattr(model, name))
    return np.asarray(np.ma.filled(np.ma.stack(list(getattr(model, method)(X))), 0))


def recipes():
    """Unfitted models, each with the X and y to fit it on and the X to apply it to."""
    scenes = [make_coins((24, 26), areas=(20, 60), counts=1, random_state=seed) for seed in range(3)]
    (image, labels), (other, other_labels), (new, _) = scenes
    colour, new_colour = (np.dstack([each, each // 2, 255 - each]) for each in (image, new))
    scribbles = np.where(np.arange(26) % 2, labels + 1, 0).astype(np.uint8)
    table = np.stack([image, other]).reshape(2, -1)
    scales, fuzzy = (0, 8, 40), FuzzyCMeans(3, random_state=0)
    union = make_union(AOCScaleSpace(scales), AOCScaleSpace((30,), "close-open", connectivity=2))
    search = GridSearchCV(
        make_pipeline(AOCScaleSpace(), fuzzy),
        {"aocscalespace__scales": [(0,), scales]},
        scoring=clustering_accuracy_scorer,
        cv=2,
    )
    pair, maps = [image, other], [labels, other_labels]
    cases = [
        (AOCScaleSpace((8, 0), dtype="float32", channel_axis=-1), colour, None, new_colour[:8]),
        (AOCScaleSpace((5,), image_shape=(24, 26)), table, None, table[:1]),
        (HatFeatures(oriented=True, polarity="top", channel_axis=-1), colour, None, [new_colour]),
        (HatFeatures("mean_shift", n_clusters=2, bandwidth=0.3), pair, None, [new]),
        (make_pipeline(HatFeatures(), StandardScaler(with_std=False)), pair, None, [new]),
        (make_pipeline(GranulometrySampler(n_scales=2), fuzzy), image, None, new),
        (ICMSegmenter(2, beta=2, random_state=0, channel_axis=-1), colour, None, new_colour),
        (FuzzyCMeans(2, 1.5, "manhattan", random_state=0), image, None, new),
        (PixelClassifier(make_pipeline(union, StandardScaler()), GaussianNB(), 0), image, scribbles, new),
        (PixelClassifier(AOCScaleSpace(scales), AgglomerativeClustering(3)), image[:12], None, [new]),
        (PixelClassifier(AOCScaleSpace(scales, channel_axis=-1), fuzzy), colour, None, new_colour),
        (search, pair, maps, [new]),
    ]
    with_levels = FeatureUnion([("scales", AOCScaleSpace(scales)), ("levels", "passthrough")])
    reduced = make_pipeline(areascale.ChannelTransformer(PCA(2)), AOCScaleSpace(scales, channel_axis=-1))
    return [
        *cases,
        (AOCScaleSpace((0, 8)), image, None, new / 255),
        (PixelClassifier(unlabeled=0), colour, scribbles, new_colour),
        (PixelClassifier(reduced, GaussianNB(), 0), colour, scribbles, new_colour),
        (areascale.PixelFeatures(np.sqrt, 0), image.astype(float), None, new[:8]),
        (areascale.HatProfiles(), image, None, new[:6, :7]),
        (areascale.GaussianFeatures(), image, None, new[:6, :7]),
        (
            areascale.ScribbleNetwork(),
            image[:, :5].astype(float),
            np.arange(24) % 2,
            new[:, :5].astype(float),
        ),
        (HatFeatures(sources="all", smoothing=1), pair, None, [new]),
        (areascale.SizeSegmenter(), pair, None, new),
        (
            areascale.TextureClassifier(n_copies=1, random_state=0),
            [*pair, image.T // 2, other.T // 2],
            [0, 0, 1, 1],
            [new],
        ),
        (AOCScaleSpace((0, 2), "self-dual", spacing=0.5), image, None, new[:8]),
        (GranulometrySampler(n_scales=2, gains=None), image, None, new[:8]),
        (areascale.TwoExpertClassifier(), image[:, :5] / 255, np.arange(24) % 2, new[:, :5] / 255),
        (PixelClassifier(with_levels, GaussianNB(), 0, warm_start=True), image, scribbles, new),
        *object_recipes(),
    ]


def object_recipes():
    """A finder without labels, one taught the small coins by outlines, and one taught by dots in colour."""
    scenes = [make_coins((64, 64), areas=(50, 200), counts=(6, 2), random_state=seed) for seed in range(2)]
    (image, sizes), (new, _) = scenes
    dots = np.zeros_like(sizes)
    dots[*np.transpose([each.centroid for each in regionprops(label(sizes))]).astype(int)] = 1
    colour, new_colour = (np.dstack([each, each // 2, 255 - each]) for each in (image, new))
    return [
        (areascale.ObjectSegmenter(spacing=0.5), image, None, new),
        (areascale.ObjectSegmenter(), image, (sizes == 1).astype(int), new),
        (areascale.ObjectSegmenter(annotations="dots", channel_axis=-1), colour, dots, new_colour),
    ]


def fitted(cases):
    models = [clone(model).fit(X, y) for model, X, y, _ in cases]
    return [(model, *case[1:], output(model, case[3])) for model, case in zip(models, cases, strict=True)]


if __name__ == "__main__":
    stem = FOLDER / f"{areascale.__version__}-models"
    stored = fitted(recipes())
    with open(f"{stem}.joblib", "xb") as file:
        # skops stores neither functions of this kind nor masks.
        _, image, scribbles, new = recipes()[8]
        foreign = PixelClassifier(
            FunctionTransformer(operator.methodcaller("reshape", -1, 1)), GaussianNB(), 0
        )
        masked = PixelClassifier(AOCScaleSpace((0, 8)), GaussianNB(), 0)
        more = [(foreign, image, scribbles, new), (masked, image, scribbles, np.ma.masked_greater(new, 200))]
        joblib.dump(stored + fitted(more), file, compress=9, protocol=4)
    with open(f"{stem}.skops", "xb") as file:
        skops.io.dump([case[0] for case in stored], file, compression=8)
