"""
Colour pixels from scribbles
============================

``PixelClassifier`` trains any classifier on the few pixels that have labels, and returns a whole label
map. Each channel has a scale space of its own. The larger scales say what a pixel is part of, so
highlights and wood grain no longer break up the result.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage.data import coffee
from sklearn.ensemble import RandomForestClassifier

from sklearn_areascale import AOCScaleSpace, PixelClassifier
from sklearn_areascale.plot import LabelMapDisplay

image = coffee()[::2, ::2]
names = {1: "table", 2: "china", 3: "coffee", 4: "spoon"}
scribbles = np.zeros(image.shape[:2], dtype=int)
scribbles[10:190, 15:18] = scribbles[10:190, 255:258] = scribbles[185:188, 20:80] = 1
scribbles[120:123, 45:150] = scribbles[12:44, 140:143] = scribbles[70:150, 215:218] = 2
scribbles[100:188, 140:143] = 2
scribbles[75:78, 108:180] = scribbles[52:93, 143:146] = 3
scribbles[125:160, 182:185] = scribbles[142:145, 166:200] = 4

_, axes = plt.subplots(1, 3, figsize=(11, 3.1), layout="constrained")
drawn = np.ma.masked_equal(scribbles, 0)
LabelMapDisplay.from_predictions(image, drawn, display_labels=names, channel_axis=-1, alpha=1, ax=axes[0])
axes[0].set_title("Scribbles")
choices = {"Colour alone": (0,), "Colour at five scales": (0, 100, 500, 2000, 8000)}
for ax, (title, scales) in zip(axes[1:], choices.items(), strict=True):
    forest = RandomForestClassifier(50, random_state=0)
    model = PixelClassifier(AOCScaleSpace(scales, channel_axis=-1), forest, unlabeled=0).fit(image, scribbles)
    LabelMapDisplay.from_estimator(model, image, memberships=False, display_labels=names, ax=ax)
    ax.set_title(title)
plt.show()
