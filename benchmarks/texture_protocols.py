"""The texture benchmarks' images and splits. Each protocol gives (images, classes, splits)."""

import io
from functools import cache
from itertools import product

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.exposure import equalize_hist
from skimage.util import img_as_ubyte, view_as_blocks
from sklearn.model_selection import StratifiedKFold

from sklearn_areascale.datasets import fetch_brodatz, load_image_folder

from .real_sets import data_folder

# Mostly even textures.
PLATES_32 = (1, 3, 4, 5, 6, 9, 10, 11, 12, 15, 16, 17, 19, 20, 21, 24)
PLATES_32 += (28, 29, 37, 38, 51, 52, 55, 57, 68, 75, 77, 82, 84, 92, 95, 112)


def jpeg(tile, quality):
    file = io.BytesIO()
    Image.fromarray(tile.astype(np.uint8)).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def warp(tile, matrix):
    centre = (np.array(tile.shape) - 1) / 2
    return ndimage.affine_transform(tile, matrix, centre - matrix @ centre, order=1, mode="reflect")


def salt_and_pepper(tile, rng):
    return np.where(rng.random(tile.shape) < 0.01, 255 * rng.integers(2, size=tile.shape), tile)


# Each takes a tile of floats from 0 to 255, and a random generator.
SEVEN_CHANGES = {
    "turned 30 degrees": lambda tile, rng: ndimage.rotate(tile, 30, reshape=False, order=1),
    "JPEG 75": lambda tile, rng: jpeg(tile, 75),
    "blur 0.7": lambda tile, rng: ndimage.gaussian_filter(tile, 0.7),
    "noise 5": lambda tile, rng: rng.normal(tile, 5),
    "zoom 1.25": lambda tile, rng: warp(tile, np.eye(2) / 1.25),
    "x 0.6 + 20": lambda tile, rng: 0.6 * tile + 20,
    "gamma 0.7": lambda tile, rng: 255 * (tile / 255) ** 0.7,
}
HARDER_CHANGES = {
    "JPEG 25": lambda tile, rng: jpeg(tile, 25),
    "blur 1.5": lambda tile, rng: ndimage.gaussian_filter(tile, 1.5),
    "motion over 5 pixels": lambda tile, rng: ndimage.uniform_filter1d(tile, 5),
    "noise 15": lambda tile, rng: rng.normal(tile, 15),
    "1 % salt and pepper": salt_and_pepper,
    "zoom 0.7": lambda tile, rng: warp(tile, np.eye(2) / 0.7),
    "shear 0.3": lambda tile, rng: warp(tile, np.array([[1, 0.3], [0, 1]])),
    "light from x 0.5 to x 1.3": lambda tile, rng: tile * np.linspace(0.5, 1.3, len(tile)),
}
CHANGES = SEVEN_CHANGES | HARDER_CHANGES


def folds(y):
    return list(StratifiedKFold(5, shuffle=True, random_state=0).split(y, y))


def draws(y, places, n_training, n_draws=10):
    """Splits that each train on whatever comes from `n_training` random places in each class."""
    rng = np.random.default_rng(0)
    splits = []
    for _ in range(n_draws):
        training = np.zeros(len(y), dtype=bool)
        for plate in np.unique(y):
            training |= (y == plate) & np.isin(
                places, rng.choice(np.unique(places), n_training, replace=False)
            )
        splits.append((np.flatnonzero(training), np.flatnonzero(~training)))
    return splits


@cache
def album(plates=None):
    tiles, y = fetch_brodatz(plates=plates, tile_size=128, return_X_y=True)
    return tiles, y, folds(y)


def album_32():
    return album(PLATES_32)


@cache
def few_shot():
    tiles = fetch_brodatz(tile_size=213)
    return tiles.images, tiles.target, draws(tiles.target, tiles.groups, 3)


