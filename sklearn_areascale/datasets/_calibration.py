"""The size of a pixel, from a TIFF's OME or ImageJ metadata."""

import math
import re
from typing import Any
from xml.etree import ElementTree

NAMES = {"[µμ]m|microns?": "um", "inch(es)?": "in", "angstroms?": "Å"} | {
    f"{prefix}met(er|re)s?": f"{short}m"
    for prefix, short in {"nano": "n", "micro": "u", "milli": "m", "centi": "c", "kilo": "k", "": ""}.items()
}
METRES = {"pm": 1e-12, "Å": 1e-10, "nm": 1e-9, "um": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0, "km": 1e3}


def spell(unit: str) -> str:
    """One spelling of each unit of length. ImageJ escapes characters as Java does."""
    unit = re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), unit)
    return next((short for names, short in NAMES.items() if re.fullmatch(names, unit, re.I)), unit)


def find_calibration(file: Any, series: Any, ndim: int) -> tuple[tuple[float, ...] | None, str | None]:
    """The spacing, in the unit of X. It is 1 in time, and NaN along an axis whose size is not known."""
    sizes, tags = {}, series.keyframe.tags
    if series.kind == "ome":
        pixels = ElementTree.fromstring(file.ome_metadata).findall(".//{*}Pixels")[file.series.index(series)]
        keys = {axis: f"PhysicalSize{axis}" for axis in "XYZ" if f"PhysicalSize{axis}" in pixels.attrib}
        sizes = {axis: (pixels.get(key), pixels.get(f"{key}Unit", "um")) for axis, key in keys.items()}
    if not sizes and "unit" in (notes := file.imagej_metadata or {}):
        ratios = {axis: tags.valueof(f"{axis}Resolution", (1, 1)) for axis in "XY"}
        for axis, (n, length) in (ratios | {"Z": (1, notes.get("spacing", 1))}).items():
            sizes[axis] = abs(length) / n if n else 0, notes.get(f"{axis.lower()}unit", notes["unit"])
    unit = spell(str(sizes.get("X", (0, ""))[1]))
    # Inches are what ImageJ makes of a printer's resolution.
    if unit in ("", "in", "pixel", "pixels", "reference frame") or not float(sizes["X"][0]) > 0:
        return None, None
    axes = [axis for axis, n in zip(series.axes, series.shape, strict=True) if n > 1 and axis in "TZ"]
    spacing = []
    for axis in ["?"] * (ndim - len(axes) - 2) + [*axes, "Y", "X"]:
        size, own = sizes.get(axis, (1 if axis == "T" else math.nan, unit))
        ratio = METRES.get(own := spell(str(own)), math.nan) / METRES.get(unit, math.nan)
        spacing.append(float(size) * (1 if own == unit else ratio))
    return tuple(spacing), unit
