"""split_objects parts what has a neck, and nothing else."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage

from sklearn_areascale.metrics import object_f1
from sklearn_areascale.morphology import split_objects

from .test_label_objects import balls

ROWS, COLUMNS = np.indices((160, 160))


@pytest.mark.parametrize("radius", [8, 15, 60])
@pytest.mark.parametrize("distance", [1.5, 1.9])
def test_touching_discs_come_apart(radius, distance):
    steps = distance * np.array([(0, 0), (0, 1), (0.87, 1.5), (1.87, 1.5)]) + 1.3
    truth = balls((7 * radius, 6 * radius), radius * steps, radius)
    assert object_f1(truth, split_objects(truth > 0), iou=0.7) == 1


def test_thick_slices_need_their_spacing():
    truth = balls((12, 30, 30), [(14, 15, 15), (32, 15, 15)], 12, spacing=(4, 1, 1))
    assert object_f1([truth], [split_objects(truth > 0, spacing=(2, 0.5, 0.5))], iou=0.8) == 1


@pytest.mark.parametrize("width", [0.7, 1.2, 2.5, 6, 14])
@pytest.mark.parametrize("angle", [0, 0.2, 0.5, np.pi / 4])
def test_rods_and_arcs_stay_whole(width, angle):
    along = (ROWS - 80) * np.sin(angle) + (COLUMNS - 80) * np.cos(angle)
    across = (ROWS - 80) * np.cos(angle) - (COLUMNS - 80) * np.sin(angle)
    rod = np.hypot((np.abs(along) - 55).clip(0), across) < width
    arc = (np.abs(np.hypot(along, across) - 55) < width) & (across > -20)
    assert split_objects(rod).max() == split_objects(arc).max() == 1


@pytest.mark.parametrize("shape", [(200,), (60, 70), (20, 21, 22), (5, 6, 7, 8)], ids=str)
def test_no_pixel_is_deleted_and_no_objects_are_joined(shape):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), 2)
    labels = 1000 * np.digitize(noise, np.quantile(noise, [0.3, 0.6]))
    pieces = split_objects(labels)
    assert_array_equal(pieces > 0, labels > 0)
    assert np.unique(pieces + labels * pieces.size).size == pieces.max() + 1
    assert (np.diff(np.unique(pieces, return_index=True)[1][1:]) > 0).all()


def test_masked_pixels_are_background():
    pair = balls((60, 90), [(30, 30), (30, 56)], 16) > 0
    assert_array_equal(split_objects(np.ma.MaskedArray(np.where(pair, 1, -1), ~pair)), split_objects(pair))
    assert not split_objects(np.zeros((4, 4))).any() and split_objects(np.ones((4, 4))).all()


@pytest.mark.parametrize("value", [0.3, -1])
def test_what_is_no_label_is_refused(value):
    with pytest.raises(ValueError, match=f"whole numbers from 0 up, but has {value}"):
        split_objects(np.array([[0, value]]))
