"""load_image_folder on TIFF's dialects: GeoTIFF as GDAL lays it out, ImageJ, OME and MetaMorph."""

import struct

import numpy as np
import PIL.Image
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_areascale.datasets import load_image_folder

from .files import BITS, GREY, GREY16, RGB, RGB16, VOLUME, load_one, pillow, tiff, write

REDUCED, MASK = 1, 4
SMOOTH = np.add.outer(np.arange(32), np.arange(48)).astype(np.uint8)
SMOOTH_RGB = np.dstack([SMOOTH, SMOOTH + 40, SMOOTH + 90])
VALID = SMOOTH > 20
LEVELS = np.arange(256, dtype=np.uint16)
TEN = np.stack([GREY16 // k for k in range(1, 11)])


def pages(*written, **common):
    """A writer of several arrays, each with its own options."""

    def writer(path):
        with tifffile.TiffWriter(path) as file:
            for array, options in written:
                file.write(array, **{"metadata": None} | common | options)

    return writer


def no_data(text):
    return [("GDAL_NODATA", "s", 0, text, True)]


def mask_page(valid, flags=0):
    return valid, {"subfiletype": MASK | flags, "photometric": "mask", "compression": None}


@pytest.mark.parametrize("overviews", [False, True])
@pytest.mark.parametrize("compression", [None, "jpeg"])
@pytest.mark.parametrize("image", [SMOOTH, SMOOTH_RGB], ids=["grey", "colour"])
def test_a_mask_page_masks_and_overviews_are_left_out(tmp_path, image, compression, overviews):
    written = [(image, {}), mask_page(VALID)]
    if overviews:
        written += [(image[::2, ::2], {"subfiletype": REDUCED}), mask_page(VALID[::2, ::2], REDUCED)]
    loaded = load_one(tmp_path, "a.tif", pages(*written, compression=compression), as_gray=False)
    assert_array_equal(loaded.mask, np.dstack([~VALID] * 3))
    assert_allclose(
        loaded.data, np.broadcast_to(np.atleast_3d(image), loaded.shape), atol=4 * bool(compression)
    )


def test_a_mask_page_overrules_no_data_and_is_turned_with_the_image(tmp_path):
    tags = [*no_data("30"), ("Orientation", "H", 1, 6, True)]
    image = load_one(tmp_path, "a.tif", pages((SMOOTH, {"extratags": tags}), mask_page(VALID)))
    assert_array_equal(image.mask, np.rot90(~VALID, -1))
    assert_array_equal(image.data, np.rot90(SMOOTH, -1))


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
@pytest.mark.parametrize("suffix", [".msk", ".aux.xml"])
def test_gdals_sidecars_mask(tmp_path, name, suffix):
    notes = (
        '<PAMDataset><PAMRasterBand band="1"><NoDataValue>3.0E+01</NoDataValue></PAMRasterBand></PAMDataset>'
    )
    sidecars = {".msk": tiff(np.uint8(255) * (SMOOTH != 30)), ".aux.xml": lambda path: path.write_text(notes)}
    write(tmp_path, {f"class/{name}{suffix}": sidecars[suffix], f"class/{name}.ovr": tiff(GREY)})
    assert_array_equal(load_one(tmp_path, name, pillow(SMOOTH)).mask, SMOOTH == 30)


@pytest.mark.parametrize("n_bands", [1, 4])
@pytest.mark.parametrize(
    ("dtype", "value", "text"),
    [
        ("i2", -9999, "-9999"),
        ("f4", -9999.9, "-9999,9"),
        ("f4", np.finfo("f4").min, "-3.4028235e+38"),
        ("f4", np.finfo("f4").min, "-3.40282e+38"),
        ("f4", np.nan, "nan"),
        ("f8", np.nan, None),
    ],
)
def test_no_data_in_any_band_is_masked(tmp_path, dtype, value, text, n_bands):
    bands = np.dstack([GREY] * n_bands).astype(dtype)
    bands[BITS, -1] = value
    options = {"planarconfig": "contig"} if n_bands > 1 else {}
    writer = tiff(
        bands.squeeze(), photometric="minisblack", extratags=no_data(text) if text else [], **options
    )
    image = load_one(tmp_path, "a.tif", writer)
    assert_array_equal(image.mask, BITS)
    assert_array_equal(image.compressed(), GREY[~BITS])


@pytest.mark.parametrize(
    "options", [{"photometric": "miniswhite"}, {"colormap": np.tile(LEVELS[::-1] * 257, (3, 1))}]
)
def test_no_data_is_a_stored_value_and_not_a_shown_one(tmp_path, options):
    image = load_one(tmp_path, "a.tif", tiff(SMOOTH, extratags=no_data("30"), **options))
    assert_array_equal(image.mask, SMOOTH == 30)
    assert_array_equal(image.data, 255 - SMOOTH)


def test_a_fourth_band_that_tifffile_marked_as_opacity_is_kept(tmp_path):
    bands = np.dstack([GREY, ~GREY, GREY // 2, GREY // 3]).astype("u2") * 16
    assert_array_equal(load_one(tmp_path, "a.tif", tiff(bands, photometric="rgb"), as_gray=False), bands)


def test_opacity_is_neither_inverted_nor_a_band(tmp_path):
    alpha = np.uint8(255) * BITS
    white = tiff(np.dstack([~GREY, alpha]), photometric="miniswhite", extrasamples=["unassalpha"])
    first = tiff(
        np.dstack([GREY, alpha, GREY]), photometric="minisblack", extrasamples=["unassalpha", "unspecified"]
    )
    planar = tiff(np.stack([GREY, GREY, GREY, alpha]), photometric="rgb", planarconfig="separate")
    for writer in (white, first, planar):
        image = load_one(tmp_path, "a.tif", writer)
        assert_array_equal(image.mask, ~BITS)
        assert_array_equal(image.data, GREY)


def stack_of(mode, **options):
    frames = [PIL.Image.fromarray(frame).convert(mode) for frame in (BITS, ~BITS)]
    return lambda path: frames[0].save(path, save_all=True, append_images=frames[1:], **options)


def metamorph(path):
    """One page, whose tags say that further planes follow its data."""
    tags = [(33628, 4, 2, (0, 0), True), (33629, 5, 15, (1, 1, 2451545, 0, 2451545, 0) * 5, True)]
    tifffile.imwrite(path, VOLUME, truncate=True, extratags=tags, photometric="minisblack", byteorder="<")
    data = path.read_bytes().replace(b'{"shape"', b" " * 8)
    path.write_bytes(data.replace(struct.pack("<HHI", 33629, 5, 15), struct.pack("<HHI", 33629, 5, 5)))


BLUE = np.stack([0 * LEVELS, 0 * LEVELS, 256 * LEVELS])
SHUFFLED = np.tile(LEVELS * 7 % 256, (3, 1))
STACK8 = np.stack([GREY, ~GREY])
FILES = {
    "thumbnail first": (pages((GREY[::2, ::2], {"subfiletype": REDUCED}), (GREY16, {})), GREY16),
    "untagged thumbnail first": (pages((SMOOTH_RGB[::4, ::4], {}), (SMOOTH, {}), metadata={}), SMOOTH),
    "untagged thumbnail last": (pages((SMOOTH, {}), (SMOOTH_RGB[:8, :8], {})), SMOOTH),
    "image under its thumbnail": (
        pages((RGB[::3, ::3], {"subfiletype": REDUCED, "subifds": 1}), (GREY16, {})),
        GREY16,
    ),
    "one page, then nine": (pages((TEN[0], {}), (TEN[1:], {}), metadata={}), TEN),
    "pages of mixed compression": (
        pages(*((page, {"compression": "zlib" if k % 3 else None}) for k, page in enumerate(VOLUME))),
        VOLUME,
    ),
    "palette stack": (tiff(STACK8, colormap=SHUFFLED * 257), STACK8 * np.uint8(7)),
    "palette of 0 to 255": (tiff(GREY, colormap=SHUFFLED), GREY * np.uint8(7)),
    "ramp of 0 to 255": (tiff(GREY, colormap=np.tile(LEVELS, (3, 1))), GREY),
    "blue ramp": (tiff(GREY, colormap=BLUE), GREY),
    "16-bit ramp": (tiff(GREY16, colormap=np.tile(np.arange(2**16, dtype="u2"), (3, 1))), GREY16),
    "fax stack": (stack_of("1", compression="group4"), np.stack([BITS, ~BITS])),
    "CMYK stack": (stack_of("CMYK"), np.stack([BITS, ~BITS]) * np.uint8(255)),
    "ImageJ, blue": (tiff(GREY, imagej=True, colormap=BLUE), GREY),
    "ImageJ, any table": (tiff(GREY, imagej=True, colormap=SHUFFLED * 256), GREY),
    "ImageJ, inverting table": (
        tiff(GREY, photometric="miniswhite", description="ImageJ=1.54f\n", metadata=None),
        GREY,
    ),
    "ImageJ, time": (tiff(TEN, imagej=True, metadata={"axes": "TYX"}), TEN),
    "OME, slices": (tiff(TEN, ome=True, metadata={"axes": "ZYX"}), TEN),
    "three slices, named so": (tiff(TEN[:3], photometric="minisblack", metadata={"axes": "ZYX"}), TEN[:3]),
    "MetaMorph": (metamorph, VOLUME),
}


@pytest.mark.parametrize("name", FILES)
def test_the_measured_levels_of_the_whole_image_are_read(tmp_path, name):
    writer, expected = FILES[name]
    image = load_one(tmp_path, "a.stk" if name == "MetaMorph" else "a.tif", writer)
    assert type(image) is np.ndarray
    assert_array_equal(image, expected, strict=True)


def test_a_jpeg_stack_is_a_volume(tmp_path):
    stack = np.stack([SMOOTH_RGB, SMOOTH_RGB[::-1]])
    writer = tiff(stack, photometric="rgb", compression="jpeg")
    assert_allclose(load_one(tmp_path, "a.tif", writer, as_gray=False), stack, atol=4)


@pytest.mark.parametrize(
    ("channels", "options"),
    [
        (TEN[:3], {"imagej": True, "metadata": {"axes": "CYX"}}),
        (TEN[:3], {"ome": True, "photometric": "minisblack", "metadata": {"axes": "CYX"}}),
        (TEN[:3], {"photometric": "minisblack", "planarconfig": "separate"}),
        (TEN[:4], {"photometric": "rgb", "planarconfig": "separate", "metadata": {"axes": "CYX"}}),
        (TEN[:6], {"imagej": True, "metadata": {"axes": "CYX", "Labels": list("abcdef")}}),
        (TEN[:6], {"ome": True, "metadata": {"axes": "CYX", "Channel": {"Name": list("abcdef")}}}),
    ],
)
def test_channels_that_are_no_colours_weigh_the_same(tmp_path, channels, options):
    writer = tiff(channels, **options)
    assert_allclose(load_one(tmp_path, "a.tif", writer), channels.mean(axis=0), atol=0.5001)
    assert_array_equal(load_one(tmp_path, "a.tif", writer, as_gray=False), np.moveaxis(channels, 0, -1))


@pytest.mark.parametrize("options", [{"imagej": True}, {"ome": True}])
def test_a_colour_stack_is_a_volume_though_marked_as_channels(tmp_path, options):
    stack = np.stack([RGB, ~RGB])
    assert_array_equal(load_one(tmp_path, "a.tif", tiff(stack, **options), as_gray=False), stack, strict=True)


def test_a_hyperstack_is_a_volume_with_channels(tmp_path):
    stack = TEN.reshape(5, 2, *GREY.shape)
    writer = tiff(stack, imagej=True, metadata={"axes": "ZCYX"})
    assert_array_equal(load_one(tmp_path, "a.tif", writer, as_gray=False), np.moveaxis(stack, 1, -1))


def cut_short(path):
    pages(*((page, {}) for page in TEN))(path)
    with tifffile.TiffFile(path) as file:
        end = file.pages[6].offset
    path.write_bytes(path.read_bytes()[:end])


def two_scenes(path):
    with tifffile.TiffWriter(path, ome=True) as file:
        file.write(GREY)
        file.write(~GREY)


@pytest.mark.parametrize(
    ("writer", "message"),
    [
        (tiff(TEN, imagej=True), "10 planes are marked as channels.*'ZYX'"),
        (tiff(TEN, imagej=True, metadata={"mode": "composite"}), "10 planes are marked as channels"),
        (tiff(TEN, ome=True), "10 planes are marked as channels.*'ZYX'"),
        (tiff(np.stack([TEN, TEN]), imagej=True), "10 planes are marked as channels"),
        (tiff(TEN[:4], photometric="rgb", planarconfig="separate"), "4 planes .* opacity.*'ZYX'"),
        (pages((GREY, {}), (GREY[:7], {})), "2 separate images"),
        (pages((GREY16, {}), (RGB16, {})), "2 separate images"),
        (two_scenes, "2 separate images"),
        (cut_short, "cut short"),
    ],
)
def test_a_file_that_is_not_clearly_one_whole_image_is_refused(tmp_path, writer, message):
    with pytest.raises(OSError, match=rf"a\.tif: .*{message}"):
        load_one(tmp_path, "a.tif", writer)


def write_ome_set(root, images, master=None):
    """A file for each plane. `images` lists the planes of each image; only `master` has the metadata."""
    xml = ""
    for planes in images:
        xml += '<Image><Pixels DimensionOrder="XYZCT" SizeX="7" SizeY="9" '
        xml += f'SizeZ="{len(planes)}" SizeC="1" SizeT="1">'
        for z, k in enumerate(planes):
            xml += (
                f'<TiffData FirstZ="{z}" IFD="0"><UUID FileName="{k}.ome.tif">urn:uuid:{k}</UUID></TiffData>'
            )
        xml += "</Pixels></Image>"
    for k in np.concatenate(images):
        body = xml if master in (None, k) else f'<BinaryOnly MetadataFile="{master}.ome.tif"/>'
        description = f'<?xml version="1.0"?><OME UUID="urn:uuid:{k}">{body}</OME>'
        write(root, {f"class/{k}.ome.tif": tiff(TEN[k], description=description, metadata=None)})
    return root


@pytest.mark.parametrize(
    ("images", "master"),
    [([[0, 1, 2]], None), ([[0, 1, 2]], 1), ([[2, 0], [1, 3]], None), ([[0], [1]], None)],
)
def test_each_pixel_of_a_multi_file_set_comes_once(tmp_path, images, master):
    data = load_image_folder(write_ome_set(tmp_path, images, master))
    assert len(data.images) == len(data.target) == len(data.filenames) == len(images)
    for image, planes in zip(data.images, images, strict=True):
        assert_array_equal(image, TEN[planes].squeeze(), strict=True)


def test_a_missing_plane_is_not_filled_with_zeros(tmp_path):
    (write_ome_set(tmp_path, [[0, 1, 2]]) / "class/1.ome.tif").unlink()
    with pytest.raises(OSError, match=r"planes .* are missing"):
        load_image_folder(tmp_path)
