"""
Counting from dots
==================

A generated culture has round cells, which are to be counted, among rods that are just as bright. One dot on
each cell of one image says which are meant.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy import ndimage
from skimage.draw import ellipse

from sklearn_areascale import ObjectSegmenter
from sklearn_areascale.morphology import label_objects
from sklearn_areascale.plot import OutlineDisplay


def culture(seed):
    """An image, and a mask with a dot on each round cell."""
    rng = np.random.default_rng(seed)
    drawing, dots = np.zeros((2, 260, 260))
    for place in np.argwhere(rng.random((8, 8)) < 0.8) * 31 + 21:
        centre, is_cell = place + rng.integers(-5, 6, 2), rng.random() < 0.5
        radii = rng.uniform(7, 10, 2) if is_cell else (14, 4)
        drawing[ellipse(*centre, *radii, drawing.shape, rng.uniform(0, np.pi))] = rng.uniform(60, 100)
        dots[*centre] = is_cell
    return rng.normal(ndimage.gaussian_filter(drawing, 1), 12), dots


(dotted, dots), (image, truth) = culture(0), culture(1)
finder = ObjectSegmenter(annotations="dots").fit(dotted, dots)

_, axes = plt.subplots(1, 3, figsize=(12, 4.3), layout="constrained")
axes[0].imshow(dotted, cmap="gray")
axes[0].plot(*np.nonzero(dots)[::-1], "r.")
axes[0].set(title="The dotted image", xticks=[], yticks=[])
found = {"Another, with no labels": label_objects(image), "The same, taught": finder.predict(image)}
for ax, (title, labels) in zip(axes[1:], found.items(), strict=True):
    OutlineDisplay(image, labels).plot(ax=ax)
    ax.set_title(f"{title}: {labels.max()} objects")
plt.show()

# %%
# Dots also serve to score: an object matches a dot that it covers.

print(f"{truth.sum():.0f} cells were drawn. F1: {finder.score(image, truth):.2f}")
