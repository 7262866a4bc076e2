"""Fuzzy c-means as a scikit-learn clusterer."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm.auto import tqdm

from ._base.estimators import own_random_state, undone_on_error
from ._base.stored import StoredEstimator
from ._clustering.distinct_rows import drop_weightless, merge_repeats
from ._clustering.fuzzy_starts import first_centres
from ._clustering.fuzzy_table import CHUNK, FuzzyTable, unit_scale
from ._core.arrays import Doubles
from ._core.checks import check_choice, check_non_negative
from ._core.image import as_array, holds_lazy
from ._core.threads import count_threads, thread_map
from ._inputs.labels import check_weights


class FuzzyCMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, StoredEstimator):
    """Fuzzy c-means clustering: k-means in which each sample belongs partly to every cluster.

    It minimises the sum, over samples and clusters, of ``weight * membership**m * cost``. Repeated rows, of
    which pixel tables are full, are merged into weights first.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    m : float, default=2.0
        The fuzzifier, above 1. Near 1 the result is that of k-means; larger values share samples more
        evenly. With dozens of features, clusters that overlap merge at 2: try 1.2.
    metric : {"euclidean", "manhattan"}, default="euclidean"
        With "euclidean" the cost is the squared distance and centres are weighted means. With "manhattan" it
        is the L1 distance and centres are weighted medians, which outliers do not drag.
    init : {"k-means++", "random"} or array-like of shape (n_clusters, n_features), default="k-means++"
        How a start picks its centres among the samples, or the centres to start from.
    n_init : "auto" or int, default="auto"
        The number of starts. Each runs on a weighted sample of about 4,000 rows, and the one of least
        objective is finished on all rows. "auto" makes 10, and skips those that split one large class
        if another finds clearly separate clusters. Given centres are one start.
    max_iter : int, default=300
        The most iterations in one run.
    tol : float, default=1e-4
        Stop when no centre moves further than `tol` times the typical distance of a sample from the mean.
    random_state : int, RandomState instance or None, default=None
        Seeds the starts. None draws a fresh seed, and leaves NumPy's global state alone.
    n_jobs : int, default=None
        The number of threads. None is 1 outside a :func:`joblib.parallel_config`, and -1 is all cores. The
        result does not depend on it.
    verbose : bool, default=False
        Show a progress bar that counts the iterations on all rows.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres. Unless `init` gave them, they are numbered roughly from dark to bright (by their sums).
    labels_ : ndarray of shape (n_samples,)
        The cluster of each sample's largest membership, which is that of its nearest centre.
    objective_ : float
        The objective at `cluster_centers_`.
    n_iter_ : int
        The number of iterations on all rows.
    n_features_in_ : int
        The number of features seen at `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had names that are all strings.

    References
    ----------
    - J. C. Bezdek, "Pattern Recognition with Fuzzy Objective Function Algorithms", Plenum Press, 1981.
    - D. Arthur and S. Vassilvitskii, "k-means++: the advantages of careful seeding", ACM-SIAM Symposium on
      Discrete Algorithms, 2007.

    Examples
    --------
    >>> from sklearn_areascale import FuzzyCMeans
    >>> model = FuzzyCMeans(2, random_state=0).fit([[0], [1], [9], [10]])
    >>> model.labels_
    array([0, 0, 1, 1], dtype=int32)
    >>> model.predict_proba([[2], [5]]).round(2)
    array([[0.96, 0.04],
           [0.5 , 0.5 ]])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        m: float = 2.0,
        metric: str = "euclidean",
        init: str | ArrayLike = "k-means++",
        n_init: str | int = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
        *,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.metric = metric
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @undone_on_error
    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the centres.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.
        y : ignored
            Present for pipelines.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 counts as two copies of the sample.

        Returns
        -------
        self : FuzzyCMeans
            The fitted estimator.
        """
        self._check_parameters()
        random_state = own_random_state(self.random_state)
        rows = self._read_rows(X, reset=True)
        if len(rows) < self.n_clusters:
            raise ValueError(
                f"n_samples={len(rows)} should be >= n_clusters={self.n_clusters}: there cannot be more "
                "clusters than samples."
            )
        distinct, weights = merge_repeats(rows, check_weights(sample_weight, len(rows)))
        factor = 1.0
        if sample_weight is not None:
            (distinct, weights), factor = drop_weightless(distinct, weights)
        with self._table(distinct, weights, unit_scale(distinct)) as table:
            start = first_centres(table, self.n_clusters, self.init, self.n_init, self.max_iter, random_state)
            with tqdm(unit="iteration", disable=not self.verbose) as bar:
                centres, self.n_iter_ = table.converge(start, self.max_iter, self.tol, bar.update)
            self.cluster_centers_ = (centres / table.scale).astype(rows.dtype)
            self.objective_ = table.unscaled_objective(table.scaled(self.cluster_centers_)) / factor
        with self._table(rows) as table:
            self.labels_ = table.labels(table.scaled(self.cluster_centers_))
        self._n_features_out = self.n_clusters
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.int32]:
        """Give each sample the cluster of its largest membership.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The index of the nearest centre.
        """
        with self._table(self._read_rows(X)) as table:
            return table.labels(table.scaled(self.cluster_centers_))

    def predict_proba(self, X: ArrayLike) -> NDArray[np.floating[Any]]:
        """Give each sample's membership of each cluster.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        memberships : ndarray of shape (n_samples, n_clusters)
            Each row sums to 1. A sample on a centre belongs wholly to it.
        """
        with self._table(self._read_rows(X)) as table:
            return table.memberships(table.scaled(self.cluster_centers_)).astype(table.rows.dtype, copy=False)

    def transform(self, X: ArrayLike) -> NDArray[np.floating[Any]]:
        """Give each sample's distance to each centre.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        distances : ndarray of shape (n_samples, n_clusters)
            Euclidean or Manhattan distances, as `metric` says.
        """
        with self._table(self._read_rows(X)) as table:
            return table.distances(table.scaled(self.cluster_centers_)).astype(table.rows.dtype, copy=False)

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Give minus the objective on X.

        It cannot compare different features, such as two sets of scales. For that, use
        :func:`~sklearn_areascale.metrics.clustering_accuracy_scorer`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.
        y : ignored
            Present for pipelines.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each sample.

        Returns
        -------
        score : float
            Minus the objective, so that higher is better.
        """
        rows = self._read_rows(X)
        with self._table(rows, check_weights(sample_weight, len(rows))) as table:
            return -table.unscaled_objective(table.scaled(self.cluster_centers_))

    def _check_parameters(self) -> None:
        check_scalar(self.n_clusters, "n_clusters", Integral, min_val=1)
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_non_negative(self.tol, "tol")
        check_choice(self.metric, "metric", ("euclidean", "manhattan"))
        if check_non_negative(self.m, "m") <= 1:
            raise ValueError(f"m must be greater than 1, not {self.m}. For hard clusters, use KMeans.")
        if isinstance(self.init, str):
            check_choice(self.init, "init, unless it is an array of centres,", ("k-means++", "random"))
        if self.n_init != "auto":
            check_scalar(self.n_init, "n_init, unless it is 'auto',", Integral, min_val=1)

    def _read_rows(self, X: Any, reset: bool = False) -> NDArray[Any]:
        if not reset:
            check_is_fitted(self)
        if holds_lazy(X):
            X = as_array(X)
        if np.ma.isMaskedArray(X) and np.ma.is_masked(X):
            raise ValueError(
                "X has masked values, but FuzzyCMeans takes a plain table. Drop those rows with "
                "numpy.ma.compress_rows(X), or give the masked image to a PixelClassifier."
            )
        rows = validate_data(self, X, reset=reset, dtype=[np.float64, np.float32])
        return np.require(rows, requirements="A")

    @contextmanager
    def _table(
        self, rows: NDArray[Any], weights: Doubles | None = None, scale: float | None = None
    ) -> Iterator[FuzzyTable]:
        weights = check_weights(None, len(rows)) if weights is None else weights
        # After fit the centres set the scale, so that no row's result depends on the other rows.
        scale = scale or unit_scale(self.cluster_centers_)
        with thread_map(min(count_threads(self.n_jobs), math.ceil(len(rows) / CHUNK))) as mapper:
            yield FuzzyTable(rows, weights, scale, self.metric == "manhattan", float(self.m), mapper)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
