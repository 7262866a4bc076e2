import warnings
from functools import partial

import numpy as np
import pytest
from joblib import parallel_config
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage import data
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline

from benchmarks.real_sets import load_set
from benchmarks.scenes import (
    load_nuclei,
    make_blood_cells,
    make_part,
    make_varied_objects,
    salt_and_pepper,
    under_a_ramp,
    with_impulse_noise,
)
from sklearn_areascale import AOCScaleSpace, FuzzyCMeans, GranulometrySampler, PixelClassifier
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.metrics import clustering_accuracy, mean_iou
from sklearn_areascale.morphology import area_closing, area_opening, area_scale_space
from sklearn_areascale.plot import GranulometryDisplay, ScaleSpaceDisplay

pytestmark = pytest.mark.filterwarnings("error")
COINS, LABELS = make_coins(random_state=0)


def accuracy(X, labels, metric=clustering_accuracy, **parameters):
    n_classes = len(np.unique(labels))
    pipeline = make_pipeline(
        GranulometrySampler(n_classes, **parameters), FuzzyCMeans(n_classes, random_state=0)
    )
    return metric(np.ravel(labels), pipeline.fit_predict(X))


def iou(X, labels):
    """Unlike accuracy, it notices a class that has few pixels."""
    return accuracy(X, labels, partial(mean_iou, match=True))


@pytest.mark.parametrize("clusterer", [KMeans, FuzzyCMeans])
@pytest.mark.parametrize("seed", range(3))
def test_given_scales_separate_coins_that_one_scale_cannot(clusterer, seed):
    image, labels = make_coins(random_state=seed)
    fixed, spaced = (
        clustering_accuracy(labels.ravel(), clusterer(3, random_state=0).fit_predict(table))
        for table in (AOCScaleSpace(scales).fit_transform(image) for scales in ([0], [0, 100, 500]))
    )
    assert fixed < 0.9
    assert spaced >= 0.98


@pytest.mark.parametrize(("dark", "impulse_noise"), [(False, 0), (True, 0), (False, 0.05), (True, 0.2)])
def test_peaks_are_the_papers_coin_areas(dark, impulse_noise):
    image, _ = make_coins(dark=dark, impulse_noise=impulse_noise, random_state=1)
    sampler = GranulometrySampler().fit(image)
    np.testing.assert_allclose(sampler.peaks_, [292, 670], rtol=0.1)
    assert sampler.scales_[0] < sampler.peaks_[0] < sampler.scales_[1] < sampler.peaks_[1]


@pytest.mark.parametrize("dark", [False, True])
@pytest.mark.parametrize(
    ("radii", "side", "least"),
    [
        ((4, 8), 128, 0.98),
        ((7, 9), 160, 0.98),
        ((5, 25), 256, 0.98),
        ((14, 16), 200, 0.98),
        ((30, 45), 400, 0.98),
        ((5, 8, 12), 160, 0.97),
        ((8, 13, 20), 220, 0.97),
    ],
)
def test_coins_of_any_radii(radii, side, least, dark):
    areas = np.pi * np.square(radii)
    assert accuracy(*make_coins((side, side), areas=areas, counts=4, dark=dark, random_state=2)) >= least


def test_highlights_and_stains_are_not_objects():
    assert accuracy(*make_blood_cells(0)) >= 0.99
    assert accuracy(*make_part(0)) >= 0.97


