from .cascade import Cascade as Cascade
from .mining import ScanMiner as ScanMiner
from .regions import pixel_features as pixel_features
from .regions import region_covariances as region_covariances
from .settings import CascadeSettings as CascadeSettings
from .settings import StageRule as StageRule
from .training import train_cascade as train_cascade
