"""The area filters on the arrays that users really have."""

import subprocess
import sys

import diplib
import numpy as np
import PIL.Image
import pytest
from skimage import color, data

from sklearn_areascale import morphology
from sklearn_areascale.metrics import intraobject_error
from sklearn_areascale.morphology import area_closing, area_opening, area_scale_space

from ..definitions import assert_same_image

FUNCTIONS = {
    "area_opening": lambda image, **kw: area_opening(image, 5, **kw),
    "area_closing": lambda image, **kw: area_closing(image, 5, **kw),
    "area_open_close": lambda image, **kw: morphology.area_open_close(image, 5, **kw),
    "area_close_open": lambda image, **kw: morphology.area_close_open(image, 5, **kw),
    "area_scale_space": lambda image, **kw: area_scale_space(image, (0, 3, 9, 27, 81), **kw),
    "granulometry": morphology.granulometry,
    "object_scale": morphology.object_scale,
    "connected_top_hat": morphology.connected_top_hat,
    "connected_bottom_hat": morphology.connected_bottom_hat,
    "iter_hats": lambda image, **kw: list(morphology.iter_hats(image, **kw)),
    "hat_scale_space": lambda image, **kw: morphology.hat_scale_space(image, **kw).mean_height,
}
every_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)


def photographs():
    rng = np.random.default_rng(0)
    camera = data.camera()
    yield "camera", camera
    yield "grass", data.grass()
    yield "several tiles", (255 * color.rgb2gray(data.hubble_deep_field())).astype(np.uint8)
    yield "uint16", (256 * (data.coins() + rng.random((303, 384)))).astype(np.uint16)
    yield "float32", (data.coins() - 100 * rng.random((303, 384))).astype(np.float32)
    yield "volume", np.stack([camera[200 + z : 264 + z, 200:264] for z in range(24)])


def diplib_filter(image, threshold, connectivity, polarity):
    source = diplib.Image(np.ascontiguousarray(image), None)
    return np.asarray(
        diplib.AreaOpening(source, filterSize=threshold, connectivity=connectivity, polarity=polarity)
    )


@pytest.mark.parametrize("connectivity", [1, 2])
@pytest.mark.parametrize("image", [pytest.param(image, id=name) for name, image in photographs()])
def test_filters_and_cascades_equal_diplibs(image, connectivity):
    scales = (8, 60, 500, 4000, 30000)
    np.testing.assert_array_equal(
        area_closing(image, 200, connectivity, n_jobs=2), diplib_filter(image, 200, connectivity, "closing")
    )
    for scale, actual in zip(scales, area_scale_space(image, scales, connectivity=connectivity), strict=True):
        for polarity in ("opening", "closing"):
            image = diplib_filter(image, scale, connectivity, polarity)
        np.testing.assert_array_equal(actual, image)


def test_tiny_floats_are_not_rounded():
    image = (1e-9 * np.random.default_rng(0).random((9, 9))).astype(np.float32)
    image[0, 0] = 1
    assert area_closing(image, 1).tobytes() == image.tobytes()
    assert np.isin(area_closing(image, 7), image).all()


def test_thin_images_and_the_edges_of_the_threshold():
    hook = np.array([[1, 1], [0, 1], [0, 1]])
    np.testing.assert_array_equal(area_opening(hook, 2), hook)
    for kept in (4, 3.5):
        np.testing.assert_array_equal(area_opening(hook, kept), hook)
    for removed in (5, 4.01, 7, 10**400, np.inf):
        np.testing.assert_array_equal(area_opening(hook, removed), np.zeros_like(hook))
    np.testing.assert_array_equal(area_closing(hook, 7), np.ones_like(hook))
    np.testing.assert_array_equal(area_opening([[3]], 2), [[3]])


def test_a_mask_image_survives_alike_in_any_coding():
    blobs = data.binary_blobs(64, 0.05, rng=0)
    expected = area_opening(blobs, 30)
    assert expected.dtype == bool and 0 < expected.sum() < blobs.sum()
    for coded in (blobs.astype(int), blobs.astype(np.uint8) * 255, PIL.Image.fromarray(blobs)):
        np.testing.assert_array_equal(area_opening(coded, 30) > 0, expected)


