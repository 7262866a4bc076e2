"""TextureClassifier on the images that users bring, and in scikit-learn's tools."""

import pickle
import tracemalloc

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage import data
from skimage.util import view_as_blocks
from sklearn import config_context
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils import estimator_checks

from sklearn_areascale import AOCScaleSpace, HatFeatures, TextureClassifier

PHOTOS = np.stack([data.brick(), data.grass(), data.gravel()])
NAMES = ["brick", "grass", "gravel"]
TILES = view_as_blocks(PHOTOS[:, :64, :256], (1, 64, 64)).reshape(-1, 64, 64)
Y = np.repeat(NAMES, 4)
OTHERS = PHOTOS[:, 300:396, 200:296]


@pytest.fixture(scope="module")
def model():
    return TextureClassifier().fit(TILES, Y)


def blobs(shape, sigma, count, seed=0):
    rng = np.random.default_rng(seed)
    images = [ndimage.gaussian_filter(rng.normal(size=shape), sigma) for _ in range(count)]
    return [image / image.std() for image in images]


def roughness(images):
    return np.array([[np.std(image), np.abs(np.diff(image * 1.0)).mean()] for image in images])


@estimator_checks.parametrize_with_checks(
    [TextureClassifier(HatFeatures(areas=[2], sources="image"), n_copies=1, image_shape=(-1,))]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_copies_make_it_survive_a_blur_that_it_fails_without_them(model):
    blurred = ndimage.gaussian_filter(PHOTOS[:, 300:364], (0, 1.5, 1.5))
    tiles, y = view_as_blocks(blurred, (1, 64, 64)).reshape(-1, 64, 64), np.repeat(NAMES, 8)
    assert TextureClassifier(n_copies=0).fit(TILES, Y).score(tiles, y) < 0.8
    assert model.score(tiles, y) > 0.95


def test_probabilities_agree_with_classes(model):
    probabilities = model.predict_proba(OTHERS)
    assert model.predict(OTHERS).tolist() == NAMES
    assert_allclose(probabilities.sum(axis=1), 1)
    assert (np.diag(probabilities) > 0.8).all()


@pytest.mark.parametrize(
    "same",
    [
        OTHERS / 255,
        OTHERS.astype(float),
        OTHERS.astype(np.uint16) * 257,
        np.rot90(OTHERS, axes=(1, 2)),
        np.ma.masked_invalid(np.pad(OTHERS / 255, [(0, 0), (3, 0), (1, 8)], constant_values=np.nan)),
    ],
)
def test_one_picture_gets_one_answer(model, same):
    assert_allclose(model.predict_proba(same), model.predict_proba(OTHERS), atol=1e-5)


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X > 110,
        lambda X: (X - 128).astype(np.int8),
        lambda X: X.astype(">u2") * 16,
        lambda X: X.astype(np.uint64) * 2**56,
        lambda X: (X * 250.0).astype(np.float16),
        lambda X: X * 7e305,
        lambda X: X.astype(np.longdouble) / 255,
        lambda X: np.ma.masked_invalid(np.where(np.indices(X.shape)[1:].sum(axis=0) % 50 < 9, np.nan, X)),
    ],
)
def test_every_dtype_and_masks_are_learnt(convert):
    model = TextureClassifier(n_copies=3).fit(convert(TILES), Y)
    assert model.predict(convert(OTHERS)).tolist() == NAMES
    image = convert(TILES)[5]
    assert {copy.dtype for copy in model.altered_copies(image)} == {image.dtype}


def test_a_dark_copy_is_not_taken_for_another_grey_scale():
    sparse = [np.pad(tile[:4, :4] * 1.0, (0, 44)) + 0.5 for tile in TILES[::4]]
    model = TextureClassifier(make_pipeline(HatFeatures(), StandardScaler())).fit(sparse, NAMES)
    assert min(copy.max() for copy in model.altered_copies(sparse[0])) < 1
    assert model.predict(sparse).tolist() == NAMES


def test_without_brightness_any_grey_scale_gives_the_same():
    model = TextureClassifier(changes={"turn"}, n_copies=1).set_params(transformer__brightness=False)
    expected = model.fit(TILES, Y).predict_proba(OTHERS)
    assert_allclose(model.predict_proba(np.rot90(OTHERS, axes=(1, 2)) * 3.7 + 1000), expected, atol=1e-5)


