"""The displays of objects, judged by what their artists hold and by the pixels that they render."""

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from sklearn.exceptions import NotFittedError

from sklearn_areascale import FuzzyCMeans, SizeSegmenter
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.plot import OutlineDisplay, SizeDistributionDisplay
from sklearn_areascale.plot._drawing import COLOURS

IMAGE, TRUTH = make_coins((80, 100), areas=(60, 250), counts=(5, 3), random_state=0)
SEGMENTER = SizeSegmenter(spacing=0.5).fit(IMAGE)
SQUARES = np.zeros((20, 30), int)
SQUARES[2:8, 2:8], SQUARES[10:18, 12:20] = 1, 2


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
        OutlineDisplay.from_estimator(FuzzyCMeans(), IMAGE)
    with pytest.raises(NotFittedError):
        SizeDistributionDisplay.from_estimator(SizeSegmenter())
