"""What HatProfiles and GaussianFeatures share: units, channels, masks, spacing and windows."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage import data
from sklearn.utils import estimator_checks

from sklearn_areascale import GaussianFeatures, HatProfiles, ScribbleNetwork

both = pytest.mark.parametrize("kind", [HatProfiles, GaussianFeatures])
GREY, COLOUR = data.coins()[20:70, 20:80], data.astronaut()[100:140, 200:250]


@estimator_checks.parametrize_with_checks(
    [HatProfiles((1, 2), image_shape=(-1,)), GaussianFeatures((1,), contexts=(), image_shape=(-1,))],
    expected_failed_checks=lambda _: dict.fromkeys(
        [
            "check_transformer_general",
            "check_transformer_data_not_an_array",
            "check_methods_sample_order_invariance",
        ],
        "it expects one output row for each input row, and a pixel transformer gives one for each pixel",
    ),
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@both
@pytest.mark.parametrize(
    "stored",
    [
        GREY / 255,
        GREY.astype(">u2") * 257,
        (GREY.astype(int) - 128).astype(np.int8),
        GREY.astype(np.float16),
        GREY.astype(np.longdouble),
        GREY * 1e300,
        GREY * 1e-300,
        GREY + 2.0**24,
        np.asfortranarray(GREY),
    ],
)
def test_rows_do_not_depend_on_dtype_or_unit(kind, stored):
    rows = kind().fit_transform(stored)
    assert rows.dtype == np.float32
    assert np.isclose(rows, kind().fit_transform(GREY), rtol=1e-3, atol=1e-3).mean() > 0.999


@both
def test_booleans_are_two_levels(kind):
    np.testing.assert_array_equal(kind().fit_transform(GREY > 120), kind().fit_transform((GREY > 120) * 7))


@both
@pytest.mark.parametrize("shape", [(1,), (70,), (1, 1), (1, 40), (33, 2), (5, 6, 7), (5, 5, 6, 7)])
def test_any_shape_gives_finite_named_columns(kind, shape):
    for image in (np.random.default_rng(0).random(shape), np.zeros(shape)):
        model = kind()
        rows, names = model.fit_transform([image]), model.get_feature_names_out()
        assert rows.shape == (image.size, len(set(names)))
        assert np.isfinite(rows).all()
    assert not rows.any()


@both
def test_what_lies_under_a_mask_is_not_seen(kind):
    mask = np.zeros(GREY.shape, bool)
    mask[10:30, :25] = mask[::7, ::5] = True
    first, second = (np.ma.MaskedArray(np.where(mask, fill, GREY), mask) for fill in (0.0, np.nan))
    rows = kind().fit_transform(first)
    assert len(rows) == np.count_nonzero(~mask)
    np.testing.assert_array_equal(rows, kind().fit_transform(second))
    assert not len(kind().fit(GREY).transform(np.ma.MaskedArray(GREY, True)))


@both
def test_a_wild_pixel_changes_neither_the_noise_estimate_nor_far_rows(kind):
    image = GREY.astype(np.float32)
    image[0, 0] = np.finfo(np.float32).max
    model = kind().fit(image)
    assert model.components_ == pytest.approx(kind().fit(GREY).components_)
    assert np.isfinite(model.transform(image)).all()
    image[0, 0] = np.inf
    with pytest.raises(ValueError, match="infinity"):
        model.transform(image)


@both
def test_grey_stored_as_rgba_is_one_plane(kind):
    rgba = np.dstack([GREY, GREY, GREY, np.full_like(GREY, 255)])
    rows = kind(channel_axis=-1).fit_transform(rgba)
    assert np.isclose(rows, kind().fit_transform(GREY), rtol=1e-3, atol=1e-3).mean() > 0.999


@both
def test_channels_become_principal_axes_or_stay_apart(kind):
    model = kind(channel_axis=-1).fit(COLOUR)
    planes = COLOUR.reshape(-1, 3) @ model.components_.T
    np.testing.assert_allclose(np.corrcoef(planes.T), np.eye(3), atol=1e-9)
    assert model.get_feature_names_out()[-1].startswith("pc2_")
    apart = kind(n_components=None, channel_axis=0).fit_transform(np.moveaxis(COLOUR, -1, 0))
    np.testing.assert_allclose(np.split(apart, 3, axis=1)[1], kind().fit_transform(COLOUR[..., 1]), atol=1e-3)
    cube = np.random.default_rng(0).random((20, 21, 60))
    assert kind(n_components=2, channel_axis=-1).fit(cube).components_.shape == (2, 60)


@both
def test_channels_in_very_different_units_are_all_kept(kind):
    assert kind(channel_axis=-1).fit(COLOUR * [1e6, 1, 1e-6]).n_components_ == 3


def test_sizes_are_physical_with_a_spacing():
    in_pixels = HatProfiles((4, 16, 64), smoothing=1, context=4).fit_transform(GREY)
    physical = HatProfiles((1, 4, 16), smoothing=0.5, context=2, spacing=0.5)
    np.testing.assert_array_equal(physical.fit_transform(GREY), in_pixels)
    assert physical.get_feature_names_out()[-1] == "bottom_around_sharpness_4_sigma5"
    physical = GaussianFeatures((0.5, 2), contexts=(4,), spacing=0.5)
    in_pixels = GaussianFeatures((1, 4), contexts=(8,)).fit_transform(GREY)
    np.testing.assert_array_equal(physical.fit_transform(GREY), in_pixels)


@both
def test_default_sizes_follow_the_pixel(kind):
    np.testing.assert_allclose(kind(spacing=1e-6).fit_transform(GREY), kind().fit_transform(GREY), atol=1e-4)


@both
def test_windows_leave_no_step_and_threads_change_no_bit(kind):
    image = gaussian_filter(np.random.default_rng(0).random((60, 1100)), 3)
    rows = kind().fit_transform(image)
    np.testing.assert_array_equal(kind(n_jobs=2).fit_transform(image), rows)
    maps = (rows / (rows.std(axis=0) + 1e-6)).reshape(*image.shape, -1)
    steps = np.abs(np.diff(maps, axis=1)).mean(axis=(0, 2))
    assert steps[505:550].max() < 1.1 * steps[100:500].max()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (HatProfiles((4,)), "2 or more"),
        (HatProfiles((16, 4)), "ascend"),
        (HatProfiles(100), "sequence"),
        (HatProfiles(context=0), "more than 0"),
        (HatProfiles(smoothing=-1), "smoothing"),
        (HatProfiles(n_components=0), "n_components"),
        (HatProfiles(spacing=(1, 2, 3)), "spacing"),
        (GaussianFeatures((0, 1)), "above zero"),
        (GaussianFeatures(contexts=(np.inf,)), "contexts"),
    ],
)
def test_bad_parameters_are_named_at_fit(model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit(GREY)


def test_fitted_sizes_are_in_the_units_of_the_spacing():
    hats = HatProfiles(context=0.9, spacing=(0.5, 2)).fit(GREY)
    assert (hats.areas_.tolist(), hats.smoothing_, hats.context_) == ([4**n for n in range(1, 9)], 0.35, 0.9)
    bank = GaussianFeatures(contexts=(), spacing=2).fit([np.ones((5, 6, 7))])
    assert (bank.sigmas_.tolist(), bank.contexts_.tolist()) == ([1.4, 3, 6, 12], [])


@pytest.mark.parametrize(("kind", "name"), [(HatProfiles, "areas"), (GaussianFeatures, "sigmas")])
def test_sizes_are_fixed_at_fit(kind, name):
    model = kind(spacing=0.3)
    model.n_dims_in_ = 2
    margin, rows = model._margin(), model.fit_transform(GREY)
    model.set_params(**{name: (1, 2)})
    assert model._margin() == margin
    np.testing.assert_array_equal(model.transform(GREY), rows)
    assert model.fit_transform(GREY).shape[1] < rows.shape[1]


def test_the_network_depends_on_neither_threads_nor_its_progress_bar(capsys):
    # Repeated rows with different labels give the forest fractions, whose sum depends on their order.
    rng = np.random.default_rng(0)
    X, y = rng.integers(4, size=(300, 3)), rng.integers(3, size=300)
    quiet = ScribbleNetwork(n_steps=30).fit(X, y, image_rows=X + 0.3)
    assert not capsys.readouterr().err
    model = ScribbleNetwork(n_steps=30, n_jobs=2, verbose=True).fit(X, y, image_rows=X + 0.3)
    assert "30/30" in capsys.readouterr().err
    np.testing.assert_array_equal(model.predict_proba(X), quiet.predict_proba(X))
