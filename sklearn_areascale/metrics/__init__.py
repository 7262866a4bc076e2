"""Scores for label maps."""

from ._accuracy import clustering_accuracy
from ._intraobject import intraobject_error
from ._scorer import clustering_accuracy_scorer

__all__ = ["clustering_accuracy", "clustering_accuracy_scorer", "intraobject_error"]
