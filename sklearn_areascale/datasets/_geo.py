"""Rasters that GDAL wrote or annotated. Only GDAL knows all its rules for masks, so rasterio reads them."""

import warnings
from pathlib import Path

import numpy as np

from ._calibration import spell
from ._raster import Raster, is_opacity


def has_sidecar(path: Path) -> bool:
    """Whether a file beside this one says which pixels are missing."""
    notes = Path(f"{path}.aux.xml")
    return Path(f"{path}.msk").is_file() or (notes.is_file() and b"nodata" in notes.read_bytes().lower())


def read_geo(path: Path, pages: list[int]) -> Raster:
    """The stored values of every band but one of opacity, with GDAL's mask. Several pages are a volume."""
    try:
        import rasterio
    except ImportError as error:
        raise ImportError(f"{path} needs rasterio: pip install 'sklearn-areascale[geo]'.") from error
    quiet = warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning)
    names = [f"GTIFF_DIR:{page + 1}:{path.absolute()}" if page else path.absolute() for page in pages]
    with quiet, rasterio.open(names[0]) as file:
        planes = [file.read(masked=True), *(rasterio.open(name).read(masked=True) for name in names[1:])]
        bands = np.moveaxis(np.ma.stack(planes) if pages[1:] else planes[0], -3, -1)
        kinds = [kind.name for kind in file.colorinterp]
        # Unless told otherwise, GDAL marks the fourth of four 8-bit bands as opacity.
        kept = [at for at, kind in enumerate(kinds) if kind != "alpha" or not is_opacity(bands.data[..., at])]
        spacing = None if file.transform.is_identity else (np.nan, *file.res[::-1])[1 - bands.ndim :]
        unit = spell(file.crs.units_factor[0]) if spacing and file.crs else None
    missing = np.ma.getmaskarray(bands).any(axis=-1, keepdims=True)
    is_rgb = [kinds[at] for at in kept] == ["red", "green", "blue"]
    return Raster(bands.data[..., kept] if "alpha" in kinds else bands.data, missing, is_rgb, spacing, unit)
