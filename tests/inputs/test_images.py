"""The one rule by which every image transformer reads X."""

import dask.array as da
import numpy as np
import pandas as pd
import PIL.Image
import pytest
import zarr
from skimage import data
from sklearn.decomposition import PCA
from sklearn.tree import DecisionTreeClassifier

import sklearn_areascale as areascale
from sklearn_areascale import AOCScaleSpace, GranulometrySampler, HatFeatures
from sklearn_areascale.morphology import area_scale_space

pytestmark = pytest.mark.filterwarnings("ignore:.*peak")
every_transformer = pytest.mark.parametrize("kind", [AOCScaleSpace, GranulometrySampler, HatFeatures])
STACK = data.coins()[30:78, 20:50].reshape(3, 16, 30)
COLOUR = data.astronaut()[100:116, 200:230]


def test_rows_go_image_by_image_and_columns_channel_by_channel():
    images, scales = [COLOUR, COLOUR[:5, :7]], (30, 0, 4.5)
    model = AOCScaleSpace(scales, "close-open", connectivity=2, channel_axis=-1)
    columns = [
        np.hstack(
            [area_scale_space(image[..., c], scales, "close-open", 2).reshape(3, -1) for image in images]
        )
        for c in range(3)
    ]
    np.testing.assert_array_equal(model.fit_transform(images), np.vstack(columns).T)
    assert list(model.get_feature_names_out()[2:4]) == ["channel_0_scale_4.5", "channel_1_scale_30"]


def test_a_pixel_masked_in_any_channel_gives_no_row():
    image = np.ma.MaskedArray(COLOUR.astype(float), copy=True)
    image[:, 20, 1] = np.ma.masked
    image.data[:, 20, 0] = np.nan
    model = AOCScaleSpace((0, 50), channel_axis=-1)
    rows = model.fit_transform(image).reshape(16, 29, 6)
    np.testing.assert_array_equal(rows[:, :20].reshape(-1, 6), model.transform(COLOUR[:, :20]))
    assert model.transform(np.ma.masked_all((4, 5, 3))).shape == (0, 6)


@pytest.mark.parametrize(
    ("given", "asked", "expected"),
    [("u1", None, "f8"), ("?", None, "f8"), ("f2", None, "f8"), (">f4", None, "f4"), ("i8", "u1", "u1")],
)
def test_output_dtype(given, asked, expected):
    assert AOCScaleSpace(dtype=asked).fit_transform(STACK.astype(given)).dtype == expected


@pytest.mark.parametrize(("value", "dtype"), [(256, "u1"), (-1, "u2"), (0.5, "i4"), (1e6, "f2"), (2, bool)])
def test_a_dtype_that_cannot_hold_the_image_is_refused(value, dtype):
    with pytest.raises(ValueError, match="wider dtype"):
        AOCScaleSpace(dtype=dtype).fit_transform(np.array([[0, value]]))


@every_transformer
def test_every_form_of_the_same_images_gives_the_same_result(kind):
    expected = kind().fit_transform(list(STACK))
    palette = [PIL.Image.fromarray(255 - image).convert("P") for image in STACK]
    for image in palette:
        image.putpalette(np.repeat(np.arange(256)[::-1], 3).tolist())
    table = STACK.reshape(3, -1)
    for X, layout in [
        (STACK, {}),
        (tuple(STACK), {}),
        (np.asfortranarray(STACK), {}),
        (np.ma.MaskedArray(STACK), {}),
        (pd.Series(list(STACK)), {}),
        (pd.DataFrame({"image": list(STACK)}), {}),
        ([PIL.Image.fromarray(image) for image in STACK], {}),
        (palette, {}),
        (STACK[..., np.newaxis], {"channel_axis": -1}),
        (STACK[:, np.newaxis], {"channel_axis": 0}),
        (table, {"image_shape": (16, 30)}),
        (np.ma.MaskedArray(table), {"image_shape": (16, 30)}),
        (pd.DataFrame(table), {"image_shape": (-1, 30)}),
    ]:
        np.testing.assert_array_equal(kind(**layout).fit_transform(X), expected)


@every_transformer
def test_a_table_keeps_its_mask(kind):
    stack = np.ma.masked_greater(STACK, 180)
    np.testing.assert_array_equal(
        kind(image_shape=(16, 30)).fit_transform(stack.reshape(3, -1)), kind().fit_transform(stack)
    )


