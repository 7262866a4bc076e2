"""
Cross-validating texture classifiers
====================================

``HatFeatures`` gives one row for each image, so any classifier and any splitter can follow it. Here the
tiles of three photographs are small, and their histograms are equalised, which evens out brightness and
contrast.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data
from skimage.exposure import equalize_hist
from skimage.util import view_as_blocks
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from sklearn_areascale import HatFeatures
from sklearn_areascale.plot import SpectrumDisplay

photos = np.stack([data.brick(), data.grass(), data.gravel()])[:, :192, :192]
tiles = [equalize_hist(tile) for tile in view_as_blocks(photos, (1, 32, 32)).reshape(-1, 32, 32)]
y = np.repeat(["brick", "grass", "gravel"], len(tiles) // 3)

classifiers = {
    "bagged trees": [BaggingClassifier(DecisionTreeClassifier(criterion="entropy"), random_state=0)],
    "LDA": [StandardScaler(), LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1)],
}
for pooling in ("mean_shift", "spectrum"):
    for name, steps in classifiers.items():
        scores = cross_val_score(make_pipeline(HatFeatures(pooling=pooling), *steps), tiles, y)
        print(f"{pooling:>10}, {name:<13}{scores.mean():.1%} +- {scores.std():.1%}")

# %%
# The features have names, so one can ask which sizes and attributes tell the classes apart.
SpectrumDisplay.from_estimator(HatFeatures().fit(tiles), tiles, y)
plt.show()
