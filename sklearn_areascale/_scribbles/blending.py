"""How far to trust the network, and each of the simpler learners beside it, by cross-validation."""

from collections.abc import Callable, Sequence

import numpy as np

from .._core.arrays import Doubles, Floats
from .examples import Examples

# From examples and other rows to those rows' logits.
Learner = Callable[[Examples, Floats], Floats]
N_FOLDS = 3


def shares(examples: Examples, learners: Sequence[Learner], odds: Doubles, margins: Doubles) -> Doubles:
    """Each learner's share of the logits: its odds, over the square of its held-out error rate plus a margin.

    A fold is a run of each class's rows. Pixels come in the order in which they lie, so it is another part of
    the image, or other images, and to remember a stroke's surroundings does not help.
    """
    folds = np.empty_like(examples.labels)
    folds[np.argsort(examples.labels, kind="stable")] = np.concatenate(
        [np.arange(count) * N_FOLDS // max(count, 1) for count in np.bincount(examples.labels)]
    )
    wrong = np.zeros((len(learners), len(folds)), bool)
    for held in (folds == fold for fold in np.unique(folds) if folds.any()):
        known, rows = examples.subset(~held), examples.rows[held]
        wrong[:, held] = [learn(known, rows).argmax(axis=1) != examples.labels[held] for learn in learners]
    # Each class counts alike.
    by_class = examples.weights / examples.totals[examples.labels]
    weights = odds / (wrong @ by_class / by_class.sum() + margins) ** 2
    return weights / weights.sum()
