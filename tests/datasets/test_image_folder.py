"""load_image_folder, on files as Pillow, tifffile, imageio and imagecodecs write them."""

import re
import struct
import unicodedata
import warnings
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from skimage.color import rgb2gray
from skimage.data import grass

from sklearn_areascale import HatFeatures
from sklearn_areascale.datasets import load_image, load_image_folder, save_image

from .files import (
    BITS,
    FLOAT,
    GREY,
    GREY16,
    OPAQUE,
    RGB,
    RGB16,
    VOLUME,
    imageio,
    load_one,
    pillow,
    png,
    tiff,
    write,
)


def reversed_palette(path):
    image = PIL.Image.frombytes("P", GREY.shape[::-1], (255 - GREY).tobytes())
    image.putpalette(np.arange(255, -1, -1).repeat(3).tolist())
    image.save(path)


def page_by_page(path):
    for page in VOLUME:
        tifffile.imwrite(path, page, append=True)


def raw(*parts):
    return lambda path: path.write_bytes(b"".join(parts))


def blue_palette(path):
    image = PIL.Image.frombytes("P", GREY.shape[::-1], GREY.tobytes())
    image.putpalette([value for level in range(256) for value in (0, 0, level)])
    image.save(path)


def jpeg2000(array):
    return raw(imagecodecs.jpeg2k_encode(np.ascontiguousarray(array), level=0, codecformat="jp2"))


GREY_FILES = {
    "8.PNG": (pillow(GREY), GREY),
    "8.bmp": (pillow(GREY), GREY),
    "8.gif": (imageio(GREY), GREY),
    "8.webp": (pillow(GREY, lossless=True), GREY),
    "16.png": (imageio(GREY16), GREY16),
    "16.pgm": (pillow(GREY16.astype(np.int32)), GREY16),
    "16.tif": (imageio(GREY16), GREY16),
    "16-lzw.TIFF": (pillow(GREY16, compression="tiff_lzw"), GREY16),
    "16-big-endian.tif": (tiff(GREY16, byteorder=">"), GREY16),
    "16-big-endian-pillow.tif": (pillow(GREY16.astype(">u2")), GREY16),
    "16-one-page.tif": (tiff(GREY16[np.newaxis]), GREY16),
    "16-white-is-zero.tif": (tiff(65535 - GREY16, photometric="miniswhite"), GREY16),
    "signed.tif": (tiff(GREY16.astype(np.int16)), GREY16.astype(np.int16)),
    "32.tif": (tiff(GREY16 * np.uint32(65537)), GREY16 * np.uint32(65537)),
    "half.tif": (tiff(FLOAT.astype(np.float16)), FLOAT.astype(np.float16)),
    "single.tif": (pillow(FLOAT.astype(np.float32)), FLOAT.astype(np.float32)),
    "double-big-endian.tif": (tiff(FLOAT, byteorder=">", compression="zlib", predictor=True), FLOAT),
    "1.png": (pillow(BITS), BITS),
    "1.pbm": (pillow(BITS), BITS),
    "1-fax.tif": (pillow(BITS, compression="group4"), BITS),
    "1-tifffile.tif": (tiff(BITS), BITS),
    "1-white-is-zero.tif": (tiff(~BITS, photometric="miniswhite", metadata=None), BITS),
    "palette.gif": (reversed_palette, GREY),
    "palette.png": (reversed_palette, GREY),
    "palette.tif": (reversed_palette, GREY),
    "as-rgb.png": (pillow(GREY, "RGB"), GREY),
    "as-rgba.png": (pillow(GREY, "RGBA"), GREY),
    "as-rgba.tif": (pillow(GREY, "RGBA"), GREY),
    "as-cmyk.tif": (pillow(GREY, "CMYK"), GREY),
    "as-rgb-float.tif": (tiff(np.dstack([FLOAT] * 3), photometric="rgb"), FLOAT),
    "alpha.png": (pillow(GREY, "LA"), GREY),
    "alpha.tif": (pillow(GREY, "LA"), GREY),
    "alpha-16.png": (png(np.dstack([GREY16, np.full_like(GREY16, 65535)])), GREY16),
    "alpha-unused.png": (pillow(np.dstack([GREY, 0 * GREY])), GREY),
    "blue.png": (blue_palette, GREY),
    "blue.bmp": (blue_palette, GREY),
    "12.pgm": (raw(b"P5 7 9 4095\n", (GREY16 >> 4).astype(">u2").tobytes()), GREY16 >> 4),
    "16.jp2": (jpeg2000(GREY16), GREY16),
    "alpha.jp2": (pillow(GREY, "RGBA"), GREY),
    "big.BTF": (tiff(GREY16, bigtiff=True), GREY16),
    "plain.lsm": (tiff(GREY16), GREY16),
    "plain.stk": (tiff(GREY16), GREY16),
    "really-a-png.tif": (png(GREY16), GREY16),
    "last-axis-of-one.tif": (tiff(GREY16[..., np.newaxis]), GREY16),
    "a b.v1.2 [é] $x%.png": (pillow(GREY), GREY),
    "volume.tif": (tiff(VOLUME), VOLUME),
    "volume-imagej.tif": (tiff(VOLUME, imagej=True, metadata={"axes": "ZYX"}), VOLUME),
    "volume-appended.tif": (page_by_page, VOLUME),
}
COLOUR_FILES = {
    "8.png": (imageio(RGB), RGB),
    "8-alpha.png": (pillow(np.dstack([RGB, OPAQUE])), RGB),
    "8-lzw.tif": (pillow(RGB, compression="tiff_lzw"), RGB),
    "palette.gif": (imageio(RGB), RGB),
    "16.png": (png(RGB16), RGB16),
    "16.tif": (tiff(RGB16, photometric="rgb", compression="lzw"), RGB16),
    "16-planar.tif": (tiff(np.moveaxis(RGB16, -1, 0), photometric="rgb", planarconfig="separate"), RGB16),
    "16.ppm": (raw(b"P6\n# 3 notes\n7 9\n65535\n", RGB16.astype(">u2").tobytes()), RGB16),
    "16-text.ppm": (raw(b"P3 7 9 65535", *(b" %d" % value for value in RGB16.flat), b"\n"), RGB16),
    "8.ppm": (pillow(RGB), RGB),
    "16.jp2": (jpeg2000(RGB16), RGB16),
    "really-a-tiff.png": (tiff(RGB16, photometric="rgb"), RGB16),
    "float.tif": (tiff(RGB16 / 65535, photometric="rgb"), RGB16 / 65535),
}


