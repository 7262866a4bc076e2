from . import datasets, metrics, morphology, plot
from ._aoc_scale_space import AOCScaleSpace
from ._fuzzy_cmeans import FuzzyCMeans
from ._granulometry_sampler import GranulometrySampler
from ._hat_features import HatFeatures
from ._icm_segmenter import ICMSegmenter
from ._pixel_classifier import PixelClassifier

__version__: str
__all__ = [
    "AOCScaleSpace",
    "FuzzyCMeans",
    "GranulometrySampler",
    "HatFeatures",
    "ICMSegmenter",
    "PixelClassifier",
    "datasets",
    "metrics",
    "morphology",
    "plot",
]