def test_what_lies_under_a_mask_plays_no_part():
    mask = np.broadcast_to(np.hypot(*np.indices((64, 64)) - 30) < 12, TILES.shape)
    first, second = (
        TextureClassifier(n_copies=2).fit(np.ma.MaskedArray(np.where(mask, fill, TILES), mask), Y)
        for fill in (0, 255)
    )
    assert_array_equal(first.predict_proba(OTHERS), second.predict_proba(OTHERS))


@pytest.mark.parametrize("shape", [(1500,), (16, 16, 16), (1, 50, 50)])
def test_signals_and_volumes(shape):
    X = blobs(shape, 1, 8)
    X = X[:4] + [np.abs(image) for image in X[4:]]
    assert cross_val_score(TextureClassifier(n_copies=3), X, [0] * 4 + [1] * 4, cv=2).mean() == 1


def test_colour_tells_apart_what_grey_cannot():
    tints = np.repeat([[1, 0.6, 0.6], [0.6, 0.6, 1]], 4, axis=0)
    X = np.concatenate([TILES[4:8], TILES[4:8]])[..., None] * tints[:, None, None]
    model = TextureClassifier(channel_axis=-1, n_copies=3).fit(X, [0] * 4 + [1] * 4)
    assert model.predict(OTHERS[1, ..., None] * tints[[0, 7], None, None]).tolist() == [0, 1]


def test_direction_is_a_class_unless_images_may_be_turned():
    lying = blobs((40, 40), (1, 2.5), 6)
    X, y = lying[:3] + [image.T for image in lying[:3]], [0, 0, 0, 1, 1, 1]
    model = TextureClassifier(changes=["blur", "noise", "light"], n_copies=3).fit(X, y)
    assert model.score(lying[3:] + [image.T for image in lying[3:]], y) == 1


@pytest.mark.parametrize(("before", "after"), [("all", ["blur"]), (["blur"], "all")])
def test_the_order_of_set_params_makes_no_difference(before, after):
    first, second = ({"transformer__smoothing": 1}, {"changes": after})
    models = [
        clone(TextureClassifier(changes=before, n_copies=1).set_params(**a)).set_params(**b).fit(TILES, Y)
        for a, b in [(first, second), (second, first)]
    ]
    assert [model.transformer_.oriented for model in models] == [after != "all"] * 2
    assert_array_equal(*(model.predict_proba(OTHERS) for model in models))


def test_threads_keep_scikit_learns_configuration():
    by_name = FunctionTransformer(lambda rows: rows[["contrast", "brightness"]])
    model = TextureClassifier(make_pipeline(HatFeatures(), by_name), n_copies=1)
    with config_context(transform_output="pandas"):
        results = [model.set_params(n_jobs=n).fit(TILES, Y).predict_proba(OTHERS) for n in (1, 2)]
    assert_array_equal(*results)


def test_the_default_classifier_is_told_of_copies_in_a_pipeline_too():
    model, weights = TextureClassifier(n_copies=2).set_params(estimator__gamma=1), np.arange(12) + 1
    expected = model.fit(TILES, Y, weights).predict_proba(OTHERS)
    model.set_params(estimator=make_pipeline(FunctionTransformer(), model.estimator))
    assert_array_equal(model.fit(TILES, Y, weights).predict_proba(OTHERS), expected)


@pytest.mark.parametrize("changes", ["auto", None])
def test_one_image_a_class_and_constant_images(changes):
    X = [*TILES[::4], np.zeros((9, 9), np.uint8), np.full((20, 20), 200, np.uint8)]
    model = TextureClassifier(changes=changes).fit(X, [*NAMES, "black", "white"])
    found = model.predict([*OTHERS, np.zeros((5, 5), np.uint8), np.full((30, 30), 190, np.uint8)])
    assert found.tolist() == [*NAMES, "black", "white"]
    blank = [np.zeros((9, 9)), np.zeros((1, 1)), np.ma.masked_all((4, 4))]
    assert_allclose(TextureClassifier(changes=changes).fit(blank, NAMES).predict_proba(blank), 1 / 3)


