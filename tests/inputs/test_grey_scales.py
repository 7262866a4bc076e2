"""The rule for grey values: numbers are numbers, but for the conversions between the three whites."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage import data, util
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_areascale import (
    AOCScaleSpace,
    ChannelTransformer,
    FuzzyCMeans,
    HatFeatures,
    ICMSegmenter,
    PixelClassifier,
    PixelFeatures,
)
from sklearn_areascale.datasets import make_coins

IMAGE = make_coins((40, 44), areas=(30, 90), counts=2, random_state=0)[0]
FORMS = {
    "uint8": lambda image: image,
    "over 255": lambda image: image / 255,
    "float32 to 1": util.img_as_float32,
    "floats to 255": lambda image: image.astype(float),
    "times 257": lambda image: image.astype("u2") * 257,
    "int64": lambda image: image.astype(int),
}
FUZZY = FuzzyCMeans(3, n_init=1, random_state=0)


def identity(image):
    return PixelFeatures(np.asarray).fit(image)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(AOCScaleSpace((0, 10, 60)), KMeans(3, random_state=0)),
        PixelClassifier(AOCScaleSpace((0, 10, 60)), FUZZY),
        PixelClassifier(FunctionTransformer(lambda image: image.reshape(-1, 1)), FUZZY),
        ICMSegmenter(random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize(
    ("at_fit", "others"),
    [
        ("uint8", FORMS),
        ("float32 to 1", ["uint8", "over 255", "times 257"]),
        ("times 257", ["uint8", "over 255"]),
        ("floats to 255", ["uint8", "int64"]),
    ],
)
def test_labels_do_not_depend_on_the_form(model, at_fit, others):
    fitted = clone(model).fit(FORMS[at_fit](IMAGE))
    expected = fitted.predict(FORMS[at_fit](IMAGE))
    assert len(np.unique(expected)) == 3
    for name in others:
        assert_array_equal(fitted.predict(FORMS[name](IMAGE)), expected, name)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_texture_features_do_not_depend_on_the_form(form):
    tile = data.brick()[:48, :48]
    model = HatFeatures().fit([tile])
    assert_array_equal(model.transform([form(tile)]), model.transform([tile]))
    assert_array_equal(model.transform([form(tile // 8)]), model.transform([tile // 8]))
    mixed = HatFeatures().fit_transform([tile, form(tile)])
    assert_allclose(mixed[0], mixed[1], atol=1e-5)


DEEP = IMAGE.astype("u2") * 16 + 3
NOISE = np.random.default_rng(0).normal(size=IMAGE.shape)
HOT = np.where(NOISE > 2.5, 200, IMAGE / 255)
GLINT, SPARSE = np.where(NOISE > 2.5, 3, IMAGE / 255), np.where(NOISE > 2, 200, 0.01)
COUNTS, STEPS = np.float32(IMAGE) * 20, np.round(IMAGE * 4.5) * 0.2


@pytest.mark.parametrize(
    ("at_fit", "given", "expected"),
    [
        (IMAGE, IMAGE // 50, IMAGE // 50),
        (IMAGE // 50, IMAGE, IMAGE),
        (IMAGE, IMAGE / 10, (IMAGE / 10).round()),
        (IMAGE, IMAGE / 255 + NOISE / 9, (IMAGE + NOISE * 255 / 9).round().clip(0, 255)),
        (IMAGE > 100, np.uint8(IMAGE > 100), IMAGE > 100),
        (COUNTS, COUNTS // 100, COUNTS // 100),
        (COUNTS, COUNTS // 4000, COUNTS // 4000),
        (COUNTS, IMAGE, IMAGE),
        ((IMAGE > 100) * 1.0, np.uint8(IMAGE > 100), IMAGE > 100),
        (IMAGE, SPARSE, SPARSE.round()),
        (COUNTS, DEEP, DEEP),
        (STEPS, STEPS // 45 * 0.2, STEPS // 45 * 0.2),
        (IMAGE + NOISE / 9, (IMAGE + NOISE / 9) / 255, (IMAGE + NOISE / 9) / 255),
        (IMAGE / 255, DEEP.astype(float), DEEP),
        (IMAGE / 255, DEEP * 0, DEEP * 0),
        (IMAGE, IMAGE > 100, (IMAGE > 100) * 255),
        (IMAGE, IMAGE * 0.0, IMAGE * 0),
        (IMAGE, IMAGE + 30 * NOISE, (IMAGE + 30 * NOISE).round().clip(0, 255)),
        (IMAGE, np.ma.masked_invalid(np.where(NOISE > 1, np.nan, IMAGE / 255)), IMAGE[NOISE <= 1]),
        (IMAGE > 100, IMAGE * 0 + 255, np.ones(IMAGE.shape)),
        (DEEP, DEEP // 100, DEEP // 100),
        (DEEP, DEEP.astype("f4"), DEEP),
        (DEEP.astype(">u2"), DEEP, DEEP),
        (IMAGE.astype("u2") * 257, IMAGE // 20, IMAGE // 20 * 257.0),
        (IMAGE / 255, IMAGE // 20, IMAGE // 20 / 255),
        (IMAGE / 255, IMAGE / 25500, IMAGE / 25500),
        (IMAGE * 1.0, IMAGE / 50, IMAGE / 50),
        (IMAGE * 1.0, NOISE / 5, NOISE / 5),
        (IMAGE * 1e6, IMAGE * 1e-3, IMAGE * 1e-3),
        (IMAGE / 255, IMAGE // 10 * 1.0, IMAGE // 10),
        (IMAGE / 255, HOT, HOT),
        (NOISE, 40 * NOISE, 40 * NOISE),
    ],
)
def test_what_can_be_known_is_converted_and_what_is_merely_darker_is_not(at_fit, given, expected):
    assert_allclose(identity(at_fit).transform(given)[:, 0], expected.ravel(), rtol=1e-6)


@pytest.mark.parametrize(
    ("at_fit", "given"),
    [
        (IMAGE, DEEP),
        (IMAGE, DEEP // 100),
        (IMAGE, GLINT),
        (IMAGE, IMAGE / 100),
        (GLINT, IMAGE),
        (GLINT, np.uint16(GLINT * 10_000)),
        (IMAGE / 128 - 1, IMAGE),
        (IMAGE * 1.0, FORMS["times 257"](IMAGE)),
        (FORMS["times 257"](IMAGE), IMAGE * 1.0),
        (IMAGE, DEEP.astype(int)),
        (IMAGE, DEEP.astype(float)),
        (IMAGE, IMAGE.astype("u2") << 8),
        (IMAGE, NOISE),
        (IMAGE, IMAGE - 128.0),
        (DEEP, IMAGE),
        (DEEP, DEEP / DEEP.max()),
        (DEEP, util.img_as_float(DEEP)),
        (DEEP * 16, IMAGE),
        (IMAGE / 255, np.uint16(IMAGE / 255 * 10_000)),
        (IMAGE / 255, np.int16(IMAGE / 255 * 200)),
        (IMAGE / 255, np.int32(IMAGE / 255 * 200)),
        (util.img_as_float(DEEP), DEEP),
    ],
)
def test_what_cannot_be_known_is_refused_with_the_line_to_write(at_fit, given):
    with pytest.raises(ValueError, match=rf"grey scales.*astype\('{at_fit.dtype}'\)"):
        identity(at_fit).transform(given)


def test_floats_are_not_rescaled_at_fit():
    images = [IMAGE / 255, IMAGE * 1.0, NOISE / 9]
    assert_array_equal(AOCScaleSpace((0,)).fit_transform(images)[:, 0], np.ravel(images))


@pytest.mark.parametrize(
    "wrap", [make_pipeline, lambda *steps: PixelClassifier(make_pipeline(*steps[:2]), FUZZY)]
)
def test_a_plain_tile_is_not_doubted_between_steps(wrap):
    colour = np.dstack([IMAGE, IMAGE // 2, IMAGE // 3]) + NOISE[..., np.newaxis]
    model = wrap(ChannelTransformer(PCA(2)), AOCScaleSpace((0,), channel_axis=-1), clone(FUZZY)).fit(colour)
    plain = np.zeros_like(colour) + colour.mean(axis=(0, 1))
    assert_array_equal(model.predict(plain + 0.2), model.predict(plain))


@pytest.mark.filterwarnings("error")
def test_the_largest_floats_do_not_overflow():
    image = IMAGE * 7e305
    assert_array_equal(identity(image).transform(image)[:, 0], image.ravel())


def test_a_scale_space_keeps_fractions():
    assert_array_equal(AOCScaleSpace((0,)).fit(IMAGE).transform(IMAGE + 0.25)[:, 0], IMAGE.ravel() + 0.25)


def test_one_conversion_serves_all_the_chunks():
    model = PixelClassifier(AOCScaleSpace((0, 10)), FUZZY).fit(IMAGE)
    # Alone, the dark half would pass for fractions of white.
    halves = np.vstack([IMAGE, IMAGE // 200]).astype(float)
    assert_array_equal(model.predict(da.from_array(halves, 40)), model.predict(halves.astype("u1")))
    with pytest.raises(ValueError, match="grey scales"):
        model.predict(da.from_array(DEEP)).compute()


@pytest.mark.parametrize("at_fit", ["uint8", "float32 to 1", "times 257"])
@pytest.mark.parametrize("given", ["uint8", "over 255", "times 257"])
def test_dask_converts_as_memory_does(at_fit, given):
    model = PixelClassifier(AOCScaleSpace((0,)), FUZZY).fit(FORMS[at_fit](IMAGE))
    wide = FORMS[given](np.pad(IMAGE, [(0, 0), (0, 1600)]))
    assert_array_equal(model.predict_proba(da.from_array(wide, 600)), model.predict_proba(wide))
