import signal
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage import data
from skimage.measure import label

from sklearn_areascale._core.grid import padded_grid
from sklearn_areascale._kernels.area.sieve import Sieve
from sklearn_areascale.morphology import area_open_close, granulometry

from ...definitions import cascade
from ...strategies import images

ORDERS = ["open-close", "close-open"]


def exact(value):
    return Fraction(*value.as_integer_ratio()) if value.dtype.kind == "f" else Fraction(int(value))


def literal_curve(image, length, order, connectivity):
    """Equation 16 in rational arithmetic."""
    stack = [np.ma.compressed(level) for level in cascade(image, range(length + 1), connectivity, order)]
    return [
        sum(abs(exact(a) - exact(b)) for a, b in zip(fine, coarse, strict=True) if a != b)
        / Fraction(fine.size)
        for fine, coarse in pairwise(stack)
    ]


def small_cases():
    return images(finite=True).filter(lambda case: 0 < np.ma.count(case[0]) <= 48)


@given(small_cases(), st.sampled_from(ORDERS))
def test_equals_the_definition(case, order):
    image, connectivity = case
    with np.errstate(over="ignore"):
        curve = granulometry(image, order=order, connectivity=connectivity)
    info = np.finfo(curve.dtype)
    for actual, expected in zip(
        curve, literal_curve(image, np.ma.count(image), order, connectivity), strict=True
    ):
        if np.isinf(actual):
            assert expected > exact(info.max)
        else:
            assert abs(exact(actual) - expected) <= expected / 10**14 + exact(info.smallest_subnormal)


def slow_sieve(image, order, connectivity):
    """Move every extremal flat zone of each area in turn: fast enough for images with long boundaries."""
    valid = ~np.ma.getmaskarray(image)
    levels = np.ma.getdata(image).astype(np.int64) + 1
    footprint = ndimage.generate_binary_structure(image.ndim, connectivity)
    curve = np.zeros(valid.sum())
    zones = label(levels * valid, connectivity=connectivity)
    for area in range(1, len(curve)):
        for sign in (1, -1) if order == "open-close" else (-1, 1):
            for zone in np.flatnonzero(np.bincount(zones[valid]) == area):
                inside = zones == zone
                around = sign * levels[ndimage.binary_dilation(inside, footprint) & valid & ~inside]
                drop = sign * levels[inside][0] - around.max() if around.size else 0
                if drop > 0:
                    levels[inside] -= sign * drop
                    curve[area] += drop * area / len(curve)
            zones = label(levels * valid, connectivity=connectivity)
    return curve


@pytest.mark.parametrize("seed", range(24))
def test_large_zones_that_move_towards_each_other(seed):
    rng = np.random.default_rng(seed)
    shape = [(20, 24), (5, 90), (7, 8, 8)][seed % 3]
    field = ndimage.gaussian_filter(rng.normal(size=shape), rng.choice([0.5, 1, 2]))
    if seed % 2:
        # Cliffs put maxima beside minima.
        field = np.where(field > 0, field.max() * 2 - field * rng.choice([-1, 1]), -field)
    image = ((field - field.min()) / np.ptp(field) * rng.choice([20, 10**6])).astype(np.int32)
    if seed % 5 == 0:
        image = np.ma.MaskedArray(image, mask=rng.random(shape) < 0.15)
    order, connectivity = ORDERS[rng.integers(2)], int(rng.integers(1, len(shape) + 1))
    curve = granulometry(image, order=order, connectivity=connectivity)
    np.testing.assert_allclose(curve, slow_sieve(image, order, connectivity), rtol=1e-12)


def long_boundaries():
    rng = np.random.default_rng(0)
    volume = ndimage.gaussian_filter(rng.normal(size=(12, 13, 14)), 1.5)
    # A flood goes down this ridge between ever higher walls, which pile up in its queue.
    along = np.arange(400)
    ridge = np.array([2 * along, 2000 - along, 2 * along + rng.integers(0, 90, 400)])
    # The pit is in the peak's queue when it rises to the saddle at 30, and must be found there.
    pit = np.repeat([20.0, 70, 80, 90, 100, 0, 30, 10], [60, 1, 1, 1, 13, 14, 1, 60])
    pit = np.ma.masked_equal([pit, np.where(pit == 30, 40, -1), np.full_like(pit, 40)], -1)
    return {
        "pit": pit,
        "distinct levels": volume,
        "many ties": np.rint(volume * 40),
        "ridge": ridge.astype(float),
    }


