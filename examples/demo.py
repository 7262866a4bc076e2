"""Run both main jobs on images that need no download, print their accuracies and save demo.png."""

import numpy as np
from matplotlib.figure import Figure
from skimage import data
from skimage.util import view_as_blocks
from sklearn.cluster import KMeans
from sklearn.ensemble import BaggingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from sklearn_areascale import AOCScaleSpace, FuzzyCMeans, GranulometrySampler, HatFeatures
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.metrics import clustering_accuracy
from sklearn_areascale.morphology import area_opening
from sklearn_areascale.plot import LabelMapDisplay


def segment(image, transformer, clusterer=None):
    """A map of three classes, numbered from the darkest to the brightest."""
    model = make_pipeline(transformer, clusterer or FuzzyCMeans(3, random_state=0))
    labels = model.fit_predict(image).reshape(image.shape)
    return model[-1].cluster_centers_.sum(axis=1).argsort().argsort()[labels]


def draw_row(axes, image, maps, titles):
    axes[0].imshow(image, cmap="gray")
    for ax, labels in zip(axes[1:], maps, strict=True):
        LabelMapDisplay.from_predictions(
            image, np.ma.masked_less(labels - 1, 0), ax=ax, alpha=0.9, legend=False
        )
    for ax, title in zip(axes, titles, strict=True):
        ax.set(title=title, xticks=[], yticks=[])


def photograph(axes):
    photo = data.coins()
    # Subtracting all that is larger than a coin evens out the light; the root lifts the dull coins.
    even = np.sqrt(photo - area_opening(photo, 5000), dtype=float)
    maps = [segment(even, AOCScaleSpace((0,))), segment(even, GranulometrySampler(n_classes=3))]
    draw_row(axes, photo, maps, ["A photograph", "By grey level", "By size"])


def generated_scene(axes):
    image, truth = make_coins((190, 240), random_state=0)
    sampler = GranulometrySampler(n_classes=3)
    maps = {
        "grey level, fuzzy c-means": segment(image, AOCScaleSpace((0,))),
        "scales (0, 100, 500), k-means": segment(
            image, AOCScaleSpace((0, 100, 500)), KMeans(3, random_state=0)
        ),
        "automatic scales, fuzzy c-means": segment(image, sampler),
    }
    print("Pixels right, on generated coins of one brightness and two sizes:")
    for name, labels in maps.items():
        print(f"  {name:<34}{clustering_accuracy(truth, labels):7.1%}")
    grey, _, automatic = maps.values()
    titles = [
        "A generated scene",
        f"By grey level: {clustering_accuracy(truth, grey):.1%} right",
        f"By size: {clustering_accuracy(truth, automatic):.1%} right",
    ]
    draw_row(axes, image, [grey, automatic], titles)


def textures(panel):
    photos = np.stack([data.brick(), data.grass(), data.gravel()])
    train, test = (
        view_as_blocks(half, (1, 64, 64)).reshape(-1, 64, 64) for half in np.split(photos, 2, axis=1)
    )
    y = np.repeat(["brick", "grass", "gravel"], len(train) // 3)
    trees = BaggingClassifier(DecisionTreeClassifier(criterion="entropy"), n_estimators=50, random_state=0)
    predicted = make_pipeline(HatFeatures(), trees).fit(train, y).predict(test)
    accuracy = np.mean(predicted == y)
    print("Tiles right, in the lower halves of three photographs, after training on the upper halves:")
    print(f"  {'hat features, bagged trees':<34}{accuracy:7.1%}")

    panel.suptitle(f"Textures: {accuracy:.1%} right", fontsize="x-large", fontweight="bold")
    shown = np.random.default_rng(0).choice(len(test), 12, replace=False)
    for ax, index in zip(panel.subplots(4, 3).flat, shown, strict=True):
        ax.imshow(test[index], cmap="gray", vmin=0, vmax=255)
        mark = "\N{CHECK MARK}" if predicted[index] == y[index] else "\N{BALLOT X}"
        ax.set(title=f"{predicted[index]} {mark}", xticks=[], yticks=[])


figure = Figure(figsize=(12.6, 5.6), layout="constrained")
left, right = figure.subfigures(1, 2, width_ratios=(3, 1.05), wspace=0.04)
left.suptitle("Pixels, classified by the size of their object", fontsize="x-large", fontweight="bold")
top, bottom = left.subplots(2, 3)
photograph(top)
generated_scene(bottom)
textures(right)
figure.savefig("demo.png", dpi=130)
print("Saved demo.png")
