"""
Three orders
============

All three remove small things that lie alone. Where bright and dark ones touch, as in the chequers, an
open-close leaves a dark patch and a close-open a bright one. The self-dual order has no such bias. It also
counts a shape's holes in its area, so it keeps the thin rings. On most of a photograph the three agree.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage.data import camera

from sklearn_areascale.morphology import area_scale_space

y, x = np.mgrid[:160, :160]
scene = np.full((160, 160), 128)
scene[15:45, 15:45], scene[52:70, 15:33], scene[52:70, 52:70] = 220, 220, 36
scene[15:70, 90:145] = np.where((x // 11 + y // 11) % 2, 220, 36)[11:66, 11:66]
for centre, level in [(42, 220), (117, 36)]:
    scene[abs(np.hypot(y - 117, x - centre) - 26) < 1.2] = level

_, rows = plt.subplots(2, 4, figsize=(11, 5.8), layout="constrained")
for axes, image in zip(rows, [scene, camera()[60:260, 170:370]], strict=True):
    pictures = {"Image": image}
    for order in ("open-close", "close-open", "self-dual"):
        pictures[f"{order} at 700"] = area_scale_space(image, [700], order)[0]
    for ax, (name, picture) in zip(axes, pictures.items(), strict=True):
        ax.imshow(picture, cmap="gray", vmin=0, vmax=255)
        ax.set(title=name, xticks=[], yticks=[])
plt.show()
