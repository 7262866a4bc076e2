"""Every column of HatProfiles, by its name, against the definition in the manual."""

import itertools
import math

import numpy as np
import pytest
from scipy import ndimage

from sklearn_areascale import HatProfiles
from sklearn_areascale._scribbles.hat_profiles import PRIOR_WEIGHT


def slices(image, valid, sides, connectivity):
    """Each threshold's components, the lowest first, with their measures. Levels are whole numbers."""
    ndim = image.ndim
    structure = ndimage.generate_binary_structure(ndim, connectivity)
    ball = math.pi ** (ndim / 2) / math.gamma(ndim / 2 + 1)
    regions = ndimage.label(valid, structure)[0]
    for level in range(image.min(), image.max() + 1):
        labels, count = ndimage.label(valid & (image >= level), structure)
        for inside in (labels == label for label in range(1, count + 1)):
            if image[inside].min() != level or (inside == (regions == regions[inside][0])).all():
                continue
            ground = image[ndimage.binary_dilation(inside, structure) & valid & ~inside].max()
            points, area = np.argwhere(inside), inside.sum() * sides.prod()
            perimeter, faces, drops = 0, [], []
            for point, axis, way in itertools.product(points, range(ndim), (-1, 1)):
                other = tuple(point + way * (np.arange(ndim) == axis))
                exists = 0 <= other[axis] < image.shape[axis] and valid[other]
                perimeter += (not exists or not inside[other]) * sides.prod() / sides[axis]
                if exists and not inside[other]:
                    faces.append(sides.prod() / sides[axis])
                    drops.append(image[tuple(point)] - image[other])
            spread = (points * sides).var(axis=0).sum() + sides @ sides / 12
            yield {
                "inside": inside,
                "area": area,
                "thickness": level - ground,
                "roundness": ndim / (ndim + 2) * (area / ball) ** (2 / ndim) / spread,
                "sharpness": np.average(drops, weights=faces) if faces else 0,
                "peak": image[inside].max() - ground,
                "compactness": 2 * ndim * area ** (1 - 1 / ndim) / perimeter,
            }


def place(area, areas):
    knots = np.log([*areas, areas[-1] ** 2 / areas[-2]])
    return np.interp(np.log(area), knots, range(len(knots)))


def share(each, index, areas):
    return each["thickness"] * max(1 - abs(place(each["area"], areas) - index), 0)


def path_columns(path, areas):
    columns = {
        f"through_height_{area:g}": sum(share(each, at, areas) for each in path)
        for at, area in enumerate(areas)
    }
    for at in range(len(areas) % 2, len(areas), 2):
        pair = f"{areas[at]:g}-{areas[at + 1]:g}"
        weights = np.array([share(each, at, areas) + share(each, at + 1, areas) for each in path])
        for name in ("roundness", "sharpness", "peak", "compactness"):
            columns[f"through_{name}_{pair}"] = (
                weights @ [each[name] for each in path] / (PRIOR_WEIGHT + weights.sum())
            )
        within = [k for k, each in enumerate(path) if round(place(each["area"], areas)) in (at, at + 1)]
        found = dict.fromkeys(("roundness", "sharpness", "size", "depth"), 0)
        if within:
            best = max(within, key=lambda k: round(path[k]["sharpness"], 5))
            found = {
                "roundness": path[best]["roundness"],
                "sharpness": path[best]["sharpness"],
                "size": place(path[best]["area"], areas) + 1 - at,
                "depth": sum(each["thickness"] for each in path[best:]),
            }
        columns |= {f"object_{name}_{pair}": value for name, value in found.items()}
    return columns


def in_grey_levels(image, **params):
    """The named columns as maps, with a noise estimate of one grey level."""
    profiles = HatProfiles(smoothing=0, **params).fit([np.indices((4,) * image.ndim).sum(axis=0)])
    rows, valid = profiles.transform([image]), ~np.ma.getmaskarray(image)
    maps = np.zeros((rows.shape[1], *image.shape))
    maps[:, valid] = rows.T
    return dict(zip(profiles.get_feature_names_out(), maps, strict=True))


