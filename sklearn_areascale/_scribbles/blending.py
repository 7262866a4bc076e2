"""How far to trust the trees against the network, by cross-validation."""

import numpy as np

from .._core.arrays import Floats
from .boosting import boost
from .examples import Examples
from .feature_maps import Integers
from .network import train

N_FOLDS = 3
# This is added to both error rates, since a few strokes cannot tell smaller ones apart.
LEAST_ERROR = 0.02
# The trees' weight against the network's when their errors are equal. Their logits are the bolder.
EVEN_ODDS = 0.5


def tree_share(
    examples: Examples, columns: Integers, n_hidden: int, n_steps: int, rng: np.random.Generator
) -> float:
    """The trees' share of the logits. Each learner weighs in inverse proportion to its squared error rate.

    A fold is a run of each class's rows. Pixels come in the order in which they lie, so it is another part of
    the image, or other images, and to remember a stroke's surroundings does not help. Both learners are
    trained briefly here.
    """
    counts, folds = np.bincount(examples.labels), np.empty_like(examples.labels)
    folds[np.argsort(examples.labels, kind="stable")] = np.concatenate(
        [np.arange(count) * N_FOLDS // max(count, 1) for count in counts]
    )

    def scores(known: Examples, rows: Floats) -> list[Floats]:
        layers = train(known.rows, known.targets, known.weights, n_hidden, n_steps // 4 + 1, rng, False)
        trees = boost(known, columns, rng, briefly=True)
        return [
            layers.scores(rows),
            trees.add_scores(rows, np.zeros((len(rows), known.n_classes), np.float32)),
        ]

    wrong = np.zeros((2, len(folds)), bool)
    for held in (folds == fold for fold in np.unique(folds) if folds.any()):
        found = np.argmax(scores(examples.subset(~held), examples.rows[held]), axis=-1)
        wrong[:, held] = found != examples.labels[held]
    # Each class counts alike.
    by_class = examples.weights / examples.totals[examples.labels]
    of_network, of_trees = wrong @ by_class / by_class.sum() + LEAST_ERROR
    return float(EVEN_ODDS / (EVEN_ODDS + (of_trees / of_network) ** 2))