def test_faint_coins_under_impulse_noise():
    assert accuracy(salt_and_pepper(COINS // 8 + 100, 0.1, np.random.default_rng(0)), LABELS) >= 0.98


def test_bright_and_dark_objects_of_one_size():
    image, labels = make_coins(areas=(400, 400), random_state=0)
    image = image - 220 * ndimage.gaussian_filter((labels == 2).astype(float), 1)
    np.testing.assert_allclose(GranulometrySampler().fit(image).peaks_, [400], rtol=0.1)
    assert accuracy(image, labels) >= 0.98


def test_hot_pixels_of_any_height():
    image = COINS.astype(np.float32)
    image[::40, ::40] = np.finfo(np.float32).max
    np.testing.assert_allclose(GranulometrySampler().fit(image).peaks_, [292, 670], rtol=0.1)


@pytest.mark.parametrize(
    ("where", "level"),
    [
        (np.s_[2:6, 2:6], 4095),
        (np.s_[2:6, 2:6], 65535),
        (np.s_[2:6, 2:6], -9999),
        (np.s_[2:6, 2:6], 255),
        (np.s_[2:6, 2:6], -3e38),
        (np.s_[0, :70], 4095),
        (np.ix_([2, 3, 4, 5, 154, 155, 156, 157], [2, 3, 4, 5, 154, 155, 156, 157]), 4095),
        (
            tuple(
                slice(at - 2, at + 2) for at in np.argwhere(ndimage.binary_erosion(LABELS, iterations=8))[0]
            ),
            4095,
        ),
    ],
    ids=["hot", "saturated", "dead", "dust", "no data", "line", "several", "on a coin"],
)
def test_a_faulty_patch_changes_nothing(where, level):
    image = COINS.astype(np.float32)
    image[where] = level
    expected, actual = GranulometrySampler().fit(COINS), GranulometrySampler().fit(image)
    np.testing.assert_allclose(actual.peaks_, expected.peaks_, rtol=0.01)
    np.testing.assert_allclose(actual.scales_, expected.scales_, rtol=0.01)
    assert iou(image, LABELS) >= 0.95


def test_many_hot_spots_are_a_kind():
    image = make_coins((200, 200), areas=[2500], counts=3, random_state=0)[0].astype(float)
    spots = np.zeros(image.shape, bool)
    spots[10::40, 10::40] = True
    image += 2000 * ndimage.binary_dilation(spots, np.ones((4, 4)))
    np.testing.assert_allclose(GranulometrySampler().fit(image).peaks_, [16, 2500], rtol=0.1)


@pytest.mark.parametrize(("counts", "dark"), [(3, False), (1, True)])
def test_sparse_coins(counts, dark):
    assert iou(*make_coins((1000, 1000), counts=counts, dark=dark, random_state=0)) >= 0.96


@pytest.mark.parametrize(
    ("side", "counts", "ramp"), [(600, 2, 30), (600, 2, 150), (200, None, 60), (200, None, 250)]
)
def test_uneven_light_is_not_a_class(side, counts, ramp):
    image, labels = make_coins((side, side), counts=counts, random_state=0)
    assert iou(under_a_ramp(image, ramp, 1), labels) >= 0.95


@pytest.mark.parametrize("seed", [2, 5])
def test_a_few_small_objects_keep_their_cluster_beside_soft_rims(seed):
    assert accuracy(*make_varied_objects(3, seed)) >= 0.97


def test_images_of_different_brightness():
    assert iou([COINS.astype(int) + offset for offset in (0, 70, 140)], [LABELS] * 3) >= 0.95


def test_the_rare_class_of_the_superalloy(real_data):
    real_data("pixels")
    images, labels, _ = load_set("superalloy")
    assert np.mean([iou(images[k], labels[k]) for k in (1, 3)]) >= 0.55


def test_gains_stretch_the_differences_and_keep_the_means():
    grey = under_a_ramp(COINS, 150, 1)
    image = np.dstack([grey, grey[::-1]])
    sampler = GranulometrySampler(channel_axis=-1).fit(image)
    assert len(sampler.scales_) == 3
    assert (sampler.gains_[:-1] > 1).all()
    plain = AOCScaleSpace(sampler.scales_, channel_axis=-1).fit_transform(image).reshape(-1, 2, 3)
    stretched = sampler.transform(image).reshape(plain.shape)
    np.testing.assert_allclose(np.diff(stretched), np.diff(plain) * sampler.gains_[:-1], atol=1e-9)
    np.testing.assert_allclose(stretched.mean(axis=-1), plain.mean(axis=-1))

    whole = GranulometrySampler(dtype=np.uint16).fit(grey)
    assert whole.gains_.tolist() == [1, 1]
    np.testing.assert_array_equal(whole.transform(grey), AOCScaleSpace(whole.scales_).fit_transform(grey))


def test_gains_reach_lazy_predictions():
    image = under_a_ramp(COINS, 150, 1)
    model = PixelClassifier(GranulometrySampler(), FuzzyCMeans(3, random_state=0)).fit(image)
    lazy = model.predict(pytest.importorskip("dask.array").from_array(image, chunks=90))
    np.testing.assert_array_equal(lazy.compute(), model.predict(image))
    assert clustering_accuracy(LABELS, lazy.compute()) >= 0.98


@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_process_backends(backend):
    images = [COINS, np.ma.masked_greater(COINS.T, 200)]
    expected = GranulometrySampler().fit(images)
    with parallel_config(backend, max_nbytes=0):
        actual = GranulometrySampler(n_jobs=2).fit(images)
        np.testing.assert_array_equal(actual.transform(images), expected.transform(images))
    np.testing.assert_array_equal(actual.granulometry_, expected.granulometry_)


def test_two_classes_keep_every_size_in_the_foreground():
    assert accuracy(COINS, LABELS > 0) >= 0.99


def test_classes_that_differ_in_brightness_alone():
    image, labels = make_coins(areas=(400, 400), texture=4, random_state=0)
    image = image + 110.0 * (labels == 2)
    assert len(GranulometrySampler().fit(image).scales_) == 1
    assert accuracy(image, labels) >= 0.98


def test_nuclei_under_impulse_noise(real_data):
    real_data("nuclei")
    assert np.mean([accuracy(*pair) for pair in with_impulse_noise(load_nuclei())]) >= 0.95


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_photograph_of_coins_under_uneven_light(n_classes):
    image, sampler = data.coins(), GranulometrySampler(n_classes)
    labels = (
        FuzzyCMeans(n_classes, random_state=0).fit_predict(sampler.fit_transform(image)).reshape(image.shape)
    )
    assert ((sampler.peaks_ > 1000) & (sampler.peaks_ < 2200)).tolist() == [True] * (n_classes - 1)
    areas = [np.bincount(ndimage.label(labels == kind)[0].ravel())[1:] for kind in range(1, n_classes)]
    coins = np.concatenate([kind[kind > 100] for kind in areas])
    assert len(coins) == 24
    assert coins.max() < 3300


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image.astype(">u2") * 200,
        lambda image: (image / 255).astype(np.float32),
        lambda image: image.astype(np.float16),
        lambda image: image.astype(np.longdouble),
        lambda image: (image - 128.0).astype(np.int8),
        lambda image: image.astype(np.uint64) + np.uint64(2**63),
        lambda image: image * 1e-300,
        lambda image: image * 1e305,
        lambda image: image.T[::-1],
    ],
)
def test_grey_range_dtype_and_layout_change_nothing(convert):
    expected, actual = (GranulometrySampler().fit(image) for image in (COINS, convert(COINS)))
    np.testing.assert_array_equal(actual.peaks_, expected.peaks_)
    np.testing.assert_array_equal(actual.scales_, expected.scales_)


