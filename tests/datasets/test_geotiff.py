"""Rasters that rasterio writes, against what it reads."""

import sys

import numpy as np
import PIL.Image
import pytest
import rasterio
import rasterio.shutil
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from rasterio import Affine
from skimage.color import rgb2gray

from sklearn_areascale.datasets import load_image, load_image_folder, save_image

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
BANDS = np.random.default_rng(0).integers(1, 256, (4, 40, 56), dtype=np.uint8)
HOLE = np.add.outer(np.arange(40), np.arange(56)) < 20
UTM = {"crs": "EPSG:32633", "transform": Affine(10, 0, 5e5, 0, -20, 4e6)}


def write(path, bands, then=None, **options):
    count, height, width = bands.shape
    options = {"driver": "GTiff"} | UTM | options
    with rasterio.open(
        path, "w", count=count, height=height, width=width, dtype=bands.dtype, **options
    ) as file:
        file.write(bands)
        if then:
            then(file)
    return path


def with_hole(dtype, value, n_bands=1):
    return np.where(HOLE, np.dtype(dtype).type(value), BANDS[:n_bands].astype(dtype))


def mask_and_overviews(file):
    file.write_mask(~HOLE)
    file.build_overviews([2])


ONE_BAND_OF_ZEROS = with_hole("u1", 0, 3)
ONE_BAND_OF_ZEROS[0, -1] = 0
FILES = {
    "LERC with NaN": (with_hole("f4", np.nan), {"compress": "lerc"}),
    "LERC, nowhere": (with_hole("f4", np.nan), {"compress": "lerc", "crs": None, "transform": None}),
    "NODATA_VALUES": (ONE_BAND_OF_ZEROS, {"then": lambda file: file.update_tags(NODATA_VALUES="0 0 0")}),
    "no-data": (with_hole("i2", -9999, 4), {"nodata": -9999, "interleave": "band"}),
    "no-data, nowhere": (with_hole("i2", -9999), {"nodata": -9999, "crs": None, "transform": None}),
    "least float": (with_hole("f4", np.finfo("f4").min), {"nodata": np.finfo("f4").min}),
    "NaN": (with_hole("f8", np.nan, 2), {}),
    "mask": (BANDS[:3], {"then": mask_and_overviews}),
    "mask over no-data": (BANDS[:1], {"then": mask_and_overviews, "nodata": 30}),
    "classes with colours": (
        with_hole("u1", 0),
        {"nodata": 0, "then": lambda file: file.write_colormap(1, {1: (9, 200, 9), 2: (0, 0, 255)})},
    ),
    "PNG with notes": (with_hole("u1", 0, 4)[:1], {"driver": "PNG", "then": mask_and_overviews}),
}


@pytest.mark.parametrize("internal", [True, False])
@pytest.mark.parametrize("name", FILES)
def test_values_and_masks_are_gdals(tmp_path, name, internal):
    bands, options = FILES[name]
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=internal):
        image = load_image(write(tmp_path / "a.tif", bands, **options)).image
    assert image.dtype == bands.dtype and image.ndim == 2 + (len(bands) > 1)
    assert_array_equal(np.atleast_3d(image.mask), np.dstack([HOLE] * len(bands)))
    assert_array_equal(np.atleast_3d(image.data)[~HOLE], bands[:, ~HOLE].T)
    assert_array_equal(load_image_folder(tmp_path).images[0].mask, HOLE)


@pytest.mark.parametrize("driver", ["COG", "GTiff"])
@pytest.mark.parametrize("dark", [0, 30])
def test_the_fourth_of_four_bands_is_kept(tmp_path, driver, dark):
    bands = BANDS.copy()
    bands[:, :dark] = 0
    with rasterio.open(write(tmp_path / "a.tif", bands, driver=driver)) as file:
        missing = (file.read_masks() == 0).any(axis=0)
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        assert file.pages.first.extrasamples == (tifffile.EXTRASAMPLE.UNASSALPHA,)
    data = load_image(tmp_path / "a.tif")
    assert_array_equal(np.moveaxis(np.ma.getdata(data.image), data.channel_axis, 0), bands)
    assert_array_equal(np.ma.getmaskarray(data.image), np.dstack([missing] * 4))


def test_opacity_masks_and_is_no_band(tmp_path):
    path = write(tmp_path / "a.tif", np.concatenate([BANDS[:3], np.uint8(255) * ~HOLE[None]]))
    assert_array_equal(load_image(path).image.mask, np.dstack([HOLE] * 3))
    assert_allclose(
        load_image_folder(tmp_path).images[0].data, rgb2gray(BANDS[:3] * 1.0, channel_axis=0), atol=0.51
    )


