"""TextureClassifier's default estimator: one expert for images like the originals, and one for the rest.

Augmentation makes a classifier invariant to focus, noise and exposure. That helps on an image taken under new
conditions, but discards useful evidence about one taken under the old. So the *strict* expert learns from the
originals and the *tolerant* one from all rows, and a gate turns the strict one down on unfamiliar images.
"""

from hashlib import blake2b
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.special import expit, softmax
from sklearn.base import ClassifierMixin
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ._base.estimators import undone_on_error
from ._base.stored import StoredEstimator
from ._core.arrays import Doubles
from ._core.checks import check_count, check_non_negative
from ._inputs.labels import check_weights
from ._textures.relevance import relevance

# The features' mean and scales, the principal axes of their within-class covariance, and the fraction by
# which whitening shortens each axis. It is a plain tuple because fitted models store it.
Whitening = tuple[Doubles, Doubles, Doubles, Doubles]

# The weight of augmented rows for the strict expert. It matters only where a class has a single original.
COPY_WEIGHT = 3e-4
# A class's subspace has up to this many principal axes. An axis of variance v is discounted from distances by
# the fraction v / (v + s), where s is this share of the total within-class variance.
MAX_DIRECTIONS = 32
DIRECTION_SHARE = 0.02
# The strict expert's weight is STRICT_WEIGHT * sigmoid((GATE_MIDPOINT - novelty) / GATE_WIDTH). A row's
# novelty is its negative log-likelihood under the strict expert minus that under the tolerant one.
STRICT_WEIGHT = 2.0
GATE_MIDPOINT, GATE_WIDTH = 0.4, 0.1
# The tolerant expert's ridge penalty; and the constant appended to its rows, relative to their rms norm.
RIDGE = 0.01
LIFT = 0.25
# The softmax multiplies the scores by this.
INVERSE_TEMPERATURE = 10.0
# Products are taken this many rows at a time, which bounds their memory and lets Ctrl-C through.
BLOCK = 1024


