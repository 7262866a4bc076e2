"""A run of alternating openings and closings on an image's flat zones instead of its pixels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.image import Image
from ..._core.keys import from_keys, to_keys
from ..._kernels.area import zones as kernels
from ..._kernels.sorting import sort_descending
from .._hills import Indices, Links, label_hills
from .seams import Masses, find_caps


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
        self.first_zone_of_pixel = np.empty(keys.size, dtype=np.int32)
        n_zones, edges = label_hills(keys, image.valid, connectivity, self.first_zone_of_pixel, flat=True)
        levels, areas = kernels.measure_zones(keys.ravel(), self.first_zone_of_pixel, n_zones)
        numbers = np.arange(n_zones, dtype=np.int32)
        levels, order = sort_descending(levels, numbers)
        # What each of the first zones is now part of.
        self.zones = np.empty_like(numbers)
        self.zones[order] = numbers
        self.values = from_keys(levels, image.data.dtype, closing)
        self.areas = _look_up(areas, order)
        self.next, self.dual = map(_Hills._make, kernels.find_zone_hills(edges.ends, order, self.zones))

    def filter(self, threshold: int) -> None:
        """Apply the next opening or closing."""
        hills, dual, top = self.next, self.dual, len(self.areas) - 1
        masses = Masses(np.arange(top, -1, -1, dtype=np.uint32), hills.of_zone, self.areas)
        links = Links((top - hills.link_zones).view(np.uint32), hills.link_ends).sorted()
        caps = find_caps(masses, links, hills.n_hills, threshold, {})[0].levels

        merged, n_hills = kernels.merge_capped_hills(hills.of_zone, caps)
        n_links = kernels.merge_links(*links, merged)
        renumbered, survivors, of_zone, dual_of_zone, self.areas = kernels.merge_capped_zones(
            hills.of_zone, caps, merged, dual.of_zone, self.areas
        )
        link_zones = _look_up(renumbered, top - links.levels[:n_links].view(np.int32))
        self.dual = _Hills(of_zone, n_hills, link_zones, links.ends[:n_links])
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
