"""
Grid search over scales
=======================

With a few labelled images, ``GridSearchCV`` can choose the scales. Each image is one sample, so no image
is split between training and test. The scorer compares clusters with the label maps. Without it the search
is refused, as a clusterer's own ``score`` measures distances, which change with the scales.
"""

import matplotlib.pyplot as plt
from sklearn.cluster import KMeans
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklearn_areascale import AOCScaleSpace
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.metrics import clustering_accuracy_scorer
from sklearn_areascale.plot import LabelMapDisplay

images, label_maps = zip(*(make_coins(random_state=seed) for seed in range(6)), strict=True)
candidates = [(0,), (0, 100), (0, 100, 250), (0, 100, 500), (0, 100, 1000)]
search = GridSearchCV(
    make_pipeline(AOCScaleSpace(), KMeans(3, random_state=0)),
    {"aocscalespace__scales": candidates},
    scoring=clustering_accuracy_scorer,
    cv=3,
).fit(images, label_maps)

# %%
# The coins have about 290 and 670 pixels, so the search needs a scale between those.
_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
bars = left.barh([str(scales) for scales in candidates], 100 * search.cv_results_["mean_test_score"])
left.bar_label(bars, fmt="%.1f", label_type="center", color="white")
left.set(xlabel="Pixels right on held-out images (%)", ylabel="Scales")
LabelMapDisplay.from_estimator(search, make_coins(random_state=6)[0], ax=right)
right.set_title("A new image, at the best scales")
plt.show()
