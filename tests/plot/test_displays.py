"""The displays, judged by what their artists hold and by the pixels that they render."""

import io
import pickle
import subprocess
import sys
import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from sklearn_areascale import (
    AOCScaleSpace,
    FuzzyCMeans,
    GranulometrySampler,
    ICMSegmenter,
    PixelClassifier,
    plot,
)
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.morphology import area_scale_space, hat_scale_space

IMAGE, LABELS = make_coins((60, 80), areas=(60, 250), random_state=0)
MASK = np.indices(IMAGE.shape).sum(axis=0) < 20
MASKED = np.ma.MaskedArray(np.where(MASK, np.nan, IMAGE), MASK)
COLOUR = np.dstack([IMAGE, IMAGE // 2, 255 - IMAGE])
SIGNAL = np.array([0, 0, 2, 5, 3, 6, 2, 0, 0])


def render(display):
    display.figure_.canvas.draw()
    return np.asarray(display.figure_.canvas.buffer_rgba())


def legend_texts(legend):
    return [text.get_text() for text in legend.get_texts()]


@pytest.mark.parametrize("image", [IMAGE, MASKED, IMAGE > 120], ids=["grey", "masked", "bool"])
def test_scale_space_shows_each_scale_on_one_grey_scale(image):
    scales = (100, 0, 400)
    display = plot.ScaleSpaceDisplay.from_image(image, scales, order="close-open", connectivity=2)
    expected = area_scale_space(image, scales, order="close-open", connectivity=2)
    for artist, values in zip(display.artists_, expected, strict=True):
        assert_array_equal(artist.get_array().filled(-1), np.ma.filled(values.astype(float), -1))
        assert artist.get_clim() == (image.min(), image.max())
    assert [ax.get_title() for ax in display.axes_] == ["Scale 100", "Scale 0", "Scale 400"]


def test_scale_space_of_colour_signals_and_table_rows():
    planes = np.ma.MaskedArray(np.moveaxis(COLOUR, -1, 0), [MASK] * 3)
    rgba = plot.ScaleSpaceDisplay.from_image(planes, (0, 9), channel_axis=0).artists_[0].get_array()
    assert_array_equal(rgba[..., 3], ~MASK)
    assert_allclose(
        rgba[~MASK, :3], (COLOUR[~MASK] - planes.min()) / (planes.max() - planes.min()), atol=1e-6
    )
    line = plot.ScaleSpaceDisplay.from_image(SIGNAL, (2,)).artists_[0]
    assert_array_equal(line.get_ydata(), [0, 0, 2, 3, 3, 3, 2, 0, 0])
    flattened = AOCScaleSpace((0,), image_shape=IMAGE.shape).fit(IMAGE.reshape(1, -1))
    assert_array_equal(plot.ScaleSpaceDisplay.from_estimator(flattened, IMAGE).artists_[0].get_array(), IMAGE)


@pytest.mark.parametrize("image", [np.ones((5, 5)), np.array([[np.inf, 0], [1, -np.inf]])])
def test_scale_space_of_flat_and_infinite_images(image):
    display = plot.ScaleSpaceDisplay.from_image(image, (0,))
    low, high = display.artists_[0].get_clim()
    assert -np.inf < low < high < np.inf and np.isfinite(display.artists_[0].get_array()).all()


def test_panels_go_into_the_axes_given():
    figure, axes = plt.subplots(2, 2)
    assert list(plot.ScaleSpaceDisplay.from_image(IMAGE, (0, 9), ax=axes[0]).axes_) == list(axes[0])
    room = axes[1, 0].get_position().padded(1e-9)
    for panel in plot.ScaleSpaceDisplay.from_image(IMAGE, (0, 9, 99), ax=axes[1, 0]).axes_:
        assert all(room.contains(*corner) for corner in panel.get_position().corners())
    with pytest.raises(ValueError, match="has 3 panels"):
        plot.ScaleSpaceDisplay.from_image(IMAGE, (0, 9, 99), ax=axes[0])
    assert plt.get_fignums() == [figure.number]


def test_granulometry_keeps_each_peaks_mass_at_its_area():
    curve = np.zeros(1025)
    curve[[1, 300, 1024]] = 2, 5, 3
    display = plot.GranulometryDisplay(curve).plot()
    heights, edges, _ = display.curve_.get_data()
    masses = heights * np.diff(np.log2(edges))
    assert_allclose(masses[np.searchsorted(edges, [1, 300, 1024], side="right") - 1], [2, 5, 3])
    assert masses.sum() == pytest.approx(10)
    assert display.peak_markers_ is None and display.scale_lines_ is None


def test_granulometry_marks_what_the_sampler_learnt():
    sampler = GranulometrySampler(n_classes=3).fit(MASKED)
    display = plot.GranulometryDisplay.from_image(MASKED, n_classes=3)
    assert_array_equal(display.peak_markers_.get_xdata(), sampler.peaks_)
    lines = [line[0, 0] for line in display.scale_lines_.get_segments()]
    assert lines == [scale for scale in sampler.scales_ if scale]
    assert len(plot.ScaleSpaceDisplay.from_estimator(sampler, IMAGE).axes_) == len(sampler.scales_)


@pytest.mark.parametrize("kind", ["map", "rows"])
def test_label_map_colours_each_class_and_no_masked_pixel(kind):
    labels = np.ma.masked_equal(np.array(["_table", "$small", r"$\large$"])[LABELS], "_table")
    display = plot.LabelMapDisplay.from_predictions(
        MASKED, labels if kind == "map" else labels[~MASK], alpha=1
    )
    overlay = display.overlay_.get_array()
    assert_array_equal(overlay[..., 3], ~MASK & (LABELS > 0))
    assert legend_texts(display.legend_) == [r"$\large$", "$small"]
    for label, patch in zip((2, 1), display.legend_.get_patches(), strict=True):
        assert_allclose(
            np.unique(overlay[~MASK & (label == LABELS)], axis=0), [patch.get_facecolor()], atol=1e-6
        )
    render(display)


def test_a_numbered_class_keeps_its_colour_when_another_is_absent():
    whole = plot.LabelMapDisplay.from_predictions(IMAGE, LABELS).overlay_.get_array()
    part = plot.LabelMapDisplay.from_predictions(IMAGE, np.where(LABELS == 1, 0, LABELS)).overlay_.get_array()
    assert_array_equal(part[LABELS == 2], whole[LABELS == 2])


def test_label_names():
    display = plot.LabelMapDisplay.from_predictions(IMAGE, LABELS, display_labels={0: "_none", 2: "large"})
    assert legend_texts(display.legend_) == ["_none", "1", "large"]
    assert plot.LabelMapDisplay.from_predictions(IMAGE, IMAGE).legend_ is None
    with pytest.raises(ValueError, match="2 names, but there are 3 classes"):
        plot.LabelMapDisplay.from_predictions(IMAGE, LABELS, display_labels=["a", "b"])


@pytest.mark.parametrize(("image", "channel_axis"), [(MASKED, None), (COLOUR, -1)], ids=["masked", "colour"])
def test_label_map_shows_memberships_where_there_are_any(image, channel_axis):
    scales = AOCScaleSpace((20, 120), channel_axis=channel_axis)
    model = make_pipeline(scales, FuzzyCMeans(3, random_state=0)).fit(image)
    display = plot.LabelMapDisplay.from_estimator(model, image)
    assert_allclose(display.memberships_.get_array().compressed(), model.predict_proba(image).max(axis=1))
    crisp = plot.LabelMapDisplay.from_estimator(make_pipeline(scales, KMeans(3)).fit(image), image)
    assert crisp.memberships_ is None and len(crisp.axes_) == 1


@pytest.mark.parametrize(
    "model",
    [
        PixelClassifier(AOCScaleSpace((20, 120), channel_axis=-1), FuzzyCMeans(3, random_state=0)),
        ICMSegmenter(3, channel_axis=-1, random_state=0),
    ],
)
def test_label_map_of_estimators_that_give_maps(model):
    display = plot.LabelMapDisplay.from_estimator(model.fit(COLOUR), COLOUR)
    assert_array_equal(display.labels, model.predict(COLOUR))
    assert_allclose(display.image_.get_array(), COLOUR.mean(axis=-1))


def test_label_map_knows_the_channels_that_a_classifier_learnt_from_its_label_map():
    model = PixelClassifier(AOCScaleSpace((20, 120)), DecisionTreeClassifier(), None).fit(COLOUR, LABELS)
    assert_array_equal(plot.LabelMapDisplay.from_estimator(model, COLOUR).labels, model.predict(COLOUR))


@pytest.mark.parametrize(("polarity", "sign"), [("top", 1), ("bottom", -1)])
def test_hats_on_a_signal_are_painted_under_it(polarity, sign):
    display = plot.HatDisplay.from_image(sign * SIGNAL, polarity=polarity)
    pixels = render(display)

    def colour(sample, level):
        x, y = display.ax_.transData.transform((sample, sign * level))
        return tuple(pixels[len(pixels) - int(y), int(x)])

    assert_allclose([colour(2, 1), colour(4, 2.5)], [display.hats_.to_rgba(5, bytes=True)] * 2, atol=1)
    assert_allclose([colour(3, 4), colour(5, 5.5)], [display.hats_.to_rgba(1, bytes=True)] * 2, atol=1)
    assert colour(2, 2.5) == colour(4, 4) == colour(7, 1) == (255, 255, 255, 255)


def test_hats_on_an_image_show_the_innermost_one_kept():
    image = np.ma.masked_equal([SIGNAL], 99)
    image[0, 0] = np.ma.masked

    def areas(**options):
        return plot.HatDisplay.from_image(image, **options).hats_.get_array().filled(0)[0].tolist()

    assert areas() == [0, 0, 5, 1, 5, 1, 5, 0, 0]
    assert areas(min_area=5) == [0, 0, 5, 5, 5, 5, 5, 0, 0]
    assert areas(max_area=1) == [0, 0, 0, 1, 0, 1, 0, 0, 0]


@pytest.mark.parametrize("shape", [(7,), (7, 7)])
def test_a_flat_image_has_no_hats_to_draw(shape):
    display = plot.HatDisplay.from_image(np.ones(shape))
    assert np.ma.count(display.hats_.get_array()) == 0
    render(display)


def test_scale_space_is_what_the_transformer_gives():
    sampler = GranulometrySampler(n_classes=3, channel_axis=-1).fit(COLOUR)
    drawn = plot.ScaleSpaceDisplay.from_estimator(sampler, COLOUR).scale_space
    assert_array_equal(np.moveaxis(drawn, 0, -1).reshape(IMAGE.size, -1), sampler.transform(COLOUR))


def colours_at(display, ax, rows, columns):
    """The rendered colours of the 3 x 3 screen pixels round each of these pixels of the image."""
    screen = render(display)[::-1, :, :3] / 255
    x, y = ax.transData.transform(np.column_stack([columns, rows])).astype(int).T
    return np.array([screen[y + down, x + right] for down in (-1, 0, 1) for right in (-1, 0, 1)])


@pytest.mark.parametrize("origin", ["upper", "lower"])
@pytest.mark.parametrize("kind", ["grey", "labels", "hats"])
def test_lines_one_pixel_wide_show_on_a_small_screen(kind, origin):
    image = np.zeros((1000, 1100), np.uint8)
    along = np.arange(100, 900)
    lines = [(along, 0 * along + 1003), (0 * along + 31, along), (along, along + 7)]
    for line in lines:
        image[line] = 1
    ax = plt.figure(figsize=(1.5, 1.5)).add_subplot()
    with plt.rc_context({"image.origin": origin}):
        if kind == "grey":
            display, expected = plot.ScaleSpaceDisplay([image], [0]).plot(ax), (1, 1, 1)
        elif kind == "labels":
            display = plot.LabelMapDisplay(0 * image, image).plot(ax, alpha=1)
            expected = display.legend_.get_patches()[1].get_facecolor()[:3]
        else:
            display = plot.HatDisplay.from_image(image, connectivity=2, ax=ax, cmap="autumn")
            expected = display.hats_.to_rgba(len(along))[:3]
    for line in lines:
        errors = np.abs(colours_at(display, ax, *line) - expected).max(axis=-1).min(axis=0)
        assert errors.max() < 0.65 and errors.mean() < 0.4


def test_scattered_pixels_do_not_take_over_a_shrunken_image():
    specks = np.random.default_rng(0).random((1000, 1000)) < 0.02
    display = plot.ScaleSpaceDisplay([specks], [0]).plot(plt.figure(figsize=(1.5, 1.5)).add_subplot())
    along = np.arange(100, 900)
    assert 0.01 < colours_at(display, display.axes_[0], along, along).mean() < 0.1


def test_a_large_image_is_not_copied_and_zooming_shows_its_pixels():
    image = np.random.default_rng(0).integers(0, 256, (1500, 1500), dtype=np.uint8)
    tracemalloc.start()
    display = plot.LabelMapDisplay(image, image > 127).plot(alpha=0)
    render(display)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 24 * image.size, "the overlay alone, as RGBA floats, has 32 bytes a pixel"
    ax = display.axes_[0]
    ax.set(xlim=(999.5, 1019.5), ylim=(719.5, 699.5))
    rows, columns = np.mgrid[700:720, 1000:1020].reshape(2, -1)
    assert_allclose(255 * colours_at(display, ax, rows, columns)[4, :, 0], image[rows, columns], atol=1.5)


# NumPy gives an unpickled masked array a fill value, which matplotlib then casts.
@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
@pytest.mark.parametrize("file_format", ["pdf", "svg"])
def test_a_display_can_be_pickled_moved_out_of_view_and_saved_as_vectors(file_format):
    display = plot.LabelMapDisplay(MASKED, LABELS).plot()
    figure = pickle.loads(pickle.dumps(display.figure_))
    files = [io.BytesIO(), io.BytesIO()]
    figure.savefig(files[0], format=file_format)
    figure.axes[0].set_xlim(-20, -10)
    figure.savefig(files[1], format=file_format)
    assert files[0].tell() > files[1].tell() + 1000


@pytest.mark.parametrize(
    ("draw", "error", "message"),
    [
        (lambda: plot.ScaleSpaceDisplay.from_image(COLOUR), ValueError, "channel_axis"),
        (lambda: plot.ScaleSpaceDisplay([IMAGE], (1, 2)).plot(), ValueError, "one scale for each"),
        (lambda: plot.ScaleSpaceDisplay.from_estimator(AOCScaleSpace(), IMAGE), NotFittedError, "fit"),
        (lambda: plot.ScaleSpaceDisplay.from_estimator(KMeans(), IMAGE), TypeError, "pass that step"),
        (lambda: plot.LabelMapDisplay.from_predictions(SIGNAL, SIGNAL), ValueError, "one 2-D image"),
        (lambda: plot.LabelMapDisplay.from_predictions(COLOUR, LABELS), ValueError, "channel_axis"),
        (
            lambda: plot.LabelMapDisplay.from_predictions(IMAGE, LABELS.T),
            ValueError,
            "a label for each pixel",
        ),
        (lambda: plot.GranulometryDisplay(IMAGE).plot(), ValueError, "from_image"),
        (lambda: plot.GranulometryDisplay.from_estimator(AOCScaleSpace()), TypeError, "pass that step"),
        (lambda: plot.HatDisplay.from_image(COLOUR), ValueError, "one channel"),
        (lambda: plot.HatDisplay(IMAGE).plot(), TypeError, "from_image"),
        (lambda: plot.HatDisplay(hat_scale_space(SIGNAL), keep=[0, 1, 2]).plot(), ValueError, "boolean"),
    ],
)
def test_refusals_name_the_fix_and_open_no_figure(draw, error, message):
    with pytest.raises(error, match=message):
        draw()
    assert not plt.get_fignums()


def test_without_matplotlib_only_the_displays_fail():
    code = (
        "import sys; sys.modules['matplotlib'] = None; from sklearn_areascale import plot; "
        "print('imported'); plot.HatDisplay"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "imported\n"
    assert "needs matplotlib: run `pip install matplotlib`" in result.stderr
