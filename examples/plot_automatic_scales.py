"""
Automatic scales
================

The granulometry shows how much of an image disappears at each area. Its peaks are the sizes of the
objects, and ``GranulometrySampler`` puts a scale between each peak and the next. Only the number of
classes is given, and the light is uneven.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline

from sklearn_areascale import FuzzyCMeans, GranulometrySampler
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.metrics import clustering_accuracy
from sklearn_areascale.plot import GranulometryDisplay, LabelMapDisplay, ScaleSpaceDisplay

image, truth = make_coins((256, 256), areas=(150, 500, 1500), random_state=0)
image = image + np.linspace(0, 100, 256)
model = make_pipeline(GranulometrySampler(n_classes=4), FuzzyCMeans(4, random_state=0))
labels = model.fit_predict(image)
print(f"Accuracy: {clustering_accuracy(truth.ravel(), labels):.1%}")
GranulometryDisplay.from_estimator(model[0])

# %%
# One size of coin vanishes at each of the larger scales. The last is there because of the light, and holds
# it alone.
ScaleSpaceDisplay.from_estimator(model[0], image)

# %%
# The sampler stretches the differences between scales until they outweigh the light, so clustering
# separates the sizes. It is least sure at the coins' rims.
LabelMapDisplay.from_estimator(model, image)
plt.show()
