"""
A volume
========

In three dimensions, an area counts voxels. One volume goes in a list, because a bare 3-D array is a stack
of images. A large ball that a slice only grazes looks small there, but is still classed as large.
"""

import matplotlib.pyplot as plt
import numpy as np

from sklearn_areascale import SizeSegmenter
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.plot import LabelMapDisplay

volume, truth = make_coins((48, 96, 96), areas=(900, 4000), counts=(24, 8), random_state=0)
(classes,) = SizeSegmenter(n_sizes=2).fit_predict([volume])
print(f"Voxels right: {np.mean(classes == truth):.1%}")

_, axes = plt.subplots(1, 3, figsize=(9, 3.6), layout="constrained")
for ax, depth in zip(axes, (14, 24, 34), strict=True):
    balls = np.ma.masked_equal(classes[depth], 0)
    LabelMapDisplay.from_predictions(volume[depth], balls, display_labels={1: "small", 2: "large"}, ax=ax)
    ax.set_title(f"Slice {depth}")
plt.show()
