"""A run of alternating openings and closings on an image's flat zones instead of its pixels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._kernels import zones as kernels
from .._kernels.sorting import sort_descending
from ._basins import Indices, Links, label_basins
from ._keys import from_keys, to_keys
from ._seams import Masses, find_caps
from ._validation import Image


class _Basins(NamedTuple):
    """The basins for openings, or those for closings."""

    of_zone: Indices
    n_basins: int
    # A link's level changes with the filters, so it is held as the zone that has that level.
    link_zones: Indices
    link_ends: Indices


class FlatZones:
    """An image as flat zones. Filters alternate, starting with a closing if `closing` is set."""

    def __init__(self, image: Image, connectivity: int, closing: bool) -> None:
        keys = to_keys(image.data, closing)
        self.first_zone_of_pixel = np.empty(keys.size, dtype=np.int32)
        n_zones, edges = label_basins(keys, image.valid, connectivity, self.first_zone_of_pixel, flat=True)
        levels, areas = kernels.measure_zones(keys.ravel(), self.first_zone_of_pixel, n_zones)
        numbers = np.arange(n_zones, dtype=np.int32)
        levels, order = sort_descending(levels, numbers)
        # What each of the first zones is now part of.
        self.zones = np.empty_like(numbers)
        self.zones[order] = numbers
        self.values = from_keys(levels, image.data.dtype, closing)
        self.areas = _look_up(areas, order)
        self.next, self.dual = map(_Basins._make, kernels.find_zone_basins(edges.ends, order, self.zones))

    def filter(self, threshold: int) -> None:
        """Apply the next opening or closing."""
        basins, dual, top = self.next, self.dual, len(self.areas) - 1
        masses = Masses(np.arange(top, -1, -1, dtype=np.uint32), basins.of_zone, self.areas)
        links = Links((top - basins.link_zones).view(np.uint32), basins.link_ends).sorted()
        caps = find_caps(masses, links, basins.n_basins, threshold, {})[0].levels

        merged, n_basins = kernels.merge_capped_basins(basins.of_zone, caps)
        n_links = kernels.merge_links(*links, merged)
        renumbered, survivors, of_zone, dual_of_zone, self.areas = kernels.merge_capped_zones(
            basins.of_zone, caps, merged, dual.of_zone, self.areas
        )
        link_zones = _look_up(renumbered, top - links.levels[:n_links].view(np.int32))
        self.dual = _Basins(of_zone, n_basins, link_zones, links.ends[:n_links])
        self.next = dual._replace(of_zone=dual_of_zone, link_zones=_look_up(renumbered, dual.link_zones))
        self.values = _look_up(self.values, survivors)
        self.zones = _look_up(renumbered, self.zones)

    def write(self, out: NDArray[Any]) -> None:
        """Write the image as it now is to a C-contiguous array."""
        _look_up(
            _look_up(self.values.astype(out.dtype), self.zones), self.first_zone_of_pixel, out.reshape(-1)
        )


def _look_up(table: NDArray[Any], indices: Indices, out: NDArray[Any] | None = None) -> NDArray[Any]:
    out = np.empty(len(indices), dtype=table.dtype) if out is None else out
    kernels.look_up(table.view(f"u{table.itemsize}"), indices, out.view(f"u{table.itemsize}"))
    return out
