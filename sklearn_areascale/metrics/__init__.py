"""Scores for label maps."""

from ._accuracy import clustering_accuracy
from ._intraobject import intraobject_error
from ._iou import mean_iou
from ._object_f1 import object_f1
from ._scorer import SegmenterMixin as SegmenterMixin
from ._scorer import clustering_accuracy_scorer, mean_iou_scorer, object_f1_scorer

__all__ = [
    "clustering_accuracy",
    "clustering_accuracy_scorer",
    "intraobject_error",
    "mean_iou",
    "mean_iou_scorer",
    "object_f1",
    "object_f1_scorer",
]
