"""Run the napari example, paint in it as a user would, and check that the map follows."""

import runpy
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import numpy as np
from qtpy.QtWidgets import QApplication

from sklearn_areascale import PixelClassifier

with mock.patch("napari.run"):
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "napari_scribbles.py"))
strokes, label_map = example["strokes"], example["label_map"]


def paint(label: int, start: tuple[int, int], end: tuple[int, int]) -> None:
    with strokes.block_history():
        for point in np.linspace(start, end, 60):
            strokes.paint(point, label)


def wait_for(what: str, is_shown: Callable[[], bool]) -> None:
    start = time.monotonic()
    while not is_shown():
        if time.monotonic() > start + 120:
            raise TimeoutError(f"The map does not show {what}.")
        QApplication.processEvents()
        time.sleep(0.02)
    print(f"{what}: after {time.monotonic() - start:.1f} s")


TABLE, COFFEE, SAUCER = (300, 560), (130, 290), (330, 230)
try:
    paint(1, (20, 30), (380, 30))
    paint(1, (20, 520), (380, 520))
    paint(2, (150, 220), (150, 360))
    wait_for("the table and the coffee", lambda: (label_map.data[TABLE], label_map.data[COFFEE]) == (1, 2))
    fresh = PixelClassifier(unlabeled=0).fit_predict(example["image"], strokes.data)
    paint(3, (240, 100), (370, 280))
    wait_for("a third class", lambda: label_map.data[SAUCER] == 3)
    strokes.undo()
    wait_for("a fresh fit's map, after an undo", lambda: np.array_equal(label_map.data, fresh))
    strokes.undo()
    wait_for("nothing, with one class left", lambda: not label_map.data.any())
finally:
    example["worker"].quit()
    example["viewer"].close()
