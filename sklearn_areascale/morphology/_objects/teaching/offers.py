"""The candidates that a lesson chooses among: the trees' nodes, and floods of the learnt depth."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...._core.arrays import Floats
from ...._core.channel_mix import contrast_weights, mix_channels
from ...._core.channels import ChannelImage
from ...._core.threads import thread_map
from ..._hills import Indices
from ..candidates import Candidates, join, keep_regions
from ..distances import watershed
from ..finder import Objects, Survey, judge, no_objects, survey
from ..networks import predict, shipped_networks
from ..nodes.features import EXTENTS, N_FEATURES, N_TRAITS, describe
from ..nodes.regions import labelled_regions
from ..steering import Steering
from ..zones import label_zones

# Objects are flooded from where the depth is over each of these.
CUTS = (0.25, 0.45, 0.7)
# The threshold of the shipped finder, whatever users set for the lesson's own scores.
USUAL_THRESHOLD = 0.5


class Opinion(NamedTuple):
    """What the shipped networks make of an image, taken alone."""

    survey: Survey
    objects: Objects
    estimates: Floats


class Offers(NamedTuple):
    """Each array has a row for each candidate."""

    candidates: Candidates
    # What a regressor sees.
    rows: Floats
    # The shipped score, which it corrects.
    prior: Floats
    # The IoU with a shipped object times that one's score; and the first score, which knows no context.
    as_found: Floats
    first: Floats

    @property
    def traits(self) -> Floats:
        return np.column_stack([self.candidates.sign, self.candidates.features[:, :N_TRAITS]])


def consult(image: ChannelImage, steering: Steering, n_threads: int) -> Opinion | None:
    """None if the image is flat."""
    grey = mix_channels(image.channels, contrast_weights([image.channels]))
    with thread_map(n_threads) as mapper:
        surveyed = survey(grey, steering, mapper, keeps_maps=True)
    if surveyed is None:
        return None
    if not len(surveyed.scores):
        return Opinion(surveyed, no_objects(image.shape), np.empty((3, 0), np.float32))
    return Opinion(surveyed, *judge(*surveyed, steering._replace(threshold=USUAL_THRESHOLD), None, 0))


def list_offers(opinion: Opinion, maps: Floats, steering: Steering) -> Offers:
    """`maps` are those of inside and of depth, on a last axis."""
    (octave, *_), nodes, _ = opinion.survey
    inside, depth = np.moveaxis(maps.reshape(*octave.shape, -1), -1, 0)
    is_inside = inside > 0.5 if octave.valid is None else (inside > 0.5) & octave.valid
    floods = [_flood(is_inside, depth, cut, steering.connectivity) for cut in CUTS]
    parts = [nodes._replace(features=nodes.features[:, :N_FEATURES])]
    for labels in floods:
        regions = labelled_regions(octave, labels, steering.speck(labels.ndim))
        if len(regions.parent) > 1:
            described = describe(octave, regions, octave)
            parts.append(keep_regions(nodes.canvas, 0, regions, described.sign != -steering.sign, described))
    both, n_nodes = join(parts), len(nodes.spans)
    alone = predict(shipped_networks().first, both.features)
    estimates = np.pad(opinion.estimates, ((0, 0), (0, len(both.spans) - n_nodes)))
    found, iou, shares = both.overlaps(both.canvas.extend(opinion.objects.labels))
    as_found = iou * np.append(np.float32(0), opinion.objects.scores)[found]
    columns = [np.arange(len(iou)) >= n_nodes, estimates.T, alone, as_found, iou, shares]
    for labels in floods:
        _, iou, shares = both.overlaps(both.canvas.extend(labels))
        columns += [iou, shares[:, ::2]]
    columns += map(both.means, (inside, depth, inside**2, depth**2, inside * np.square((1 - depth) ** 2)))
    # How much of the image a candidate spans would not carry over to an image of another size.
    columns += [both.sign, np.delete(both.features, EXTENTS, axis=1)]
    rows = np.column_stack(columns).astype(np.float32)
    return Offers(both, rows, np.maximum(as_found, estimates[0]), as_found, alone[:, 0])


def _flood(is_inside: NDArray[np.bool_], depth: Floats, cut: float, connectivity: int) -> Indices:
    is_seed = is_inside & (depth > cut)
    seeds = label_zones(is_seed, is_seed, connectivity) - ~is_inside
    return watershed(seeds, np.rint(depth * (2**12 - 1)).astype(np.uint16), connectivity)
