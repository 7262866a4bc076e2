"""The displays of objects, judged by what their artists hold and by the pixels that they render."""

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from scipy.ndimage import distance_transform_edt
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from sklearn_areascale import AOCScaleSpace, FuzzyCMeans, SizeSegmenter
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.plot import OutlineDisplay, SizeDistributionDisplay
from sklearn_areascale.plot._drawing import COLOURS

IMAGE, TRUTH = make_coins((80, 100), areas=(60, 250), counts=(5, 3), random_state=0)
SEGMENTER = SizeSegmenter(spacing=0.5).fit(IMAGE)
SQUARES = np.zeros((20, 30), int)
SQUARES[2:8, 2:8], SQUARES[10:18, 12:20] = 1, 2
# Two small objects and a large one, in a row, with no background between them.
ROW = np.zeros((20, 30), int)
ROW[4:12, 2:8], ROW[4:12, 8:14], ROW[4:16, 14:28] = 1, 2, 3


class Finder(BaseEstimator):
    """Predicts the image itself."""

    def __init__(self, spacing=None, channel_axis=None):
        self.spacing = spacing
        self.channel_axis = channel_axis

    def predict(self, X):
        return list(X)


class Sorter(Finder):
    """Sorts the objects of ROW by size."""

    edges_ = (100,)

    def predict(self, X):
        return [np.array([0, 1, 1, 2])[image] for image in X]

    def predict_objects(self, X):
        return list(X)


def legend(display):
    return [text.get_text() for text in display.legend_.get_texts()]


def colour_at(display, row, column):
    display.figure_.canvas.draw()
    screen = np.asarray(display.figure_.canvas.buffer_rgba())
    x, y = display.ax_.transData.transform((column, row))
    return pytest.approx(screen[len(screen) - int(y), int(x), :3] / 255, abs=0.01)


def test_the_histogram_counts_each_class_on_its_side_of_the_edge():
    display = SizeDistributionDisplay.from_estimator(SEGMENTER, unit="µm")
    (edge,), (line,) = SEGMENTER.edges_, display.edge_lines_
    assert line.get_xdata()[0] == edge and display.ax_.get_xlabel() == "Area (µm²)"
    assert [bars.datavalues.sum() for bars in display.bars_] == [5, 3]
    assert [{bar.get_x() > edge for bar in bars if bar.get_height()} for bars in display.bars_] == [
        {False},
        {True},
    ]
    assert legend(display) == [f"under {edge:.3g} (n = 5)", f"from {edge:.3g} (n = 3)"]


@pytest.mark.parametrize(
    ("labels", "options", "areas", "xlabel"),
    [
        (SQUARES * 10**9, {}, [36, 64], "Area (pixels)"),
        (np.ma.masked_equal(SQUARES, 1), {"spacing": (1, 2)}, [128], "Area (spacing units²)"),
        ([SQUARES] * 2, {"spacing": 0.5, "unit": "$\\x$"}, [9, 16], "Volume ($\\x$³)"),
        (0 * SQUARES, {}, [], "Area (pixels)"),
    ],
)
def test_the_histogram_of_a_label_image(labels, options, areas, xlabel):
    display = SizeDistributionDisplay.from_predictions(labels, **options)
    display.figure_.canvas.draw()
    assert list(display.areas) == areas and display.ax_.get_xlabel() == xlabel
    assert display.bars_[0].datavalues.sum() == len(areas)


def test_outlines_leave_the_inside_and_the_outside_visible():
    display = OutlineDisplay.from_predictions(SQUARES > 0, SQUARES)
    assert colour_at(display, 2, 4) == to_rgb(COLOURS[1]) == colour_at(display, 10, 15)
    assert colour_at(display, 4, 4) == (1, 1, 1) and colour_at(display, 1, 4) == (0, 0, 0)
    assert display.legend_ is None


def test_classes_get_their_own_colours_and_names():
    display = OutlineDisplay.from_predictions(SQUARES > 0, SQUARES, display_labels=["small", "large"])
    assert colour_at(display, 10, 15) == to_rgb(COLOURS[2]) and legend(display) == ["small", "large"]
    display = OutlineDisplay.from_estimator(SEGMENTER, IMAGE, unit="mm")
    assert legend(display) == [f"{word} {SEGMENTER.edges_[0]:.3g} mm²" for word in ("under", "from")]
    assert np.mean(display.labels == TRUTH) > 0.99


@pytest.mark.parametrize("offset", [0, 2**62])
def test_objects_that_touch_are_outlined_in_different_colours(offset):
    display = OutlineDisplay.from_predictions(ROW > 0, np.where(ROW, ROW + offset, 0))
    assert colour_at(display, 8, 8) == to_rgb(COLOURS[1]) == colour_at(display, 8, 13)
    assert colour_at(display, 8, 7) == to_rgb(COLOURS[4]) == colour_at(display, 8, 14)


