"""Draw the manual's picture of the training scenes: `python -m training.picture`."""

from itertools import count, islice
from pathlib import Path

import matplotlib.pyplot as plt

from .scenes import N_LOOKS, make_scene

if __name__ == "__main__":
    scenes = (make_scene(seed).image for seed in count(0, N_LOOKS))
    figure, axes = plt.subplots(4, 8, figsize=(12, 6), gridspec_kw={"wspace": 0.03, "hspace": 0.03})
    for ax, image in zip(axes.flat, islice((each for each in scenes if each.ndim == 2), 32), strict=True):
        ax.imshow(image[: min(image.shape), : min(image.shape)], cmap="gray")
        ax.set_axis_off()
    figure.savefig(
        Path(__file__).parents[1] / "doc" / "scenes.jpg", dpi=100, bbox_inches="tight", pad_inches=0
    )
