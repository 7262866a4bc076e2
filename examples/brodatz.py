"""
The paper's experiment on the Brodatz album
===========================================

Jalba, Roerdink and Wilkinson cluster each image's hats by mean shift, hand the centroids to bagged decision
trees, and report 93.5 +- 1.5 % by holdout. **Their choice of plates and their tile size are unknown**, so
this repeats their method, not their data: 32 mostly even plates, as many as the study that they compare with,
each cut into 25 tiles of 128 x 128. scikit-learn's entropy trees stand in for C4.5.

The first run downloads those plates, about 12 MB.
"""

from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from sklearn_areascale import HatFeatures
from sklearn_areascale.datasets import fetch_brodatz

plates = [1, 3, 4, 5, 6, 9, 10, 11, 12, 15, 16, 17, 19, 20, 21, 24]
plates += [28, 29, 37, 38, 51, 52, 55, 57, 68, 75, 77, 82, 84, 92, 95, 112]
tiles, y = fetch_brodatz(plates=plates, tile_size=128, return_X_y=True)

# %%
# Each of ten holdouts tests on a fifth of every plate's tiles. Leave ``pooling`` out to try the default
# features, which do better.

trees = BaggingClassifier(DecisionTreeClassifier(criterion="entropy"), n_estimators=50, random_state=0)
model = make_pipeline(HatFeatures(pooling="mean_shift"), trees)
holdouts = StratifiedShuffleSplit(n_splits=10, test_size=0.2, random_state=0)
scores = 100 * cross_val_score(model, tiles, y, cv=holdouts, n_jobs=-1)

print(f"These 32 plates:           {scores.mean():.1f} +- {scores.std():.1f} %")
print("The paper, on its own set: 93.5 +- 1.5 %")
