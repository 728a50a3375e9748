from . import matching as matching
from .scoring import Evaluation as Evaluation
from .scoring import evaluate as evaluate
