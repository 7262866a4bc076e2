"""save_image against load_image and tifffile. `ci/check_imagej.py` opens its files in ImageJ."""

import os

import numpy as np
import PIL.Image
import pytest
import tifffile
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_areascale.datasets import load_image, save_image

from .files import GREY, RGB, VOLUME

DTYPES = ["?", "u1", "i1", "u2", ">u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", ">f4", "f8", "g"]


def random_values(random, shape, dtype):
    if dtype.kind == "f":
        values = (random.standard_normal(shape) * 10.0 ** random.integers(-3, 4)).astype(dtype)
        values[random.random(shape) < 0.05] = np.inf
        return values
    if dtype.kind == "b":
        return random.random(shape) < 0.5
    most = 2 ** int(random.choice([3, 8, 15, 16, 24, 25, 64]))
    low, high = max(np.iinfo(dtype).min, -most * int(random.integers(2))), min(np.iinfo(dtype).max, most)
    return random.integers(low, high, shape, dtype.newbyteorder("="), endpoint=True).astype(dtype)


@pytest.mark.parametrize("dtype", [*map(np.dtype, DTYPES)], ids=str)
def test_what_is_saved_is_read_back_equal(tmp_path, dtype):
    random = np.random.default_rng(DTYPES.index(dtype))
    for _ in range(40):
        ndim, has_channels = int(random.integers(1, 5)), bool(random.integers(2))
        shape = tuple(random.integers(1, 7, ndim + has_channels))
        axis = int(random.integers(-len(shape), len(shape))) if has_channels else None
        is_calibrated = bool(random.integers(3)) or (ndim == 3 and not has_channels)
        spacing = tuple(10 ** random.uniform(-12, 12, ndim)) if is_calibrated else None
        unit = (
            str(random.choice(["um", "m", "in", "light year", "Å"]))
            if is_calibrated and random.integers(4)
            else None
        )
        image = random_values(random, shape, dtype)
        if not random.integers(3):
            image = np.ma.MaskedArray(image, random.random(shape) < 0.3)
        save_image(tmp_path / "a.tif", image, spacing=spacing, unit=unit, channel_axis=axis)
        data = load_image(tmp_path / "a.tif")
        assert (data.spacing, data.unit, data.channel_axis) == (spacing, unit, axis)
        assert_array_equal(np.ma.getdata(data.image), np.asarray(image, dtype.newbyteorder("=")), strict=True)
        assert_array_equal(np.ma.getmaskarray(data.image), np.ma.getmaskarray(image))
    assert os.listdir(tmp_path) == ["a.tif"]


@pytest.mark.parametrize(
    ("image", "axis", "axes", "dtype"),
    [
        (GREY.astype(int) % 3, None, "YX", "u1"),
        (GREY > 9, None, "YX", "u1"),
        (GREY.astype(int) - 1, None, "YX", "i2"),
        (VOLUME[:3].astype("i4"), None, "ZYX", "u2"),
        (VOLUME.astype("i4") * 200, None, "ZYX", "f4"),
        (RGB, -1, "YXS", "u1"),
        (RGB / 256, -1, "CYX", "f4"),
        (np.stack([VOLUME] * 2), 0, "ZCYX", "u2"),
    ],
)
def test_other_readers_see_imagejs_format(tmp_path, image, axis, axes, dtype):
    ndim = image.ndim - (axis is not None)
    save_image(tmp_path / "a.tif", image, spacing=(3, 0.5, 0.25)[-ndim:], unit="µm", channel_axis=axis)
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        assert (file.series[0].kind, file.series[0].axes, file.series[0].dtype) == ("imagej", axes, dtype)
        assert_array_equal(file.asarray(), np.moveaxis(image, axis, -3) if "C" in axes else image)
        assert file.imagej_metadata["unit"] == load_image(tmp_path / "a.tif").unit == "um"
        assert file.imagej_metadata["spacing"] == (3 if ndim == 3 else 1)
        assert_allclose(file.pages.first.resolution, (4, 2))


def test_a_unit_stays_text(tmp_path):
    unit = "a\nslices=9\\"
    save_image(tmp_path / "a.tif", GREY, spacing=2, unit=unit)
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        assert "slices" not in file.imagej_metadata
    assert load_image(tmp_path / "a.tif").unit == unit