@every_transformer
@pytest.mark.parametrize(
    ("X", "y", "layout", "message"),
    [
        (COLOUR, None, {}, "channel_axis=-1"),
        (COLOUR[..., :1], None, {}, "channel_axis=-1"),
        (np.full((2, 4), np.inf), None, {"image_shape": (-1,)}, "infinity"),
        (np.zeros((2, 8, 8, 4)), None, {}, "channel_axis=-1"),
        ([PIL.Image.fromarray(COLOUR)], None, {}, "channel_axis=-1"),
        (np.zeros((20, 64)), np.arange(20), {}, "image_shape"),
        (np.zeros((20, 64)), np.arange(20)[:, np.newaxis], {}, "image_shape"),
        (np.zeros((2000, 8)), list(range(2000)), {}, "image_shape"),
        (np.zeros(9), None, {}, "in a list"),
        ([[1, 2], [3, 4]], None, {}, "one image or several signals"),
        ([], None, {}, "empty"),
        (np.zeros((0, 5)), None, {}, "empty"),
        ([np.zeros((2, 2), complex)], None, {}, "Complex"),
        (["a.png", "b.png"], None, {}, "file name"),
        ([np.eye(2), np.full((2, 2), np.nan)], None, {}, "masked_invalid"),
        ([np.eye(2), np.zeros((2, 2, 2))], None, {}, "same number of dimensions"),
        ([COLOUR, COLOUR[..., :2]], None, {"channel_axis": -1}, "same number of dimensions and channels"),
        (np.eye(5), None, {"channel_axis": -1}, "too few dimensions"),
        (COLOUR, None, {"channel_axis": 3}, "does not fit"),
        (np.eye(5), None, {"image_shape": (2, 2)}, "do not make an image"),
        (np.eye(5), None, {"connectivity": 8}, "1 means 4 neighbours"),
        (np.broadcast_to(0.0, (2**16, 2**16)), None, {}, "Dask"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_ambiguous_or_bad_input_is_refused_with_the_fix(kind, X, y, layout, message):
    with pytest.raises(ValueError, match=message):
        kind(**layout).fit(X, y)


@every_transformer
def test_an_array_in_a_list_is_taken_at_its_word(kind):
    assert kind().fit([STACK[:2]]).n_dims_in_ == 3
    assert kind().fit([np.zeros((4096, 4))]).n_dims_in_ == 2


@every_transformer
def test_only_sizes_may_change_after_fit(kind):
    model = kind(channel_axis=-1).fit(COLOUR)
    assert model.transform([COLOUR[:3], COLOUR[:, :1]]).shape[1] == len(model.get_feature_names_out())
    for other in (COLOUR[..., :2], [COLOUR[0]]):
        with pytest.raises(ValueError, match="was fitted on 2 dimensions and 3 channels"):
            model.transform(other)


PLANES = np.moveaxis(COLOUR, -1, 0)
IMAGE_ESTIMATORS = [
    name
    for name in areascale.__all__
    if name[0].isupper() and hasattr(getattr(areascale, name), "connectivity")
]


@pytest.mark.parametrize("name", IMAGE_ESTIMATORS)
@pytest.mark.parametrize(
    ("X", "axis", "message"),
    [
        ([COLOUR, COLOUR[:9]], None, "channel_axis=-1"),
        ([COLOUR[..., :1]], None, "channel_axis=-1"),
        ([PLANES, PLANES], None, "channel_axis=0"),
        (np.stack([PLANES] * 2), None, "channel_axis=0"),
        (np.stack([PLANES[:1]] * 2), None, "channel_axis=0"),
        (np.zeros((2, 13, 20, 24)), 1, "channel_axis=0"),
        (np.zeros((2, 20, 24, 13)), -2, "channel_axis=0"),
    ],
)
def test_every_estimator_refuses_channels_that_are_not_where_it_is_told(name, X, axis, message):
    parts = {"ChannelTransformer": [PCA()], "PixelFeatures": [np.sqrt]}
    if (name, axis) == ("ChannelTransformer", None):
        message = "channel_axis must be"
    with pytest.raises((TypeError, ValueError), match=message):
        getattr(areascale, name)(*parts.get(name, []), channel_axis=axis).fit(X, [0, 1][: len(X)])


@pytest.mark.parametrize(
    ("X", "axis", "kind"),
    [
        (STACK, None, (2, 1)),
        (np.zeros((2048, 32)), None, (2, 1)),
        (np.zeros((90, 80, 10)), None, (2, 1)),
        (np.zeros((4, 90, 200)), -1, (2, 200)),
        (np.zeros((2, 13, 20, 24)), -3, (2, 13)),
        (list(np.zeros((2, 20, 13, 24))), 1, (2, 13)),
        ([np.zeros((70, 64))], -1, (1, 64)),
        (np.zeros((12, 12, 200)), -1, (2, 200)),
        (np.zeros((200, 12, 12)), 0, (2, 200)),
        ([np.zeros((500, 64))], -1, (1, 64)),
        ([np.zeros((64, 1, 64))], -1, (2, 64)),
        ([np.zeros((5, 20, 20))], None, (3, 1)),
        ([COLOUR[..., np.newaxis]], -1, (3, 1)),
        ([PLANES[..., np.newaxis]], -1, (3, 1)),
        ([COLOUR, np.zeros((9, 9, 9))], None, (3, 1)),
    ],
)
def test_what_is_legitimate_is_not_refused(X, axis, kind):
    model = AOCScaleSpace(channel_axis=axis).fit(X)
    assert (model.n_dims_in_, model.n_channels_in_) == kind


def test_label_maps_and_fit_settle_a_thin_volume():
    model = AOCScaleSpace().fit([COLOUR], [COLOUR > 128])
    assert model.n_dims_in_ == 3 and len(model.transform([PLANES])) == COLOUR.size
    for picture in (np.uint8(COLOUR > 128) * 255, np.dstack([COLOUR[..., 0] // 128] * 3)):
        with pytest.raises(ValueError, match="channel_axis=-1"):
            AOCScaleSpace().fit([COLOUR], [picture])


@pytest.mark.parametrize("kind", [AOCScaleSpace, HatFeatures])
@pytest.mark.parametrize(
    ("image", "axis"),
    [
        (np.tile(STACK[0], (128, 1)), None),
        (STACK, None),
        (COLOUR, None),
        (STACK[0, 0], None),
        (COLOUR[0], -1),
    ],
    ids=["strip", "volume", "thin volume", "signal", "signal with channels"],
)
def test_a_fitted_model_knows_its_layout(kind, image, axis):
    model = kind(channel_axis=axis).fit(
        [np.resize(image, [3 if axis and n == 3 else 9 for n in image.shape])]
    )
    np.testing.assert_array_equal(model.transform(image), model.transform([image]))
    np.testing.assert_array_equal(model.transform(np.stack([image] * 2)), model.transform([image] * 2))


@pytest.mark.parametrize("volume", [STACK, COLOUR])
def test_the_length_of_a_spacing_settles_the_axes(volume):
    model = areascale.GaussianFeatures(spacing=(2, 1, 1)).fit(volume)
    assert (model.n_dims_in_, model.n_channels_in_) == (3, 1)


BANDS = np.stack([STACK[0] // (band + 1) for band in range(7)])
CLASSES = 1 + (STACK[0] > 120)


@pytest.mark.parametrize(
    ("X", "y", "axis"),
    [
        (BANDS, CLASSES[None], 0),
        ([BANDS] * 2, [CLASSES[None]] * 2, 0),
        (np.stack([BANDS] * 2), np.stack([CLASSES[None]] * 2), 0),
        (np.moveaxis(BANDS, 0, -1), CLASSES[..., None], -1),
        (STACK[0], CLASSES[None], None),
        (STACK[:1, ..., None], CLASSES[None, ..., None], -1),
        (np.stack([BANDS] * 2, axis=1), np.stack([CLASSES] * 2), 0),
        (np.moveaxis(np.stack([BANDS] * 2, axis=1), 0, -1), [np.stack([CLASSES] * 2)], -1),
    ],
    ids=[
        "raster",
        "rasters",
        "batch",
        "channels last",
        "grey",
        "one band",
        "volume",
        "volume with a listed map",
    ],
)
@pytest.mark.parametrize("told", [False, True])
@pytest.mark.parametrize("hold", [np.asarray, da.from_array, zarr.array])
def test_label_maps_settle_the_axes(X, y, axis, told, hold):
    X, held = (list(map(hold, each)) if isinstance(each, list) else hold(each) for each in (X, y))
    features = areascale.GaussianFeatures((1,), contexts=(), n_components=None)
    model = areascale.PixelClassifier(features, DecisionTreeClassifier(), channel_axis=axis if told else None)
    assert model.fit(X, held).channel_axis_ == axis
    np.testing.assert_array_equal(np.squeeze(model.predict(X)), np.squeeze(y))
    assert model.score(X, held) == 1
