import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sklearn_areascale._core.grid import padded_grid


@given(st.lists(st.integers(1, 4), min_size=1, max_size=3), st.integers(1, 3), st.integers(1, 2))
def test_offsets_lead_to_the_neighbours_and_otherwise_to_padding(shape, connectivity, reach):
    grid = padded_grid(tuple(shape), connectivity, reach)
    positions = np.array(list(np.ndindex(*shape)))
    flat = grid.pad(np.arange(len(positions)).reshape(shape), -1, int)
    for pixel, at in enumerate(np.flatnonzero(flat >= 0)):
        steps = abs(positions - positions[pixel])
        expected = np.flatnonzero((steps.max(axis=1) == 1) & (steps.sum(axis=1) <= connectivity))
        assert (at + grid.neighbours >= 0).all()
        assert [found for found in flat[at + grid.neighbours] if found >= 0] == expected.tolist()