class TwoExpertClassifier(ClassifierMixin, StoredEstimator):
    """A gated mixture of two classifiers for feature rows of original images and their augmented copies.

    This is the default estimator of :class:`TextureClassifier`. Features are weighted by the evidence that
    they tell the classes apart, and each expert whitens them by their shrunk within-class covariance. The
    *strict* expert learns from the originals, and scores a class by the distance to its principal subspace.
    The *tolerant* expert learns from all rows, by kernel ridge regression on whitened rows of unit length.
    The strict expert's weight falls to zero for rows that are much less likely under its covariance than
    under the tolerant one's. Nothing is random.

    Parameters
    ----------
    shrinkage : float, default=0.3
        How far the within-class covariance is shrunk towards its diagonal; above 0, up to 1.
    gamma : float, default=1.0
        The coefficient of the Gaussian kernel ``exp(-gamma * d**2 / mean(d**2))``, where d is the distance
        between two rows.
    n_landmarks : int, default=2048
        The most rows on which kernels are centred (a Nystroem approximation). The time to fit grows with its
        square.
    max_features : int, default=1024
        The most features that are kept: those of greatest weight. The size of the model grows with it.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes, in the order of the columns of `predict_proba`.
    columns_ : ndarray of shape (n_kept,)
        The indices of the features that are kept.
    strict_, tolerant_ : tuple of ndarray
        Each expert's whitening: the features' means and scales, the principal axes, and the fraction by which
        each axis is shortened.
    strict_means_, tolerant_means_ : ndarray of shape (n_classes, n_kept)
        The class means after each whitening.
    directions_ : ndarray of shape (n_classes, n_directions, n_kept)
        The weighted axes of each class's subspace, padded with zeros.
    lift_ : float
        The constant that is appended to a whitened row before it is scaled to unit length.
    landmarks_ : ndarray of shape (n_landmarks, n_kept + 1)
        The centres of the kernels.
    gamma_ : float
        `gamma` over the mean squared distance between the training rows.
    coef_ : ndarray of shape (n_landmarks, n_classes)
        The coefficients of the ridge regression.
    n_features_in_ : int
        The number of features seen at `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had names that are all strings.

    References
    ----------
    The mixture and its gate are this library's. For the shrunk covariance and the landmarks, see:

    - J. H. Friedman, "Regularized discriminant analysis", Journal of the American Statistical Association,
      1989.
    - A. Rudi, R. Camoriano and L. Rosasco, "Less is more: Nyström computational regularization", Advances in
      Neural Information Processing Systems, 2015.

    Examples
    --------
    >>> from sklearn_areascale import TwoExpertClassifier
    >>> X = [[0, 1], [1, 0], [2, 3], [8, 9], [9, 8], [7, 6]]
    >>> y = ["fine", "fine", "fine", "coarse", "coarse", "coarse"]
    >>> model = TwoExpertClassifier().fit(X, y, is_copy=[False, False, True, False, False, True])
    >>> model.predict([[1, 1], [8, 8]]).tolist()
    ['fine', 'coarse']
    """

    def __init__(
        self, shrinkage: float = 0.3, gamma: float = 1.0, n_landmarks: int = 2048, max_features: int = 1024
    ) -> None:
        self.shrinkage = shrinkage
        self.gamma = gamma
        self.n_landmarks = n_landmarks
        self.max_features = max_features

    @undone_on_error
    def fit(self, X: Any, y: Any, sample_weight: Any = None, is_copy: Any = False) -> Self:
        """Fit both experts.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features of the images and of their copies.
        y : array-like of shape (n_rows,)
            Their classes.
        sample_weight : array-like of shape (n_rows,), default=None
            The weight of each row. A row of weight 0 is left out.
        is_copy : bool or array-like of shape (n_rows,), default=False
            True for the rows of augmented copies, which the strict expert all but ignores.

        Returns
        -------
        self : TwoExpertClassifier
            The fitted classifier.
        """
        if not 0 < check_non_negative(self.shrinkage, "shrinkage") <= 1:
            raise ValueError(f"shrinkage must be above 0 and at most 1, not {self.shrinkage}.")
        check_non_negative(self.gamma, "gamma")
        check_count(self.n_landmarks, "n_landmarks")
        check_count(self.max_features, "max_features")
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        weights, is_copy = check_weights(sample_weight, len(X)), np.asarray(is_copy, bool)
        if is_copy.shape not in ((), y.shape):
            raise ValueError(
                f"is_copy has shape {is_copy.shape}, but X has {len(X)} rows: give one for each."
            )
        is_copy = np.broadcast_to(is_copy, len(X))
        if not weights.all():
            X, y, is_copy, weights = (each[weights > 0] for each in (X, y, is_copy, weights))
        self.classes_, codes = np.unique(y, return_inverse=True)
        # Equal rows are merged and all are sorted, so that neither their order nor repeats matter.
        keys = np.column_stack([codes, is_copy, X[:, :8], [_fingerprint(row) for row in X]])
        _, kept, merged = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        summed = np.bincount(merged.ravel(), weights)
        weights = summed / summed.mean()
        rows, codes, is_copy = X[kept], codes[kept], is_copy[kept]
        emphasis = relevance(rows, codes, weights, is_copy)
        self.columns_ = np.sort(np.argsort(-emphasis, kind="stable")[: self.max_features])
        rows, emphasis = rows.take(self.columns_, axis=1), emphasis[self.columns_]
        self._fit_strict(rows, codes, np.where(is_copy, COPY_WEIGHT * weights, weights), emphasis)
        self._fit_tolerant(rows, codes, weights, emphasis)
        return self

    def predict_proba(self, X: Any) -> Doubles:
        """Give each row's probability of each class.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Rows like those at `fit`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            A softmax of the scores at a fixed temperature. It is not calibrated.
        """
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False).take(self.columns_, axis=1)
        scores = np.concatenate([self._scores(X[block]) for block in gen_batches(len(X), BLOCK)])
        return softmax(INVERSE_TEMPERATURE * scores, axis=1)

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
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _fit_strict(
        self, rows: Doubles, codes: NDArray[np.intp], weights: Doubles, emphasis: Doubles
    ) -> None:
        self.strict_, self.strict_means_ = _learn_whitening(rows, codes, weights, emphasis, self.shrinkage)
        offsets = _whiten(rows, self.strict_) - self.strict_means_[codes]
        least = DIRECTION_SHARE * np.average(np.square(offsets).sum(axis=1), weights=weights) + 1e-12
        count = min(MAX_DIRECTIONS, np.bincount(codes).max(), rows.shape[1])
        self.directions_ = np.zeros((len(self.classes_), count, rows.shape[1]))
        for code, directions in enumerate(self.directions_):
            variances, axes = _principal_axes(offsets[codes == code], weights[codes == code])
            subspace = (axes * np.sqrt(variances / (variances + least))[:, None])[:count]
            directions[: len(subspace)] = subspace

    def _fit_tolerant(
        self, rows: Doubles, codes: NDArray[np.intp], weights: Doubles, emphasis: Doubles
    ) -> None:
        self.tolerant_, self.tolerant_means_ = _learn_whitening(
            rows, codes, weights, emphasis, self.shrinkage
        )
        white = _whiten(rows, self.tolerant_)
        self.lift_ = LIFT * np.sqrt(np.square(white).sum(axis=1).mean()) or 1.0
        points = _on_sphere(white, self.lift_)
        del white
        self.gamma_ = self.gamma / (2 * points.var(axis=0).sum() + 1e-12)
        chosen = np.linspace(0, len(points) - 1, min(self.n_landmarks, len(points))).astype(np.intp)
        self.landmarks_ = points[chosen]
        # The normal equations of ridge regression on the landmarks' kernels, summed block by block. Jitter
        # on the diagonal keeps them solvable where landmarks nearly coincide. Only the upper triangle is
        # summed, in the order in which BLAS and LAPACK work in place.
        normal = np.zeros((len(chosen), len(chosen)), order="F")
        np.fill_diagonal(normal, 0.01 * RIDGE)
        targets, moments = np.eye(len(self.classes_)) - 1 / len(self.classes_), 0
        for block in gen_batches(len(points), BLOCK):
            kernels, roots = self._kernels(points[block]), np.sqrt(weights[block, None])
            # The penalty is the landmarks' kernels with each other, which are among these.
            first, last = np.searchsorted(chosen, [block.start, block.stop])
            for landmark in range(first, last):
                normal[:, landmark] += RIDGE * kernels[chosen[landmark] - block.start]
            kernels *= roots
            normal = linalg.blas.dsyrk(1, kernels.T, 1, normal, overwrite_c=True)
            moments += kernels.T @ (roots * targets[codes[block]])
        self.coef_ = linalg.cho_solve(linalg.cho_factor(normal, overwrite_a=True), moments)

    def _kernels(self, points: Doubles) -> Doubles:
        kernels = points @ self.landmarks_.T
        kernels -= 1
        kernels *= 2 * self.gamma_
        return np.exp(kernels, out=kernels)

    def _scores(self, rows: Doubles) -> Doubles:
        strict, tolerant = _whiten(rows, self.strict_), _whiten(rows, self.tolerant_)
        distances = euclidean_distances(strict, self.strict_means_, squared=True)
        novelty = _negative_log_likelihood(distances, self.strict_) - _negative_log_likelihood(
            euclidean_distances(tolerant, self.tolerant_means_, squared=True), self.tolerant_
        )
        along = np.tensordot(strict, self.directions_, (1, 2))
        along -= np.einsum("cdf,cf->cd", self.directions_, self.strict_means_)
        # Adding 1, the whitened variance, keeps the logarithm of a small distance stable.
        distances = np.maximum(distances - np.square(along).sum(axis=2), 0) + 1
        strict_weight = STRICT_WEIGHT * expit((GATE_MIDPOINT - novelty[:, None]) / GATE_WIDTH)
        scores = self._kernels(_on_sphere(tolerant, self.lift_)) @ self.coef_ - strict_weight * np.log(
            distances
        )
        # Both experts see the same features, so their scores are averaged: a sum would be overconfident.
        return scores / (1 + strict_weight / STRICT_WEIGHT)


