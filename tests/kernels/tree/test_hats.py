"""Both kinds of hat against literal definitions, in exact arithmetic."""

import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import ndimage

from sklearn_areascale.morphology import connected_bottom_hat, connected_top_hat, hat_scale_space, iter_hats

from ...definitions import assert_same_image, label
from ...strategies import images

POLARITIES = st.sampled_from(["top", "bottom"])
ATTRIBUTES = ["area", "perimeter", "complexity", "compactness", "inertia", "mean_height", "entropy"]


def exact(array):
    """The values as Python numbers that neither wrap nor round."""
    array = np.ma.getdata(array)
    convert = (lambda v: Fraction(*v.as_integer_ratio())) if array.dtype.kind == "f" else int
    return np.array([convert(value) for value in array.ravel()], dtype=object).reshape(array.shape)


def upright(image, polarity):
    """Ranks, the exact level of each rank, and the valid pixels, with bottom hats turned into top hats."""
    values = exact(image) * (1 if polarity == "top" else -1)
    levels, ranks = np.unique(values, return_inverse=True)
    return ranks.reshape(image.shape), levels, ~np.ma.getmaskarray(image)


def has_float_heights(image):
    values = exact(image)[~np.ma.getmaskarray(image)]
    return not values.size or values.max() - values.min() <= int(np.finfo(float).max)


def dilate(pixels, connectivity):
    return ndimage.binary_dilation(pixels, ndimage.generate_binary_structure(pixels.ndim, connectivity))


def without_top_hat(f, valid, connectivity):
    """Definition 5: the reconstruction of theta(f) under f."""
    components = {h: label(valid & (f >= h), connectivity) for h in np.unique(f[valid])}
    regions = label(valid, connectivity)
    theta = f.copy()
    for x in zip(*np.nonzero(valid), strict=True):
        near = dilate(components[f[x]] == components[f[x]][x], connectivity)
        lower = (h for h in reversed(components) if h < f[x])
        grown = (h for h in lower if ((components[h] == components[h][x]) & ~near).any())
        theta[x] = next(grown, f[regions == regions[x]].min())
    result = f.copy()
    for h, labels in components.items():
        result[np.isin(labels, labels[valid & (theta >= h)])] = h
    return result


def literal_entries(f, valid, connectivity):
    """(support, base, top, index of the enclosing entry) of each entry."""

    def children(component):
        labels = label(component & (f > f[component].min()), connectivity)
        return [labels == index for index in range(1, labels.max() + 1)]

    def starts_entries(component):
        own = component & (f == f[component].min())
        return len(children(component)) > 1 or (own & ~dilate(component & ~own, connectivity)).any()

    regions = label(valid, connectivity)
    entries, stack = [], [(regions == index, -1) for index in range(1, regions.max() + 1)]
    while stack:
        component, enclosing = stack.pop()
        for support in children(component):
            last = support
            while not starts_entries(last):
                (last,) = children(last)
            entries.append((support, f[component].min(), f[last].min(), enclosing))
            stack.append((last, len(entries) - 1))
    return entries


def literal_attributes(support, detail):
    d, area = support.ndim, int(support.sum())
    perimeter = sum(np.count_nonzero(np.diff(np.pad(support, 1), axis=axis)) for axis in range(d))
    ball = {1: 2, 2: math.pi, 3: 4 * math.pi / 3, 4: math.pi**2 / 2}[d]
    points = np.argwhere(support)
    shares = np.array(list(Counter(detail).values())) / area
    return [
        area,
        perimeter,
        perimeter / area,
        perimeter**d / (d**d * ball * area ** (d - 1)),
        (((points - points.mean(axis=0)) ** 2).sum() + area * d / 12) / area ** (1 + 2 / d),
        float(Fraction(sum(detail)) / area),
        -(shares * np.log2(shares)).sum(),
    ]


@given(images(finite=True), POLARITIES)
def test_connected_hats_follow_the_definition(case, polarity):
    image, connectivity = case
    assume(has_float_heights(image))
    f, levels, valid = upright(image, polarity)
    hats = list(iter_hats(image, polarity, connectivity))
    first = (connected_top_hat if polarity == "top" else connected_bottom_hat)(image, connectivity)
    if hats:
        assert_same_image(first, hats[0])
    else:
        assert not np.ma.getdata(first).any()
    # The literal operator is slow, so later hats are only checked by their sum.
    rest = f
    for hat in hats[:3]:
        before, rest = rest, without_top_hat(rest, valid, connectivity)
        assert (before != rest).any()
        assert_exact_or_rounded(hat, levels[before] - levels[rest], valid)
    regions = label(valid, connectivity)
    floor = np.array([f[regions == index].min(initial=f.max()) for index in range(regions.max() + 1)])
    total = sum(map(exact, hats), np.zeros(f.shape, dtype=object))
    assert_exact_or_rounded(first, levels[f] - levels[floor[regions]], valid, total)


def assert_exact_or_rounded(result, expected, valid, actual=None):
    np.testing.assert_array_equal(np.ma.getmaskarray(result), ~valid)
    actual = exact(result) if actual is None else actual
    tolerance = exact(np.finfo(result.dtype).eps)[()] if result.dtype.kind == "f" else 0
    assert (abs(actual - expected) <= tolerance * abs(expected))[valid].all()


