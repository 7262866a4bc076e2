"""
Impulse noise
=============

Salt and pepper are objects of a pixel or a few, so an area open-close removes them and leaves thin lines
and corners, which a median filter wears away. To classify such an image, leave out scale 0: it is the
noisy image.
"""

import matplotlib.pyplot as plt
from scipy.ndimage import median_filter
from skimage.data import camera
from skimage.metrics import peak_signal_noise_ratio
from skimage.util import img_as_float, random_noise
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline

from sklearn_areascale import AOCScaleSpace
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.metrics import clustering_accuracy
from sklearn_areascale.morphology import area_open_close
from sklearn_areascale.plot import LabelMapDisplay

clean = img_as_float(camera()[110:270, 190:350])
noisy = random_noise(clean, "s&p", amount=0.05, rng=0)
results = {
    "5 % noise": noisy,
    "3 x 3 median": median_filter(noisy, 3),
    "Open-close at 4": area_open_close(noisy, 4),
}
_, axes = plt.subplots(1, 3, figsize=(9, 3.3), layout="constrained")
for ax, (name, result) in zip(axes, results.items(), strict=True):
    ax.imshow(result, cmap="gray", vmin=0, vmax=1)
    ax.set(title=f"{name}: {peak_signal_noise_ratio(clean, result):.1f} dB", xticks=[], yticks=[])

# %%
# Classification under 15 % noise.
image, truth = make_coins(impulse_noise=0.15, random_state=0)
_, axes = plt.subplots(1, 3, figsize=(9, 3.3), layout="constrained")
for ax, scales in zip(axes, [(0,), (0, 100, 500), (100, 500)], strict=True):
    labels = make_pipeline(AOCScaleSpace(scales), KMeans(3, n_init=4, random_state=0)).fit_predict(image)
    LabelMapDisplay.from_predictions(image, labels, ax=ax, alpha=1, legend=False)
    ax.set_title(f"Scales {scales}: {clustering_accuracy(truth.ravel(), labels):.1%}")
plt.show()
