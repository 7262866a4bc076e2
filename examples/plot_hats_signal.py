"""
Hats on a signal
================

A hat scale space cuts a signal into nested slabs, one wherever peaks part. The minimum plus all the hats
is the signal, and it can be rebuilt from only some of them.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.ndimage import gaussian_filter
from skimage.data import gravel

from sklearn_areascale.morphology import hat_scale_space
from sklearn_areascale.plot import HatDisplay

x = np.arange(300)
bumps = [(70, 35, 5), (55, 5, 3), (90, 4, 4), (200, 25, 4), (225, 6, 3), (275, 3, 2)]
signal = sum(height * np.exp(-0.5 * ((x - centre) / width) ** 2) for centre, width, height in bumps)
hats = hat_scale_space(signal)

_, (top, bottom) = plt.subplots(2, figsize=(8, 5.5), layout="constrained")
HatDisplay(hats).plot(top)
bottom.plot(signal, color="0.7", label="Signal")
bottom.plot(hats.reconstruct(hats.area >= 40), label="Hats of 40 samples or more")
bottom.set(xlabel="Sample", ylabel="Level")
bottom.legend()

# %%
# The same works in any dimension. In this smoothed photograph the top hats are stones, and the
# bottom hats are the gaps between them.
stones = gaussian_filter(gravel()[:160, :160], 1.5)
_, axes = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
for ax, polarity in zip(axes, ["top", "bottom"], strict=True):
    HatDisplay.from_image(stones, polarity=polarity, min_area=30, max_area=500, ax=ax)
plt.show()
