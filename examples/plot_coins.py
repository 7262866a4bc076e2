"""
Coins, counted and sorted into kinds
====================================

The photograph is used exactly as it comes. Its light is uneven, so no threshold finds all the coins and
none of the table.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage.data import coins
from skimage.filters import threshold_otsu
from skimage.measure import label, regionprops_table
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_areascale.morphology import label_objects
from sklearn_areascale.plot import OutlineDisplay

image = coins()
labels = label_objects(image)

_, axes = plt.subplots(1, 2, figsize=(9, 3.9), layout="constrained")
found = {"Otsu's threshold": label(image > threshold_otsu(image)), "label_objects": labels}
for ax, (name, objects) in zip(axes, found.items(), strict=True):
    OutlineDisplay.from_predictions(image, objects, ax=ax)
    ax.set_title(f"{name}: {objects.max()} objects")

# %%
# scikit-image measures the coins, and any classifier learns their kinds from a few clicks. Here there are
# three kinds, with two clicks on each.

CLICKS = {
    "large": [(44, 335), (186, 347)],
    "small and bright": [(124, 45), (56, 100)],
    "small and dull": [(195, 102), (268, 358)],
}
table = regionprops_table(labels, image, properties=("area", "intensity_mean"))
X = np.column_stack(list(table.values()))

# Object n is in row n - 1.
places = np.concatenate(list(CLICKS.values()))
kinds = [kind for kind, clicks in enumerate(CLICKS.values()) for _ in clicks]
classifier = make_pipeline(StandardScaler(), LogisticRegression(C=10)).fit(X[labels[*places.T] - 1], kinds)
predicted = classifier.predict(X)

_, (photo, chart) = plt.subplots(1, 2, figsize=(11, 4.3), layout="constrained")
photo.imshow(image, cmap="gray")
photo.plot(*places.T[::-1], "w+", markersize=12)
photo.set(title="Clicks and kinds", xticks=[], yticks=[])
for kind, name in enumerate(CLICKS):
    is_kind = predicted == kind
    photo.contour(np.append(False, is_kind)[labels], [0.5], colors=f"C{kind}")
    chart.scatter(*X[is_kind].T, label=f"{name}: {is_kind.sum()}")
chart.set(xlabel="Area (pixels)", ylabel="Mean grey level")
chart.legend()
plt.show()
