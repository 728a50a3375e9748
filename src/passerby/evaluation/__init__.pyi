from . import matching as matching
from .report import write_report as write_report
from .scoring import Evaluation as Evaluation
from .scoring import evaluate as evaluate
