"""Every kernel on larger random images than the literal definitions allow, against cheap identities.

It is quick enough for long runs under the sanitizers: there are five cases for each example asked for.
"""

from unittest import mock

import numpy as np
import pytest
from hypothesis import settings

from sklearn_areascale import FuzzyCMeans, HatFeatures, ICMSegmenter, morphology
from sklearn_areascale.metrics import intraobject_error
from sklearn_areascale.morphology._area import cascade as _cascade

from ..definitions import assert_same_image
from ..strategies import DTYPES, extreme_values
from .area.test_filters import tiles_of


def random_image(rng, extremes):
    ndim = rng.choice([1, 2, 2, 2, 3, 4])
    shape = tuple(rng.integers(1, {1: 300, 2: 40, 3: 12, 4: 6}[ndim], ndim))
    dtype = np.dtype(rng.choice(DTYPES))
    if extremes and rng.random() < 0.3:
        image = rng.choice(extreme_values(dtype), shape).astype(dtype)
    else:
        image = rng.integers(0, rng.choice([2, 4, 16, 120]), shape).astype(dtype)
    if rng.random() < 0.4:
        mask = rng.random(shape) < rng.choice([0.05, 0.4, 0.9])
        mask.flat[rng.integers(mask.size)] = False
        image = np.ma.MaskedArray(image, mask)
    return image, int(rng.integers(1, ndim + 1))


def tiles_change_nothing(rng):
    image, connectivity = random_image(rng, extremes=True)
    threshold = 2 ** rng.uniform(0, 11)
    with tiles_of(image.size // rng.integers(1, 5) + 1):
        tiled = morphology.area_closing(image, threshold, connectivity)
    assert_same_image(tiled, morphology.area_closing(image, threshold, connectivity))


def zones_change_nothing(rng):
    image, connectivity = random_image(rng, extremes=True)
    scales, spaces = 2 ** rng.uniform(0, 11, 2), []
    for on_zones in (False, True):
        with mock.patch.object(_cascade, "_zones_pay", lambda *_, answer=on_zones: answer):
            spaces.append(morphology.area_scale_space(image, scales, connectivity=connectivity))
    assert_same_image(*spaces)


def the_sieve_starts_as_the_filter_does(rng):
    image, connectivity = random_image(rng, extremes=False)
    change = abs(morphology.area_open_close(image, 2, connectivity).astype(float) - image).mean()
    curve = morphology.granulometry(image, max(image.size, 2), connectivity=connectivity)
    assert curve[1] == pytest.approx(change)


def hats_add_up_to_the_image(rng):
    image, connectivity = random_image(rng, extremes=False)
    hats = morphology.hat_scale_space(image, rng.choice(["top", "bottom"]), connectivity=connectivity)
    assert (hats.reconstruct() == image).all()
    top_hat = morphology.connected_top_hat(image, connectivity=connectivity)
    assert (top_hat.astype(float) <= image - np.float64(image.min())).all()


def one_label_makes_no_intraobject_error(rng):
    image, connectivity = random_image(rng, extremes=True)
    assert intraobject_error(image, np.zeros(image.shape), (0,), connectivity=connectivity) == 0


def flips_leave_the_features(rng):
    image, connectivity = random_image(rng, extremes=False)
    model = HatFeatures(str(rng.choice(["spectrum", "mean_shift"])), connectivity=connectivity)
    np.testing.assert_allclose(*model.fit_transform([image, np.flip(image)]), rtol=1e-6, atol=1e-6)


def memberships_sum_to_one(rng):
    table = rng.normal(size=(rng.integers(5, 400), rng.integers(1, 10))).round(rng.integers(1, 3))
    metric, start = str(rng.choice(["euclidean", "manhattan"])), table[: rng.integers(1, 5)]
    model = FuzzyCMeans(len(start), rng.choice([2, 1.3]), metric, start, max_iter=2).fit(table)
    np.testing.assert_allclose(model.predict_proba(table).sum(axis=1), 1)


def icm_labels_every_pixel(rng):
    image, _ = random_image(rng, extremes=False)
    (labels,) = ICM[image.ndim].predict([image])
    assert np.ma.count(labels) == np.ma.count(image) and 0 <= labels.min() <= labels.max() < 3


ICM = {
    ndim: ICMSegmenter(random_state=0).fit([np.arange(81).reshape(*[3] * (ndim - 1), -1)])
    for ndim in (1, 2, 3, 4)
}
CHECKS = [
    tiles_change_nothing,
    zones_change_nothing,
    the_sieve_starts_as_the_filter_does,
    hats_add_up_to_the_image,
    one_label_makes_no_intraobject_error,
    flips_leave_the_features,
    memberships_sum_to_one,
    icm_labels_every_pixel,
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("check", CHECKS)
def test_identity_holds(check):
    for seed in range(5 * settings().max_examples // len(CHECKS)):
        check(np.random.default_rng(seed))