@pytest.mark.parametrize("name", GREY_FILES)
def test_grey_files_load_exactly(tmp_path, name):
    writer, expected = GREY_FILES[name]
    image = load_one(tmp_path, name, writer)
    assert type(image) is np.ndarray
    assert_array_equal(image, expected, strict=True)
    if "rgb" not in name and name not in ("8.webp", "as-cmyk.tif", "alpha.jp2"):
        alone = load_image(tmp_path / "class" / name)
        assert (alone.spacing, alone.unit, alone.channel_axis) == (None, None, None)
        assert_array_equal(alone.image, expected, strict=True)


@pytest.mark.parametrize("name", COLOUR_FILES)
def test_colour_files_load_exactly_or_as_luminance(tmp_path, name):
    writer, expected = COLOUR_FILES[name]
    assert_array_equal(load_one(tmp_path, name, writer, as_gray=False), expected, strict=True)
    assert load_image(tmp_path / "class" / name).channel_axis == -1
    assert_array_equal(load_image(tmp_path / "class" / name).image, expected, strict=True)
    grey = load_one(tmp_path, name, writer)
    assert grey.dtype == expected.dtype
    assert_allclose(grey, rgb2gray(expected.astype(float)), atol=0 if grey.dtype.kind == "f" else 0.5001)