@pytest.mark.parametrize(
    ("shape", "areas", "spacing", "connectivity", "masked"),
    [
        ((30,), (1.3, 5), 1, 1, 0),
        ((1, 9), (1.3, 5), 1, 1, 0),
        ((8, 9), (1.3, 3.1, 7, 19), 1, 1, 0),
        ((8, 9), (1.3, 3.1, 11), 1, 2, 0.2),
        ((7, 8), (2.9, 7, 23), (1, 2), 1, 0.3),
        ((3, 4, 5), (3.5, 9, 20, 41, 90), (3, 1, 1), 1, 0.1),
    ],
)
def test_columns_through_a_pixel_equal_their_definition(shape, areas, spacing, connectivity, masked):
    rng = np.random.default_rng(len(areas))
    image, valid = rng.integers(9, size=shape), rng.random(shape) >= masked
    given = np.ma.MaskedArray(image, ~valid) if masked else image
    maps = in_grey_levels(given, areas=areas, spacing=spacing, connectivity=connectivity)
    for polarity, signed in (("top", image), ("bottom", -image)):
        every = list(slices(signed, valid, np.full(len(shape), spacing, float), connectivity))
        for pixel in zip(*np.nonzero(valid), strict=True):
            expected = path_columns([each for each in every if each["inside"][pixel]], areas)
            found = {name: maps[f"{polarity}_{name}"][pixel] for name in expected}
            assert found == pytest.approx(expected, abs=1e-4)
    assert sum("around" not in name for name in maps) == 2 * len(expected)


@pytest.mark.parametrize("masked", [0, 0.2])
def test_columns_around_a_pixel_equal_their_definition(masked):
    rng, areas = np.random.default_rng(0), (1.3, 3.1, 7, 19)
    image, valid = rng.integers(6, size=(9, 11)), rng.random((9, 11)) >= masked
    # So narrow a context is taken on the pixels themselves.
    maps = in_grey_levels(np.ma.MaskedArray(image, ~valid), areas=areas, context=1)

    def mean(values, sigma):
        def blur(plane):
            return ndimage.gaussian_filter(plane * 1.0, sigma, mode="constant", radius=int(3 * sigma))

        return blur(values) / np.maximum(blur(valid), 1e-9)

    expected = {}
    for polarity, signed in (("top", image), ("bottom", -image)):
        for at, area in enumerate(areas):
            for sigma in (0.4, 1) if at < 2 else (1,):
                heights = maps[f"{polarity}_through_height_{area}"]
                expected[f"{polarity}_around_height_{area}_sigma{sigma}"] = mean(heights, sigma)
        for at, area in enumerate(areas[:2]):
            sums = np.zeros((3, *image.shape))
            for each in slices(signed, valid, np.ones(2), 1):
                centre = (np.argwhere(each["inside"]).mean(axis=0) + 0.2501).astype(int)
                mass = share(each, at, areas) * each["area"] ** 0.5
                sums[:, *centre] += mass * np.array([1, each["roundness"], each["sharpness"]])
            density, *shapes = (mean(each, 2.5) for each in sums)
            values = [density, *(each / (density + PRIOR_WEIGHT / 100) for each in shapes)]
            for name, value in zip(("density", "roundness", "sharpness"), values, strict=True):
                expected[f"{polarity}_around_{name}_{area}_sigma2.5"] = value
    assert set(expected) == {name for name in maps if "around" in name}
    for name, value in expected.items():
        np.testing.assert_allclose(maps[name][valid], value[valid], atol=1e-4, err_msg=name)


def test_coarse_grids_keep_the_means_of_an_even_texture():
    image = np.zeros((96, 96), int)
    image[1::4, 1::4] = 8
    maps = in_grey_levels(image, areas=(1, 4))
    for name in ("height_1_sigma3.2", "height_1_sigma8", "density_1_sigma20"):
        np.testing.assert_allclose(maps[f"top_around_{name}"][16:-16, 16:-16], 8 / 16, rtol=0.02)
    np.testing.assert_allclose(maps["top_around_sharpness_1_sigma20"], 8, rtol=0.01)
