"""Run the three jobs with default settings on images that need no download, and save demo.png."""

import numpy as np
from matplotlib.figure import Figure
from skimage import data
from skimage.filters import gaussian
from skimage.segmentation import expand_labels, find_boundaries
from skimage.util import view_as_blocks

from sklearn_areascale import PixelClassifier, SizeSegmenter, TextureClassifier
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.morphology import label_objects
from sklearn_areascale.plot import LabelMapDisplay

HEADING = {"fontsize": "x-large", "fontweight": "bold"}
N_SMALL, N_LARGE = 36, 18


def show(ax, title, image, labels=None, **options):
    """The image, under its labels other than 0."""
    if labels is None:
        ax.imshow(image, cmap="gray", vmin=0, vmax=255)
    else:
        LabelMapDisplay.from_predictions(image, np.ma.masked_equal(labels, 0), ax=ax, legend=False, **options)
    ax.set(title=title, xticks=[], yticks=[])


def crowd():
    """Discs of two sizes that have grown until they meet, in fading light."""
    seeds = make_coins((190, 240), areas=(90, 500), counts=(N_SMALL, N_LARGE), random_state=0)[1]
    tones = np.where(expand_labels(seeds, 3), 220, 60) * np.linspace(1, 0.55, 240)
    return np.random.default_rng(0).normal(gaussian(tones, 1), 8)


def objects(panel):
    panel.suptitle("Objects counted, with no labels", **HEADING)
    axes = panel.subplots(2, 2).ravel()
    photo = data.coins()
    coins = label_objects(photo)
    print(f"Coins found in a photograph of 24: {coins.max()}")
    show(axes[0], "A photograph, as it comes", photo)
    show(axes[1], f"{coins.max()} coins", photo, np.sign(coins), alpha=0.6)

    scene = crowd()
    segmenter = SizeSegmenter(2).fit(scene)
    discs, sizes = segmenter.predict_objects(scene), segmenter.predict(scene)
    small, large = (len(np.unique(discs[sizes == size])) for size in (1, 2))
    print(f"Discs found of {N_SMALL} small and {N_LARGE} large, many of which touch: {small} and {large}")
    show(axes[2], f"{N_SMALL + N_LARGE} generated discs, crowded", scene)
    title = f"{small} of {N_SMALL} small, {large} of {N_LARGE} large"
    # Each object's rim is left out, so that neighbours can be told apart.
    show(axes[3], title, scene, sizes * ~find_boundaries(discs), alpha=0.7)


def scribbles(panel):
    panel.suptitle("Pixels, from a few strokes", **HEADING)
    photo = data.coffee()[::2, ::2]
    strokes = np.zeros(photo.shape[:2], int)
    strokes[10:190, 15:18] = strokes[10:190, 255:258] = strokes[185:188, 20:80] = 1
    strokes[120:123, 45:150] = strokes[70:150, 215:218] = 2
    strokes[12:44, 140:143] = strokes[100:188, 140:143] = 2
    strokes[75:78, 108:180] = strokes[52:93, 143:146] = 3
    strokes[125:160, 182:185] = strokes[142:145, 166:200] = 4
    labels = PixelClassifier(unlabeled=0).fit_predict(photo, strokes)
    print(f"Pixels labelled from strokes: {labels.size:,} from {np.count_nonzero(strokes):,}")
    top, bottom = panel.subplots(2)
    show(top, "Table, china, coffee and spoon", photo, strokes, channel_axis=-1, alpha=1)
    # The display draws its background in grey, but the classifier saw colour.
    top.images[0].set_visible(False)
    top.imshow(photo, zorder=-1)
    show(bottom, "The label map", photo, labels, channel_axis=-1, alpha=0.7)


def textures(panel):
    photos = np.stack([data.brick(), data.grass(), data.gravel()])
    train, test = (
        view_as_blocks(half, (1, 64, 64)).reshape(-1, 64, 64) for half in np.split(photos, 2, axis=1)
    )
    y = np.repeat(["brick", "grass", "gravel"], len(train) // 3)
    predicted = TextureClassifier(random_state=0).fit(train, y).predict(test)
    accuracy = np.mean(predicted == y)
    print(f"Tiles right in the lower halves of three photographs, trained on the upper: {accuracy:.1%}")

    panel.suptitle(f"Textures: {accuracy:.1%} right", **HEADING)
    shown = np.random.default_rng(0).choice(len(test), 12, replace=False)
    for ax, index in zip(panel.subplots(4, 3).flat, shown, strict=True):
        mark = "\N{CHECK MARK}" if predicted[index] == y[index] else "\N{BALLOT X}"
        show(ax, f"{predicted[index]} {mark}", test[index])


figure = Figure(figsize=(13.2, 5.5), layout="constrained")
panels = figure.subfigures(1, 3, width_ratios=(2, 1.17, 1.05), wspace=0.04)
for job, panel in zip((objects, scribbles, textures), panels, strict=True):
    job(panel)
figure.savefig("demo.png", dpi=120)
print("Saved demo.png")
