"""Images with known labels: generated scenes, and the real nuclei."""

import os
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import draw

from sklearn_areascale.datasets import make_coins


def salt_and_pepper(image, share, rng):
    """A copy of an 8-bit image with a share of its pixels set to 0 or 255."""
    noisy = image.copy()
    hit = rng.random(image.shape) < share
    noisy[hit] = 255 * rng.integers(2, size=np.count_nonzero(hit))
    return noisy


def with_impulse_noise(pairs):
    """The pairs (image, labels), with 5 % of salt and pepper in each image."""
    rng = np.random.default_rng(0)
    return [(salt_and_pepper(image, 0.05, rng), labels) for image, labels in pairs]


def under_a_ramp(image, rise, angle):
    """A 16-bit copy, lit so that it brightens by `rise` levels over one side's length in that direction."""
    y, x = np.indices(image.shape) / len(image)
    light = rise * (np.cos(angle) * x + np.sin(angle) * y)
    return np.rint(image + light - light.min()).astype(np.uint16)


def make_random_coins(n_sizes, seed):
    """Two to six coins of each size. The least radius is 4 to 14, and each next 1.2 to 2 times the last."""
    rng = np.random.default_rng([n_sizes, seed])
    areas = np.pi * (rng.uniform(4, 14) * np.cumprod([1, *rng.uniform(1.2, 2, n_sizes - 1)])) ** 2
    counts = rng.integers(2, 7, n_sizes)
    side = max(160, int(np.sqrt(areas @ counts / 0.25)))
    return make_coins(
        (side, side),
        areas=areas,
        counts=counts,
        dark=seed % 2,
        blur=rng.choice([0, 0.7, 1]),
        noise=rng.uniform(2, 12),
        impulse_noise=rng.choice([0, 0, 0.05]),
        random_state=seed,
    )


def _field(shape, grain, rng):
    field = ndimage.gaussian_filter(rng.normal(size=shape), grain)
    return field / field.std()


def _photograph(scene, blur, noise, rng):
    blurred = ndimage.gaussian_filter(scene, blur) + rng.normal(0, noise, scene.shape)
    return np.clip(np.rint(blurred), 0, 255).astype(np.uint8)


def _outline(kind, area, rng):
    """A square patch that holds one object, turned at random."""
    reach = int(np.sqrt(area)) + 2
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1] + rng.uniform(-0.5, 0.5, (2, 1, 1))
    turned = (x + 1j * y) * np.exp(1j * rng.uniform(0, 2 * np.pi))
    distance = {
        "disc": np.abs(turned),
        "ellipse": np.hypot(turned.real, rng.uniform(1.2, 2.2) * turned.imag),
        "box": np.maximum(np.abs(turned.real), rng.uniform(1, 2) * np.abs(turned.imag)),
        "star": np.abs(turned) / (1 + 0.3 * np.cos(5 * np.angle(turned))),
    }[kind]
    inside = distance <= np.sort(distance, axis=None)[int(area) - 1]
    return inside[ndimage.find_objects(inside.astype(int))[0]]


def _scatter(shape, patches, rng, gap=4):
    """Number the patches from 1 in an image, apart from each other. It grows if they find no room."""
    objects = np.zeros(shape, int)
    for number, patch in enumerate(patches, start=1):
        padded = ndimage.binary_dilation(np.pad(patch, gap), np.ones((3, 3)), gap)
        for _ in range(2000):
            top, left = rng.integers(np.subtract(shape, padded.shape) + 1)
            window = objects[top : top + padded.shape[0], left : left + padded.shape[1]]
            if not window[padded].any():
                window[np.pad(patch, gap)] = number
                break
        else:
            return _scatter(np.add(shape, 8), patches, rng)
    return objects