def test_other_bands_are_kept_or_averaged(tmp_path):
    bands = np.moveaxis(VOLUME[:4], 0, -1)
    writer = tiff(bands, photometric="minisblack", planarconfig="contig")
    assert_array_equal(load_one(tmp_path, "bands.tif", writer, as_gray=False), bands)
    assert_allclose(load_one(tmp_path, "bands.tif", writer), bands.mean(axis=-1), atol=0.5)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("name", "mode"), [("a.jpg", "L"), ("a.png", "RGB"), ("a.tif", "L"), ("a.tif", "CMYK"), ("a.webp", "RGB")]
)
def test_orientation_is_applied_once(tmp_path, name, mode, orientation):
    exif = PIL.Image.Exif()
    exif[274] = orientation
    stored = PIL.Image.fromarray(load_one(tmp_path, name, pillow(GREY, mode)))
    stored.getexif()[274] = orientation
    image = load_one(tmp_path, name, pillow(GREY, mode, exif=exif))
    assert_array_equal(image, PIL.ImageOps.exif_transpose(stored))


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.gif"])
def test_transparent_pixels_are_masked(tmp_path, name):
    coarse = GREY & 0xC0  # Pillow's GIF writer merges close colours.
    writer = pillow(np.dstack([coarse, coarse, coarse, OPAQUE * BITS]))
    image = load_one(tmp_path, name, writer)
    assert_array_equal(image.mask, ~BITS)
    assert_array_equal(image.compressed(), coarse[BITS])
    assert_array_equal(load_one(tmp_path, name, writer, as_gray=False).mask, np.dstack([~BITS] * 3))


def test_grey_and_colour_files_mix(tmp_path):
    write(tmp_path, {"a/1.png": pillow(GREY[:5]), "b/1.png": png(RGB16)})
    assert [image.shape for image in load_image_folder(tmp_path).images] == [(5, 7), (9, 7)]
    X, y = load_image_folder(str(tmp_path), as_gray=False, return_X_y=True)
    assert_array_equal(X[0], np.dstack([GREY[:5]] * 3), strict=True)
    assert_array_equal(X[1], RGB16, strict=True)
    assert_array_equal(y, ["a", "b"])


@pytest.mark.parametrize(("as_gray", "channel_axis"), [(True, None), (False, -1)])
def test_one_picture_gives_the_same_features_however_it_is_stored(tmp_path, as_gray, channel_axis):
    tile = grass()[:48, :40]
    files = {"a/1.png": pillow(tile), "a/2.png": pillow(tile, "RGBA"), "a/3.gif": pillow(tile)}
    files |= {"b/4.tif": tiff(tile * np.uint16(257), byteorder=">"), "b/5.tif": tiff(tile / 255)}
    X, y = load_image_folder(write(tmp_path, files), as_gray=as_gray, return_X_y=True)
    rows = HatFeatures(channel_axis=channel_axis).fit_transform(X, y)
    assert_allclose(rows, rows[[0] * 5], atol=1e-6)


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_order_is_stable_and_clutter_is_left_out(tmp_path, form):
    images = ["fer/b.png", "fer/sample/a.png", "fer/z.PNG", "fer/é.png", "écorce/1.png"]
    clutter = [".DS_Store", "fer/._b.png", "fer/Thumbs.db", "fer/notes.txt", "fer/.cache/a.png"]
    clutter += ["__MACOSX/fer/b.png", ".git/a.png", "overview.png"]
    root = tmp_path / ".hidden parent"
    write(root, {unicodedata.normalize(form, name): pillow(GREY) for name in reversed(images)})
    write(root, dict.fromkeys(clutter, Path.touch))
    data = load_image_folder(root)
    assert data.target_names == ["fer", "écorce"]
    assert_array_equal(data.target, ["fer"] * 4 + ["écorce"])
    found = [Path(name).relative_to(root).as_posix() for name in data.filenames]
    assert [unicodedata.normalize("NFC", name) for name in found] == images


@pytest.mark.parametrize("kept", [0, 0.1, 0.6])
@pytest.mark.parametrize("name", ["bad.png", "bad.tif", "bad.jpg", "bad.gif"])
@pytest.mark.parametrize("image", [GREY, RGB], ids=["grey", "colour"])
def test_a_damaged_file_is_named(tmp_path, name, kept, image):
    path = write(tmp_path, {f"a/{name}": imageio(image.repeat(9, 0).repeat(9, 1))}) / "a" / name
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(OSError, match=f"Cannot read the image .*{name}"):
        load_image_folder(tmp_path)


def test_ambiguous_folders_are_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        load_image_folder(tmp_path / "nowhere")
    with pytest.raises(ValueError, match="nor its subfolders have images"):
        load_image_folder(write(tmp_path / "empty", {"notes.txt": Path.touch}))
    with pytest.raises(ValueError, match=r"1\.png has shape \(9, 7\) and .*2\.tif has shape \(5, 9, 7\)"):
        load_image_folder(write(tmp_path / "mixed", {"a/1.png": pillow(GREY), "a/2.tif": tiff(VOLUME)}))
    film = pillow(GREY, save_all=True, append_images=[PIL.Image.fromarray(~GREY)])
    with pytest.raises(OSError, match=r"film\.gif: it has several frames"):
        load_image_folder(write(tmp_path / "film", {"a/film.gif": film}))