def test_a_dataarrays_channels_and_no_data_are_saved(tmp_path):
    save_image(
        tmp_path / "a.tif", xr.DataArray(RGB.T, dims=("band", "y", "x"), attrs={"_FillValue": RGB[0, 0, 0]})
    )
    data = load_image(tmp_path / "a.tif")
    assert data.channel_axis == 0 and data.image.tolist() == np.ma.masked_equal(RGB.T, RGB[0, 0, 0]).tolist()


def test_a_dataarray_is_saved_by_its_names(tmp_path):
    odds = xr.DataArray(np.stack([VOLUME] * 2), dims=("class", "z", "lat", "lon"))
    save_image(tmp_path / "a.tif", odds.transpose("lon", "lat", "z", "class"), spacing=(1, 2, 3))
    data = load_image(tmp_path / "a.tif")
    assert (data.spacing, data.channel_axis) == ((3, 2, 1), 3)
    assert_array_equal(data.image, odds.transpose(..., "class"))


@pytest.mark.parametrize("fault", [OSError("No space left on device"), KeyboardInterrupt()], ids=repr)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, fault):
    save_image(tmp_path / "a.tif", GREY)

    def fail(handle, *args, **kwargs):
        handle.write(b"half")
        raise fault

    monkeypatch.setattr(tifffile.FileHandle, "write_array", fail)
    with pytest.raises(type(fault)):
        save_image(tmp_path / "a.tif", VOLUME)
    assert os.listdir(tmp_path) == ["a.tif"]
    assert_array_equal(load_image(tmp_path / "a.tif").image, GREY)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_an_old_file_keeps_its_mode_and_its_links(tmp_path):
    (tmp_path / "old.tif").touch(0o640)
    (tmp_path / "link.tif").symlink_to("old.tif")
    save_image(tmp_path / "link.tif", GREY)
    assert (tmp_path / "old.tif").stat().st_mode & 0o777 == 0o640
    assert_array_equal(load_image(tmp_path / "old.tif").image, GREY)


@pytest.mark.parametrize("kept", [0.02, 0.5, 0.8])
@pytest.mark.parametrize("dtype", ["u2", "f8"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, kept, dtype):
    image = np.tile(VOLUME, (1, 5, 5)).astype(dtype)
    save_image(path := tmp_path / "a.tif", image)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(OSError, match=r"a\.tif: it is cut short"):
        load_image(path)


def test_what_another_program_changes_is_read(tmp_path):
    save_image(path := tmp_path / "a.tif", GREY / 3, spacing=2, unit="um")
    tifffile.memmap(path)[0, 0] = -1
    assert load_image(path).image[0, 0] == -1
    save_image(path, GREY, spacing=2, unit="um")
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages.first.tags["XResolution"].overwrite((4, 1))
    assert load_image(path).spacing == (2, 0.25)
    save_image(path, VOLUME)
    with PIL.Image.open(path) as first:
        first.save(tmp_path / "b.tif", tiffinfo={tag: first.tag_v2[tag] for tag in (65012, 65013)})
    assert_array_equal(load_image(tmp_path / "b.tif").image, VOLUME[0])
    tifffile.imwrite(path, GREY, imagej=True, extratags=[(tag, "s", 0, "x", True) for tag in (65012, 65013)])
    assert_array_equal(load_image(path).image, GREY)


@pytest.mark.parametrize(
    ("name", "image", "options", "message"),
    [
        ("a.png", GREY, {}, "must end in .tif"),
        ("a.tif", RGB / 255, {}, "set channel_axis=-1"),
        ("a.tif", GREY, {"unit": "um"}, "only with a spacing"),
        ("a.tif", VOLUME, {"spacing": (1, 1)}, "each of the image's 3 axes"),
        ("a.tif", GREY, {"channel_axis": 2}, "does not fit"),
        ("a.tif", np.zeros([2] * 5), {}, "up to 4 axes"),
        ("a.tif", np.array([["sea"]]), {}, "String"),
        ("nowhere/a.tif", GREY, {}, "nowhere'$"),
    ],
)
def test_refusals(tmp_path, name, image, options, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        save_image(tmp_path / name, image, **options)
    assert not os.listdir(tmp_path)
