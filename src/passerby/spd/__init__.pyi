from .geometry import distance as distance
from .geometry import exp_map as exp_map
from .geometry import karcher_mean as karcher_mean
from .geometry import log_map as log_map
from .geometry import tangent_vectors as tangent_vectors
