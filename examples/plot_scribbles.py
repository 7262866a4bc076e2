"""
A photograph from a few strokes
===============================

``PixelClassifier`` learns from the few pixels that have labels, and returns a whole label map. It needs no
settings: the strokes have one axis fewer than the photograph, which tells it that there is colour. Where
the probability is low, another stroke would help most.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage.data import coffee

from sklearn_areascale import PixelClassifier
from sklearn_areascale.plot import LabelMapDisplay

image = coffee()[::2, ::2]
names = {1: "table", 2: "china", 3: "coffee", 4: "spoon"}
scribbles = np.zeros(image.shape[:2], dtype=int)
scribbles[10:190, 15:18] = scribbles[10:190, 255:258] = scribbles[185:188, 20:80] = 1
scribbles[120:123, 45:150] = scribbles[12:44, 140:143] = scribbles[70:150, 215:218] = 2
scribbles[100:188, 140:143] = 2
scribbles[75:78, 108:180] = scribbles[52:93, 143:146] = 3
scribbles[125:160, 182:185] = scribbles[142:145, 166:200] = 4

model = PixelClassifier(unlabeled=0).fit(image, scribbles)
probabilities = model.predict_proba(image)
label_map = model.classes_[probabilities.argmax(axis=-1)]

figure, axes = plt.subplots(1, 3, figsize=(11, 3.1), layout="constrained")
drawn = np.ma.masked_equal(scribbles, 0)
LabelMapDisplay.from_predictions(image, drawn, display_labels=names, channel_axis=-1, alpha=1, ax=axes[0])
# The display draws its background in grey, but the classifier saw colour.
axes[0].images[0].set_visible(False)
axes[0].imshow(image, zorder=-1)
LabelMapDisplay.from_predictions(image, label_map, display_labels=names, channel_axis=-1, ax=axes[1])
figure.colorbar(axes[2].imshow(probabilities.max(axis=-1), cmap="magma", vmax=1), shrink=0.8)
axes[2].set_axis_off()
for ax, title in zip(axes, ("Strokes", "Label map", "Probability of that label"), strict=True):
    ax.set_title(title)
plt.show()