@cache
def equalised_32():
    samples = []
    for plate, number in zip(*fetch_brodatz(plates=PLATES_32, return_X_y=True), strict=True):
        for place in range(16):
            row, column = 192 + 64 * np.array(divmod(place, 4))
            tile = plate[row : row + 64, column : column + 64]
            centre = Image.fromarray(tile[9:54, 9:54])
            enlarged = np.asarray(centre.resize((64, 64), Image.Resampling.BILINEAR))
            for form in (tile, np.rot90(tile), enlarged, np.rot90(enlarged)):
                samples.append((img_as_ubyte(equalize_hist(form)), number, place))
    tiles, y, places = map(np.array, zip(*samples, strict=True))
    return tiles, y, draws(y, places, 8)


@cache
def kth():
    images, y = load_image_folder(data_folder("kth_tips"), return_X_y=True)
    places = np.array([np.count_nonzero(y[:index] == name) for index, name in enumerate(y)])
    return images, y, draws(y, places, 10, n_draws=6)


@cache
def changed_32():
    """One split for each of `CHANGES`. All train on the same tiles, which are not changed."""
    plates, numbers = fetch_brodatz(plates=PLATES_32, return_X_y=True)

    def cut(rows, columns, side):
        return [plate[i : i + side, j : j + side] for plate in plates for i in rows for j in columns]

    tiles, y, splits = cut((0, 104, 208), range(0, 541, 108), 96), list(np.repeat(numbers, 18)), []
    training, rng = np.arange(len(tiles)), np.random.default_rng(0)
    for change in CHANGES.values():
        start = len(tiles)
        for tile in cut((320, 480), range(0, 640, 160), 160):
            tiles.append(np.rint(change(tile * 1.0, rng)).clip(0, 255).astype(np.uint8)[32:128, 32:128])
        y += list(np.repeat(numbers, 8))
        splits.append((training, np.arange(start, len(tiles))))
    return tiles, np.array(y), splits


# Pairs of colours, as shares of red, green and blue light. Neighbours in the list are much alike.
DYES = (
    ((0.8, 0.55, 0.4), (0.5, 0.55, 0.4)),
    ((0.8, 0.5, 0.45), (0.5, 0.6, 0.35)),
    ((0.65, 0.55, 0.55), (0.65, 0.55, 0.25)),
)


def dyed_tile(relief, pattern, dyes, rng):
    """A JPEG of 64 x 64 of a relief that is dyed in a pattern, in a random pose, focus and light."""
    angle, zoom = rng.uniform(0, 2 * np.pi), 2 ** rng.uniform(-0.3, 0.3)
    matrix = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) / zoom
    shade, share = (warp(each / 255, matrix)[32:96, 32:96, None] for each in (relief, pattern))
    light = 255 * rng.uniform(0.7, 1.2) * rng.normal(1, 0.04, 3)
    tile = (0.4 + 0.6 * shade) * (share * dyes[0] + (1 - share) * dyes[1]) * light
    tile = ndimage.gaussian_filter(tile, rng.uniform(0, 0.8), axes=(0, 1))
    return jpeg(np.rint(rng.normal(tile, 2)).clip(0, 255), 90)


@cache
def colour():
    """Each class is a relief, a pattern and a pair of dyes, and shares any two of them with other classes."""
    plates = fetch_brodatz(plates=(4, 9, 29, 57, 84, 92), return_X_y=True)[0]
    places = view_as_blocks(np.array(plates), (1, 128, 128)).reshape(len(plates), -1, 128, 128)
    rng, classes = np.random.default_rng(0), list(product(places[:3], places[3:], DYES))
    tiles = [
        dyed_tile(relief, pattern, dyes, rng)
        for reliefs, patterns, dyes in classes
        for relief, pattern in zip(reliefs, patterns, strict=True)
    ]
    y, place = np.divmod(np.arange(len(tiles)), places.shape[1])
    # All classes train on the same places, so no part of a plate is on both sides of a split.
    chosen = [np.isin(place, rng.choice(places.shape[1], 10, replace=False)) for _ in range(5)]
    return tiles, y, [(np.flatnonzero(training), np.flatnonzero(~training)) for training in chosen]