def make_varied_objects(n_sizes, seed):
    """Objects of `n_sizes` sizes, with almost everything else drawn at random too.

    Shape, areas, counts, polarity, contrast, texture, shading, blur and noise all differ from seed to seed.
    """
    rng = np.random.default_rng([n_sizes, seed])
    areas = np.exp(rng.uniform(np.log(60), np.log(900))) * np.cumprod([1, *rng.uniform(1.6, 4, n_sizes - 1)])
    counts = np.maximum(rng.integers(1, 7, n_sizes), np.ceil(areas[-1] / areas * rng.uniform(0.3, 2))).astype(
        int
    )
    side = int(max(np.sqrt(areas @ counts / rng.uniform(0.1, 0.3)), 3 * np.sqrt(areas[-1])))
    shape = (side, int(side * rng.uniform(1, 1.4)))
    classes = np.repeat(np.arange(n_sizes), counts)[::-1]
    kind = rng.choice(["disc", "disc", "ellipse", "box", "star"])
    spread = rng.choice([0, 0.03, 0.06])
    patches = [_outline(kind, areas[size] * rng.lognormal(0, spread), rng) for size in classes]
    objects = _scatter(shape, patches, rng)
    shape = objects.shape

    contrast = rng.uniform(30, 150)
    brightness = np.append([0], rng.normal(1, rng.choice([0, 0.05]), len(classes)))[objects]
    relief = _field(shape, rng.uniform(0.7, 3), rng) * rng.uniform(0, 0.15)
    shading = np.linspace(-0.5, 0.5, shape[1]) * rng.choice([0, 0, 0.1, 0.2])
    scene = brightness + relief * np.where(objects > 0, 1, rng.choice([0, 0.5, 1])) + shading
    scene = 128 + rng.choice([-1, 1]) * contrast * (scene - 0.5)
    image = _photograph(scene, rng.uniform(0, 1.3), contrast * rng.uniform(0.01, 0.15), rng)
    return salt_and_pepper(image, rng.choice([0, 0, 0.05, 0.1]), rng), np.append([0], classes + 1)[objects]


def make_blood_cells(seed):
    """Dark red cells, and larger white cells as dark, each with a highlight. Classes 1 and 2."""
    rng = np.random.default_rng(seed)
    classes = np.repeat([2, 1], [3, 10])
    areas = np.where(classes == 2, 3000, 900) * rng.lognormal(0, 0.08, len(classes))
    cells = _scatter((200, 300), [_outline("disc", area, rng) for area in areas], rng)
    scene = np.where(cells > 0, 90.0, 185.0) + 4 * _field(cells.shape, 2, rng)
    for number in np.unique(cells)[1:]:
        centre = np.add(ndimage.center_of_mass(cells == number), rng.uniform(-4, 4, 2))
        scene[draw.disk(centre, rng.uniform(4, 7))] = 215
    return _photograph(scene, 1, 4, rng), np.append([0], classes)[cells]


def make_part(seed):
    """A connecting rod, bright on a dark belt, with glints and dark stains. Class 1."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[-80:80, -80:80]
    place = (x + 1j * y) * np.exp(1j * rng.uniform(0, 2 * np.pi))
    big_end, small_end = np.abs(place + 38), np.abs(place - 50)
    shank = (np.abs(place.real - 6) < 44) & (np.abs(place.imag) < 12 - place.real / 14)
    part = (shank | (big_end < 32) | (small_end < 20)) & (big_end > 18) & (small_end > 11)
    scene = np.where(part, 160 + 12 * _field(part.shape, 3, rng), 65 + 5 * _field(part.shape, 1, rng))
    inner = np.argwhere(ndimage.binary_erosion(part, iterations=6))
    for level in (70, 70, 70, 70, 70, 250, 250, 250):
        scene[draw.disk(rng.choice(inner), rng.uniform(2.5, 4))] = level
    return _photograph(scene, 0.8, 4, rng), part.astype(int)


def load_nuclei():
    """Grey images of nuclei under 200,000 pixels, with their foregrounds; none without the data folder."""
    folder = Path(os.environ.get("SKLEARN_AREASCALE_DATA", "")) / "nuclei"
    pairs = []
    for path in sorted(folder.glob("images/*.png")):
        with Image.open(path) as image, Image.open(folder / "labels" / path.name) as labels:
            if image.width * image.height < 200_000:
                pairs.append((np.asarray(image.convert("L")), (np.asarray(labels) > 0).astype(int)))
    return pairs
