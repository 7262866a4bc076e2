"""Guess the classes that an image's labels leave out, from the other images.

If an image has labels of one class alone, whatever marks that image, such as its brightness, looks like a
mark of the class, which then floods it. A few labels of the other classes prevent that.
"""

import numpy as np

from .._core.arrays import Floats
from .examples import Examples, joined, soft_labels
from .feature_maps import Integers

# Images that lack a class are dealt into this many folds at most, and a forest is grown for each fold.
N_FOLDS = 3
# An image gets as many guesses as labels, in proportion to the area that they stand for; as if it had at
# least this many labels.
MIN_LABELS = 100


def with_guesses(
    examples: Examples,
    images: Integers,
    sample: Floats,
    sample_images: Integers,
    rng: np.random.Generator,
    n_threads: int,
) -> Examples:
    """The examples, and rows of the sample with guessed labels. `images` says where rows lie."""
    pairs = np.unique(np.column_stack([images, examples.labels]), axis=0)
    indices, n_labelled = np.unique(pairs[:, 0], return_counts=True)
    lacking, parts = indices[n_labelled < examples.n_classes], [examples]
    for fold in range(min(N_FOLDS, len(lacking))):
        held, sampled = (
            np.isin(images, lacking[fold::N_FOLDS]),
            np.isin(sample_images, lacking[fold::N_FOLDS]),
        )
        others, own, rows = examples.subset(~held), examples.subset(held), sample[sampled]
        if np.count_nonzero(others.totals) < 2:
            continue
        probabilities = soft_labels(others.oversampled(), np.vstack([own.rows, rows]), rng, n_threads)
        of_labelled, of_sample = np.split(probabilities, [len(own.rows)])
        for image in lacking[fold::N_FOLDS]:
            labelled, inside = images[held] == image, sample_images[sampled] == image
            # An image that brings a class of its own may well be full of it.
            if inside.any() and others.totals[own.labels[labelled]].all():
                guesses = _guess(own.labels[labelled], of_labelled[labelled], of_sample[inside], rng)
                weights = np.full(len(guesses), own.weights[labelled].mean())
                parts.append(Examples(rows[inside], guesses, weights, own.n_classes).subset(guesses >= 0))
    return joined(parts)


def _guess(labels: Integers, of_labelled: Floats, of_sample: Floats, rng: np.random.Generator) -> Integers:
    """A label or -1 for each sampled row of one image. Each class that it lacks gets some of its surer half.

    A row must look more like the class than any labelled pixel of the image does. So no guess contradicts a
    correction, however wrong the other images are about this one.
    """
    guesses = np.full(len(of_sample), -1)
    for label in np.setdiff1d(range(of_sample.shape[1]), labels):
        likeness = of_sample[:, label]
        found = np.flatnonzero((of_sample.argmax(axis=1) == label) & (likeness > of_labelled[:, label].max()))
        surer = found[np.argsort(-likeness[found], kind="stable")[: (len(found) + 1) // 2]]
        count = max(len(labels), MIN_LABELS) * len(found) // len(of_sample)
        guesses[rng.permutation(surer)[:count]] = label
    return guesses
