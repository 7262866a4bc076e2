"""The passes of the finder: gather candidates, score them in their context, and draw the best."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.arrays import Doubles, Floats
from ..._core.threads import Mapper
from .._hills import Indices
from .candidates import Candidates, Canvas, join, keep_regions
from .context import find_leaders, in_context, summarise
from .features import describe
from .necks import split_at_necks
from .networks import Network, predict
from .octaves import Octave
from .outlines import draw
from .regions import SOURCES, Regions, Source, component_regions, labelled_regions

# A candidate under this first score is dropped.
SHORTLIST = 0.2
# A candidate is split if its score as a clump is above the first of these, and above its own by the second.
CLUMP, CLUMP_LEAD = 0.5, 0.1
# Pieces are only candidates, so even slight necks are tried.
NARROWING = 0.95


class Steering(NamedTuple):
    """What users ask of the objects. Areas are in pixels."""

    sign: int
    least: float
    greatest: float
    speck: int
    connectivity: int


def shortlist(
    octaves: Sequence[Octave], network: Network, steering: Steering, mapper: Mapper = map
) -> tuple[Candidates, Floats]:
    """The candidates that may be objects, and their first scores."""
    canvas = Canvas(octaves[0].shape, [octave.block for octave in octaves])

    def score(octave: Octave, regions: Regions) -> tuple[Candidates, Floats]:
        described = describe(octave, regions, octaves[0])
        scores = predict(network, described[0].T)
        is_kept = (scores[:, 0] > SHORTLIST) | (scores[:, 1] > CLUMP)
        if steering.sign:
            is_kept &= described[1] == steering.sign
        return keep_regions(canvas, octave.number, regions, is_kept, described), scores[is_kept]

    def from_source(task: tuple[Octave, Source]) -> tuple[Candidates, Floats]:
        return score(task[0], component_regions(*task, steering.connectivity, steering.speck))

    def from_pieces(pieces: Indices, octave: Octave) -> tuple[Candidates, Floats]:
        centres = (np.minimum(np.arange(n) * step + step // 2, side - 1) for n, step, side in zip(octave.shape, octave.block, pieces.shape))
        return score(octave, labelled_regions(octave, pieces[np.ix_(*centres)], steering.speck))

    sources = [source for source in SOURCES if source.sign * steering.sign >= 0]
    parts = list(mapper(from_source, [(octave, source) for octave in octaves for source in sources]))
    candidates, scores = _joined(parts)
    pieces = _split_clumps(octaves, candidates, *scores.T)
    if pieces.any():
        candidates, scores = _joined([(candidates, scores), *mapper(partial(from_pieces, pieces), octaves)])
    is_kept = (scores[:, 0] > SHORTLIST) & (candidates.area >= steering.least) & (candidates.area <= steering.greatest)
    candidates = candidates._replace(features=np.hstack([candidates.features, scores]))
    return candidates.take(is_kept), scores[is_kept, 0]


def rescore(
    candidates: Candidates, scores: Floats, networks: Sequence[Network], n_pixels: int, standards: Doubles | None = None
) -> tuple[Floats, Doubles]:
    """The scores after a pass of each network, and the standards used: the image's own, if none are given."""
    used = []
    for number, network in enumerate(networks):
        leaders = find_leaders(candidates, scores)
        used.append(summarise(candidates, scores, leaders, n_pixels) if standards is None else standards[number])
        context = in_context(candidates, scores, leaders, used[-1])
        scores = predict(network, np.hstack([candidates.features, context]))[:, 0]
    return scores, np.array(used)


def _joined(parts: Sequence[tuple[Candidates, Floats]]) -> tuple[Candidates, Floats]:
    candidates, scores = zip(*parts, strict=True)
    return join(candidates), np.concatenate(scores)


def _split_clumps(octaves: Sequence[Octave], candidates: Candidates, single: Floats, clump: Floats) -> Indices:
    """A label image of the pieces of the candidates that look like several objects."""
    rows, painted = candidates.choose(clump - single / 2, (clump > CLUMP) & (clump > single + CLUMP_LEAD))
    return split_at_necks(draw(octaves, candidates.take(rows), painted), octaves[0].sides, NARROWING)
