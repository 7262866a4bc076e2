"""
Coins by size
=============

Large and small coins are equally bright, so no grey level tells them apart. In an area scale space a coin
vanishes once the scale passes its area. Clustering each pixel's values at two scales then sorts them by
size.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage.data import coins
from sklearn.pipeline import make_pipeline

from sklearn_areascale import AOCScaleSpace, FuzzyCMeans
from sklearn_areascale.morphology import area_opening
from sklearn_areascale.plot import LabelMapDisplay, ScaleSpaceDisplay

# %%
# The light is uneven, which clustering would mistake for a class. An opening above the largest coin's area
# keeps only the table, so subtract it. The square root then lifts the dull coins.
photo = coins()
image = np.sqrt(photo - area_opening(photo, 5000), dtype=float)
ScaleSpaceDisplay.from_image(image, scales=(0, 500, 1700))

# %%
# At scale 500 the coins have lost their relief, and at 1,700 the small ones are gone.

# sphinx_gallery_thumbnail_number = 2
_, axes = plt.subplots(1, 2, figsize=(9, 4.2), layout="constrained")
for ax, (title, scales) in zip(axes, {"Grey level": (0,), "Two scales": (500, 1700)}.items(), strict=True):
    labels = make_pipeline(AOCScaleSpace(scales), FuzzyCMeans(3, random_state=0)).fit_predict(image)
    LabelMapDisplay.from_predictions(photo, labels, ax=ax)
    ax.set_title(title)
plt.show()