def _fingerprint(row: Doubles) -> int:
    """A hash of 48 bits, which a float holds exactly."""
    return int.from_bytes(blake2b(row.tobytes(), digest_size=6).digest())


def _principal_axes(offsets: Doubles, weights: Doubles) -> tuple[Doubles, Doubles]:
    """The variances, greatest first, and their axes as rows. There may be far more columns than rows."""
    scaled = offsets * np.sqrt(weights / weights.sum())[:, None]
    is_wide = len(scaled) < scaled.shape[1]
    tall = scaled.T if is_wide else scaled
    variances, vectors = np.linalg.eigh(sum(tall[at].T @ tall[at] for at in gen_batches(len(tall), BLOCK)))
    kept = np.flatnonzero(variances > 1e-10 * variances[-1])[::-1]
    variances, axes = variances[kept], vectors[:, kept].T
    return variances, axes @ scaled / np.sqrt(variances)[:, None] if is_wide else axes


def _learn_whitening(
    rows: Doubles, codes: NDArray[np.intp], weights: Doubles, emphasis: Doubles, shrinkage: float
) -> tuple[Whitening, Doubles]:
    """The map that whitens the shrunk within-class covariance, and the class means after it."""
    means = np.array([np.average(rows[codes == c], 0, weights[codes == c]) for c in range(codes.max() + 1)])
    offsets = rows - means[codes]
    within, total = np.einsum("r,rf,rf->f", weights, offsets, offsets) / weights.sum(), rows.var(axis=0)
    varies = total > 1e-24 * np.square(means).max(axis=0)
    # A feature that happens not to vary within classes must not outweigh all the others.
    typical = max(np.sum(within[varies] / total[varies]) / max(varies.sum(), 1), 1e-6)
    scales = np.divide(1, np.sqrt(within + 0.1 * typical * total), out=np.zeros(len(total)), where=varies)
    # A feature of little emphasis is left with little variance, so shrinkage keeps it from being whitened.
    scales *= np.sqrt(emphasis)
    offsets *= scales
    variances, axes = _principal_axes(offsets, weights)
    reductions = 1 - (1 + (1 - shrinkage) / shrinkage * variances) ** -0.5
    whitening = weights @ rows / weights.sum(), scales / np.sqrt(shrinkage), axes, reductions
    return whitening, _whiten(means, whitening)


def _whiten(rows: Doubles, whitening: Whitening) -> Doubles:
    mean, scales, axes, reductions = whitening
    white = rows - mean
    white *= scales
    for block in gen_batches(len(white), BLOCK):
        white[block] -= (white[block] @ axes.T * reductions) @ axes
    return white


def _negative_log_likelihood(distances: Doubles, whitening: Whitening) -> Doubles:
    """Twice the negative log-likelihood per feature under the nearest class, with its scale fitted."""
    _, scales, _, reductions = whitening
    log_volume = -np.log(scales[scales > 0]).sum() - np.log1p(-reductions).sum()
    return np.log(distances.min(axis=1) + 1) + 2 * log_volume / max(np.count_nonzero(scales), 1)


def _on_sphere(white: Doubles, lift: float) -> Doubles:
    """Scale rows to unit length, which tames outliers. The constant `lift` keeps collinear rows apart."""
    lifted = np.column_stack([white, np.full(len(white), lift)])
    lifted /= np.sqrt(np.einsum("rf,rf->r", lifted, lifted))[:, None]
    return lifted
