"""
Draw, look and draw again, in napari
====================================

Paint two or more classes in the "strokes" layer, and the map follows. ``warm_start=True`` keeps the image's
features, so each correction costs only the training and the labelling. They run in a thread, and you can go
on drawing meanwhile.

This needs napari, which the library does not install: ``pip install "napari[all]"``.
"""

import time

import napari
import numpy as np
from napari.qt.threading import thread_worker
from skimage.data import coffee

from sklearn_areascale import PixelClassifier

image = coffee()
viewer = napari.Viewer()
viewer.add_image(image)
label_map = viewer.add_labels(np.zeros(image.shape[:2], np.uint8), name="map", opacity=0.4)
strokes = viewer.add_labels(np.zeros(image.shape[:2], np.uint8), name="strokes", opacity=1)
strokes.mode, strokes.brush_size = "paint", 5
model = PixelClassifier(unlabeled=0, warm_start=True, n_jobs=-1)


def show(labels):
    if labels is not None:
        label_map.data = labels


@thread_worker(connect={"yielded": show})
def follow_strokes():
    """Yield a new map after any change of the strokes, and None in between, so that napari can stop it."""
    learnt = strokes.data.copy()
    while True:
        drawn = strokes.data.copy()
        if np.array_equal(drawn, learnt):
            yield time.sleep(0.1)
        elif len(np.unique(drawn[drawn > 0])) < 2:
            yield np.zeros_like(drawn)
        else:
            yield model.fit_predict(image, drawn)
        learnt = drawn


worker = follow_strokes()
napari.run()
