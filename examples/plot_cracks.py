"""
Cracks kept by shape
====================

A threshold keeps all that is dark, and an area filter all that is large. On a component tree, any attribute
can decide. Here thin cracks are drawn on a photograph of the moon, whose craters are darker than they are.
Where a crack runs into a crater the two are one component, so only its deeper stretches are kept.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.ndimage import gaussian_filter
from skimage import data

from sklearn_areascale.morphology import component_tree

rng = np.random.default_rng(3)
drawn = np.zeros((512, 512))
for start in rng.uniform(100, 400, (4, 2)):
    heading = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.05, 500).cumsum()
    path = start + 0.5 * np.column_stack([np.sin(heading), np.cos(heading)]).cumsum(axis=0)
    drawn[tuple(path.clip(0, 511).astype(int).T)] = 1
image = data.moon() - 75 * gaussian_filter(drawn, 0.9)

tree = component_tree(image, polarity="bottom", connectivity=2)
# A disc's inertia is 0.16. A line's is its length over 12 times its width.
filtered = tree.filter((tree.inertia > 0.7) & (tree.diameter > 30), rule="subtractive")

_, axes = plt.subplots(1, 3, figsize=(11, 3.9), layout="constrained")
pictures = {"The image": image, "Its darkest 3 %": image < np.quantile(image, 0.03)}
pictures["Long, thin and dark"] = filtered.max() - filtered
for ax, (title, picture) in zip(axes, pictures.items(), strict=True):
    ax.imshow(picture, cmap="gray" if picture is image else "gray_r")
    ax.set(title=title, xticks=[], yticks=[])
plt.show()
