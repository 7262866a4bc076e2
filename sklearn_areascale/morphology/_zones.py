"""A run of alternating openings and closings on an image's flat zones instead of its pixels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._kernels import zones as kernels
from .._kernels.sorting import sort_descending
from ._basins import Links, label_basins
from ._keys import from_keys, to_keys
from ._seams import Masses, find_caps
from ._validation import Image


class ZoneGraph:
    """An image as a graph of flat zones. Filters alternate, starting with a closing if `closing` is set."""

    def __init__(self, image: Image, connectivity: int, closing: bool) -> None:
        keys = to_keys(image.data, closing)
        self.pixel_zones = np.empty(keys.size, dtype=np.int32)
        n_zones, links = label_basins(keys, image.valid, connectivity, self.pixel_zones, flat=True)
        levels, areas = kernels.measure_zones(keys.ravel(), self.pixel_zones, n_zones)
        numbers = np.arange(n_zones, dtype=np.int32)
        levels, order = sort_descending(levels, numbers)
        # The present zone of each zone that `pixel_zones` names.
        self.zones = np.empty_like(numbers)
        self.zones[order] = numbers
        self.values = from_keys(levels, image.data.dtype, closing)
        self.areas = areas.take(order)
        self.edges = kernels.renumber_edges(links.ends, self.zones, n_zones)

    def filter(self, threshold: int) -> None:
        """Apply the next opening or closing."""
        n_zones = len(self.areas)
        basins, n_basins, levels, ends = kernels.find_zone_basins(self.edges, n_zones)
        masses = Masses(np.arange(n_zones - 1, -1, -1, dtype=np.uint32), basins, self.areas)
        caps, _ = find_caps(masses, Links(levels, ends).sorted(), n_basins, threshold, {})
        renumbered, survivors, self.areas = kernels.merge_capped_zones(basins, caps.levels, self.areas)
        self.edges = kernels.renumber_edges(self.edges, renumbered, len(survivors))
        self.values = self.values.take(survivors)
        kernels.paint_zones(renumbered.view(np.uint32), self.zones, self.zones.view(np.uint32))

    def write(self, out: NDArray[Any]) -> None:
        """Write the image as it now is to a C-contiguous array."""
        bits = f"u{out.itemsize}"
        values = np.empty(len(self.zones), dtype=bits)
        kernels.paint_zones(self.values.astype(out.dtype).view(bits), self.zones, values)
        kernels.paint_zones(values, self.pixel_zones, out.reshape(-1).view(bits))
