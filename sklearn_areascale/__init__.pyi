from . import datasets, metrics, morphology, plot
from ._aoc_scale_space import AOCScaleSpace
from ._channel_transformer import ChannelTransformer
from ._fuzzy_cmeans import FuzzyCMeans
from ._gaussian_features import GaussianFeatures
from ._granulometry_sampler import GranulometrySampler
from ._hat_features import HatFeatures
from ._hat_profiles import HatProfiles
from ._icm_segmenter import ICMSegmenter
from ._object_segmenter import ObjectSegmenter
from ._pixel_classifier import PixelClassifier
from ._pixel_features import PixelFeatures
from ._scribble_network import ScribbleNetwork
from ._size_segmenter import SizeSegmenter
from ._texture_classifier import TextureClassifier
from ._two_expert_classifier import TwoExpertClassifier

__version__: str
__all__ = [
    "AOCScaleSpace",
    "ChannelTransformer",
    "FuzzyCMeans",
    "GaussianFeatures",
    "GranulometrySampler",
    "HatFeatures",
    "HatProfiles",
    "ICMSegmenter",
    "ObjectSegmenter",
    "PixelClassifier",
    "PixelFeatures",
    "ScribbleNetwork",
    "SizeSegmenter",
    "TextureClassifier",
    "TwoExpertClassifier",
    "datasets",
    "metrics",
    "morphology",
    "plot",
]
