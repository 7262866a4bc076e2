"""ScribbleNetwork, and what PixelClassifier() promises with no arguments."""

import numpy as np
import PIL.Image
import pytest
from scipy.optimize import approx_fprime
from scipy.special import log_softmax
from sklearn.utils import estimator_checks

from sklearn_areascale import PixelClassifier, ScribbleNetwork
from sklearn_areascale._scribbles.augmentation import describe_augmented
from sklearn_areascale._scribbles.network import Layers
from sklearn_areascale.metrics import mean_iou


def discs(seed, shape=(128, 128)):
    """Large (2) and small (3) discs of one grey level, on a noisy ground (1)."""
    rng, truth = np.random.default_rng(seed), np.ones(shape, int)
    at = np.moveaxis(np.indices(shape), 0, -1)
    for corner in np.ndindex(*(side // 32 for side in shape)):
        centre, small = 32 * np.array(corner) + rng.uniform(13, 19, len(shape)), sum(corner) % 2
        truth[np.linalg.norm(at - centre, axis=-1) < (4 if small else 11)] = 2 + small
    return (40 + 80 * (truth > 1) + rng.normal(0, 5, shape)).astype(np.uint8), truth


def scatter(truth, counts):
    rng, scribbles = np.random.default_rng(0), np.zeros_like(truth)
    for label, count in enumerate(counts, 1):
        scribbles.flat[rng.choice(np.flatnonzero(truth == label), count, replace=False)] = label
    return scribbles


@estimator_checks.parametrize_with_checks(
    [ScribbleNetwork(8, n_steps=100)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "rows are drawn at random, in proportion to weights"
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_gradients_are_those_of_the_cross_entropy():
    rng = np.random.default_rng(0)
    layers = Layers(*(rng.normal(size=shape) for shape in ((3, 4), 4, (4, 2), 2)))
    rows, targets = rng.normal(size=(5, 3)), rng.dirichlet((1, 1), 5)
    for name, gradient in layers.gradients(rows, targets)._asdict().items():

        def loss(values, name=name, shape=gradient.shape):
            scores = layers._replace(**{name: values.reshape(shape)}).scores(rows)
            return -(targets * log_softmax(scores, axis=1)).sum() / len(rows)

        np.testing.assert_allclose(
            gradient.ravel(), approx_fprime(getattr(layers, name).ravel(), loss), atol=1e-5
        )


def test_weights_settle_a_dispute_and_zero_leaves_a_row_out():
    X, y = [[0], [0], [1], [2]], [1, 2, 2, 3]
    for weights, winner in (([9, 1, 5, 0], 1), ([1, 9, 5, 0], 2)):
        model = ScribbleNetwork(n_steps=100).fit(X, y, weights)
        assert model.predict([[0]]) == winner
        assert model.classes_.tolist() == [1, 2]


def test_the_images_shares_move_the_border_towards_a_rare_class():
    rng = np.random.default_rng(0)
    y, sample = np.repeat([0, 1], 300), (rng.random(3000) < 0.02) * 3 + rng.normal(size=3000)
    X, line = (3 * y + rng.normal(size=600))[:, np.newaxis], np.linspace(0, 3, 100)[:, np.newaxis]
    models = [ScribbleNetwork(n_steps=200, prevalence=prevalence) for prevalence in (0, 0.5)]
    plain, moved = (
        model.fit(X, y, image_rows=sample[:, np.newaxis]).predict(line).mean() for model in models
    )
    assert 0 < moved < plain - 0.1


def test_an_altered_copy_keeps_its_pixels_in_order():
    planes = np.arange(40.0 * 50, dtype=np.float32).reshape(1, 40, 50)
    read = describe_augmented(lambda piece, _: piece.reshape(-1, 1).__getitem__, planes, None)
    unchanged = read(np.arange(2000)).reshape(40, 50) == planes[0]
    assert unchanged[:20, 25:].all() and unchanged[20:, :25].all()
    assert unchanged.mean() < 0.51


@pytest.fixture(scope="module")
def model():
    image, truth = discs(0)
    return PixelClassifier(unlabeled=0).fit(image, scatter(truth, (3000, 1500, 20)))


def test_a_class_with_twenty_pixels_is_learnt_and_carries_to_another_size(model):
    image, truth = discs(1, (96, 320))
    assert mean_iou(truth, model.predict(image)) > 0.9


def test_maps_give_nearly_what_rows_do_and_labels_follow_the_probabilities(model):
    image = discs(2, (32, 800))[0]
    probabilities, rows = model.predict_proba(image), model.transformer_.transform(image)
    np.testing.assert_allclose(probabilities.reshape(-1, 3), model.estimator_.predict_proba(rows), atol=0.05)
    np.testing.assert_array_equal(model.predict(image), model.classes_[probabilities.argmax(axis=-1)])


def test_the_same_strokes_give_the_same_map_in_any_unit(model):
    image, truth = discs(0)
    scribbles = scatter(truth, (3000, 1500, 20))
    again = PixelClassifier(unlabeled=0, n_jobs=2).fit(image, scribbles)
    np.testing.assert_array_equal(again.predict_proba(image), model.predict_proba(image))
    rescaled = PixelClassifier(unlabeled=0).fit(image / 255, scribbles)
    assert np.mean(rescaled.predict(image / 255) == model.predict(image)) > 0.999


def test_classes_that_differ_in_noise_alone_are_told_apart():
    rng, truth = np.random.default_rng(0), 1 + (np.indices((128, 128))[1] >= 64)
    first, second = 100 + rng.normal(size=(2, 128, 128)) * np.where(truth == 1, 4, 12)
    model = PixelClassifier(unlabeled=0).fit(first, scatter(truth, (200, 200)))
    assert model.score(second.T, truth.T) > 0.95


def test_a_masked_volume():
    (image, truth), (other, other_truth) = discs(0, (32, 32, 64)), discs(1, (32, 64, 32))
    masked = np.ma.MaskedArray(image, np.indices(image.shape)[2] < 3)
    masked[:16, :16, 32:] = np.ma.masked  # a whole piece of the altered copy
    model = PixelClassifier(unlabeled=0).fit([masked], [scatter(truth, (600, 300, 60))])
    assert mean_iou(other_truth, model.predict([other])[0]) > 0.8


def test_a_model_of_nuclei_finds_none_in_blank_or_noisy_fields(real_data):
    folder, rng = real_data("pixels/nuclei"), np.random.default_rng(0)
    images, maps = (
        [np.asarray(PIL.Image.open(folder / part / f"{k}.png")) for k in range(5, 10)]
        for part in ("images", "training")
    )
    model = PixelClassifier(unlabeled=0).fit(images, maps)
    assert np.mean(model.predict(images[0]) == 2) > 0.02
    for level, noise in ((0, 0), (40, 0), (128, 0), (10, 2), (20, 10), (50, 10)):
        field = rng.normal(level, noise, (128, 128)).clip(0, 255).astype(np.uint8)
        assert np.mean(model.predict(field) == 2) < 0.001
