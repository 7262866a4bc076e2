from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_areascale._clustering.distinct_rows import distinct_rows
from sklearn_areascale._clustering.fuzzy_table import FuzzyTable
from tests import fuzzy_definitions as literal


@st.composite
def problems(draw):
    """A table and centres. Small whole numbers put rows on centres, and centres on each other."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    n_rows, n_features = draw(st.sampled_from([1, 7, 127, 128, 129, 300])), rng.integers(1, 7)
    values = rng.normal(size=(n_rows + rng.integers(1, 6), n_features))
    values = values.round() if draw(st.booleans()) else values
    rows = np.array(values[:n_rows], draw(st.sampled_from("df")), order=draw(st.sampled_from("CF")))
    rows = rows[::-1] if draw(st.booleans()) else rows
    weights = rng.integers(0, 4, n_rows).astype(float)
    weights[0] = 0.5
    m = draw(st.sampled_from([2.0, 1.5, 3.0, 1.1, 2.3]))
    return FuzzyTable(rows, weights, 1.0, draw(st.booleans()), m), values[n_rows:]


@given(problems())
def test_costs_memberships_labels_and_objective_follow_the_definitions(problem):
    table, centres = problem
    costs = table.costs(centres)
    assert_allclose(costs, literal.costs(table.rows, centres, table.manhattan), rtol=1e-12)
    assert_array_equal(table.labels(centres), costs.argmin(axis=1))
    expected = literal.memberships(table.rows, centres, table.m, table.manhattan)
    assert_allclose(table.memberships(centres), expected, rtol=1e-10)
    expected = literal.objective(table.rows, table.weights, centres, table.m, table.manhattan)
    assert_allclose(table.objective(centres), expected, rtol=1e-10, atol=1e-200)


@given(problems())
def test_a_step_gives_weighted_means_or_medians(problem):
    table, centres = problem
    pulls = literal.pulls(table.rows, table.weights, centres, table.m, table.manhattan)
    for before, after, pull in zip(centres, table.step(centres), pulls.T, strict=True):
        if not pull.any():
            assert_array_equal(after, before)
        elif table.manhattan:
            for side in (table.rows < after, table.rows > after):
                assert (pull @ side <= pull.sum() * (0.5 + 1e-9)).all()
        else:
            assert_allclose(after, pull @ table.rows / pull.sum(), atol=1e-10)


@given(problems())
def test_distinct_rows_carry_the_summed_weights(problem):
    table, _ = problem
    expected = Counter()
    for row, weight in zip(table.rows.tolist(), table.weights, strict=True):
        if weight:
            expected[tuple(row)] += weight
    rows, weights = distinct_rows(table.rows, table.weights, len(expected))
    assert list(zip(map(tuple, rows.tolist()), weights, strict=True)) == list(expected.items())
    assert distinct_rows(table.rows, table.weights, len(expected) - 1) is None
