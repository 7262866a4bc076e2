"""Small images, and functions that write them to a path as various libraries do."""

import imagecodecs
import imageio.v3 as iio
import numpy as np
import PIL.Image
import tifffile

from sklearn_areascale.datasets import load_image_folder

RGB16 = np.random.default_rng(0).integers(0, 2**16, (9, 7, 3), dtype=np.uint16)
RGB = (RGB16 >> 8).astype(np.uint8)
GREY, GREY16 = RGB[..., 0], RGB16[..., 0]
FLOAT = GREY16 / 65535
BITS = GREY > 127
OPAQUE = np.full_like(GREY, 255)
VOLUME = np.stack([GREY16 // k for k in range(1, 6)])


def pillow(array, mode=None, **options):
    return lambda path: PIL.Image.fromarray(array).convert(mode).save(path, **options)


def tiff(array, **options):
    return lambda path: tifffile.imwrite(path, array, **options)


def imageio(array):
    return lambda path: iio.imwrite(path, array)


def png(array):
    return lambda path: path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(array)))


def write(root, files):
    for name, writer in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        writer(root / name)
    return root


def load_one(root, name, writer, **options):
    (image,) = load_image_folder(write(root, {f"class/{name}": writer}), **options).images
    return image
