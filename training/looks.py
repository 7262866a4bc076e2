"""How objects and their background look, before a camera sees them. An object's contrast is about 1."""

import numpy as np
from scipy import ndimage

from .dice import Array, Dice
from .layouts import Layout, blank, depth_of, scatter
from .shapes import blobs, tubes


def paint_flat(style: Dice, dice: Dice, layout: Layout) -> Array:
    """Objects of one level each, as in a textbook, perhaps on a rough ground."""
    gains = np.exp(style.maybe(0.35, 0.05, 0.5) * dice.rng.normal(size=layout.labels.max() + 1).clip(-2, 2))
    ground = style.maybe(0.3, 0.03, 0.3) * dice.field(layout.labels.shape, style.scale(0.7, 4))
    inside = layout.labels > 0
    if style.chance(0.25) and layout.radius > 8:
        pinholes = dice.field(inside.shape, layout.radius * style.scale(0.04, 0.15)) > style.between(2, 3)
        inside &= ~pinholes | (layout.depth < layout.radius / 4)
    return _with_outliers(style, dice, gains)[layout.labels] * inside + ground


def _with_outliers(style: Dice, dice: Dice, gains: Array) -> Array:
    """Now and then, some objects are much dimmer than the rest, or a few of many are far brighter."""
    is_dim = dice.rng.random(len(gains)) < style.maybe(0.2, 0.08, 0.5)
    gains[is_dim] = style.between(0.15, 0.5) * dice.rng.uniform(0.8, 1.25, is_dim.sum())
    if style.chance(0.1) and len(gains) > 8:
        gains[dice.rng.integers(1, len(gains), 1 + len(gains) // 40)] *= style.scale(3, 40)
    return gains


def paint_phase(style: Dice, dice: Dice, layout: Layout) -> Array:
    """Phase contrast: smooth bodies less their own wide blur, which leaves halos and bright gaps."""
    labels, depth, _, radius = layout
    gains = np.exp(style.scale(0.02, 0.2) * dice.rng.normal(size=labels.max() + 1))
    body = (depth / (radius * style.between(0.05, 0.7))).clip(0, 1) ** 0.5 * gains[labels]
    body *= 1 + style.maybe(0.6, 0.02, 0.2) * dice.field(labels.shape, radius * style.scale(0.15, 0.8))
    body = ndimage.gaussian_filter(body, style.between(0, 0.25) * radius)
    near, far = (
        ndimage.gaussian_filter(body, min(radius * style.scale(*each), 20)) for each in ((0.4, 1.5), (2, 6))
    )
    share = style.between(0, 1)
    return 1.3 * (body - style.between(0.55, 1) * (share * near + (1 - share) * far))


def paint_etched(style: Dice, dice: Dice, layout: Layout) -> Array:
    """An etched section: sunken objects of one level, in a matrix that lights up along its edges."""
    labels, depth, _, radius = layout
    inside, width = labels > 0, style.scale(1.2, 7)
    # Small pits are as dark as large ones, but their edges light up less.
    bulk = ndimage.gaussian_filter(np.float32(inside), width)
    halo = np.exp(-ndimage.distance_transform_edt(~inside) / width) * ~inside * (2.5 * bulk).clip(0, 1)
    halo *= np.exp(style.between(0, 0.4) * dice.field(labels.shape, 2 * radius))
    body = style.between(0.25, 1) + style.maybe(0.6, 0.15, 0.7) * np.exp(
        -depth / (width * style.scale(0.5, 3))
    )
    rough = style.scale(0.02, 0.15) * dice.field(labels.shape, style.scale(0.7, 6), 3)
    return body * inside - style.scale(0.4, 2) * halo + rough


def paint(style: Dice, dice: Dice, layout: Layout, is_solid: bool) -> Array:
    """Flat or domed bodies with rims, texture, inclusions, shading and halos. Solid ones are plainer."""
    labels, depth, layers, radius = layout
    shape, inside, n = labels.shape, labels > 0, labels.max() + 1
    deepest = np.full(n, 0.5, np.float32)
    np.maximum.at(deepest, labels, depth)
    inward = depth / deepest[labels]
    dome = np.sqrt(inward * (2 - inward))
    look = (
        "plain"
        if is_solid
        else style.choice({"plain": 8, "rimmed": 3, "lit": 2.4, "tones": 1.2, "rough": 1.1})
    )

    profile = dome ** style.maybe(0.5, 0.15, 1.8)
    width = max(radius * style.scale(0.04, 0.35), 0.8)
    rim = np.exp(-depth / width)
    if look == "rimmed":
        profile = style.between(0.1, 1) * profile + style.sign(0.6) * style.scale(0.3, 1.2) * rim
    gains = np.exp(style.scale(0.03, 0.55) * dice.rng.normal(size=n).clip(-2.2, 2.2))
    gains = _with_outliers(style, dice, gains)
    # Small objects may be fainter, as thin particles are.
    gains *= np.minimum(deepest / radius, 1.5) ** style.maybe(0.25, 0.1, 0.4)
    if look == "tones":
        gains = dice.rng.normal(style.between(0, 0.7), 1, n)
        gains += 0.3 * np.sign(gains)
        profile = profile * gains[labels] - style.maybe(0.7, 0.3, 1.5) * rim
        gains = np.ones(n)
    if look == "rough":
        profile = style.between(0, 0.5) * profile + style.sign() * style.maybe(0.7, 0.2, 0.6) * rim
    if style.chance(0.25):
        profile = profile * (1 + style.between(0.3, 1) * (layers - 1).clip(0, 2))

    texture = style.scale(0.2, 0.5) if look == "rough" else style.maybe(0.7, 0.03, 0.35 - 0.15 * is_solid)
    grain = max(radius * style.scale(0.03, 0.35 if look != "rough" else 0.1), 0.6)
    profile = profile + texture * dice.field(shape, grain, style.choice({1: 1, 2: 1, 3: 1}))
    if style.chance(0.3) and radius > 5:
        spots = dice.field(shape, max(radius * style.scale(0.05, 0.22), 0.8)) - style.between(0.8, 2)
        profile += (
            style.sign() * style.scale(0.3, 1.1) * (3 * spots).clip(0, 1) * (inward > style.between(0, 0.4))
        )
    if style.chance(0.25 + 0.5 * is_solid):
        profile *= np.exp(
            style.between(0.1, 0.35) * dice.field(shape, radius * style.scale(0.4, 1.5 + 8 * is_solid))
        )
    image = (profile * gains[labels] * inside).astype(np.float32)

    if look in ("lit", "rough") and len(shape) > 1:
        height = (
            ndimage.gaussian_filter(dome * deepest[labels], 1)
            if style.chance(0.7)
            else np.minimum(depth, width)
        )
        slope = np.tensordot(style.direction(len(shape)), np.gradient(height), 1)
        image = image * style.between(0.3, 1) + style.scale(0.15, 0.8) * np.tanh(slope)
        if style.chance(0.4):
            image += style.scale(0.3, 1.5) * np.exp(-(((1 - inward) / style.between(0.1, 0.4)) ** 2)) * inside
    if style.chance(0.1) and len(shape) == 2:
        # A shadow is cast to one side.
        shift = style.direction(2) * radius * style.scale(0.08, 0.6)
        shadow = ndimage.gaussian_filter(ndimage.shift(np.float32(inside), shift, order=0), width)
        image += style.sign(0.35) * style.scale(0.1, 0.5) * shadow * ~inside
    if style.chance(0.3) and inside.any():
        distance, nearest = ndimage.distance_transform_edt(~inside, return_indices=True)
        halo = np.exp(-(distance - 1) / max(radius * style.scale(0.05, 0.6), 0.7)) * ~inside
        image += (
            (style.scale(0.1, 0.4) if style.chance(0.3) else -style.scale(0.2, 1.3))
            * halo
            * gains[labels[tuple(nearest)]]
        )
    if style.chance(0.36):
        # Glow, as in fluorescence; or the halo and shade-off of phase contrast.
        spread = ndimage.gaussian_filter(image, min(radius * style.scale(0.5, 3), 16), truncate=3)
        image += (style.scale(0.2, 1.2) if style.chance(0.45) else -style.between(0.4, 1.1)) * spread
    return image


def with_seams(style: Dice, layout: Layout, image: Array, chance: float) -> Array:
    """A line may show where two objects meet. It must, if so much of their outlines is shared."""
    labels, radius = layout.labels, layout.radius
    others = ndimage.minimum_filter(np.where(labels > 0, labels, labels.max() + 1), 3)
    meets = (others != ndimage.maximum_filter(labels, 3)) & (labels > 0)
    is_needed = meets.sum() > style.between(0.35, 0.65) * np.count_nonzero(depth_of(labels) == 0.5)
    if not (meets.any() and (style.chance(chance) or is_needed)):
        return image
    seam = ndimage.gaussian_filter(np.float32(meets), max(radius * style.scale(0.02, 0.17), 0.5))
    return image - style.scale(0.15 + 0.15 * is_needed, 1) * seam / seam.max() * np.abs(image).clip(0.3, 1)


def background(style: Dice, dice: Dice, layout: Layout, has_clutter: bool) -> Array:
    """Texture, stains, fibres, specks of dirt and gaps of the other polarity: none of them objects."""
    shape, radius, side = layout.labels.shape, layout.radius, min(*layout.labels.shape, 300)
    ground = np.zeros(shape, np.float32)
    for _ in range(2):
        if style.chance(0.5):
            width, stretch = style.scale(0.7, side / 12), 1 + style.maybe(0.3, 0.5, 5)
            ground += style.scale(0.008, 0.22) * dice.field(
                shape, width, style.choice({1: 1, 2: 1, 4: 2}), stretch
            )
    if not has_clutter:
        return ground
    if style.chance(0.25):
        # Patches with sharp, ragged edges, such as the gaps in tissue.
        patches = dice.field(
            shape, min(radius * style.scale(0.4, 4), side / 6), 3, 1 + style.maybe(0.5, 0.5, 3)
        )
        strength = -style.scale(0.15, 0.9) if style.chance(0.65) else style.scale(0.03, 0.3)
        ground += strength * (style.scale(1, 5) * (patches - style.between(-0.3, 1.3))).clip(0, 1)
    if style.chance(0.15):
        veins = np.abs(dice.field(shape, style.scale(3, side / 5), 2, 1 + style.maybe(0.5, 1, 4)))
        ground += style.sign() * style.scale(0.08, 0.4) * np.exp(-np.square(veins / style.scale(0.05, 0.3)))
    if style.chance(0.15):
        # Cytoplasm around nuclei.
        around = ndimage.gaussian_filter(
            np.float32(layout.labels > 0), min(radius * style.scale(0.4, 1.2), 14)
        )
        around += 0.05 * dice.field(shape, radius, 3)
        ground += style.scale(0.1, 0.45) * (10 * (around - style.between(0.08, 0.25))).clip(0, 1)
    ground *= 1 - style.choice({0: 1, 0.5: 1, 1: 2}) * (layout.labels > 0)
    if style.chance(0.55):
        # Dust is tiny, or else faint.
        size = min(max(radius * style.scale(0.03, 0.25), 0.7), 3)
        specks = dice.field(shape, size) - style.between(1.9, 3.5)
        strongest = np.interp(size, [1, 3], [0.9, 0.3]) if radius > 3.5 * size else 0.25
        ground += style.sign(0.8) * style.between(0.06, strongest) * (2.5 * specks).clip(0, 1.3)
    if style.chance(0.15):
        # Shapes like the objects' own, far fainter: unstained cells, or writing on the back of the page.
        ghosts = np.roll(np.flip(layout.labels), side // 3, axis=0)
        ground += (style.scale(0.02, 0.09) * dice.rng.uniform(0.4, 1.2, ghosts.max() + 1))[ghosts] * (
            ghosts > 0
        )
    if style.chance(0.1) and len(shape) == 2:
        # Scratches and hairs.
        lines = scatter(
            style, dice, blank(shape), tubes(200, 0.02, 0.3), style.scale(0.8, 2), style.scale(0.002, 0.02)
        )
        ground += style.sign() * style.scale(0.1, 0.5) * (lines.labels > 0)
    if style.chance(0.12) and len(shape) > 1:
        # Things out of focus.
        size = min(radius * style.scale(0.7, 2.5), side / 6)
        ghosts = (
            scatter(style, dice, blank(shape), blobs(style), max(size, 3), style.scale(0.005, 0.08)).labels
            > 0
        )
        ground += (
            style.sign(0.8) * style.scale(0.15, 0.7) * ndimage.gaussian_filter(np.float32(ghosts), size / 1.6)
        )
    return ground
