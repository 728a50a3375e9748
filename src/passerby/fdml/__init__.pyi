from . import teachers as teachers
from .affinity import affinity_loss as affinity_loss
from .affinity import log_affinities as log_affinities
from .affinity import teacher_affinities as teacher_affinities
from .plsr import fit_plsr as fit_plsr
from .vote import fuse as fuse
from .vote import vote_margin as vote_margin
