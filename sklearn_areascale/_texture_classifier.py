"""A classifier of whole images by their texture, trained with data augmentation."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, clone, is_classifier
from sklearn.utils import Tags, check_scalar, gen_batches
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from ._base.estimators import ImageEstimator, map_images, own_random_state, undone_on_error
from ._base.parts import (
    DefaultPartsMixin,
    estimator_has,
    fit_earlier_steps,
    merged_layout,
    pass_down,
    set_channel_axis,
)
from ._base.steps import leaves
from ._core.threads import count_threads
from ._hat_features import HatFeatures
from ._inputs.axes import Layout
from ._inputs.grey_scales import Need
from ._inputs.images import read_images
from ._inputs.labels import check_weights
from ._textures.augmentation import CHANGES, count_copies
from ._textures.features import check_names
from ._textures.tiles import typical_shape
from ._textures.training import ImageRows, are_ours, check_classes
from ._textures.vetting import Trial
from ._two_expert_classifier import TwoExpertClassifier


class TextureClassifier(ClassifierMixin, DefaultPartsMixin, ImageEstimator):
    """Classify whole images by their texture, even if they were not taken like the training images.

    It trains on each image and on augmented copies of it: turned, zoomed, tilted, blurred, relit and noisy.
    They are made inside `fit`, so none crosses a fold. Images may be signals, planes or volumes of any size
    and dtype, with channels and masks. See :doc:`/textures`.

    Parameters
    ----------
    transformer : transformer, default=None
        From images to one row each. It is fitted on the originals. None means
        ``HatFeatures(oriented=None, sources="all", mix_channels=True)``, which is oriented if `changes_`
        lacks "turn", or if "auto" finds two classes that are hard to tell apart without direction. One from
        another library gets a stack of whole images, or a list if their sizes differ, and copies of their own
        shape and dtype. After `fit`, a function or class of your own gets one at a time.
    estimator : classifier, default=None
        Fitted on the rows of originals and copies. None means a :class:`TwoExpertClassifier`, whose
        parameters can be searched as ``estimator__shrinkage`` and so on.
        Put a search round this classifier, not here, where its folds would part images from their copies.
    changes : "auto", "all", sequence of str or None, default="auto"
        What may differ between images of one class: any of "turn", "zoom", "tilt", "blur", "light" and
        "noise". "auto" tries each on the training images, and drops those after which two classes cannot be
        told apart: "turn" if they differ only in direction, "light" if only in level, and so on. Any other
        value is obeyed. None makes no copies.
    n_copies : int, default=None
        The number of copies of each image. Each undergoes a random few of the `changes`. None means 20 for up
        to 100 images, falling to 8 for 250 or more.
    connectivity : int, default=None
        How many axes one step between neighbours may move along. By default the transformer's.
    channel_axis : int, default=None
        The axis of each image that holds its channels.
    image_shape : tuple of int, default=None
        Read X as a table with one flattened image of this shape in each row; ``(-1,)`` for signals.
    random_state : int, RandomState instance or None, default=0
        Seeds the augmentation, with each image's own pixels, and the parts whose own `random_state` is None.
    n_jobs : int, default=None
        The number of threads, each taking whole images. The result does not depend on it.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray
        The classes, in sorted order.
    transformer_ : transformer
        The fitted transformer.
    estimator_ : classifier
        The fitted classifier.
    changes_ : tuple of str
        The changes that the copies underwent.
    tile_shape_ : tuple of int or None
        The median shape of the training images, with its sides sorted if they may be turned. A larger image
        gets the mean row of its tiles of this shape. None if the transformer is another library's.
    n_copies_ : int
        The number of copies that were made of each image.
    n_dims_in_ : int
        The number of dimensions of the images seen at `fit`, channels aside.
    n_channels_in_ : int
        Their number of channels.

    See Also
    --------
    HatFeatures : The features alone, for a Pipeline of your own.
    sklearn_areascale.plot.SpectrumDisplay : What tells the classes apart.

    Examples
    --------
    >>> from scipy import ndimage
    >>> from skimage import data
    >>> from sklearn_areascale import TextureClassifier
    >>> textures = {"brick": data.brick(), "grass": data.grass(), "gravel": data.gravel()}
    >>> model = TextureClassifier().fit([image[:200, :200] for image in textures.values()], list(textures))
    >>> model.predict([ndimage.gaussian_filter(data.grass()[300:, 250:], 1)]).tolist()
    ['grass']
    """

    _needs_finite = True
    connectivity = None

    def __init__(
        self,
        transformer: Any = None,
        estimator: Any = None,
        *,
        changes: str | Sequence[str] | None = "auto",
        n_copies: int | None = None,
        connectivity: int | None = None,
        channel_axis: int | None = None,
        image_shape: Sequence[int] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.transformer = transformer
        self.estimator = estimator
        self.changes = changes
        self.n_copies = n_copies
        self.connectivity = connectivity
        self.channel_axis = channel_axis
        self.image_shape = image_shape
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @undone_on_error
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the transformer on the images, and the estimator on their rows and those of their copies.

        Parameters
        ----------
        X : images
            A list or a stack.
        y : array-like of shape (n_images,)
            Each image's class.
        sample_weight : array-like of shape (n_images,), default=None
            Each image's weight, which its copies share. Images of weight 0 are left out.

        Returns
        -------
        self : TextureClassifier
            The fitted estimator.
        """
        changes = self._check_parameters()
        estimator = clone(self._part("estimator"))
        images = self._read_images(X, y, reset=True).images
        y = check_classes(y, len(images))
        weights = check_weights(sample_weight, len(images))
        images, y = [image for image, weight in zip(images, weights, strict=True) if weight], y[weights > 0]

        self._seed = int(own_random_state(self.random_state).randint(2**31 - 1))
        needs_direction = False
        if changes is None:
            trial = Trial(images, y, self._seed, self.n_jobs)
            changes, needs_direction = trial.harmless_changes(), trial.needs_direction()
        self.transformer_ = clone(self._part("transformer"))
        set_channel_axis(self.transformer_, self._layout(True).channel_axis)
        for step in leaves(self.transformer_):
            if isinstance(step, HatFeatures) and step.oriented is None:
                step.oriented = step.pooling == "spectrum" and (needs_direction or "turn" not in changes)
        n_copies = count_copies(len(images)) if self.n_copies is None else int(self.n_copies)
        self.n_copies_ = n_copies = n_copies if changes else 0
        self.changes_ = changes
        is_tiled = all(are_ours(self.transformer_))
        self.tile_shape_ = typical_shape(images, "turn" in changes) if is_tiled else None
        pass_down(self, self.transformer_, estimator)
        self.transformer_.fit(self._rows().hand_over(images), y)
        describe = partial(self._rows().with_copies, changes=changes, seed=self._seed, count=n_copies)
        rows = np.concatenate(map_images(describe, images, self.n_jobs, self.verbose))

        y, weights = np.repeat(y, 1 + n_copies), np.repeat(weights[weights > 0], 1 + n_copies)
        options: dict[str, Any] = {} if sample_weight is None else {"sample_weight": weights}
        last, rows, options = fit_earlier_steps(estimator, rows, y, options)
        if has_fit_parameter(last, "is_copy"):
            options["is_copy"] = np.arange(len(y)) % (1 + n_copies) > 0
        last.fit(rows, y, **options)
        self.estimator_ = estimator
        self.classes_ = self.estimator_.classes_
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Give each image's class.

        Parameters
        ----------
        X : images
            With the number of dimensions and channels seen at `fit`, of any sizes.

        Returns
        -------
        ndarray of shape (n_images,)
            The classes.
        """
        rows = self._describe(X)
        return self.estimator_.predict(rows)

    @available_if(estimator_has("predict_proba"))
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Give each image's probability of each class.

        Parameters
        ----------
        X : images
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_images, n_classes)
            In the order of `classes_`.
        """
        rows = self._describe(X)
        return self.estimator_.predict_proba(rows)

    @available_if(estimator_has("decision_function"))
    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Give the estimator's `decision_function` of each image, if it has one."""
        rows = self._describe(X)
        return self.estimator_.decision_function(rows)

    def altered_copies(self, image: Any) -> list[NDArray[Any]]:
        """Give the copies of one image that `fit` trains on, to see whether they still show its class.

        Parameters
        ----------
        image : array-like
            One image, like those seen at `fit`.

        Returns
        -------
        list of ndarray
            The `n_copies_` copies.
        """
        check_is_fitted(self)
        layout = self._layout(True)._replace(image_shape=None)
        (checked,) = self._read_images(read_images([image], layout), reset=False).images
        copies = self._rows().copies(checked, self.changes_, self._seed)
        return [copy.to_array(layout.channel_axis) for copy in islice(copies, self.n_copies_)]

    def _default_parts(self) -> dict[str, Any]:
        features = HatFeatures(oriented=None, sources="all", mix_channels=True)
        return {"transformer": features, "estimator": TwoExpertClassifier()}

    def _check_parameters(self) -> tuple[str, ...] | None:
        """Check the parameters, and return the changes, or None if they are to be found."""
        count_threads(self.n_jobs)
        if not hasattr(self._part("transformer"), "transform"):
            raise TypeError(f"transformer must have a transform method, but is {self.transformer!r}.")
        if not (hasattr(self._part("estimator"), "fit") and is_classifier(self._part("estimator"))):
            raise TypeError(f"estimator must be a classifier, but is {self.estimator!r}.")
        if self.n_copies is not None:
            check_scalar(self.n_copies, "n_copies", Integral, min_val=0)
        if isinstance(self.changes, str) and self.changes == "auto":
            return None
        return check_names(() if self.changes is None else self.changes, "changes", CHANGES)

    @property
    def _grey_levels(self) -> Need:  # type: ignore[override]
        steps = leaves(self._part("transformer"), first_only=True)
        is_free = all(isinstance(step, ImageEstimator) and step._grey_levels == "any" for step in steps)
        return "any" if is_free else "dtype"

    def _layout(self, fitted: bool = False) -> Layout:
        return merged_layout(super()._layout(fitted), self.transformer)

    def _rows(self) -> ImageRows:
        layout = self._layout(True)
        flattened, may_turn = layout.image_shape is not None, "turn" in self.changes_
        return ImageRows(self.transformer_, layout.channel_axis, flattened, self.tile_shape_, may_turn)

    def _describe(self, X: Any) -> NDArray[Any]:
        images = self._read_images(X, reset=False).images
        size = min(-(-len(images) // count_threads(self.n_jobs)), 16)
        groups = [images[group] for group in gen_batches(len(images), size)]
        return np.concatenate(map_images(self._rows().of_images, groups, self.n_jobs, self.verbose))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # scikit-learn's test data are a few columns, which have no texture.
        tags.classifier_tags.poor_score = True
        return tags
