"""
Coins by size
=============

The photograph is used exactly as it comes. Its light is uneven, so no threshold finds all the coins and
none of the table; and large and small coins are equally bright, so no grey level tells them apart.
"""

import warnings

import matplotlib.pyplot as plt
from skimage.data import coins
from skimage.filters import threshold_otsu
from skimage.measure import label
from sklearn.exceptions import ConvergenceWarning

from sklearn_areascale import SizeSegmenter
from sklearn_areascale.morphology import label_objects
from sklearn_areascale.plot import OutlineDisplay, SizeDistributionDisplay

photo = coins()
found = {"Otsu's threshold": label(photo > threshold_otsu(photo)), "label_objects": label_objects(photo)}

_, axes = plt.subplots(1, 2, figsize=(9, 3.9), layout="constrained")
for ax, (name, labels) in zip(axes, found.items(), strict=True):
    OutlineDisplay.from_predictions(photo, labels, ax=ax)
    ax.set_title(f"{name}: {labels.max()} objects")

# %%
# Asked for two sizes, :class:`~sklearn_areascale.SizeSegmenter` gives the two tightest classes. These coins
# come in many sizes with no clear gap, as the histogram shows, and it says so.

with warnings.catch_warnings(record=True, action="always", category=ConvergenceWarning) as doubts:
    segmenter = SizeSegmenter(n_sizes=2).fit(photo)
for doubt in doubts:
    print(doubt.message)

# sphinx_gallery_thumbnail_number = 2
_, axes = plt.subplots(1, 2, figsize=(9, 3.9), layout="constrained")
OutlineDisplay.from_estimator(segmenter, photo, ax=axes[0])
SizeDistributionDisplay.from_estimator(segmenter, ax=axes[1])
plt.show()