@pytest.mark.parametrize("name", long_boundaries())
def test_floods_with_long_queues_equal_the_filters(name):
    level = long_boundaries()[name]
    curve = granulometry(level)
    expected = np.zeros_like(curve)
    for area in range(1, len(curve) // 2 + 2):
        finer, level = level, area_open_close(level, area + 1)
        expected[area] = np.abs(level - finer).mean()
    assert level.min() == level.max()
    np.testing.assert_allclose(curve, expected, rtol=1e-10)


@pytest.mark.parametrize("connectivity", [1, 2])
def test_equals_diplib_on_a_photograph(connectivity):
    dip = pytest.importorskip("diplib")
    image = level = data.coins()[20:100, 20:120].copy()
    expected = []
    for scale in range(1, 401):
        opened = dip.AreaOpening(level, filterSize=scale, connectivity=connectivity)
        coarser = np.array(dip.AreaClosing(opened, filterSize=scale, connectivity=connectivity))
        expected.append(np.abs(coarser.astype(int) - level).mean())
        level = coarser
    np.testing.assert_allclose(granulometry(image, 400, connectivity=connectivity), expected, rtol=1e-12)


@given(images(extremes=False), st.integers(0, 150))
def test_max_scale_only_cuts_or_pads(case, length):
    image, connectivity = case
    whole = granulometry(image, connectivity=connectivity)
    expected = np.append(whole, np.zeros(length))[:length]
    np.testing.assert_array_equal(granulometry(image, length, connectivity=connectivity), expected)


def test_long_ramp():
    n = 2_000_000
    curve = granulometry(np.arange(n))
    # Both ends move by one level at each scale, until they meet.
    np.testing.assert_allclose(curve[: n // 2], 2 * np.arange(n // 2) / n, rtol=1e-12)
    assert np.flatnonzero(curve)[-1] == n // 2


@pytest.mark.parametrize(
    ("low", "high", "dtype", "height"),
    [
        (2**63 - 2, 2**63 - 1, np.int64, 1 / 4),
        (-(2**63), 2**63 - 1, np.int64, 2.0**62),
        (2**64 - 2, 2**64 - 1, np.uint64, 1 / 4),
        (-128, 127, np.int8, 255 / 4),
        (-65504, 65504, np.float16, 65504 / 2),
        (-1.5e308, 1.5e308, np.float64, 0.75e308),
        (0, 2e-323, np.float64, 5e-324),
    ],
)
def test_extreme_heights(low, high, dtype, height):
    assert granulometry(np.array([low, high, low, low], dtype)).tolist() == [0, height, 0, 0]


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer")
def test_ctrl_c_stops_it_on_the_way():
    n = 2_000_000
    grid, curve = padded_grid((n,), 1), np.zeros(n)
    sieve = Sieve(
        grid.pad(np.arange(n), 0, np.uint64), grid.pad(0, 1, np.uint8), grid.neighbours, False, None
    )

    def interrupt_once_begun(*_):
        if curve[1]:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            raise KeyboardInterrupt

    before = signal.signal(signal.SIGVTALRM, interrupt_once_begun)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.001, 0.001)
            sieve.run(curve, n, True)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert not curve[n // 2 - 1]


def test_layouts_threads_and_input_left_alone():
    image = data.coins()[:80, :90].astype(np.uint16)
    expected = granulometry(image)
    frozen = image.copy()
    frozen.flags.writeable = False
    forms = [
        frozen,
        image.T,
        image[::-1],
        image.astype(">u2"),
        image.repeat(2, 1)[:, ::2],
        image[None, :, None],
    ]
    with ThreadPoolExecutor(3) as pool:
        for curve in pool.map(granulometry, forms):
            np.testing.assert_allclose(curve, expected, rtol=1e-12)
    np.testing.assert_array_equal(image, frozen)


def test_what_lies_under_a_mask_is_ignored():
    image = np.ma.masked_invalid([0, 4, 0, np.nan, 7, np.inf, 1, 1, 9])
    np.testing.assert_allclose(granulometry(image), [0, 12 / 7, 0, 0, 0, 0, 0])
    assert granulometry(np.ma.masked_all((3, 3)), 2).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("image", "parameters", "message"),
    [
        ([0, np.inf], {}, "needs finite heights"),
        ([0, np.nan], {}, "masked_invalid"),
        (np.zeros((0, 5)), {}, "empty"),
        (np.eye(3), {"connectivity": 8}, "2 means 8"),
        (np.eye(3), {"order": "open"}, "order must be"),
        (np.eye(3), {"max_scale": -1}, "non-negative"),
        (np.eye(3), {"max_scale": np.inf}, "length of the curve"),
        (np.broadcast_to(0, (2**16, 2**16)), {}, "Dask"),
    ],
)
def test_refusals(image, parameters, message):
    with pytest.raises(ValueError, match=message):
        granulometry(image, **parameters)