def test_a_folder_without_images_is_reported(tmp_path):
    write(tmp_path, {"a/1.npy": Path.touch, "b/1.png": pillow(GREY)})
    with pytest.warns(UserWarning, match=r"left out: \['a'\]"):
        assert load_image_folder(tmp_path).target_names == ["b"]


@pytest.mark.parametrize("mode", ["L", "P"])
def test_pillows_limit_on_size_spares_png_and_has_a_way_out(tmp_path, monkeypatch, mode):
    monkeypatch.setattr(PIL.Image, "MAX_IMAGE_PIXELS", GREY.size // 3)
    assert_array_equal(load_one(tmp_path / "png", "a.png", pillow(GREY, mode)), GREY)
    with pytest.raises(OSError, match=r"Set PIL\.Image\.MAX_IMAGE_PIXELS = None"):
        load_one(tmp_path / "bmp", "a.bmp", pillow(GREY, mode))
    monkeypatch.setattr(PIL.Image, "MAX_IMAGE_PIXELS", GREY.size - 1)
    with warnings.catch_warnings(action="error"):
        assert_array_equal(load_one(tmp_path / "bmp", "a.bmp", pillow(GREY, mode)), GREY)


def test_a_png_past_the_librarys_limit_is_refused_unread(tmp_path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 50_000, 50_000, 8, 0, 0, 0, 0)
    whole = imagecodecs.png_encode(GREY.copy())
    with pytest.raises(OSError, match="more than 2,147,483,647 pixels"):
        load_one(
            tmp_path, "a.png", raw(whole[:12], header, struct.pack(">I", zlib.crc32(header)), whole[33:])
        )


def folder_of(root, *names):
    return write(root, dict.fromkeys(names, pillow(GREY)))


def test_a_class_has_one_label_in_every_folder(tmp_path):
    folder_of(tmp_path, "train/a/1.png", "train/b/1.png", "train/c/1.png", "test/a/1.png", "test/c/1.png")
    assert load_image_folder(tmp_path / "train", return_X_y=True)[1].tolist() == ["a", "b", "c"]
    assert load_image_folder(tmp_path / "test", return_X_y=True)[1].tolist() == ["a", "c"]
    assert load_image_folder(tmp_path / "test").target.tolist() == ["a", "c"]


@pytest.mark.parametrize(
    ("names", "folder"),
    [
        (["train/a/1.png", "train/b/1.png", "test/a/1.png"], "train"),
        (["Training/a/1.png", "Validation/a/1.png"], "Training"),
        (["TrainSet/a/1.png", "eval/a/1.png"], "TrainSet"),
        (["seg_train/1.png", "seg_test/1.png"], "seg_train"),
        (["data/a/1.png", "data/b/1.png", "__MACOSX/data/a/1.png"], "data"),
        (["data/v1/a/1.png", "data/v1/b/1.png", "data/v1/overview.png"], "data/v1"),
        (["images/a/1.png", "images/b/1.png", "masks/a/1.png", "masks/b/1.png"], "images"),
    ],
)
def test_folders_that_are_no_classes_are_refused_with_the_one_to_pass(tmp_path, names, folder):
    with pytest.raises(ValueError, match=f"Pass .*{re.escape(str(tmp_path / folder))}[ ,.]"):
        load_image_folder(folder_of(tmp_path, *names))


@pytest.mark.parametrize(
    ("image", "other", "exclude"),
    [
        ("images/1.png", "masks/1.png", "masks"),
        ("1.png", "Ground Truth/1.png", "Ground Truth"),
        ("1.png", "1_mask.tif", "*_mask.*"),
        ("x_img.tif", "x_masks.tif", "*_masks.*"),
        ("x.tif", "x_cp_masks.png", "*_masks.*"),
        ("x_img.tif", "x_img_cp_masks.png", "*_masks.*"),
        ("x.tif", "x_Simple Segmentation.png", "* Segmentation.*"),
        ("img_07.tif", "mask_07.png", "mask_*"),
        ("1.png", "2.czi", "*.czi"),
    ],
)
def test_masks_and_unreadable_images_are_refused_until_excluded(tmp_path, image, other, exclude):
    folder_of(tmp_path, f"a/{image}", f"b/{image}")
    write(tmp_path, {f"a/{other}": png(GREY), f"b/{other}": png(GREY)})
    with pytest.raises(ValueError, match=re.escape(f"exclude={exclude!r}")):
        load_image_folder(tmp_path)
    assert list(load_image_folder(tmp_path, exclude=exclude).filenames) == [
        str(tmp_path / name / image) for name in "ab"
    ]
    if "/" not in other:
        with pytest.raises(ValueError, match=re.escape(f"exclude={exclude!r}")):
            load_image_folder(tmp_path / "a")
        assert len(load_image_folder(tmp_path / "a", exclude=exclude).images) == 1


def test_a_flat_folder_has_no_classes_and_keeps_each_files_pixel_size(tmp_path):
    write(tmp_path, {"b.png": pillow(RGB, dpi=(300, 300)), "empty/notes.txt": Path.touch})
    save_image(tmp_path / "a.tif", np.moveaxis(RGB16, -1, 0), spacing=(2, 0.5), unit="nm", channel_axis=0)
    with warnings.catch_warnings(action="error"):
        data = load_image_folder(tmp_path, as_gray=False)
    assert (data.spacings, data.units) == ([(2, 0.5), None], ["nm", None])
    assert (data.target, data.target_names) == (None, [])
    assert [Path(name).name for name in data.filenames] == ["a.tif", "b.png"]
    assert_array_equal(data.images, [RGB16, RGB])
    assert [image.shape for image in load_image_folder(tmp_path, return_X_y=True)[0]] == [GREY.shape] * 2


@pytest.mark.parametrize(("n_images", "others"), [(1, []), (3, []), (2, ["plots/1.png"])])
def test_results_beside_a_flat_folders_images_are_not_taken_for_its_classes(tmp_path, n_images, others):
    names = [name.format(at) for at in range(n_images) for name in ("{}.png", "out/{}a.png", "out/{}b.png")]
    folder_of(tmp_path, *names, *others)
    exclude = ["out", "plots"][: 1 + len(others)]
    with pytest.raises(ValueError, match=re.escape(f"exclude={exclude}")):
        load_image_folder(tmp_path)
    assert len(load_image_folder(tmp_path, exclude=exclude).images) == n_images


@pytest.mark.parametrize(
    "names",
    [
        ["car/1.png", "train/1.png"],
        ["test_1/1.png", "test_2/1.png", "contest/1.png", "strain/1.png"],
        ["mask/1.png", "no_mask/1.png"],
        ["cork/sample_a/1.png", "cork/sample_b/1.png", "wool/sample_a/1.png", "wool/sample_b/1.png"],
        ["cork/train/1.png", "cork/test/1.png", "wool/train/1.png"],
        ["faces/1_mask.png", "faces/2.png"],
        ["faces/sample_1_mask.png", "faces/sample_2.png", "faces/sample_11.png"],
    ],
)
def test_classes_that_only_sound_like_other_things_load(tmp_path, names):
    assert load_image_folder(folder_of(tmp_path, *names)).target.tolist() == sorted(
        name.split("/")[0] for name in names
    )


def test_links_are_followed_but_not_in_circles(tmp_path):
    folder_of(tmp_path, "root/a/1.png", "elsewhere/1.png")
    write(tmp_path, {"root/a/1.czi": Path.touch})
    (tmp_path / "root/b").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "root/a/again").symlink_to(tmp_path / "root")
    assert load_image_folder(tmp_path / "root").target.tolist() == ["a", "b"]


@pytest.mark.parametrize("names", [("failed_test", "valid"), ("crash test", "val d'Isere"), ("car", "train")])
def test_a_word_of_a_split_in_a_name_is_no_split(tmp_path, names):
    root = folder_of(tmp_path, *(f"{name}/1.png" for name in names))
    assert load_image_folder(root).target.tolist() == list(names)


def test_the_checks_of_a_layout_can_be_overruled(tmp_path):
    root = folder_of(tmp_path, "test/1.png", "train/1.png", "train/1_mask.png")
    with pytest.raises(ValueError, match="check_layout=False"):
        load_image_folder(root)
    assert load_image_folder(root, check_layout=False).target.tolist() == ["test", "train", "train"]
