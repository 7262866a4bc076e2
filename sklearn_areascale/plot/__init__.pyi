from ._granulometry import GranulometryDisplay as GranulometryDisplay
from ._hats import HatDisplay as HatDisplay
from ._label_map import LabelMapDisplay as LabelMapDisplay
from ._objects import OutlineDisplay as OutlineDisplay
from ._objects import SizeDistributionDisplay as SizeDistributionDisplay
from ._scale_space import ScaleSpaceDisplay as ScaleSpaceDisplay
from ._spectrum import SpectrumDisplay as SpectrumDisplay
