"""The classifier of PixelClassifier's defaults: a small network, blended with boosted trees."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite, check_consistent_length, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ._base.estimators import own_random_state, undone_on_error
from ._base.stored import StoredEstimator
from ._core.arrays import Floats
from ._core.checks import check_count, check_non_negative
from ._core.threads import count_threads
from ._inputs.labels import check_weights
from ._kernels.profiles.squash import squash
from ._scribbles.blending import shares
from ._scribbles.boosting import BRIEF, EXACT, FULL, Trees, boost
from ._scribbles.examples import MAX_TREE_ROWS, Examples, joined, soft_labels
from ._scribbles.feature_maps import Rows
from ._scribbles.guesses import with_guesses
from ._scribbles.map_logits import MapLogits, Model
from ._scribbles.network import Layers, train

# A column is squashed by the softsign d / (s + |d|). Here d is the distance from the column's median, and s
# is this multiple of the mean of |d|.
_SQUASH_SCALE = 4
# The loss weights of the forest's soft labels on the images and on their augmented copies. Labels weigh 1.
_DISTILLATION_WEIGHT, _AUGMENTATION_WEIGHT = 0.5, 0.2
# Trees on all the columns sharpen the network. Their logits have this weight where its own have 1.
_WIDE_TREES_WEIGHT = 0.2
# The weights of the network, the local trees and the thresholds if their errors are equal and large.
_ODDS = np.array([1, 0.4, 0.25])
# What is added to their error rates. Held-out labels may share the others' surroundings, which flatters all
# but the thresholds. So if those make no error, they prevail.
_MARGINS = np.array([0.02, 0.02, 0.004])
# The largest sigma of a local column, in pixels.
_LOCAL_SCALE = 6.001


class ScribbleNetwork(ClassifierMixin, StoredEstimator):
    """A small neural network and a few boosted trees, which learn from strokes and predict quickly.

    Strokes show little of an image, and say nothing of how common each class is. So
    :class:`PixelClassifier` also hands this classifier a sample of the training images' pixels. A forest,
    which extrapolates more safely than a network, gives them soft labels. The network learns from those
    (distillation) and from the strokes, with mixup, label smoothing and dropout.

    A network leans on a pixel's surroundings even where a threshold would do. So boosted trees learn from the
    pixel's own looks, and cross-validation decides how much they count. The class priors are then shifted
    towards the classes' shares of the sample.

    Columns may be in any units. :doc:`/scribbles` has the method.

    Parameters
    ----------
    n_hidden : int, default=48
        The number of hidden units. The time to predict grows with it.
    n_steps : int, default=1600
        The number of training steps, each on 128 rows. The time to fit depends on this, and hardly on the
        number of labels. Dense label maps benefit from more.
    prevalence : float, default=0.5
        How far the priors move from the classes' shares of the labels (0) to their shares of the images (1).
        Raise it if thin or rare classes come out too thick.
    random_state : int, RandomState instance or None, default=0
        Fixed by default, so that the same strokes give the same map.
    n_jobs : int, default=None
        The number of threads that grow the forest. The result does not depend on it.
    verbose : bool, default=False
        Show a progress bar over the training steps.

    Attributes
    ----------
    classes_ : ndarray
        The classes, in the order of the columns of `predict_proba`.
    coefs_, intercepts_ : list of ndarray
        The two layers' weights and biases. The first layer's inputs are the columns after a softsign.
    shares_ : ndarray
        The shares of the logits that go to the network, to the trees on local columns and, if some columns
        are the pixel's own values, to thresholds on those. The last layer has been multiplied by the first.
    n_features_in_ : int
        The number of columns seen at `fit`.
    feature_names_in_ : ndarray
        Their names, if they had any.

    References
    ----------
    - G. Hinton, O. Vinyals and J. Dean, "Distilling the knowledge in a neural network", arXiv, 2015.
    - P. Geurts, D. Ernst and L. Wehenkel, "Extremely randomized trees", Machine Learning, 2006.
    - J. H. Friedman, "Greedy function approximation: a gradient boosting machine", Annals of Statistics,
      2001.
    - H. Zhang, M. Cisse, Y. N. Dauphin and D. Lopez-Paz, "mixup: beyond empirical risk minimization",
      International Conference on Learning Representations, 2018.
    - I. Loshchilov and F. Hutter, "Decoupled weight decay regularization", International Conference on
      Learning Representations, 2019.

    Examples
    --------
    >>> from sklearn_areascale import ScribbleNetwork
    >>> ScribbleNetwork().fit([[0], [1], [8], [9]], ["pore", "pore", "metal", "metal"]).predict([[2], [7]])
    array(['pore', 'metal'], dtype='<U5')
    """

    # Whether PixelClassifier may use `_map_logits`, which are not quite those of the rows.
    _takes_maps = True

    def __init__(
        self,
        n_hidden: int = 48,
        *,
        n_steps: int = 1600,
        prevalence: float = 0.5,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_hidden = n_hidden
        self.n_steps = n_steps
        self.prevalence = prevalence
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @undone_on_error
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        image_rows: Any = None,
        altered_rows: Any = None,
        *,
        image_indices: Any = None,
        column_scales: Any = None,
    ) -> Self:
        """Train the network and the trees.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The labelled pixels' rows, in the order in which they lie in the images.
        y : array-like of shape (n_rows,)
            Their classes.
        sample_weight : array-like of shape (n_rows,), default=None
            How often each row is drawn. A row of weight 0 is left out.
        image_rows : array-like of shape (n_sample, n_features), default=None
            The rows of an even sample of pixels, labelled or not. Without it, only the labels are learnt.
        altered_rows : array-like of shape (n_sample, n_features), default=None
            The same pixels' rows in augmented copies of the images, which are cut up and partly noisy. They
            get the same soft labels, so that the network ignores noise and the size of an image.
        image_indices : pair of array-like, default=None
            Which image each row of X comes from, and each of `image_rows`. With them, the classes that an
            image's labels leave out are guessed there from the other images.
        column_scales : array-like of shape (n_features,), default=None
            How far each column looks, as a sigma in pixels: 0 for a pixel's own value, and infinity if it is
            not known. Those up to 6 are local. If none is, all count as local.

        Returns
        -------
        self : ScribbleNetwork
            The fitted classifier.
        """
        n_hidden, n_steps = check_count(self.n_hidden, "n_hidden"), check_count(self.n_steps, "n_steps")
        prevalence = check_non_negative(self.prevalence, "prevalence")
        n_threads = count_threads(self.n_jobs)
        rng = np.random.default_rng(own_random_state(self.random_state).randint(2**31 - 1))
        X, y = validate_data(self, X, y, dtype=np.float32, order="C")
        check_classification_targets(y)
        weights = check_weights(sample_weight, len(y))
        if not (is_kept := weights > 0).all():
            X, y, weights = X[is_kept], y[is_kept], weights[is_kept]
        self.classes_, labels = np.unique(y, return_inverse=True)
        own, local = self._read_columns(column_scales)

        self._centre = np.median(X[:: len(X) // MAX_TREE_ROWS + 1], axis=0)
        reach = _SQUASH_SCALE * np.abs(X - self._centre).mean(axis=0, dtype=np.float64)
        self._reach = np.where(reach > 0, reach, 1).clip(1e-37, 1e37).astype(np.float32)
        examples = Examples(self._squashed(X), labels, weights, len(self.classes_))
        sample = None if image_rows is None else self._read_sample(image_rows)
        if sample is not None and image_indices is not None:
            images, sample_images = map(np.asarray, image_indices)
            check_consistent_length(images, is_kept)
            check_consistent_length(sample_images, sample)
            examples = with_guesses(examples, images[is_kept], sample, sample_images, rng, n_threads)
        examples = examples.oversampled()

        few = for_trees = examples.thinned(rng)
        datasets = [(examples.rows, examples.targets, examples.weights)]
        if sample is not None:
            taught, evenly = soft_labels(few, sample, rng, n_threads), np.full(len(sample), 1 / len(sample))
            datasets.append((sample, taught, _DISTILLATION_WEIGHT * evenly))
            if altered_rows is not None:
                check_consistent_length(image_rows, altered_rows)
                altered = self._read_sample(altered_rows)
                datasets.append((altered, taught, _AUGMENTATION_WEIGHT * evenly))
                copies = Examples(
                    altered, taught.argmax(axis=1), _AUGMENTATION_WEIGHT * evenly, few.n_classes
                )
                for_trees = joined([few, copies])
        rows, targets, weights = map(np.concatenate, zip(*datasets, strict=True))
        layers = train(rows, targets, weights, n_hidden, n_steps, rng, self.verbose)

        def network_scores(known: Examples, rows: Floats) -> Floats:
            steps = n_steps // 4 + 1
            return train(known.rows, known.targets, known.weights, n_hidden, steps, rng, False).scores(rows)

        learners = [
            network_scores,
            lambda known, rows: boost(known, local, BRIEF, rng).scores(rows),
            lambda known, rows: boost(known, own, EXACT, rng).scores(rows),
        ]
        used = slice(3 if len(own) else 2)
        self.shares_ = shares(few, learners[used], _ODDS[used], _MARGINS[used])
        trees = [
            boost(for_trees, np.arange(X.shape[1]), FULL, rng).times(self.shares_[0] * _WIDE_TREES_WEIGHT),
            boost(for_trees, local, FULL, rng).times(self.shares_[1]),
            *(boost(few, own, EXACT, rng).times(share) for share in self.shares_[2:]),
        ]
        # A plain tuple, so that stored models name no other class.
        self._trees: tuple[Any, ...] = tuple(map(np.concatenate, zip(*trees, strict=True)))
        self.coefs_ = [layers.hidden_weights, float(self.shares_[0]) * layers.output_weights]
        self.intercepts_ = [layers.hidden_bias, float(self.shares_[0]) * layers.output_bias]
        if sample is not None:
            found = np.bincount(self._logits(sample).argmax(axis=1), minlength=examples.n_classes) + 1
            self.intercepts_[1] += prevalence * np.log(found / found.sum() / examples.totals)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Give each row's most probable class.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Rows like those at `fit`.

        Returns
        -------
        ndarray of shape (n_rows,)
            Values of `classes_`.
        """
        return self._from_logits("predict", self._scores(X))

    def predict_proba(self, X: Any) -> Floats:
        """Give each row's probability of each class.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Rows like those at `fit`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            They rank rows by confidence, but are not calibrated.
        """
        return self._from_logits("predict_proba", self._scores(X))

    def _from_logits(self, method: str, logits: Floats) -> NDArray[Any]:
        return self.classes_[logits.argmax(axis=1)] if method == "predict" else softmax(logits, axis=1)

    def _map_logits(self, method: str) -> Callable[[Sequence[Rows]], MapLogits]:
        model = Model(self._centre, self._reach, self._layers(), Trees(*self._trees))
        return partial(MapLogits, model, only_best=method == "predict")

    def _layers(self) -> Layers:
        return Layers(self.coefs_[0], self.intercepts_[0], self.coefs_[1], self.intercepts_[1])

    def _read_columns(self, column_scales: Any) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The columns that are a pixel's own values, and those that are local."""
        n_columns = self.n_features_in_
        scales = np.full(n_columns, np.inf) if column_scales is None else np.asarray(column_scales, float)
        if scales.shape != (n_columns,):
            raise ValueError(f"column_scales has shape {scales.shape}, but X has {n_columns} columns.")
        local = np.flatnonzero(scales <= _LOCAL_SCALE)
        return np.flatnonzero(scales == 0), local if len(local) else np.arange(n_columns)

    def _read_sample(self, rows: Any) -> Floats:
        return self._squashed(validate_data(self, rows, reset=False, dtype=np.float32, order="C"))

    def _squashed(self, X: Floats) -> Floats:
        rows = np.empty_like(X)
        squash(X, self._centre, self._reach, rows)
        return rows

    def _logits(self, rows: Floats) -> Floats:
        return self._layers().scores(rows) + Trees(*self._trees).scores(rows)

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float32, order="C", ensure_all_finite=False)
        scores = np.empty((len(X), len(self.classes_)), np.float32)
        # Each batch is small enough to stay in the cache.
        for run in gen_batches(len(X), max(2**17 // X.shape[1], 128)):
            scores[run] = self._logits(self._squashed(X[run]))
        # NaN and infinity propagate to the scores, which are much quicker to check than X.
        if not np.isfinite(scores).all():
            assert_all_finite(X, input_name="X")
        return scores
