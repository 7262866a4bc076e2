"""HatFeatures on the images that users bring, and in scikit-learn's tools."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import PIL.Image
import pytest
from scipy import ndimage
from skimage import data
from skimage.util import view_as_blocks
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import estimator_checks

from sklearn_areascale import HatFeatures
from sklearn_areascale.datasets import fetch_brodatz

POOLINGS = ("spectrum", "mean_shift")
each_pooling = pytest.mark.parametrize("pooling", POOLINGS)
TILE = data.gravel()[:60, :71]


def features(image, pooling="spectrum", **options):
    model = HatFeatures(pooling, **options)
    return dict(zip(model.fit([image]).get_feature_names_out(), model.transform([image])[0], strict=True))


def assert_close(actual, expected, but=(), atol=1e-9):
    names = [name for name in expected if not name.endswith(but)]
    np.testing.assert_allclose([actual[n] for n in names], [expected[n] for n in names], atol=atol)


@estimator_checks.parametrize_with_checks([HatFeatures(pooling, image_shape=(-1,)) for pooling in POOLINGS])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
    ],
)
def test_feature_name_and_output_checks(check):
    check("HatFeatures", HatFeatures(image_shape=(-1,)))


@each_pooling
@pytest.mark.parametrize(
    "same",
    [
        TILE.astype(np.uint16) * 257,
        (TILE.astype(np.uint16) * 257).astype(">u2"),
        TILE / 255,
        TILE.astype(np.float32) / 255,
        np.asfortranarray(TILE),
        np.repeat(TILE, 2, axis=1)[:, ::2],
        PIL.Image.fromarray(TILE),
        np.rot90(TILE),
        TILE[::-1],
        np.ma.masked_equal(np.pad(TILE / 255, 3, constant_values=-9999), -9999),
        np.ma.masked_invalid(np.pad(TILE / 255, 1, constant_values=np.nan)),
    ],
)
def test_one_picture_gives_one_row(same, pooling):
    assert_close(features(same, pooling), features(TILE, pooling), atol=1e-5)


@each_pooling
def test_bool_is_black_and_white(pooling):
    expected = features((TILE > 128) * np.uint8(255), pooling)
    assert_close(features(TILE > 128, pooling), expected)
    assert_close(features(PIL.Image.fromarray(TILE > 128), pooling), expected)


@pytest.mark.parametrize(
    "scaled",
    [
        TILE.astype(np.uint16) * 16,
        TILE * 1e-9,
        TILE * 1e300,
        TILE * 1e-310,
        TILE.astype(int) + 2**62,
        TILE - 500.0,
    ],
)
def test_gain_and_offset_change_only_brightness_and_contrast(scaled):
    assert_close(features(scaled), features(TILE), but=("brightness", "contrast"))
    assert_close(features(scaled, "mean_shift"), features(TILE, "mean_shift"), but=("height",))


@pytest.mark.parametrize(
    "options", [{"sources": "all"}, {"sources": "all", "mix_channels": True}, {"pooling": "mean_shift"}]
)
def test_without_brightness_no_column_depends_on_a_channels_gain_or_offset(options):
    colour = data.astronaut()[100:150, 200:260]
    options = {"channel_axis": -1, "smoothing": 0.6, **options}
    expected, whole = features(colour, brightness=False, **options), features(colour, **options)
    assert expected.items() < whole.items()
    relit = colour * [0.5, 2, 1e6] + [20, 0, -3]
    assert_close(features(relit, brightness=False, **options), expected)
    moved = features(relit, **options)
    assert {name for name in whole if abs(moved[name] - whole[name]) > 1e-9} <= whole.keys() - expected.keys()


def test_areas_choose_the_windows_and_are_fixed_at_fit():
    default, chosen = features(TILE), features(TILE, areas=[8, 49.5])
    assert chosen["image_top_area8_volume"] == default["image_top_area8_volume"]
    assert {name.split("_")[2] for name in chosen if "area" in name} == {"area8", "area50"}
    sharpness = [(default | chosen)[f"image_top_area{area}_sharpness"] for area in (32, 50, 128)]
    assert sharpness[0] < sharpness[1] < sharpness[2]
    model = HatFeatures(areas=[8, 50]).fit(TILE).set_params(areas=[4])
    assert model.transform(TILE)[0].tolist() == list(chosen.values())


@each_pooling
def test_smoothing_is_a_gaussian_blur_that_stops_at_masks(pooling):
    wide = data.gravel()[:150, :150]
    found = features(wide, pooling, smoothing=1.5)
    name = "image_top_area8_volume" if pooling == "spectrum" else "top_cluster0_density"
    blurred = features(np.rint(ndimage.gaussian_filter(wide * 1.0, 1.5) * 1.4), pooling)
    assert found[name] == pytest.approx(blurred[name], rel=0.1)
    assert found[name] < 0.8 * features(wide, pooling)[name]
    holed = [np.ma.MaskedArray(np.where(wide < 60, fill, wide), wide < 60) for fill in (0, 255)]
    assert features(holed[0], pooling, smoothing=1.5) == features(holed[1], pooling, smoothing=1.5)


def test_sources_add_columns_and_change_no_others():
    assert features(TILE).items() < features(TILE, sources="all").items()
    assert features(TILE, sources="gradient").items() < features(TILE, sources="all").items()


@pytest.mark.parametrize("level", [-290, -0.4, 1e-9, 0.4, -1e305])
@pytest.mark.parametrize("spread", [0, 0.1])
def test_the_mean_keeps_its_sign_in_each_channel(level, spread):
    image = level * (1 + spread * (np.indices((8, 8)).sum(axis=0) % 2 - 0.5))
    assert features(image, sources="mean", smoothing=1)["signed_brightness"] == pytest.approx(
        np.arcsinh(level)
    )
    mixed = features(np.dstack([image, -image]), sources="mean", mix_channels=True, channel_axis=-1)
    assert mixed["channel1_signed_brightness"] == pytest.approx(np.arcsinh(-level))


@pytest.mark.parametrize("side", [64, 150])
def test_fourier_bands_find_period_symmetry_and_regularity_at_any_image_size(side):
    rows = np.indices((side, side))[0]
    noise = np.random.default_rng(0).normal(size=rows.shape)
    stripes = np.sin(2 * np.pi * rows / 6) + noise / 10
    plain, striped, woven = (
        features(image, sources="fourier") for image in (noise, stripes, stripes + stripes.T)
    )
    amplitudes = {name: value for name, value in striped.items() if name.endswith("amplitude")}
    assert max(amplitudes, key=amplitudes.get) == "fourier_period6_amplitude"
    # The amplitudes of noise follow Rayleigh's law.
    assert plain["fourier_period3_amplitude"] == pytest.approx(np.log(np.sqrt(np.pi) / 2), abs=0.06)
    assert plain["fourier_period3_peakiness"] == pytest.approx(np.log(4 / np.pi), abs=0.04)
    assert striped["fourier_period6_peakiness"] > 3
    assert woven["fourier_period6_symmetry2"] < 0.2 < 0.6 < striped["fourier_period6_symmetry2"]
    assert woven["fourier_period6_symmetry4"] > 0.6


def test_mixed_channels_are_their_mean_and_what_each_adds():
    options = {"channel_axis": -1, "mix_channels": True}
    tinted, grey = features(TILE[..., None] * [1, 0.5, 0.25], **options), features(TILE)
    assert_close({name: tinted[f"grey_{name}"] for name in grey}, grey, but=("brightness",), atol=1e-6)
    assert [tinted[f"channel{channel}_tint"] for channel in range(3)] == pytest.approx(np.log([2, 1, 0.5]))
    assert tinted["channel1_image_top_area8_volume"] == 0
    assert "channel1_tint" in features(np.dstack([TILE, TILE[::-1]]), areas=[500], **options)
    # Two channels that cancel have no grey texture, and keep all of their own.
    opposed = features(np.dstack([TILE > 128, TILE <= 128]), **options)
    assert opposed["grey_image_top_area8_volume"] == 0 < opposed["channel1_image_top_area8_volume"]


def test_a_hot_pixel_does_not_flatten_the_texture():
    hot = TILE.astype(np.float32)
    hot[5, 5] = 1e30
    clean, spoilt = features(TILE), features(hot)
    for name in ("image_top_area8_roundness", "image_bottom_area32_volume", "highpass_top_area2_volume"):
        assert spoilt[name] == pytest.approx(clean[name], rel=0.1)


def test_features_mean_what_their_names_say():
    bars = np.zeros((64, 64))
    bars[4::8, :16] = bars[4::8, 32:48] = bars[5::8, :16] = bars[5::8, 32:48] = 1
    found = features(bars, oriented=True)
    volumes = {area: found[f"image_top_area{area}_volume"] for area in HatFeatures().fit(bars).areas_}
    assert max(volumes, key=volumes.get) == 32
    assert found["image_top_area32_elongation"] == pytest.approx((16**2 - 2**2) / (16**2 + 2**2))
    assert found["image_top_area32_alignment"] == pytest.approx(found["image_top_area32_elongation"])
    assert found["image_top_area32_orientation_0_0"] < -0.4
    assert features(bars.T, oriented=True)["image_top_area32_orientation_0_0"] > 0.4
    assert found["image_top_area32_volume"] == features(1 - bars)["image_bottom_area32_volume"]


def test_oriented_tells_a_sawtooth_from_its_mirror_image():
    rising = np.arange(200) % 10
    assert features(rising, oriented=True)["image_top_area8_lean_0"] > 0.1
    assert features(rising[::-1], oriented=True)["image_top_area8_lean_0"] < -0.1


def test_mean_shift_keeps_the_fullest_clusters_in_order_of_area_and_pads():
    signal = np.concatenate([[0, *[9] * area] for area in [40] * 3 + [5] + [1] * 2] + [[0]])
    two, four = (features(signal, "mean_shift", n_clusters=n) for n in (2, 4))
    np.testing.assert_allclose([two[f"top_cluster{i}_log_area"] for i in range(2)], np.log([1, 40]))
    densities = [four[f"top_cluster{i}_density"] for i in range(4)]
    np.testing.assert_allclose(densities, np.sqrt(np.array([2, 1, 3, 0]) / len(signal)))
    assert features(signal, "mean_shift", bandwidth=10)["top_cluster1_density"] == 0


@each_pooling
def test_rows_depend_on_nothing_but_their_image(pooling):
    flat = [np.zeros((5, 5)), np.full((1, 1), 0.7), np.ma.masked_all((4, 5))]
    images = [TILE / 255, data.brick()[:40, :33] / 200, np.eye(1, 9), *flat]
    model = pickle.loads(pickle.dumps(HatFeatures(pooling, n_jobs=2).fit(images[:1])))
    together = HatFeatures(pooling).fit_transform(images)
    assert np.isfinite(together).all()
    np.testing.assert_array_equal(model.transform(images), together)
    with ThreadPoolExecutor(3) as threads:
        np.testing.assert_array_equal(list(threads.map(lambda x: model.transform([x])[0], images)), together)


@each_pooling
def test_channels_and_polarities_are_columns_of_their_own(pooling):
    colour = data.astronaut()[:40, :50]
    whole = features(colour, pooling, channel_axis=-1)
    for polarity in ("top", "bottom"):
        part = features(colour[..., 1], pooling, polarity=polarity)
        assert sum(polarity in name for name in part) == sum(polarity in name for name in whole) / 3
        assert all(whole[f"channel1_{name}"] == value for name, value in part.items())


@each_pooling
@pytest.mark.parametrize("shape", [(2000,), (18, 18, 18)])
def test_signals_and_volumes_are_classified(shape, pooling):
    rng = np.random.default_rng(0)
    sigmas = np.repeat([0.8, 1.3], 9)
    X = [ndimage.gaussian_filter(rng.normal(size=shape), sigma) for sigma in sigmas]
    model = make_pipeline(HatFeatures(pooling), StandardScaler(), RidgeClassifier())
    assert cross_val_score(model, [x / x.std() for x in X], sigmas > 1, cv=3).mean() > 0.9


def test_training_carries_over_to_other_sizes_and_angles():
    textures = [data.brick(), data.grass(), data.gravel()]
    small = np.concatenate([view_as_blocks(t[:256], (64, 64)).reshape(-1, 64, 64) for t in textures])
    model = make_pipeline(HatFeatures(), StandardScaler(), RidgeClassifier())
    model.fit(small, np.repeat([0, 1, 2], 32))
    turned = [ndimage.rotate(t[256:, :256], 30, reshape=False)[48:208, 48:208] for t in textures]
    assert model.predict(turned).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pooling": "mean"}, "pooling"),
        ({"polarity": "up"}, "polarity"),
        ({"n_clusters": 0}, "n_clusters"),
        ({"bandwidth": 0}, "bandwidth"),
        ({"bandwidth": np.nan}, "bandwidth"),
        ({"oriented": "yes"}, "oriented"),
        ({"oriented": True, "pooling": "mean_shift"}, "needs pooling='spectrum'"),
        ({"mix_channels": True, "pooling": "mean_shift"}, "needs pooling='spectrum'"),
        ({"areas": 8}, "sequence of areas"),
        ({"areas": ()}, "one or more"),
        ({"areas": (0, 8)}, "above zero"),
        ({"areas": (7.5, 8)}, "different"),
        ({"smoothing": -1}, "smoothing"),
        ({"sources": ["edges"]}, "sources must be 'image' or"),
        ({"sources": []}, "sources is empty"),
        ({"brightness": 0}, "True or False"),
        ({"connectivity": 8}, "2 means 8"),
    ],
)
def test_bad_parameters_are_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        HatFeatures(**options).fit(TILE)


def test_pandas_output_keeps_an_index_only_if_it_counts_images():
    model = HatFeatures().set_output(transform="pandas")
    assert model.fit_transform(pd.DataFrame(TILE)).index.tolist() == [0]
    assert model.transform(pd.DataFrame(TILE)).index.tolist() == [0]
    column = pd.Series([TILE, TILE.T], index=["a", "b"]).to_frame()
    assert model.fit_transform(column).index.tolist() == ["a", "b"]


def test_infinities_are_refused():
    with pytest.raises(ValueError, match="infinity"):
        HatFeatures().fit(TILE).transform(np.where(TILE > 100, np.inf, 0))


def test_bagged_trees_classify_32_brodatz_plates(real_data):
    plates = [1, 3, 4, 5, 6, 9, 10, 11, 12, 15, 16, 17, 19, 20, 21, 24]
    plates += [28, 29, 37, 38, 51, 52, 55, 57, 68, 75, 77, 82, 84, 92, 95, 112]
    home = real_data("brodatz").parent
    X, y = fetch_brodatz(
        plates=plates, tile_size=128, data_home=home, download_if_missing=False, return_X_y=True
    )
    # The benchmark has 50 trees; fewer keep this quick, and only make it harder.
    trees = BaggingClassifier(DecisionTreeClassifier(criterion="entropy"), 10, random_state=0)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    assert cross_val_score(make_pipeline(HatFeatures(), trees), X, y, cv=folds).mean() >= 0.95
