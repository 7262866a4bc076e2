"""TextureClassifier's default estimator: one expert for images like the originals, and one for the rest.

Altered copies teach a classifier to ignore focus, grain and exposure. That saves a changed image, but throws
away good evidence about an unchanged one. So the *strict* expert learns from the originals, the *tolerant*
one from all rows, and the strict one is heard only as far as it finds the image familiar.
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
from sklearn.utils.validation import check_is_fitted, validate_data

from .._core.arrays import Doubles
from .._core.checks import check_count, check_non_negative
from .parameters import check_weights
from .stored import StoredEstimator

# The features' mean and scales, the principal axes of their spread within classes, and the share of each
# axis that whitening takes away. A plain tuple, as it is stored.
Whitening = tuple[Doubles, Doubles, Doubles, Doubles]

# The strict expert gives copies this weight, which counts only where a class has a single original.
COPY_WEIGHT = 3e-4
# It forgives up to this many directions in which a class varies: those with well over this share of the
# variance within classes.
MOST_DIRECTIONS = 32
DIRECTION_SHARE = 0.02
# It has this say; half of it where its logarithmic misfit exceeds the tolerant expert's by so much, give or
# take so much.
STRICT_SAY = 2.0
MISFIT, MISFIT_SPREAD = 0.4, 0.1
# The tolerant expert's penalty, and the extra coordinate of its rows as a share of their usual length.
RIDGE = 0.01
LIFT = 0.25
# From scores to logarithms of odds.
SHARPNESS = 10.0
# Products are taken this many rows at a time, which bounds their memory and lets Ctrl-C through.
BLOCK = 1024


class TwoExpertClassifier(ClassifierMixin, StoredEstimator):
    """Nearest class subspace on the originals, and kernel ridge regression on all rows, each whitened.

    Parameters
    ----------
    shrinkage : float, default=0.3
        How far the covariance within classes is drawn towards its diagonal; above 0, up to 1.
    gamma : float, default=1
        The Gaussian kernel's narrowness, relative to the mean squared distance between rows.
    n_landmarks : int, default=2048
        The most rows on which kernels are centred. Fitting takes time in its square.
    """

    def __init__(self, shrinkage: float = 0.3, gamma: float = 1.0, n_landmarks: int = 2048) -> None:
        self.shrinkage = shrinkage
        self.gamma = gamma
        self.n_landmarks = n_landmarks

    def fit(self, X: Any, y: Any, sample_weight: Any = None, is_copy: Any = False) -> Self:
        """Fit both experts. `is_copy` marks the rows of altered copies."""
        if not 0 < check_non_negative(self.shrinkage, "shrinkage") <= 1:
            raise ValueError(f"shrinkage must be above 0 and at most 1, not {self.shrinkage}.")
        check_non_negative(self.gamma, "gamma")
        check_count(self.n_landmarks, "n_landmarks")
        X, y = validate_data(self, X, y, dtype=np.float64)
        self.classes_, codes = np.unique(y, return_inverse=True)
        is_copy = np.broadcast_to(is_copy, len(X))
        # Distinct rows, sorted by class: neither the order of the images nor repeats then matter.
        keys = np.column_stack([codes, is_copy, X[:, :8], [_fingerprint(row) for row in X]])
        _, kept, merged = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        summed = np.bincount(merged.ravel(), check_weights(sample_weight, len(X)))
        weights = summed / summed.mean()
        rows, codes = X[kept], codes[kept]
        self._fit_strict(rows, codes, np.where(is_copy[kept], COPY_WEIGHT * weights, weights))
        self._fit_tolerant(rows, codes, weights)
        return self

    def predict_proba(self, X: Any) -> Doubles:
        """Give each class's probability."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        scores = np.concatenate([self._scores(X[block]) for block in gen_batches(len(X), BLOCK)])
        return softmax(SHARPNESS * scores, axis=1)

    def predict(self, X: Any) -> NDArray[Any]:
        """Give the most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _fit_strict(self, rows: Doubles, codes: NDArray[np.intp], weights: Doubles) -> None:
        self.strict_, self.strict_means_ = _learn_whitening(rows, codes, weights, self.shrinkage)
        offsets = _whiten(rows, self.strict_) - self.strict_means_[codes]
        least = DIRECTION_SHARE * np.average(np.square(offsets).sum(axis=1), weights=weights) + 1e-12
        count = min(MOST_DIRECTIONS, np.bincount(codes).max(), rows.shape[1])
        self.directions_ = np.zeros((len(self.classes_), count, rows.shape[1]))
        for code, directions in enumerate(self.directions_):
            variances, axes = _principal_axes(offsets[codes == code], weights[codes == code])
            forgiven = (axes * np.sqrt(variances / (variances + least))[:, None])[:count]
            directions[: len(forgiven)] = forgiven

    def _fit_tolerant(self, rows: Doubles, codes: NDArray[np.intp], weights: Doubles) -> None:
        self.tolerant_, self.tolerant_means_ = _learn_whitening(rows, codes, weights, self.shrinkage)
        white = _whiten(rows, self.tolerant_)
        self.lift_ = LIFT * np.sqrt(np.square(white).sum(axis=1).mean()) or 1.0
        points = _on_sphere(white, self.lift_)
        del white
        self.gamma_ = self.gamma / (2 * points.var(axis=0).sum() + 1e-12)
        chosen = np.linspace(0, len(points) - 1, min(self.n_landmarks, len(points))).astype(np.intp)
        self.landmarks_ = points[chosen]
        # The normal equations of ridge regression on the landmarks' kernels, summed block by block. A little
        # more on the diagonal keeps them solvable where landmarks nearly coincide.
        normal = RIDGE * (self._kernels(self.landmarks_) + 0.01 * np.eye(len(chosen)))
        targets, moments = np.eye(len(self.classes_)) - 1 / len(self.classes_), 0
        for block in gen_batches(len(points), BLOCK):
            roots = np.sqrt(weights[block, None])
            kernels = roots * self._kernels(points[block])
            normal += kernels.T @ kernels
            moments += kernels.T @ (roots * targets[codes[block]])
        self.coef_ = linalg.cho_solve(linalg.cho_factor(normal), moments)

    def _kernels(self, points: Doubles) -> Doubles:
        return np.exp(2 * self.gamma_ * (points @ self.landmarks_.T - 1))

    def _scores(self, rows: Doubles) -> Doubles:
        strict, tolerant = _whiten(rows, self.strict_), _whiten(rows, self.tolerant_)
        distances = euclidean_distances(strict, self.strict_means_, squared=True)
        misfit = _misfit(distances, self.strict_) - _misfit(
            euclidean_distances(tolerant, self.tolerant_means_, squared=True), self.tolerant_
        )
        along = np.tensordot(strict, self.directions_, (1, 2))
        along -= np.einsum("cdf,cf->cd", self.directions_, self.strict_means_)
        # One deviation is added, so that no distance is too small for its logarithm to be steady.
        distances = np.maximum(distances - np.square(along).sum(axis=2), 0) + 1
        say = STRICT_SAY * expit((MISFIT - misfit[:, None]) / MISFIT_SPREAD)
        scores = self._kernels(_on_sphere(tolerant, self.lift_)) @ self.coef_ - say * np.log(distances)
        # Two experts who saw the same evidence must not be twice as sure.
        return scores / (1 + say / STRICT_SAY)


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
    rows: Doubles, codes: NDArray[np.intp], weights: Doubles, shrinkage: float
) -> tuple[Whitening, Doubles]:
    """The map that makes the spread within classes alike in all directions; and the classes' means there."""
    means = np.array([np.average(rows[codes == c], 0, weights[codes == c]) for c in range(codes.max() + 1)])
    offsets = rows - means[codes]
    within, total = np.einsum("r,rf,rf->f", weights, offsets, offsets) / weights.sum(), rows.var(axis=0)
    varies = total > 1e-24 * np.square(means).max(axis=0)
    # A feature that happens not to vary within classes must not outweigh all the others.
    typical = max(np.sum(within[varies] / total[varies]) / max(varies.sum(), 1), 1e-6)
    scales = np.divide(1, np.sqrt(within + 0.1 * typical * total), out=np.zeros(len(total)), where=varies)
    offsets *= scales
    variances, axes = _principal_axes(offsets, weights)
    cuts = 1 - (1 + (1 - shrinkage) / shrinkage * variances) ** -0.5
    whitening = weights @ rows / weights.sum(), scales / np.sqrt(shrinkage), axes, cuts
    return whitening, _whiten(means, whitening)


def _whiten(rows: Doubles, whitening: Whitening) -> Doubles:
    mean, scales, axes, cuts = whitening
    white = rows - mean
    white *= scales
    for block in gen_batches(len(white), BLOCK):
        white[block] -= (white[block] @ axes.T * cuts) @ axes
    return white


def _misfit(distances: Doubles, whitening: Whitening) -> Doubles:
    """Twice the negative log-likelihood for each feature under the nearest class, whatever its scale."""
    _, scales, _, cuts = whitening
    log_volume = -np.log(scales[scales > 0]).sum() - np.log1p(-cuts).sum()
    return np.log(distances.min(axis=1) + 1) + 2 * log_volume / max(np.count_nonzero(scales), 1)


def _on_sphere(white: Doubles, lift: float) -> Doubles:
    """Directions alone, as unusual images lie far out. One more coordinate keeps rows in a line apart."""
    lifted = np.column_stack([white, np.full(len(white), lift)])
    lifted /= np.sqrt(np.einsum("rf,rf->r", lifted, lifted))[:, None]
    return lifted
