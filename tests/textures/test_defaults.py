"""TextureClassifier's defaults on images unlike photographs: units, directions, sizes and many bands."""

import pickle

import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose
from scipy import ndimage
from skimage import data
from sklearn.linear_model import RidgeClassifier

from sklearn_areascale import TextureClassifier

EVERY_CHANGE = ("turn", "zoom", "tilt", "blur", "light", "noise")
PHOTOS = np.stack([data.brick(), data.grass(), data.gravel()])


def blobs(rng, sigma=1.5, shape=(40, 40)):
    image = ndimage.gaussian_filter(rng.normal(size=shape), sigma, mode="wrap")
    return image / image.std()


def sample(draw, kinds, count, seed=0):
    """`count` images of each kind, and their classes."""
    rng = np.random.default_rng(seed)
    return [draw(rng, kind) for kind in kinds for _ in range(count)], np.repeat(range(len(kinds)), count)


def dropped(model):
    return set(EVERY_CHANGE) - set(model.changes_)


@pytest.mark.parametrize(
    ("levels", "draw"),
    [
        ((12, 22), lambda rng, level: level + blobs(rng)),
        ((-0.4, 0.4), lambda rng, level: level + blobs(rng) / 10),
        ((285, 295), lambda rng, level: level + blobs(rng)),
        ((-1000, -900, 900), lambda rng, level: np.int16(level + 20 * blobs(rng, shape=400))),
        ((285, 295), lambda rng, level: np.dstack([blobs(rng), level + blobs(rng)])),
    ],
)
def test_levels_are_told_apart_in_any_unit(levels, draw):
    X, y = sample(draw, levels, 3)
    model = TextureClassifier(channel_axis=-1 if X[0].ndim == 3 else None).fit(X, y)
    assert model.score(*sample(draw, levels, 10, seed=1)) == 1
    assert dropped(model) <= {"light"}


@pytest.mark.parametrize(
    ("count", "kinds", "draw"),
    [
        (1, [(1, 3), (3, 1)], blobs),
        (3, [(1, 3), (3, 1), 1, 3], blobs),
        (2, [(1, 1, 2), (2, 1, 1)], lambda rng, sigma: blobs(rng, sigma, (14, 14, 14))),
        (2, [1, -1], lambda rng, step: (rng.uniform(0.05, 0.15, 600).cumsum() % 1)[::step]),
    ],
)
def test_direction_is_learnt(count, kinds, draw):
    model = TextureClassifier().fit(*sample(draw, kinds, count))
    assert "turn" in dropped(model)
    assert model.score(*sample(draw, kinds, 10, seed=1)) > 0.9


@pytest.mark.parametrize(
    ("change", "kinds", "draw"),
    [
        ("zoom", [1.5, 2], blobs),
        ("blur", [(1.3, 1.6), (1.6, 1.3)], blobs),
        ("light", [285, 295], lambda rng, level: level + blobs(rng)),
        ("noise", [0.05, 0.1], lambda rng, size: rng.normal(blobs(rng, 2), size)),
    ],
)
def test_a_change_that_destroys_the_classes_is_dropped_unless_it_is_asked_for(change, kinds, draw):
    X, y = sample(draw, kinds, 12)
    assert change in dropped(TextureClassifier(n_copies=0).fit(X, y))
    assert TextureClassifier(changes="all", n_copies=0).fit(X, y).changes_ == EVERY_CHANGE
    assert TextureClassifier(changes=[change], n_copies=0).fit(X, y).changes_ == (change,)


@pytest.mark.parametrize(
    ("sizes", "shape"),
    [((1, 2), (48, 48)), ((2, 3), (48, 48)), ((1, 2, 4), (48, 48)), ((1, 2), (16, 16, 16))],
)
def test_a_series_of_sizes_is_told_apart_in_noisier_images(sizes, shape):
    def draw(rng, sigma):
        return blobs(rng, sigma, shape)

    model = TextureClassifier(n_copies=8).fit(*sample(draw, sizes, 6))
    X, y = sample(draw, sizes, 10, seed=1)
    assert dropped(model) == {"zoom"}
    assert model.score(np.random.default_rng(0).normal(X, 0.1), y) > 0.9


def test_repeats_of_an_image_are_no_evidence_that_classes_differ():
    X, y = sample(blobs, [1.5, 1.5], 2)
    model = TextureClassifier(n_copies=0).fit(np.repeat(X, 6, axis=0), np.repeat(y, 6))
    assert model.changes_ == EVERY_CHANGE and model.transformer_.oriented


@pytest.mark.parametrize("count", [1, 2, 3, 8])
def test_ordinary_textures_keep_every_change(count):
    X = [photo[:64, 64 * at : 64 * at + 64] for photo in PHOTOS for at in range(count)]
    assert TextureClassifier(n_copies=0).fit(X, np.repeat(range(3), count)).changes_ == EVERY_CHANGE