def test_a_no_data_value_in_a_file_beside_a_picture(tmp_path):
    PIL.Image.fromarray(BANDS[0]).save(tmp_path / "a.png")
    notes = (
        '<PAMDataset><PAMRasterBand band="1"><NoDataValue>3.0E+01</NoDataValue></PAMRasterBand></PAMDataset>'
    )
    (tmp_path / "a.png.aux.xml").write_text(notes)
    assert_array_equal(load_image(tmp_path / "a.png").image.mask, BANDS[0] == 30)


def test_several_pages_are_a_volume(tmp_path):
    for at in range(3):
        write(tmp_path / "a.tif", BANDS[at : at + 1], nodata=30, APPEND_SUBDATASET=bool(at))
    data = load_image(write(tmp_path / "a.tif", BANDS[:1, ::4, ::4], APPEND_SUBDATASET=True))
    assert data.image.tolist() == np.ma.masked_equal(BANDS[:3], 30).tolist()
    assert_array_equal(data.spacing, (np.nan, 20, 10))
    save_image(tmp_path / "b.tif", **data)
    assert_array_equal(load_image(tmp_path / "b.tif").spacing, data.spacing)


@pytest.mark.parametrize("driver", ["COG", "GTiff"])
@pytest.mark.parametrize("options", [{"imagej": True}, {"ome": True}, {}], ids=str)
def test_a_description_that_gdal_copied_is_ignored(tmp_path, driver, options):
    stack = np.tile(BANDS[:2], (1, 14, 10))
    tifffile.imwrite(tmp_path / "a.tif", stack, photometric="minisblack", **options)
    rasterio.shutil.copy(tmp_path / "a.tif", tmp_path / "b.tif", driver=driver)
    if driver == "GTiff":
        with rasterio.open(tmp_path / "b.tif", "r+") as file:
            file.crs = UTM["crs"]
    assert_array_equal(load_image(tmp_path / "b.tif").image, stack[0])


def test_a_microscopes_stack_with_gdals_codec_and_no_data_keeps_its_axes_and_pixel_size(tmp_path):
    stack = BANDS.reshape(2, 2, 40, 56)
    metadata = {"axes": "ZCYX"} | {f"PhysicalSize{axis}": at + 1 for at, axis in enumerate("XYZ")}
    tags = [("GDAL_NODATA", "s", 0, "30", False)]
    tifffile.imwrite(tmp_path / "a.ome.tif", stack, compression="lerc", metadata=metadata, extratags=tags)
    data = load_image(tmp_path / "a.ome.tif")
    assert data.image.tolist() == np.ma.masked_equal(np.moveaxis(stack, 1, -1), 30).tolist()
    assert (data.spacing, data.unit) == ((3, 2, 1), "um")


@pytest.mark.parametrize(
    ("options", "spacing", "unit"),
    [
        ({}, (20, 10), "m"),
        ({"transform": Affine(6, 16, 0, 8, -12, 0)}, (20, 10), "m"),
        ({"crs": "EPSG:2263"}, (20, 10), "US survey foot"),
        ({"crs": "EPSG:4326", "transform": Affine(0.5, 0, 3, 0, -0.25, 50)}, (0.25, 0.5), "degree"),
        ({"crs": None}, (20, 10), None),
        ({"crs": None, "transform": Affine(6, 16, 0, 8, -12, 0)}, (20, 10), None),
        ({"transform": None}, None, None),
    ],
)
def test_the_pixel_size(tmp_path, options, spacing, unit):
    data = load_image(write(tmp_path / "a.tif", BANDS[:1], **options))
    assert (data.spacing, data.unit, data.channel_axis) == (spacing, unit, None)


def test_without_rasterio_the_error_names_the_file_and_the_extra(tmp_path, monkeypatch):
    write(tmp_path / "a.tif", BANDS)
    monkeypatch.setitem(sys.modules, "rasterio", None)
    with pytest.raises(ImportError, match=r"a\.tif needs rasterio.*\[geo\]"):
        load_image_folder(tmp_path)


@pytest.mark.parametrize("driver", ["COG", "GTiff"])
def test_a_damaged_raster_is_named_with_the_cause(tmp_path, driver):
    path = write(tmp_path / "a.tif", BANDS, driver=driver)
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(OSError, match=r"Cannot read the image .*a\.tif: .*(failed|Read error|cut short)"):
        load_image(path)
