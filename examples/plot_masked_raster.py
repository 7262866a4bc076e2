"""
A raster with missing data
==========================

Rasters often mark missing pixels with a value such as -9999. Taken as a grey level, it is the strongest
feature of the image, and uses up a class. Masked, those pixels join nothing, count in no area, and come
back masked.
"""

import matplotlib.pyplot as plt
import numpy as np

from sklearn_areascale import AOCScaleSpace, FuzzyCMeans, PixelClassifier
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.plot import LabelMapDisplay, ScaleSpaceDisplay

raster = make_coins((200, 200), random_state=0)[0].astype(np.float32)
rows, columns = np.indices(raster.shape)
raster[(np.hypot(rows - 100, columns - 100) > 115) | (np.hypot(rows - 90, columns - 120) < 25)] = -9999
masked = np.ma.masked_equal(raster, -9999)

model = PixelClassifier(AOCScaleSpace((0, 100, 500)), FuzzyCMeans(3, random_state=0))
_, axes = plt.subplots(1, 2, figsize=(8, 4.7), layout="constrained")
for ax, image, title in zip(axes, [raster, masked], ["-9999 as a value", "-9999 masked"], strict=True):
    LabelMapDisplay.from_estimator(model.fit(image), image, memberships=False, ax=ax)
    ax.set_title(title)

# %%
# A coin that the mask cuts has only its visible area, so it may count as a small one.
ScaleSpaceDisplay.from_image(masked, (0, 100, 500))
plt.show()
