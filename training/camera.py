"""From a painted scene to the image that a user has: light, a field of view, blur, noise and captions."""

import io

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont
from scipy import ndimage

from .dice import Array, Dice
from .layouts import Layout


def light(style: Dice, dice: Dice, image: Array) -> Array:
    """Uneven light, both multiplied and added."""
    shape, side = image.shape, max(image.shape)
    image = image * np.exp(style.maybe(0.4, 0.05, 0.4) * dice.field(shape, side / style.scale(2, 6)))
    ramp = np.tensordot(dice.direction(len(shape)), np.indices(shape, np.float32), 1) / side
    image = image + style.maybe(0.15, 0.5, 6) * ramp
    return image + style.maybe(0.55, 0.04, 0.9) * dice.field(shape, side / style.scale(1.5, 8))


def enclose(style: Dice, dice: Dice, image: Array, layout: Layout) -> tuple[Array, Array]:
    """Show the scene in a dish, a well or a round field of view of any tone. Return it, and what lies within.

    A dish that held fewer than three of the layout's objects would be an object itself.
    """
    power, reach = style.choice({2: 3, 5: 1}), style.between(0.6, 1.15)
    frame = np.ix_(*(np.linspace(-1, 1, side) + dice.between(-0.1, 0.1) for side in image.shape))
    beyond = (sum(np.abs(line) ** power for line in frame) ** (1 / power) - reach) * min(image.shape) / 2
    if layout.radius > 0.2 * reach * min(image.shape) / 2 or len(np.unique(layout.labels[beyond < -2])) < 4:
        return image, np.ones(image.shape, bool)
    step = style.sign() * style.scale(0.3, 5)
    surround = np.median(image) + step
    # The light may fall off towards the wall.
    image = image + step * style.maybe(0.4, 0.1, 0.7) * np.square(1 - beyond / beyond.min()).clip(0, 1)
    image = image + style.sign() * style.maybe(0.5, 0.2, 1.5) * np.exp(-np.abs(beyond) / style.scale(1, 25))
    outside = (0.5 + beyond / style.scale(1, 5)).clip(0, 1)
    return image * (1 - outside) + surround * outside, beyond < 0


