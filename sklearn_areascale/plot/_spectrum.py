"""The size spectra of textures, and which of their features tell classes apart."""

import re
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from .._base.steps import active_steps, leaves, unwrapped
from .._core.checks import check_count
from .._hat_features import HatFeatures
from .._texture_classifier import TextureClassifier
from ._drawing import COLOURS, add_legend, class_colours, class_names, label_areas, make_panels

FEATURE_NAME = re.compile(
    r"(?P<source>[a-z]+)_(?P<polarity>top|bottom)_area(?P<area>\d+)_(?P<attribute>\w+)$"
)
BAND_NAME = re.compile(r"fourier_period(?P<period>\d+)_(?P<attribute>\w+)$")
MARKERS = "os^Dv<>P"
PERCENTILES = (5, 25, 50, 75, 95)
# What the hats of each source and polarity are, in a reader's words.
HATS = {
    "image": {"top": "bright parts", "bottom": "dark parts"},
    "highpass": {"top": "bright detail", "bottom": "dark detail"},
    "gradient": {"top": "edges", "bottom": "calm parts"},
}


class SpectrumDisplay:
    """The size spectrum of textures and, given classes, which sizes and attributes tell them apart.

    The spectrum is the ``volume`` feature of each size, with a panel for each polarity. Each line is a
    class's mean, over channels too, in a band of one standard deviation. The next panel shows how much of a
    feature's variance lies between classes, taking the best of the features that share a size and an
    attribute. The last shows the features that separate the classes best, one for each attribute: each
    class's median, quartiles and 5th and 95th percentiles. Make one with :meth:`from_estimator`.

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
    classes : sequence, default=None
        The classes to compare, such as two that are confused. None means all.
    n_best : int, default=8
        The number of features in the last panel.

    Attributes
    ----------
    lines_ : ndarray of matplotlib Line2D, shape (n_polarities, n_classes)
        The spectra.
    separation_ : matplotlib AxesImage or None
        The shares of variance, attribute by size, if there are several classes.
    best_features_ : list of str
        The names of the features in the last panel, best first.
    spreads_ : ndarray of shape (n_best, n_classes, 5) or None
        Their percentiles in each class: 5, 25, 50, 75 and 95.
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
        classes: ArrayLike | None = None,
        n_best: int = 8,
    ) -> None:
        self.features = features
        self.feature_names = feature_names
        self.y = y
        self.display_labels = display_labels
        self.classes = classes
        self.n_best = n_best

    def plot(self, ax: Any = None) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes or array of them, default=None
            One axes for each panel, or one subplot to divide. None makes a new figure. The best features are
            left out if theirs is the only axes missing.

        Returns
        -------
        SpectrumDisplay
            The display itself.
        """
        features, codes, names, colours = self._compared()
        n_best = check_count(self.n_best, "n_best")
        matches = {column: FEATURE_NAME.search(name) for column, name in enumerate(self.feature_names)}
        parts = {column: match.groupdict() for column, match in matches.items() if match}
        volumes = _volumes(parts, self.feature_names)
        polarities = list(dict.fromkeys(part["polarity"] for part in volumes.values()))

        n_comparisons = 0 if len(names) == 1 else 1 if np.size(ax) == len(polarities) + 1 else 2
        self.axes_ = make_panels(ax, len(polarities) + n_comparisons, (4.2, 4.6))
        self.figure_ = self.axes_[0].figure
        lines = []
        for panel, polarity in zip(self.axes_, polarities, strict=False):
            areas = {c: int(part["area"]) for c, part in volumes.items() if part["polarity"] == polarity}
            lines.append(_draw_spectra(panel, features, areas, codes, colours))
            panel.set_title(f"{polarity.capitalize()} hats")
        self.lines_ = np.array(lines)
        self.legend_ = self.separation_ = self.spreads_ = None
        self.best_features_: list[str] = []
        if self.y is not None and len(names) <= len(COLOURS):
            self.legend_ = add_legend(self.axes_[0], lines[0], names)
        if n_comparisons:
            shares = _share_between(features, codes)
            self.separation_ = _draw_separation(self.axes_[len(polarities)], shares, parts)
            best = _best_columns(features, shares, self.feature_names)[:n_best]
            self.best_features_ = [str(self.feature_names[column]) for column in best]
            of_class = [features[codes == code][:, best] for code in range(len(names))]
            self.spreads_ = np.array([np.percentile(rows.T, PERCENTILES, axis=1) for rows in of_class])
            self.spreads_ = self.spreads_.transpose(2, 0, 1)
            if n_comparisons > 1:
                _draw_spreads(self.axes_[-1], self.spreads_, self.best_features_, shares[best], colours)
        return self

    def _compared(self) -> tuple[NDArray[Any], NDArray[np.intp], list[str], NDArray[Any]]:
        """The rows of the chosen classes, their places among those classes, and the names and colours."""
        features = check_array(self.features, input_name="features")
        y = np.zeros(len(features), int) if self.y is None else column_or_1d(self.y)
        check_classification_targets(y)
        check_consistent_length(features, y)
        check_consistent_length(features.T, self.feature_names)
        known = np.unique(y)
        wanted = known.tolist() if self.classes is None else np.ravel(self.classes).tolist()
        if not wanted or not set(wanted) <= set(known.tolist()):
            raise ValueError(f"classes must be some of those in y, {known.tolist()}, not {self.classes!r}.")
        chosen = np.flatnonzero([label in wanted for label in known.tolist()])
        names, kept = class_names(known, self.display_labels), np.isin(y, known[chosen])
        # Few classes get colours that are easier to tell apart.
        colours = class_colours(known)[chosen] if len(known) <= len(COLOURS) else class_colours(known[chosen])
        return features[kept], np.searchsorted(known[chosen], y[kept]), [names[at] for at in chosen], colours

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: ArrayLike | None = None,
        *,
        display_labels: Any = None,
        classes: ArrayLike | None = None,
        n_best: int = 8,
        ax: Any = None,
    ) -> Self:
        """Compute the features of some images, and draw them.

        Parameters
        ----------
        estimator : HatFeatures, TextureClassifier, Pipeline or search
            Fitted, and holding a HatFeatures with spectrum pooling. Steps before that one are applied, and
            those after it are not.
        X : images
            One image or many, as the estimator takes them.
        y, display_labels, classes, n_best
            As in :class:`SpectrumDisplay`.
        ax : matplotlib Axes or array of them, default=None
            As in :meth:`plot`.

        Returns
        -------
        SpectrumDisplay
            The display, drawn.
        """
        features, names = _hat_features(estimator, X)
        return cls(features, names, y=y, display_labels=display_labels, classes=classes, n_best=n_best).plot(
            ax
        )


