"""
Area against Gaussian scale space
=================================

Both simplify an image as the scale grows. Gaussian blur also spreads and moves the edges of what remains,
so pixels near an edge come to look like neither side. An area filter only merges flat zones: every edge
at a coarse scale is an edge of the original, in the same place.
"""

import matplotlib.pyplot as plt
from scipy.ndimage import gaussian_filter
from skimage.data import coins

from sklearn_areascale.morphology import area_scale_space

image, row = coins()[150:240].astype(float), 45
area = area_scale_space(image, scales=(30, 600))
views = [
    ("Area, scale 30", area[0]),
    ("Gaussian, sigma 2", gaussian_filter(image, 2)),
    ("Area, scale 600", area[1]),
    ("Gaussian, sigma 8", gaussian_filter(image, 8)),
]

_, axes = plt.subplots(3, 2, figsize=(9, 5.6), height_ratios=(1, 1, 1.6), layout="constrained")
for ax, (title, view) in zip(axes[:2].flat, views, strict=True):
    ax.imshow(view, cmap="gray", vmin=0, vmax=255)
    ax.axhline(row, color="#E69F00", linewidth=1)
    ax.set(title=title, xticks=[], yticks=[])
for ax, (title, view) in zip(axes[2], views[2:], strict=True):
    ax.plot(image[row], color="0.7", label="Original")
    ax.plot(view[row], color="#0072B2", label=title)
    ax.set(
        xlabel="Column, along the orange line", ylabel="Grey level", xlim=(0, image.shape[1]), ylim=(0, 300)
    )
    ax.legend(loc="upper center", ncols=2)
plt.show()
