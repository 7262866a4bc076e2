"""load_image_folder on TIFF's dialects: ImageJ, OME and MetaMorph."""

import struct

import numpy as np
import PIL.Image
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_areascale.datasets import load_image_folder

from .files import BITS, GREY, GREY16, RGB, RGB16, VOLUME, load_one, pillow, tiff, write

REDUCED = 1
SMOOTH = np.add.outer(np.arange(32), np.arange(48)).astype(np.uint8)
SMOOTH_RGB = np.dstack([SMOOTH, SMOOTH + 40, SMOOTH + 90])
LEVELS = np.arange(256, dtype=np.uint16)
TEN = np.stack([GREY16 // k for k in range(1, 11)])


def pages(*written, **common):
    """A writer of several arrays, each with its own options."""

    def writer(path):
        with tifffile.TiffWriter(path) as file:
            for array, options in written:
                file.write(array, **{"metadata": None} | common | options)

    return writer


def test_signed_values_that_imagej_saved_are_signed(tmp_path):
    calibration = {"cf": 0, "c0": -32768.0, "c1": 1.0, "vunit": "Gray Value"}
    stored = np.array([[0, 31768], [32768, 65535]], np.uint16)
    image = load_one(tmp_path, "a.tif", tiff(stored, imagej=True, metadata=calibration))
    assert_array_equal(image, np.int16([[-32768, -1000], [0, 32767]]), strict=True)


@pytest.mark.parametrize("gain", [np.uint8(1), np.uint16(16)])
def test_a_fourth_band_that_tifffile_marked_as_opacity_is_kept(tmp_path, gain):
    bands = np.dstack([GREY, ~GREY, GREY // 2, GREY // 3]) * gain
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


def first_half(writer):
    def write(path):
        writer(path)
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])

    return write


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
        (first_half(tiff(np.tile(GREY, (9, 9)), compression="jpeg")), "cut short"),
        (first_half(pillow(np.tile(GREY, (9, 9)), compression="tiff_lzw")), "cut short"),
        (lambda path: path.write_bytes(b"II*\0\x08\0"), "cut short"),
        (lambda path: path.touch(), "empty"),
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