def _hat_features(estimator: Any, X: Any) -> tuple[Any, Any]:
    """The rows and names from the HatFeatures within an estimator, after whatever comes before it."""
    given = type(estimator).__name__
    while True:
        estimator = unwrapped(estimator)
        if isinstance(estimator, TextureClassifier):
            images = estimator._read_images(X, reset=False).images
            estimator, X = estimator.transformer_, estimator._rows().hand_over(images)
        elif not (found := list(filter(_describes_textures, leaves(estimator)))):
            raise TypeError(f"estimator must be a HatFeatures or hold one, but this {given} does not.")
        elif isinstance(estimator, Pipeline):
            for _, step in active_steps(estimator):
                if found[0] in leaves(step):
                    break
                X = step.transform(X)
            estimator = step
        elif all(isinstance(leaf, HatFeatures) for leaf in leaves(estimator)):
            return estimator.transform(X), estimator.get_feature_names_out()
        else:
            # A FeatureUnion with parts of other kinds.
            estimator = next(part for _, part in active_steps(estimator) if found[0] in leaves(part))


def _describes_textures(step: Any) -> bool:
    return isinstance(unwrapped(step), HatFeatures | TextureClassifier | Pipeline)


def _volumes(parts: dict[int, dict[str, str]], names: Sequence[str]) -> dict[int, dict[str, str]]:
    """The columns of the size spectrum: the first source's, and of mixed channels only their mean's."""
    volumes = {column: part for column, part in parts.items() if part["attribute"] == "volume"}
    if not volumes:
        raise ValueError('These features have no size spectrum: use HatFeatures(pooling="spectrum").')
    volumes = {column: part for column, part in volumes.items() if "grey_" in names[column]} or volumes
    source = next(iter(volumes.values()))["source"]
    return {column: part for column, part in volumes.items() if part["source"] == source}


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
        lines += ax.plot(sizes, mean, color=colour, marker=MARKERS[code % 8], markersize=4)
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


def _best_columns(features: NDArray[Any], shares: NDArray[np.float64], names: Sequence[str]) -> list[int]:
    """Each attribute's best column, best first. Its neighbours in size would only say the same again."""
    # With one image a class every share is 1, and the greatest relative differences come first.
    relative = np.ptp(features, axis=0) / np.maximum(np.abs(features).max(axis=0), 0.1)
    best: dict[str, int] = {}
    for column in np.lexsort([-relative, -shares.round(9)]):
        match = FEATURE_NAME.search(names[column]) or BAND_NAME.search(names[column])
        if shares[column] > 0:
            best.setdefault(match["attribute"] if match else names[column].rpartition("_")[2], int(column))
    return list(best.values())


def _in_words(name: str) -> str:
    if (match := FEATURE_NAME.search(name)) and match["source"] in HATS:
        where = f"of {HATS[match['source']][match['polarity']]}, {int(match['area']):,} px"
    elif match := BAND_NAME.search(name):
        where = f"at a period of {match['period']} px"
    else:
        return name.replace("_", " ")
    return f"{name[: match.start()]}{match['attribute']}\n{where}".replace("_", " ")


def _draw_spreads(
    ax: Any, spreads: NDArray[Any], names: list[str], shares: NDArray[np.float64], colours: NDArray[Any]
) -> None:
    """A row for each feature, on a scale of its own, with a marked line for each class."""
    low, high = spreads.min(axis=(1, 2), keepdims=True), spreads.max(axis=(1, 2), keepdims=True)
    places, rows = (spreads - low) / np.where(high > low, high - low, 1), np.arange(len(names))
    for code, (colour, shift) in enumerate(
        zip(colours, np.linspace(-0.4, 0.4, len(colours) + 2)[1:], strict=False)
    ):
        least, lower, median, upper, greatest = places[:, code].T
        ax.hlines(rows + shift, least, greatest, color=colour, linewidth=1)
        ax.hlines(rows + shift, lower, upper, color=colour, linewidth=3.5)
        ax.plot(median, rows + shift, MARKERS[code % 8], color=colour, markersize=5, markerfacecolor="white")
    for row in rows[1::2]:
        ax.axhspan(row - 0.5, row + 0.5, color="0.94", linewidth=0, zorder=0)
    labels = [f"{_in_words(name)} ({share:.0%})" for name, share in zip(names, shares, strict=True)]
    ax.set_yticks(rows, labels, fontsize="small", parse_math=False)
    ax.set_xticks([0, 1], ["less", "more"])
    ax.set(xlim=(-0.06, 1.06), ylim=(max(len(names), 1) - 0.5, -0.5), title="The best features")
