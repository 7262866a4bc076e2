"""Slow, literal definitions of the area operators, to test the kernels against."""

import numpy as np
from scipy import ndimage


def label(pixels, connectivity):
    return ndimage.label(pixels, ndimage.generate_binary_structure(pixels.ndim, connectivity))[0]


def area_filter(image, threshold, connectivity=1, closing=False):
    """Give each pixel the last level at which its component is large enough, or is its whole region."""
    data, valid = np.ma.getdata(image), ~np.ma.getmaskarray(image)
    regions = label(valid, connectivity)
    region_area = np.bincount(regions.ravel())[regions]
    result = data.copy()
    levels = np.unique(data[valid])
    for level in levels[::-1] if closing else levels:
        level_set = valid & (data <= level if closing else data >= level)
        components = label(level_set, connectivity)
        area = np.bincount(components.ravel())[components]
        result[level_set & ((area >= threshold) | (area == region_area))] = level
    return np.ma.MaskedArray(result, mask=~valid) if np.ma.isMaskedArray(image) else result


def cascade(image, scales, connectivity=1, order="open-close"):
    """The image at each scale, in the order given; each is filtered from the next smaller scale's."""
    at_scale = {}
    for scale in sorted(scales):
        for closing in (False, True) if order == "open-close" else (True, False):
            image = area_filter(image, scale, connectivity, closing)
        at_scale[scale] = image
    return [at_scale[scale] for scale in scales]


def assert_same_image(actual, expected):
    assert actual.dtype == expected.dtype
    assert np.ma.isMaskedArray(actual) == np.ma.isMaskedArray(expected)
    np.testing.assert_array_equal(np.ma.getmaskarray(actual), np.ma.getmaskarray(expected))
    np.testing.assert_array_equal(np.ma.getdata(actual), np.ma.getdata(expected))


def object_components(image, connectivity=1):
    """For each unmasked pixel, its components of the sets at least as bright, and at least as dark."""
    data, valid = np.ma.getdata(image), ~np.ma.getmaskarray(image)
    found = {}
    for level in np.unique(data[valid]):
        both = [label(valid & level_set, connectivity) for level_set in (data >= level, data <= level)]
        for pixel in map(tuple, np.argwhere(valid & (data == level))):
            found[pixel] = [components == components[pixel] for components in both]
    return found


def objects(image, connectivity=1):
    """For each unmasked pixel, the smaller of those two components: no pixels if they are equally large."""
    return {
        pixel: (bright & (bright.sum() < dark.sum())) | (dark & (dark.sum() < bright.sum()))
        for pixel, (bright, dark) in object_components(image, connectivity).items()
    }
