"""The passes that score candidates: each by itself, and then the best of them in their context."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..._core.arrays import Doubles, Floats
from ..._core.threads import Mapper
from .._hills import Indices
from .candidates import Candidates, Canvas, join, keep_regions, no_candidates
from .context import OTHER_SIZE, Context
from .necks import split_at_necks, touches_higher
from .networks import BLOCK, Network, predict
from .nodes.features import EXTENTS, N_FEATURES, Described, describe
from .nodes.octaves import Octave
from .nodes.regions import Regions, Source, component_regions, labelled_regions, prune, sources_of
from .outlines import draw
from .steering import Steering

# A region is not described if its sketch gives it less chance than this of a good first score. Large ones are
# few and each matters, so past this many doublings of area the bar falls as the area's square root grows.
LEAST_CHANCE, SMALL = 0.02, 6
# A candidate under this first score is dropped.
SHORTLIST = 0.2
# So is one that scores this much less than a slightly larger or smaller one on its branch; or, in a small
# region, one pixel's share less.
NEAR_TIE = 0.02
# The last pass does without those that the second scores under this.
HOPELESS = 0.15
# A candidate is split if it has this score as a clump: a union of objects.
CLUMP = 0.55
# In the shortlist and in the context, a clump of objects is worth this much of a single one.
UNPARTED = 0.55
# Pieces are only candidates, so even slight necks are tried.
NARROWING = 0.97
# An image has objects of one sign, unless those of the other have this share of the evidence.
MIXED = 0.4
# What spans more than this share of the image may be a dish.
DISH = 0.5


def propose(
    octaves: Sequence[Octave], screen: Network, network: Network, steering: Steering, mapper: Mapper = map
) -> tuple[list[tuple[Candidates, Floats]], Indices]:
    """The candidates that may be objects, in parts with their estimates; and the pieces of clumps."""
    canvas = Canvas(octaves[0].shape, [octave.block for octave in octaves])
    speck = steering.speck(len(canvas.shape))

    def score(octave: Octave, regions: Regions) -> tuple[Candidates, Floats]:
        if len(regions.parent) == 1:
            return no_candidates(canvas), np.empty((0, 2), np.float32)
        described = describe(octave, regions, octaves[0])
        scores = predict(network, described.features)
        is_kept = _stands_out(worth(*scores.T), described) & (described.sign != -steering.sign)
        return keep_regions(canvas, octave.number, regions, is_kept, described), scores[is_kept]

    def from_source(task: tuple[Octave, Source]) -> tuple[Candidates, Floats]:
        return score(task[0], screened_regions(*task, steering.connectivity, speck, screen))

    def from_pieces(pieces: Indices, octave: Octave) -> tuple[Candidates, Floats]:
        return score(octave, labelled_regions(octave, pieces, speck))

    tasks = [(octave, source) for octave in octaves for source in sources_of(octave, steering.sign)]
    nodes = list(mapper(from_source, tasks))
    pieces = _split_clumps(octaves, nodes, mapper)
    return [*nodes, *mapper(partial(from_pieces, pieces), octaves if pieces.any() else ())], pieces


def shortlist(parts: Sequence[tuple[Candidates, Floats]], pieces: Indices) -> tuple[Candidates, Floats]:
    """All that `propose` gives, and their first scores. It needs no maps, so those can be let go."""
    candidates, scores = _joined(parts)
    _, iou, shares = candidates.overlaps(candidates.canvas.extend(pieces))
    features = np.column_stack([candidates.features, iou, shares, scores])
    return candidates._replace(features=features), worth(*scores.T)


def screened_regions(
    octave: Octave, source: Source, connectivity: int, speck: int, screen: Network
) -> Regions:
    """The regions of a source that are worth describing, by their sketches."""
    regions, sketches = component_regions(octave, source, connectivity, speck)
    # A sketch begins with about the binary logarithm of the area.
    least = LEAST_CHANCE * np.exp2((SMALL - sketches[:, 0]).clip(max=0) / 2)
    return prune(regions, predict(screen, sketches)[:, 0] > least)


def as_if_wider(candidates: Candidates, network: Network) -> tuple[Candidates, Floats]:
    """What `shortlist` would give if the image were so wide that no candidate could be a dish."""
    features = candidates.features.copy()
    features[:, EXTENTS] *= DISH / features[:, EXTENTS].max(axis=1, keepdims=True).clip(DISH)
    scores = features[:, -2:] = predict(network, features[:, :N_FEATURES])
    return candidates._replace(features=features), worth(*scores.T)


def worth(single: Floats, clump: Floats) -> Floats:
    """A candidate's score, from its IoU with one object and with the union of those that it holds."""
    return np.maximum(single, np.float32(UNPARTED) * clump)


def rescore(context: Context, network: Network, standard: Doubles, mapper: Mapper = map) -> Floats:
    """Rows of estimates in context: the IoU with one object, that with a clump, and the share in objects."""
    blocks = (slice(start, start + BLOCK) for start in range(0, len(context.scores) + 1, BLOCK))
    return np.concatenate(
        list(mapper(lambda rows: predict(network, context.features(standard, rows)), blocks))
    ).T


def given_sign(estimates: Floats, candidates: Candidates, sign: int) -> tuple[Floats, NDArray[np.bool_]]:
    """The second network's estimates, once the objects' sign is known; and the candidates that are left.

    Its first three estimates take the candidate's own sign for the objects', and the other three do not.
    """
    estimates = np.where(candidates.sign == sign, estimates[:3], estimates[3:])
    return estimates, (candidates.sign != -sign) & (worth(*estimates[:2]) > HOPELESS)


def likelier_sign(candidates: Candidates, scores: Floats) -> int:
    """1 if the best candidates are bright, -1 if they are dark, and 0 if there are both or none."""
    rows = candidates.choose(scores, scores > 2 * SHORTLIST)[0]
    evidence = (scores[rows] - 2 * SHORTLIST) * candidates.area[rows] ** (1 / len(candidates.canvas.shape))
    lead = (evidence * candidates.sign[rows]).sum()
    return int(np.sign(lead)) if abs(lead) > (1 - 2 * MIXED) * evidence.sum() else 0


def _stands_out(scores: Floats, described: Described) -> NDArray[np.bool_]:
    """Whether each region scores enough, and hardly less than its kin of about its size."""
    count, kin = described.n_pixels, described.kin
    is_alike = np.maximum(count[kin] / count, count / count[kin]) < OTHER_SIZE
    least = (scores[kin] * is_alike).max(axis=0) - np.maximum(NEAR_TIE, 1 / count)
    return (scores > SHORTLIST) & (scores > least)


def _joined(parts: Sequence[tuple[Candidates, Floats]]) -> tuple[Candidates, Floats]:
    candidates, scores = zip(*parts, strict=True)
    return join(candidates), np.concatenate(scores)


def _split_clumps(
    octaves: Sequence[Octave], parts: Sequence[tuple[Candidates, Floats]], mapper: Mapper
) -> Indices:
    """A label image of the pieces of the best clumps. Those that are finer, or less like one object, lead."""
    candidates, scores = _joined(parts)
    single, clump = scores.T
    rows, painted = candidates.choose(clump - single / 4 - candidates.octave / 20, clump > CLUMP)
    # Memory peaks here, and once they are painted their lists of pixels can go.
    candidates = candidates.take(rows)._replace(corners=np.empty(0, np.int32))
    clumps = draw(octaves, candidates, painted, mapper)
    inside = (clumps > 0) & ~touches_higher(clumps)
    del painted, clumps
    return split_at_necks(inside, octaves[0].sides, NARROWING, mapper)
