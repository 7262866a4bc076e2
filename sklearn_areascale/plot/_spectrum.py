"""The size spectra of textures, and which of their features tell classes apart."""

import re
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from ._drawing import COLOURS, add_legend, class_colours, class_names, label_areas, make_panels

FEATURE_NAME = re.compile(
    r"(?P<source>[a-z]+)_(?P<polarity>top|bottom)_area(?P<area>\d+)_(?P<attribute>\w+)$"
)


class SpectrumDisplay:
    """The size spectrum of textures and, given classes, which sizes and attributes tell them apart.

    The spectrum is the ``volume`` feature of each size, with a panel for each polarity. Each line is a
    class's mean, over channels too, in a band of one standard deviation. The last panel shows how much of a
    feature's variance lies between classes, taking the best of the features that share a size and an
    attribute. Make one with :meth:`from_estimator`.

    Parameters
    ----------
    features : array-like of shape (n_images, n_features)
        Rows from :class:`~sklearn_areascale.HatFeatures` with spectrum pooling.
    feature_names : sequence of str
        Their names, from ``get_feature_names_out``.
    y : array-like of shape (n_images,), default=None
        Each image's class. None draws one spectrum, of all the images.
    display_labels : sequence or dict, default=None
        Names for the classes, in sorted order; or a dict from class to name.

    Attributes
    ----------
    lines_ : ndarray of matplotlib Line2D, shape (n_polarities, n_classes)
        The spectra.
    separation_ : matplotlib AxesImage or None
        The shares of variance, attribute by size, if there are several classes.
    legend_ : matplotlib Legend or None
        The key to the classes, unless there are more than 8.
    axes_ : ndarray of matplotlib Axes
        The panels.
    figure_ : matplotlib Figure
        The figure that holds them.

    Examples
    --------
    >>> from skimage.data import brick
    >>> from sklearn_areascale import HatFeatures
    >>> from sklearn_areascale.plot import SpectrumDisplay
    >>> display = SpectrumDisplay.from_estimator(HatFeatures().fit([brick()]), [brick()])
    >>> [ax.get_title() for ax in display.axes_]
    ['Top hats', 'Bottom hats']
    """

    def __init__(
        self,
        features: ArrayLike,
        feature_names: Sequence[str],
        *,
        y: ArrayLike | None = None,
        display_labels: Any = None,
    ) -> None:
        self.features = features
        self.feature_names = feature_names
        self.y = y
        self.display_labels = display_labels

    def plot(self, ax: Any = None) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes or array of them, default=None
            One axes for each panel, or one subplot to divide. None makes a new figure.

        Returns
        -------
        SpectrumDisplay
            The display itself.
        """
        features = check_array(self.features, input_name="features")
        y = np.zeros(len(features), int) if self.y is None else column_or_1d(self.y)
        check_classification_targets(y)
        check_consistent_length(features, y)
        check_consistent_length(features.T, self.feature_names)
        matches = {column: FEATURE_NAME.search(name) for column, name in enumerate(self.feature_names)}
        parts = {column: match.groupdict() for column, match in matches.items() if match}
        volumes = {c: p for c, p in parts.items() if (p["source"], p["attribute"]) == ("image", "volume")}
        if not volumes:
            raise ValueError('These features have no size spectrum: use HatFeatures(pooling="spectrum").')
        classes, codes = np.unique(y, return_inverse=True)
        names = class_names(classes, self.display_labels)
        polarities = list(dict.fromkeys(part["polarity"] for part in volumes.values()))

        self.axes_ = make_panels(ax, len(polarities) + (len(classes) > 1), (4, 4.4))
        self.figure_ = self.axes_[0].figure
        lines = []
        for panel, polarity in zip(self.axes_, polarities, strict=False):
            areas = {c: int(part["area"]) for c, part in volumes.items() if part["polarity"] == polarity}
            lines.append(_draw_spectra(panel, features, areas, codes, class_colours(classes)))
            panel.set_title(f"{polarity.capitalize()} hats")
        self.lines_ = np.array(lines)
        self.legend_ = self.separation_ = None
        if self.y is not None and len(classes) <= len(COLOURS):
            self.legend_ = add_legend(self.axes_[0], lines[0], names)
        if len(classes) > 1:
            self.separation_ = _draw_separation(self.axes_[-1], _share_between(features, codes), parts)
        return self

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: ArrayLike | None = None, *, display_labels: Any = None, ax: Any = None
    ) -> Self:
        """Compute the features of some images, and draw them.

        Parameters
        ----------
        estimator : HatFeatures
            The fitted transformer, with spectrum pooling. Of a Pipeline, pass that step.
        X : images
            One image or many, as ``transform`` takes them.
        y, display_labels
            As in :class:`SpectrumDisplay`.
        ax : matplotlib Axes or array of them, default=None
            As in :meth:`plot`.

        Returns
        -------
        SpectrumDisplay
            The display, drawn.
        """
        if not hasattr(estimator, "transform"):
            raise TypeError(
                f"estimator must be a HatFeatures, not {type(estimator).__name__}. Of a Pipeline, pass that "
                "step: pipeline[0]."
            )
        features = estimator.transform(X)
        return cls(features, estimator.get_feature_names_out(), y=y, display_labels=display_labels).plot(ax)


def _draw_spectra(
    ax: Any, features: NDArray[Any], areas: dict[int, int], codes: NDArray[np.intp], colours: NDArray[Any]
) -> list[Any]:
    """A line for each class. `areas` gives the size of each column to draw."""
    sizes = sorted(set(areas.values()))
    spectra = np.column_stack(
        [features[:, [c for c in areas if areas[c] == size]].mean(axis=1) for size in sizes]
    )
    lines = []
    for code, colour in enumerate(colours):
        mean, deviation = spectra[codes == code].mean(axis=0), spectra[codes == code].std(axis=0)
        lines += ax.plot(sizes, mean, color=colour, marker="os^Dv<>P"[code % 8], markersize=4)
        ax.fill_between(sizes, mean - deviation, mean + deviation, color=colour, alpha=0.15, linewidth=0)
    ax.set(xscale="log", ylabel="Volume (square root)")
    label_areas(ax.xaxis)
    return lines


def _share_between(features: NDArray[Any], codes: NDArray[np.intp]) -> NDArray[np.float64]:
    """For each column, the variance of the class means over the whole variance; 0 if it is constant."""
    means = np.array([features[codes == code].mean(axis=0) for code in range(codes.max() + 1)])
    varies = np.ptp(features, axis=0) > 0
    return np.divide(means[codes].var(axis=0), features.var(axis=0), out=np.zeros(len(varies)), where=varies)


def _draw_separation(ax: Any, shares: NDArray[np.float64], parts: dict[int, dict[str, str]]) -> Any:
    attributes = list(dict.fromkeys(part["attribute"] for part in parts.values()))
    areas = sorted({int(part["area"]) for part in parts.values()})
    table = np.full((len(attributes), len(areas)), np.nan)
    for column, part in parts.items():
        cell = attributes.index(part["attribute"]), areas.index(int(part["area"]))
        table[cell] = np.fmax(table[cell], shares[column])
    image = ax.imshow(table, cmap="cividis", vmin=0, vmax=1, aspect="auto")
    ax.set_xticks(range(len(areas)), [f"{area:,}" for area in areas], rotation=90)
    ax.set_yticks(range(len(attributes)), [name.replace("_", " ") for name in attributes], fontsize="small")
    ax.set(xlabel="Area (pixels)", title="What tells the classes apart")
    ax.figure.colorbar(
        image, cax=ax.inset_axes((1.03, 0, 0.05, 1)), label="Share of variance between classes"
    )
    return image
