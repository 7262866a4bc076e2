"""The size of a pixel, from files as ImageJ and OME writers leave them."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose

from sklearn_areascale.datasets import load_image

from .files import GREY, RGB, VOLUME, pillow, tiff


def imagej(array=GREY, resolution=(4, 2), extratags=(), **metadata):
    return tiff(array, imagej=True, resolution=resolution, metadata=metadata, extratags=extratags)


def ome(array=GREY, **metadata):
    sizes = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5}
    return tiff(array, ome=True, metadata=sizes | metadata)


def imagej_with_raw_micro_sign(path):
    tifffile.imwrite(path, GREY, resolution=(4, 2), description=b"ImageJ=1.5\nunit=\xb5m\n", metadata=None)


HYPERSTACK = np.stack([np.stack([VOLUME] * 2, 1)] * 3)
CALIBRATED = {
    **{
        unit: (imagej(unit=unit), (0.5, 0.25), "um")
        for unit in ("um", "micron", "Microns", "\\u00B5m", "\\u03bcm")
    },
    "Latin-1": (imagej_with_raw_micro_sign, (0.5, 0.25), "um"),
    "nanometres": (imagej(unit="nanometer"), (0.5, 0.25), "nm"),
    "colour": (imagej(RGB, unit="mm"), (0.5, 0.25), "mm"),
    "turned": (imagej(unit="um", extratags=[(274, "H", 1, 6, True)]), (0.25, 0.5), "um"),
    "slices": (imagej(VOLUME, axes="ZYX", unit="um", spacing=3), (3, 0.5, 0.25), "um"),
    "slices, downwards": (imagej(VOLUME, axes="ZYX", unit="um", spacing=-3), (3, 0.5, 0.25), "um"),
    "slices a unit apart": (imagej(VOLUME, axes="ZYX", unit="um"), (1, 0.5, 0.25), "um"),
    "slices in another unit": (
        imagej(VOLUME, axes="ZYX", unit="um", zunit="nm", spacing=50),
        (0.05, 0.5, 0.25),
        "um",
    ),
    "hyperstack": (imagej(HYPERSTACK, axes="TZCYX", unit="um", spacing=3), (1, 3, 0.5, 0.25), "um"),
    "OME": (ome(), (0.5, 0.25), "um"),
    "OME, Greek": (ome(PhysicalSizeXUnit="μm", PhysicalSizeYUnit="µm"), (0.5, 0.25), "um"),
    "OME, slices": (
        ome(VOLUME, axes="ZYX", PhysicalSizeZ=2, PhysicalSizeZUnit="mm"),
        (2000, 0.5, 0.25),
        "um",
    ),
    "OME, slices of no size": (ome(VOLUME, axes="ZYX"), (np.nan, 0.5, 0.25), "um"),
    "OME, channels": (ome(VOLUME, axes="CYX", PhysicalSizeZ=2), (0.5, 0.25), "um"),
}
UNCALIBRATED = {
    "plain": tiff(GREY),
    "dots per inch": tiff(GREY, resolution=(300, 300), resolutionunit="inch"),
    "dots per centimetre": tiff(GREY, resolution=(118.11, 118.11), resolutionunit="centimeter"),
    "Pillow": pillow(GREY, dpi=(600, 600)),
    "ImageJ": imagej(),
    "ImageJ, pixels": imagej(unit="pixel"),
    "ImageJ, from a scan": imagej(resolution=(72, 72), unit="inch"),
    "ImageJ, zero": imagej(resolution=(0, 0), unit="um"),
    "OME": tiff(GREY, ome=True),
    "OME, pixels": ome(PhysicalSizeXUnit="pixel", PhysicalSizeYUnit="pixel"),
}


@pytest.mark.parametrize("name", CALIBRATED)
def test_spacing_and_unit(tmp_path, name):
    writer, spacing, unit = CALIBRATED[name]
    writer(tmp_path / "a.tif")
    data = load_image(tmp_path / "a.tif")
    assert data.unit == unit and len(data.spacing) == data.image.ndim - (data.channel_axis is not None)
    assert_allclose(data.spacing, spacing)


@pytest.mark.parametrize("name", UNCALIBRATED)
def test_no_calibration_is_none(tmp_path, name):
    UNCALIBRATED[name](tmp_path / "a.tif")
    data = load_image(tmp_path / "a.tif")
    assert (data.spacing, data.unit) == (None, None)
