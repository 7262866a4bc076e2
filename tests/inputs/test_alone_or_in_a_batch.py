"""An image's result does not depend on the others in the call."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sklearn_areascale as areascale
from sklearn_areascale.datasets import make_coins

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")


def centred_together(images):
    rows = np.vstack([image.reshape(-1, 1) for image in images])
    return rows - rows.mean()


def blurred(stack):
    """It blurs across the images of a stack."""
    return stack if isinstance(stack, list) else gaussian_filter(stack * 1.0, 1)


MODELS = [
    areascale.AOCScaleSpace((0, 10)),
    areascale.ChannelTransformer(PCA(1)),
    areascale.GaussianFeatures((1,), contexts=()),
    areascale.GranulometrySampler(),
    areascale.HatFeatures(areas=(4,)),
    areascale.HatProfiles((4, 16)),
    areascale.ICMSegmenter(2, random_state=0),
    areascale.PixelClassifier(estimator=areascale.ScribbleNetwork(n_steps=10), unlabeled=None),
    areascale.PixelClassifier(FunctionTransformer(centred_together), GaussianNB(), unlabeled=None),
    areascale.PixelFeatures(np.asarray),
    areascale.ObjectSegmenter(),
    areascale.SizeSegmenter(),
    areascale.TextureClassifier(areascale.HatFeatures(areas=(4,)), n_copies=1),
    areascale.TextureClassifier(
        make_pipeline(FunctionTransformer(blurred), areascale.HatFeatures()), n_copies=1
    ),
]
# Each dtype with the peaks that it may have, and the steps between its values.
RANGES = [
    ("?", [1], [1]),
    ("u1", [1, 5, 255], [1]),
    ("u2", [44, 255, 4095, 10_000, 65535], [1, 257]),
    ("i2", [200, 10_000], [1]),
    ("i8", [255, 5000], [1]),
    ("f4", [0.004, 0.8, 1, 44, 255, 5000], [1e-9, 1 / 255, 0.2, 1]),
    ("f8", [0.004, 0.8, 1, 44, 180, 65535], [1e-9, 1 / 255, 0.2, 1]),
]


def draw(random, dtype, peaks, steps):
    image, labels = make_coins((20, 22), areas=(12, 30), counts=1, random_state=int(random.integers(99)))
    step = random.choice(steps)
    return (np.rint(image / image.max() * random.choice(peaks) / step) * step).astype(dtype), labels


def outcome(model, images):
    """One result for each image, or None if the call is refused."""
    method = next(name for name in ("predict_proba", "predict", "transform") if hasattr(model, name))
    try:
        return np.asarray(getattr(model, method)(images), float).reshape(len(images), -1)
    except ValueError as error:
        assert "grey scales" in str(error)
        return None


def test_every_estimator_of_images_is_here():
    takes_images = [name for name in areascale.__all__ if hasattr(getattr(areascale, name), "connectivity")]
    assert {type(model).__name__ for model in MODELS} == set(takes_images)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_alone_or_in_a_batch(model):
    random, n_compared = np.random.default_rng(0), 0
    channels = (..., np.newaxis) if model.channel_axis else ...
    for dtype, peaks, steps in RANGES:
        image, labels = draw(random, dtype, peaks[-2:], steps[:1])
        y = [0, 1] if isinstance(model, areascale.TextureClassifier) else [labels, labels.T]
        fitted = clone(model).fit([image[channels], image.T[channels]], y)
        kinds = [(dtype, peaks, steps)] * 3 + [RANGES[at] for at in random.integers(len(RANGES), size=5)]
        images = [draw(random, *kind)[0][channels] for kind in kinds]
        alone = [outcome(fitted, [each]) for each in images]
        assert (outcome(fitted, images) is None) == any(each is None for each in alone)
        used = [at for at, each in enumerate(alone) if each is not None]
        assert used[:3] == [0, 1, 2]
        together = outcome(fitted, [images[at] for at in used])
        assert_allclose(together, np.vstack([alone[at] for at in used]), rtol=1e-4, atol=1e-5)
        n_compared += len(used)
    assert n_compared > 35
