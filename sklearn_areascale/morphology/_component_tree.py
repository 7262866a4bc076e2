"""The component tree, and its attributes. A new attribute is one more property of `ComponentTree`."""

from collections.abc import Callable
from functools import cached_property, reduce, wraps
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.arrays import Doubles
from .._core.checks import POLARITIES, check_choice, check_connectivity, check_spacing
from .._core.heights import height_dtype, heights
from .._core.image import Image, check_image
from .._core.named import Frame, is_named, one_channel
from .._core.threads import count_threads
from ._look_up import look_up
from ._tree import levels, passes, shapes
from ._tree.build import build_nodes
from ._tree.passes import Operation
from ._tree.rules import RULES, filtered_levels

# What finds the furthest level in a component of each polarity.
FURTHEST: dict[str, list[Operation]] = {"top": ["max"], "bottom": ["min"], "self-dual": ["max", "min"]}


def component_tree(
    image: ArrayLike | Image,
    polarity: str = "top",
    connectivity: int = 1,
    *,
    spacing: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> "ComponentTree":
    """Build the max-tree or min-tree: the connected components of all thresholds, ordered by inclusion.

    Parameters
    ----------
    image : array_like
        A grey image of any dimension and any bool, integer or float dtype. Masked pixels are in no
        component, and each separate region that they leave has a root of its own.
    polarity : {"top", "bottom"}, default="top"
        Bright components, in the max-tree, or dark ones, in the min-tree.
    connectivity : int, default=1
        How many axes a step to a neighbour may move along: in 2-D, 1 means 4 neighbours and 2 means 8.
    spacing : float or sequence of float, optional
        A pixel's size along each axis. With it, the tree's lengths and areas are physical.
    n_jobs : int, optional
        The number of threads. The result does not depend on it.

    Returns
    -------
    ComponentTree
        The tree, which keeps no reference to the image.

    References
    ----------
    P. Salembier, A. Oliveras and L. Garrido, "Antiextensive connected operators for image and sequence
    processing", IEEE Transactions on Image Processing, 1998.

    Examples
    --------
    >>> from sklearn_areascale.morphology import component_tree
    >>> tree = component_tree([0, 2, 5, 3, 6, 2, 0])
    >>> tree.level, tree.parent, tree.area
    (array([6, 5, 3, 2, 0]), array([ 2,  2,  3,  4, -1], dtype=int32), array([1, 1, 3, 5, 7]))
    >>> tree.filter(tree.area >= 3)
    array([0, 2, 3, 3, 3, 2, 0])
    """
    check_choice(polarity, "polarity", POLARITIES)
    image, frame = one_channel(image, spacing)
    checked = check_image(image)
    connectivity = check_connectivity(connectivity, checked.data.ndim)
    check_spacing(spacing, checked.data.ndim)
    node_map, parent, pixel = build_nodes(checked, connectivity, polarity == "bottom", count_threads(n_jobs))
    nodes = node_map, parent, np.take(checked.data, pixel)
    return ComponentTree(nodes, checked, polarity, connectivity, spacing, frame)


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def _attribute(method: Callable[["ComponentTree"], NDArray[Any]]) -> "cached_property[NDArray[Any]]":
    """Computed on first use, and read-only because other attributes are made from it."""
    return cached_property(wraps(method)(lambda tree: _read_only(method(tree))))


class ComponentTree:
    """An image's components, with one value of each attribute for each.

    :func:`component_tree` makes one whose *nodes* are the connected components of the pixels at or above some
    level (at or below it, for "bottom"). :func:`tree_of_shapes` makes one of both kinds, with their holes
    filled. Children come before their parents; no other order is promised. Attributes are read-only arrays,
    computed on first use. Lengths and areas are in pixels, or in the unit of `spacing`.

    Attributes
    ----------
    parent : ndarray of int32
        The next larger component, or -1 at a root.
    level : ndarray
        The node's own grey level, in the image's dtype.
    node_map : ndarray of int32
        Each pixel's smallest component, or -1 where it is masked. ``tree.area[tree.node_map]`` is an image.
    polarity : {"top", "bottom", "self-dual"}
        Whether the components are bright, dark or both.
    connectivity : int
        As it was given.
    spacing : ndarray or None
        A pixel's size along each axis, if it was given.

    References
    ----------
    P. Salembier, A. Oliveras and L. Garrido, "Antiextensive connected operators for image and sequence
    processing", IEEE Transactions on Image Processing, 1998.
    """

    def __init__(
        self,
        nodes: tuple[NDArray[np.int32], NDArray[np.int32], NDArray[Any]],
        image: Image,
        polarity: str,
        connectivity: int,
        spacing: ArrayLike | None,
        frame: Frame | None,
    ) -> None:
        # The kernels index memory by the first two.
        self.node_map, self.parent, self.level = map(_read_only, nodes)
        self.polarity, self.connectivity, self._frame = polarity, connectivity, frame
        self._sides = _read_only(check_spacing(spacing, image.data.ndim))
        self.spacing = None if spacing is None else self._sides
        # What results take from the image: its mask, its fill value and the values under the mask.
        self._blank = image._replace(data=self.level)
        self._hidden = None if image.valid is None else image.data[~image.valid]

    def __len__(self) -> int:
        return len(self.parent)

    def __repr__(self) -> str:
        return f"<ComponentTree of {len(self)} {self.polarity} components, shape {self.node_map.shape}>"

    @_attribute
    def is_leaf(self) -> NDArray[np.bool_]:
        """Whether the node has no children, and so is a regional maximum or minimum."""
        is_leaf = np.ones(len(self) + 1, bool)
        is_leaf[self.parent] = False
        return is_leaf[:-1]

    @_attribute
    def area(self) -> NDArray[Any]:
        """The number of pixels, times a pixel's area (or volume) if there is a `spacing`."""
        n_pixels = self._nodes.n_pixels
        return n_pixels if self.spacing is None else n_pixels * self._sides.prod()

    @_attribute
    def perimeter(self) -> NDArray[Any]:
        """The size of the pixel faces between the component and anything else, border and mask included."""
        sizes = shapes.perimeters(self._nodes, self._face_sizes)
        return sizes.astype(np.int64) if self.spacing is None else sizes

    @_attribute
    def border(self) -> Doubles:
        """The part of the `perimeter` that lies on the image's border or its mask."""
        nowhere = np.zeros(len(self))
        inland = shapes.outline_drops(self._nodes, nowhere, self._face_sizes)[0]
        # It is a whole number of faces, so less than half of one is rounding.
        border = self.perimeter - inland
        return np.where(border > self._face_sizes.min() / 2, border, 0)

    @_attribute
    def sharpness(self) -> Doubles:
        """The mean drop in grey level across the outline, where there is a pixel outside it. 0 at a root."""
        return levels.sharpness(self._nodes, self.level, self._face_sizes)

    @_attribute
    def inertia(self) -> Doubles:
        """The moment of inertia over ``area ** (1 + 2 / ndim)``: least for a ball, 0.159 for a disc."""
        spread = np.full(len(self), self._sides @ self._sides / 12)
        for axis, side in enumerate(self._sides):
            spread += side**2 * shapes.moments_along(self._nodes, axis)[1]
        spread /= self.area.astype(float) ** (2 / len(self._sides))
        return spread

    @_attribute
    def elongation(self) -> Doubles:
        """The longest over the shortest axis of the ellipse with the same second moments: 1 or more."""
        variances = np.linalg.eigvalsh(shapes.covariance(self._nodes, self._sides))
        return np.sqrt(variances[:, -1] / variances[:, 0].clip(self._sides.min() ** 2 / 12))

    @_attribute
    def centroid(self) -> Doubles:
        """The mean position, of shape (n_nodes, ndim)."""
        means = [shapes.moments_along(self._nodes, axis)[0] for axis in range(len(self._sides))]
        return np.column_stack(means) * self._sides

    @_attribute
    def bbox(self) -> NDArray[np.int32]:
        """The first index along each axis, then one past the last: always in pixels, as in regionprops."""
        ends = [last + 1 for last in shapes.bounds(self._nodes, "max")]
        return np.column_stack([*shapes.bounds(self._nodes, "min"), *ends])

    @_attribute
    def diameter(self) -> NDArray[Any]:
        """The longest side of the bounding box."""
        starts, ends = np.split(self.bbox.T, 2)
        sides = (ends - starts).astype(np.int64)
        return (sides if self.spacing is None else sides * self._sides[:, np.newaxis]).max(axis=0)

    @_attribute
    def height(self) -> NDArray[Any]:
        """The distance from the parent's level (its own, at a root) to the component's furthest level.

        It has the image's dtype, unless the range of levels needs an unsigned or a wider one.
        """
        return self._heights(self.parent)

    @_attribute
    def volume(self) -> Doubles:
        """The integral, over the component, of its pixels' distances from the parent's level."""
        return levels.volumes(self._nodes, self.level, self._above, self.area)

    @_attribute
    def mean(self) -> Doubles:
        """The mean grey level."""
        return levels.mean_and_std(self._nodes, self.level, self._above)[0]

    @_attribute
    def std(self) -> Doubles:
        """The standard deviation of the grey levels."""
        return levels.mean_and_std(self._nodes, self.level, self._above)[1]

    def accumulate(self, values: ArrayLike, op: Operation = "sum") -> NDArray[Any]:
        """Combine each node's value with those of all its descendants, from the leaves up.

        Parameters
        ----------
        values : array_like of shape (n_nodes, ...)
            One value, or one row, for each node.
        op : {"sum", "min", "max"}, default="sum"
            Or NumPy's `add`, `minimum` or `maximum`.

        Returns
        -------
        ndarray
            Of the same shape. Sums have 64 bits or more; minima and maxima keep the dtype.

        Examples
        --------
        >>> from sklearn_areascale.morphology import component_tree
        >>> tree = component_tree([0, 2, 5, 3, 6, 2, 0])
        >>> tree.accumulate(tree.is_leaf, "sum")  # the number of peaks in each component
        array([1, 1, 2, 2, 2])
        """
        return passes.accumulate(self.parent, self._per_node(values, "values"), op)

    def propagate(self, values: ArrayLike, op: Operation = "sum") -> NDArray[Any]:
        """Combine each node's value with those of all its ancestors, from the root down.

        It takes and gives what :meth:`accumulate` does.
        """
        return passes.propagate(self.parent, self._per_node(values, "values"), op)

    def accumulate_pixels(self, values: ArrayLike, op: Operation = "sum") -> NDArray[Any]:
        """Combine the pixels of another image over each component, as :meth:`accumulate` does nodes.

        Examples
        --------
        >>> from sklearn_areascale.morphology import component_tree
        >>> component_tree([0, 9, 9, 0]).accumulate_pixels([1, 2, 3, 4], "sum")
        array([ 5, 10])
        """
        other = check_image(self._frame.aligned(values) if self._frame and is_named(values) else values)
        if other.data.shape != self.node_map.shape:
            raise ValueError(f"values has shape {other.data.shape}, but the image had {self.node_map.shape}.")
        if other.valid is not None and (self.node_map[~other.valid] >= 0).any():
            raise ValueError("values is masked where the image was not. Fill it: values.filled(0).")
        return passes.accumulate(self.parent, passes.gather(self.node_map, other.data, len(self), op), op)

    def extinction(self, attribute: str | ArrayLike) -> NDArray[Any]:
        """The extinction values: how far an attribute grows around each extremum before a stronger one joins.

        Where components meet, the extremum of the one with the greatest attribute survives, and the others
        go extinct. Ties go to the first leaf: in a max-tree or min-tree, the most extreme. In a tree of
        shapes, a peak or a pit also ends where the level turns: a dent in a plateau is measured by itself.

        Parameters
        ----------
        attribute : str or array_like of shape (n_nodes,)
            One that grows towards the root: "area", "height" (which gives the dynamics), "volume" or
            "diameter".

        Returns
        -------
        ndarray of shape (n_nodes,)
            At a leaf, its extinction value; at any other node, that of the extremum that survives in it.
            So ``tree.filter(values >= 10)`` keeps those extrema at their full height.

        References
        ----------
        C. Vachier and F. Meyer, "Extinction value: a new measurement of persistence", IEEE Workshop on
        Nonlinear Signal and Image Processing, 1995.

        Examples
        --------
        >>> from sklearn_areascale.morphology import component_tree
        >>> tree = component_tree([0, 2, 5, 3, 6, 2, 0])
        >>> tree.extinction("height")[tree.is_leaf]
        array([6, 2])
        """
        above = self._above
        rises = self.level > self.level[above]
        parent = np.where((rises == rises[above]) | (self.parent[above] < 0), self.parent, np.int32(-1))
        if isinstance(attribute, str):
            check_choice(attribute, "attribute", ("area", "height", "volume", "diameter"))
            own = self._heights(parent) if attribute == "height" else getattr(self, attribute)
            attribute = passes.accumulate(parent, own, "max")
        values = self._per_node(attribute, "attribute", flat=True)
        if ((values > values[above]) & (parent >= 0)).any():
            raise ValueError(
                "Extinction needs an attribute that never falls towards the root. "
                "tree.accumulate(attribute, 'max') makes one."
            )
        return passes.extinction(parent, values)

    def filter(self, keep: ArrayLike, rule: str = "direct") -> NDArray[Any]:
        """Apply an attribute filter: remove the nodes that are not kept. Roots always stay.

        Parameters
        ----------
        keep : array_like of bool, shape (n_nodes,)
            Such as ``tree.inertia > 0.5``.
        rule : {"direct", "subtractive", "min", "max"}, default="direct"
            What happens to a kept node inside a removed one. "direct": it keeps its level. "subtractive": it
            moves by the steps that were removed, within the image's range. "min": it is removed too. "max":
            the outer one is kept.

        Returns
        -------
        ndarray
            Of the image's shape, dtype and mask.

        References
        ----------
        - E. J. Breen and R. Jones, "Attribute openings, thinnings and granulometries", Computer Vision and
          Image Understanding, 1996.
        - P. Salembier, A. Oliveras and L. Garrido, "Antiextensive connected operators for image and sequence
          processing", IEEE Transactions on Image Processing, 1998. The direct, min and max rules.
        - E. R. Urbach, J. B. T. M. Roerdink and M. H. F. Wilkinson, "Connected shape-size pattern spectra for
          rotation and scale-invariant classification of gray-scale images", IEEE Transactions on Pattern
          Analysis and Machine Intelligence, 2007. The subtractive rule.
        """
        check_choice(rule, "rule", RULES)
        level = filtered_levels(self.parent, self.level, self._check_keep(keep), rule)
        result = look_up(level, self.node_map, fill=0)
        if self._blank.valid is not None:
            result[~self._blank.valid] = self._hidden
        result = self._blank.with_mask(result)
        return result if self._frame is None else self._frame.levels(result)

    def labels(self, keep: ArrayLike) -> NDArray[np.int32]:
        """A label image of the outermost kept nodes.

        Parameters
        ----------
        keep : array_like of bool, shape (n_nodes,)
            A kept root is labelled like any other node.

        Returns
        -------
        ndarray of int32
            Of the image's shape and mask: 0 outside those nodes, and 1 to n in their order.

        Examples
        --------
        >>> from sklearn_areascale.morphology import component_tree
        >>> tree = component_tree([0, 7, 9, 0, 5, 0])
        >>> tree.labels(tree.area < 4)
        array([0, 1, 1, 0, 2, 0], dtype=int32)
        """
        keep = self._check_keep(keep)
        outermost = keep & (self.propagate(keep, "sum") == 1)
        labels = self.propagate(outermost * np.cumsum(outermost, dtype=np.int32), "max")
        labels = look_up(labels, self.node_map, fill=0)
        labels = self._blank._replace(fill_value=0).with_mask(labels)
        return labels if self._frame is None else self._frame.label_map(labels)

    def _heights(self, parent: NDArray[np.int32]) -> NDArray[Any]:
        """`height`, over the descendants that these links lead to."""
        base, dtype = self.level[self._above], height_dtype(self.level)
        furthest = (passes.accumulate(parent, self.level, op) for op in FURTHEST[self.polarity])
        return reduce(np.maximum, (heights(each, base, dtype) for each in furthest))

    @cached_property
    def _nodes(self) -> shapes.Components:
        return shapes.count_pixels(self.node_map, self.parent, self.polarity in POLARITIES)

    @property
    def _above(self) -> NDArray[np.int32]:
        """Each node's parent, or itself at a root."""
        return np.where(self.parent < 0, np.arange(len(self), dtype=np.int32), self.parent)

    @property
    def _face_sizes(self) -> Doubles:
        return self._sides.prod() / self._sides

    def _per_node(self, given: ArrayLike, name: str, flat: bool = False) -> NDArray[Any]:
        values = np.asarray(given)
        if (values.shape if flat else values.shape[:1]) != (len(self),):
            raise ValueError(
                f"{name} must have one value for each of the {len(self)} nodes, but has shape {values.shape}."
                + " For one value a pixel, see accumulate_pixels." * (values.shape == self.node_map.shape)
            )
        has_nan = values.dtype.kind == "f" and np.isnan(values).any()
        if values.dtype.kind not in "biuf" or has_nan or np.ma.is_masked(given):
            raise ValueError(f"{name} must hold real numbers, with no NaN and none masked.")
        return values

    def _check_keep(self, given: ArrayLike) -> NDArray[np.bool_]:
        keep = self._per_node(given, "keep", flat=True)
        if keep.size and keep.dtype != bool:
            raise ValueError(f"keep must hold booleans, such as tree.area > 10, but has dtype {keep.dtype}.")
        return keep.astype(bool, copy=False)
