"""A run of alternating openings and closings on an image's flat zones instead of its pixels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.image import Image
from ..._core.keys import from_keys, to_keys
from ..._kernels.area import zones as kernels
from ..._kernels.sorting import number_in_order, sort_descending
from .._hills import Indices, Links, label_hills
from .._look_up import look_up
from .seams import Layers, find_cutoffs


class _Hills(NamedTuple):
    """The hills for openings, or those for closings."""

    of_zone: Indices
    n_hills: int
    # A link's level changes with the filters, so it is held as the zone that has that level.
    link_zones: Indices
    link_ends: Indices


class FlatZones:
    """An image as flat zones. Filters alternate, starting with a closing if `closing` is set."""

    def __init__(self, image: Image, connectivity: int, closing: bool) -> None:
        keys = to_keys(image.data, closing)
        self.first_zone_of_pixel = np.empty(keys.shape, dtype=np.int32)
        n_zones, links = label_hills(keys, image.valid, connectivity, self.first_zone_of_pixel, flat=True)
        # The links are a view of the labelling's work array, which can go now.
        pairs = links.ends.copy()
        del links
        levels, areas = kernels.measure_zones(keys.ravel(), self.first_zone_of_pixel.ravel(), n_zones)
        levels, order = sort_descending(levels, np.arange(n_zones, dtype=np.int32))
        # `zones` maps the original zones to those of the last `write`, and `since` those to the current ones.
        self.since: Indices | None = None
        self.zones = number_in_order(order, np.ones(n_zones, np.uint8))
        self.keys = np.arange(n_zones - 1, -1, -1, dtype=np.uint32)
        self.values = from_keys(levels, image.data.dtype, closing)
        self.areas = look_up(areas, order)
        self.next, self.dual = map(_Hills._make, kernels.find_zone_hills(pairs, order, self.zones))

    def filter(self, threshold: int) -> None:
        """Apply the next opening or closing."""
        hills, dual, top = self.next, self.dual, len(self.areas) - 1
        layers = Layers(self.keys[-1 - top :], hills.of_zone, self.areas)
        links = Links((top - hills.link_zones).view(np.uint32), hills.link_ends).sorted()
        cutoffs = find_cutoffs(layers, links, hills.n_hills, threshold, {})[0].levels

        merged, n_hills = kernels.merge_cut_hills(hills.of_zone, cutoffs)
        n_links = kernels.merge_links(*links, merged)
        renumbered, survivors, of_zone, dual_of_zone, self.areas = kernels.merge_cut_zones(
            hills.of_zone, cutoffs, merged, dual.of_zone, self.areas
        )
        link_zones = look_up(renumbered, top - links.levels[:n_links].view(np.int32))
        self.dual = _Hills(of_zone, n_hills, link_zones, links.ends[:n_links])
        self.next = dual._replace(of_zone=dual_of_zone, link_zones=look_up(renumbered, dual.link_zones))
        self.values = look_up(self.values, survivors)
        self.since = renumbered if self.since is None else look_up(renumbered, self.since, out=self.since)

    def write(self, out: NDArray[Any]) -> None:
        """Write the image as it now is to a C-contiguous array."""
        if self.since is not None:
            self.zones, self.since = look_up(self.since, self.zones, out=self.zones), None
        look_up(look_up(self.values.astype(out.dtype), self.zones), self.first_zone_of_pixel, out=out)
