"""The logits of a network and its trees at pixels, straight from feature maps, with no table of rows.

Most columns belong to a tree's node or to a cell of a coarse grid. The first layer is applied there, and only
its sums are carried to the pixels. On nodes that is exact. On a grid it squashes and then interpolates, where
a row is interpolated and then squashed. The finest columns, and all that trees ask about, are a pixel's own.

If only the best class is wanted, trees are not asked about a pixel whose best class leads by more than all
their leaves could take away. That changes no label. The trees that read nodes' rows need most other columns
too, so they are *late*: they are asked last, about the pixels that the others have left open.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.arrays import Floats
from .._kernels.profiles.first_layer import CellSums, Inputs, NodeSums
from .._kernels.profiles.maps import Reader, Table
from .._kernels.profiles.network import find_logits
from .._kernels.profiles.trees import Forest
from .boosting import Trees
from .feature_maps import CellMap, Differences, FeatureMap, Integers, NodeMap, Rows
from .network import Layers

# A grid is coarse if a cell holds at least this many pixels.
COARSE_PIXELS = 4
# The kernel takes hidden units in chunks of this many.
_CHUNK = 48
# A lead must exceed the trees' greatest gain by this, which is far more than their sums are rounded by.
_SLACK = np.float32(1e-3)


class Model(NamedTuple):
    """A fitted network and its trees. Both take columns that are squashed by `centre` and `reach`."""

    centre: Floats
    reach: Floats
    layers: Layers
    trees: Trees


class _Grid(NamedTuple):
    """The maps on one grid, their columns among all, and the indices of all its cells."""

    maps: Sequence[CellMap]
    columns: Integers
    cells: Integers


class MapLogits:
    """A model on one window of each transformer. It may be called from several threads at once."""

    def __init__(self, model: Model, windows: Sequence[Rows], only_best: bool) -> None:
        self.model, self.only_best = model._replace(layers=_in_chunks(model.layers)), only_best
        self.maps = [each for rows in windows for each in rows.maps]
        # Each map's window, and its columns among all.
        self.windows = [window for window, rows in enumerate(windows) for _ in rows.maps]
        widths = [each.width for each in self.maps]
        self.columns = np.split(np.arange(sum(widths)), np.cumsum(widths[:-1]))
        on_nodes = np.repeat([isinstance(each, NodeMap) for each in self.maps], widths)
        self.inputs = np.flatnonzero(~on_nodes & ~np.repeat(list(map(_is_coarse, self.maps)), widths))
        self.grids = [self._coarse_grids(window) for window in range(len(windows))]

        trees = _unsquashed_trees(model)
        is_late = on_nodes[trees.columns].sum(axis=1) > 0
        early, late = trees.subset(~is_late), trees.subset(is_late)
        self.early_trees, self.late_trees = Forest(*early), Forest(*late)
        self.gains = np.array([trees.greatest_gains(), late.greatest_gains()]) + _SLACK
        for_network = self._needed(self.inputs)
        self.network_reads, self.early_reads, self.late_reads = (
            [np.flatnonzero(is_read[own]) for own in self.columns]
            for is_read in (
                for_network,
                self._needed(early.columns) & ~for_network,
                self._needed(late.columns),
            )
        )

    def __call__(self, pixels: Sequence[Integers], is_exact: NDArray[np.bool_]) -> Floats:
        """The logits of the same pixels in each window. With `only_best`, only the exact need be whole."""
        _, bias, class_weights, class_bias = self.model.layers
        is_open = is_exact | (not self.only_best)
        logits = np.empty((len(is_open), len(class_bias)), np.float32)
        find_logits(
            features=self._readers(pixels, self.network_reads),
            inputs=self._inputs(self.inputs, self.inputs),
            sums=self._sums(pixels),
            bias=bias,
            class_weights=class_weights.T.copy(),
            class_bias=class_bias,
            tree_features=self._readers(pixels, self.early_reads),
            trees=self.early_trees,
            gains=self.gains,
            is_open=is_open.view(np.uint8),
            logits=logits,
        )
        places = np.flatnonzero(is_open)
        self.late_trees.add_scores(
            self._readers([own[places] for own in pixels], self.late_reads), places, logits
        )
        return logits

    def _needed(self, columns: NDArray[np.integer]) -> NDArray[np.bool_]:
        """Which columns must be read to have these."""
        is_needed = np.zeros(len(self.model.centre), bool)
        is_needed[columns] = True
        for each, own in zip(self.maps, self.columns, strict=True):
            if isinstance(each, Differences) and is_needed[own].any():
                is_needed[own[0] + np.array([each.first, *each.others])] |= np.r_[True, is_needed[own]]
        return is_needed

    def _readers(self, pixels: Sequence[Integers], reads: list[Integers]) -> list[Reader]:
        return [
            each.reader(pixels[window], own) if len(own) else Reader(each.width)
            for each, window, own in zip(self.maps, self.windows, reads, strict=True)
        ]

    def _inputs(self, columns: Integers, in_tile: Integers | None = None) -> Inputs:
        centre, reach, layers, _ = self.model
        in_tile = np.arange(len(columns)) if in_tile is None else in_tile
        return Inputs(in_tile, centre[columns], reach[columns], layers.hidden_weights[columns])

    def _coarse_grids(self, window: int) -> list[_Grid]:
        """A window's coarse maps, by grid, from the finest."""
        groups = defaultdict(list)
        for each, own, columns in zip(self.maps, self.windows, self.columns, strict=True):
            if own == window and isinstance(each, CellMap) and _is_coarse(each):
                groups[tuple(each.shifts)].append((each, columns))
        return [
            _Grid(maps, np.concatenate(columns), np.arange(maps[0].cells[..., 0].size))
            for maps, columns in (zip(*groups[shifts], strict=True) for shifts in sorted(groups))
        ]

    def _sums(self, pixels: Sequence[Integers]) -> list[Reader]:
        """The readers of what nodes and coarse grids give to the hidden units."""
        sums: list[Reader] = [
            NodeSums(each.table, each.node_map.reshape(-1), pixels[window], self._inputs(columns))
            for each, window, columns in zip(self.maps, self.windows, self.columns, strict=True)
            if isinstance(each, NodeMap)
        ]
        for grids, own in zip(self.grids, pixels, strict=True):
            if grids:
                sums += self._grid_sums(grids, grids[0].maps[0].shape, 0, own)
        return sums

    def _grid_sums(
        self, grids: list[_Grid], shape: tuple[int, ...], shifts: Integers | int, at: Integers
    ) -> list[Reader]:
        """The sums of these grids at some cells of a finer one. Each grid's are carried to the one before."""
        if not grids:
            return []
        (maps, columns, cells), *others = grids
        tables: list[Reader] = [
            Table(each.cells.reshape(-1, each.width), np.arange(each.width)) for each in maps
        ]
        coarser = self._grid_sums(others, maps[0].cells.shape[:-1], maps[0].shifts, cells)
        return [
            CellSums(
                tables, self._inputs(columns), coarser, np.array(shape, np.intp), maps[0].shifts - shifts, at
            )
        ]


def _is_coarse(each: FeatureMap) -> bool:
    # Sums are kept for whole lines of cells, and in a signal those would take more memory than its maps.
    return isinstance(each, CellMap) and len(each.shape) > 1 and 2 ** int(each.shifts.sum()) >= COARSE_PIXELS


def _in_chunks(layers: Layers) -> Layers:
    """With idle hidden units, up to a whole number of chunks."""
    weights, bias, class_weights, class_bias = layers
    none, idle = (0, 0), (0, -len(bias) % _CHUNK)
    return Layers(
        np.pad(weights, (none, idle)), np.pad(bias, idle), np.pad(class_weights, (idle, none)), class_bias
    )


def _unsquashed_trees(model: Model) -> Trees:
    """The same trees on the columns as they are. Thresholds are rounded down, which changes no answer."""
    columns, squashed = model.trees.columns, model.trees.thresholds.astype(float).clip(-1, 1)
    with np.errstate(divide="ignore", over="ignore"):
        exact = model.centre[columns] + model.reach[columns] * squashed / (1 - abs(squashed))
        nearest = exact.astype(np.float32)
    return model.trees._replace(thresholds=np.where(nearest > exact, np.nextafter(nearest, -np.inf), nearest))