@given(images(finite=True), POLARITIES)
def test_entries_follow_the_definition(case, polarity):
    image, connectivity = case
    assume(has_float_heights(image))
    f, levels, valid = upright(image, polarity)
    entries = literal_entries(f, valid, connectivity)
    hats = hat_scale_space(image, polarity, connectivity)
    assert len(hats) == len(entries)
    assert_same_image(np.ma.filled(hats.reconstruct(), 0), np.ma.filled(image, 0))

    sign = 1 if polarity == "top" else -1
    expected = []
    for support, base, top, enclosing in entries:
        detail = levels[np.minimum(f, top)[support]] - levels[base]
        outer = int(entries[enclosing][0].sum()) if enclosing >= 0 else 0
        expected.append((levels[base], levels[top], outer, *literal_attributes(support, detail)))
    outer = np.append(hats.area, [0])[hats.parent]
    columns = [sign * exact(hats.base), sign * exact(hats.top), outer]
    actual = list(zip(*columns, *(getattr(hats, name) for name in ATTRIBUTES), strict=True))

    def order(row):
        return (*row[:5], round(row[7], 9), round(row[9], 9), row[8])

    for ours, theirs in zip(sorted(actual, key=order), sorted(expected, key=order), strict=True):
        assert ours[:5] == theirs[:5]
        np.testing.assert_allclose(ours[5:], theirs[5:], rtol=1e-12, atol=1e-300)


@given(images(dtypes=["?", "u1", "i1", ">i4", "u8", "i8"]) | images(extremes=False), POLARITIES, st.randoms())
def test_reconstruct_adds_the_kept_details(case, polarity, random):
    image, connectivity = case
    f, levels, valid = upright(image, polarity)
    sign = 1 if polarity == "top" else -1
    hats = hat_scale_space(image, polarity, connectivity)
    # Entries come in no set order, so they are chosen by their area and base.
    keys = list(zip(hats.area, sign * exact(hats.base), strict=True))
    kept = {key: random.random() < 0.5 for key in keys}
    expected = levels[f]
    for support, base, top, _ in literal_entries(f, valid, connectivity):
        if not kept[support.sum(), levels[base]]:
            expected[support] -= levels[np.minimum(f, top)[support]] - levels[base]
    result = hats.reconstruct([kept[key] for key in keys])
    assert result.dtype == image.dtype
    np.testing.assert_array_equal(np.ma.getmaskarray(result), ~valid)
    assert (sign * exact(result) == expected)[valid].all()


@pytest.mark.parametrize(
    ("signal", "hats", "entries"),
    [
        ("00123432100", ["00001210000", "00122222100"], [(7, 0, 16 / 7, 1.9502)]),
        ("002536200", ["000203000", "002333200"], [(1, 3, 2, 0), (1, 3, 3, 0), (5, 0, 2.6, 0.9710)]),
        ("001141100", ["000030000", "001111100"], [(1, 1, 3, 0), (5, 0, 1, 0)]),
    ],
)
def test_worked_examples(signal, hats, entries):
    signal = np.array([int(digit) for digit in signal])
    assert ["".join(map(str, hat)) for hat in iter_hats(signal)] == hats
    space = hat_scale_space(signal)
    found = sorted(zip(space.area, space.base, space.mean_height, space.entropy, strict=True))
    np.testing.assert_allclose(found, entries, atol=1e-4)


def test_pruning_floats_gives_only_levels_of_the_image():
    image = np.random.default_rng(0).lognormal(sigma=10, size=(30, 30))
    hats = hat_scale_space(image)
    assert np.isin(hats.reconstruct(hats.area >= 20), image).all()


def test_a_long_ramp_is_one_entry_and_a_small_far_hat_is_exact():
    signal = np.arange(2_000_000)
    signal[-4:] = [0, 7, 7, 0]
    hats = hat_scale_space(signal)
    assert sorted(hats.area) == [2, len(signal) - 5]
    np.testing.assert_allclose(hats.inertia, 1 / 12, rtol=1e-9)
    assert connected_top_hat(signal)[-7:].tolist() == [0, 1, 2, 0, 7, 7, 0]


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [([-3, 5], "i1", "i1"), ([-128, 127], "i1", "u1"), ([-6e4, 6e4], "f2", "f4"), ([0, 1], "?", "?")],
)
def test_heights_keep_the_dtype_where_they_fit(values, dtype, expected):
    hat = connected_top_hat(np.array(values, dtype))
    assert hat.dtype == expected
    assert hat.tolist() == [0, values[1] - values[0]]


@pytest.mark.parametrize("function", [connected_top_hat, connected_bottom_hat, iter_hats, hat_scale_space])
@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        ([0, np.inf], {}, "infinity"),
        ([0, np.nan], {}, "masked_invalid"),
        ([-1.7e308, 1.7e308], {}, "overflows"),
        (np.zeros((0, 5)), {}, "empty"),
        (np.eye(3), {"connectivity": 8}, "2 means 8"),
    ],
)
def test_bad_input_is_refused_at_once(function, image, options, message):
    with pytest.raises(ValueError, match=message):
        function(image, **options)


def test_bad_polarity_and_keep_are_refused():
    with pytest.raises(ValueError, match="polarity"):
        hat_scale_space([0, 1], "both")
    for keep in ([0], [True, False]):
        with pytest.raises(ValueError, match="one boolean for each"):
            hat_scale_space([0, 1]).reconstruct(keep)