@pytest.mark.parametrize(("order", "connectivity"), [("open-close", 1), ("close-open", 2)])
def test_curve_and_transform_are_those_of_the_parts(order, connectivity):
    shared = {"order": order, "connectivity": connectivity}
    images = [COINS, COINS[:100, :70]]
    sampler = GranulometrySampler(n_jobs=2, **shared).fit(images)
    assert sampler.granulometry_.shape == (COINS.size // 3,)
    cleaned = [area_scale_space(image, [10], **shared)[0].astype(int) for image in images]
    for area in (9, 10, 11, 40, *sampler.peaks_, 3000):
        lost = sum(
            np.abs(remove(image, area + 1, connectivity) - image).sum()
            for image in cleaned
            for remove in (area_opening, area_closing)
        )
        assert sampler.granulometry_[: area + 1].sum() * (160 * 160 + 100 * 70) == pytest.approx(lost)
    expected = AOCScaleSpace(sampler.scales_, **shared).fit(images)
    np.testing.assert_array_equal(sampler.transform(images), expected.transform(images))
    np.testing.assert_array_equal(sampler.get_feature_names_out(), expected.get_feature_names_out())


def test_sizes_spread_over_images_or_channels():
    small, large = (make_coins(areas=[area], counts=3, random_state=area)[0] for area in (200, 800))
    blank = make_coins(counts=0, random_state=0)[0]
    for sampler in (
        GranulometrySampler().fit([small, large, *[blank] * 6, np.ma.masked_all((5, 5))]),
        GranulometrySampler(channel_axis=-1).fit(np.dstack([small, large, blank])),
    ):
        np.testing.assert_allclose(sampler.peaks_, [200, 800], rtol=0.1)


def test_volume_signal_and_binary_image():
    volume, labels = make_coins((48, 48, 48), areas=(500, 2500), counts=(8, 3), blur=0.7, random_state=0)
    assert accuracy([volume], labels) >= 0.98
    signal = np.repeat([0, 1, 0, 1, 0, 1, 0], [300, 6, 300, 40, 300, 6, 300])
    assert GranulometrySampler(max_scale=200).fit([signal]).peaks_.tolist() == [6, 40]
    assert accuracy(LABELS > 0, LABELS) == 1


@pytest.mark.parametrize("sign", [1, -1])
def test_areas_are_seen_through_blur(sign):
    signal = np.zeros(400)
    signal[50:80], signal[200:250] = 4, 7
    blurred = ndimage.gaussian_filter1d(sign * signal, 3)
    np.testing.assert_allclose(GranulometrySampler().fit([blurred]).peaks_, [30, 50], atol=1)


def test_masked_pixels_play_no_part():
    padded = np.ma.masked_equal(np.pad(COINS.astype(np.int16), 30, constant_values=-9999), -9999)
    expected, actual = GranulometrySampler().fit(COINS), GranulometrySampler().fit(padded)
    np.testing.assert_array_equal(actual.granulometry_, expected.granulometry_)
    np.testing.assert_array_equal(actual.transform(padded), expected.transform(COINS))


@pytest.mark.parametrize(
    "image",
    [
        np.zeros((50, 60)),
        np.zeros((1, 1)),
        np.add.outer(np.arange(100), np.arange(100)),
        np.random.default_rng(0).normal(size=(200, 200)),
        np.random.default_rng(0).integers(0, 256, (1000, 1000), np.uint8),
        np.random.default_rng(0).random((128, 128)),
        salt_and_pepper(np.full((200, 200), 128, np.uint8), 0.1, np.random.default_rng(0)),
    ],
    ids=["constant", "one pixel", "ramp", "normal noise", "much noise", "uniform noise", "impulse noise"],
)
def test_no_peak_gives_a_warning_and_usable_scales(image):
    with pytest.warns(UserWarning, match="no peak"):
        sampler = GranulometrySampler().fit(image)
    assert sampler.peaks_.size == 0
    assert sampler.transform(image).shape == (image.size, len(sampler.scales_))


@pytest.mark.parametrize("n_scales", [1, 2, 5])
@pytest.mark.parametrize(
    ("least", "most"), [(None, None), (200, 2000), (450, None), (None, 450), (None, 5), (7, 11)]
)
def test_number_and_bounds_of_scales(n_scales, least, most):
    with warnings.catch_warnings(action="ignore"):
        sampler = GranulometrySampler(3, n_scales, least, most).fit(COINS)
    assert len(sampler.scales_) == n_scales
    assert (np.diff(sampler.scales_) > 0).all()
    for areas in (sampler.scales_, sampler.peaks_):
        assert ((areas >= (least or 1)) & (areas <= (most or np.inf))).all()


@pytest.mark.parametrize(
    ("image", "parameters", "message"),
    [
        (COINS, {"n_classes": 1}, "at least 2"),
        (COINS, {"n_scales": 0}, "n_scales == 0"),
        (COINS, {"min_scale": 50, "max_scale": 20}, "no room"),
        (COINS, {"min_scale": -1}, "non-negative"),
        (COINS, {"order": "open"}, "order must be"),
        (COINS, {"gains": "none"}, "gains"),
        (COINS, {"gains": (2, 0)}, "positive integer"),
        (COINS, {"gains": (2, 2, 2)}, "3 entries, but 2 scales"),
        (COINS, {"gains": 2, "dtype": "u1"}, "float32 or wider"),
        (COINS, {"spacing": (1, 2, 3)}, "spacing"),
        (np.full((5, 5), np.inf), {}, "finite heights"),
        (np.ma.masked_all((5, 5)), {}, "Every pixel is masked"),
    ],
)
def test_refusals(image, parameters, message):
    with pytest.raises(ValueError, match=message):
        GranulometrySampler(**parameters).fit(image)


def test_gains_can_be_turned_off_or_given():
    shaded = COINS + np.linspace(0, 150, COINS.shape[1])
    auto, plain = (GranulometrySampler(gains=gains).fit(shaded) for gains in ("auto", None))
    assert len(auto.scales_) == 3 and auto.gains_.max() > 1
    assert_array_equal(plain.scales_, auto.scales_[:2])
    assert_array_equal(plain.transform(shaded), AOCScaleSpace(plain.scales_).fit_transform(shaded))
    assert_array_equal(GranulometrySampler(gains=auto.gains_).fit_transform(shaded), auto.transform(shaded))
    given = GranulometrySampler(n_scales=2, gains=4).fit(shaded)
    assert given.gains_.tolist() == [4, 4]
    assert_allclose(np.diff(given.transform(shaded)), 4 * np.diff(plain.transform(shaded)), atol=1e-9)


@pytest.mark.parametrize("spacing", [0.1, 0.7, (0.3, 1.1), 3e-7])
def test_areas_are_physical_with_a_spacing(spacing):
    unit = np.broadcast_to(spacing, 2).prod()
    pixels = GranulometrySampler(3, None, 12, 3000).fit(COINS)
    physical = GranulometrySampler(3, None, 12 * unit, 3000 * unit, spacing=spacing).fit(COINS)
    assert_allclose([physical.peaks_, physical.scales_], [pixels.peaks_ * unit, pixels.scales_ * unit])
    assert_array_equal(physical.granulometry_, pixels.granulometry_)
    assert_array_equal(physical.transform(COINS), pixels.transform(COINS))
    assert physical.get_feature_names_out()[0].endswith(np.format_float_positional(physical.scales_[0]))

    drawn, expected = (
        GranulometryDisplay.from_estimator(each, ax=Figure().add_subplot()) for each in (physical, pixels)
    )
    assert_array_equal(drawn.curve_.get_data().values, expected.curve_.get_data().values)
    assert_allclose(drawn.curve_.get_data().edges, expected.curve_.get_data().edges * unit)
    assert len(drawn.scale_lines_.get_segments()) == 2 and drawn.ax_.get_xlabel() == "Area"
    drawn, expected = (
        ScaleSpaceDisplay.from_estimator(each, COINS, ax=Figure().subplots(2)) for each in (physical, pixels)
    )
    assert_array_equal(drawn.scale_space, expected.scale_space)


@pytest.mark.parametrize("spacing", [0.1, 0.3, 0.7])
def test_an_object_of_exactly_a_physical_scale_stays(spacing):
    signal = np.concatenate([[0] * 60 + [1] * length for length in range(1, 30)] + [[0] * 60])
    scales = np.arange(30)
    physical = AOCScaleSpace((scales * spacing).round(6), spacing=spacing)
    assert_array_equal(physical.fit_transform([signal]), AOCScaleSpace(scales).fit_transform([signal]))
    assert physical.get_feature_names_out()[1] == f"scale_{spacing}"
