"""The logits straight from random feature maps, against their definition on tables of rows."""

import numpy as np
import pytest

from sklearn_areascale._scribbles.boosting import Trees
from sklearn_areascale._scribbles.feature_maps import (
    CellMap,
    Differences,
    NodeMap,
    PlaneMap,
    Rows,
    grid_shape,
)
from sklearn_areascale._scribbles.map_logits import MapLogits, Model, _is_coarse
from sklearn_areascale._scribbles.network import Layers


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def random_window(rng, shape):
    n_nodes, shifts = rng.choice([1, 30, 5000]), np.zeros(len(shape), np.intp)
    nodes = NodeMap(
        normal(rng, n_nodes, rng.integers(1, 20)), rng.integers(n_nodes, size=shape, dtype=np.int32)
    )
    maps = [nodes, PlaneMap(normal(rng, 3, *shape))]
    for _ in range(rng.integers(5)):
        shifts = shifts + rng.integers(2, size=len(shape))
        maps.append(CellMap(normal(rng, *grid_shape(shape, shifts), rng.integers(2, 6)), shifts, shape))
    return Rows([*maps, Differences(-3, [-2, -1])][rng.integers(2) :])


def random_model(rng, n_columns):
    n_hidden, n_classes, n_trees = rng.choice([1, 48, 50]), rng.integers(1, 7), rng.integers(12)
    first, second = normal(rng, n_columns + 1, n_hidden) / 4, normal(rng, n_hidden + 1, n_classes)
    # Each tree asks about two neighbouring columns, so that some ask about no node's.
    columns = rng.integers(n_columns - 1, size=(n_trees, 1)) + rng.integers(2, size=(n_trees, 15))
    trees = Trees(
        columns.astype(np.int32), normal(rng, n_trees, 15) / 2, normal(rng, n_trees, 16, n_classes) / 9
    )
    layers = Layers(first[1:], first[0], second[1:], second[0])
    return Model(normal(rng, n_columns) / 2, 1 + abs(normal(rng, n_columns)), layers, trees)


def literal_logits(model, windows, pixels):
    """Coarse maps are squashed on their grids, and interpolated from each coarse grid to the next finer."""

    def squashed(table, start):
        own = slice(start, start + table.shape[-1])
        return (table - model.centre[own]) / (model.reach[own] + abs(table - model.centre[own]))

    rows = squashed(np.hstack([window(own) for window, own in zip(windows, pixels, strict=True)]), 0)
    inputs, start = rows.copy(), 0
    for window, own in zip(windows, pixels, strict=True):
        grids = []
        for each in window.maps:
            if isinstance(each, CellMap) and _is_coarse(each):
                cells, shifts = squashed(each.cells, start), each.shifts
                for finer in reversed(grids):
                    shape = finer.cells.shape[:-1]
                    cells = Rows([CellMap(cells, shifts - finer.shifts, shape)])(np.arange(np.prod(shape)))
                    shifts = finer.shifts
                inputs[:, start : start + each.width] = Rows([CellMap(cells, shifts, each.shape)])(own)
                grids.append(each)
            start += each.width
    return model.layers.scores(inputs) + model.trees.scores(rows)


@pytest.mark.parametrize("seed", range(40))
def test_logits_equal_their_definition_and_skipped_trees_change_no_label(seed):
    rng, ndim = np.random.default_rng(seed), seed % 4 + 1
    shape = rng.integers(1, [None, 6000, 130, 18, 8][ndim], ndim)
    wanted = np.nonzero(rng.random(shape) < rng.choice([0.1, 0.9, 1]))
    # The same pixels, in windows of different margins.
    windows, pixels = [], []
    for margin in rng.integers(3, size=rng.integers(1, 3)):
        windows.append(random_window(rng, tuple(shape + 2 * margin)))
        pixels.append(np.ravel_multi_index(tuple(np.add(wanted, margin)), shape + 2 * margin))
    model = random_model(rng, sum(each.width for window in windows for each in window.maps))
    is_exact = rng.random(len(pixels[0])) < 0.01

    logits = MapLogits(model, windows, only_best=False)(pixels, is_exact)
    np.testing.assert_allclose(logits, literal_logits(model, windows, pixels), atol=1e-4)
    quick = MapLogits(model, windows, only_best=True)(pixels, is_exact)
    np.testing.assert_array_equal(quick.argmax(axis=1), logits.argmax(axis=1))
    np.testing.assert_array_equal(quick[is_exact], logits[is_exact])
    some = slice(len(logits) // 3, None, 2)
    part = MapLogits(model, windows, only_best=False)([own[some].copy() for own in pixels], is_exact[some])
    np.testing.assert_array_equal(part, logits[some])
