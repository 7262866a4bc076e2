"""
Textures through another camera
===============================

``TextureClassifier`` also trains on augmented copies of its images, so it knows tiles that are turned, out of
focus and noisy. A plain Pipeline of the same library's features does not.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy import ndimage
from skimage import data
from skimage.util import random_noise, view_as_blocks
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_areascale import HatFeatures, TextureClassifier
from sklearn_areascale.plot import SpectrumDisplay

photos = np.stack([data.brick(), data.grass(), data.gravel()]) / 255
tiles = view_as_blocks(photos[:, :128], (1, 64, 64)).reshape(-1, 64, 64)
y = np.repeat(["brick", "grass", "gravel"], 16)

# The test tiles come from a lower part of each photograph.
turned = ndimage.rotate(photos, 10, axes=(1, 2), reshape=False, mode="mirror")[:, 256:384]
changed = random_noise(ndimage.gaussian_filter(turned, (0, 1.2, 1.2)), var=0.02**2, rng=0)
test_tiles = view_as_blocks(changed, (1, 64, 64)).reshape(-1, 64, 64)

model = TextureClassifier(n_copies=8).fit(tiles, y)
lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1)
pipeline = make_pipeline(HatFeatures(), StandardScaler(), lda).fit(tiles, y)
print(f"TextureClassifier:   {model.score(test_tiles, y):.0%}")
print(f"HatFeatures and LDA: {pipeline.score(test_tiles, y):.0%}")

# %%
# Look at the copies. If one no longer shows its class, leave that kind of change out of ``changes``.

figure, axes = plt.subplots(3, 8, figsize=(10, 4.2), layout="constrained")
for row, index in zip(axes, (0, 16, 32), strict=True):
    shown = [tiles[index], *model.altered_copies(tiles[index])[:6], test_tiles[index]]
    for ax, image in zip(row, shown, strict=True):
        ax.imshow(image, cmap="gray", vmin=0, vmax=1)
        ax.set(xlim=(-0.5, 63.5), ylim=(63.5, -0.5))
        ax.set_axis_off()
for ax, title in zip(axes[0], ["training tile", *["copy"] * 6, "a test tile"], strict=True):
    ax.set_title(title)

# %%
# The features have names, so one can ask why two classes differ.

SpectrumDisplay.from_estimator(model, tiles, y, classes=["grass", "gravel"])
plt.show()