@pytest.mark.parametrize("seed", range(3))
def test_no_neighbours_in_a_mosaic_share_a_colour(seed):
    rng = np.random.default_rng(seed)
    nearest = distance_transform_edt(rng.random((90, 90)) > 0.02, return_distances=False, return_indices=True)
    cells = 1 + np.ravel_multi_index(nearest, (90, 90))
    drawn = np.asarray(OutlineDisplay.from_predictions(cells, cells).outlines_.get_array())
    for labels, colours in ((cells, drawn), (cells.T, drawn.swapaxes(0, 1))):
        touch = labels[1:] != labels[:-1]
        one, other = colours[1:][touch], colours[:-1][touch]
        assert one[:, 3].all() and other[:, 3].all() and (one != other).any(axis=1).all()


def test_any_estimator_of_label_images_can_be_drawn():
    display = OutlineDisplay.from_estimator(Finder(), np.ma.masked_equal(ROW, 3))
    assert colour_at(display, 8, 7) == to_rgb(COLOURS[1]) and colour_at(display, 8, 8) == to_rgb(COLOURS[4])
    assert display.legend_ is None and not len(display.ax_.get_xticks())
    assert not OutlineDisplay.from_estimator(Finder(), 0 * ROW).outlines_.get_array().any()
    pixels = make_pipeline(AOCScaleSpace((0, 2)), DecisionTreeClassifier()).fit(ROW, ROW.ravel())
    assert legend(OutlineDisplay.from_estimator(pixels, ROW)) == ["1", "2", "3"]


@pytest.mark.parametrize("estimator", [Sorter(), make_pipeline(FunctionTransformer(), Sorter())])
def test_objects_of_one_class_are_parted_and_keep_its_colour(estimator):
    display = OutlineDisplay.from_estimator(estimator, ROW)
    assert colour_at(display, 8, 7) == to_rgb(COLOURS[1]) == colour_at(display, 8, 8)
    assert colour_at(display, 8, 14) == to_rgb(COLOURS[2])
    assert legend(display) == ["under 100 pixels", "from 100 pixels"]


def test_spacing_sets_the_proportions_and_the_ticks():
    display = OutlineDisplay.from_estimator(Finder(spacing=(0.6, 0.2)), ROW, unit="µm")
    assert colour_at(display, 8, 8) == to_rgb(COLOURS[1])
    width, height = np.abs(np.diff(display.ax_.transData.transform([(0, 0), (1, 1)]), axis=0)[0])
    assert height / width == pytest.approx(3)
    assert (display.ax_.get_xlabel(), display.ax_.get_ylabel()) == ("x (µm)", "y (µm)")
    for axis, side in ((display.ax_.yaxis, 0.6), (display.ax_.xaxis, 0.2)):
        ticks = {
            text.get_text(): at for text, at in zip(axis.get_ticklabels(), axis.get_ticklocs(), strict=True)
        }
        assert ticks["4"] == pytest.approx(4 / side)


def test_bad_input_is_refused_with_its_cause():
    with pytest.raises(ValueError, match="no spacing"):
        SizeDistributionDisplay.from_predictions(SQUARES, unit="µm")
    with pytest.raises(ValueError, match="from_predictions"):
        SizeDistributionDisplay(SQUARES).plot()
    with pytest.raises(ValueError, match="must hold integers"):
        OutlineDisplay.from_predictions(SQUARES, SQUARES / 2)
    with pytest.raises(ValueError, match="but the image has shape"):
        OutlineDisplay.from_predictions(IMAGE, SQUARES)
    with pytest.raises(TypeError, match="must be a SizeSegmenter"):
        SizeDistributionDisplay.from_estimator(FuzzyCMeans())
    with pytest.raises(TypeError, match="must have a predict method"):
        OutlineDisplay.from_estimator(SQUARES, IMAGE)
    with pytest.raises(ValueError, match="objects has shape"):
        OutlineDisplay.from_predictions(SQUARES, SQUARES, objects=TRUTH)
    with pytest.raises(ValueError, match="no spacing"):
        OutlineDisplay.from_predictions(SQUARES, SQUARES, unit="µm")
    with pytest.raises(ValueError, match="spacing must be one number"):
        OutlineDisplay.from_predictions(SQUARES, SQUARES, spacing=(1, 2, 3))
    with pytest.raises(NotFittedError):
        OutlineDisplay.from_estimator(SizeSegmenter(), IMAGE)
    with pytest.raises(NotFittedError):
        SizeDistributionDisplay.from_estimator(SizeSegmenter())
