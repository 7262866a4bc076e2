"""From a granulometry to the areas of the objects, and to the scales that separate them.

Widths and distances are in natural logarithms of area, since a soft edge spreads an object over a share of
its area. Heights are in units of the grey range.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

Doubles = NDArray[np.float64]
# Given whether they are dark: the areas and heights of single objects.
ObjectFinder = Callable[[bool], tuple[Doubles, Doubles]]

_BIN, _SMOOTHING = 0.01, 0.05
# A peak needs this summed height, and this prominence.
_LEAST_HEIGHT, _LEAST_PROMINENCE = 0.3, 0.2
# It needs these instead if it is about as much dark as bright, as texture is.
_IF_BRIGHT_AND_DARK = 0.6, 0.65
# With under this share of the largest peak's excess, one of its objects must reach that height alone.
_MINOR = 0.1
# In pure noise, all the excess stays below this much of the level mass per unit of log area, and every blob
# below this height.
_CHANCE_EXCESS, _CHANCE_HEIGHT = 1.5, 0.7
# With this prominence, a peak is no shoulder of another.
_APART = 0.65
# Peaks nearer than the first are always one kind of object, and nearer than the second may be.
_SAME_SIZE, _SAME_KIND = 0.15, 0.7
# The least mass, beside that of the chosen peaks, at which a smaller peak survives the first scale: if it has
# their polarity, and if not, when it is probably highlights or stains.
_SMALLER_OBJECTS, _SMALLER_HOLES = 0.03, 0.15
# The first scale lies this many spreads below its peak, and at least this far.
_SPREADS, _LEAST_MARGIN = 2.5, 0.7
# A gap between single objects' areas parts two kinds if it is this many times the deviation within kinds.
_CLEAR_GAP = 3.0


class Kind(NamedTuple):
    """Objects of about one area, and the scale that separates them from smaller things."""

    area: float
    scale: float


class _Peak(NamedTuple):
    """A stretch of the smoothed curve between two valleys. Positions are in bins."""

    start: int
    stop: int
    centre: float
    # From its lower flank to its centre.
    spread: float
    # The mass above the higher valley.
    excess: float
    # In its upper half: the share of the mass that is excess, and from -1 for dark objects to 1 for bright.
    prominence: float
    polarity: float

    @property
    def height(self) -> float:
        """The summed contrast of its objects."""
        return self.excess / _area(self.centre)

    @property
    def strength(self) -> float:
        """Its excess, discounted if it is fainter than one object, as shading is."""
        return self.excess * min(1, self.height)


def _area(position: float) -> float:
    return math.exp(_BIN * (position + 0.5)) / 2


class _Density:
    """The granulometry's mass over log area, smoothed."""

    def __init__(self, curves: Doubles) -> None:
        # Area a covers a - 1/2 to a + 1/2, so that small areas do not each make a peak of their own.
        n_bins = math.ceil((math.log(2 * curves.shape[1] + 1) + 5 * _SMOOTHING) / _BIN)
        edges = np.exp(_BIN * np.arange(n_bins + 1)) / 2
        ends = np.arange(curves.shape[1]) + 0.5
        binned = np.diff([np.interp(edges, ends, curve.cumsum()) for curve in curves])
        bright, dark = gaussian_filter1d(binned, _SMOOTHING / _BIN, mode="nearest")
        self.total, self.signed = bright + dark, bright - dark

    def peak(self, start: int, stop: int) -> _Peak:
        """Measure the stretch between two valleys."""
        stretch = self.total[start : stop + 1]
        above = np.maximum(stretch - max(stretch[0], stretch[-1]), 0)
        if not above.any():
            return _Peak(start, stop, (start + stop) / 2, 0, 0, 0, 0)
        # The upper half alone describes it, so that a long tail does not.
        top = np.flatnonzero(above >= above.max() / 2)
        centre = float(np.average(top, weights=above[top]))
        spread = centre - float(np.searchsorted((above**2).cumsum(), above @ above / 20))
        prominence = above[top].sum() / stretch[top].sum()
        polarity = float(np.clip(self.signed[start + top].sum() / above[top].sum(), -1, 1))
        return _Peak(start, stop, start + centre, spread, above.sum(), prominence, polarity)

    def join(self, peaks: list[_Peak], one: int, other: int) -> None:
        """Replace two neighbours in the list by one peak."""
        first = min(one, other)
        peaks[first : first + 2] = [self.peak(peaks[first].start, peaks[first + 1].stop)]

    def valley(self, left: _Peak, right: _Peak) -> float:
        """The middle of the lowest ground between two peaks."""
        between = self.total[int(left.centre) : int(right.centre) + 1]
        lowest = np.flatnonzero(between <= between.min() + between.max() / 1000)
        return int(left.centre) + lowest[len(lowest) // 2]


def find_kinds(curves: Doubles, n_kinds: int, min_area: int, find_objects: ObjectFinder) -> list[Kind]:
    """Up to `n_kinds` kinds of object, from small to large.

    `curves` holds the granulometries of bright and of dark objects, in units such that an object of full
    contrast has its area as its mass.
    """
    density = _Density(curves)
    peaks = _significant_peaks(density, min_area, find_objects)
    if not peaks or _could_be_chance(density, peaks, min_area, find_objects):
        return []
    chosen = _strongest(density, peaks, n_kinds)
    cuts = [_first_cut(peaks, chosen), *(density.valley(*pair) for pair in pairwise(chosen))]
    kinds: list[Kind] = []
    spare = n_kinds - len(chosen)
    for peak, cut in sorted(zip(chosen, cuts, strict=True), key=lambda pair: -pair[0].spread):
        parts = [Kind(_area(peak.centre), _area(cut))]
        if spare:
            areas, heights = find_objects(peak.polarity < 0)
            floor = max(min_area, _area(peak.start if cut == cuts[0] else cut))
            inside = (areas >= floor) & (areas <= _area(peak.stop))
            parts = _split(parts[0], floor, areas[inside], heights[inside], 1 + spare)
            spare -= len(parts) - 1
        kinds += parts
    return sorted(kinds)


def _significant_peaks(density: _Density, min_area: int, find_objects: ObjectFinder) -> list[_Peak]:
    """Start from every local maximum, and give up the least of the weak ones until all stand out."""
    total = density.total
    valleys = 1 + np.flatnonzero((total[1:-1] < total[:-2]) & (total[1:-1] <= total[2:]))
    peaks = [density.peak(*ends) for ends in pairwise([0, *valleys.tolist(), len(total) - 1])]
    while True:
        counted = [index for index, peak in enumerate(peaks) if _area(peak.centre + 1) >= min_area]
        counted.sort(key=lambda index: peaks[index].excess)
        largest = peaks[counted[-1]].excess if counted else 0
        index = next(
            (index for index in counted if not _stands_out(peaks[index], largest, find_objects)), None
        )
        if index is None:
            return [peaks[index] for index in sorted(counted)]
        peak = peaks[index]
        # It is a shoulder of the neighbour beyond its higher valley, unless it stands well apart.
        other = index - 1 if total[peak.start] > total[peak.stop] else index + 1
        if (
            0 <= other < len(peaks)
            and (peak.start == peaks[other].stop or peak.stop == peaks[other].start)
            and (peak.prominence < _APART or _BIN * abs(peak.centre - peaks[other].centre) < _SAME_KIND)
        ):
            density.join(peaks, index, other)
        else:
            del peaks[index]


def _stands_out(peak: _Peak, largest_excess: float, find_objects: ObjectFinder) -> bool:
    height, prominence = (
        (_LEAST_HEIGHT, _LEAST_PROMINENCE) if abs(peak.polarity) >= 0.5 else _IF_BRIGHT_AND_DARK
    )
    if peak.height < height or peak.prominence < prominence:
        return False
    if peak.excess >= _MINOR * largest_excess:
        return True
    areas, heights = find_objects(peak.polarity < 0)
    low, high = (
        max(peak.start, peak.centre - _SAME_KIND / _BIN),
        min(peak.stop, peak.centre + _SAME_KIND / _BIN),
    )
    return bool(((areas >= _area(low)) & (areas <= _area(high)) & (heights >= _LEAST_HEIGHT)).any())


def _could_be_chance(
    density: _Density, peaks: list[_Peak], min_area: int, find_objects: ObjectFinder
) -> bool:
    """Whether these are the ripples of pure noise, whose curve is level and whose range no one blob spans."""
    first = int(math.log(2 * min_area) / _BIN)
    level = density.total[first : first + int(math.log(2) / _BIN)].mean() / _BIN
    if sum(peak.excess for peak in peaks) >= _CHANCE_EXCESS * level:
        return False
    return all(find_objects(peak.polarity < 0)[1].max(initial=0) < _CHANCE_HEIGHT for peak in peaks)


def _strongest(density: _Density, peaks: list[_Peak], n_peaks: int) -> list[_Peak]:
    """Give up the peak that matters least, to a near neighbour if it has one, until few enough remain."""
    peaks = list(peaks)
    while True:
        gaps = np.diff([-np.inf, *(_BIN * peak.centre for peak in peaks), np.inf])
        nearest = np.minimum(gaps[:-1], gaps[1:])
        if nearest.min() < _SAME_SIZE:
            index = int(nearest.argmin())
        elif len(peaks) > n_peaks:
            index = int(
                np.argmin([peak.strength for peak in peaks] * np.minimum(nearest / _SAME_KIND, 1) ** 2)
            )
        else:
            return peaks
        if nearest[index] < _SAME_KIND:
            density.join(peaks, index, index - 1 if gaps[index] < gaps[index + 1] else index + 1)
        else:
            del peaks[index]


def _first_cut(peaks: list[_Peak], chosen: list[_Peak]) -> float:
    """Just below the smallest objects, so that as much noise and texture as possible is gone."""
    mass, sign = sum(peak.excess for peak in chosen), math.copysign(1, chosen[0].polarity)
    kept = [
        peak
        for peak in peaks
        if sign * peak.polarity * peak.excess >= _SMALLER_OBJECTS * mass
        or peak.excess >= _SMALLER_HOLES * mass
    ]
    return min(
        max(peak.start, peak.centre - max(_SPREADS * peak.spread, _LEAST_MARGIN / _BIN))
        for peak in [chosen[0], *kept]
    )


def _split(kind: Kind, floor: float, areas: Doubles, heights: Doubles, most: int) -> list[Kind]:
    """Part a peak in which blur has merged several kinds, if the areas of its objects leave clear gaps.

    The kind's scale may fall as far as `floor`, to make room for smaller objects than the peak showed.
    """
    areas = np.sort(areas[heights >= max(_LEAST_HEIGHT, heights.max(initial=0) / 2)])
    # The smallest few are fragments of the relief of others.
    sizes = np.log(areas[areas.cumsum() >= _SMALLER_OBJECTS * areas.sum()])
    gaps = np.diff(sizes)
    for n_groups in range(min(most, len(sizes)), 1, -1):
        widest = np.sort(np.argsort(gaps)[1 - n_groups :])
        groups = np.split(sizes, widest + 1)
        deviation = math.sqrt(sum(len(group) * group.var() for group in groups) / len(sizes))
        if gaps[widest].min() >= max(_SAME_SIZE, _CLEAR_GAP * deviation):
            first = min(kind.scale, max(floor, math.exp(sizes[0] - _LEAST_MARGIN)))
            scales = [first, *np.exp(sizes[widest] + gaps[widest] / 2)]
            return [Kind(math.exp(group.mean()), scale) for group, scale in zip(groups, scales, strict=True)]
    return [kind]


def whole_scales(kinds: list[Kind], n_scales: int, least: int, most: int) -> NDArray[np.int64]:
    """The kinds' scales as distinct integers. Any more that are wanted halve the widest gaps in log area."""
    scales = [kind.scale for kind in kinds]
    marks = [least, *scales, *([kind.area for kind in kinds] or [most])]
    for _ in range(n_scales - len(kinds)):
        low, high = max(pairwise(sorted(marks)), key=lambda gap: gap[1] / gap[0])
        scales.append(math.sqrt(low * high))
        marks.append(scales[-1])
    # Taking away each one's rank turns "distinct" into "never falling".
    rank = np.arange(len(scales))
    rising = np.maximum.accumulate(np.rint(sorted(scales)).astype(np.int64) - rank)
    return np.maximum(np.minimum(rising, most - rank[-1]), least) + rank
