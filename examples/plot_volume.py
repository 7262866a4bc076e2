"""
A volume
========

In three dimensions, a scale counts voxels. One volume goes in a list, because a bare 3-D array is a stack
of images. A large ball that a slice only grazes looks small there, but is still classed as large. The
errors are on the blurred rims, whose values lie between the background's and the large balls'.
"""

import matplotlib.pyplot as plt

from sklearn_areascale import FuzzyCMeans, GranulometrySampler, PixelClassifier
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.metrics import clustering_accuracy
from sklearn_areascale.plot import LabelMapDisplay

volume, truth = make_coins((48, 96, 96), areas=(900, 4000), counts=(24, 8), random_state=0)
model = PixelClassifier(GranulometrySampler(n_classes=3), FuzzyCMeans(3, random_state=0))
(labels,) = model.fit([volume]).predict([volume])
print(f"Voxels right: {clustering_accuracy(truth, labels):.1%}")

_, axes = plt.subplots(1, 3, figsize=(9, 3.6), layout="constrained")
for ax, depth in zip(axes, (14, 24, 34), strict=True):
    LabelMapDisplay.from_predictions(volume[depth], labels[depth], ax=ax)
    ax.set_title(f"Slice {depth}")
plt.show()
