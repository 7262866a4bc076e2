import tracemalloc

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from sklearn_areascale.metrics import intraobject_error
from sklearn_areascale.morphology import object_scale

from ...definitions import cascade, object_components, objects
from ...strategies import images


@given(images())
def test_object_scale_equals_the_definition(case):
    image, connectivity = case
    maps = object_scale(image, connectivity)
    for pixel, components in object_components(image, connectivity).items():
        assert [scale[pixel] for scale in maps] == [component.sum() for component in components]
    for scale in maps:
        assert np.ma.isMaskedArray(scale) == np.ma.isMaskedArray(image)
        np.testing.assert_array_equal(np.ma.getmaskarray(scale), np.ma.getmaskarray(image))


@given(
    images(),
    st.lists(st.integers(0, 12), min_size=1, max_size=2, unique=True),
    st.sampled_from(["open-close", "close-open"]),
    st.sampled_from([2, 3, 1000]),
    st.sampled_from([0, 0.3]),
)
def test_intraobject_error_equals_the_definition(case, scales, order, n_labels, unknown_share):
    image, connectivity = case
    rng = np.random.default_rng(image.size)
    labels, known = rng.integers(-1, n_labels - 1, image.shape), rng.random(image.shape) >= unknown_share
    assume((known & ~np.ma.getmaskarray(image)).any())
    errors = [
        np.count_nonzero(members & known & (labels != labels[pixel]))
        for level in cascade(image, scales, connectivity, order)
        for pixel, members in objects(level, connectivity).items()
        if known[pixel]
    ]
    actual = intraobject_error(image, np.ma.MaskedArray(labels, ~known), scales, order, connectivity)
    assert actual == pytest.approx(np.mean(errors), rel=1e-12)


def test_labels_in_every_form():
    rng = np.random.default_rng(0)
    image = np.ma.MaskedArray(rng.integers(9, size=(8, 9)), rng.random((8, 9)) < 0.2)
    labels = rng.integers(3, size=image.shape)
    expected = intraobject_error(image, labels, [0, 3])
    assert expected > 0
    floats = np.where(image.mask, np.nan, labels / 2)
    for form in (labels.ravel(), labels[~image.mask], labels.tolist(), labels.astype(str), floats):
        assert intraobject_error(image, form, [0, 3]) == expected


def test_a_label_for_every_pixel_of_a_deep_tree_takes_linear_memory():
    n = 200_000
    tracemalloc.start()
    error = intraobject_error(np.arange(n), np.arange(n), [0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert error == (n // 2 - 1) / 2
    assert peak < 250 * n


@pytest.mark.parametrize(
    ("labels", "scales", "message"),
    [
        (np.zeros((3, 2)), [0], "labels has shape"),
        (np.full((2, 3), np.nan), [0], "masked_invalid"),
        (np.ma.masked_all((2, 3)), [0], "nothing to score"),
        (np.zeros((2, 3)), [], "scales is empty"),
    ],
)
def test_refusals(labels, scales, message):
    with pytest.raises(ValueError, match=message):
        intraobject_error(np.eye(2, 3), labels, scales)