def test_classes_that_nothing_else_parts_get_oriented_features_though_turns_are_kept():
    model = TextureClassifier(n_copies=0).fit(*sample(blobs, [1.5, 1.5, 3], 3))
    assert dropped(model) == {"zoom"} and model.transformer_.oriented


def test_trained_on_tiles_of_32_it_knows_the_whole_photographs():
    X = [photo[top : top + 32, top : top + 32] for photo in PHOTOS for top in range(0, 512, 128)]
    model = TextureClassifier().fit(X, np.repeat(range(3), 4))
    assert (np.diag(model.predict_proba(PHOTOS)) > 0.9).all()
    holed = np.ma.MaskedArray(PHOTOS[:, :200, :150], np.indices((3, 200, 150))[1:].sum(axis=0) % 170 < 100)
    assert model.predict(holed).tolist() == [0, 1, 2]


def test_a_class_is_not_known_by_the_size_of_its_training_images():
    X = [photo[top : top + 32, :32] for photo in PHOTOS[1:] for top in range(0, 512, 128)]
    model = TextureClassifier(n_copies=4).fit([PHOTOS[0, :160, :160], *X], [0] + [1] * 4 + [2] * 4)
    assert model.predict(PHOTOS[:, 300:460, 300:460]).tolist() == [0, 1, 2]


@pytest.mark.parametrize("shape", [(100,), (20, 30), (8, 8, 8)])
def test_a_large_image_gets_the_mean_row_of_its_tiles_weighted_by_their_unmasked_pixels(shape):
    X, y = sample(lambda rng, sigma: blobs(rng, sigma, shape), [1, 2], 2)
    model = TextureClassifier(estimator=RidgeClassifier(), changes="blur", n_copies=1).fit(X, y)
    parts = [np.ma.masked_greater(image, limit) for image, limit in zip(X, [9, -9, 9, 1], strict=True)]
    parts[-1][-1] = X[-1][-1]
    shown = [parts[0], *parts[2:]]
    expected = np.average(model.decision_function(shown), weights=[part.count() for part in shown])
    assert_allclose(model.decision_function([np.ma.concatenate(parts)]), expected)


def test_one_band_of_200_is_found_by_a_small_model():
    spectra = 1 + np.sin(np.outer([6, 12, 18], np.linspace(0, 1, 200))) / 2

    def draw(rng, step):
        cube = (1 + blobs(rng, (1.5, 1.5, 0), (12, 12, 3)) / 10) @ spectra
        return rng.normal(cube + step * (np.arange(200) == 77), 0.03)

    model = TextureClassifier(channel_axis=-1, changes="all", n_copies=2).fit(*sample(draw, [0, 0.3], 5))
    assert model.score(*sample(draw, [0, 0.3], 6, seed=1)) == 1
    # All 16,906 features of its 30 rows would take 10 MB.
    assert len(pickle.dumps(model)) < 2e6


def test_an_accuracy_floor_on_generated_textures_under_new_conditions():
    patterns = [
        lambda rng: blobs(rng, 1.5, (80, 80)),
        lambda rng: blobs(rng, (1, 3), (80, 80)),
        lambda rng: np.abs(blobs(rng, 3, (80, 80))),
        lambda rng: np.tanh(3 * blobs(rng, 2, (80, 80))),
        lambda rng: np.exp(blobs(rng, 2, (80, 80)) / 2),
        lambda rng: blobs(rng, 1.5, (80, 80)) + blobs(rng, 5, (80, 80)) * 1.5,
    ]

    def plain(rng, pattern):
        image = pattern(rng)
        return 120 + 25 * (image - image.mean()) / image.std()

    def retaken(rng, pattern):
        image = ndimage.rotate(plain(rng, pattern), rng.uniform(0, 360), reshape=False)[12:68, 12:68]
        image = ndimage.gaussian_filter(ndimage.zoom(image, rng.uniform(0.85, 1.2)), rng.uniform(0, 1))
        return rng.normal(image * rng.uniform(0.7, 1.3), rng.uniform(0, 5))

    model = TextureClassifier().fit(*sample(lambda *given: plain(*given)[:56, :56], patterns, 4))
    X, y = sample(retaken, patterns, 12, seed=1)
    assert model.score(X, y) > 0.8
    stored = skops.io.dumps(model)
    again = skops.io.loads(stored, skops.io.get_untrusted_types(data=stored))
    assert again.changes_ == model.changes_
    assert_allclose(
        again.predict_proba([np.tile(X[0], (2, 2))]), model.predict_proba([np.tile(X[0], (2, 2))])
    )
