"""
A signal, its tree, its hats and its spectrum
=============================================

The picture of the :doc:`glossary </glossary>`, drawn from what the library computes.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.ndimage import gaussian_filter
from skimage.data import gravel

from sklearn_areascale.morphology import component_tree, hat_scale_space
from sklearn_areascale.plot import HatDisplay

signal = np.array([0, 0, 1, 2, 4, 5, 4, 2, 2, 2, 3, 4, 3, 2, 1, 0, 0, 2, 2, 0])
tree = component_tree(signal)
_, axes = plt.subplots(2, 2, figsize=(10, 6), layout="constrained")
(plain, nodes), (hats, spectrum) = axes
arrow = {"arrowstyle": "->"}

plain.stairs(signal, np.arange(len(signal) + 1) - 0.5, color="0.8", fill=True)
plain.hlines(2, 6.5, 9.5, color="C1", linewidth=3)
plain.annotate("a flat zone", (8, 2), (6.9, 4.8), arrowprops=arrow)
plain.hlines(3, 9.5, 12.5, color="C0", linewidth=3)
plain.annotate("a component at\nlevel 3, of area 3", (12.5, 3), (13, 4), arrowprops=arrow)
plain.set_title("A signal")

# Each node is drawn as its slice: the component, from its parent's level up to its own.
above = tree.parent >= 0
base = np.where(above, tree.level[tree.parent], tree.level)
start, stop = tree.bbox.T
nodes.bar(start - 0.5, tree.level - base, stop - start, base, align="edge", color="0.85", edgecolor="white")
x, y = tree.centroid[:, 0], (tree.level + base) / 2
nodes.plot([x[above], x[tree.parent[above]]], [y[above], y[tree.parent[above]]], "o-", color="C0")
nodes.annotate("a leaf", (x[0], y[0]), (0, 4.8), arrowprops=arrow)
nodes.annotate("a node's slice", (12.2, 2.5), (14, 3.8), arrowprops=arrow)
nodes.annotate("the root", (x[-1], y[-1]), (3.5, -0.4), arrowprops=arrow)
nodes.set_title("Its max-tree")

HatDisplay(hat_scale_space(signal)).plot(hats)
hats.set_title("Its top hats: runs of slices, from fork to fork")
for ax in (plain, nodes, hats):
    ax.set(xlabel="Position", ylabel="Level", xlim=(-1, 20), ylim=(-0.6, 5.5), xticks=range(0, 20, 5))

volumes = np.bincount(tree.area[above], ((tree.level - base) * tree.area)[above])
spectrum.bar(np.arange(len(volumes)), volumes, color="C0")
spectrum.set(title="Its spectrum: the slices, summed by area", xlabel="Area", ylabel="Volume")

# %%
# The same holds in any dimension. In this smoothed photograph the top hats are stones, and the bottom hats
# are the gaps between them.
stones = gaussian_filter(gravel()[:160, :160], 1.5)
_, axes = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
for ax, polarity in zip(axes, ["top", "bottom"], strict=True):
    HatDisplay.from_image(stones, polarity=polarity, min_area=30, max_area=500, ax=ax)
plt.show()