def test_no_data_splits_a_raster_into_images_of_their_own():
    raster = data.coins()[:40, :61].astype(np.int16)
    raster[:, 30] = -9999
    space = area_scale_space(np.ma.masked_equal(raster, -9999), (10, 100, 2000), connectivity=2)
    assert space.mask[:, :, 30].all() and (space.data[:, :, 30] == -9999).all()
    for side in (np.s_[..., :30], np.s_[..., 31:]):
        assert_same_image(
            space[side].filled(), area_scale_space(raster[side], (10, 100, 2000), connectivity=2)
        )


def test_a_masked_result_keeps_the_no_data_value():
    raster = np.ma.masked_equal(np.array([[3, -9999], [1, 2]], dtype=np.int16), -9999)
    np.testing.assert_array_equal(area_opening(raster, 2).filled(), [[1, -9999], [1, 1]])


@every_function
def test_layout_changes_nothing_and_input_is_not_written(function, tmp_path):
    plain = np.random.default_rng(0).integers(0, 6, (9, 11)).astype(np.int32)
    np.save(tmp_path / "image.npy", plain)
    unaligned = np.frombuffer(b"\0" + plain.tobytes(), np.int32, offset=1).reshape(plain.shape)
    expected = function(plain.copy())
    for image in [
        plain,
        plain.astype(">i4"),
        np.asfortranarray(plain),
        np.repeat(plain, 2, axis=1)[:, ::2],
        plain[::-1].copy()[::-1],
        unaligned,
        np.load(tmp_path / "image.npy", mmap_mode="r"),
        np.ma.MaskedArray(plain),
        PIL.Image.fromarray(plain),
        plain.tolist(),
    ]:
        np.testing.assert_array_equal(function(image), expected)
        np.testing.assert_array_equal(image, np.load(tmp_path / "image.npy"))


@every_function
def test_what_lies_under_a_mask_changes_nothing(function):
    image = np.random.default_rng(0).integers(0, 6, (9, 11)).astype(float)
    mask = np.eye(9, 11, dtype=bool)
    results = [
        function(np.ma.MaskedArray(np.where(mask, x, image), mask)) for x in (0, np.nan, -np.inf, 1e300)
    ]
    for result in results[1:]:
        np.testing.assert_array_equal(np.ma.array(result).filled(0), np.ma.array(results[0]).filled(0))


@every_function
@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.array([[1, np.nan]]), "masked_invalid"),
        (np.array([[np.nan, 1]], dtype=np.float16), "masked_invalid"),
        (np.zeros((0, 5)), "empty"),
        ([], "empty"),
        (3, "single value"),
        (np.zeros((2, 2), complex), "Complex"),
        (np.zeros((2, 2), object), "Object"),
        ("coins.png", "file name"),
        (PIL.Image.new("RGB", (5, 5)), "colour"),
        (np.broadcast_to(np.float32(0), (2**16, 2**15)), "Dask"),
        (np.ma.MaskedArray(np.broadcast_to(np.uint8(0), (2**20, 2**20))), "Dask"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_images_are_refused_with_the_cause(function, image, message):
    with pytest.raises(ValueError, match=message):
        function(image)


@every_function
@pytest.mark.parametrize("connectivity", [0, 4, 8])
def test_connectivity_is_not_a_count_of_neighbours(function, connectivity):
    with pytest.raises(ValueError, match="1 means 4 neighbours and 2 means 8"):
        function(np.eye(3), connectivity=connectivity)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scales": 5}, "sequence"),
        ({"scales": ()}, "empty"),
        ({"scales": (4, 4.0)}, "repeats"),
        ({"scales": (-1,)}, "non-negative"),
        ({"scales": (np.nan,)}, "non-negative"),
        ({"scales": ("4",)}, "must be a number"),
        ({"scales": (4,), "order": "open"}, "'close-open' or 'self-dual'"),
        ({"scales": (4,), "n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_parameters_are_refused_with_the_cause(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        area_scale_space(np.eye(3), **arguments)


def test_a_ramp_as_deep_as_it_is_long():
    ramp = np.arange(2_000_000)
    np.testing.assert_array_equal(area_opening(ramp, 1_500_000), np.minimum(ramp, 500_000))


def test_morphology_does_not_import_scikit_learn():
    code = "import sys; from sklearn_areascale.morphology import *; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_intraobject_error_does_not_read_a_list_of_images_as_a_volume():
    with pytest.raises(ValueError, match="one image, not a list"):
        intraobject_error([np.eye(3)] * 2, [np.eye(3)] * 2, (0,))