def photograph(style: Dice, dice: Dice, image: Array, radius: float, thickness: int, is_drawn: bool) -> Array:
    """Blur, slices of that thickness, noise of several kinds, a tone curve, saturation and compression.

    A drawn scene has no noise, and perhaps no blur.
    """
    blur = style.scale(0.5, 1.3) if style.chance(0.6) else style.scale(0.5, max(radius / 3.5, 0.7))
    sigmas = np.full(image.ndim, blur * style.chance(0.4 if is_drawn else 0.96))
    sigmas[0] = np.hypot(sigmas[0], min(thickness - 1, radius) * style.between(0.2, 0.6))
    sharp, image = image, ndimage.gaussian_filter(image, sigmas)
    if style.chance(0.12):
        focus = (0.5 + dice.field(image.shape, max(image.shape) / 6)).clip(0, 1)
        image = focus * image + (1 - focus) * ndimage.gaussian_filter(sharp, max(radius / 4, 1.2))
    image = image[thickness // 2 :: thickness]
    if is_drawn:
        return np.rint(style.sign() * style.scale(30, 1000) * image)
    # Larger objects can be seen through more noise.
    strongest = min(0.07 * radius ** (image.ndim / 3 + 0.2), 0.7)
    strength = np.sqrt(style.scale(0.004, strongest) * style.scale(0.01, strongest)) * style.chance(0.97)
    if style.chance(0.1):
        strength = strongest * style.between(0.4, 1)
    elif style.chance(0.2):
        strength = style.scale(0.001, 0.015)
    image = style.sign(0.6) * image
    image = image - np.quantile(image, 0.002)
    noise = dice.rng.standard_normal(image.shape, np.float32)
    if style.chance(0.5):
        noise = dice.field(image.shape, style.scale(0.4, 1.3), 1, 1 + style.maybe(0.15, 0.5, 3))
        strength *= 0.6
    if style.chance(0.3):
        photons = 1 / (strength + 0.003) ** 2
        if radius > 6 and style.chance(0.22):
            photons = style.scale(5 / radius, 5)
        image = dice.rng.poisson(photons * (image.clip(0) + style.scale(0.003, 0.3))) / photons
        image = ndimage.gaussian_filter(image, style.maybe(0.4, 0.5, 1.5))
    else:
        image = image + strength * noise
    low, high = np.quantile(image, [style.maybe(0.15, 0.01, 0.4), 1 - style.maybe(0.15, 0.002, 0.06)])
    image = ((image - low) / (high - low + 1e-9)).clip(0, 1)
    is_impulse = dice.rng.random(image.shape) < style.maybe(0.04, 0.002, 0.15)
    image[is_impulse] = dice.rng.integers(2, size=is_impulse.sum())
    if style.chance(0.3):
        image = (image + 0.1) ** style.scale(0.5, 2)
    image = np.rint(
        (image - image.min()) / (np.ptp(image) + 1e-9) * style.choice({30: 1, 100: 2, 255: 5, 4000: 2})
    )
    if image.ndim == 2 and image.max() < 256 and style.chance(0.15):
        file = io.BytesIO()
        PIL.Image.fromarray(image.astype(np.uint8)).save(file, "JPEG", quality=int(style.between(60, 95)))
        image = np.asarray(PIL.Image.open(file))
    return image.astype(np.float32)


def noise(style: Dice, dice: Dice, shape: tuple[int, ...]) -> Array:
    """An image of nothing: noise of many laws and widths, perhaps on a ramp or in few levels."""
    white = dice.rng.standard_normal(shape)
    laws = [white, white, np.exp(white), dice.rng.standard_cauchy(shape), dice.rng.random(shape)]
    laws += [dice.rng.poisson(style.scale(0.15, 3), shape) for _ in range(3)]
    laws.append(white > style.between(0, 2))
    width = np.full(len(shape), style.maybe(0.72, 0.6, 9))
    width[:-1] *= style.chance(0.85)
    law = laws[style.rng.integers(len(laws))]
    image = ndimage.gaussian_filter(np.float32(law.clip(-8, 8) if width.any() else law), width)
    image = (image - image.mean()) / (image.std() + 1e-9)
    image += style.maybe(0.25, 1, 3000) * np.linspace(0, 1, shape[-1]) ** style.choice({1: 2, 2: 1})
    return np.rint(
        image * style.scale(20, 250) / (np.ptp(image) + 1e-9)
        if style.chance(0.6)
        else image * style.scale(0.4, 4)
    )


def mount(style: Dice, dice: Dice, image: Array, labels: Array) -> tuple[Array, Array]:
    """Add a margin or an instrument's banner, of one level, and a scale bar with its caption."""
    low, span = image.min(), np.ptp(image)
    level = low + span * style.choice({0: 2, 1: 2, -1: 1, 2: 1, 0.5: 0.3})
    if style.chance(0.14):
        is_banner, width = style.chance(0.4), style.scale(2, min(max(image.shape) / 6, 60))
        margins = np.full((image.ndim, 2), int(width))
        if is_banner:
            margins *= np.arange(margins.size).reshape(margins.shape) == dice.rng.integers(margins.size)
        image, labels = np.pad(image, margins, constant_values=level), np.pad(labels, margins)
    if image.ndim == 2 and style.chance(0.1) and min(image.shape) > 100:
        size, sheet = int(style.between(10, 26)), PIL.Image.new("L", image.shape[::-1])
        x, y = (
            dice.choice({4: 1, side - room * size: 2}) for side, room in zip(sheet.size, (4, 2), strict=True)
        )
        pen = PIL.ImageDraw.Draw(sheet)
        text = f"{dice.choice({1: 1, 20: 1, 50: 1, 100: 1, 500: 1})} {dice.choice({'nm': 1, 'um': 1})}"
        pen.text((x, y), text, 255, PIL.ImageFont.load_default(size), stroke_width=int(size > 18))
        pen.rectangle((x, y + 1.4 * size, x + 3.3 * size, y + 1.6 * size), 255)
        ink = np.asarray(sheet) / 255
        image, labels = image * (1 - ink) + (low + span * style.chance(0.5)) * ink, labels * (ink < 0.5)
    return image, labels
