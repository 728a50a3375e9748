from .classifiers import KTangentBoost as KTangentBoost
from .classifiers import KTangentClassifier as KTangentClassifier
from .geometry import distance as distance
from .geometry import exp_map as exp_map
from .geometry import karcher_mean as karcher_mean
from .geometry import log_map as log_map
from .geometry import tangent_vectors as tangent_vectors
from .kmeans import RiemannianKMeans as RiemannianKMeans
