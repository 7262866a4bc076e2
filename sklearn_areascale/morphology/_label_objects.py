"""Objects, with no grey level to give."""

from typing import Any

from numpy.typing import ArrayLike

from .._core.channel_mix import contrast_weights, mix_channels
from .._core.channels import spatial_shape, split_channels
from .._core.image import (
    Image,
    as_array,
    check_finite,
    check_image,
    check_size,
    holds_lazy,
    refuse_colours,
    shape_of,
)
from .._core.named import Frame, along, is_named
from .._core.threads import count_threads
from ._objects.finder import find_objects
from ._objects.steering import check_steering


def label_objects(
    image: ArrayLike | Image,
    polarity: str = "auto",
    connectivity: int = 1,
    *,
    min_area: float | None = None,
    max_area: float | None = None,
    threshold: float = 0.5,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    return_polarity: bool = False,
    return_scores: bool = False,
    n_jobs: int | None = None,
) -> Any:
    """Find the objects of an image under uneven light, texture and noise, with touching ones apart.

    Candidates are the nodes of a few component trees, and small networks, trained on generated scenes, score
    them. The image's dtype, brightness and contrast do not matter. A blank image, or one of noise, has no
    objects. See :ref:`objects`.

    Parameters
    ----------
    image : array_like
        Of any dimension and any bool, integer or float dtype. Masked pixels are in no object. A mask, or a
        label image whose objects lie mostly apart, gives its connected components, unsplit: in a bool image,
        the True ones.
    polarity : {"auto", "top", "bottom"}, default="auto"
        Whether the objects are bright ("top") or dark ("bottom"), or whichever they seem to be.
    connectivity : int, default=1
        How many axes a step within an object may move along: in 2-D, 1 means 4 neighbours and 2 means 8.
    min_area, max_area : float, optional
        The sizes that are sought. Other objects are left out whole, and those within or around them may be
        found instead. By default, specks of under 6 pixels are noise (3 in a signal, and 12 in a volume).
    threshold : float, default=0.5
        The least score of an object, from 0 to 1. A lower one finds more objects, and more that are none.
    spacing : float or sequence of float, optional
        A pixel's size along each axis. With it, `min_area` and `max_area` are physical, and shapes are judged
        as they are in space.
    channel_axis : int, optional
        The axis that holds the channels. Objects are sought in the mix of them with the strongest edges.
    return_polarity, return_scores : bool, default=False
        Whether to return those too, in this order.
    n_jobs : int, optional
        The number of threads. The result does not depend on it.

    Returns
    -------
    labels : ndarray of int32
        Of the image's shape, channels aside: 0 on the background, and 1 to n on the objects, in the order of
        their first pixels. Masked pixels are a plain 0, so that :func:`skimage.measure.regionprops_table`
        takes it.
    polarity : {"top", "bottom", "auto"}
        It stays "auto" if there are no objects to decide it, or if both kinds are common.
    scores : ndarray of shape (n,)
        For each object, an estimate of its intersection over union with a true one.

    See Also
    --------
    split_objects : Parts the touching objects of a mask.
    sklearn_areascale.ObjectSegmenter : Judges a batch of images by one standard.
    sklearn_areascale.SizeSegmenter : Sorts these objects by size.

    References
    ----------
    .. [1] C. Arteta, V. Lempitsky, J. A. Noble and A. Zisserman, "Learning to detect cells using
       non-overlapping extremal regions", MICCAI 2012, 348-356.

    Examples
    --------
    >>> from skimage.data import coins
    >>> from sklearn_areascale.morphology import label_objects
    >>> int(label_objects(coins()).max())
    24
    >>> labels, polarity = label_objects(255 - coins(), min_area=2200, return_polarity=True)
    >>> int(labels.max()), polarity
    (4, 'bottom')
    """
    frame = Frame.of_grey(image, spacing, channel_axis) if is_named(image) else None
    if frame is not None:
        channel_axis = None if frame.channel is None else 0
        image = along(image, frame.dims if channel_axis is None else (frame.channel, *frame.dims))
    grey = _read_grey(image, channel_axis, spacing)
    steering = check_steering(grey.data.ndim, polarity, connectivity, min_area, max_area, threshold, spacing)
    found = find_objects(grey, steering, n_threads=count_threads(n_jobs))
    extras: list[Any] = []
    if return_polarity:
        extras.append(found.polarity if polarity == "auto" else polarity)
    if return_scores:
        extras.append(found.scores)
    labels = found.labels if frame is None else frame.label_map(found.labels)
    return (labels, *extras) if extras else labels


def _read_grey(image: Any, channel_axis: int | None, spacing: Any) -> Image:
    shape = () if isinstance(image, Image) or holds_lazy(image) else shape_of(image)
    if channel_axis is None:
        refuse_colours(shape, spacing)
        channels = [check_image(image)]
    else:
        check_size(spatial_shape(shape, channel_axis) if shape else ())
        channels = split_channels(as_array(image), channel_axis).channels
    for channel in channels:
        check_finite(channel, "label_objects")
    return mix_channels(channels, contrast_weights([channels]))
