"""
Particles in micrometres
========================

A generated micrograph has dark particles of three sizes, under light that fades to one side. With the size of
a pixel as `spacing`, every area that goes in or comes out is in square micrometres.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage.measure import regionprops_table

from sklearn_areascale import SizeSegmenter
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.plot import OutlineDisplay, SizeDistributionDisplay

PIXEL = 0.2  # micrometres
DIAMETERS = np.array([2.0, 4.0, 9.0])
areas = np.pi * (DIAMETERS / 2 / PIXEL) ** 2
scene, _ = make_coins((400, 500), areas=areas, counts=(70, 30, 10), dark=True, noise=12, random_state=0)
image = scene * np.linspace(1, 0.45, scene.shape[1])

segmenter = SizeSegmenter(n_sizes=3, spacing=PIXEL).fit(image)
_, axes = plt.subplots(1, 2, figsize=(11, 5.2), layout="constrained")
OutlineDisplay.from_estimator(segmenter, image, unit="µm", ax=axes[0])
SizeDistributionDisplay.from_estimator(segmenter, unit="µm", ax=axes[1])
plt.show()

# %%
# `predict_objects` gives the same objects one number each, which is what scikit-image measures.
# `pandas.DataFrame(table)` makes a frame of the result.

properties = ("area", "equivalent_diameter_area", "eccentricity")
table = regionprops_table(segmenter.predict_objects(image), properties=properties, spacing=(PIXEL, PIXEL))
classes = np.digitize(table["area"], segmenter.edges_)
for index, drawn in enumerate(DIAMETERS):
    measured = table["equivalent_diameter_area"][classes == index]
    print(f"{len(measured):3} particles drawn at {drawn} µm: {measured.mean():.2f} ± {measured.std():.2f} µm")
