"""How candidates overlap, and how their outlines move, against literal definitions."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from sklearn_areascale.morphology._objects import candidates as module
from sklearn_areascale.morphology._objects import outlines
from sklearn_areascale.morphology._objects.candidates import MOST_OVERLAP, Canvas, join, keep_regions
from sklearn_areascale.morphology._objects.nodes import octaves, regions
from sklearn_areascale.morphology._objects.nodes.features import describe
from sklearn_areascale.morphology._objects.nodes.levels import Levels

from .test_regions import CASES, masks, random_octave

SHAPES = pytest.mark.parametrize("shape", [(201,), (49, 37), (81, 5, 5)])


@pytest.fixture(autouse=True)
def read_small_candidates_whole(monkeypatch):
    monkeypatch.setattr(module, "N_SAMPLES", 256)


def small_candidates(shape):
    """Some of two octaves, small enough to be read whole, with their flat masks on the canvas."""
    rng = np.random.default_rng(0)
    levels = ndimage.gaussian_filter(rng.normal(size=shape), 1.5).astype(np.float32)
    both = octaves.make_octaves(Levels(levels, levels), None, np.ones(len(shape)))[:2]
    canvas, parts, cells = Canvas(shape, [octave.block for octave in both]), [], []
    for octave, source in product(both, regions.SOURCES[1::2]):
        found = regions.component_regions(octave, source, 1, 2)[0]
        described = describe(octave, found, both[0])
        is_kept = (described.n_pixels * np.prod(octave.block) <= 128) & (
            rng.random(len(described.sign)) < 0.6
        )
        parts.append(keep_regions(canvas, octave.number, found, is_kept, described))
        for mask in (
            np.kron(mask, np.ones(octave.block, bool))
            for mask, kept in zip(masks(found), is_kept, strict=True)
            if kept
        ):
            cells.append(np.pad(mask, [(0, n) for n in np.subtract(canvas.shape, mask.shape)]).ravel())
    candidates = join(parts)
    assert set(candidates.octave) == {0, 1}
    return candidates, np.array(cells), rng.random(len(cells), np.float32)


@SHAPES
def test_the_best_are_chosen_unless_better_ones_hold_them(shape):
    candidates, cells, scores = small_candidates(shape)
    rows, labels = [], np.zeros(cells.shape[1], int)
    for row in np.argsort(-scores):
        if scores[row] > 0.2 and np.mean(labels[cells[row]] > 0) <= MOST_OVERLAP:
            rows.append(row)
            labels[cells[row] & (labels == 0)] = len(rows)
    assert_array_equal(candidates.area, cells.sum(axis=1))
    for got, expected in zip(candidates.choose(scores, scores > 0.2), (rows, labels), strict=True):
        assert_array_equal(got, expected)


@SHAPES
def test_rivals_are_those_ranked_far_enough_below(shape):
    candidates, cells, scores = small_candidates(shape)
    rank, scores = np.log(candidates.area), np.rint(255 * scores) / 255
    best, is_painted = np.zeros(cells.shape[1]), np.zeros(len(cells), bool)
    for row in np.argsort(rank, kind="stable"):
        is_painted[row] = (scores[row] - best[cells[row]]).clip(0).mean() > module.LEAST_GAIN
        best = np.maximum(best, cells[row] * scores[row] * is_painted[row])
    assert 0 < is_painted.mean() < 1
    best = [
        (cells[:, own] * (scores * is_painted * (rank < at - 0.4))[:, None]).max(axis=0)
        for own, at in zip(cells, rank, strict=True)
    ]
    assert_allclose(
        candidates.rivals(scores, rank, 0.4), [(each.mean(), each.max()) for each in best], atol=1e-5
    )


@SHAPES
def test_overlaps_with_a_label_image(shape):
    candidates, cells, scores = small_candidates(shape)
    labels = candidates.choose(scores, scores > 0.5)[1]
    objects = labels == np.arange(1, labels.max() + 1)[:, None]
    for own, label, iou, shares in zip(cells, *candidates.overlaps(labels, 128), strict=True):
        common = (objects & own).sum(axis=1)
        clump = objects[2 * common > objects.sum(axis=1)].any(axis=0)
        best = objects[label - 1] & (label > 0)
        assert (best & own).sum() == common.max()
        assert_allclose(iou, (best & own).sum() / (best | own).sum(), atol=1e-5)
        expected = [
            common.max() / own.sum(),
            common.sum() / own.sum(),
            (clump & own).sum() / (clump | own).sum(),
        ]
        assert_allclose(shares, expected, atol=1e-5)


@SHAPES
def test_means_of_a_map(shape):
    candidates, cells, _ = small_candidates(shape)
    values = np.random.default_rng(0).random(shape)
    assert_allclose(
        candidates.means(values), cells @ candidates.canvas.extend(values) / cells.sum(axis=1), atol=1e-5
    )


def literal_moves(labels, levels, valid, signs, reaches, is_unsettled):
    def near(pixel, reach, n_axes):
        steps = (
            step
            for step in product(range(-reach, reach + 1), repeat=labels.ndim)
            if np.count_nonzero(step) <= n_axes and (np.abs(step) <= reaches).all()
        )
        places = (np.add(pixel, step) for step in steps)
        return [
            tuple(at) for at in places if at.min() >= 0 and (at < labels.shape).all() and valid[tuple(at)]
        ]

    moved = labels.copy()
    for pixel in filter((valid & is_unsettled).__getitem__, np.ndindex(labels.shape)):
        beside = [labels[at] for at in near(pixel, 1, 1)]
        if min(beside) == 0 < (label := labels[pixel] or max(beside)):
            window = near(pixel, outlines.REACH, labels.ndim)
            inner, outer = (
                np.array([signs[label] * levels[at] for at in window if labels[at] == side])
                for side in (label, 0)
            )
            n, step = len(inner) + len(outer), max(inner.mean() - outer.mean(), 0)
            variance = (len(inner) * inner.var() + len(outer) * outer.var()) / n
            votes = len(inner) - len(outer) + (-1 if labels[pixel] else 1)
            pull = outlines.STIFFNESS * variance * votes / n
            pull += step * (signs[label] * levels[pixel] - outer.mean() - outlines.SHARE * step)
            moved[pixel] = label * (pull > 0) if pull else labels[pixel]
    return moved


@CASES
def test_outlines_move_as_defined(shape, seed, monkeypatch):
    monkeypatch.setattr(outlines, "_BLOCK", 64)
    monkeypatch.setattr(outlines, "N_MOVES", 2)
    octave, signs = random_octave(shape, seed), np.float32([0, 1, -1, 0])
    valid = np.ones(shape, bool) if octave.valid is None else octave.valid
    expected = labels = np.random.default_rng(seed).integers(-3, 4, shape, np.int32).clip(0) * valid
    octave = octave._replace(sides=octave.sides**3)
    reaches, is_unsettled = np.rint(2 * octave.sides.min() / octave.sides), True
    cross = ndimage.generate_binary_structure(len(shape), 1)[
        *(np.s_[:] if n else np.s_[1:2] for n in reaches)
    ]
    cross[*np.array(cross.shape) // 2] = False
    for _ in range(2):
        levels, before = octave.maps[..., octaves.FINE].astype(float), expected
        expected = literal_moves(before, levels, valid, signs, reaches, is_unsettled)
        is_unsettled = ndimage.binary_dilation(expected != before, cross)
    assert_array_equal(outlines.move_outlines(labels, octave, signs), expected)
