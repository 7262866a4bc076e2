import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from sklearn_areascale._clustering.label_fields import LabelField, Pixels
from tests.fuzzy_definitions import icm_start, icm_sweep
from tests.strategies import images


@given(
    images(["i2"], extremes=False),
    st.sampled_from([1, 2, 3, 8, 19]),
    st.integers(1, 4),
    st.sampled_from([0, 0.5, 3, 99]),
)
def test_sweeps_follow_the_definition(case, n_channels, n_labels, penalty):
    # Whole numbers keep the energies exact, so that ties are real.
    image = np.ma.getdata(case[0])
    rng = np.random.default_rng(image.size)
    values = image[..., None] + rng.integers(0, 3, (*image.shape, n_channels)).astype(float)
    means = rng.integers(-4, 5, (n_labels, n_channels)).astype(float)
    valid = ~np.ma.getmaskarray(case[0])
    field, labels = (
        LabelField(Pixels(image.shape, valid, values[valid]), 1, means),
        icm_start(values, valid, means),
    )
    for _ in range(2):
        before = labels.copy()
        icm_sweep(labels, values, means, penalty)
        assert field.sweep(means, penalty) == np.sum(labels != before)
        assert_array_equal(field.labels[field.labels >= 0], labels[valid])
    for label, totals in enumerate(field.totals):
        gaps = values[labels == label] - means[label]
        assert_array_equal(totals, [*gaps.sum(axis=0), np.sum(gaps**2), len(gaps)])


def test_no_mean_that_could_win_is_skipped():
    rng = np.random.default_rng(0)
    rows, means = rng.normal(size=(2000, 2)), rng.normal(size=(12, 2))
    field = LabelField(Pixels((2000,), None, rows), 1, means)
    assert_array_equal(
        field.labels[field.labels >= 0], np.square(rows[:, None] - means).sum(axis=2).argmin(axis=1)
    )
