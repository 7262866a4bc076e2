"""
Segmenting a mosaic of textures
===============================

Brick, grass and gravel are given the same histogram, so grey level says nothing. One stroke in each is
enough to label another mosaic, cut from other parts of the photographs. What tells them apart is the size
and shape of the small components round each pixel, and the direction of their edges.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data, exposure

from sklearn_areascale import PixelClassifier
from sklearn_areascale.metrics import mean_iou
from sklearn_areascale.plot import LabelMapDisplay

names = {1: "brick", 2: "grass", 3: "gravel"}
textures = [exposure.equalize_hist(getattr(data, name)()) for name in names.values()]
rows, columns = np.indices((256, 384))

stripes = 1 + columns // 128
training = np.choose(stripes - 1, [texture[:256, :384] for texture in textures])
scribbles = stripes * (np.abs(columns % 128 - 64 - 40 * np.sin(rows / 25)) < 3)

truth = np.where(np.hypot(rows - 128, columns - 192) < 85, 1, np.where(3 * rows > 2 * columns, 3, 2))
mosaic = np.choose(truth - 1, [texture[256:, :384] for texture in textures])
label_map = PixelClassifier(unlabeled=0).fit(training, scribbles).predict(mosaic)

_, axes = plt.subplots(1, 3, figsize=(11, 3.1), layout="constrained")
drawn = np.ma.masked_equal(scribbles, 0)
LabelMapDisplay.from_predictions(training, drawn, display_labels=names, alpha=1, ax=axes[0])
axes[1].imshow(mosaic, cmap="gray")
axes[1].set_axis_off()
LabelMapDisplay.from_predictions(mosaic, label_map, display_labels=names, ax=axes[2])
titles = "Strokes", "Another mosaic", f"Its label map: mean IoU {mean_iou(truth, label_map):.0%}"
for ax, title in zip(axes, titles, strict=True):
    ax.set_title(title)
plt.show()