def test_the_result_depends_on_the_seed_but_not_on_order_or_workers():
    def probabilities(order=slice(None), **options):
        model = TextureClassifier(n_copies=2, **options).fit(TILES[order], Y[order])
        return pickle.loads(pickle.dumps(model)).predict_proba(OTHERS)

    expected = probabilities()
    assert_array_equal(probabilities(slice(None, None, -1), n_jobs=2), expected)
    with joblib.parallel_config("multiprocessing"):
        assert_array_equal(probabilities(n_jobs=2), expected)
    assert not np.allclose(probabilities(random_state=1), expected, atol=0)


@pytest.mark.parametrize("estimator", [None, make_pipeline(StandardScaler(), RidgeClassifier())])
def test_weights_settle_an_image_that_is_in_two_classes(estimator):
    X, y = [TILES[0], TILES[0], TILES[5]], ["a", "b", "c"]
    for weights, expected in ([5, 1, 1], "a"), ([1, 5, 1], "b"), ([0, 0, 1], "c"):
        model = TextureClassifier(estimator=estimator, n_copies=2).fit(X, y, sample_weight=weights)
        assert model.predict(X[:1]) == expected


@pytest.mark.parametrize(
    ("transformer", "estimator"),
    [
        (HatFeatures("mean_shift"), BaggingClassifier(random_state=0)),
        (make_pipeline(HatFeatures(), StandardScaler(), PCA(5)), LinearDiscriminantAnalysis()),
        (make_union(HatFeatures(), FunctionTransformer(roughness)), None),
        (FunctionTransformer(roughness), None),
    ],
)
def test_other_parts(transformer, estimator):
    model = TextureClassifier(transformer, estimator, changes=["turn", "noise"], n_copies=3).fit(TILES, Y)
    assert model.predict([OTHERS[0], OTHERS[1, :80], OTHERS[2]]).tolist() == NAMES
    assert hasattr(model, "decision_function") == isinstance(estimator, LinearDiscriminantAnalysis)


def test_a_foreign_transformer_gets_the_copies_that_are_shown_in_the_shape_of_their_image():
    flatten = FunctionTransformer(lambda stack: stack.reshape(len(stack), -1))
    model = TextureClassifier(flatten, KNeighborsClassifier(1), n_copies=9).fit(TILES[::4], NAMES)
    copies = np.array(model.altered_copies(TILES[4]))
    distances, rows = model.estimator_.kneighbors(copies.reshape(9, -1))
    assert_array_equal(distances, 0)
    assert len(set(rows.ravel()) & set(range(11, 20))) > 6


def test_default_parts_can_be_searched():
    grid = {"transformer__areas": [(4,), (4, 32)], "estimator__shrinkage": [0.5]}
    search = GridSearchCV(TextureClassifier(n_copies=1), grid, cv=2).fit(TILES, Y)
    assert search.best_estimator_.transformer_.areas_.tolist() == [4]
    assert search.best_estimator_.estimator_.shrinkage == 0.5


def test_memory_does_not_grow_with_the_copies():
    def peak(n_copies):
        tracemalloc.start()
        parts = FunctionTransformer(roughness), RidgeClassifier()
        TextureClassifier(*parts, changes="noise", n_copies=n_copies).fit(PHOTOS[:2, :200] / 255, [0, 1])
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(64) < 1.1 * peak(16)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"changes": ["spin"]}, {}, "changes must be 'turn' or"),
        ({"changes": 3}, {}, "changes must be 'all'"),
        ({"n_copies": -1}, {}, "n_copies"),
        ({"estimator": Ridge()}, {}, "must be a classifier"),
        ({"transformer": RidgeClassifier()}, {}, "transform method"),
        ({"transformer": AOCScaleSpace()}, {}, "use PixelClassifier"),
        ({"transformer": HatFeatures(channel_axis=0), "channel_axis": -1}, {}, "one of them"),
        (
            {"estimator": KNeighborsClassifier()},
            {"sample_weight": np.ones(12)},
            "KNeighborsClassifier.fit.*sample_weight",
        ),
        ({}, {"y": Y[1:]}, "one class for each image"),
        ({}, {"y": TILES}, "use PixelClassifier"),
        ({}, {"X": np.where(TILES > 99, np.inf, 0)}, "infinity"),
        ({}, {"X": np.stack([TILES] * 3, axis=-1)}, "channel_axis"),
    ],
)
def test_bad_input_is_refused(options, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        TextureClassifier(**options).fit(**{"X": TILES, "y": Y} | arguments)
